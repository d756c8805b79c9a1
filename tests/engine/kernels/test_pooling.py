import inspect
import re
from pathlib import Path
from textwrap import indent

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from netbrew.errors import NetbrewError
from netbrew.kernels import reference
from tests.engine.kernels.helpers import Trial, close, normal, thread_counts

# size, kernel, stride, pad
axes = st.tuples(st.integers(1, 37), st.integers(1, 5), st.integers(1, 4), st.integers(0, 2))


def by_the_loops(method, x, top_diff, down, across):
    top, diff = np.zeros(top_diff.shape), np.zeros(x.shape)
    mask = np.full(top_diff.shape, -1)
    x, window = x.astype(float), reference.Window(reference.Axis(*down), reference.Axis(*across))
    if method == "MAX":
        reference.max_pool_forward(x, top, mask, window)
        reference.max_pool_backward(top_diff, mask, diff)
    else:
        reference.ave_pool_forward(x, top, window)
        reference.ave_pool_backward(top_diff, diff, window)
    return top, mask, diff


@pytest.mark.parametrize("method", ["MAX", "AVE"])
@settings(max_examples=100)
@given(st.integers(1, 3), st.integers(1, 5), axes, axes, thread_counts)
@example(2, 3, (24, 2, 2, 0), (24, 2, 2, 0), 2)
@example(2, 3, (32, 3, 2, 0), (32, 3, 2, 0), 2)
@example(2, 3, (7, 7, 1, 0), (7, 7, 1, 0), 3)
@example(1, 2, (3, 3, 1, 0), (150, 90, 2, 80), 2)
@example(1, 2, (5, 1, 1000, 0), (5, 2, 2**31 + 5, 0), 2)
def test_pooling_matches_the_reference(method, batch, channels, down, across, count):
    assume(all(pad < kernel <= size + 2 * pad for size, kernel, _, pad in (down, across)))
    fields = " ".join(
        f"kernel_{name}: {axis[1]} stride_{name}: {axis[2]} pad_{name}: {axis[3]}"
        for name, axis in zip("hw", (down, across), strict=True)
    )
    x = np.round(2 * normal((batch, channels, down[0], across[0])))  # with ties
    text = f'type: "Pooling" pooling_param {{ pool: {method} {fields} }}'
    trial = Trial(text, [x], count, tops=2 if method == "MAX" else 1)
    top, mask, diff = by_the_loops(method, x, trial.top_diff, down, across)
    close(trial.top, top)
    close(trial.diff, diff)
    if method == "MAX":
        np.testing.assert_array_equal(trial.layer.mask, mask)
        np.testing.assert_array_equal(trial.tops[1], mask)


def test_a_window_of_nan_has_no_winner_and_gets_no_gradient():
    x = np.array([[[[np.nan, np.nan, np.nan, 3]]]], np.float32)
    trial = Trial('type: "Pooling" pooling_param { kernel_h: 1 kernel_w: 2 stride: 2 }', [x], 1)
    assert trial.layer.mask.ravel().tolist() == [-1, 3]
    assert trial.diff.ravel().tolist() == [0, 0, 0, trial.top_diff.flat[1]]


def test_an_absurdly_large_window_is_refused():
    text = 'type: "Pooling" pooling_param { kernel_size: 4000000000 pad: 2000000000 stride: 2 }'
    with pytest.raises(NetbrewError, match="kernel"):
        Trial(text, [normal((1, 1, 4, 4))], 1)


def test_the_tour_quotes_the_reference():
    tour = (Path(__file__).parents[3] / "docs" / "tour.md").read_text("utf-8")
    forward, backward = re.findall(r"^```py\n(.*?)^```", tour, re.S | re.M)
    assert inspect.getsource(reference.max_pool_forward).endswith(indent(forward, "    "))
    assert inspect.getsource(reference.max_pool_backward).endswith(indent(backward, "    "))
