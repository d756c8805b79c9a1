import numpy as np
import pytest

from netbrew.inspection.pooling import Box, PoolGeometry, tie_tolerance
from netbrew.layers.pooling_geometry import PoolAxis
from tests.engine.inspection.helpers import CASES, captured, load_case

AVERAGES = sorted(path.stem for path in CASES.glob("layer-pooling-ave-*.prototxt"))


@pytest.mark.parametrize("name", AVERAGES)
def test_windows_and_divisors_give_caffes_averages(name):
    record, caffe = load_case(name)
    geometry = captured(record, "subject").layer.pooling
    plane, divisors = record.inputs["x"][0, 0], geometry.divisors()
    for output in np.ndindex(geometry.output):
        total = sum(float(plane[cell]) for cell in geometry.inside(output).cells())
        assert divisors[output] == geometry.divisor(output)
        assert total / divisors[output] == pytest.approx(
            caffe["out1/data/y"][0, 0][output], abs=1e-5
        )


def test_a_window_keeps_its_padding_but_not_its_overhang():
    geometry = PoolGeometry((PoolAxis(size=4, kernel=3, stride=2, pad=1, pooled=3),) * 2)
    assert geometry.window((0, 2)) == Box(range(-1, 2), range(3, 5))
    assert geometry.inside((0, 2)) == Box(range(2), range(3, 4))
    assert geometry.covering((1, 0)) == [(0, 0), (1, 0)]


def test_win_shares_count_places_in_the_window_and_skip_empty_windows():
    geometry = PoolGeometry((PoolAxis(2, 2, 2, 0, 1), PoolAxis(6, 2, 2, 0, 4)))
    mask = np.array([[1, 3, 10, -1]])
    np.testing.assert_allclose(geometry.win_shares(mask), [[0, 2 / 3], [1 / 3, 0]])
    assert np.flatnonzero(geometry.winners(mask)).tolist() == [1, 3, 10]
    assert geometry.winner(mask, (0, 3)) is None


def test_maxima_that_differ_only_by_rounding_count_as_a_tie():
    geometry = PoolGeometry((PoolAxis(1, 1, 1, 0, 1), PoolAxis(5, 3, 2, 1, 3)))
    plane = np.array([[1, 1 + 1e-6, 0.5, 0.999, 0.2]])
    tops = np.array([[1 + 1e-6, 1 + 1e-6, 0.999]])
    assert geometry.maxima(plane, tops, tie_tolerance(plane)).tolist() == [[2, 1, 1]]
    whole = PoolGeometry((PoolAxis(1, 1, 1, 0, 1), PoolAxis(5, 5, 1, 0, 1)))
    assert whole.maxima(plane, tops[:, :1], tie_tolerance(plane)).tolist() == [[2]]
