"""Kernels for running a trained net, on images that keep each cell's channels side by side.

They find cells through tables of offsets, so they know nothing of shapes, strides or padding.
`netbrew.inference` makes the tables. A `jobs` table gives each part of a launch four numbers: its
first cell, the cell after its last, and the same for channels or for panels of channels.
"""
