"""What layers say about themselves, and how they refuse."""

import re
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st

from netbrew.analysis.net import analyse
from netbrew.errors import NetbrewError, errors_among
from netbrew.layers.base import Category, LayerContext
from netbrew.layers.registry import layer_types, summary
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import TRAIN, LayerParameter
from netbrew.prototxt.reading import parse_net
from tests.engine.layers.cases import CASES, CONT, IMAGE, ROWS, SEQUENCE, Case, Whole, case


def test_the_manual_lists_exactly_the_registered_types():
    page = (Path(__file__).parents[3] / "docs" / "compatibility.md").read_text("utf-8")
    rows = dict(re.findall(r"^\| (\w+) \| (`.*) \|$", page.partition("## Layers")[2], re.MULTILINE))
    for category in Category:
        types = [name for name, kind in layer_types().items() if kind.category is category]
        assert re.findall(r"`(\w+)`", rows[category.value]) == types


@pytest.mark.parametrize("name", layer_types())
def test_each_type_describes_itself(name):
    kind = layer_types()[name]
    param = text_format.Parse(kind.starter, LayerParameter())
    assert summary(kind) and isinstance(kind(param, LayerContext()).caption(), str)
    for path in (*kind.param_fields, *kind.common_fields):
        message = LayerParameter.DESCRIPTOR
        for part in path.split("."):
            message = message.fields_by_name[part].message_type


@pytest.mark.parametrize(
    ("subject", "words"),
    [
        (case("ArgMax", "top_k: 6", ROWS), "Use 1 to 5"),
        (case("Clip", "min: 1 max: 0", ROWS), "no smaller"),
        (case("Convolution", "num_output: 2 kernel_size: [3, 3]", (1, 1, 5)), "given 2 times"),
        (case("Crop", "", (1, 1, 3, 3), (1, 1, 5, 5)), "smaller one second"),
        (case("Deconvolution", "num_output: 1 kernel_size: 1 pad: 4", IMAGE), "trims away"),
        (case("EuclideanLoss", "", ROWS, (4,)), "use SoftmaxWithLoss"),
        (case("Filter", "", ROWS, ROWS), "one value for each sample"),
        (case("InfogainLoss", "", ROWS, (4,)), "no matrix"),
        (case("Log", "base: 1", ROWS), "base 1"),
        (case("LSTM", "num_output: 2", SEQUENCE, (2, 4)), '"x1" (2×4) must be 4×2'),
        (case("LSTM", "num_output: 2 expose_hidden: true", SEQUENCE, CONT), "takes 4 bottoms"),
        (case("Pooling", "kernel_size: 2", ROWS), "4 axes"),
        (case("Reshape", "shape { dim: [3, -1] }", ROWS), "a multiple of 3"),
        (case("Scale", "", IMAGE, (2, 4)), "Set axis: 0"),
        (case("Slice", "slice_point: [2, 2]", ROWS, tops=3), "not sizes"),
        (case("SoftmaxWithLoss", "", ROWS, ROWS), "one-hot"),
        (case("SPP", "pyramid_height: 4000000000", IMAGE), "Lower pyramid_height"),
    ],
    ids=str,
)
def test_refusals_say_what_to_do(subject, words):
    (error,) = errors_among(analyse(parse_net(subject.text())).problems)
    assert error.layer == "subject" and words in error.message


@pytest.mark.parametrize("value", [5, -1, np.nan, 1e30])
@pytest.mark.parametrize(
    "subject",
    [
        *(case(kind, "", ROWS, (4,)) for kind in ("SoftmaxWithLoss", "Accuracy", "HingeLoss")),
        case("MultinomialLogisticLoss", "", ROWS, (4,)),
        case("InfogainLoss", "", ROWS, (4,), (5, 5)),
        case("BatchReindex", "", (5, 2), (4,)),
        case("Embed", "input_dim: 5 num_output: 2", (4,)),
    ],
    ids=str,
)
def test_labels_and_indices_are_checked(subject, value):
    net = subject.build()
    net.blobs["x0" if subject.type == "Embed" else "x1"].data[...] = [0, 4, value, 1]
    with pytest.raises(NetbrewError, match=r'"subject".* range 0 to 4 .*start at 0'):
        net.forward()


def test_a_filter_may_keep_nothing():
    text = case("Filter", "", ROWS, Whole((4,), 1)).text()
    text += 'layer { name: "fc" type: "InnerProduct" bottom: "y0" top: "z" '
    text += "inner_product_param { num_output: 2 } }"
    net = Net.build(parse_net(text), TRAIN, force_backward=True)
    for selector in ([1, 0, 1, 0], [0, 0, 0, 0], [1, 1, 1, 1]):
        assert net.forward(x0=np.ones(ROWS), x1=selector)["z"].shape == (sum(selector), 2)
        assert net.backward()["x0"].shape == ROWS


def test_a_recurrent_state_is_all_in_carried_state():
    first, second = (case("LSTM", "num_output: 3", SEQUENCE, CONT).build() for _ in range(2))
    for net in (first, second):
        net.blobs["x1"].data[...] = 1
    fresh = first.forward()["y0"].copy()
    for key, values in second.layers[-1].carried_state().items():
        values[...] = first.layers[-1].carried_state()[key]
    np.testing.assert_array_equal(first.forward()["y0"], second.forward()["y0"])
    assert not np.allclose(fresh, first.blobs["y0"].data)


@st.composite
def odd_cases(draw):
    """A working case with some of its numbers and shapes changed."""
    original = draw(st.sampled_from(CASES))

    def changed(match):
        return draw(st.sampled_from([match[0]] * 6 + ["0", "1", "-1", "2", "5", "-7"]))

    text = re.sub(r"(?<= |\[)-?[\d.]+", changed, original.settings)
    odd_shape = st.lists(st.integers(0, 4), max_size=5).map(tuple)
    common = draw(odd_shape)
    bottoms = [draw(st.sampled_from([each, common]) | odd_shape) for each in original.bottoms]
    return Case(original.type, text, tuple(bottoms), original.tops)


@settings(max_examples=400)
@given(odd_cases())
def test_odd_settings_and_shapes_run_or_are_refused(subject):
    definition = parse_net(subject.text())
    report = analyse(definition, TRAIN).layers[-1]
    assert report.layer is None or isinstance(report.layer.caption(), str)
    try:
        net = Net.build(definition, TRAIN, force_backward=True)
        assert report.layer.shape_formula(report.bottom_shapes)
        assert [top.shape for top in net.nodes[-1].top] == list(report.top_shapes)
        net.forward()
        net.backward()
    except NetbrewError as error:
        assert error.problems[0].line
