"""ROIPooling and PSROIPooling: a grid of fixed size from each region of a feature map."""

import math
from collections.abc import Sequence

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.errors import NetbrewError
from netbrew.kernels import regions
from netbrew.layers import labels
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes
from netbrew.layers.rules import describe_bottom, positive, require_images
from netbrew.util.wording import plural


class RegionPooling(Layer):
    category = Category.VISION
    bottom_ports = Ports(("features", "regions"))
    name_stem = "roi_pool"

    _winners: regions.Integers | None = None

    @property
    def spatial_scale(self) -> float:
        return float(getattr(self.layer_param, self.param_fields[0]).spatial_scale)

    def _setting(self, name: str, meaning: str) -> int:
        block = self.param_fields[0]
        return positive(getattr(getattr(self.layer_param, block), name), f"{block}.{name}", meaning)

    def _region_shape(self, features: Shape) -> Shape:
        """The top's channels, rows and columns."""
        raise NotImplementedError

    def _edges(self, firsts: Floats, lasts: Floats, bins: int) -> tuple[Floats, Floats]:
        """Along one axis, where each region's bins start and stop, from its corners in pixels."""
        raise NotImplementedError

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        require_images(bottoms[0], self.type)
        if len(bottoms[1]) < 2 or math.prod(bottoms[1][1:]) != 5:
            raise NetbrewError(
                f"{describe_bottom(self.layer_param, bottoms, 1)} must have a row of 5 values for "
                "each region: its image in the batch, then x1, y1, x2 and y2.",
                field="bottom[1]",
            )
        if not 0 < self.spatial_scale < math.inf:
            raise NetbrewError(
                f"spatial_scale is missing or {self.spatial_scale:g}. Set it to the feature map's "
                "size over the picture's, such as 0.0625.",
                field=f"{self.param_fields[0]}.spatial_scale",
            )
        return [(bottoms[1][0], *self._region_shape(bottoms[0]))]

    def windows(self, bottoms: Shapes) -> None:
        return None

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index == 0

    def bins(self, features: Shape, rois: Floats) -> regions.Bins:
        rois = rois.reshape(-1, 5)
        images = labels.read_indices(rois[:, 0], features[0], 1, "images in the batch")
        axes = []
        for first, size, count in zip(
            (2, 1), features[2:], self._region_shape(features)[1:], strict=True
        ):
            edges = self._edges(rois[:, first, None], rois[:, first + 2, None], count)
            axes.append(np.nan_to_num(np.stack(edges, -1)).clip(0, size).astype(np.int32))
        return regions.Bins(images.astype(np.int32), *axes)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self._bins = self.bins(bottom[0].shape, bottom[1].data)
        regions.pool(bottom[0].data, top[0].data, self._bins, self._winners)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            regions.pool(bottom[0].diff, top[0].diff, self._bins, self._winners, backward=True)


class ROIPooling(RegionPooling):
    """Max pooling of each region of a feature map to a grid of fixed size."""

    type = "ROIPooling"
    fork = "Fast R-CNN"
    param_fields = ("roi_pooling_param",)
    common_fields = tuple(
        f"roi_pooling_param.{name}" for name in ("pooled_h", "pooled_w", "spatial_scale")
    )
    starter = "roi_pooling_param { pooled_h: 7 pooled_w: 7 spatial_scale: 0.0625 }"

    def _region_shape(self, features: Shape) -> Shape:
        rows = self._setting("pooled_h", "the rows of bins, such as 7")
        return features[1], rows, self._setting("pooled_w", "the columns of bins, such as 7")

    def _edges(self, firsts: Floats, lasts: Floats, bins: int) -> tuple[Floats, Floats]:
        starts, ends = (_rounded(each * self.spatial_scale) for each in (firsts, lasts))
        cuts = np.maximum(ends - starts + 1, 1) / bins * np.arange(bins + 1, dtype=np.float32)
        return starts + np.floor(cuts[:, :-1]), starts + np.ceil(cuts[:, 1:])

    def caption(self) -> str:
        param = self.layer_param.roi_pooling_param
        return f"max {param.pooled_h}×{param.pooled_w}"

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self._winners = np.empty(top[0].shape, np.int32)
        super().forward(bottom, top)


class PSROIPooling(RegionPooling):
    """Average pooling of each region to a grid, where each bin reads channels of its own."""

    type = "PSROIPooling"
    fork = "R-FCN"
    param_fields = ("psroi_pooling_param",)
    common_fields = tuple(
        f"psroi_pooling_param.{name}" for name in ("output_dim", "group_size", "spatial_scale")
    )
    starter = "psroi_pooling_param { output_dim: 2 group_size: 7 spatial_scale: 0.0625 }"

    def _region_shape(self, features: Shape) -> Shape:
        outputs = self._setting("output_dim", "the top's channels")
        side = self._setting("group_size", "the bins along a side, such as 7")
        if features[1] != outputs * side * side:
            raise NetbrewError(
                f"The features have {plural(features[1], 'channel')}, but output_dim {outputs} and "
                f"{side}×{side} bins need {outputs * side * side:,}. Change num_output before it.",
                field="bottom[0]",
            )
        return outputs, side, side

    def _edges(self, firsts: Floats, lasts: Floats, bins: int) -> tuple[Floats, Floats]:
        starts, ends = (
            each * self.spatial_scale for each in (_rounded(firsts), _rounded(lasts) + 1)
        )
        cuts = (
            np.maximum(ends - starts, 0.1) / bins * np.arange(bins + 1, dtype=np.float32) + starts
        )
        return np.floor(cuts[:, :-1]), np.ceil(cuts[:, 1:])

    def caption(self) -> str:
        param = self.layer_param.psroi_pooling_param
        return f"{param.output_dim} @ {param.group_size}×{param.group_size}"


def _rounded(values: Floats) -> Floats:
    """Halves go away from zero."""
    return np.trunc(values + np.copysign(0.5, values, dtype=np.float64)).astype(np.float32)
