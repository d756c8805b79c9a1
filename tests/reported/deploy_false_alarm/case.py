"""A correct deploy net with BatchNorm after an InnerProduct, and a batch of 1."""

import json

import netbrew
from tests.situations import netbrew_says

net = netbrew.Net("deploy.prototxt", netbrew.TEST, weights="weights.caffemodel")
net.blobs["data"].data[0, 0, :2] = 200
assert net.forward()["prob"][0, 0] > 0.8  # as in Caffe
status, said = netbrew_says("check", "deploy.prototxt", "--json")
warnings = [each["message"] for each in json.loads(said)["problems"] if each["severity"] != "note"]
assert not warnings, warnings
