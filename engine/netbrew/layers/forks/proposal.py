"""A stand-in for Faster R-CNN's Python layer `rpn.proposal_layer`."""

import functools
import math
from typing import NamedTuple

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.errors import NetbrewError
from netbrew.kernels.boxes import suppress
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes
from netbrew.layers.rules import describe_bottom, require_images
from netbrew.proto.caffe_pb2 import TRAIN

# The fork keeps these in its configuration, not in the net.
SMALLEST_SIDE = 16  # pixels of the picture, before it was zoomed
MOST_OVERLAP = 0.7
_ANCHOR_SIZES = ((23, 12), (16, 16), (11, 22))
_ANCHOR_CENTRE = 7.5

_LONGEST_SETTINGS = 1000


class _Settings(NamedTuple):
    stride: float
    scales: tuple[float, ...]


class Proposal(Layer):
    """Turns a region proposal net's scores and offsets into its best regions."""

    fork = "Faster R-CNN"
    category = Category.VISION
    bottom_ports = Ports(("scores", "offsets", "image info"))
    top_ports = Ports(("regions",), ("scores",))
    param_fields = ("python_param",)
    varying_axis = 0
    reshapes_each_pass = True

    _count = 1  # of regions, until a forward pass has found them

    @property
    def limits(self) -> tuple[int, int]:
        """The most regions before suppression, and after it."""
        return (12000, 2000) if self.phase == TRAIN else (6000, 300)

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        require_images(bottoms[0], "A proposal layer")
        anchors = len(_ANCHOR_SIZES) * len(
            _settings(self.layer_param.python_param.param_str).scales
        )
        for index, each in enumerate((2, 4)):
            if bottoms[index] != (1, each * anchors, *bottoms[0][2:]):
                raise NetbrewError(
                    f"{describe_bottom(self.layer_param, bottoms, index)} must be of one image, "
                    f"with {each} channels for each of {anchors} anchors, on the scores' grid. Use "
                    "a batch of 1, and check scales in param_str.",
                    field=f"bottom[{index}]",
                )
        if math.prod(bottoms[2]) < 3:
            raise NetbrewError(
                f"{describe_bottom(self.layer_param, bottoms, 2)} must hold the picture's height, "
                "width and zoom. Give it the shape 1×3.",
                field="bottom[2]",
            )
        shapes: list[Shape] = [(1, 5), (1, 1)]
        return shapes[: len(self.layer_param.top)]

    def windows(self, bottoms: Shapes) -> None:
        return None

    def differentiable(self, bottom_index: int) -> bool:
        return False

    def caption(self) -> str:
        return "ProposalLayer, built in"

    def shape_formula(self, bottoms: Shapes) -> str:
        return f"{super().shape_formula(bottoms)}\nregions: up to {self.limits[1]}, found in a pass"

    def anchors(self, grid: Shape) -> tuple[Floats, Floats]:
        """The centres and the sizes, as (x, y), cell by cell."""
        stride, scales = _settings(self.layer_param.python_param.param_str)
        sizes = (np.array(_ANCHOR_SIZES)[:, None] * np.array(scales)[:, None]).reshape(-1, 2)
        cells = np.stack(np.meshgrid(np.arange(grid[1]), np.arange(grid[0])), -1).reshape(-1, 1, 2)
        # The fork takes a box's centre to be half a pixel past the middle of its corners.
        both = np.broadcast_arrays(cells * stride + _ANCHOR_CENTRE + 0.5, sizes)
        centres, sizes = (each.reshape(-1, 2).astype(np.float32) for each in both)
        return centres, sizes

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        for blob, shape in zip(top, self.top_shapes([b.shape for b in bottom]), strict=True):
            blob.reshape(self._count, shape[1])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        height, width, zoom = bottom[2].data.ravel()[:3]
        scores = np.split(bottom[0].data[0], 2)[1].transpose(1, 2, 0).ravel()
        moves = bottom[1].data[0].transpose(1, 2, 0).reshape(-1, 4)
        centres, sizes = self.anchors(bottom[0].shape[2:])
        centres, halves = moves[:, :2] * sizes + centres, np.exp(moves[:, 2:]) * sizes / 2
        corners = np.hstack([centres - halves, centres + halves])
        boxes = np.maximum(np.minimum(corners, np.array([width, height] * 2) - 1), 0)
        large = np.flatnonzero((boxes[:, 2:] - boxes[:, :2] + 1 >= SMALLEST_SIDE * zoom).all(1))
        before, after = self.limits
        best = large[np.argsort(scores[large], kind="stable")[::-1][:before]]
        kept = best[suppress(boxes[best], MOST_OVERLAP, in_pixels=True, most=after)]
        self._count = len(kept)
        self.reshape(bottom, top)
        top[0].data = np.pad(boxes[kept], ((0, 0), (1, 0)))
        if len(top) > 1:
            top[1].data = scores[kept, None]


@functools.lru_cache(maxsize=16)
def _settings(text: str) -> _Settings:
    import yaml

    field = "python_param.param_str"
    unreadable = NetbrewError(
        "param_str must give feat_stride as a positive number, and may give a list of scales, as "
        """in "{'feat_stride': 16, 'scales': [8, 16, 32]}". Correct it.""",
        field=field,
    )
    if len(text) > _LONGEST_SETTINGS:
        raise unreadable
    try:
        given = {**yaml.safe_load(text.replace("!!python/tuple", ""))}
        stride, scales = given.pop("feat_stride"), given.pop("scales", [8, 16, 32])
        settings = _Settings(float(stride), tuple(map(float, scales)))
    except (
        yaml.YAMLError,
        TypeError,
        ValueError,
        KeyError,
        OverflowError,
        RecursionError,
    ) as error:
        raise unreadable from error
    numbers = settings.stride, *settings.scales
    if not isinstance(scales, list) or not scales or not all(0 < n < math.inf for n in numbers):
        raise unreadable
    if given:
        raise NetbrewError(
            f'The built-in proposal layer does not know "{next(iter(given))}". Remove it, or put '
            "your own rpn/proposal_layer.py beside the net.",
            field=field,
        )
    return settings
