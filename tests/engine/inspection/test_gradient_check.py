from dataclasses import replace

import numpy as np
import pytest

from netbrew.errors import NetbrewError
from netbrew.inspection.first_pass import first_pass
from netbrew.inspection.gradient_check import Verdict, check_gradient
from netbrew.inspection.indices import index_at
from netbrew.inspection.replay import Replayer
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.reading import parse_net
from tests.engine.inspection.helpers import LAYERS, NET, captured

POOL = """
input: "x" input_shape { dim: 1 dim: 1 dim: 2 dim: 2 }
layer { name: "pool" type: "Pooling" bottom: "x" top: "y" pooling_param { kernel_size: 2 } }
"""


def check(capture, side, number, index, layer=None):
    return check_gradient(Replayer(), capture, layer or capture.layer, side, number, index)


def pooled(*values):
    record = first_pass(parse_net(POOL), TEST, "")
    inputs = {"x": np.array(values, np.float32).reshape(1, 1, 2, 2)}
    return captured(replace(record, inputs=inputs), "pool")


@pytest.mark.parametrize("name", LAYERS)
def test_the_finite_difference_agrees(name):
    capture, checked = captured(first_pass(parse_net(NET), TRAIN, ""), name), 0
    for side in ("bottom", "top", "param"):
        for number, copy in enumerate(capture.layer.side(side)):
            # Before BatchNorm a bias has no effect, and a label never has a gradient.
            if copy.diff is None or abs(copy.diff).max() < 1e-5:
                continue
            index = index_at(abs(copy.diff).argmax(), copy.shape)
            result, verdict = check(capture, side, number, index)
            assert verdict is Verdict.AGREES, (side, number, result)
            assert result.slope == pytest.approx(copy.diff[index], rel=0.01)
            checked += 1
    assert checked


def test_a_wrong_gradient_is_caught():
    capture = captured(first_pass(parse_net(NET), TRAIN, ""), "scores")
    weights = capture.layer.params[0]
    wrong = replace(capture.layer, params=(replace(weights, diff=weights.diff * 1.1),))
    index = index_at(abs(weights.diff).argmax(), weights.shape)
    assert check(capture, "param", 0, index, wrong)[1] is Verdict.DISAGREES


def test_a_loser_has_no_slope_and_a_winner_has_it_all():
    capture = pooled(1, 5, 2, 3)
    for index, slope in (((0, 0, 0, 0), 0), ((0, 0, 0, 1), 1)):
        result, verdict = check(capture, "bottom", 0, index)
        assert verdict is Verdict.AGREES and result.slope == pytest.approx(slope, abs=1e-4)


def test_a_tie_is_reported_as_a_kink():
    result, verdict = check(pooled(5, 5, 2, 3), "bottom", 0, (0, 0, 0, 0))
    assert verdict is Verdict.KINK
    assert (result.left, result.right) == pytest.approx((0, 1), abs=1e-2)


def test_a_near_tie_is_a_kink_and_no_disagreement():
    result, verdict = check(pooled(5, 5 + 5e-6, 2, 3), "bottom", 0, (0, 0, 0, 0))
    assert verdict is Verdict.KINK and result.backward == result.left == 0


def test_non_finite_values_are_refused():
    with pytest.raises(NetbrewError, match="non-finite"):
        check(pooled(np.inf, 5, 2, 3), "bottom", 0, (0, 0, 0, 0))
