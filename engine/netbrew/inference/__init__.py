"""Runs a net whose weights are constant and whose inner blobs nobody reads, as fast as it can.

`lowering` turns layers into operations on channels-last `tensors`: a convolution takes in the
BatchNorm, Scale, sum and activation after it, and writes straight into a Concat. Any other layer
runs as it does in a Net. `forward_pass` lays out the memory and plays the result.
"""
