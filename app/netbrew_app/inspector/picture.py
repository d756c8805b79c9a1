"""Which part of an array is drawn, in what form, and which value each drawn cell stands for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netbrew.inspection.indices import Array, Index, flat_offset, index_at

Spot = tuple[int, int, int]  # tile, row, column


@dataclass(frozen=True, eq=False)
class Picture:
    values: Array  # the whole array
    fixed: tuple[int | None, ...]  # for each axis, the place shown, or None for all
    plane: tuple[int, int]  # the rows and columns of one tile
    columns: int | None = None  # tiles in a row, where that has a meaning
    in_colour: bool = False  # each tile is three planes: blue, green and red
    is_vector: bool = False

    @classmethod
    def of(
        cls,
        values: Array,
        sample: int | None = None,
        slices: Sequence[int] = (),
        *,
        colour: bool = False,
        image: Sequence[int] = (),
    ) -> Picture:
        """`sample` picks along the first axis, and `slices` along those of `sliced_axes`.

        Rows as long as an image of the shape `image` are folded into one.
        """
        fixed: list[int | None] = [None] * values.ndim
        if not values.size:
            return cls(values, tuple(fixed), (0, 0))
        if sample is not None and math.prod(values.shape[1:]) > 1:
            fixed[0] = min(sample, len(values) - 1)
        for number, axis in enumerate(sliced_axes(values.ndim)):
            wanted = slices[number] if number < len(slices) else 0
            fixed[axis] = min(wanted, values.shape[axis] - 1)
        shape = [size for size, place in zip(values.shape, fixed, strict=True) if place is None]
        if len(image) == 3 and values.ndim == 2 and values.shape[1] == math.prod(image) >= 64:
            return cls(values, tuple(fixed), (image[1], image[2]), None, colour and image[0] == 3)
        spatial = values.ndim >= 4 and math.prod(shape[-2:]) > 1
        if not spatial:
            shape = [size for size in shape if size > 1]
        if len(shape) <= 1:
            return cls(values, tuple(fixed), (1, math.prod(shape)), is_vector=True)
        in_colour = colour and can_be_colour(values)
        columns = shape[1] if len(shape) == 4 and min(shape[:2]) > 1 and not in_colour else None
        return cls(values, tuple(fixed), (shape[-2], shape[-1]), columns, in_colour)

    @classmethod
    def of_plane(cls, values: Array, leading: Index = ()) -> Picture:
        return cls(values, (*leading, None, None), (values.shape[-2], values.shape[-1]))

    @cached_property
    def shown(self) -> Array:
        key = tuple(slice(None) if place is None else place for place in self.fixed)
        return np.asarray(self.values[key], order="C")

    @property
    def depth(self) -> int:
        return 3 if self.in_colour else 1

    @property
    def tiles(self) -> int:
        return self.shown.size // max(self.depth * self.plane[0] * self.plane[1], 1)

    def index_of(self, spot: Spot, channel: int = 0) -> Index:
        tile, row, column = spot
        offset = ((tile * self.depth + channel) * self.plane[0] + row) * self.plane[1] + column
        free = iter(index_at(offset, self.shown.shape))
        return tuple(next(free) if place is None else place for place in self.fixed)

    def spot_of(self, index: Index) -> Spot | None:
        """None if that value is not among those drawn."""
        if len(index) != self.values.ndim:
            return None
        axes = list(zip(index, self.fixed, self.values.shape, strict=True))
        if any(place not in (None, at) or at >= size for at, place, size in axes):
            return None
        offset = flat_offset(tuple(at for at, place, _ in axes if place is None), self.shown.shape)
        tile, _, row, column = index_at(offset, (self.tiles, self.depth, *self.plane))
        return tile, row, column


def sliced_axes(axes: int) -> range:
    """Those between the channels and the last two, of which only one place fits on screen."""
    return range(2, axes - 2)


def can_be_colour(values: Array) -> bool:
    return values.ndim >= 4 and values.shape[1] == 3 and math.prod(values.shape[-2:]) > 1
