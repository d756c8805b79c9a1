"""What must hold of any plan, whatever numbers it computes."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from netbrew.jit import Tape, set_threads
from netbrew.kernels.products import convolution, matrices, planning, program, schedule
from netbrew.kernels.products.direct import Direct, Trimmed
from netbrew.kernels.products.geometry import ConvolutionPass
from netbrew.kernels.products.planar import Planar
from netbrew.kernels.products.steps import PRIMITIVES
from netbrew.kernels.products.winograd import Winograd
from tests.engine.kernels.products.oracle import geometry_of, shapes_of

METHODS = {
    "direct": geometry_of(5, 3, 20, (13, 13), 5, stride=2),
    "trimmed": geometry_of(12, 30, 30, (2, 2), 3, pad=1),
    "winograd": geometry_of(9, 44, 44, (15, 15), 3, pad=1),
    "planar": geometry_of(6, 9, 5, (32, 32), 1),
    "depthwise": geometry_of(5, 20, 20, (19, 19), 3, pad=1, groups=20),
}


def plan_for(conv, threads):
    return planning.plan(conv, schedule.choose(conv, threads)[0], threads)


def work_of_each_part(plan):
    """Multiplications of vectors."""
    rows, depth = plan.steps[:, program.NUMBERS], plan.steps[:, program.NUMBERS + 1]
    vectors = np.array([each[1] if each[0] == "product" else 0 for each in PRIMITIVES])
    work = vectors[plan.steps[:, program.PRIMITIVE]] * plan.steps[:, program.REPEATS] * rows * depth
    calls = np.array([work[first:stop].sum() for first, stop, *_ in plan.calls])
    return np.add.reduceat(calls[: plan.stages[0][-1]], plan.stages[0][:-1])


def all_passes(geometry, bottom, weights, top_diff):
    top, bottom_diff, weight_diff = map(np.zeros_like, (top_diff, bottom, weights))
    convolution.forward(geometry, bottom, weights, None, top)
    convolution.backward(geometry, bottom, weights, top_diff, bottom_diff, weight_diff)
    return top, bottom_diff, weight_diff


def random_operands(geometry):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32) for shape in shapes_of(geometry)]


@pytest.mark.parametrize("gradient", [False, True])
@pytest.mark.parametrize(
    "geometry",
    [
        geometry_of(64, 1, 20, (28, 28), 5),
        geometry_of(100, 32, 64, (8, 8), 5, pad=2),
        geometry_of(17, 16, 32, (32, 32), 3, stride=2, pad=1),
        geometry_of(1, 3, 64, (224, 224), 7, stride=2, pad=3),
        geometry_of(1, 64, 64, (56, 56), 3, pad=1),
        geometry_of(1, 1024, 512, (7, 7), 1),
        geometry_of(1, 256, 256, (56, 56), 3, pad=1, groups=256),
    ],
)
def test_sixteen_threads_get_even_shares(geometry, gradient):
    work = work_of_each_part(plan_for(ConvolutionPass(geometry, gradient=gradient), 16))
    assert work.max() <= 1.35 * work.sum() / 16


@pytest.mark.parametrize("shape", [(64, 500, 800), (500, 800, 64), (8, 4096, 1024)])
def test_sixteen_threads_share_a_matrix_product(shape):
    work = work_of_each_part(matrices.plan_for(matrices.Product(*shape), 16))
    assert work.max() <= 1.35 * work.sum() / 16


def test_sixteen_threads_share_a_single_row():
    plan = matrices.plan_for(matrices.Product(1, 1000, 2048, transpose_right=True), 16)
    assert len(plan.stages[0]) == 16 + 1


@pytest.mark.parametrize(
    "geometry",
    [
        geometry_of(1, 32, 32, (2000, 2000), 3, pad=1),
        geometry_of(1, 3, 16, (3, 1_000_000), 3, stride=(1, 2)),
        geometry_of(1, 8, 8, (16, 256, 256), 3, pad=1),
        geometry_of(4000, 16, 16, (8, 8), 3, pad=1),
    ],
)
def test_scratch_memory_does_not_grow_with_the_input(geometry):
    plan = plan_for(ConvolutionPass(geometry, reverse=True, gradient=True), 1)
    assert plan.scratch_size * 4 < 8 * 2**20


@pytest.mark.parametrize(
    "geometry",
    [
        geometry_of(64, 512, 512, (14, 14), 3, pad=1),
        geometry_of(32, 2048, 512, (7, 7), 1),
        geometry_of(8, 3, 96, (227, 227), 11, stride=4),
        geometry_of(2, 64, 64, (500, 500), 3, pad=1),
    ],
)
def test_the_memory_estimate_covers_the_scratch(geometry):
    set_threads(4)
    plan = convolution._program(ConvolutionPass(geometry, reverse=True, gradient=True), 4)
    bottom, weights, top = map(np.prod, shapes_of(geometry))
    estimate = convolution.most_scratch(weights, bottom + top)
    assert 4 * plan.scratch_size + plan.lasting_size <= estimate


@pytest.mark.parametrize("gradient", [False, True])
def test_a_long_pass_has_more_parts_than_threads(gradient):
    conv = ConvolutionPass(geometry_of(64, 32, 32, (32, 32), 3, pad=1), gradient=gradient)
    assert len(convolution._program(conv, 2).stages[0]) - 1 > 2
    assert len(convolution._program(conv, 1).stages[0]) - 1 == 1


def test_each_method_is_chosen_where_it_should_be():
    chosen = {
        name: schedule.choose(ConvolutionPass(each), 2)[0][:2] for name, each in METHODS.items()
    }
    assert chosen == {
        "direct": (Direct, False),
        "trimmed": (Trimmed, False),
        "winograd": (Winograd, False),
        "planar": (Planar, False),
        "depthwise": (Direct, True),
    }


@pytest.mark.parametrize("poison", [np.nan, np.inf])
@pytest.mark.parametrize("geometry", METHODS.values(), ids=METHODS)
def test_a_bad_sample_spoils_no_other(geometry, poison):
    bottom, weights, top_diff = random_operands(geometry)
    clean = all_passes(geometry, bottom, weights, top_diff)
    bad_bottom, bad_top_diff = bottom.copy(), top_diff.copy()
    bad_bottom[1] = bad_top_diff[1] = poison
    spoilt = all_passes(geometry, bad_bottom, weights, bad_top_diff)
    for before, after in zip(clean[:2], spoilt[:2], strict=True):
        assert not np.isfinite(after[1]).any()
        np.testing.assert_array_equal(np.delete(after, 1, 0), np.delete(before, 1, 0))


@pytest.mark.parametrize("geometry", METHODS.values(), ids=METHODS)
def test_sums_over_threads_repeat_bit_for_bit(geometry):
    set_threads(5)
    operands = random_operands(geometry)
    first = all_passes(geometry, *operands)
    for _ in range(10):
        np.testing.assert_equal(all_passes(geometry, *operands), first)


@pytest.mark.parametrize("geometry", METHODS.values(), ids=METHODS)
def test_a_replay_sees_weights_written_since(geometry):
    bottom, weights, top = random_operands(geometry)
    with Tape().recording() as tape:
        convolution.forward(geometry, bottom, weights, None, top)
    tape.play()
    before = top.copy()
    weights *= 2
    tape.play()
    np.testing.assert_array_equal(top, 2 * before)


def test_an_array_of_another_size_is_refused():
    bottom, weights, top = random_operands(METHODS["direct"])
    with pytest.raises(ValueError, match="Expected"):
        convolution.forward(METHODS["direct"], bottom, weights, None, top[1:])


@pytest.mark.slow
@pytest.mark.parametrize(
    "target",
    [
        {"NETBREW_LANES": "4"},
        {"NETBREW_LANES": "4", "NETBREW_REGISTERS": "32"},  # as NEON has
        {"NETBREW_LANES": "8"},
        {"NETBREW_LANES": "16"},
        {"NETBREW_CPU": "generic"},
    ],
    ids=str,
)
def test_other_processors_get_the_same_numbers(target):
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider"]
    result = subprocess.run(
        [*command, str(Path(__file__).parent)],
        env=os.environ | target,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert result.returncode == 0, result.stdout
