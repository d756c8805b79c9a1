"""Preprocessing: all that happens to a picture on its way to a net's input."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from netbrew.blob import Floats, Shape, check_shape, format_shape
from netbrew.data.fitting import FITS, Fit, fitted
from netbrew.data.images import Pixels, decode_image, is_picture, resize_bilinear
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.util import files
from netbrew.util.records import read_record, record_text

PREPROCESSING_FILE = "preprocessing.json"
_VERSION = 1
_OPTIONAL: dict[str, Any] = {
    "columns": str,
    "targets": str,
    "target_means": float,
    "target_deviations": float,
}

# An import's three; "opencv" squashes as an ImageData layer does; "centre" only cuts out.
Resize = Fit | Literal["opencv", "centre"]


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """In order: resize to `shape`, order the channels, take off the mean, crop, and scale."""

    shape: Shape  # C×H×W before the crop; anything else for inputs that are not pictures
    resize: Resize = "squash"
    channel_order: Literal["BGR", "RGB"] = "BGR"
    mean_values: tuple[float, ...] = ()  # none, one, or one for each channel in that order
    mean_image: Floats | None = field(default=None, repr=False)  # of `shape`
    crop_size: int = 0
    scale: float = 1.0
    # For tables: the input is (value - mean_image) / deviation, before `scale`.
    deviation: Floats | None = field(default=None, repr=False)
    bits: int = 16  # how many of them a picture of more than 8 bits fills
    resized: bool = False  # whether training saw pictures at another scale than their own
    # As in the import's record, so that an export still speaks in the table's names and units.
    columns: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    target_means: tuple[float, ...] = ()
    target_deviations: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        check_shape(self.shape)
        if self.resize not in (*FITS, "opencv", "centre") or self.channel_order not in (
            "BGR",
            "RGB",
        ):
            raise ValueError("unknown resize or channel order")
        if not 8 <= self.bits <= 32:
            raise ValueError("no picture has this depth")
        if len(self.mean_values) not in (0, 1, *self.shape[:1]):
            raise NetbrewError(
                f"There are {len(self.mean_values)} mean values for an input of "
                f"{format_shape(self.shape)}. Give one, or one for each channel."
            )
        if self.mean_image is not None and self.mean_image.shape != self.shape:
            raise NetbrewError(
                f"The mean image is {format_shape(self.mean_image.shape)}, but the input is "
                f"{format_shape(self.shape)}. Use the mean of this net's data, or mean values."
            )
        if not all(map(math.isfinite, (self.scale, *self.mean_values))):
            raise NetbrewError("The scale and the mean values must be finite numbers.")
        if len(self.columns) not in (0, math.prod(self.shape)):
            raise ValueError("not a column for each input")
        if not 0 <= self.crop_size <= min(self.shape[1:], default=0):
            raise NetbrewError(f"A crop of {self.crop_size} does not fit the picture. Reduce it.")

    @property
    def takes_pictures(self) -> bool:
        return is_picture(self.shape)

    @property
    def input_shape(self) -> Shape:
        return (self.shape[0], self.crop_size, self.crop_size) if self.crop_size else self.shape

    def require_pictures(self) -> None:
        if not self.takes_pictures:
            raise NetbrewError(
                f"The net takes samples of {format_shape(self.shape)}, which are not grey or "
                "colour pictures. Give it rows in a CSV file, or a tensor in a .npy file."
            )

    def pixels(self, picture: Path | bytes) -> Pixels:
        """An image file, or its content, as a data layer would find it stored (in BGR order)."""
        self.require_pictures()
        channels, height, width = self.shape
        try:
            if self.resize != "opencv" and self.resize != "centre":
                return fitted(picture, self.shape, self.resize, self.bits)
            pixels = decode_image(picture, channels == 3)
        except NetbrewError as error:
            raise NetbrewError(
                f"The image cannot be read: {error}. Give a PNG, JPEG or similar file.",
                file=picture if isinstance(picture, Path) else None,
            ) from error
        if self.resize == "centre" and pixels.shape[1] >= height and pixels.shape[2] >= width:
            return _middle(pixels, height, width)
        return resize_bilinear(pixels, height, width)

    def values(self, pixels: Array) -> Floats:
        """What the net receives for these pixels, to the same bits as from a data layer."""
        values = (pixels[::-1] if self.channel_order == "RGB" else pixels).astype(np.float32)
        if self.mean_image is not None:
            values -= self.mean_image
        if self.deviation is not None:
            values /= self.deviation
        if self.mean_values:
            values -= np.array(self.mean_values, np.float32).reshape(-1, 1, 1)
        with np.errstate(over="ignore"):
            return self.cropped(values) * np.float32(self.scale)

    def restored(self, values: Array) -> Pixels:
        """Undoes `values`, for a picture of any size."""
        pixels = np.nan_to_num(values / np.float32(self.scale or 1))
        if len(self.mean_values) in (1, len(values)):
            pixels += np.array(self.mean_values, np.float32).reshape(-1, 1, 1)
        if self.mean_image is not None and len(self.mean_image) == len(values):
            mean = self.cropped(self.mean_image)
            pixels += mean if mean.shape == values.shape else mean.mean((1, 2), keepdims=True)
        pixels = pixels[::-1] if self.channel_order == "RGB" else pixels
        return np.asarray(pixels.round().clip(0, 255), np.uint8)

    def raw(self) -> Preprocessing:
        """Without the arithmetic, for a net that does that itself."""
        return replace(self, mean_values=(), mean_image=None, scale=1.0)

    def cropped(self, image: Array) -> Array:
        return _middle(image, self.crop_size, self.crop_size) if self.crop_size else image

    def summary(self) -> str:
        steps = [format_shape(self.shape)]
        if self.takes_pictures:
            colour = "grey" if self.shape[0] == 1 else self.channel_order
            steps = [f"{format_shape(self.shape[1:])} {colour}"]
        if self.mean_image is not None:
            steps.append("minus the mean image" if self.deviation is None else "standardised")
        if self.mean_values:
            steps.append("minus " + "/".join(f"{value:g}" for value in self.mean_values))
        if self.crop_size:
            steps.append(f"cropped to {self.crop_size}×{self.crop_size}")
        if self.scale != 1:
            steps.append(f"times {self.scale:g}")
        return ", ".join(steps)

    def to_json(self) -> str:
        fields = {
            "shape": self.shape,
            "resize": self.resize,
            "channel_order": self.channel_order,
            "mean_values": self.mean_values,
            "crop_size": self.crop_size,
            "scale": self.scale,
            "mean_image": _listed(self.mean_image),
            "deviation": _listed(self.deviation),
        }
        if self.bits != 16:
            fields["bits"] = self.bits
        if self.resized:
            fields["resized"] = True
        names = {key: getattr(self, key) for key in _OPTIONAL if getattr(self, key)}
        return record_text("preprocessing", _VERSION, fields | names)

    def save(self, path: Path) -> None:
        files.write_bytes(path, self.to_json().encode())

    @classmethod
    def read(cls, path: Path) -> Preprocessing:
        try:
            return read_record(path, "preprocessing", _VERSION, cls.from_fields)
        except NetbrewError as error:
            raise NetbrewError(error.problems, file=path) from error

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Preprocessing:
        shape = tuple(map(int, fields["shape"]))
        mean, deviation = (
            None if fields.get(key) is None else np.array(fields[key], np.float32).reshape(shape)
            for key in ("mean_image", "deviation")
        )
        return cls(
            shape,
            fields["resize"],
            fields["channel_order"],
            tuple(map(float, fields["mean_values"])),
            mean,
            int(fields["crop_size"]),
            float(fields["scale"]),
            deviation,
            bits=int(fields.get("bits", 16)),
            resized=bool(fields.get("resized")),
            **{key: tuple(map(kind, fields.get(key, ()))) for key, kind in _OPTIONAL.items()},
        )


def _middle(image: Array, height: int, width: int) -> Array:
    row, column = (image.shape[1] - height) // 2, (image.shape[2] - width) // 2
    return image[:, row : row + height, column : column + width]


def _listed(values: Floats | None) -> list[float] | None:
    """In the fewest digits that give each float32 back."""
    return None if values is None else [float(str(value)) for value in values.ravel()]
