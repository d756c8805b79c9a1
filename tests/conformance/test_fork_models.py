"""Public nets that need a fork of Caffe."""

import json
from contextlib import closing

import numpy as np
import pytest

import netbrew
from netbrew.export.exporting import Request, export
from netbrew.model.embedded_net import embedded_net
from netbrew.net.weight_files import StoredLayer, read_weights
from netbrew.prototxt.reading import parse_net
from netbrew_app.cli import main
from tests.benchmarks.random_weights import randomise
from tests.engine.export.helpers import run_in_onnx

MODELS = ("wechat-qrcode", "ultra-light-face", "yoloface")
# With the shape of each output that does not depend on what is found.
DEPLOY_NETS = {
    "densenet/DenseNet_121.prototxt": {"fc6": (1, 1000, 1, 1)},
    "mobilenet-ssd/MobileNetSSD_deploy.prototxt": {},
    "faster-rcnn/test.prototxt": {},
    "shufflenet/shufflenet_1x_g3_deploy.prototxt": {"fc1000": (1, 1000, 1, 1)},
    "icnet/icnet_cityscapes.prototxt": {"conv6_interp": (1, 19, 1025, 2049)},
}


@pytest.fixture(params=MODELS)
def recorded(request, zoo):
    """A pretrained net, its weights, an input and the outputs of the fork's own code."""
    folder = zoo.with_name("forks") / "models"
    index = json.loads((folder / "index.json").read_text("utf-8"))
    (entry,) = (each for each in index if each["path"].startswith(request.param))
    with np.load(folder / entry["expected"]) as stored:
        inputs, outputs = (
            {key.removeprefix(side): stored[key] for key in stored if key.startswith(side)}
            for side in ("in/", "out/")
        )
    return folder / entry["path"], folder / entry["weights"], inputs, outputs


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert found[name].shape == values.shape, name
        np.testing.assert_allclose(found[name], values, rtol=0, atol=1e-4 * np.abs(values).max())


def test_a_net_gives_the_recorded_outputs(recorded):
    path, weights, inputs, outputs = recorded
    with closing(netbrew.Net(path, netbrew.TEST, weights=weights)) as net:
        assert_same(net.forward(**inputs), outputs)


def test_a_model_gives_them_too_after_finding_nothing(recorded):
    path, weights, inputs, outputs = recorded
    with closing(netbrew.Model(path, weights=weights)) as model:
        for _ in range(2):
            model.forward(**{name: np.zeros_like(values) for name, values in inputs.items()})
            assert_same(model.forward(**inputs), outputs)


def test_the_onnx_export_gives_them(recorded, tmp_path):
    path, weights, inputs, outputs = recorded
    model = netbrew.Model(path, weights=weights)
    export(Request(model, "onnx", tmp_path / "model.onnx"))
    inputs = {name: values.astype(np.float32) for name, values in inputs.items()}
    found = run_in_onnx(tmp_path / "model.onnx", inputs)
    assert_same(dict(zip(model.deploy.outputs, found, strict=True)), outputs)


def test_the_caffemodel_alone_gives_them(recorded):
    _, weights, inputs, outputs = recorded
    net = parse_net(embedded_net(weights, read_weights(weights)))
    with closing(netbrew.Model(net, weights=weights)) as model:
        assert_same(model.forward(**inputs), outputs)


@pytest.mark.slow
@pytest.mark.parametrize("name", DEPLOY_NETS)
def test_a_deploy_net_passes_check_and_runs(zoo, name, capsys):
    assert main(["check", str(zoo / name)]) == 0, capsys.readouterr().out
    with closing(netbrew.Model(zoo / name).open_net()) as net:
        randomise(net)  # BatchNorm's statistics start at 0, which multiplies by 316 at each
        weights = [StoredLayer.of(e.name, (b.data for b in e.blobs)) for e in net.layers if e.blobs]
    with closing(netbrew.Model(zoo / name, weights)) as model:
        random = np.random.default_rng(0)
        inputs = {key: random.random(shape) for key, shape in model.deploy.inputs.items()}
        if "im_info" in inputs:
            inputs["im_info"] = [[*inputs["data"].shape[2:], 1]]
        outputs = model.forward(**inputs)
    assert outputs and all(each.size and np.isfinite(each).all() for each in outputs.values())
    assert DEPLOY_NETS[name].items() <= {key: each.shape for key, each in outputs.items()}.items()
