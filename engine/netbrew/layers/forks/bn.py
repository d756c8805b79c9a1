"""BN: two forks' batch normalisations, which share a name and little else."""

from collections.abc import Iterable, Sequence

import numpy as np

from netbrew.blob import Blob, Floats, Shape
from netbrew.errors import NetbrewError, Problem
from netbrew.kernels import affine, elementwise, statistics
from netbrew.kernels.channel_runs import Sizes
from netbrew.layers.base import Blobs, Category, Layer, LayerContext, Learnable, Ports, Shapes
from netbrew.layers.rules import around, require_axes, set_to, small_positive
from netbrew.proto.caffe_pb2 import TEST, TRAIN, BNParameter, FillerParameter, LayerParameter

_SEGNET_FIELDS = {"bn_mode", "scale_filler", "shift_filler"}
_SEGNET_EPS = 1e-9


class BN(Layer):
    """BatchNorm and Scale in one layer.

    SegNet's kind has two blobs, and remembers no statistics. PSPNet's has the mean and the
    variance as two more. The fields tell which it is, or else the weights that it is given.
    """

    type = "BN"
    fork = "SegNet, PSPNet"
    category = Category.NORMALIZATION
    top_ports = Ports(("output",), ("mean", "variance"))
    param_fields = ("bn_param",)
    common_fields = ("bn_param.bn_mode", "bn_param.momentum", "bn_param.frozen")
    starter = "bn_param { slope_filler { value: 1 } momentum: 0.9 }"
    in_place = replayable = backward_reads_bottom = True
    is_intermediate = rescales_input = normalizes = caffe_keeps_copy = True

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        self._given = {field.name for field, _ in param.bn_param.ListFields()}
        self.remembers = bool(self._given - _SEGNET_FIELDS) or len(param.param) > 2
        if self.remembers:
            self.freeze_field = "bn_param.frozen"

    def _expect_blobs(self, count: int) -> None:
        if count == 4 and not (self.remembers or self._given or self.layer_param.top[1:]):
            self.remembers = True
            if self.blobs:
                self.blobs.extend(Blob(self.blobs[0].shape) for _ in range(2))
                self.blobs[0].share_diff(Blob())  # a new layout, so that passes are recorded again

    @property
    def from_batch(self) -> bool:
        """Whether it normalises by the batch's own statistics."""
        param = self.layer_param.bn_param
        if self.remembers:
            return self.phase != TEST and not param.frozen
        return param.bn_mode == BNParameter.LEARN

    @property
    def eps(self) -> float:
        return self.layer_param.bn_param.eps if self.remembers else _SEGNET_EPS

    def factors_and_shifts(self) -> tuple[Floats, Floats]:
        """All that it does to each channel, unless `from_batch`."""
        factors, shifts, *stored = (blob.data.ravel() for blob in self.blobs)
        if stored:
            with np.errstate(all="ignore"):
                factors = factors / np.sqrt(stored[1] + np.float32(self.eps))
                shifts = shifts - stored[0] * factors
        return factors, shifts

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        require_axes(bottoms[0], 2, self.type)
        small_positive(self.eps, "bn_param.eps")
        if self.remembers and (mixed := sorted(self._given & _SEGNET_FIELDS)):
            other = min(self._given - _SEGNET_FIELDS, default="more than two param blocks")
            raise NetbrewError(
                f"{mixed[0]} belongs to SegNet's BN, and {other} to PSPNet's. Keep to one kind.",
                field=f"bn_param.{mixed[0]}",
            )
        extra = len(self.layer_param.top) - 1
        if extra and (self.remembers or not self.from_batch):
            raise NetbrewError(
                "Only SegNet's BN in LEARN mode gives its statistics as tops. Remove them.",
                field="top[1]",
            )
        return [bottoms[0], *[(1, bottoms[0][1], 1, 1)] * extra]

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        param, shape = self.layer_param.bn_param, (1, bottoms[0][1], 1, 1)
        if not self.remembers:
            scale = Learnable("scale", shape, param.scale_filler)
            return [scale, Learnable("shift", shape, param.shift_filler)]
        return [
            Learnable("slope", shape, param.slope_filler, learned=not param.frozen),
            Learnable("bias", shape, param.bias_filler, learned=not param.frozen),
            Learnable("mean", shape, learned=False),
            Learnable("variance", shape, FillerParameter(value=param.frozen), learned=False),
        ]

    def caption(self) -> str:
        if self.remembers:
            return "frozen" if self.layer_param.bn_param.frozen else "running statistics"
        return "batch statistics" if self.from_batch else "inference"

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        name = "slope_filler" if self.remembers else "scale_filler"
        if self.phase == TRAIN and self.from_batch and self._given and name not in self._given:
            yield Problem(
                "warning",
                f"Without a {name} the factors start at 0, so nothing passes this layer. Unless "
                f"they come from a caffemodel, add {name} {{ value: 1 }}.",
                field="bn_param",
                fix=set_to(f"bn_param.{name}.value", 1, "Start them at 1"),
            )

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        super().setup(bottom, top)
        self._found = np.zeros((3, self.blobs[0].count), np.float32)  # mean, variance, 1/deviation
        self._unused = np.zeros_like(self._found)  # for the sums that BatchNorm would store
        self._normalised = Blob()  # only a backward pass gives it memory

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._sizes = Sizes(*around(bottom[0].shape, 1))
        self._normalised.reshape(*bottom[0].shape)

    def _stages(self, scaled: bool = True) -> affine.Stages:
        has_statistics = self.remembers or self.from_batch
        means, inverses = self._found[::2] if has_statistics else (None, None)
        factors, bias = (blob.data for blob in self.blobs[:2]) if scaled else (None, None)
        return affine.Stages(self._sizes, means, inverses, self.from_batch, factors, bias)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, stored = bottom[0].data, [blob.data for blob in self.blobs[2:]]
        if self.from_batch:
            statistics.measure(x, self._sizes, self.eps, self._found, 0, list(self._unused))
            kept = self.layer_param.bn_param.momentum
            for found, running in zip(self._found, stored, strict=False):
                elementwise.weighted_sum(kept, running, 1 - kept, found, running)
            for found, blob in zip(self._found, top[1:], strict=False):
                elementwise.copy(found, blob.data)
        elif self.remembers:
            statistics.recall(self.eps, self._found, [*stored, np.ones(1, np.float32)])
        affine.forward(self._stages(), x, top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        learning = zip(self.blobs[:2], self.param_propagate_down, strict=False)
        sums = [affine.Sum(blob.diff, accumulate=True) if flag else None for blob, flag in learning]
        normalised = None
        if self.from_batch or sums[0]:
            normalised = self._normalised.data
            affine.forward(self._stages(scaled=False), bottom[0].data, normalised)
        bottom_diff = bottom[0].diff if propagate_down[0] else None
        affine.backward(self._stages(), top[0].diff, normalised, bottom_diff, *sums)
