"""Chooses a method, and sizes for its blocks and boxes, by an estimate of processor cycles.

The estimate depends on shapes alone. Timing the candidates would be more exact, but each rounds
differently, and a run must repeat bit for bit.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from netbrew.kernels.products.methods import Direct, Method, Winograd
from netbrew.kernels.products.packing import Block, source_width
from netbrew.kernels.products.registers import ceil_div, panels_of, round_up, rows_computed
from netbrew.kernels.products.steps import LANEWISE_VECTORS
from netbrew.kernels.products.sweep import Sweep
from netbrew.kernels.products.winograd import TILES
from netbrew.kernels.runtime import LANES

# In floats
_CACHE = 96 * 1024  # what stays in a core's L2 cache
_MOST_WEIGHTS = 1024 * 1024  # packed at once, unless one panel has more
_MOST_CELLS = 4096

# In cycles
_MOVE = 0.3  # to pack or unpack a float
_SPILL = 0.15  # to fetch a float that did not stay in the cache
_RUN = 40  # to start reading or writing at a new place in memory
_TRANSFORM = 2.5  # for each vector at each of Winograd's points
_TILE_START = 5  # to start and store a vector of sums, in multiplications
_JOB = 400


class Schedule(NamedTuple):
    method: type[Method]
    lanewise: bool
    block: Block
    box: tuple[int, ...]  # samples, then cells along each axis


def choose(sweep: Sweep, threads: int) -> tuple[Schedule, float]:
    """The schedule that should be quickest, and its cycles."""
    timed = ((schedule, cycles(sweep, schedule, threads)) for schedule in candidates(sweep))
    return min(timed, key=lambda pair: pair[1])


def candidates(sweep: Sweep) -> Iterator[Schedule]:
    geometry = sweep.geometry
    methods: list[type[Method]] = [Direct, Winograd] if _suits_winograd(sweep) else [Direct]
    for method in methods:
        for box in _boxes(sweep, method.unit(sweep)):
            for targets in _block_sizes(sweep):
                yield Schedule(method, False, Block(1, targets), box)
            if method is Direct and geometry.groups > 1 and sweep.targets < 2 * LANES:
                for vectors in range(1, LANEWISE_VECTORS + 1):
                    block = Block(min(vectors * LANES, geometry.groups), sweep.targets)
                    yield Schedule(method, True, block, box)


def _suits_winograd(sweep: Sweep) -> bool:
    """Layers that read an image are left exact: they gain little, and a plain background should
    give equal outputs, not outputs that differ by rounding.
    """
    axes = sweep.geometry.axes
    return (
        len(axes) == 2
        and axes[0].kernel == axes[1].kernel
        and axes[0].kernel in TILES
        and all(axis.stride == axis.dilation == 1 for axis in axes)
        and sweep.sources >= 8
    )


def _block_sizes(sweep: Sweep) -> list[int]:
    """All targets, half of them, and so on down to one panel."""
    narrowest = 2 * LANES
    sizes = [sweep.targets]
    while sizes[-1] > narrowest:
        sizes.append(round_up(ceil_div(sizes[-1], 2), narrowest))
    return sizes


def _boxes(sweep: Sweep, unit: int) -> list[tuple[int, ...]]:
    """Boxes of ever fewer cells. They are cut along the outer axes, which keeps rows long."""
    shape = (sweep.geometry.batch, *sweep.target_shape)
    units = (1, *(unit * sweep.period(axis) for axis in sweep.geometry.axes))
    boxes = []
    for cells in (int(_MOST_CELLS * 0.75**k) for k in range(21)):
        box = list(shape)
        for k, (size, step) in enumerate(zip(shape, units, strict=True)):
            others = math.prod(box) // size
            pieces = ceil_div(size, max(cells // others // step, 1) * step)
            box[k] = min(round_up(ceil_div(size, pieces), step), size)
        boxes.append(tuple(box))
    return list(dict.fromkeys(boxes))


def cycles(sweep: Sweep, schedule: Schedule, threads: int) -> float:
    """How long the busiest thread takes."""
    method, lanewise, block, box = schedule
    geometry, uses = sweep.geometry, sweep.values + sweep.gradient
    unit = method.unit(sweep)
    samples, *extents = box
    spans = list(zip(geometry.axes, extents, strict=True))
    cells = samples * math.prod(round_up(size, unit) for size in extents)
    window = samples * math.prod(sweep.window(a, round_up(n, unit))[1] for a, n in spans)
    if lanewise:
        widths = [round_up(block.groups, LANES)] * sweep.targets
        channels = widths[0] * sweep.sources
    else:
        widths = [panel.width for panel in panels_of(block.targets)]
        channels = round_up(sweep.sources, source_width(sweep.sources))
    columns, vectors = sum(widths), widths[0] // LANES

    load = window * channels * _MOVE
    work = _JOB + uses * cells * columns * _MOVE
    if math.prod(extents) < math.prod(sweep.target_shape):
        load += _RUN * sweep.sources * block.groups
        work += _RUN * uses * block.targets * block.groups
    weights = sweep.sources * sweep.taps * columns
    start = uses * weights * _MOVE * 2
    if method is Winograd:
        batches = (unit + geometry.axes[0].kernel - 1) ** 2
        rows, depth = cells // unit**2, sweep.sources
        source, results = batches * rows * channels, (batches * rows + cells) * widths[0]
        weights = batches * depth * columns
        start += uses * weights / LANES * _TRANSFORM
        load += source / LANES * _TRANSFORM
        work += uses * batches * rows * columns / LANES * _TRANSFORM * 0.8
    else:
        batches = math.prod(min(sweep.period(axis), size) for axis, size in spans)
        rows, depth = ceil_div(cells, batches), ceil_div(sweep.sources * sweep.taps, batches)
        source, results = window * channels, cells * widths[0]
    if weights > _MOST_WEIGHTS and len(widths) > 1 and not lanewise:
        return math.inf

    multiplications = sweep.values * rows_computed(rows, vectors) * (depth + _TILE_START)
    multiplications += sweep.gradient * rows_computed(depth, vectors) * (rows + _TILE_START)
    rate = 0.8 if lanewise else 0.6 if vectors == 1 else 0.5  # loads limit the first two
    work += batches * multiplications * columns / LANES * rate
    traffic = (uses + sweep.gradient) * weights  # sums are both read and written
    work += _SPILL * _share_lost(source + results + uses * weights) * traffic
    traffic = source * (1 + uses * len(widths)) + 2 * uses * results * len(widths)
    work += _SPILL * _share_lost(source + results) * traffic
    work += 0.005 * traffic * math.log2(source + results)  # even in the cache, smaller is faster

    shape = (geometry.batch, *sweep.target_shape)
    boxes = math.prod(map(ceil_div, shape, box))
    blocks_in_group = ceil_div(sweep.targets, block.targets)
    jobs = ceil_div(boxes * blocks_in_group * ceil_div(geometry.groups, block.groups), threads)
    loads = jobs if boxes > 1 else ceil_div(jobs, blocks_in_group)
    return jobs * work + loads * load + ceil_div(jobs, boxes) * start


def _share_lost(floats: int) -> float:
    """How much of a working set leaves the cache between uses."""
    return min(max(floats / _CACHE - 0.7, 0), 1)
