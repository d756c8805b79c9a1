"""Overlay: what is drawn over a picture, be it the truth or a net's answer."""

from __future__ import annotations

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from netbrew.data import boxes
from netbrew.data.source import Array

VOID = 255  # in a mask, a pixel that has no class
Colour = tuple[int, int, int]  # red, green and blue

# Bright, to stand out on photos, and the first few distinct under colour blindness too.
_COLOURS: tuple[Colour, ...] = (
    (0, 0, 0), (255, 140, 0), (40, 160, 255), (0, 205, 140), (240, 90, 200), (245, 225, 50),
    (150, 110, 255), (235, 50, 50), (110, 230, 240), (160, 215, 50), (170, 110, 60),
)  # fmt: skip
_GOLDEN_TURN = 0.381966  # keeps any run of hues far apart
_BACKGROUNDS = ("background", "_background_", "__background__", "bg", "none_of_the_above", "0")


class Box(NamedTuple):
    corners: Sequence[float]  # xmin, ymin, xmax and ymax, in fractions of the picture
    label: int
    score: float | None = None
    note: str = ""  # such as "missed"; a box that has one is dashed


@dataclass(frozen=True, eq=False)
class Overlay:
    names: Sequence[str] = ()  # of the classes
    mask: Array | None = None  # H×W class numbers or VOID, stretched over the whole picture
    boxes: Sequence[Box] = ()
    picture: Array | None = None  # C×H×W bytes in BGR order, shown in the picture's place

    def name(self, label: int) -> str:
        return self.names[label] if 0 <= label < len(self.names) else str(label)

    @property
    def has_background(self) -> bool:
        """Whether class 0 is only what lies behind the things, and so is left clear."""
        return is_background(self.name(0))

    def colour(self, label: int) -> Colour:
        return class_colour(label + (not self.has_background))

    def labels(self) -> list[int]:
        """The classes that appear, for a legend."""
        found = {box.label for box in self.boxes}
        if self.mask is not None:
            found |= set(np.flatnonzero(np.bincount(self.mask.ravel())).tolist()) - {VOID}
        return sorted(found)

    def reduced(self, side: int) -> Overlay:
        """With no more pixels than a thumbnail of that side needs."""

        def thinned(values: Array | None) -> Array | None:
            if values is None:
                return None
            step = max(max(values.shape[-2:]) // side, 1)
            return values[..., ::step, ::step].copy()

        return replace(self, mask=thinned(self.mask), picture=thinned(self.picture))


def is_background(name: str) -> bool:
    return name.casefold() in _BACKGROUNDS


def boxes_of(objects: Array) -> list[Box]:
    """From rows with the columns of `boxes`."""
    return [Box(row[boxes.CORNERS], int(row[boxes.CLASS])) for row in objects.tolist()]


def class_colour(number: int) -> Colour:
    """Black for 0."""
    if 0 <= number < len(_COLOURS):
        return _COLOURS[number]
    shades = colorsys.hsv_to_rgb(number * _GOLDEN_TURN % 1, (0.9, 0.5)[number % 2], 1)
    red, green, blue = (round(each * (255, 215, 170)[number % 3]) for each in shades)
    return red, green, blue
