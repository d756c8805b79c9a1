"""Convolution with packed weights, by its definition or by Winograd's method."""

from __future__ import annotations

import functools

from netbrew.jit import LANES, FloatPtr, IntPtr, helper, intrinsic, kernel
from netbrew.jit.emit import INT, Builder, Value
from netbrew.kernels.channels_last.tile import define, multiply
from netbrew.kernels.products import transforms
from netbrew.kernels.products.registers import MOST_VECTORS

WIDEST = MOST_VECTORS * LANES
WINOGRAD_KERNELS = (3, 5)
_KINDS: tuple[transforms.Transform, ...] = ("patch", "output")

# A row of `panels`: where its weights and constants start, and the channels it writes and reads.
WEIGHTS, CONSTANTS, CHANNEL, COUNT, SOURCE, PANEL_SIZE = range(6)

# The words of a Winograd `plan`: sizes, then where each of its tables starts within it.
KERNEL, POINTS, AREA, DEPTH, PATCH_STRIDE, PRODUCT_STRIDE, PRODUCTS_AT, SQUARES_AT = range(8)
PATCH_STEPS, OUTPUT_STEPS, PATCH_ROWS, PRODUCT_ROWS, SQUARE_ROWS = range(8, 13)
PRODUCT_SETTINGS, CORNERS, FIRST_CELLS, PLAN_SIZE = range(13, 17)


@intrinsic
def _transform(builder: Builder, kernel: Value, is_patch: Value, *values: Value) -> None:
    source, out, rows, steps, out_rows, count, vectors = values
    arguments = [source, source, out, out, rows, steps, steps, out_rows, count, vectors, vectors]
    for side in WINOGRAD_KERNELS:
        is_side = builder.icmp_signed("==", kernel, INT(side))
        with builder.if_then(is_side), builder.if_else(is_patch) as branches:
            for branch, kind in zip(branches, _KINDS, strict=True):
                write = functools.partial(transforms.transform, kernel=side, kind=kind)
                with branch:
                    builder.call(define(builder, f"{kind} {side}", arguments, write), arguments)


@helper
def _next_weights(panels: IntPtr, index: int, job: IntPtr, is_last_block: bool) -> int:
    """After a job's last panel comes the first of the next job, which is usually this thread's."""
    if index + 1 < job[3]:
        return int(panels[(index + 1) * PANEL_SIZE + WEIGHTS])
    return int(panels[job[6 if is_last_block else 2] * PANEL_SIZE + WEIGHTS])


@kernel
def convolve(
    part: int,
    parts: int,
    jobs: IntPtr,
    block: int,
    panels: IntPtr,
    settings: IntPtr,
    source: FloatPtr,
    weights: FloatPtr,
    constants: FloatPtr,
    target: FloatPtr,
    shortcut: FloatPtr,
    rows: IntPtr,
    target_rows: IntPtr,
    shortcut_rows: IntPtr,
    plan: IntPtr,
    identity: FloatPtr,
    scratch: FloatPtr,
) -> None:
    """Takes `block` cells through all of a job's panels, so that their inputs stay in the cache.

    With a KERNEL in `plan`, jobs and blocks count Winograd's tiles, and `rows` leads from the
    tiles' squares in `scratch` to the cells. `identity` is WIDEST ones, then as many zeros.
    One kernel does both, so that the tiles are compiled once.
    """
    job = jobs + 4 * part
    products, squares = scratch + plan[PRODUCTS_AT], scratch + plan[SQUARES_AT]
    patch_rows, product_rows = plan + plan[PATCH_ROWS], plan + plan[PRODUCT_ROWS]
    for first in range(job[0], job[1], block):
        stop = min(first + block, job[1])
        if plan[KERNEL]:
            _transform(
                plan[KERNEL], True, source, scratch, plan + plan[CORNERS] + first,
                plan + plan[PATCH_STEPS], patch_rows, stop - first,
                (plan[DEPTH] + LANES - 1) // LANES,
            )  # fmt: skip
        for index in range(job[2], job[3]):
            panel = panels + index * PANEL_SIZE
            own = weights + panel[WEIGHTS]
            ahead = weights + _next_weights(panels, index, job, stop == job[1])
            inputs, start, end = source + panel[SOURCE], first, stop
            if plan[KERNEL]:
                vectors = (panel[COUNT] + LANES - 1) // LANES
                size = plan[DEPTH] * vectors * LANES
                for point in range(plan[POINTS]):
                    multiply(
                        scratch + point * plan[PATCH_STRIDE], own, identity + WIDEST,
                        products + point * plan[PRODUCT_STRIDE], shortcut,
                        own + size if point + 1 < plan[POINTS] else ahead,
                        patch_rows, product_rows, product_rows, plan + plan[PRODUCT_SETTINGS],
                        0, stop - first, vectors * LANES,
                    )  # fmt: skip
                    own += size
                _transform(
                    plan[KERNEL], False, products, squares, product_rows,
                    plan + plan[OUTPUT_STEPS], plan + plan[SQUARE_ROWS], stop - first, vectors,
                )  # fmt: skip
                inputs, own = squares - first * plan[AREA] * WIDEST, identity
                start, end = plan[plan[FIRST_CELLS] + first], plan[plan[FIRST_CELLS] + stop]
            multiply(
                inputs, own, constants + panel[CONSTANTS], target + panel[CHANNEL],
                shortcut + panel[CHANNEL], ahead, rows, target_rows, shortcut_rows, settings,
                start, end, panel[COUNT],
            )  # fmt: skip
