"""BatchNorm's third blob is 0, as a fork saved it, so the statistics count for nothing."""

from tests.situations import netbrew_says

model = "--model", "deploy.prototxt", "--weights", "weights.caffemodel", "--scale", "1"
status, said = netbrew_says("predict", *model, "class0.png", "class1.png")
assert '"norm"' in said, f"nothing names the layer whose statistics are lost:\n{said}"
