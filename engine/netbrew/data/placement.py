"""Placement: where a picture lies once it is fitted, so that its labels can follow it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netbrew.blob import Shape
from netbrew.data import boxes
from netbrew.data.overlay import VOID
from netbrew.data.source import Array

_LEAST_KEPT = 0.3  # of a box's area, where a crop cuts it


class Placement(NamedTuple):
    """A picture's edges, in fractions of a frame. Those of a cropped picture lie outside it."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    @classmethod
    def centred(cls, size: Shape | tuple[float, float], frame: Shape) -> Placement:
        """Both are a height and a width."""
        down, across = ((1 - own / whole) / 2 for own, whole in zip(size, frame, strict=True))
        return cls(across, down, 1 - across, 1 - down)

    @classmethod
    def fitted(cls, size: Shape, frame: Shape, fit: str) -> Placement:
        """As `fitting.fitted` does it."""
        if fit not in ("crop", "pad"):
            return cls()
        ratio = (max if fit == "crop" else min)(frame[0] / size[0], frame[1] / size[1])
        return cls.centred((size[0] * ratio, size[1] * ratio), frame)

    def inverse(self) -> Placement:
        """Where the frame lies in the picture."""
        width, height = self.right - self.left, self.bottom - self.top
        left, top = -self.left / width, -self.top / height
        return Placement(left, top, left + 1 / width, top + 1 / height)

    def within(self, outer: Placement) -> Placement:
        """`outer` says where this one's frame lies in another."""
        return Placement(*outer.corners(np.array(self)).tolist())

    def corners(self, corners: Array) -> Array:
        """From fractions of the picture to fractions of the frame."""
        sides = [self.right - self.left, self.bottom - self.top] * 2
        return np.asarray(corners * sides + [self.left, self.top] * 2)

    def objects(self, objects: Array) -> Array:
        """Rows with the columns of `boxes`, without those that are mostly outside the frame."""
        moved = objects.copy()
        whole = self.corners(objects[:, boxes.CORNERS]).astype(np.float32)
        moved[:, boxes.CORNERS] = inside = whole.clip(0, 1)
        return np.asarray(moved[boxes.areas(inside) >= _LEAST_KEPT * boxes.areas(whole)])

    def mask(self, mask: Array, frame: Shape) -> Array:
        """The nearest class for each pixel of the frame, and void beyond the picture."""
        rows = _nearest(frame[0], self.top, self.bottom, mask.shape[0])
        columns = _nearest(frame[1], self.left, self.right, mask.shape[1])
        return np.pad(mask, ((0, 1), (0, 1)), constant_values=VOID)[rows[:, None], columns]

    def cut(self, picture: Array) -> Array:
        """The part of a C×H×W frame that the picture covers."""
        height, width = picture.shape[1:]
        left, top, right, bottom = (np.clip(self, 0, 1) * ([width, height] * 2)).round().astype(int)
        return picture[:, top : max(bottom, top + 1), left : max(right, left + 1)]


def _nearest(count: int, start: float, end: float, size: int) -> Array:
    """`size` itself for those that are outside."""
    places = np.floor(((np.arange(count) + 0.5) / count - start) / (end - start) * size)
    return np.where((places >= 0) & (places < size), places, size).astype(np.intp)
