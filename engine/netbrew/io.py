"""pycaffe's `caffe.io`: images as H×W×C floats from 0 to 1 in RGB order, and proto converters."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netbrew.blob import Floats, format_shape, from_array, to_array
from netbrew.data.datum import datum_values, make_datum
from netbrew.data.image_files import opened_image
from netbrew.data.images import GREY_MODES
from netbrew.data.source import Array
from netbrew.errors import BadTypeError, BadValueError, NetbrewError
from netbrew.proto import caffe_pb2
from netbrew.util.files import StrPath

__all__ = [
    "Transformer", "array_to_blobproto", "array_to_datum", "arraylist_to_blobprotovector_str",
    "blobproto_to_array", "blobprotovector_str_to_arraylist", "caffe_pb2", "datum_to_array",
    "load_image", "oversample", "resize_image",
]  # fmt: skip


def blobproto_to_array(blob: caffe_pb2.BlobProto, return_diff: bool = False) -> Array:
    try:
        return to_array(blob, return_diff).astype(np.float64)
    except NetbrewError as error:
        raise BadValueError(error.problems) from error


def array_to_blobproto(arr: ArrayLike, diff: ArrayLike | None = None) -> caffe_pb2.BlobProto:
    return from_array(arr, diff)


def arraylist_to_blobprotovector_str(arraylist: Iterable[ArrayLike]) -> bytes:
    return caffe_pb2.BlobProtoVector(blobs=map(from_array, arraylist)).SerializeToString()


def blobprotovector_str_to_arraylist(content: bytes) -> list[Array]:
    return list(map(blobproto_to_array, caffe_pb2.BlobProtoVector.FromString(content).blobs))


def array_to_datum(arr: Array, label: int | None = None) -> caffe_pb2.Datum:
    if arr.ndim != 3:
        raise BadValueError(f"A Datum is C×H×W, and this array is {format_shape(arr.shape)}.")
    if label is not None and (np.size(label) != 1 or float(np.sum(label)) % 1 != 0):
        raise BadTypeError(
            f"A Datum's label is one whole number, not {label!r}. Store other targets in HDF5, "
            "or as the values of a second database."
        )
    return make_datum(arr, None if label is None else int(np.sum(label)))


def datum_to_array(datum: caffe_pb2.Datum) -> Array:
    """C×H×W. Unlike pycaffe's, it also decodes a datum that holds an image file."""
    try:
        values = datum_values(datum)
    except NetbrewError as error:
        raise BadValueError(f"The datum cannot be read: {error}.") from error
    return values.astype(np.uint8 if values.dtype == np.uint8 else np.float64)


class UnreadableImageError(NetbrewError, OSError):
    """pycaffe raises IOError."""


def load_image(filename: StrPath | BinaryIO, color: bool = True) -> Floats:
    """H×W×3 in RGB order, or H×W×1 if not `color`, from 0 to 1."""
    source = filename.read() if hasattr(filename, "read") else Path(os.fsdecode(filename))
    try:
        with opened_image(source) as image:
            if image.mode.startswith("I") or image.mode == "F":
                values = np.asarray(image) / (1 if image.mode == "F" else 65535)
            else:
                plain = "RGBA" if image.has_transparency_data else "RGB"
                values = np.asarray(image.convert("L" if image.mode in GREY_MODES else plain)) / 255
    except NetbrewError as error:
        file = source if isinstance(source, Path) else None
        raise UnreadableImageError(f"The image cannot be read: {error}.", file=file) from error
    if values.ndim == 2:
        return np.repeat(values[..., None], 3 if color else 1, axis=2).astype(np.float32)
    rgb = values[..., :3]
    return np.asarray(rgb if color else rgb @ [[0.2125], [0.7154], [0.0721]], np.float32)


def resize_image(im: ArrayLike, new_dims: Sequence[int], interp_order: int = 1) -> Floats:
    """H×W×K to the new height and width. Order 0 takes the nearest pixel, 1 to 5 splines."""
    if interp_order not in range(6):
        raise BadValueError(f"interp_order is {interp_order}. Use 0 (nearest) to 5.")
    values, sizes = np.asarray(im, np.float32), [int(size) for size in new_dims[:2]]
    if values.ndim < 2 or len(sizes) < 2 or min(*values.shape, *sizes) < 1:
        raise BadValueError(
            f"An image of {format_shape(values.shape)} cannot be resized to "
            f"{format_shape(tuple(sizes))}. Give H×W×K values, and a height and width above 0."
        )
    # pycaffe hands pictures to scikit-image, and other stacks of planes to SciPy's zoom.
    is_picture = values.ndim == 2 or values.shape[-1] in (1, 3)
    for axis, new in enumerate(sizes):
        old = values.shape[axis]
        if old == new:
            continue
        if is_picture:
            values = _blurred(values, axis, (old / new - 1) / 2) if new < old else values
            places = (np.arange(new) + 0.5) * old / new - 0.5
        else:
            places = np.linspace(0, old - 1, new)
        if interp_order > 1:
            values = _spline(values, axis, places, interp_order)
            continue
        before = np.floor(places if interp_order else places + 0.5).astype(np.intp)
        share = (places - before).reshape(-1, *[1] * (values.ndim - axis - 1)) * interp_order
        low, high = _mirrored(values, before, axis), _mirrored(values, before + 1, axis)
        values = (low + (high - low) * share).astype(np.float32)
    if interp_order > 1 and is_picture:  # splines overshoot
        values = values.clip(np.min(im), np.max(im)).astype(np.float32)
    return values.copy()


def _spline(values: Floats, axis: int, places: Array, order: int) -> Floats:
    """Mirrored at its edges a row is periodic, so an FFT finds the spline's coefficients."""

    def basis(offsets: Array) -> Array:
        knots = np.arange(order + 2)
        signs = [(-1) ** n * math.comb(order + 1, n) / math.factorial(order) for n in knots]
        powers = np.maximum(offsets[..., None] + (order + 1) / 2 - knots, 0) ** order
        return np.asarray(powers @ signs)

    period, reach = max(2 * values.shape[axis] - 2, 1), np.arange(-3, 4)
    rows = np.moveaxis(_mirrored(values, np.arange(period), axis), axis, -1).astype(np.float64)
    response = np.fft.rfft(np.bincount(reach % period, basis(reach), period))
    coefficients = np.fft.irfft(np.fft.rfft(rows) / response, period)
    taps = np.round(places).astype(np.intp)[:, None] + reach
    weights = basis(places[:, None] - taps)
    total = sum(coefficients[..., taps[:, n] % period] * weights[:, n] for n in range(len(reach)))
    return np.moveaxis(np.asarray(total, np.float32), -1, axis)


def _blurred(values: Floats, axis: int, deviation: float) -> Floats:
    """A Gaussian blur, so that detail too fine for a smaller image does not alias."""
    reach = int(4 * deviation + 0.5)
    shifts, places = np.arange(-reach, reach + 1), np.arange(values.shape[axis])
    weights = np.exp(-0.5 * (shifts / deviation) ** 2)
    total = np.zeros(values.shape)  # in float64, so that a flat area keeps its exact value
    for shift, weight in zip(shifts, weights / weights.sum(), strict=True):
        total += _mirrored(values, places + shift, axis) * np.float64(weight)
    return total.astype(np.float32)


def _mirrored(values: Floats, places: NDArray[np.intp], axis: int) -> Floats:
    """Places beyond an edge are reflected about the edge's own pixel."""
    last = values.shape[axis] - 1
    inside = last - np.abs(places % max(2 * last, 1) - last)
    return np.asarray(values.take(inside, axis))


def oversample(images: Iterable[Array], crop_dims: Sequence[int]) -> Floats:
    """Ten crops of each H×W×K image: its four corners and its centre, then those mirrored."""
    height, width = map(int, crop_dims)
    crops: list[Array] = []
    for image in images:
        rows, columns = image.shape[0] - height, image.shape[1] - width
        if rows < 0 or columns < 0:
            raise BadValueError(f"A crop of {height}×{width} is larger than the image.")
        corners = [(0, 0), (0, columns), (rows, 0), (rows, columns), (rows // 2, columns // 2)]
        five = [image[row : row + height, column : column + width] for row, column in corners]
        crops += five + [crop[:, ::-1] for crop in five]
    return np.array(crops, np.float32)


class Transformer:
    """Prepares H×W×K images for a net's inputs, given as {name: blob shape}."""

    def __init__(self, inputs: Mapping[str, Sequence[int]]) -> None:
        self.inputs = inputs
        self.transpose: dict[str, Sequence[int]] = {}
        self.channel_swap: dict[str, Sequence[int]] = {}
        self.raw_scale: dict[str, float] = {}
        self.mean: dict[str, Array] = {}
        self.input_scale: dict[str, float] = {}

    def preprocess(self, in_: str, data: ArrayLike) -> Floats:
        """Resizes, transposes, swaps channels, applies raw_scale, the mean and input_scale."""
        size = tuple(self._shape(in_))[2:]
        values = np.array(data, np.float32)
        if values.shape[:2] != size:
            values = resize_image(values, size)
        if in_ in self.transpose:
            values = values.transpose(self.transpose[in_])
        if in_ in self.channel_swap:
            values = values[list(self.channel_swap[in_])]
        values *= self.raw_scale.get(in_, 1)
        values -= self.mean.get(in_, 0)
        values *= self.input_scale.get(in_, 1)
        return values

    def deprocess(self, in_: str, data: ArrayLike) -> Floats:
        """Undoes `preprocess`, but for the resizing."""
        self._shape(in_)
        values = np.array(data, np.float32)
        values = values[0] if values.ndim == 4 and len(values) == 1 else values
        values /= self.input_scale.get(in_, 1)
        values += self.mean.get(in_, 0)
        values /= self.raw_scale.get(in_, 1)
        if in_ in self.channel_swap:
            values = values[np.argsort(self.channel_swap[in_])]
        if in_ in self.transpose:
            values = values.transpose(np.argsort(self.transpose[in_]).tolist())
        return values

    def set_transpose(self, in_: str, order: Sequence[int]) -> None:
        if len(order) != (axes := len(self._shape(in_)) - 1):
            raise BadValueError(f'A sample of "{in_}" has {axes} axes. Give a place for each.')
        self.transpose[in_] = order

    def set_channel_swap(self, in_: str, order: Sequence[int]) -> None:
        if len(order) != (channels := self._shape(in_)[1]):
            raise BadValueError(f'"{in_}" has {channels} channels. Give a place for each.')
        self.channel_swap[in_] = order

    def set_raw_scale(self, in_: str, scale: float) -> None:
        """Applies before the mean is taken off: 255 for nets that were trained on bytes."""
        self._shape(in_)
        self.raw_scale[in_] = scale

    def set_mean(self, in_: str, mean: ArrayLike) -> None:
        """A value for each channel, or an image, which is resized if the input has another size."""
        sample, values = tuple(self._shape(in_))[1:], np.asarray(mean)
        if values.ndim == 1:
            values = values[:, None, None]
        elif values.ndim == 2:
            values = values[None]
        if values.ndim != 3 or len(values) != sample[0]:
            raise BadValueError(
                f'The mean is {format_shape(np.shape(mean))}, but a sample of "{in_}" is '
                f"{format_shape(sample)}. Give a value or an image for each channel."
            )
        if values.shape[1:] not in ((1, 1), sample[1:]):
            values = resize_image(values.transpose(1, 2, 0), sample[1:]).transpose(2, 0, 1)
        self.mean[in_] = values

    def set_input_scale(self, in_: str, scale: float) -> None:
        """Applies after the mean is taken off."""
        self._shape(in_)
        self.input_scale[in_] = scale

    def _shape(self, name: str) -> Sequence[int]:
        if name not in self.inputs:
            raise BadValueError(f'"{name}" is not an input. Use one of: {", ".join(self.inputs)}.')
        return self.inputs[name]
