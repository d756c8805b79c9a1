"""Convolutions and matrix products.

A few primitives are compiled once: a register tile (`tile`), copies and transpositions (`moves`)
and Winograd's `transforms`. They find their operands through tables of offsets, so they know
nothing of shapes. Everything else is planning in NumPy: `convolution` and `matrices` turn a shape
into a `program` of such `steps` for each thread, and `machine` runs it.
"""
