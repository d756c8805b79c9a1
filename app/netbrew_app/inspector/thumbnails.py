"""The small live pictures on the graph's nodes."""

from __future__ import annotations

import numpy as np
from PySide6.QtGui import QImage

from netbrew.inspection.capture import Capture
from netbrew.inspection.indices import Array
from netbrew.inspection.layer_key import LayerKey
from netbrew_app.inspector.colour_scale import ColourScale, Pixels, to_image
from netbrew_app.widgets.theme import theme

_HEIGHT, _WIDTH, _GAP = 32, 64, 2


def thumbnail_images(capture: Capture) -> dict[LayerKey, QImage]:
    sources = {info.key for info in capture.wiring if info.is_source}
    return {
        key: to_image(_bars(values) if values.ndim == 1 else _planes(values, key in sources))
        for key, values in capture.thumbnails.items()
    }


def _planes(planes: Array, photo: bool) -> Pixels:
    scale = ColourScale.fitting(planes, photo=photo)
    tiles = (
        scale.colour_pixels(*planes)[None] if photo and len(planes) == 3 else scale.pixels(planes)
    )
    count, rows, columns = tiles[:2].shape
    side = _HEIGHT - _GAP // 2
    ys, xs = (np.arange(side) * size // side for size in (rows, columns))
    pixels = np.zeros((side, count * (side + _GAP) - _GAP), np.uint32)
    for number in range(count):
        left = number * (side + _GAP)
        pixels[:, left : left + side] = tiles[number].take(ys, axis=0).take(xs, axis=1)
    return pixels


def _bars(values: Array) -> Pixels:
    finite = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    low, high = min(finite.min(), 0), max(finite.max(), 0)
    levels = np.linspace(high, low, _HEIGHT)[:, None]
    columns = finite[np.arange(_WIDTH) * len(finite) // _WIDTH]
    half = (high - low) / _HEIGHT / 2
    filled = (levels <= np.maximum(columns, 0) + half) & (levels >= np.minimum(columns, 0) - half)
    filled[:-1] &= high > low
    return np.where(filled, theme.series(0).rgb(), 0).astype(np.uint32)
