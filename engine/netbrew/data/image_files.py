"""Opens image files with Pillow, forgiving what the libraries under Caffe forgive."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netbrew.errors import NetbrewError
from netbrew.util.file_kinds import FileKind, kind_of_file
from netbrew.util.files import reason

if TYPE_CHECKING:
    from PIL.Image import Image

# Named, because some of Pillow's other readers start outside programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF")
_PNG, _JPEG, _JPEG_END = b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"\xff\xd9"
_USEFUL_CHUNKS = (b"tRNS", b"gAMA", b"sRGB", b"eXIf")  # of those that a PNG can do without
LACKS_END = "lacks_end"  # a key of `Image.info`


@contextmanager
def opened_image(source: Path | bytes) -> Iterator[Image]:
    """Any failure, in the block too, becomes an error whose text follows "cannot be read: "."""
    from PIL import Image, UnidentifiedImageError

    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            mended = _mended(file)
            image = Image.open(file if mended is None else io.BytesIO(mended), formats=formats)
            image.info[LACKS_END] = mended is not None and mended.startswith(_JPEG)
            yield image
    except UnidentifiedImageError as error:
        kind = kind_of_file(source) if isinstance(source, Path) else None
        what = "not an image of a known kind" if kind is None else kind.title
        raise NetbrewError(f"it is {'damaged' if kind is FileKind.PICTURE else what}") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning, MemoryError) as error:
        raise NetbrewError("the image has too many pixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error, Warning) as error:
        raise NetbrewError(reason(error).rstrip(".")) from error


def deep_values(image: Image) -> NDArray[Any] | None:
    """H×W or H×W×C whole numbers, if the image has more than 8 bits. It must not be loaded yet."""
    from PIL import Image

    if image.mode.startswith("I"):
        return np.asarray(image)
    if image.format != "PNG" or not is_deep(image):
        return None
    # Pillow keeps only the high byte of deep colours. Told the other byte order, it gives the low.
    file: Any = image
    file.fp.seek(0)
    twin: Any = Image.open(io.BytesIO(file.fp.read()), formats=["PNG"])
    twin.tile = [tile._replace(args=f"{image.mode};16L") for tile in twin.tile]
    deep: NDArray[Any] = np.asarray(image).astype(np.uint16) << 8 | np.asarray(twin)
    return deep


def is_deep(image: Image) -> bool:
    """Whether `deep_values` has something to give, from the header alone."""
    tiles = getattr(image, "tile", ()) if image.format == "PNG" else ()
    return image.mode.startswith("I") or any(t.args in ("RGB;16B", "RGBA;16B") for t in tiles)


def _mended(file: IO[bytes]) -> bytes | None:
    """libjpeg supplies a missing end marker, and libpng passes over a bad note or profile."""
    head = file.read(len(_PNG))
    if head == _PNG:
        return _without_extras(head + file.read())
    if head.startswith(_JPEG):
        file.seek(-len(_JPEG_END), io.SEEK_END)
        if file.read() != _JPEG_END:
            file.seek(0)
            return file.read() + _JPEG_END
    file.seek(0)
    return None


def _without_extras(png: bytes) -> bytes:
    start = len(_PNG)
    kept = [png[:start]]
    while start + 8 <= len(png):
        size, name = struct.unpack_from(">I4s", png, start)
        chunk = png[start : start + size + 12]
        is_essential = name[:1].isupper()
        if is_essential or (
            name in _USEFUL_CHUNKS and zlib.crc32(chunk[4:-4]).to_bytes(4) == chunk[-4:]
        ):
            kept.append(chunk)
        start += size + 12
    return b"".join(kept)
