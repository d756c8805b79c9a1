"""Rectifiers: ReLU, and PReLU, which learns its slopes."""

from collections.abc import Sequence

from netbrew.blob import Shape
from netbrew.kernels import elementwise, prelu
from netbrew.kernels.channel_runs import Sizes
from netbrew.layers.base import Blobs, Category, Layer, LayerContext, Learnable, Shapes
from netbrew.layers.rules import around, require_axes, works_in_place
from netbrew.proto.caffe_pb2 import FillerParameter, LayerParameter


class ReLU(Layer):
    """Keeps positive values and zeroes the rest: max(0, x)."""

    type = "ReLU"
    category = Category.ACTIVATION
    param_fields = ("relu_param",)
    common_fields = ("relu_param.negative_slope",)
    in_place = True
    replayable = True
    is_intermediate = True

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        self.slope = param.relu_param.negative_slope
        # In place, the top shows where the bottom was positive, unless the slope flips signs.
        self.backward_reads_top = works_in_place(param) and self.slope >= 0
        self.backward_reads_bottom = not self.backward_reads_top

    def caption(self) -> str:
        return f"slope {self.slope:.4g}" if self.slope else ""

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        elementwise.rectify(bottom[0].data, bottom[0].data, self.slope, top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            signs = top[0] if self.backward_reads_top else bottom[0]
            elementwise.rectify(signs.data, top[0].diff, self.slope, bottom[0].diff)


class PReLU(Layer):
    """A ReLU that learns a slope for the negative values of each channel."""

    type = "PReLU"
    category = Category.ACTIVATION
    param_fields = ("prelu_param",)
    common_fields = ("prelu_param.channel_shared", "prelu_param.filler")
    in_place = True
    replayable = True
    backward_reads_bottom = True
    is_intermediate = True
    caffe_keeps_copy = True

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        require_axes(bottoms[0], 2, self.type)
        return [bottoms[0]]

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        param = self.layer_param.prelu_param
        filler = param.filler if param.HasField("filler") else FillerParameter(value=0.25)
        return [Learnable("slopes", () if param.channel_shared else bottoms[0][1:2], filler)]

    def caption(self) -> str:
        return "one slope" if self.layer_param.prelu_param.channel_shared else ""

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        outer, channels, inner = around(bottom[0].shape, 1)
        shared = self.layer_param.prelu_param.channel_shared
        self._sizes = Sizes(outer, 1, channels * inner) if shared else Sizes(outer, channels, inner)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        prelu.forward(self._sizes, bottom[0].data, self.blobs[0].data, top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        slopes = self.blobs[0]
        bottom_diff = bottom[0].diff if propagate_down[0] else None
        slope_diff = slopes.diff if self.param_propagate_down[0] else None
        prelu.backward(
            self._sizes, bottom[0].data, slopes.data, top[0].diff, bottom_diff, slope_diff
        )
