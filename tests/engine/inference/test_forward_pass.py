"""A Model's forward pass gives what the same layers give in a Net."""

import numpy as np
import pytest

import netbrew
from netbrew.inference.filters import Filter
from netbrew.inference.lowering import lower
from netbrew.jit import set_threads
from netbrew.net.nodes import input_blob
from netbrew.prototxt.reading import parse_net, read_net
from tests.benchmarks.random_weights import randomise
from tests.engine.inference.random_nets import RandomNet
from tests.engine.kernels.helpers import run_python


def net_and_model(definition, folder):
    net = netbrew.Net.build(definition, netbrew.TEST, seed=0)
    randomise(net)
    net.save(folder / "weights.caffemodel")
    return net, netbrew.Model(definition, weights=folder / "weights.caffemodel")


def assert_same(net, model, shape, tolerance=1e-4):
    values = np.random.default_rng(1).standard_normal(shape, np.float32)
    input_blob(net.nodes, "data").reshape(*shape)
    expected, first = net.forward(data=values), model.forward(data=values)
    assert first.keys() == expected.keys()
    for name, again in model.forward(data=values).items():
        size = max(np.abs(expected[name]).max(), 0.1)
        np.testing.assert_allclose(again, expected[name], 0, tolerance * size, strict=True)
        np.testing.assert_array_equal(again, first[name])


def check_random_net(seed, folder):
    design = RandomNet(seed)
    net, model = net_and_model(parse_net(design.text), folder)
    set_threads((1, 2, 5)[seed % 3])
    try:
        assert_same(net, model, design.shape)
        assert_same(net, model, (design.shape[0] + 1, *design.shape[1:]))
    finally:
        set_threads(None)


@pytest.mark.parametrize("seed", range(40))
def test_random_nets(seed, tmp_path):
    check_random_net(seed, tmp_path)


@pytest.mark.slow
def test_more_random_nets(tmp_path):
    for seed in range(40, 300):
        check_random_net(seed, tmp_path)


def convolution(name, bottom, outputs, settings):
    return (
        f'layer {{ name: "{name}" type: "Convolution" bottom: "{bottom}" top: "{name}" '
        f"convolution_param {{ num_output: {outputs} {settings} }} }}"
    )


BLOCK = f"""
input: "data" input_shape {{ dim: [1, 40, 13, 18] }}
{convolution("a", "data", 40, "kernel_size: 3 pad: 2 dilation: 2")}
layer {{ name: "norm" type: "BatchNorm" bottom: "a" top: "a" }}
layer {{ name: "scale" type: "Scale" bottom: "a" top: "a" scale_param {{ bias_term: true }} }}
layer {{ name: "sum" type: "Eltwise" bottom: "a" bottom: "data" top: "sum" }}
layer {{ name: "relu" type: "ReLU" bottom: "sum" top: "sum" }}
{convolution("b", "sum", 70, "kernel_size: 5 pad: 2")}
{convolution("c", "sum", 9, "kernel_size: 1")}
layer {{ name: "both" type: "Concat" bottom: "c" bottom: "b" top: "both" }}
"""


def test_a_block_becomes_its_convolutions_alone(tmp_path):
    net, _ = net_and_model(parse_net(BLOCK), tmp_path)
    graph = lower(net.nodes[1:], {}, release=False)
    assert not graph.layers
    kinds = [type(operation).__name__ for operation in graph.operations]
    assert kinds == ["Reorder", "Filter", "Filter", "Filter", "Reorder"]


def test_other_sizes_need_neither_the_file_nor_the_same_method(tmp_path, monkeypatch):
    net, model = net_and_model(parse_net(BLOCK), tmp_path)
    model.prepare()
    (tmp_path / "weights.caffemodel").unlink()
    sizes, launch = [], Filter._launch_winograd
    monkeypatch.setattr(
        Filter, "_launch_winograd", lambda f, *a: (sizes.append(f.target.shape[2]), launch(f, *a))
    )
    for shape in (1, 40, 2, 3), (2, 40, 37, 41), (1, 40, 1, 1):
        assert_same(net, model, shape, 2e-5)
    assert set(sizes) == {37}
    assert model.forward(data=np.zeros((0, 40, 9, 9)))["both"].shape == (0, 79, 9, 9)


def test_dropout_that_stays_on_drops(tmp_path):
    field = "dropout_param { sample_weights_test: true }"
    text = f'{BLOCK} layer {{ name: "drop" type: "Dropout" bottom: "both" top: "drop" {field} }}'
    _, model = net_and_model(parse_net(text), tmp_path)
    assert 0.45 < (model.forward(data=np.ones((1, 40, 13, 18)))["drop"] == 0).mean() < 0.55


def test_a_nan_is_not_hidden_and_does_not_linger(tmp_path):
    net, model = net_and_model(parse_net(BLOCK), tmp_path)
    assert np.isnan(model.forward(data=np.full((1, 40, 13, 18), np.nan))["both"]).all()
    assert_same(net, model, (1, 40, 13, 18))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "squeezenet/deploy",
        "mobilenet/mobilenet_v2_deploy",
        "bvlc-caffe/bvlc_googlenet/deploy",
        "resnet/ResNet-50-deploy",
        "densenet/DenseNet_121",
    ],
)
def test_public_nets(name, zoo, tmp_path):
    net, model = net_and_model(read_net(zoo / f"{name}.prototxt"), tmp_path)
    assert_same(net, model, (1, *net.blobs["data"].shape[1:]), 2e-5)


@pytest.mark.slow
@pytest.mark.parametrize("target", [{"NETBREW_LANES": "8"}, {"NETBREW_CPU": "generic"}], ids=str)
def test_other_processors(target):
    run_python("import sys, pytest; sys.exit(pytest.main(sys.argv[1:]))", "-qx", __file__, **target)
