"""An inherited Python layer imports a part of caffe inside setup, not at the top of its module."""

import numpy as np

import netbrew as caffe

net = caffe.Net("net.prototxt", caffe.TEST)
net.blobs["data"].data[...] = [[1, 2]]
got = net.forward()["triple"]
assert np.allclose(got, [[3, 6]]), got
