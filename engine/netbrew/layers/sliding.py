"""The geometry of a kernel that slides over any number of axes, as `convolution_param` sets it."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from netbrew.blob import Floats, Shape, format_shape
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.base import Window
from netbrew.layers.rules import axis_index, format_sizes
from netbrew.proto.caffe_pb2 import ConvolutionParameter
from netbrew.util.wording import plural


@dataclass(frozen=True)
class Sliding:
    """Each tuple has one entry for each spatial axis: those after `axis`, the channels."""

    axis: int
    kernel: Shape
    stride: Shape
    pad: Shape
    dilation: Shape

    @classmethod
    def of(cls, param: ConvolutionParameter, bottom: Shape) -> Sliding:
        axis = axis_index(param.axis, bottom, "convolution_param.axis")
        return _sliding(param.SerializeToString(), axis, len(bottom) - axis - 1)

    @functools.cached_property
    def extent(self) -> Shape:
        """The cells that a kernel spans, gaps included."""
        return tuple(d * (k - 1) + 1 for k, d in zip(self.kernel, self.dilation, strict=True))

    def _axes(self, sizes: Shape) -> Iterator[tuple[int, int, int, int]]:
        return zip(sizes, self.extent, self.stride, self.pad, strict=True)

    def shrink(self, sizes: Shape) -> Shape:
        """How many places the kernel takes along each axis of an image."""
        if any(size + 2 * pad - extent <= -step for size, extent, step, pad in self._axes(sizes)):
            raise NetbrewError(
                f"The kernel spans {format_shape(self.extent)}, but the bottom is only "
                f"{format_shape(sizes)} with pad {format_sizes(self.pad)}. Use a smaller kernel, "
                "more pad, a larger input, or less stride and pooling before this layer.",
                field="convolution_param.kernel_size",
            )
        # Caffe divides towards zero, so a kernel may overhang by less than a stride.
        return tuple(
            max(size + 2 * pad - extent, 0) // step + 1
            for size, extent, step, pad in self._axes(sizes)
        )

    def grow(self, sizes: Shape) -> Shape:
        """The image in which the kernel takes this many places."""
        grown = tuple(
            step * (size - 1) + extent - 2 * pad for size, extent, step, pad in self._axes(sizes)
        )
        if any(size < 1 for size in grown):
            raise NetbrewError(
                f"pad {format_sizes(self.pad)} trims away the whole top, leaving "
                f"{format_shape(grown)}. Deconvolution removes pad from each side: use less.",
                field="convolution_param.pad",
            )
        return grown

    def end_pad(self, sizes: Shape) -> Shape:
        """The zeros after each axis: `pad`, or more where the kernel overhangs."""
        return tuple(max(pad, extent - size - pad) for size, extent, _, pad in self._axes(sizes))

    def windows(self) -> tuple[Window, ...]:
        return tuple(map(Window, self.extent, self.stride, self.pad))

    def formula(self, sizes: Shape, *, growing: bool = False) -> str:
        results = self.grow(sizes) if growing else self.shrink(sizes)
        lines = [
            f"{step}·({size} − 1) + {extent} − 2·{pad} = {result}"
            if growing
            else f"⌊({size} + 2·{pad} − {extent}) / {step}⌋ + 1 = {result}"
            for (size, extent, step, pad), result in zip(self._axes(sizes), results, strict=True)
        ]
        return label_axes(lines)

    def advice(self, sizes: Shape) -> Iterator[Problem]:
        if any(size + 2 * pad < extent for size, extent, _, pad in self._axes(sizes)):
            yield Problem(
                "warning",
                f"The kernel spans {format_shape(self.extent)} and overhangs the bottom of "
                f"{format_shape(sizes)}, so some weights only ever see zeros. Use a smaller "
                "kernel or more pad.",
                field="convolution_param.kernel_size",
            )

    def gather(self, images: Floats, places: Shape) -> Floats:
        """Patches as columns: (N, C, *image) gives (N, C, taps, *places)."""
        padded, inside = self._padded(images.shape, places)
        padded[inside] = images
        return np.stack([padded[tap] for tap in self._taps(places)], axis=2)

    def scatter(self, columns: Floats, sizes: Shape) -> Floats:
        """The reverse of `gather`, adding up where patches overlap."""
        places = columns.shape[3:]
        padded, inside = self._padded((*columns.shape[:2], *sizes), places)
        for index, tap in enumerate(self._taps(places)):
            padded[tap] += columns[:, :, index]
        images: Floats = padded[inside]
        return images

    def _padded(self, shape: Shape, places: Shape) -> tuple[Floats, tuple[Any, ...]]:
        axes = list(zip(self._axes(shape[2:]), places, strict=True))
        sizes = [max(size + pad, (n - 1) * step + extent) for (size, extent, step, pad), n in axes]
        inside = [slice(pad, pad + size) for (size, _, _, pad), _ in axes]
        return np.zeros((*shape[:2], *sizes), np.float32), (..., *inside)

    def _taps(self, places: Shape) -> Iterator[tuple[Any, ...]]:
        for tap in itertools.product(*map(range, self.kernel)):
            axes = zip(tap, self.dilation, self.stride, places, strict=True)
            yield (..., *(slice(k * d, k * d + (n - 1) * s + 1, s) for k, d, s, n in axes))

    def as_images(self, values: Floats) -> Floats:
        """A view with all the axes before the channels merged into one."""
        return values.reshape(math.prod(values.shape[: self.axis]), *values.shape[self.axis :])


def label_axes(lines: list[str]) -> str:
    """One line of arithmetic for each spatial axis, or one for all where they agree."""
    names = {1: ["length"], 2: ["height", "width"], 3: ["depth", "height", "width"]}.get(
        len(lines), [f"spatial axis {index}" for index in range(len(lines))]
    )
    if len(set(lines)) == 1:
        return f"{', '.join(names)}: {lines[0]}"
    return "\n".join(f"{name}: {line}" for name, line in zip(names, lines, strict=True))


def sliding_caption(param: ConvolutionParameter) -> str:
    kernel = tuple(param.kernel_size) or (param.kernel_h, param.kernel_w)
    stride = (param.stride_h, param.stride_w) if param.stride_h else tuple(param.stride)
    pad = tuple(param.pad) or (param.pad_h, param.pad_w)
    parts = [format_shape(kernel * 2 if len(kernel) == 1 else kernel)]
    for name, sizes, usual in (("s", stride, 1), ("p", pad, 0), ("d", tuple(param.dilation), 1)):
        if any(size != usual for size in sizes):
            parts.append(f"{name}{format_sizes(sizes)}")
    return " ".join(parts)


@functools.lru_cache(1024)
def _sliding(settings: bytes, axis: int, spatial: int) -> Sliding:
    """Cached, as every rule of every convolution asks again on each edit."""
    param = ConvolutionParameter.FromString(settings)
    return Sliding(
        axis,
        kernel=_per_axis(param, "kernel_size", "kernel", None, spatial),
        stride=_per_axis(param, "stride", "stride", 1, spatial),
        pad=_per_axis(param, "pad", "pad", 0, spatial),
        dilation=_per_axis(param, "dilation", None, 1, spatial),
    )


def _per_axis(
    param: ConvolutionParameter, name: str, stem: str | None, default: int | None, spatial: int
) -> Shape:
    """A setting given once, for each axis, or as `stem_h` and `stem_w`."""
    field = f"convolution_param.{name}"
    values = tuple(getattr(param, name))
    pair = [f"{stem}_h", f"{stem}_w"] if stem else []
    given = [part for part in pair if part in {entry.name for entry, _ in param.ListFields()}]
    if given:
        field = f"convolution_param.{given[0]}"
        if values:
            raise NetbrewError(f"Both {name} and {given[0]} are set. Keep one.", field=field)
        if spatial != 2:
            raise NetbrewError(
                f"{given[0]} is for two spatial axes, and the bottom has {spatial}. Use {name}.",
                field=field,
            )
        values = tuple(getattr(param, part) for part in pair)
        name = " or ".join(pair)
    if not values:
        if default is None:
            raise NetbrewError(f"{name} is missing. Set it, to 3 or 5 for example.", field=field)
        values = (default,)
    if len(values) not in (1, spatial):
        raise NetbrewError(
            f"{name} is given {len(values)} times, but the bottom has "
            f"{plural(spatial, 'spatial axis', 'spatial axes')}. "
            "Give it once, or once for each axis.",
            field=field,
        )
    if default != 0 and 0 in values:
        raise NetbrewError(f"{name} is missing or 0. Make it 1 or more.", field=field)
    return values * spatial if len(values) == 1 else values
