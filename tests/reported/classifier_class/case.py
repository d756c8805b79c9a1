"""caffe.Classifier, which most prediction scripts start with."""

import numpy as np

import netbrew as caffe

net = caffe.Net("deploy.prototxt", caffe.TEST)
net.params["scores"][0].data[...] = np.eye(3) / 255
net.save("weights.caffemodel")
classifier = caffe.Classifier(
    "deploy.prototxt",
    "weights.caffemodel",
    image_dims=(6, 6),
    mean=np.array([10.0, 20.0, 30.0]),
    raw_scale=255,
    channel_swap=(2, 1, 0),
)
red = np.ones((6, 6, 3), np.float32) * np.float32([1, 0, 0])
got = classifier.predict([red], oversample=False)
assert np.allclose(got, [[0.2235, 0.2149, 0.5616]], atol=1e-3), got
