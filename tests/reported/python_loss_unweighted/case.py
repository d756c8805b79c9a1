"""The only loss is a Python layer without loss_weight, so no weight changes."""

from tests.situations import netbrew_says

status, said = netbrew_says("train", "--solver", "solver.prototxt", "--allow-python")
assert "loss_weight" in said, f"nothing says why nothing is learned:\n{said}"
