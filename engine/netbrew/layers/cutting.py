"""Slice, Crop and Tile: parts and repeats of a blob along its axes."""

import itertools
from collections.abc import Sequence

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes, Window
from netbrew.layers.rules import (
    around,
    axis_by_either_name,
    axis_index,
    describe_bottom,
    positive,
    with_size,
)
from netbrew.util.wording import plural


class Slice(Layer):
    """Cuts a blob into several along one axis: evenly, or at each slice_point."""

    type = "Slice"
    top_ports = Ports(("part",), unlimited=True)
    param_fields = ("slice_param",)
    common_fields = ("slice_param.axis", "slice_param.slice_point")

    def axis(self, bottom: Shape) -> int:
        return axis_by_either_name(self.layer_param, "slice_param", "slice_dim", bottom)

    def edges(self, bottom: Shape) -> list[int]:
        """Where each part starts, and where the last one ends."""
        axis, parts = self.axis(bottom), len(self.layer_param.top)
        size, points = bottom[axis], list(self.layer_param.slice_param.slice_point)
        field = "slice_param.slice_point"
        if not points:
            if size % parts:
                raise NetbrewError(
                    f"Axis {axis} of the bottom ({format_shape(bottom)}) has {size}, which does "
                    f"not divide evenly among {parts} tops. Say where to cut with slice_point.",
                    field=field,
                )
            return [size // parts * index for index in range(parts + 1)]
        if len(points) != parts - 1:
            raise NetbrewError(
                f"{plural(len(points), 'slice_point')} make {len(points) + 1} parts, but the "
                f"layer has {plural(parts, 'top')}. Give one point fewer than there are tops.",
                field=field,
            )
        if points[-1] > size or any(a >= b for a, b in itertools.pairwise([0, *points])):
            raise NetbrewError(
                f"The slice points ({', '.join(map(str, points))}) must rise from above 0 and "
                f"stay within the {size} of axis {axis}. They are places to cut, not sizes.",
                field=field,
            )
        return [0, *points, size]

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        shape, axis = bottoms[0], self.axis(bottoms[0])
        return [with_size(shape, axis, b - a) for a, b in itertools.pairwise(self.edges(shape))]

    def windows(self, bottoms: Shapes) -> tuple[Window, ...] | None:
        return () if self.axis(bottoms[0]) < 2 else None

    def caption(self) -> str:
        points = ", ".join(map(str, self.layer_param.slice_param.slice_point))
        return f"at {points}" if points else ""

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        shape = bottom[0].shape
        parts = np.split(bottom[0].data, self.edges(shape)[1:-1], self.axis(shape))
        for blob, part in zip(top, parts, strict=True):
            blob.data = part

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            axis = self.axis(bottom[0].shape)
            np.concatenate([blob.diff for blob in top], axis, out=bottom[0].diff)


class Crop(Layer):
    """Cuts the first bottom down to the size of the second."""

    type = "Crop"
    category = Category.VISION
    bottom_ports = Ports(("input", "reference"))
    param_fields = ("crop_param",)
    common_fields = ("crop_param.axis", "crop_param.offset")

    def region(self, bottoms: Shapes) -> tuple[slice, ...]:
        """What is kept, along every axis."""
        param, (shape, reference) = self.layer_param.crop_param, bottoms
        named = [describe_bottom(self.layer_param, bottoms, index) for index in (0, 1)]
        if len(shape) != len(reference):
            raise NetbrewError(
                f"{named[0]} and {named[1]} must have the same number of axes. Reshape one.",
                field="bottom[1]",
            )
        first = axis_index(param.axis, shape, "crop_param.axis")
        count, offsets = len(shape) - first, list(param.offset) or [0]
        if len(offsets) not in (1, count):
            raise NetbrewError(
                f"There are {len(offsets)} offsets for {plural(count, 'axis', 'axes')}. Give one, "
                f"or one for each axis from {first} on.",
                field="crop_param.offset",
            )
        region = [slice(0, size) for size in shape[:first]]
        for axis, offset in zip(range(first, len(shape)), itertools.cycle(offsets)):
            room = shape[axis] - reference[axis]
            if offset > room:
                remedy = (
                    f"Use an offset of {room} at most."
                    if room >= 0
                    else "The blob to cut comes first, and the smaller one second."
                )
                raise NetbrewError(
                    f"Along axis {axis}, {reference[axis]} values from offset {offset} do not fit "
                    f"into {named[0]}, so it cannot be cut to {named[1]}. {remedy}",
                    field="crop_param.offset",
                )
            region.append(slice(offset, offset + reference[axis]))
        return tuple(region)

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        return [tuple(part.stop - part.start for part in self.region(bottoms))]

    def windows(self, bottoms: Shapes) -> tuple[Window, ...]:
        return tuple(Window(1, 1, -part.start) for part in self.region(bottoms)[2:])

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index == 0

    def caption(self) -> str:
        offsets = ", ".join(map(str, self.layer_param.crop_param.offset))
        return f"from {offsets}" if offsets else ""

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._region = self.region([blob.shape for blob in bottom])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        top[0].data = bottom[0].data[self._region]

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            bottom[0].diff = 0
            bottom[0].diff[self._region] = top[0].diff


class Tile(Layer):
    """Repeats a blob along one axis."""

    type = "Tile"
    param_fields = ("tile_param",)
    common_fields = ("tile_param.tiles", "tile_param.axis")
    starter = "tile_param { tiles: 2 }"

    def axis(self, bottom: Shape) -> int:
        return axis_index(self.layer_param.tile_param.axis, bottom, "tile_param.axis")

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        tiles = positive(self.layer_param.tile_param.tiles, "tile_param.tiles", "a count of copies")
        axis = self.axis(bottoms[0])
        return [with_size(bottoms[0], axis, bottoms[0][axis] * tiles)]

    def windows(self, bottoms: Shapes) -> tuple[Window, ...] | None:
        return () if self.axis(bottoms[0]) < 2 else None

    def caption(self) -> str:
        return f"{self.layer_param.tile_param.tiles} times"

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        outer, size, inner = around(bottom[0].shape, self.axis(bottom[0].shape))
        self._tiled = (outer, self.layer_param.tile_param.tiles, size * inner)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        outer, _, inner = self._tiled
        top[0].data.reshape(self._tiled)[...] = bottom[0].data.reshape(outer, 1, inner)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            bottom[0].diff = top[0].diff.reshape(self._tiled).sum(axis=1).reshape(bottom[0].shape)
