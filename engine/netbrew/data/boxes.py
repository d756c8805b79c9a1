"""Boxes as (xmin, ymin, xmax, ymax) along the last axis, usually in fractions of the picture."""

import numpy as np

from netbrew.blob import Floats

# The columns of a picture's objects. A label row has the image's place in the batch before them.
CLASS, INSTANCE, DIFFICULT = 0, 1, 6
CORNERS = slice(2, 6)
OBJECT_COLUMNS = 7


def areas(boxes: Floats, extra: int = 0) -> Floats:
    """0 for a box that is inside out. `extra` is added to each side: 1 where corners are pixels."""
    return shared(boxes, boxes, extra)


def shared(first: Floats, second: Floats, extra: int = 0) -> Floats:
    """The area that two boxes have in common. The other axes broadcast."""
    width, height = (  # a column at a time, as NumPy is slow along a short last axis
        np.minimum(first[..., n + 2], second[..., n + 2])
        - np.maximum(first[..., n], second[..., n])
        for n in (0, 1)
    )
    return np.where((width >= 0) & (height >= 0), (width + extra) * (height + extra), np.float32(0))


def overlaps(first: Floats, second: Floats, extra: int = 0) -> Floats:
    """Intersection over union, for each of the first boxes with each of the second."""
    common = shared(first[:, None], second, extra)
    unions = areas(first, extra)[:, None] + areas(second, extra) - common
    return np.divide(common, unions, out=np.zeros_like(common), where=common > 0)
