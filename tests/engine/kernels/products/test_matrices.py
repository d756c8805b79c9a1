import numpy as np
import pytest

from netbrew.jit import set_threads
from netbrew.kernels.products.matrices import add_channel_sums, matmul
from tests.engine.kernels.products.oracle import assert_matches, fenced


def any_size(rng):
    return int(rng.integers(1, rng.choice([2, 4, 20, 100, 700])))


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("transpose_left", [False, True])
@pytest.mark.parametrize("transpose_right", [False, True])
def test_matmul_matches_numpy(seed, transpose_left, transpose_right):
    rng = np.random.default_rng([seed, transpose_left, transpose_right])
    set_threads(int(rng.choice([1, 2, 3, 5])))
    rows, columns, depth = (any_size(rng) for _ in range(3))
    left, right = rng.standard_normal((rows, depth)), rng.standard_normal((depth, columns))
    bias, out = fenced(rng.standard_normal(columns)), fenced(rng.standard_normal((rows, columns)))
    biased, accumulate = rng.integers(2, size=2).astype(bool).tolist()
    expected = left @ right + bias * biased + out * accumulate
    matmul(
        fenced(left.T if transpose_left else left),
        fenced(right.T if transpose_right else right),
        out,
        transpose_left=transpose_left,
        transpose_right=transpose_right,
        bias=bias if biased else None,
        accumulate=accumulate,
    )
    assert_matches(out, expected)


@pytest.mark.parametrize("shape", [(0, 3, 4), (3, 0, 4), (2, 4, 0), (9, 4, 0)])
@pytest.mark.parametrize("transpose_right", [False, True])
def test_empty_matrices_multiply(shape, transpose_right):
    rows, columns, depth = shape
    left = np.ones((rows, depth), np.float32)
    right = np.ones((columns, depth) if transpose_right else (depth, columns), np.float32)
    out = fenced(np.ones((rows, columns)))
    matmul(left, right, out, transpose_right=transpose_right)
    assert_matches(out, np.zeros((rows, columns)))


def test_mismatched_matrices_are_refused():
    left, right, out = (np.zeros(shape, np.float32) for shape in [(2, 3), (4, 5), (2, 5)])
    with pytest.raises(ValueError, match="do not make"):
        matmul(left, right, out)


@pytest.mark.parametrize("transpose_right", [False, True])
def test_a_bad_row_stays_in_its_row(transpose_right):
    left, out = np.ones((13, 21), np.float32), np.empty((13, 21), np.float32)
    left[5] = np.nan
    matmul(left, np.ones((21, 21), np.float32), out, transpose_right=transpose_right)
    assert np.isnan(out[5]).all()
    assert (np.delete(out, 5, axis=0) == 21).all()


@pytest.mark.parametrize("seed", range(20))
def test_channel_sums_match_numpy(seed):
    rng = np.random.default_rng(seed)
    set_threads(int(rng.choice([1, 2, 3, 5])))
    values = fenced(rng.standard_normal((rng.integers(1, 9), any_size(rng), any_size(rng))))
    sums = fenced(rng.standard_normal(values.shape[1]))
    expected = sums + values.sum((0, 2), float)
    add_channel_sums(values, sums)
    assert_matches(sums, expected)


def test_a_huge_plane_adds_up():
    sums = np.zeros(1, np.float32)
    add_channel_sums(np.full((1, 1, 1_000_000), 0.1, np.float32), sums)
    np.testing.assert_allclose(sums, 1e5, rtol=1e-4)
