"""Convolutions and matrix products.

A few primitives are compiled once: a register tile (`tile`), copies and transpositions (`moves`)
and Winograd's `transforms`. They find their operands through tables of offsets, so they know
nothing of shapes. Everything else is planning in NumPy: `convolution` and `matrices` turn a shape
into a `program` of such `steps` for each thread, and `machine` runs it.

    cell    one place in a plane of an image
    tap     one place in a kernel
    panel   the channels, or columns, that lie across one tile's vectors
    block   the panels whose weights a thread has packed at one time
    box     the samples and cells that it computes at one time, and window, the cells they read
    job     one box of one block
"""
