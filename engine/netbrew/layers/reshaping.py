"""Flatten and Reshape: the same values under another shape."""

import math
from collections.abc import Sequence

from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError
from netbrew.kernels import elementwise
from netbrew.layers.base import Blobs, Layer, Shapes, Window
from netbrew.layers.rules import axis_index


class _View(Layer):
    tops_share_data = True
    replayable = True

    def windows(self, bottoms: Shapes) -> tuple[Window, ...] | None:
        top = self.top_shapes(bottoms)[0]
        return () if len(top) > 3 and top[-2:] == bottoms[0][-2:] else None

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        top[0].share_data(bottom[0])

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            elementwise.copy(top[0].diff, bottom[0].diff)


class Flatten(_View):
    """Merges axes into one, so that each image becomes a row of numbers."""

    type = "Flatten"
    param_fields = ("flatten_param",)
    common_fields = ("flatten_param.axis", "flatten_param.end_axis")

    def span(self, bottom: Shape) -> tuple[int, int]:
        """The first merged axis, and the one after the last."""
        param = self.layer_param.flatten_param
        start = axis_index(param.axis, bottom, "flatten_param.axis")
        stop = axis_index(param.end_axis, bottom, "flatten_param.end_axis") + 1
        if stop < start:
            raise NetbrewError(
                f"end_axis ({param.end_axis}) comes before axis ({param.axis}). Swap them.",
                field="flatten_param.end_axis",
            )
        return start, stop

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        shape, (start, stop) = bottoms[0], self.span(bottoms[0])
        return [(*shape[:start], math.prod(shape[start:stop]), *shape[stop:])]

    def shape_formula(self, bottoms: Shapes) -> str:
        merged = bottoms[0][slice(*self.span(bottoms[0]))]
        product = " · ".join(map(str, merged or (1,)))
        return f"{super().shape_formula(bottoms)}\nmerged: {product} = {math.prod(merged)}"


class Reshape(_View):
    """Gives the same values a new shape: dim 0 copies a size, and −1 takes what is left."""

    type = "Reshape"
    param_fields = ("reshape_param",)
    common_fields = ("reshape_param.shape",)
    starter = "reshape_param { shape { dim: 0 dim: -1 } }"

    def span(self, bottom: Shape) -> tuple[int, int]:
        """The first replaced axis, and the one after the last."""
        param = self.layer_param.reshape_param
        start = param.axis if param.axis >= 0 else len(bottom) + 1 + param.axis
        stop = len(bottom) if param.num_axes == -1 else start + param.num_axes
        if not 0 <= start <= stop <= len(bottom):
            raise NetbrewError(
                f"axis {param.axis} and num_axes {param.num_axes} name axes that the bottom "
                f"({format_shape(bottom)}) does not have. Correct or remove them.",
                field="reshape_param.axis",
            )
        return start, stop

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        shape, (start, stop) = bottoms[0], self.span(bottoms[0])
        dims, field = list(self.layer_param.reshape_param.shape.dim), "reshape_param.shape"
        if dims.count(-1) > 1 or min(dims, default=0) < -1:
            raise NetbrewError(
                "Each dim must be a size, 0 to copy the bottom's, or, once at most, -1 to take "
                "what is left.",
                field=field,
            )
        if 0 in dims[len(shape) - start :]:
            raise NetbrewError(
                f"A dim of 0 copies a size of the bottom, but {format_shape(shape)} has no axis "
                "in that place. Give the size itself.",
                field=field,
            )
        dims = [dim or shape[start + index] for index, dim in enumerate(dims)]
        asked = (*shape[:start], *dims, *shape[stop:])
        count, known = math.prod(shape), abs(math.prod(asked))
        top = tuple(count // max(known, 1) if size == -1 else size for size in asked)
        if math.prod(top) != count:
            holds = f"a multiple of {known:,}" if -1 in asked else f"{known:,}"
            raise NetbrewError(
                f"The bottom ({format_shape(shape)}) holds {count:,} values, but the shape "
                f"{format_shape(asked)} holds {holds}. Correct the dims: 0 copies a size, such "
                "as the batch's, and -1 takes what is left.",
                field=field,
            )
        return [top]

    def caption(self) -> str:
        return ", ".join(map(str, self.layer_param.reshape_param.shape.dim))
