"""Images as Caffe gets them from OpenCV: C×H×W bytes in BGR order, resized to the same pixels."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from netbrew.blob import Shape
from netbrew.errors import NetbrewError
from netbrew.util.files import reason

if TYPE_CHECKING:
    from PIL.Image import Image

Pixels = NDArray[np.uint8]

IMAGE_SUFFIXES = (
    ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm",
    ".pgm", ".pbm", ".pnm", ".jp2", ".avif",
)  # fmt: skip
# Named, because some of Pillow's other readers start outside programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF")
GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F")
_WEIGHT_ONE = 2048  # OpenCV interpolates bytes with 11-bit weights


def is_picture(shape: Shape, *, any_channels: bool = False) -> bool:
    """Whether a sample of this shape is grey or colour pixels, or with `any_channels` a map."""
    return len(shape) == 3 and min(shape[1:]) > 1 and (any_channels or shape[0] in (1, 3))


@contextmanager
def opened_image(source: Path | bytes) -> Iterator[Image]:
    """Any failure, in the block too, becomes an error whose text follows "cannot be read: "."""
    from PIL import Image, UnidentifiedImageError

    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            yield Image.open(file, formats=formats)
    except UnidentifiedImageError as error:
        raise NetbrewError("it is not an image of a known kind") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning, MemoryError) as error:
        raise NetbrewError("the image has too many pixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error, Warning) as error:
        raise NetbrewError(reason(error).rstrip(".")) from error


def eight_bit(image: Image) -> Image:
    """Pillow would clip deep grey images to white, where they should be scaled."""
    from PIL import Image

    if image.mode != "F" and not image.mode.startswith("I"):
        return image
    values = np.nan_to_num(np.asarray(image))
    if image.mode != "F":
        values = values >> 8
    elif values.max() <= 1:
        values = values * 255 + 0.5
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def decode_image(source: Path | bytes, color: bool | None) -> Pixels:
    """Three channels or one, upright and without alpha; or as stored, if `color` is None."""
    from PIL import ImageOps

    with opened_image(source) as image:
        if color is False and image.format == "JPEG":
            image.draft("L", None)  # the stored luminance, with no trip through RGB
        is_png = image.format == "PNG"
        if color is not None:
            ImageOps.exif_transpose(image, in_place=True)
        image = eight_bit(image)
        if color is None and image.has_transparency_data and image.mode != "L":
            return _planes(image.convert("RGBA"))[[2, 1, 0, 3]]
        if image.mode in GREY_MODES:
            return _planes(image.convert("L")).repeat(3 if color else 1, axis=0)
        pixels = _planes(image.convert("RGBA" if image.has_transparency_data else "RGB"))[2::-1]
    if color is not False:
        return np.ascontiguousarray(pixels)
    blue, green, red = pixels.astype(np.int32)
    if is_png:  # libpng does the conversion for OpenCV, and rounds down
        grey = (red * 9797 + green * 19234 + blue * 3737) >> 15
    else:
        grey = (red * 4899 + green * 9617 + blue * 1868 + 8192) >> 14
    return np.asarray(grey[None], np.uint8)


def _planes(image: Image) -> Pixels:
    return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)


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
