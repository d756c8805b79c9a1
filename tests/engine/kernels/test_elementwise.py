import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netbrew.jit import LANES, FloatPtr, kernel, simd
from netbrew.kernels import elementary
from netbrew.proto.caffe_pb2 import TEST
from tests.engine.kernels.helpers import Trial, close, images, normal, shapes, thread_counts


@given(shapes, st.sampled_from([0, 0.1, -2]), thread_counts)
def test_relu(shape, slope, count):
    x = normal(shape)
    trial = Trial(f'type: "ReLU" relu_param {{ negative_slope: {slope} }}', [x], count)
    close(trial.top, np.where(x > 0, x, slope * x))
    close(trial.diff, np.where(x > 0, 1, slope) * trial.top_diff)


def test_relu_passes_nan_on_and_makes_no_negative_zero():
    top = Trial('type: "ReLU"', [np.array([np.nan, -1], np.float32)], 1).top
    assert np.isnan(top[0]) and not np.signbit(top[1])


@given(shapes, st.sampled_from(["SUM", "PROD", "MAX"]), st.integers(2, 4), thread_counts)
def test_eltwise(shape, operation, number, count):
    xs = np.array([normal(shape, seed) for seed in range(number)])
    weights = [0.5, -2, 1, 3][:number]
    fields = f"coeff: {weights}" if operation == "SUM" else ""
    trial = Trial(f'type: "Eltwise" eltwise_param {{ operation: {operation} {fields} }}', xs, count)
    if operation == "SUM":
        top, slopes = np.tensordot(weights, xs, 1), weights
    elif operation == "PROD":
        top, slopes = xs.prod(0), xs.prod(0) / xs
    else:
        top, slopes = xs.max(0), xs == xs.max(0)
    close(trial.top, top)
    for diff, slope in zip(trial.diffs, slopes, strict=True):
        close(diff, slope * trial.top_diff)


@given(
    images, st.integers(0, 3), st.lists(st.integers(0, 9), min_size=1, max_size=4), thread_counts
)
def test_concat(shape, axis, sizes, count):
    xs = [normal((*shape[:axis], size, *shape[axis + 1 :]), i) for i, size in enumerate(sizes)]
    trial = Trial(f'type: "Concat" concat_param {{ axis: {axis} }}', xs, count)
    np.testing.assert_array_equal(trial.top, np.concatenate(xs, axis))
    np.testing.assert_array_equal(np.concatenate(trial.diffs, axis), trial.top_diff)


@given(shapes, st.integers(1, 4), thread_counts)
def test_split(shape, tops, count):
    trial = Trial('type: "Split"', [normal(shape)], count, tops)
    close(trial.diff, sum(trial.top_diffs))


@given(shapes, st.sampled_from([0, 0.3, 0.9]), thread_counts)
def test_dropout_drops_the_same_values_on_any_threads(shape, ratio, count):
    x, text = normal(shape), f'type: "Dropout" dropout_param {{ dropout_ratio: {ratio} }}'
    trial, kept = Trial(text, [x], count), Trial(text, [x], 1).top != 0
    close(trial.top, x * kept / (1 - ratio))
    close(trial.diff, trial.top_diff * kept / (1 - ratio))
    assert trial.layer.position[0] == 1
    np.testing.assert_array_equal(Trial(text, [x], count, phase=TEST).top, x)


def test_dropouts_choices_are_fair_and_independent():
    from netbrew.kernels.dropout import drop

    ones, draws = np.ones(200_000, np.float32), []
    for seed in (0, 1, 2**70):
        position = np.zeros(1, np.int64)
        for _ in range(3):
            draws.append(np.empty_like(ones))
            drop(ones, np.empty_like(ones), draws[-1], 0.3, seed, position)
    kept = np.array(draws + [np.roll(draws[0], shift) for shift in (1, 8, 1024)]) != 0
    limit = 5 / math.sqrt(ones.size)
    assert np.abs(kept.mean(1) - 0.7).max() < limit / 2
    assert np.abs(np.corrcoef(kept) - np.eye(len(kept))).max() < limit


@kernel
def exp_and_log(part: int, parts: int, x: FloatPtr, exps: FloatPtr, logs: FloatPtr, count: int):
    for i in range(0, count, LANES):
        value = simd.load_some(x, i, count - i)
        simd.store_some(exps, i, elementary.exp(value), count - i)
        simd.store_some(logs, i, elementary.log(value), count - i)


@pytest.mark.parametrize(
    "values",
    [
        np.linspace(-87, 88, 20_001),
        np.geomspace(1e-37, 1e38, 20_001),
        [0, 1, -1e30, -200, 89, np.inf, -np.inf, np.nan],
    ],
)
def test_exp_and_log(values):
    x = np.array(values, np.float32)
    exps, logs = np.empty_like(x), np.empty_like(x)
    exp_and_log[1](x, exps, logs, x.size)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(exps, np.exp(x.astype(float)).astype(np.float32), rtol=4e-7)
        np.testing.assert_allclose(logs, np.log(x.astype(float)), rtol=4e-7)


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


CURVES = {
    'type: "Sigmoid"': (sigmoid, lambda x: sigmoid(x) * sigmoid(-x)),
    'type: "TanH"': (np.tanh, lambda x: 1 - np.tanh(x) ** 2),
    'type: "ELU" elu_param { alpha: 2 }': (
        lambda x: np.where(x > 0, x, 2 * np.expm1(x)),
        lambda x: np.where(x > 0, 1, 2 * np.exp(x)),
    ),
    'type: "Swish" swish_param { beta: 2 }': (
        lambda x: x * sigmoid(2 * x),
        lambda x: sigmoid(2 * x) * (1 + 2 * x * sigmoid(-2 * x)),
    ),
    'type: "BNLL"': (lambda x: np.logaddexp(0, x), sigmoid),
    'type: "Clip" clip_param { min: -1 max: 6 }': (
        lambda x: np.clip(x, -1, 6),
        lambda x: (x >= -1) & (x <= 6),
    ),
}


@pytest.mark.parametrize("text", CURVES)
@given(shapes, st.sampled_from([1e-6, 0.1, 1, 50]), thread_counts)
def test_curves(text, shape, spread, count):
    x, (value, slope) = (spread * normal(shape)).astype(float), CURVES[text]
    trial = Trial(text, [x], count)
    np.testing.assert_allclose(trial.top, value(x), rtol=2e-6, atol=1e-35)
    close(trial.diff, trial.top_diff * slope(x), 2e-6)
    assert np.isnan(Trial(text, [np.array([np.nan])], 1).top[0])
