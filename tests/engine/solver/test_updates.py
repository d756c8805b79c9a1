import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netbrew.blob import Blob
from netbrew.kernels.update import RULES
from netbrew.net.parameters import Parameter
from netbrew.proto.caffe_pb2 import ParamSpec, SolverParameter
from netbrew.solver.updates import Updater
from tests.engine.kernels.helpers import close, divided_among, normal, thread_counts


def parameter(values, **multipliers):
    blob = Blob(values.shape)
    blob.data = values
    return Parameter(blob, "layer", "weights", ParamSpec(**multipliers), True)


def reference(param, gradient, first, second, rate, iteration):
    """The step; `first` and `second` are changed."""
    momentum, delta, square = param.momentum, param.delta, gradient**2
    if param.type in ("SGD", "Nesterov"):
        before, first[...] = first.copy(), momentum * first + rate * gradient
        return first if param.type == "SGD" else first + momentum * (first - before)
    if param.type == "AdaDelta":
        first += (1 - momentum) * (square - first)
        step = gradient * np.sqrt((second + delta) / (first + delta))
        second += (1 - momentum) * (step**2 - second)
        return rate * step
    if param.type == "Adam":
        first += (1 - momentum) * (gradient - first)
        second += (1 - param.momentum2) * (square - second)
        rate *= np.sqrt(1 - param.momentum2 ** (iteration + 1)) / (1 - momentum ** (iteration + 1))
        return rate * first / (np.sqrt(second) + delta)
    first += square if param.type == "AdaGrad" else (1 - param.rms_decay) * (square - first)
    return rate * gradient / (np.sqrt(first) + delta)


@pytest.mark.parametrize("rule", RULES)
@settings(max_examples=15)
@given(st.integers(1, 3000), st.sampled_from(["L1", "L2"]), st.sampled_from([-1, 3]), thread_counts)
def test_each_rule_matches_numpy(rule, size, norm, clip, count):
    param = SolverParameter(type=rule, momentum=0.8, weight_decay=0.1, iter_size=2, delta=1e-3)
    param.regularization_type, param.clip_gradients = norm, clip
    learned, (first, second) = (
        parameter(normal((size,)), lr_mult=2, decay_mult=3),
        np.zeros((2, size)),
    )
    updater = Updater(param, [learned])
    for iteration in range(3):
        rate, gradient = 0.1 / (iteration + 1), normal((size,), iteration + 1).astype(float)
        weights = learned.blob.data.astype(float)
        with divided_among(count):
            updater.clear()
            learned.blob.diff += gradient
            assert updater.apply(rate, iteration)
        gradient *= min(1, clip / np.linalg.norm(gradient)) / 2 if clip > 0 else 1 / 2
        gradient += 0.3 * (np.sign(weights) if norm == "L1" else weights)
        step = reference(param, gradient, first, second, 2 * rate, iteration)
        weights -= step
        close(learned.blob.diff, step)
        close(learned.blob.data, weights)


@pytest.mark.parametrize("place", [0, 500, 1002])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_weight_that_is_no_longer_finite_is_noticed(place, value):
    learned = parameter(normal((1003,)))
    updater = Updater(SolverParameter(), [learned])
    learned.blob.diff[place] = value
    with divided_among(3):
        assert not updater.apply(0.1, 0)


def test_idle_lanes_raise_no_alarm():
    learned = parameter(normal((3,)))
    learned.blob.diff = 1
    assert Updater(SolverParameter(type="AdaGrad", delta=0), [learned]).apply(0.1, 0)
