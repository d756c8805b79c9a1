import numpy as np
import pytest

from netbrew.jit import set_threads
from netbrew.kernels.products import convolution, machine, planning, schedule
from netbrew.kernels.products.direct import Direct, Trimmed
from netbrew.kernels.products.geometry import ConvolutionPass
from netbrew.kernels.products.planar import Planar
from netbrew.kernels.products.winograd import Winograd
from tests.engine.kernels.products.oracle import (
    assert_matches,
    convolve,
    fenced,
    geometry_of,
    shapes_of,
)


def any_geometry(rng):
    rank = rng.choice([1, 2, 2, 2, 3])
    groups = int(rng.choice([1, 1, 2, 3]))
    inputs, outputs = (groups * int(rng.integers(1, rng.choice([5, 20, 60]))) for _ in "io")
    kernel = rng.integers(1, 4 if rank == 3 else 7, rank)
    stride, dilation = rng.choice([1, 1, 2, 3, 5], rank), rng.choice([1, 1, 1, 2, 3], rank)
    pad = rng.integers(0, 4, rank)
    least = np.maximum(dilation * (kernel - 1) + 1 - 2 * pad, 1)
    sizes = least + rng.integers(0, {1: 60, 2: 14, 3: 4}[rank], rank)
    batch = int(rng.integers(1, 6))
    return geometry_of(batch, inputs, outputs, sizes, kernel, stride, pad, dilation, groups)


def winograd_geometry(rng):
    groups, kernel = int(rng.choice([1, 1, 2])), rng.choice([3, 5, 7])
    inputs, outputs = (groups * int(rng.integers(8, 60)) for _ in "io")
    pad, dilation = rng.integers(0, kernel + 1, 2), rng.choice([1, 1, 1, 2, 3])
    sizes = np.maximum(dilation * (kernel - 1) + 1 - 2 * pad, 1) + rng.integers(0, 16, 2)
    batch = int(rng.integers(1, 5))
    return geometry_of(batch, inputs, outputs, sizes, kernel, 1, pad, dilation, groups)


def planar_geometry(rng):
    groups = int(rng.choice([1, 1, 2]))
    inputs, outputs = (groups * int(rng.integers(1, 90)) for _ in "io")
    sizes = rng.integers(1, 9), rng.integers(16, 40)
    return geometry_of(int(rng.integers(1, 6)), inputs, outputs, sizes, 1, groups=groups)


def narrow_groups_geometry(rng):
    groups = int(rng.integers(2, 40))
    inputs, outputs = (groups * int(rng.choice([1, 1, 2, 4])) for _ in "io")
    sizes, kernel = rng.integers(5, 16, 2), rng.choice([1, 3, 3, 5])
    stride, pad = rng.integers(1, 3), rng.integers(0, 3)
    batch = int(rng.integers(1, 4))
    return geometry_of(batch, inputs, outputs, sizes, kernel, stride, pad, 1, groups)


def random_arrays(rng, *shapes):
    return [fenced(rng.standard_normal(shape)) for shape in shapes]


def gradient_tolerance(geometry):
    """Winograd's method rounds more the larger the kernel, and most in the weights' gradient."""
    return 5e-5 if geometry.axes[0].kernel == 7 else 2e-5


def per_channel(bias, like):
    return bias.reshape(-1, *[1] * (like.ndim - 2))


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("draw", [any_geometry, winograd_geometry, narrow_groups_geometry])
@pytest.mark.parametrize("reverse", [False, True])
def test_all_passes_match_numpy(seed, draw, reverse):
    rng = np.random.default_rng([seed, reverse])
    geometry = draw(rng)
    set_threads(int(rng.choice([1, 2, 3, 5])))
    bottom, weights, top_diff = random_arrays(rng, *shapes_of(geometry))
    top, bottom_diff, gradient = convolve(geometry, bottom, weights, top_diff)
    if reverse:
        bottom, top_diff, top, bottom_diff = top_diff, bottom, bottom_diff, top

    bias, ours = random_arrays(rng, top.shape[1], top.shape)
    convolution.forward(geometry, bottom, weights, bias, ours, reverse=reverse)
    assert_matches(ours, top + per_channel(bias, top))

    for wants_bottom, wants_weights in (True, True), (True, False), (False, True):
        ours, sums = random_arrays(rng, bottom.shape, weights.shape)
        before = ours.copy(), sums.copy()
        wanted = ours if wants_bottom else None, sums if wants_weights else None
        convolution.backward(geometry, bottom, weights, top_diff, *wanted, reverse=reverse)
        assert_matches(ours, bottom_diff if wants_bottom else before[0])
        assert_matches(sums, before[1] + gradient * wants_weights, gradient_tolerance(geometry))


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize(
    ("draw", "method", "lanewise"),
    [
        (any_geometry, Direct, False),
        (any_geometry, Trimmed, False),
        (narrow_groups_geometry, Trimmed, True),
        (winograd_geometry, Winograd, False),
        (narrow_groups_geometry, Direct, True),
        (planar_geometry, Planar, False),
    ],
)
def test_any_schedule_matches_numpy(seed, draw, method, lanewise):
    """Small shapes cut up as only huge ones would be, and shared among any number of threads."""
    rng = np.random.default_rng([seed, 7])
    geometry = draw(rng)
    conv = ConvolutionPass(geometry, reverse=bool(seed % 2), gradient=True, bias=bool(seed % 3))
    options = [each for each in schedule.candidates(conv) if each.lanewise == lanewise]
    units = (1, *(method.unit(conv) * conv.period(axis) for axis in geometry.axes))
    box = tuple(
        min(int(rng.integers(size // unit // 3 + 1, size // unit + 2)) * unit, size)
        for size, unit in zip((geometry.batch, *conv.target_shape), units, strict=True)
    )
    if method is Planar:  # which takes whole rows
        box = (*box[:2], conv.target_shape[1])
    chosen = options[rng.integers(len(options))]._replace(method=method, box=box)
    plan = planning.plan(conv, chosen, int(rng.choice([1, 2, 3, 7, 16])))

    source, weights, target_diff = random_arrays(rng, *shapes_of(geometry))
    target, source_diff, gradient = convolve(geometry, source, weights, target_diff)
    if conv.reverse:
        source, target_diff, target = target_diff, source, source_diff
    bias, ours, sums = random_arrays(rng, target.shape[1], target.shape, weights.shape)
    gradient += sums
    machine.run(plan, source, weights, bias, ours, target_diff, sums)
    assert_matches(ours, target + per_channel(bias, target) * conv.bias)
    assert_matches(sums, gradient, gradient_tolerance(geometry))


def test_a_million_like_terms_add_up():
    """One running float32 total would be off by about a hundredth."""
    geometry = geometry_of(1, 1, 2, (1000, 1000), 1)
    bottom, weights, top_diff = (np.full(shape, 0.3, np.float32) for shape in shapes_of(geometry))
    sums = np.zeros_like(weights)
    convolution.backward(geometry, bottom, weights, top_diff, None, sums)
    np.testing.assert_allclose(sums, 0.09e6, rtol=1e-4)
