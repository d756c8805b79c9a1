"""Upsample and Interp: layers that change an image's size and have no weights."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from netbrew.blob import Floats, Shape, format_shape
from netbrew.errors import NetbrewError, Problem
from netbrew.jit import afterwards
from netbrew.kernels import resampling
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes, Window
from netbrew.layers.rules import both_or_neither, mismatch, positive, require_images


class Upsample(Layer):
    """Enlarges an image: puts values back where a max pooling's mask says, or repeats them."""

    type = "Upsample"
    fork = "SegNet, YOLO"
    category = Category.VISION
    bottom_ports = Ports(("input",), ("mask",))
    param_fields = ("upsample_param",)
    common_fields = tuple(f"upsample_param.{n}" for n in ("scale", "upsample_h", "upsample_w"))
    starter = "upsample_param { scale: 2 }"
    replayable = True

    @property
    def has_mask(self) -> bool:
        return len(self.layer_param.bottom) > 1

    @property
    def is_sized(self) -> bool:
        param = self.layer_param.upsample_param
        return param.HasField("upsample_h") and param.HasField("upsample_w")

    @property
    def scale(self) -> int:
        param = self.layer_param.upsample_param
        return param.scale if self.has_mask or param.HasField("scale") else 1

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        require_images(bottoms[0], self.type)
        param, sizes = self.layer_param.upsample_param, bottoms[0][2:]
        if not self.has_mask:
            if others := [field.name for field, _ in param.ListFields() if field.name != "scale"]:
                raise NetbrewError(
                    f"{others[0]} applies only with a mask. Connect the second top of a MAX "
                    "Pooling as the second bottom, or use scale alone.",
                    field=f"upsample_param.{others[0]}",
                )
        elif bottoms[1] != bottoms[0]:
            remedy = "Take the mask from the pooling whose top has this size and these channels."
            raise mismatch(self.layer_param, bottoms, 1, "must have the same shape", remedy)
        if self.is_sized:
            height, width = self._positive("upsample_h"), self._positive("upsample_w")
            return [(*bottoms[0][:2], height, width)]
        if both_or_neither(param, "upsample_param", "scale_h", "scale_w"):
            down, across = self._positive("scale_h"), self._positive("scale_w")
        else:
            down = across = positive(self.scale, "upsample_param.scale", "1 or more")
        height, width = sizes[0] * down - param.pad_out_h, sizes[1] * across - param.pad_out_w
        return [(*bottoms[0][:2], height, width)]

    def _positive(self, name: str) -> int:
        value = getattr(self.layer_param.upsample_param, name)
        return positive(value, f"upsample_param.{name}", "1 or more")

    def windows(self, bottoms: Shapes) -> tuple[Window, ...]:
        pairs = zip(bottoms[0][2:], self.top_shapes(bottoms)[0][2:], strict=True)
        factors = (max(math.ceil(new / max(old, 1)), 1) for old, new in pairs)
        return tuple(Window(1 / factor, 1 / factor) for factor in factors)

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index == 0

    def caption(self) -> str:
        param = self.layer_param.upsample_param
        if self.is_sized:
            size = f"to {param.upsample_h}×{param.upsample_w}"
        else:
            size = f"×{param.scale_h}, ×{param.scale_w}" if param.scale_h else f"×{self.scale}"
        return f"{size} by mask" if self.has_mask else size

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        param = self.layer_param.upsample_param
        if param.HasField("upsample_h") != param.HasField("upsample_w"):
            message = "upsample_h and upsample_w count only together, so scale decides. Set both."
            yield Problem("warning", message, field="upsample_param")

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        if not self.has_mask:
            resampling.repeat(bottom[0].data, top[0].data, self.scale)
            return
        mask, plane, fault = bottom[1].data, top[0].shape[2:], np.zeros(1, np.int64)

        def refuse_faulty() -> None:
            if fault[0]:
                fault[0] = 0
                raise _bad_mask(mask, plane)

        resampling.unpool(bottom[0].data, mask, top[0].data, fault)
        afterwards(refuse_faulty)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0] and self.has_mask:
            fault = np.zeros(1, np.int64)
            resampling.unpool(bottom[0].diff, bottom[1].data, top[0].diff, fault, backward=True)
        elif propagate_down[0]:
            resampling.repeat(bottom[0].diff, top[0].diff, self.scale, backward=True)


def _bad_mask(mask: Floats, plane: Shape) -> NetbrewError:
    wrong = mask[~((mask >= 0) & (mask < math.prod(plane))) & (mask != -1)]
    return NetbrewError(
        f"The mask holds the place {wrong[0]:.10g}, but a plane of {format_shape(plane)} has "
        f"places from 0 to {math.prod(plane) - 1}. Set upsample_h and upsample_w to the size of "
        "the pooling's input, and check that the mask is the second bottom.",
        field="upsample_param",
    )


class Interp(Layer):
    """Resizes an image bilinearly, with the corner pixels staying in the corners."""

    type = "Interp"
    fork = "DeepLab, PSPNet"
    category = Category.VISION
    bottom_ports = Ports(("input",), ("reference",))
    param_fields = ("interp_param",)
    common_fields = tuple(
        f"interp_param.{name}" for name in ("zoom_factor", "shrink_factor", "height", "width")
    )
    starter = "interp_param { zoom_factor: 2 }"
    replayable = True

    def region(self, bottom: Shape) -> tuple[range, ...]:
        """The rows and the columns that are read."""
        param = self.layer_param.interp_param
        spans = tuple(range(-param.pad_beg, size + param.pad_end) for size in bottom[2:])
        if max(param.pad_beg, param.pad_end) > 0 or not all(spans):
            raise NetbrewError(
                f"pad_beg is {param.pad_beg} and pad_end {param.pad_end}. They can only crop: use "
                f"0 or negative numbers that leave some of the {format_shape(bottom[2:])} bottom.",
                field="interp_param",
            )
        return spans

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        for index, shape in enumerate(bottoms):
            require_images(shape, self.type, index)
        return [(*bottoms[0][:2], *self._new_size(bottoms))]

    def _new_size(self, bottoms: Shapes) -> Shape:
        param, spans = self.layer_param.interp_param, self.region(bottoms[0])
        factors = sum(map(param.HasField, ("shrink_factor", "zoom_factor")))
        is_sized = param.HasField("height") and param.HasField("width")
        if len(bottoms) > 1 and (param.use_blob_size or not (factors or is_sized)):
            return bottoms[1][2:]
        if param.use_blob_size or not (factors or is_sized):
            raise NetbrewError(
                "The layer has no size to resize to. Give zoom_factor, shrink_factor, or height "
                "and width; or use_blob_size with a second bottom.",
                field="interp_param",
            )
        names = (
            ("height", "width") if is_sized and factors != 1 else ("shrink_factor", "zoom_factor")
        )
        first, second = (
            positive(getattr(param, n), f"interp_param.{n}", "1 or more") for n in names
        )
        if is_sized and factors != 1:
            return first, second
        return tuple((len(span) - 1) // first * second + 1 for span in spans)

    def _steps(self, bottoms: Shapes) -> list[tuple[range, int, float]]:
        """For each axis: what is read, the new size, and the old cells from one new to the next."""
        axes = zip(self.region(bottoms[0]), self._new_size(bottoms), strict=True)
        return [(span, new, (len(span) - 1) / (new - 1) if new > 1 else 0) for span, new in axes]

    def multiply_adds(self, bottoms: Shapes, tops: Shapes) -> int:
        return 4 * math.prod(tops[0])

    def windows(self, bottoms: Shapes) -> tuple[Window, ...]:
        return tuple(Window(1, step, -span.start) for span, _, step in self._steps(bottoms))

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index == 0

    def caption(self) -> str:
        param = self.layer_param.interp_param
        signs = {"shrink_factor": "÷", "zoom_factor": "×"}
        factors = [f"{sign}{getattr(param, n)}" for n, sign in signs.items() if param.HasField(n)]
        if param.use_blob_size:
            return "as its reference"
        is_sized = param.height and len(factors) != 1
        return f"to {param.height}×{param.width}" if is_sized else " ".join(factors)

    def taps(self, bottoms: Shapes) -> list[resampling.Taps]:
        taps = []
        for span, new, step in self._steps(bottoms):
            places = np.float32(step) * np.arange(new, dtype=np.float32)
            before = np.floor(places)
            pairs = np.minimum(before[:, None] + [0, 1], len(span) - 1) + span.start
            taps.append((pairs.astype(np.int32), places - before))
        return taps

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._rows, self._columns = self.taps([blob.shape for blob in bottom])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        resampling.interpolate(bottom[0].data, top[0].data, self._rows, self._columns)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            diffs = bottom[0].diff, top[0].diff
            resampling.interpolate(*diffs, self._rows, self._columns, backward=True)
