"""Pooling: one value from each window of each channel."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError, Problem
from netbrew.kernels import elementwise, pooling
from netbrew.layers.base import Blobs, Category, Layer, LayerContext, Ports, Shapes, Window
from netbrew.layers.pooling_geometry import PoolAxis, pool_axes, rounded_count
from netbrew.layers.rules import format_sizes, set_to
from netbrew.layers.sliding import label_axes
from netbrew.layers.stochastic_pooling import StochasticWindows
from netbrew.proto.caffe_pb2 import TRAIN, LayerParameter, PoolingParameter

MAX_PAD = 4096


class Pooling(Layer):
    """Shrinks an image to the maximum or the average of each window.

    `mask` has the top's shape and holds each winner's `h * W + w`, or -1 if there is none.
    `netbrew.kernels.reference` has both passes as plain loops.
    """

    type = "Pooling"
    category = Category.VISION
    top_ports = Ports(("output",), ("mask",))
    param_fields = ("pooling_param",)
    common_fields = tuple(
        f"pooling_param.{name}"
        for name in ("pool", "kernel_size", "stride", "pad", "global_pooling")
    )
    starter = "pooling_param { pool: MAX kernel_size: 2 stride: 2 }"
    name_stem = "pool"

    mask: NDArray[np.int32]

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        self._method = param.pooling_param.pool
        self.replayable = self._method != PoolingParameter.STOCHASTIC
        self.backward_reads_bottom = not self.replayable and self.phase != TRAIN

    def axes(self, bottom: Shape) -> tuple[PoolAxis, PoolAxis]:
        return pool_axes(self.layer_param.pooling_param, bottom)

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        rows, columns = self.axes(bottoms[0])
        if (pad := max(rows.pad, columns.pad)) > MAX_PAD:
            raise NetbrewError(
                f"pad is {pad:,}, and the limit is {MAX_PAD:,}. Use a smaller kernel and pad.",
                field="pooling_param.pad",
            )
        tops = len(self.layer_param.top)
        if tops > 1 and self.layer_param.pooling_param.pool != PoolingParameter.MAX:
            raise NetbrewError(
                "Only MAX pooling has a mask to give as a second top. Remove it.", field="top[1]"
            )
        return [(*bottoms[0][:2], rows.pooled, columns.pooled)] * tops

    def windows(self, bottoms: Shapes) -> tuple[Window, ...]:
        return tuple(Window(axis.kernel, axis.stride, axis.pad) for axis in self.axes(bottoms[0]))

    def caption(self) -> str:
        param = self.layer_param.pooling_param
        method = PoolingParameter.PoolMethod.Name(param.pool).lower()
        if param.global_pooling:
            return f"global {method}"
        kernel = (param.kernel_h or param.kernel_size, param.kernel_w or param.kernel_size)
        stride = (param.stride_h or param.stride, param.stride_w or param.stride)
        pad = (param.pad_h or param.pad, param.pad_w or param.pad)
        padding = f" p{format_sizes(pad)}" if any(pad) else ""
        return f"{method} {format_shape(kernel)} s{format_sizes(stride)}{padding}"

    def shape_formula(self, bottoms: Shapes) -> str:
        param = self.layer_param.pooling_param
        left, right = "⌊⌋" if param.round_mode == PoolingParameter.FLOOR else "⌈⌉"
        lines = []
        for axis in self.axes(bottoms[0]):
            count = rounded_count(param, axis.size + 2 * axis.pad - axis.kernel, axis.stride)
            dropped = (
                f", less a window past the edge = {axis.pooled}" if count != axis.pooled else ""
            )
            lines.append(
                f"{left}({axis.size} + 2·{axis.pad} − {axis.kernel}) / {axis.stride}{right} + 1 "
                f"= {count}{dropped}"
            )
        return f"{super().shape_formula(bottoms)}\n{label_axes(lines)}"

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        if any(axis.ends_outside for axis in self.axes(bottoms[0])):
            field = "pooling_param.round_mode"
            yield Problem(
                "warning",
                "Pooling rounds its size up, so the last window falls wholly outside the "
                f"{format_shape(bottoms[0][2:])} bottom and gives 0 (in Caffe, -FLT_MAX or NaN). "
                "Set round_mode: FLOOR, or use a stride no larger than the kernel.",
                field="pooling_param.stride",
                fix=set_to(field, "FLOOR", "Round down"),
            )

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._axes = self.axes(bottom[0].shape)
        self._channels = bottom[0].channels
        self._has_winners = self._method == PoolingParameter.MAX or (
            self._method == PoolingParameter.STOCHASTIC and self.phase == TRAIN
        )
        if self._has_winners and (not hasattr(self, "mask") or self.mask.shape != top[0].shape):
            self.mask = np.full(top[0].shape, -1, np.int32)
        axes = (pooling.Axis(a.size, a.kernel, a.stride, a.pad, a.pooled) for a in self._axes)
        self._windows = pooling.Windows(bottom[0].num * self._channels, *axes)
        rows, columns = ([max(a.span(i), 1) for i in range(a.pooled)] for a in self._axes)
        self._divisors = np.outer(rows, columns).astype(np.float32)

    def internals(self) -> dict[str, object]:
        rows, columns = self._axes
        members: dict[str, object] = {
            "channels_": self._channels,
            "height_": rows.size,
            "width_": columns.size,
            "pooled_height_": rows.pooled,
            "pooled_width_": columns.pooled,
            "kernel_h_": rows.kernel,
            "kernel_w_": columns.kernel,
        }
        if self._has_winners:
            members["max_idx_" if self._method == PoolingParameter.MAX else "rand_idx_"] = self.mask
        return members

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        values, result = bottom[0].data, top[0].data
        if self._method == PoolingParameter.MAX:
            self._windows.maxima(values, result, self.mask)
            if len(top) > 1:
                elementwise.as_floats(self.mask, top[1].data)
        elif self._method == PoolingParameter.AVE:
            self._windows.means(values, result, self._divisors)
        elif self.phase == TRAIN:
            random = np.random.default_rng([self.context.seed, int(self.position[0])])
            self.position += 1
            StochasticWindows(self._axes).draw(values, result, self.mask, random)
        else:
            result[...] = StochasticWindows(self._axes).expectations(values)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        gradient, total = top[0].diff, bottom[0].diff
        if self._has_winners:
            self._windows.send_to_winners(gradient, self.mask, total)
        elif self._method == PoolingParameter.AVE:
            self._windows.spread(gradient, self._divisors, total)
        else:
            windows = StochasticWindows(self._axes)
            total[...] = windows.expectation_gradient(bottom[0].data, gradient)
