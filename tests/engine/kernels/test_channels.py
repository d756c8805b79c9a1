import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from netbrew.proto.caffe_pb2 import TEST
from tests.engine.kernels.helpers import Trial, close, images, normal, shapes, thread_counts


def others(x):
    return (0, *range(2, x.ndim))


def along(values, x):
    return np.reshape(values, (-1, *[1] * (x.ndim - 2)))


@given(shapes, thread_counts)
def test_batch_norm(shape, count):
    x = normal(shape).astype(float)
    size = x.size // shape[1]
    assume(size > 2)
    trial = Trial('type: "BatchNorm" batch_norm_param { moving_average_fraction: 0.5 }', [x], count)
    mean, variance, gradient = x.mean(others(x)), x.var(others(x)), trial.top_diff
    deviation = along(np.sqrt(variance + 1e-5), x)
    top = (x - along(mean, x)) / deviation
    close(trial.top, top)
    means = (along(each.mean(others(x)), x) for each in (gradient, gradient * top))
    close(trial.diff, (gradient - next(means) - top * next(means)) / deviation)
    news = mean, variance * size / (size - 1), 1
    for blob, old, new in zip(trial.layer.blobs, trial.weights, news, strict=True):
        close(blob.data, old / 2 + new)


def test_batch_norm_keeps_its_precision_far_from_zero():
    x = normal((8, 3, 16, 16)) + 1000
    trial = Trial('type: "BatchNorm"', [x], 2)
    close(trial.layer.variance, x.astype(float).var((0, 2, 3)), 1e-4)


@given(shapes, thread_counts)
def test_batch_norm_with_stored_statistics(shape, count):
    x, mean, variance = normal(shape), normal(shape[1:2]), normal(shape[1:2], 1) ** 2 + 0.1
    trial = Trial('type: "BatchNorm"', [x], count, phase=TEST, weights=[3 * mean, 3 * variance, 3])
    deviation = along(np.sqrt(variance + 1e-5), x)
    close(trial.top, (x - along(mean, x)) / deviation)
    close(trial.diff, trial.top_diff / deviation)


@given(shapes, thread_counts)
def test_scale(shape, count):
    x = normal(shape)
    trial = Trial('type: "Scale" scale_param { bias_term: true }', [x], count)
    factors, bias = (along(each, x) for each in trial.weights)
    close(trial.top, x * factors + bias)
    close(trial.diff, trial.top_diff * factors)
    close(trial.weight_diffs[0], (trial.top_diff * x).sum(others(x)))
    close(trial.weight_diffs[1], trial.top_diff.sum(others(x)))


@given(images, st.integers(0, 3), st.integers(0, 4), st.booleans(), thread_counts)
def test_scale_and_bias_from_a_bottom(shape, axis, axes, adds, count):
    x, small = normal(shape), normal(shape[axis : axis + axes], 1)
    kind = "Bias" if adds else "Scale"
    trial = Trial(f'type: "{kind}" {kind.lower()}_param {{ axis: {axis} }}', [x, small], count)
    wide = small.reshape(small.shape + (1,) * (4 - axis - small.ndim))
    summed = tuple(set(range(4)) - set(range(axis, axis + axes)))
    close(trial.top, x + wide if adds else x * wide)
    close(trial.diff, trial.top_diff * (1 if adds else wide))
    close(trial.diffs[1], (trial.top_diff * (1 if adds else x)).sum(summed))


@given(shapes, st.booleans(), thread_counts)
def test_prelu(shape, shared, count):
    x = normal(shape)
    trial = Trial(f'type: "PReLU" prelu_param {{ channel_shared: {shared} }}', [x], count)
    slopes = np.where(x > 0, 1, along(trial.weights[0], x))
    close(trial.top, x * slopes)
    close(trial.diff, trial.top_diff * slopes)
    leaked = trial.top_diff * np.minimum(x, 0)
    close(trial.weight_diffs[0], leaked.sum(None if shared else others(x)))


@given(
    images,
    st.sampled_from([1, 3, 5, 51]),
    st.sampled_from([0.75, 0.4]),
    st.booleans(),
    thread_counts,
)
def test_lrn(shape, size, beta, across, count):
    def local_mean(values):
        for axis in (1,) if across else (2, 3):
            near = np.abs(np.subtract.outer(*[np.arange(shape[axis])] * 2)) <= size // 2
            values = np.moveaxis(np.moveaxis(values, axis, -1) @ near / size, -1, axis)
        return values

    x, region = normal(shape).astype(float), "ACROSS_CHANNELS" if across else "WITHIN_CHANNEL"
    fields = f"local_size: {size} alpha: 0.5 beta: {beta} k: 2 norm_region: {region}"
    trial = Trial(f'type: "LRN" lrn_param {{ {fields} }}', [x], count)
    energy = (2 if across else 1) + 0.5 * local_mean(x * x)
    direct = trial.top_diff * energy**-beta
    close(trial.top, x * energy**-beta)
    close(trial.diff, direct - beta * x * local_mean(direct * x / energy))
