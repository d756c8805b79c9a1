"""The weights of a run that diverged."""

from tests.situations import netbrew_says

model = "--model", "deploy.prototxt", "--weights", "weights.caffemodel", "--scale", "1"
status, said = netbrew_says("predict", *model, "class0.png", "class1.png")
assert status == 1, f"NaN was given as a prediction:\n{said}"
assert "rows" in said or "weights" in said, said
