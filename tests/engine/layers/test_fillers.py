import numpy as np
import pytest

from netbrew import NetbrewError
from netbrew.layers.fillers import fill
from netbrew.proto.caffe_pb2 import FillerParameter

SHAPE = (100, 50, 4, 4)  # fan-in 800, fan-out 1600


def filled(shape=SHAPE, **fields):
    values = np.empty(shape, np.float32)
    fill(values, FillerParameter(**fields), np.random.default_rng(0))
    return values


@pytest.mark.parametrize(
    ("fields", "mean", "variance"),
    [
        ({"value": 3}, 3, 0),
        ({"type": "uniform", "min": 1, "max": 3}, 2, 4 / 12),
        ({"type": "gaussian", "mean": -1, "std": 2}, -1, 4),
        ({"type": "xavier"}, 0, 1 / 800),
        ({"type": "xavier", "variance_norm": "FAN_OUT"}, 0, 1 / 1600),
        ({"type": "msra", "variance_norm": "AVERAGE"}, 0, 2 / 1200),
    ],
)
def test_distribution(fields, mean, variance):
    values = filled(**fields)
    assert values.mean() == pytest.approx(mean, abs=0.02 * variance**0.5)
    assert values.var() == pytest.approx(variance, rel=0.02)


def test_sparse_keeps_that_many_outputs_for_each_input():
    assert (filled(type="gaussian", sparse=15) != 0).sum(axis=0).mean() == pytest.approx(
        15, rel=0.05
    )


def test_positive_unitball_rows_sum_to_one():
    np.testing.assert_allclose(filled(type="positive_unitball").sum(axis=(1, 2, 3)), 1, rtol=1e-4)


@pytest.mark.parametrize("ramp", [[0.25, 0.75, 0.75, 0.25], [0.5, 1, 0.5]])
def test_bilinear(ramp):
    values = filled((2, 1, len(ramp), len(ramp)), type="bilinear")
    np.testing.assert_allclose(values[1, 0], np.outer(ramp, ramp))


@pytest.mark.parametrize(
    "fields", [{"type": "he"}, {"type": "gaussian", "std": 0}, {"type": "xavier", "sparse": 3}]
)
def test_refusal(fields):
    with pytest.raises(NetbrewError):
        filled(**fields)
