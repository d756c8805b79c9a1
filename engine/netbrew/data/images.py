"""Images as Caffe gets them from OpenCV: C×H×W bytes in BGR order, resized to the same pixels."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netbrew.blob import Shape
from netbrew.data.image_files import deep_values, opened_image

if TYPE_CHECKING:
    from PIL.Image import Image

Pixels = NDArray[np.uint8]

IMAGE_SUFFIXES = (
    ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm",
    ".pgm", ".pbm", ".pnm", ".jp2", ".avif",
)  # fmt: skip
GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F")
_JPEGS = ("JPEG", "MPO")
_SRGB = 0.45455  # its gamma, as a PNG states one
_WEIGHT_ONE = 2048  # OpenCV interpolates bytes with 11-bit weights


def is_picture(shape: Shape, *, any_channels: bool = False) -> bool:
    """Whether a sample of this shape is grey or colour pixels, or with `any_channels` a map."""
    return len(shape) == 3 and min(shape[1:]) > 1 and (any_channels or shape[0] in (1, 3))


def eight_bit(image: Image, bits: int = 16) -> Image:
    """Scales a deep image whose values use that many `bits`, where Pillow would clip it."""
    from PIL import Image

    if image.mode == "F":
        values = np.nan_to_num(np.asarray(image))
        values = values * 255 + 0.5 if values.max() <= 1 else values
    elif (deep := deep_values(image)) is not None:
        values = deep >> (bits - 8)
        if image.mode == "RGBA":
            values[..., 3] = deep[..., 3] >> 8
    else:
        return image
    scaled = Image.fromarray(values.clip(0, 255).astype(np.uint8))
    scaled.info["exif"] = image.getexif().tobytes()
    return scaled


def decode_image(source: Path | bytes, color: bool | None) -> Pixels:
    """Three channels or one, without alpha; or as stored, if `color` is None."""
    from PIL import ImageOps

    with opened_image(source) as image:
        kind, gamma = image.format, _SRGB if "srgb" in image.info else image.info.get("gamma", 1)
        if color is False and kind in _JPEGS:
            image.draft("L", None)  # the stored luminance, with no trip through RGB
        if color is not None and kind in _JPEGS:  # other formats' EXIF tags go unread
            ImageOps.exif_transpose(image, in_place=True)
        image = eight_bit(_unscaled(image) if kind == "PPM" else image)
        if kind == "TIFF" and image.mode == "RGBA":  # libtiff lays it on black
            image = _on_black(image)
        if color is None and image.has_transparency_data and image.mode != "L":
            return _planes(image.convert("RGBA"))[[2, 1, 0, 3]]
        if image.mode in GREY_MODES:
            return _planes(image.convert("L")).repeat(3 if color else 1, axis=0)
        pixels = _planes(image.convert("RGBA" if image.has_transparency_data else "RGB"))[2::-1]
    if color is not False:
        return np.ascontiguousarray(pixels)
    if kind == "PNG":
        return _libpng_grey(pixels, gamma)
    blue, green, red = pixels.astype(np.int32)
    return np.asarray((red * 4899 + green * 9617 + blue * 1868 + 8192)[None] >> 14, np.uint8)


def _libpng_grey(pixels: Pixels, gamma: float) -> Pixels:
    """It mixes the colours as linear light if the file states a gamma, and else rounds down."""
    weights = np.array([3737, 19234, 9797], np.int32).reshape(3, 1, 1)
    if abs(gamma - 1) <= 0.05 or not 0.01 < gamma < 100:
        return np.asarray((pixels * weights).sum(0, keepdims=True) >> 15, np.uint8)
    to_linear, from_linear = (
        np.floor(255 * np.linspace(0, 1, 256) ** power + 0.5).astype(np.uint8)
        for power in (1 / gamma, gamma)
    )
    grey = from_linear[((to_linear[pixels] * weights).sum(0) + 16384) >> 15]
    return np.asarray(np.where((pixels == pixels[0]).all(0), pixels[0], grey)[None])


def _on_black(image: Image) -> Image:
    from PIL import Image

    values = np.array(image, np.int32)
    values[..., :3] = (values[..., :3] * values[..., 3:] + 127) // 255
    return Image.fromarray(values.astype(np.uint8))


def _unscaled(image: Any) -> Image:
    """Pillow stretches any PGM or PPM to its stated maximum, and OpenCV only 8-bit text ones."""
    from PIL import Image

    tile = image.tile[0]
    if tile.codec_name == "raw" or image.mode == "1":
        return image  # type: ignore[no-any-return]
    maximum, shape = tile.args[-1], (image.height, image.width, len(image.getbands()))
    image.fp.seek(tile.offset)
    content, count = image.fp.read(), math.prod(shape)
    if tile.codec_name == "ppm_plain":
        words = re.sub(rb"#.*", b"", content).split()[:count]
        values = np.array([min(int(word), maximum) for word in words], np.int32)
        values = values * 255 // maximum if maximum < 256 else values
    else:
        values = np.frombuffer(content, ">u2" if maximum > 255 else "u1", count)
    values = (values >> 8 if maximum > 255 else values).reshape(shape).astype(np.uint8)
    return Image.fromarray(values if shape[2] > 1 else values[..., 0])


def _planes(image: Image) -> Pixels:
    return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)


def png_bytes(pixels: Pixels, palette: Sequence[Sequence[int]] = ()) -> bytes:
    """From C×H×W in BGR order. With a palette of RGB colours, the one channel indexes that."""
    from PIL import Image

    planes = pixels[0] if len(pixels) < 3 else pixels[2::-1].transpose(1, 2, 0)
    image, content = Image.fromarray(np.ascontiguousarray(planes)), io.BytesIO()
    if palette:
        image.putpalette([value for colour in palette for value in colour])
    image.save(content, "PNG", compress_level=1)
    return content.getvalue()


def resize_bilinear(pixels: Pixels, height: int, width: int) -> Pixels:
    """`cv::resize` in its fixed-point arithmetic. It does not smooth before it shrinks."""
    if pixels.shape[1:] == (height, width):
        return pixels
    left, right, left_weight, right_weight = _taps(pixels.shape[2], width, clamp=True)
    upper, lower, upper_weight, lower_weight = _taps(pixels.shape[1], height, clamp=False)
    total = np.full((len(pixels), height, width), 2, np.int32)
    for rows, weight in ((upper, upper_weight), (lower, lower_weight)):
        lines = pixels.take(rows, axis=1)
        across = lines.take(left, axis=2) * left_weight + lines.take(right, axis=2) * right_weight
        total += ((across >> 4) * weight[:, None]) >> 16
    return (total >> 2).astype(np.uint8)


def _taps(old: int, new: int, clamp: bool) -> tuple[NDArray[np.int32], ...]:
    """For each new pixel along an axis, the two old ones it lies between and their weights."""
    centres = ((np.arange(new) + 0.5) * (1 / (new / old)) - 0.5).astype(np.float32)
    if clamp:
        centres = centres.clip(0, old - 1)
    before = np.floor(centres)
    fraction = centres - before
    places = [(before + step).clip(0, old - 1) for step in (0, 1)]
    weights = [np.rint(share * _WEIGHT_ONE) for share in (1 - fraction, fraction)]
    return tuple(values.astype(np.int32) for values in places + weights)
