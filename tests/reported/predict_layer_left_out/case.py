"""The hand-made deploy net lacks the trained Scale layer "gain"."""

from tests.situations import netbrew_says

model = "--model", "deploy.prototxt", "--weights", "weights.caffemodel", "--scale", "1"
status, said = netbrew_says("predict", *model, "class0.png", "class1.png")
assert "gain" in said, f"trained weights were dropped without a word:\n{said}"
