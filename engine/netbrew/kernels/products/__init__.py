"""Convolutions and matrix products.

A few primitives are compiled once: a register tile (`tile`), copies and transpositions (`moves`)
and Winograd's transforms (`winograd`). They find their operands through tables of offsets, so they
know nothing of shapes. Everything else is planning in NumPy: `convolution` and `matmul` turn a
shape into a `program` of such steps for each thread, and `machine` runs it.
"""
