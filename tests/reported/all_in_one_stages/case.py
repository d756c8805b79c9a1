"""One file for training, validation and deployment, chosen by stages."""

import netbrew
from tests.situations import netbrew_says

net = netbrew.Net("net.prototxt", netbrew.TEST, stages=["deploy"])
net.save("weights.caffemodel")
for words in (
    ["export", "net.prototxt", "--weights", "weights.caffemodel", "--to", "deploy", "--out", "out"],
    ["predict", "class0.png", "--model", "net.prototxt", "--weights", "weights.caffemodel"],
):
    status, said = netbrew_says(*words)
    assert status == 0, said
