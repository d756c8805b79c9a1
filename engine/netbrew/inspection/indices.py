"""The index of one value in an array, as a tuple, a flat offset or text."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Index = tuple[int, ...]


def format_index(index: Index) -> str:
    return f"({', '.join(map(str, index))})"


def flat_offset(index: Index, shape: tuple[int, ...]) -> int:
    return int(np.ravel_multi_index(index, shape)) if shape else 0


def index_at(offset: int | np.integer[Any], shape: tuple[int, ...]) -> Index:
    return tuple(int(place) for place in np.unravel_index(offset, shape))
