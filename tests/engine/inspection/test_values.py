import numpy as np
import pytest

from netbrew.errors import NetbrewError
from netbrew.inspection.saving import save_csv, save_npy
from netbrew.inspection.statistics import summarise, thinned
from netbrew.inspection.typed_values import format_values, parse_values
from netbrew.util.wording import format_number


def test_statistics_leave_out_non_finite_values():
    values = np.random.default_rng(0).normal(3, 2, 600_000).astype(np.float32)
    values[:1000], values[-3:] = 0, [np.nan, np.inf, -np.inf]
    summary, finite = summarise(values), values[:-3].astype(np.float64)
    assert (summary.zeros, summary.non_finite, summary.histogram.sum()) == (1000, 3, finite.size)
    assert (summary.minimum, summary.maximum) == (finite.min(), finite.max())
    assert (summary.mean, summary.deviation) == pytest.approx((finite.mean(), finite.std()))


@pytest.mark.parametrize("values", [[], [np.nan], [0, 0], [3e38, -3e38], [1e-45, 0], 7])
def test_odd_arrays_have_finite_statistics(values):
    summary = summarise(np.array(values, np.float32))
    assert np.isfinite([summary.minimum, summary.maximum, summary.mean, summary.deviation]).all()


def test_thinning_meets_every_column():
    assert len(set(thinned(np.tile(np.arange(10), (1000, 1)), 1000))) == 10


@pytest.mark.parametrize(
    ("value", "text"),
    [(-0.0, "0"), (575, "575"), (np.float32(0.01), "0.01"), (-1.5e-7, "−1.5e−7"), (np.nan, "NaN")],
)
def test_numbers_read_well(value, text):
    assert format_number(value) == text


def test_saved_files_hold_every_bit(tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 3, 4)).astype(np.float32)
    save_npy(tmp_path / "a.npy", values)
    save_csv(tmp_path / "a.csv", values)
    assert np.array_equal(np.load(tmp_path / "a.npy"), values)
    assert np.array_equal(np.loadtxt(tmp_path / "a.csv", "f4", delimiter=","), values.reshape(6, 4))


@pytest.mark.parametrize(
    "text", ["1 2\n-3 0.5", "[[1, 2], [−3, .5]]", "1;2\r\n-3\t5e-1\n\n", "1 2 -3 0,5"]
)
def test_pasted_values_in_any_spelling(text):
    assert parse_values(text, (1, 1, 2, 2)).ravel().tolist() == [1, 2, -3, 0.5]


def test_written_values_read_back_the_same():
    values = np.random.default_rng(0).normal(size=(1, 2, 3, 3)).astype(np.float32)
    assert np.array_equal(parse_values(format_values(values), values.shape), values)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("1 2\n3 x", 'line 2: "x" is not'),
        ("1 2 3", "4 values, and there are 3"),
        ("1,5 2.5 3 4", "point"),
    ],
)
def test_bad_values_are_named(text, complaint):
    with pytest.raises(NetbrewError, match=complaint):
        parse_values(text, (2, 2))
