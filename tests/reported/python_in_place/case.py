"""A Python layer whose top is its bottom changes the values where they lie."""

import numpy as np

import netbrew as caffe

net = caffe.Net("net.prototxt", caffe.TEST)
for _ in range(2):
    net.blobs["data"].data[...] = [[3, 5]]
    got = net.forward()["sum"]
    assert np.allclose(got, 14), f"Caffe gives (6 - 1) + (10 - 1) = 14, and this gives {got}"
