"""Permute and ShuffleChannel: the same values in another order."""

import math
from collections.abc import Sequence

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError
from netbrew.kernels import resampling
from netbrew.layers.base import Blobs, Layer, Shapes, Window
from netbrew.layers.rules import positive, require_axes
from netbrew.util.wording import plural


class _Transposing(Layer):
    replayable = True

    def transposition(self, bottom: Shape) -> tuple[Shape, tuple[int, ...]]:
        """A shape to view the bottom in, and the new order of that view's axes."""
        raise NotImplementedError

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        view, order = self.transposition(bottom[0].shape)
        moved = [axis for axis, source in enumerate(order) if axis != source] or [0]
        first, stop = moved[0], moved[-1] + 1
        places = np.arange(math.prod(view[first:stop]), dtype=np.int32)
        inner_order = [axis - first for axis in order[first:stop]]
        self._sources = places.reshape(view[first:stop]).transpose(inner_order).ravel()
        self._targets = np.empty_like(places)
        self._targets[self._sources] = places
        self._run = math.prod(view[stop:])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        resampling.take(bottom[0].data, self._sources, top[0].data, self._run)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            resampling.take(top[0].diff, self._targets, bottom[0].diff, self._run)


class Permute(_Transposing):
    """Puts the axes in another order, such as the channels last."""

    type = "Permute"
    fork = "SSD"
    param_fields = ("permute_param",)
    common_fields = ("permute_param.order",)
    starter = "permute_param { order: 0 order: 2 order: 3 order: 1 }"

    def transposition(self, bottom: Shape) -> tuple[Shape, tuple[int, ...]]:
        order = list(self.layer_param.permute_param.order)
        if len(set(order)) < len(order) or max(order, default=-1) >= len(bottom):
            raise NetbrewError(
                f"order is {self.caption()}, and the bottom ({format_shape(bottom)}) has "
                f"{plural(len(bottom), 'axis', 'axes')}. Name each at most once, counting from 0.",
                field="permute_param.order",
            )
        return bottom, (*order, *(axis for axis in range(len(bottom)) if axis not in order))

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        shape, order = self.transposition(bottoms[0])
        return [tuple(shape[axis] for axis in order)]

    def windows(self, bottoms: Shapes) -> tuple[Window, ...] | None:
        shape, order = self.transposition(bottoms[0])
        return () if order[2:] == tuple(range(2, len(shape))) else None

    def caption(self) -> str:
        return ", ".join(map(str, self.layer_param.permute_param.order))


class ShuffleChannel(_Transposing):
    """Interleaves groups of channels, so that the next grouped convolution mixes them."""

    type = "ShuffleChannel"
    fork = "ShuffleNet"
    param_fields = ("shuffle_channel_param",)
    common_fields = ("shuffle_channel_param.group",)
    starter = "shuffle_channel_param { group: 2 }"
    name_stem = "shuffle"

    def transposition(self, bottom: Shape) -> tuple[Shape, tuple[int, ...]]:
        require_axes(bottom, 2, self.type)
        field = "shuffle_channel_param.group"
        groups = positive(self.layer_param.shuffle_channel_param.group, field, "1 or more")
        if bottom[1] % groups:
            raise NetbrewError(
                f"group is {groups}, which does not divide the bottom's "
                f"{plural(bottom[1], 'channel')}. Use the group of the convolution before it.",
                field=field,
            )
        return (bottom[0], groups, bottom[1] // groups, math.prod(bottom[2:])), (0, 2, 1, 3)

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        self.transposition(bottoms[0])
        return [bottoms[0]]

    def caption(self) -> str:
        return plural(self.layer_param.shuffle_channel_param.group, "group")
