"""Chooses a method, sizes for its blocks and boxes, and a number of parts."""

from __future__ import annotations

import math
from collections.abc import Iterator

from netbrew.jit import LANES
from netbrew.kernels.products.costs import (
    MOST_CELLS,
    MOST_WEIGHTS,
    Schedule,
    nanoseconds,
    trimming,
    useful_share,
)
from netbrew.kernels.products.direct import Direct, Trimmed
from netbrew.kernels.products.geometry import ConvolutionPass
from netbrew.kernels.products.method import Method
from netbrew.kernels.products.packing import Block
from netbrew.kernels.products.planar import Planar
from netbrew.kernels.products.registers import ceil_div, round_up
from netbrew.kernels.products.steps import LANEWISE_VECTORS
from netbrew.kernels.products.transforms import TILES
from netbrew.kernels.products.winograd import Winograd

MOST_PARTS = 4  # for each thread
_SHORTEST_PART = 50_000  # nanoseconds
_PRICE_OF_BALANCE = 1.04


def choose(conv: ConvolutionPass, threads: int) -> tuple[Schedule, float]:
    """The schedule that should be quickest, and its time."""
    timed = ((schedule, nanoseconds(conv, schedule, threads)) for schedule in candidates(conv))
    return min(timed, key=lambda pair: pair[1])


def parts_for(conv: ConvolutionPass, schedule: Schedule, threads: int) -> int:
    """More parts than threads, so that a quick core can take over some of a slow one's.

    Each part packs weights of its own, so there are only as many as cost next to nothing.
    """
    whole = nanoseconds(conv, schedule, threads)
    for each in range(MOST_PARTS, 1, -1) if threads > 1 else ():
        part = nanoseconds(conv, schedule, each * threads)
        if part >= _SHORTEST_PART and each * part <= _PRICE_OF_BALANCE * whole:
            return each * threads
    return threads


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
                if method is Direct and Planar.suits(conv, box):
                    yield Schedule(Planar, False, Block(1, targets), box)
            if method is not Winograd and geometry.groups > 1 and conv.targets < 2 * LANES:
                for vectors in range(1, LANEWISE_VECTORS + 1):
                    block = Block(min(vectors * LANES, geometry.groups), conv.targets)
                    yield Schedule(method, True, block, box)


def _suits_trimming(conv: ConvolutionPass) -> bool:
    """Each phase needs tables of its own, which for a huge kernel would fill the memory."""
    phases = math.prod(trimming(conv, axis)[0] for axis in conv.geometry.axes)
    return useful_share(conv) < 0.9 and phases * conv.sources * conv.taps < MOST_WEIGHTS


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
    for cells in (int(MOST_CELLS * 0.75**k) for k in range(21)):
        box = list(shape)
        for k, (size, step) in enumerate(zip(shape, units, strict=True)):
            others = math.prod(box) // size
            pieces = ceil_div(size, max(cells // others // step, 1) * step)
            box[k] = min(round_up(ceil_div(size, pieces), step), size)
        boxes.append(tuple(box))
    return list(dict.fromkeys(boxes))
