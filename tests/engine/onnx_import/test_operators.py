"""`convert` refuses whatever differs from ONNX Runtime, so each case that passes is exact."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from netbrew.errors import NetbrewError
from netbrew.export.exporting import Request, export
from netbrew.layers.registry import traits
from netbrew.model.model import Model
from netbrew.onnx_import.converting import convert
from netbrew.project.templates import from_template
from tests.situations import netbrew_says

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def step(operator, *given, **attributes):
    """An input is "x", the number of an earlier step, or a constant."""
    return operator, given, attributes


def written(path, *steps, shape=(2, 4, 9, 8), opset=19):
    nodes, constants = [], []
    for number, (operator, given, attributes) in enumerate(steps):
        names = []
        for each in given:
            if isinstance(each, str | int):
                names.append(f"t{each}" if isinstance(each, int) else each)
            else:
                values = np.asarray(each)
                values = values.astype(np.float32) if values.dtype.kind == "f" else values
                constants.append(numpy_helper.from_array(values, f"c{len(constants)}"))
                names.append(constants[-1].name)
        nodes.append(
            helper.make_node(operator, names, [f"t{number}"], f"node{number}", **attributes)
        )
    ends = [("x", shape), (f"t{len(steps) - 1}", None)]
    source, result = (
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s)] for n, s in ends
    )
    graph = helper.make_graph(nodes, "net", source, result, constants)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9), path
    )
    return path


def windows(operator, *given):
    for kernel, stride, pads in [
        (3, 2, [1, 1, 1, 1]), (2, 2, [0, 0, 0, 0]), (3, 2, [0, 0, 1, 1]), (2, 1, [0, 0, 1, 1]),
        (3, 3, [1, 0, 1, 0]), (3, 1, [2, 0, 0, 1]),
    ]:  # fmt: skip
        weights = [floats(*each, kernel, kernel) for each in given]
        yield step(
            operator, "x", *weights, kernel_shape=[kernel] * 2, strides=[stride] * 2, pads=pads
        )


STOCK = [
    *([each] for each in windows("Conv", (3, 4))),
    *([each] for each in windows("ConvTranspose", (4, 3))),
    *([each] for each in windows("MaxPool")),
    *(
        [(*each[:2], each[2] | more)]
        for each in windows("AveragePool")
        for more in ({}, {"count_include_pad": 1})
    ),
    [step("MaxPool", "x", kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1)],
    [
        step(
            "AveragePool",
            "x",
            kernel_shape=[3, 3],
            strides=[2, 2],
            ceil_mode=1,
            count_include_pad=1,
        )
    ],
    [
        step(
            "Conv",
            "x",
            floats(4, 1, 3, 3),
            floats(4),
            group=4,
            strides=[2, 2],
            auto_pad="SAME_UPPER",
        )
    ],
    [step("Conv", "x", floats(6, 2, 1, 3), group=2, dilations=[2, 2], pads=[0, 2, 0, 2])],
    [
        step(
            "ConvTranspose",
            "x",
            floats(4, 2, 3, 3),
            floats(2),
            strides=[2, 2],
            pads=[1] * 4,
            output_padding=[1, 1],
        )
    ],
    [
        step(
            "ConvTranspose",
            "x",
            floats(4, 2, 2, 2),
            floats(2),
            strides=[2, 2],
            output_padding=[1, 0],
        )
    ],
    *(
        [step("Resize", "x", "", [1.0, 1, f, g], mode=mode)]
        for f, g in ((2, 2), (3, 4))
        for mode in ("nearest", "linear")
    ),
    [step("Pad", "x", [0, 0, 1, 0, 0, 0, 2, -1])],
    [step("Mul", "x", 9.0), step("Clip", 0, 0.0, 6.0)],
    [step("Clip", "x", -0.5, 0.7)],
    [step("Clip", "x", "", 0.7)],
    [step("Min", "x", 0.5), step("Max", 0, "x")],
    *(
        [step("Mul", "x", 4.0), step(name, 0)]
        for name in (
            "HardSwish",
            "HardSigmoid",
            "Mish",
            "Elu",
            "LeakyRelu",
            "Softplus",
            "LogSoftmax",
        )
    ),
    [step("Sigmoid", "x"), step("Mul", "x", 0)],
    [step("GlobalAveragePool", "x"), step("Sigmoid", 0), step("Mul", 1, "x")],
    [step("Conv", "x", floats(1, 4, 1, 1)), step("Mul", "x", 0)],
    [
        step("Conv", "x", floats(4, 4, 1, 1)),
        step("Identity", 0),
        step("Relu", 1),
        step("Sub", 0, 2),
    ],
    [
        step("Sub", "x", floats(4, 1, 1)),
        step("Div", 0, 2 + abs(floats(1, 4, 1, 1))),
        step("Sub", 1.0, 1),
    ],
    [step("Add", "x", "x")],
    [
        step("BatchNormalization", "x", floats(4), floats(4), floats(4), abs(floats(4))),
        step("Relu", 0),
    ],
    [step("PRelu", "x", floats(4, 1, 1))],
    [
        step("ReduceMean", "x", [-1, -2], keepdims=0),
        step("Gemm", 0, floats(3, 4), floats(3), transB=1),
    ],
    [
        step("Shape", "x", end=1),
        step("Concat", 0, [-1], axis=0),
        step("Reshape", "x", 1),
        step("MatMul", 2, floats(288, 3)),
    ],
    [step("Slice", "x", [1, -5], [3, 99], [1, 3]), step("Concat", 0, 0, axis=-1)],
    [step("LRN", "x", size=3)],
    [step("Identity", "x")],
]


def forks(model):
    return {each.param.type for each in model.net.layers if traits(each.param.type).fork}


@pytest.mark.parametrize("steps", STOCK, ids=lambda steps: "-".join(each[0] for each in steps))
def test_caffe_1_0_is_enough(tmp_path, steps):
    converted = convert(written(tmp_path / "a.onnx", *steps))
    assert converted.difference.share < 1e-5
    assert not forks(converted.model)
    assert "round_mode" not in converted.model.net.text
    assert converted.model.deploy.outputs == (f"t{len(steps) - 1}",)


def test_a_forks_layer_is_named(tmp_path):
    resize = step(
        "Resize",
        "x",
        "",
        [1.0, 1, 2, 2],
        mode="linear",
        coordinate_transformation_mode="align_corners",
    )
    path = written(tmp_path / "a.onnx", resize, shape=("n", 2, "h", "w"))
    status, said = netbrew_says("export", path, "--to", "deploy", "--out", tmp_path / "out")
    assert (status, "needs a fork" in said, "1×2×224×224" in said) == (0, True, True)
    assert forks(Model(tmp_path / "out/deploy.prototxt")) == {"Interp"}


def test_what_cannot_be_expressed_is_refused_at_once(tmp_path):
    steps = [step("Erf", "x"), step("Sin", 0), step("Erf", 1), step("ReduceMean", 2, [1])]
    with pytest.raises(NetbrewError, match=r'Erf \(at "node0" and 1 more\); Sin .*ReduceMean over'):
        convert(written(tmp_path / "a.onnx", *steps))


@pytest.mark.parametrize("content", [b"", b"\x08\x07\x12", b"<html><body>Sign in</body></html>"])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "a.onnx").write_bytes(content)
    with pytest.raises(NetbrewError, match=r"a\.onnx"):
        convert(tmp_path / "a.onnx")


@pytest.mark.parametrize("key", ["lenet", "resnet", "unet", "denoiser"])
def test_an_export_comes_back_with_its_names(tmp_path, key):
    model = Model(from_template(key).net.definition())
    export(Request(model, "onnx", tmp_path / "a.onnx"))
    back = convert(tmp_path / "a.onnx").model
    assert back.class_names == model.class_names
    assert back.preprocessing.to_json() == model.preprocessing.to_json()
