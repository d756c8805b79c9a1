"""Net surgery that puts another net's blob in place of a layer's own, after a first pass."""

import numpy as np

import netbrew as caffe

donor, net = (caffe.Net("net.prototxt", caffe.TEST) for _ in range(2))
donor.params["fit"][0].data[...] = [[10, 100]]
net.params["fit"][0].data[...] = [[1, 1]]
net.blobs["data"].data[...] = [[1, 2]]
assert np.allclose(net.forward()["fit"], 3)
net.params["fit"][0] = donor.params["fit"][0]
got = net.forward()["fit"]
assert np.allclose(got, 210), (
    f"params shows {net.params['fit'][0].data}; Caffe gives 210, and this gives {got}"
)
