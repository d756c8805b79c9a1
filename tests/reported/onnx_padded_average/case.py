"""OpenCV 4's ONNX reader ignores count_include_pad, so the file must not depend on it."""

import numpy as np
import onnx
import onnxruntime

from tests.situations import netbrew_says

status, said = netbrew_says("export", "deploy.prototxt", "--to", "onnx", "--out", "net.onnx")
assert status == 0, said
ones = np.ones((1, 1, 3, 3), np.float32)
model = onnx.load("net.onnx")
for node in model.graph.node:
    for attribute in node.attribute:
        if attribute.name == "count_include_pad":
            attribute.i = 0
got = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"data": ones})[0]
assert np.allclose(got.ravel() * 9, [4, 6, 4, 6, 9, 6, 4, 6, 4]), (
    f"Caffe's corners are 4/9; here: {got.ravel()}"
)
