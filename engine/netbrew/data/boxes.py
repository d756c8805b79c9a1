"""Boxes as (xmin, ymin, xmax, ymax) along the last axis, usually in fractions of the picture."""

import numpy as np

from netbrew.blob import Floats

# The columns of a picture's objects. A label row has the image's place in the batch before them.
CLASS, INSTANCE, DIFFICULT = 0, 1, 6
CORNERS = slice(2, 6)
OBJECT_COLUMNS = 7


def areas(boxes: Floats, extra: int = 0) -> Floats:
    """0 for a box that is inside out. `extra` is added to each side: 1 where corners are pixels."""
    sides = boxes[..., 2:] - boxes[..., :2]
    return np.where((sides >= 0).all(-1), (sides + extra).prod(-1), np.float32(0))


def intersections(first: Floats, second: Floats, extra: int = 0) -> Floats:
    """The area that each of the first boxes shares with each of the second."""
    lows = np.maximum(first[:, None, :2], second[None, :, :2])
    highs = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return areas(np.concatenate([lows, highs], -1), extra)


def overlaps(first: Floats, second: Floats, extra: int = 0) -> Floats:
    """Intersection over union, for each of the first boxes with each of the second."""
    shared = intersections(first, second, extra)
    unions = areas(first, extra)[:, None] + areas(second, extra) - shared
    return np.divide(shared, unions, out=np.zeros_like(shared), where=shared > 0)
