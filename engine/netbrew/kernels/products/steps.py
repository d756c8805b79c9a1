"""The steps that plans are made of: one use of a primitive, with its operands and tables."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from netbrew.jit import LANES
from netbrew.kernels.products.registers import MOST_ROWS, MOST_VECTORS, SQUARE, round_up
from netbrew.kernels.products.transforms import TILES, Transform

Offsets: TypeAlias = NDArray[np.int64]  # counted in floats
Primitive: TypeAlias = tuple[Any, ...]  # a name, then what sets its variants apart

PLUS_NOTHING, PLUS_BIAS, PLUS_OUT, PLUS_ROW_BIAS = range(4)  # what a product adds to its sums
LANEWISE_VECTORS = 2
PRIMITIVES: tuple[Primitive, ...] = (
    *(("product", vectors, False) for vectors in range(1, MOST_VECTORS + 1)),
    *(("product", vectors, True) for vectors in range(1, LANEWISE_VECTORS + 1)),
    *(("row_sums", weighted) for weighted in (False, True)),
    ("add_scaled_rows",),
    *(("copy", mode) for mode in ("set", "add", "clear")),
    *(("transpose", along_source) for along_source in (False, True)),
    *(("transform", kernel, kind) for kernel in TILES for kind in get_args(Transform)),
)


class Operand(enum.IntEnum):
    """The caller's arrays."""

    SOURCE = 0
    WEIGHTS = 1
    BIAS = 2
    TARGET = 3
    TARGET_DIFF = 4
    WEIGHT_DIFF = 5


class Region(NamedTuple):
    """Scratch memory of a thread's own. Regions of one name are one, as large as the largest."""

    name: str
    size: int
    lasting: bool = False  # a part's own instead, so that a later stage can read it


@dataclass(frozen=True, slots=True)
class Place:
    """Where an operand starts. Given many offsets, a step is repeated for each."""

    memory: Operand | Region
    offset: int | Offsets = 0

    def __add__(self, offset: int | Offsets) -> Place:
        return Place(self.memory, self.offset + offset)


Rows: TypeAlias = tuple[Place, Offsets]  # where each row starts


class Step(NamedTuple):
    primitive: Primitive
    places: tuple[Place, Place, Place, Place]
    tables: tuple[Offsets, Offsets, Offsets, Offsets]
    numbers: tuple[int, int, int]


def scratch(name: str, size: int, *, lasting: bool = False) -> Place:
    return Place(Region(name, size, lasting))


def spaced(count: int, stride: int = 1) -> Offsets:
    return np.arange(count, dtype=np.int64) * stride


def grid(*axes: Offsets) -> Offsets:
    """Every sum of one offset from each axis, the last axis changing fastest."""
    sums = axes[0]
    for axis in axes[1:]:
        sums = np.add.outer(sums, axis).ravel()
    return sums


def repeat_last(table: Offsets, size: int) -> Offsets:
    return table.take(np.arange(size), mode="clip")


def whole_squares(rows: Offsets) -> Offsets:
    """Spare lanes repeat the last channel, so that even one channel moves by whole vectors."""
    return repeat_last(rows, round_up(len(rows), SQUARE))


def staggered(size: int) -> int:
    """A stride of an odd number of cache lines, so that rows don't compete for one cache set."""
    return (-(-size // 16) | 1) * 16


ORIGIN = spaced(1)
_UNUSED = Place(Operand.SOURCE)


def product(
    left: tuple[Place, Offsets, Offsets],
    right: Rows,
    out: Rows,
    *,
    width: int,
    bias: Place | None = None,
    bias_by_row: bool = False,
    accumulate: bool = False,
    lanewise: bool = False,
) -> Step:
    """See `tile.product`. `left` comes with its rows and taps. Accumulating adds no bias."""
    rows, taps = left[1:]
    padded, with_bias = len(rows) + MOST_ROWS, PLUS_ROW_BIAS if bias_by_row else PLUS_BIAS
    return Step(
        ("product", width // LANES, lanewise),
        (left[0], right[0], out[0], bias or _UNUSED),
        (repeat_last(rows, padded), taps, right[1], repeat_last(out[1], padded)),
        (len(rows), len(taps), PLUS_OUT if accumulate else with_bias if bias else PLUS_NOTHING),
    )


def row_sums(source: Rows, out: Rows, length: int, weights: Place | None) -> Step:
    """Adds to each cell of `out` the sum of a row, or its dot product with `weights`."""
    padded = len(source[1]) + MOST_ROWS
    return Step(
        ("row_sums", weights is not None),
        (source[0], weights or _UNUSED, out[0], _UNUSED),
        (repeat_last(source[1], padded), ORIGIN, ORIGIN, repeat_last(out[1], padded)),
        (len(source[1]), length, 0),
    )


def add_scaled_rows(
    left: tuple[Place, Offsets, Offsets], right: Rows, out: Rows, length: int
) -> Step:
    """Like `product`, but adds to rows of any length, one at a time."""
    return Step(
        ("add_scaled_rows",),
        (left[0], right[0], out[0], _UNUSED),
        (left[1], left[2], right[1], out[1]),
        (len(left[1]), len(left[2]), length),
    )


def copy(source: Rows, out: Rows, length: int, *, add: bool = False) -> Step:
    return _move(("copy", "add" if add else "set"), source, out, length)


def clear(out: Place, length: int, rows: Offsets = ORIGIN) -> Step:
    return _move(("copy", "clear"), (out, rows), (out, rows), length)


def transpose(source: Rows, out: tuple[Place, Offsets]) -> Step:
    along_source = isinstance(source[0].memory, Operand)
    return _move(("transpose", along_source), source, out, len(out[1]))


def transform(
    kernel: int,
    kind: Transform,
    source: tuple[Place, Offsets, int, int],
    out: tuple[Place, Offsets, int, int],
    *,
    width: int,
) -> Step:
    """Each side is given as the squares' corners, and the strides down and across a square."""
    strides = np.array([*source[2:], *out[2:]], np.int64)
    return Step(
        ("transform", kernel, kind),
        (source[0], _UNUSED, out[0], _UNUSED),
        (source[1], strides, ORIGIN, out[1]),
        (len(source[1]), width // LANES, 0),
    )


def _move(primitive: Primitive, source: Rows, out: Rows, length: int) -> Step:
    return Step(
        primitive,
        (source[0], _UNUSED, out[0], _UNUSED),
        (source[1], ORIGIN, ORIGIN, out[1]),
        (len(source[1]), length, 0),
    )
