"""From numbers to colours that people with any colour vision can tell apart."""

from __future__ import annotations

import enum
import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QColor, QImage

from netbrew.inspection.indices import Array
from netbrew_app.widgets.theme import theme

Pixels = NDArray[np.uint32]

NON_FINITE = QColor("#ff2bd6")
_LEVELS = 255  # odd, so that zero has a level of its own in the middle


class Ramp(enum.Enum):
    """Evenly spaced stops, from the lowest value to the highest."""

    GREY = ("#000000", "#ffffff")
    SLATE = ("#d5dae2", "#4a5362")
    VIRIDIS = ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725")
    SIGNED_LIGHT = ("#16508f", "#5ba0d0", "#f1f1f1", "#ee8a5a", "#a8250f")
    SIGNED_DARK = ("#9fd4ff", "#2f78c0", "#0b0c0e", "#c95f22", "#ffd08a")


@functools.cache
def _table(ramp: Ramp) -> Pixels:
    stops = np.array([list(bytes.fromhex(stop[1:])) for stop in ramp.value])
    places = np.linspace(0, len(stops) - 1, _LEVELS)
    red, green, blue = (np.interp(places, range(len(stops)), part).round() for part in stops.T)
    return np.append(_pack(red, green, blue), np.uint32(NON_FINITE.rgb()))


def _pack(red: Array, green: Array, blue: Array) -> Pixels:
    r, g, b = (part.astype(np.uint32) for part in (red, green, blue))
    return np.asarray(0xFF000000 | r << 16 | g << 8 | b, np.uint32)


@dataclass(frozen=True)
class ColourScale:
    low: float = 0.0
    high: float = 1.0
    ramp: Ramp = Ramp.VIRIDIS

    @classmethod
    def spanning(
        cls, low: float, high: float, *, signed: bool = False, photo: bool = False
    ) -> ColourScale:
        """Centred on zero if any value is negative, or `signed` says that one could be."""
        if photo:
            return cls(low, high if high > low else low + max(abs(low), 1), Ramp.GREY)
        if signed or low < 0 or not high:
            reach = max(-low, high) or 1.0
            return cls(-reach, reach, Ramp.SIGNED_DARK if theme.is_dark else Ramp.SIGNED_LIGHT)
        return cls(0.0, high)

    @classmethod
    def fitting(cls, *arrays: Array, signed: bool = False, photo: bool = False) -> ColourScale:
        """One scale for several small arrays."""
        values = np.concatenate([array[np.isfinite(array)] for array in arrays])
        low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
        return cls.spanning(low, high, signed=signed, photo=photo)

    def pixels(self, values: Array) -> Pixels:
        return _table(self.ramp).take(self._levels(values))

    def colour_pixels(self, blue: Array, green: Array, red: Array) -> Pixels:
        levels = [self._levels(part) for part in (red, green, blue)]
        pixels = _pack(*levels)
        pixels[np.maximum.reduce(levels) == _LEVELS] = NON_FINITE.rgb()
        return pixels

    def colour(self, value: float) -> QColor:
        return QColor.fromRgb(int(self.pixels(np.array([value]))[0]))

    def _levels(self, values: Array) -> NDArray[np.intp]:
        levels = np.subtract(values, self.low, dtype=np.float64)
        levels *= _LEVELS / (self.high - self.low)
        levels.clip(0, _LEVELS - 1, out=levels)
        levels[~np.isfinite(values)] = _LEVELS
        return levels.astype(np.intp)


def to_image(pixels: Pixels) -> QImage:
    height, width = pixels.shape
    image = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
    if pixels.size:
        np.frombuffer(image.bits(), np.uint32).reshape(height, width)[...] = pixels
    return image
