"""What the host's vector registers allow: the sizes of tiles, and how columns form panels."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from netbrew.jit import LANES, REGISTERS

MOST_VECTORS = 3 if REGISTERS == 16 else 4  # across a tile
MOST_ROWS = 8  # down a tile: each takes an address register
SQUARE = min(LANES, 8)  # the side of a block that is transposed in registers


class Panel(NamedTuple):
    """Neighbouring columns that one tile spans."""

    first: int
    size: int

    @property
    def width(self) -> int:
        """The panel's width, counting the unused lanes of its last vector."""
        return round_up(self.size, LANES)

    @property
    def vectors(self) -> int:
        return self.width // LANES


def ceil_div(count: int, unit: int) -> int:
    return -(-count // unit)


def round_up(count: int, unit: int) -> int:
    return ceil_div(count, unit) * unit


def tile_heights(vectors: int) -> tuple[int, int]:
    """Rows of the full tile, and of the one for a last few rows (0 if there is none).

    Sums take three quarters of the registers. Fewer than eight would wait on each other, so there
    is no point in a smaller tile.
    """
    return min(REGISTERS * 3 // 4 // vectors, MOST_ROWS), 8 // vectors if vectors > 1 else 0


def rows_computed(rows: int, vectors: int) -> int:
    """The number of rows, counting those that only fill up the last tile."""
    height, small = tile_heights(vectors)
    full = round_up(max(rows - small, 0), height)
    return full + small * (full < rows)


@cache
def panels_of(columns: int) -> tuple[Panel, ...]:
    """Splits columns evenly, avoiding panels of one vector: those load more than they multiply."""
    vectors = ceil_div(columns, LANES)
    count = max(vectors // 2, 1) if REGISTERS == 16 else ceil_div(vectors, MOST_VECTORS)
    edges = [min(vectors * i // count * LANES, columns) for i in range(count + 1)]
    return tuple(Panel(edges[i], edges[i + 1] - edges[i]) for i in range(count))
