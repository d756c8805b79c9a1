"""Where Caffe has a fault, and Netbrew gives the right answer."""

import numpy as np
import pytest

from netbrew.analysis.net import analyse
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.prototxt.reading import parse_net
from tests.engine.layers.cases import ROWS, Whole, case


@pytest.mark.parametrize("method", ["MAX", "AVE"])
def test_a_pooling_window_outside_the_bottom_gives_zero_and_a_warning(method):
    pooling = case("Pooling", f"pool: {method} kernel_size: 1 stride: 3", (1, 1, 2, 2))
    top = pooling.build().forward(x0=np.full((1, 1, 2, 2), -5))["y0"]
    assert top.tolist() == [[[[-5, 0], [0, 0]]]]
    (problem,) = analyse(parse_net(pooling.text())).problems
    assert problem.severity == "warning" and "outside" in problem.message


@pytest.mark.parametrize("first", ["Sigmoid", "TanH", "Softmax", "LRN", "Exp", "ReLU"])
def test_working_in_place_after_a_layer_that_reads_its_top_changes_no_gradient(first):
    def gradient(top):
        subject = case(first, "", (2, 3, 2, 2))
        text = subject.text(in_place=first == "ReLU")
        text += f'layer {{ name: "later" type: "Power" bottom: "y0" top: "{top}" '
        text += "power_param { scale: -2 shift: 1 } }"
        net = Net.build(parse_net(text), TRAIN, force_backward=True)
        net.forward(**subject.inputs())
        return net.backward(**{top: np.arange(24).reshape(2, 3, 2, 2)})["x0"]

    np.testing.assert_array_equal(gradient("y0"), gradient("z"))


def test_scale_adds_to_its_diff_in_a_batch_of_one():
    net = case("Scale", "", (1, 3, 2)).build()
    net.forward()
    net.backward(y0=np.ones((1, 3, 2)))
    once = net.params["subject"][0].diff.copy()
    net.backward()
    assert once.any() and np.allclose(net.params["subject"][0].diff, 2 * once)


def test_softmax_with_loss_gives_its_probabilities():
    outputs = case("SoftmaxWithLoss", "", ROWS, Whole((4,), 5), tops=2).build().forward()
    assert outputs["y1"].shape == ROWS and np.allclose(outputs["y1"].sum(axis=1), 1)


def test_accuracy_counts_a_tie_against_the_label():
    net = case("Accuracy", "", (4, 2), (4,)).build()
    scores = [[1, 1], [1, 1], [np.nan, 0], [2, 1]]
    assert net.forward(x0=scores, x1=[0, 1, 0, 0])["y0"] == 0.25


def test_accuracy_is_zero_when_every_label_is_ignored():
    assert case("Accuracy", "ignore_label: 0", ROWS, Whole((4,), 1)).build().forward()["y0"] == 0
