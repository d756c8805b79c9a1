"""A deploy net keeps Dropout on with phase: TRAIN."""

import netbrew
from tests.situations import netbrew_says

status, said = netbrew_says("export", "deploy.prototxt", "--to", "deploy", "--out", "out")
assert status == 0, said
net = netbrew.Net("out/deploy.prototxt", netbrew.TEST)
net.blobs["data"].data[...] = 1
values = set(net.forward()["thin"].ravel().tolist())
assert values == {0, 2}, f"the original gives 0 and 2 in Caffe, and the export {values}"
