"""A compiled kernel takes one pointer, to a frame of 64-bit words with these fields.

Each argument is two words: a base and a value. A pointer is the frame's field number `base` plus
`value` bytes, so a recorded launch finds the scratch memory of whichever thread runs it.
"""

ZERO, SCRATCH, SHARED, ARGUMENTS, PART, PARTS = range(6)
SIZE = 8
