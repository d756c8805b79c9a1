"""An estimate of the time that a schedule takes: how much of each kind of work, times its price.

It depends on shapes alone. Timing the candidates would be more exact, but each rounds differently,
and a run must repeat bit for bit. `tests/benchmarks/fit_costs.py` measures the prices.
"""

from __future__ import annotations

import math
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from netbrew.jit import LANES
from netbrew.kernels.products.direct import Trimmed
from netbrew.kernels.products.geometry import Axis, ConvolutionPass
from netbrew.kernels.products.method import Method
from netbrew.kernels.products.packing import Block, source_width
from netbrew.kernels.products.planar import Planar
from netbrew.kernels.products.prices import CACHE, PRICES
from netbrew.kernels.products.registers import ceil_div, panels_of, round_up, rows_computed
from netbrew.kernels.products.transforms import TILES
from netbrew.kernels.products.winograd import Winograd

MOST_CELLS = 4096  # in a box
MOST_WEIGHTS = 1280 * 1024  # floats packed at once, unless even one direct panel has more
_FEW_CELLS = 64  # a box of these is allowed however many channels it has
_FIRST_CACHE = 8 * 1024  # floats

Amounts = dict[str, float]  # by the names of `PRICES`


class Schedule(NamedTuple):
    method: type[Method]
    lanewise: bool
    block: Block
    box: tuple[int, ...]  # samples, then cells along each axis


def nanoseconds(conv: ConvolutionPass, schedule: Schedule, parts: int) -> float:
    """How long the largest of so many parts takes."""
    found = amounts(conv, schedule, parts)
    return sum(PRICES[kind] * amount for kind, amount in found.items()) if found else math.inf


def amounts(conv: ConvolutionPass, schedule: Schedule, parts: int) -> Amounts:
    """Empty for a schedule that packs too much at once."""
    geometry, block = conv.geometry, schedule.block
    shape = (geometry.batch, *conv.target_shape)
    boxes = math.prod(map(ceil_div, shape, schedule.box))
    blocks_in_group = ceil_div(conv.targets, block.targets)
    jobs = ceil_div(boxes * blocks_in_group * ceil_div(geometry.groups, block.groups), parts)
    loads = jobs if boxes > 1 else ceil_div(jobs, blocks_in_group)
    total: Counter[str] = Counter()
    for count, each in zip(
        (ceil_div(jobs, boxes), loads, jobs), _routines(conv, schedule), strict=False
    ):
        total.update({kind: count * amount for kind, amount in each.items()})
    if total and conv.gradient and jobs % boxes:  # the parts' sums are added in a second stage
        total["shared sums"] = block.groups * block.targets * conv.sources * conv.taps
    return dict(total)


def _routines(conv: ConvolutionPass, schedule: Schedule) -> tuple[Amounts, ...]:
    """To start and finish a block, to load a box, and to compute it."""
    method, lanewise, block, box = schedule
    products, cells = _products(conv, method, box), math.prod(box)
    if lanewise:
        width, panels = round_up(block.groups, LANES), conv.targets
        columns, channels = width * panels, width * conv.sources
    else:
        width, panels = panels_of(block.targets)[0].width, len(panels_of(block.targets))
        columns = round_up(block.targets, LANES)
        channels = round_up(conv.sources, source_width(conv.sources))
    is_planar = method is Planar
    packs_values = conv.values and not is_planar
    packs, uses, vectors = packs_values + conv.gradient, conv.values + conv.gradient, width // LANES
    weights, source = products.weights * columns, products.source * channels
    results = (cells + products.points) * width
    if weights > MOST_WEIGHTS and (method is Winograd or (panels > 1 and not lanewise)):
        return ()
    if source > MOST_WEIGHTS and cells > _FEW_CELLS:
        return ()

    everything = source + results + uses * weights
    start: Amounts = {
        "weight moves": packs * conv.sources * conv.taps * columns,
        "weight spills": packs * weights * _share_lost(uses * weights),
    }
    load: Amounts = (
        {"copies": conv.values * source}
        if is_planar
        else {"source moves": products.window * channels}
    )
    load["source spills"] = source * _share_lost(source)
    work = {
        "jobs": 1.0,
        "steps": uses * products.batches * panels,
        "target moves": packs_values * cells * columns,
        "diff moves": conv.gradient * cells * columns,
        "weight traffic": (uses + conv.gradient) * weights,  # sums are both read and written
        "cell traffic": source * uses * panels * _share_lost(source, _FIRST_CACHE),
    }
    work["distant weight traffic"] = work["weight traffic"] * _share_lost(everything, 4 * CACHE)
    work["spilt cell traffic"] = (
        source * (1 + uses * panels) + 2 * uses * results * panels
    ) * _share_lost(everything)
    work["spilt results"] = uses * results * panels * _share_lost(source + results)
    is_cut = box[1:] != conv.target_shape
    load["runs"] = conv.sources * block.groups * is_cut
    work["runs"] = uses * block.targets * block.groups * is_cut
    if products.points:
        start["weight transforms"] = uses * weights / LANES
        load["transforms"] = source / LANES
        work["transforms"] = uses * products.points * columns / LANES

    rows, depth, count = products.rows, products.depth, products.batches * columns / LANES
    idle = 1.5 if method is Trimmed else 0  # rows: its phases are more uneven than their mean
    for_values = packs_values * count * (rows_computed(rows, vectors) + idle)
    for_gradient = conv.gradient * count * rows_computed(depth, vectors)
    kind = "lanewise" if lanewise else ("narrow", "middling", "wide")[min(vectors, 3) - 1]
    work[f"{kind} products"] = for_values * depth + for_gradient * rows
    work["tiles"] = for_values + for_gradient
    work["gradient products"] = for_gradient * rows
    if is_planar and conv.values:
        run = math.prod(box[1:])
        tiles = (
            box[0] * ceil_div(run, LANES) * rows_computed(block.targets, panels_of(run)[0].vectors)
        )
        work["planar products"], work["planar tiles"] = tiles * depth, tiles
        work["planar weights"] = box[0] * len(panels_of(run)) * block.targets * depth
    return start, load, work


def _share_lost(floats: float, cache: int = CACHE) -> float:
    """How much of a working set leaves the cache between uses."""
    return min(max(floats / cache - 0.7, 0), 1)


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
        depth *= useful_share(conv)
        phases = math.prod(
            min(trimming(conv, axis)[0], size) for axis, size in zip(axes, extents, strict=True)
        )
    return _Products(phases, ceil_div(cells, phases), math.ceil(depth), window, window, lines)


@lru_cache(64)
def trimming(conv: ConvolutionPass, axis: Axis) -> tuple[int, float]:
    """Along a whole axis: the phases once trimmed, and the share of the work that remains."""
    cells = min(axis.inputs if conv.reverse else axis.outputs, MOST_CELLS)
    trimmed = conv.trimmed_phases(axis, conv.span(axis, 0, cells, 1)[0])
    useful, whole = (
        sum(len(phase.cells) * len(phase.taps) for phase in phases)
        for phases in (trimmed, conv.phases(axis, cells))
    )
    return len(trimmed), useful / whole if whole else 1


def useful_share(conv: ConvolutionPass) -> float:
    return math.prod(trimming(conv, axis)[1] for axis in conv.geometry.axes)
