"""Chooses a method, and sizes for its blocks and boxes, by an estimate of processor cycles.

The estimate depends on shapes alone. Timing the candidates would be more exact, but each rounds
differently, and a run must repeat bit for bit.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from netbrew.jit import LANES
from netbrew.kernels.products.direct import Direct, Trimmed
from netbrew.kernels.products.geometry import Axis, ConvolutionPass
from netbrew.kernels.products.method import Method
from netbrew.kernels.products.packing import Block, source_width
from netbrew.kernels.products.registers import ceil_div, panels_of, round_up, rows_computed
from netbrew.kernels.products.steps import LANEWISE_VECTORS
from netbrew.kernels.products.transforms import TILES
from netbrew.kernels.products.winograd import Winograd

_MOST_CELLS = 4096  # in a box
_MOST_WEIGHTS = 1280 * 1024  # floats packed at once, unless even one direct panel has more
_CACHE = 96 * 1024  # floats that stay in a core's L2 cache
_SHARE_OF_L3 = 512 * 1024  # floats that a core can count on in the next

# In cycles
_MOVE = 0.3  # to pack or unpack a float
_SPILL = 0.15  # to fetch a float that did not stay in the cache
_RUN = 40  # to start reading or writing at a new place in memory
_TRANSFORM = 2.5  # for each vector at each of Winograd's points
_TILE_START = 5  # to start and store a vector of sums, counted in multiplications
_STEP = 40
_JOB = 400


class Schedule(NamedTuple):
    method: type[Method]
    lanewise: bool
    block: Block
    box: tuple[int, ...]  # samples, then cells along each axis


def choose(conv: ConvolutionPass, threads: int) -> tuple[Schedule, float]:
    """The schedule that should be quickest, and its cycles."""
    timed = ((schedule, cycles(conv, schedule, threads)) for schedule in candidates(conv))
    return min(timed, key=lambda pair: pair[1])


def candidates(conv: ConvolutionPass) -> Iterator[Schedule]:
    geometry = conv.geometry
    methods: list[type[Method]] = [Direct]
    if _suits_trimming(conv):
        methods.append(Trimmed)
    if _suits_winograd(conv):
        methods.append(Winograd)
    for method in methods:
        for box in _boxes(conv, method.unit(conv)):
            for targets in _block_sizes(conv):
                yield Schedule(method, False, Block(1, targets), box)
            if method is not Winograd and geometry.groups > 1 and conv.targets < 2 * LANES:
                for vectors in range(1, LANEWISE_VECTORS + 1):
                    block = Block(min(vectors * LANES, geometry.groups), conv.targets)
                    yield Schedule(method, True, block, box)


def _suits_trimming(conv: ConvolutionPass) -> bool:
    """Each phase needs tables of its own, which for a huge kernel would fill the memory."""
    phases = math.prod(_trimming(conv, axis)[0] for axis in conv.geometry.axes)
    return _useful_share(conv) < 0.9 and phases * conv.sources * conv.taps < _MOST_WEIGHTS


def _suits_winograd(conv: ConvolutionPass) -> bool:
    """Layers that read an image are left exact: they gain little, and a plain background should
    give equal outputs, not outputs that differ by rounding.
    """
    axes = conv.geometry.axes
    return (
        len(axes) == 2
        and axes[0].kernel == axes[1].kernel
        and axes[0].kernel in TILES
        and axes[0].dilation == axes[1].dilation
        and axes[0].stride == axes[1].stride == 1
        and conv.sources >= 8
    )


def _block_sizes(conv: ConvolutionPass) -> list[int]:
    """Block sizes to try: all target channels, half of them, and so on down to one panel."""
    narrowest = 2 * LANES
    sizes = [conv.targets]
    while sizes[-1] > narrowest:
        sizes.append(round_up(ceil_div(sizes[-1], 2), narrowest))
    return sizes


def _boxes(conv: ConvolutionPass, unit: int) -> list[tuple[int, ...]]:
    """Boxes of ever fewer cells. They are cut along the outer axes, which keeps rows long."""
    shape = (conv.geometry.batch, *conv.target_shape)
    units = (1, *(unit * conv.period(axis) for axis in conv.geometry.axes))
    boxes = []
    for cells in (int(_MOST_CELLS * 0.75**k) for k in range(21)):
        box = list(shape)
        for k, (size, step) in enumerate(zip(shape, units, strict=True)):
            others = math.prod(box) // size
            pieces = ceil_div(size, max(cells // others // step, 1) * step)
            box[k] = min(round_up(ceil_div(size, pieces), step), size)
        boxes.append(tuple(box))
    return list(dict.fromkeys(boxes))


class _Products(NamedTuple):
    """The matrix products that a method makes of one box, for each vector of columns."""

    batches: int
    rows: int
    depth: int
    window: int  # source cells that are packed
    source: int  # and those that the products read
    weights: int  # lines of packed weights
    points: int = 0  # transformed cells


def _products(conv: ConvolutionPass, method: type[Method], box: tuple[int, ...]) -> _Products:
    unit, (samples, *extents) = method.unit(conv), box
    axes, extents = conv.geometry.axes, [round_up(size, unit) for size in extents]
    cells, lines = samples * math.prod(extents), conv.sources * conv.taps
    windows = [conv.window(axis, size)[1] for axis, size in zip(axes, extents, strict=True)]
    if method is Trimmed:
        windows = list(map(min, windows, conv.source_shape))
    window = samples * math.prod(windows)
    if method is Winograd:
        tile = TILES[axes[0].kernel]
        points, tiles = (tile + axes[0].kernel - 1) ** 2, cells // tile**2
        spectra = points * tiles
        return _Products(
            points, tiles, conv.sources, window, spectra, points * conv.sources, spectra
        )
    phases = math.prod(map(min, map(conv.period, axes), extents))
    depth = lines / phases
    if method is Trimmed:
        depth *= _useful_share(conv)
        phases = math.prod(
            min(_trimming(conv, axis)[0], size) for axis, size in zip(axes, extents, strict=True)
        )
    return _Products(phases, ceil_div(cells, phases), math.ceil(depth), window, window, lines)


@lru_cache(64)
def _trimming(conv: ConvolutionPass, axis: Axis) -> tuple[int, float]:
    """Along a whole axis: the phases once trimmed, and the share of the work that remains."""
    cells = min(axis.inputs if conv.reverse else axis.outputs, _MOST_CELLS)
    trimmed = conv.trimmed_phases(axis, conv.span(axis, 0, cells, 1)[0])
    useful, whole = (
        sum(len(phase.cells) * len(phase.taps) for phase in phases)
        for phases in (trimmed, conv.phases(axis, cells))
    )
    return len(trimmed), useful / whole if whole else 1


def _useful_share(conv: ConvolutionPass) -> float:
    return math.prod(_trimming(conv, axis)[1] for axis in conv.geometry.axes)


def cycles(conv: ConvolutionPass, schedule: Schedule, threads: int) -> float:
    """How long the busiest thread takes."""
    start, load, work = _routine_cycles(conv, schedule)
    geometry, block = conv.geometry, schedule.block
    boxes = math.prod(map(ceil_div, (geometry.batch, *conv.target_shape), schedule.box))
    blocks_in_group = ceil_div(conv.targets, block.targets)
    jobs = ceil_div(boxes * blocks_in_group * ceil_div(geometry.groups, block.groups), threads)
    loads = jobs if boxes > 1 else ceil_div(jobs, blocks_in_group)
    return jobs * work + loads * load + ceil_div(jobs, boxes) * start


def _routine_cycles(conv: ConvolutionPass, schedule: Schedule) -> tuple[float, float, float]:
    """The cycles to start and finish a block, to load a box, and to compute it."""
    method, lanewise, block, box = schedule
    products, cells = _products(conv, method, box), math.prod(box)
    if lanewise:
        width, panels = round_up(block.groups, LANES), conv.targets
        columns, channels = width * panels, width * conv.sources
    else:
        width, panels = panels_of(block.targets)[0].width, len(panels_of(block.targets))
        columns = round_up(block.targets, LANES)
        channels = round_up(conv.sources, source_width(conv.sources))
    uses, vectors = conv.values + conv.gradient, width // LANES
    weights, source = products.weights * columns, products.source * channels
    results = (cells + products.points) * width
    avoidable = method is Winograd or (panels > 1 and not lanewise)
    if weights > _MOST_WEIGHTS and avoidable:
        return math.inf, math.inf, math.inf

    start = uses * conv.sources * conv.taps * columns * 2 * _MOVE
    load = products.window * channels * _MOVE
    work = _JOB + uses * (cells * columns * _MOVE + products.batches * panels * _STEP)
    if box[1:] != conv.target_shape:
        load += _RUN * conv.sources * block.groups
        work += _RUN * uses * block.targets * block.groups
    if products.points:
        start += uses * weights / LANES * _TRANSFORM
        load += source / LANES * _TRANSFORM
        work += uses * products.points * columns / LANES * _TRANSFORM * 0.8

    rows, depth = products.rows, products.depth
    idle = 1.5 if method is Trimmed else 0  # rows: its phases are more uneven than their mean
    multiplications = conv.values * (rows_computed(rows, vectors) + idle) * (depth + _TILE_START)
    multiplications += conv.gradient * rows_computed(depth, vectors) * (rows + _TILE_START)
    # Two multiplications a cycle, unless loads are the limit.
    rate = (0.8 if lanewise else 0.5) * (1.25 if vectors == 1 else 1)
    work += products.batches * multiplications * columns / LANES * rate

    traffic = (uses + conv.gradient) * weights  # sums are both read and written
    work += _SPILL * _share_lost(source + results + uses * weights) * traffic
    traffic = source * (1 + uses * panels) + 2 * uses * results * panels
    work += _SPILL * _share_lost(source + results) * traffic
    work += 0.005 * traffic * math.log2(source + results)  # even in the cache, smaller is faster
    work *= 1 + 0.15 * math.log2(max((source + results) / _SHARE_OF_L3, 1))
    return start, load, work


def _share_lost(floats: int) -> float:
    """How much of a working set leaves the cache between uses."""
    return min(max(floats / _CACHE - 0.7, 0), 1)
