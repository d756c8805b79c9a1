"""Brings any picture to one size and number of channels, for import and for prediction alike."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from netbrew.blob import Shape
from netbrew.data.image_files import LACKS_END, deep_values, opened_image
from netbrew.data.images import GREY_MODES, Pixels, eight_bit
from netbrew.errors import NetbrewError

if TYPE_CHECKING:
    from PIL.Image import Image

Fit = Literal["squash", "crop", "pad"]
FITS: tuple[Fit, ...] = ("squash", "crop", "pad")

_ORIENTATION = 0x0112  # the EXIF tag; values from 5 up turn the picture on its side


def picture_shape(picture: Path | bytes) -> Shape:
    """Channels, height and width once upright, from the header where that is enough."""
    with opened_image(picture) as image:
        is_grey = image.mode in GREY_MODES
        if image.mode == "P":
            colours = np.reshape(image.getpalette() or [], (-1, 3))
            is_grey = bool((colours == colours[:, :1]).all())
        width, height = image.size
        # Pillow turns a TIFF's size by itself.
        if image.format != "TIFF" and image.getexif().get(_ORIENTATION) in (5, 6, 7, 8):
            width, height = height, width
        return (1 if is_grey else 3, height, width)


def used_bits(pictures: Iterable[Path]) -> int | None:
    """How many bits the deep ones among these pictures fill. None if none is deep.

    Cameras and scanners often store 10 or 12 bits in a 16-bit file, which looks black as it is.
    """
    largest = None
    for picture in pictures:
        with suppress(NetbrewError), opened_image(picture) as image:
            if (values := deep_values(image)) is not None:
                largest = max(largest or 0, int(np.atleast_3d(values)[..., :3].max()))
    return None if largest is None else max(2 * math.ceil(largest.bit_length() / 2), 8)


def fitted(picture: Path | bytes | Pixels, shape: Shape, fit: Fit, bits: int = 16) -> Pixels:
    """C×H×W bytes in BGR order: upright, laid on white where transparent, and smoothly resized.

    A picture of more than 8 bits is white at 2^`bits`.
    """
    from PIL import Image, ImageOps

    if isinstance(picture, np.ndarray):
        if picture.shape == shape:
            return picture
        planes = picture[0] if len(picture) < 3 else picture[2::-1].transpose(1, 2, 0)
        return _resized(Image.fromarray(np.ascontiguousarray(planes)), shape, fit)
    with opened_image(picture) as image:
        longest = 2 * max(shape[1:])
        image.draft(None, (longest, longest))  # a JPEG decodes much faster at a fraction
        if image.info[LACKS_END] and _ends_in_filler(image):
            raise NetbrewError("the image file is truncated")
        image = eight_bit(image, bits)
        ImageOps.exif_transpose(image, in_place=True)
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return _resized(image, shape, fit)


def _ends_in_filler(jpeg: Image) -> bool:
    """What a JPEG lacks is decoded as middle grey."""
    return bool((np.asarray(jpeg)[-1, -4:] == 128).all())


def _resized(image: Image, shape: Shape, fit: Fit) -> Pixels:
    from PIL import Image, ImageOps

    channels, height, width = shape
    image = image.convert("L" if channels == 1 else "RGB")
    smooth = Image.Resampling.BILINEAR
    if fit == "crop":
        image = ImageOps.fit(image, (width, height), smooth)
    elif fit == "pad":
        ratio = min(width / image.width, height / image.height)
        inner = max(round(image.width * ratio), 1), max(round(image.height * ratio), 1)
        padded = Image.new(image.mode, (width, height))
        padded.paste(
            image.resize(inner, smooth), ((width - inner[0]) // 2, (height - inner[1]) // 2)
        )
        image = padded
    else:
        image = image.resize((width, height), smooth)
    return np.ascontiguousarray(np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)[::-1])
