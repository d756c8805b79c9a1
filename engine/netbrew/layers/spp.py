"""Spatial pyramid pooling."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netbrew.blob import Blob, Floats, Shape, format_shape
from netbrew.errors import NetbrewError
from netbrew.layers.base import Blobs, Category, Layer, Shapes
from netbrew.layers.pooling import Pooling
from netbrew.layers.rules import positive, require_images
from netbrew.proto.caffe_pb2 import LayerParameter, PoolingParameter, SPPParameter
from netbrew.util.wording import plural


class SPP(Layer):
    """Pools an image of any size into grids of 1×1, 2×2, 4×4… and joins them in one row."""

    type = "SPP"
    category = Category.VISION
    param_fields = ("spp_param",)
    common_fields = ("spp_param.pyramid_height", "spp_param.pool")
    starter = "spp_param { pyramid_height: 2 }"
    backward_reads_bottom = True  # stochastic pooling does, in the TEST phase

    _shaped_for: object = None

    def levels(self, bottom: Shape) -> list[Pooling]:
        require_images(bottom, self.type)
        param, field = self.layer_param.spp_param, "spp_param.pyramid_height"
        levels: list[Pooling] = []
        for level in range(positive(param.pyramid_height, field, "the number of grids")):
            bins = 2**level
            kernel = [-(-size // bins) for size in bottom[2:]]
            pad = [(k * bins - size + 1) // 2 for k, size in zip(kernel, bottom[2:], strict=True)]
            stochastic = param.pool == SPPParameter.STOCHASTIC
            if any(p >= k or (p and stochastic) for p, k in zip(pad, kernel, strict=True)):
                raise NetbrewError(
                    f"A bottom of {format_shape(bottom[2:])} cannot be divided into the "
                    f"{bins}×{bins} grid of level {level + 1}. Lower pyramid_height, or use a "
                    f"size that is a multiple of {bins}.",
                    field=field,
                )
            settings = PoolingParameter(
                pool=SPPParameter.PoolMethod.Name(param.pool),
                kernel_h=kernel[0], kernel_w=kernel[1],
                stride_h=kernel[0], stride_w=kernel[1],
                pad_h=pad[0], pad_w=pad[1],
            )  # fmt: skip
            context = replace(self.context, seed=self.context.seed ^ level)
            levels.append(Pooling(LayerParameter(top=["top"], pooling_param=settings), context))
        return levels

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        shapes = [level.top_shapes(bottoms)[0] for level in self.levels(bottoms[0])]
        if len(shapes) == 1:
            return shapes
        return [(bottoms[0][0], sum(math.prod(shape[1:]) for shape in shapes))]

    def windows(self, bottoms: Shapes) -> None:
        return None

    def caption(self) -> str:
        param = self.layer_param.spp_param
        method = SPPParameter.PoolMethod.Name(param.pool).lower()
        return f"{method}, {plural(param.pyramid_height, 'level')}"

    def shape_formula(self, bottoms: Shapes) -> str:
        grids = [level.top_shapes(bottoms)[0][2:] for level in self.levels(bottoms[0])]
        channels, cells = bottoms[0][1], sum(map(math.prod, grids))
        terms = " + ".join(map(format_shape, grids))
        return f"{super().shape_formula(bottoms)}\n{channels} · ({terms}) = {channels * cells}"

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        if self._shaped_for == (bottom[0].shape, self.context):
            return  # the masks of the last forward pass still serve a backward one
        self._shaped_for = bottom[0].shape, self.context
        self._levels = [(level, Blob()) for level in self.levels(bottom[0].shape)]
        for level, grid in self._levels:
            level.reshape(bottom, [grid])
        self._ends = np.cumsum([math.prod(grid.shape[1:]) for _, grid in self._levels])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        for (level, grid), part in zip(self._levels, self._parts(top[0].data), strict=True):
            level.position[:] = self.position
            level.forward(bottom, [grid])
            part[...] = grid.data.reshape(part.shape)
        self.position += 1

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        total = np.zeros_like(bottom[0].diff)
        for (level, grid), part in zip(self._levels, self._parts(top[0].diff), strict=True):
            grid.diff = part.reshape(grid.shape)
            level.backward([grid], [True], bottom)
            total += bottom[0].diff
        bottom[0].diff = total

    def _parts(self, row: Floats) -> list[Floats]:
        return np.split(row.reshape(len(row), self._ends[-1]), self._ends[:-1], axis=1)
