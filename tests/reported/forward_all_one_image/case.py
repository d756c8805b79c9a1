"""One 3x2x2 image with no batch axis. Caffe takes each channel for an image."""

import numpy as np

import netbrew as caffe

net = caffe.Net("net.prototxt", caffe.TEST)
image = np.arange(12, dtype=np.float32).reshape(3, 2, 2)
assert np.allclose(net.forward_all(data=image[None])["total"], [66])
try:
    got = net.forward_all(data=image)["total"]
except (ValueError, RuntimeError) as error:
    assert "data" in str(error), error
else:
    assert got.shape == (1,) and np.allclose(got, 66), f"one image whose sum is 66 gave {got}"
