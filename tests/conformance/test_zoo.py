import json

import numpy as np
import pytest

import netbrew
from netbrew.analysis.net import analyse
from netbrew.prototxt.reading import read_net
from netbrew_app.cli import main


def entries(zoo, key):
    return [each for each in json.loads((zoo / "index.json").read_text("utf-8")) if key in each]


def test_shapes_and_parameter_counts_are_caffes(zoo):
    recorded = entries(zoo, "shapes")
    assert len(recorded) == 26
    for entry in recorded:
        analysis = analyse(read_net(zoo / entry["path"]))
        shapes = {name: list(shape) for name, shape in analysis.shapes.items()}
        assert shapes == entry["shapes"], entry["path"]
        assert analysis.param_count == entry["param_count"], entry["path"]
        for report in analysis.layers:
            assert report.layer.shape_formula(report.bottom_shapes)


@pytest.mark.parametrize("index", range(5))
def test_pretrained_models_give_caffes_outputs(zoo, index):
    entry = entries(zoo, "expected")[index]
    net = netbrew.Net(zoo / entry["path"], netbrew.TEST, weights=zoo / entry["weights"])
    with np.load(zoo / entry["expected"]) as stored:
        inputs = {key[3:]: stored[key] for key in stored if key.startswith("in/")}
        expected = {key[4:]: stored[key] for key in stored if key.startswith("out/")}
    for name, values in inputs.items():
        net.blobs[name].reshape(*values.shape)
    outputs = net.forward(**inputs)
    assert outputs.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(outputs[name], values, rtol=0, atol=1e-4 * np.abs(values).max())


def test_every_file_is_checked_and_only_those_that_caffe_refuses_fail(zoo, capsys):
    for entry in entries(zoo, "path"):
        status = main(["check", str(zoo / entry["path"]), "--json"])
        problems = json.loads(capsys.readouterr().out)["problems"]
        if "shapes" in entry:
            assert status == 0, problems
        elif entry["kind"] != "fork" and "ceil_mode" not in entry.get("caffe_error", "ceil_mode"):
            assert problems, entry["path"]
