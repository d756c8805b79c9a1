"""OpenCV's five ways to resize a picture, as SSD's `interp_mode` names them."""

import math

import numpy as np
from numpy.typing import NDArray

from netbrew.data.images import resize_bilinear
from netbrew.data.source import Array, Indexes
from netbrew.proto.caffe_pb2 import ResizeParameter

_Taps = tuple[Indexes, NDArray[np.float64]]  # for each new pixel, the old ones and their weights


def resize(picture: Array, height: int, width: int, mode: int = ResizeParameter.LINEAR) -> Array:
    """C×H×W, of the same type. Bytes are within one level of OpenCV's."""
    if picture.shape[1:] == (height, width):
        return picture
    if mode == ResizeParameter.NEAREST:
        return resize_nearest(picture, height, width)
    if mode == ResizeParameter.LINEAR and picture.dtype == np.uint8:
        return resize_bilinear(picture, height, width)
    shrinks = height <= picture.shape[1] and width <= picture.shape[2]
    values = picture
    for new in (height, width):  # each pass works on whole rows, and turns the picture
        old = values.shape[1]
        is_mean = mode == ResizeParameter.AREA and shrinks
        places, weights = _covered(old, new) if is_mean else _nearby(old, new, mode)
        taps = values.take(places.clip(0, old - 1), axis=1)
        values = np.einsum("cntw,nt->cwn", taps, weights.astype(np.float32), order="C")
    return like(picture, values)


def resize_nearest(picture: Array, height: int, width: int) -> Array:
    rows, columns = (
        np.arange(new) * old // new
        for old, new in zip(picture.shape[1:], (height, width), strict=True)
    )
    return np.asarray(picture.take(rows, axis=1).take(columns, axis=2))


def like(picture: Array, values: Array) -> Array:
    """The values in the picture's type: rounded and held in range, if that is bytes."""
    if picture.dtype == np.uint8:
        values = np.rint(values).clip(0, 255)
    return np.asarray(values, picture.dtype)


def _covered(old: int, new: int) -> _Taps:
    step = old / new
    starts = np.arange(new)[:, None] * step
    places = np.floor(starts).astype(np.int64) + np.arange(math.ceil(step) + 1)
    shares = np.minimum(places + 1, starts + step) - np.maximum(places, starts)
    return places, np.maximum(shares, 0) / step


def _nearby(old: int, new: int, mode: int) -> _Taps:
    cells = np.arange(new)[:, None]
    centres = (cells + 0.5) * old / new - 0.5
    if mode == ResizeParameter.AREA:  # enlarging: a pixel that straddles two old ones blends them
        before = cells * old // new
        centres = before + np.maximum(cells + 1 - (before + 1) * new / old, 0) % 1
    reach = 4 if mode == ResizeParameter.LANCZOS4 else 2 if mode == ResizeParameter.CUBIC else 1
    places = np.floor(centres).astype(np.int64) + np.arange(1 - reach, 1 + reach)
    gaps = np.abs(places - centres)
    if mode == ResizeParameter.LANCZOS4:
        weights = np.sinc(gaps) * np.sinc(gaps / 4)
    elif mode == ResizeParameter.CUBIC:  # Keys' kernel, with a = -0.75
        near, far = (1.25 * gaps - 2.25) * gaps**2 + 1, ((3.75 - 0.75 * gaps) * gaps - 6) * gaps + 3
        weights = np.where(gaps <= 1, near, far)
    else:
        weights = 1 - gaps
    return places, weights / weights.sum(1, keepdims=True)
