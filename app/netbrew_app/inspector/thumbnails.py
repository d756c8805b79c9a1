"""The small live pictures on the graph's nodes."""

from __future__ import annotations

import math

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter

from netbrew.inspection.capture import Capture
from netbrew.inspection.indices import Array
from netbrew.inspection.layer_key import LayerKey
from netbrew.layers.registry import is_a
from netbrew.util.wording import format_number
from netbrew_app.inspector import painting
from netbrew_app.inspector.colour_scale import ColourScale, Pixels, to_image
from netbrew_app.widgets.theme import theme

_HEIGHT, _WIDTH, _GAP = 32, 64, 2


def thumbnail_images(capture: Capture) -> dict[LayerKey, QImage]:
    images = {}
    for info in capture.wiring:
        values = capture.thumbnails.get(info.key)
        if values is None:
            continue
        if values.ndim == 0:
            images[info.key] = number_image(float(values), info.type)
        else:
            pixels = _bars(values) if values.ndim == 1 else _planes(values, info.is_source)
            images[info.key] = to_image(pixels)
    return images


def number_image(value: float, layer_type: str) -> QImage:
    """Always of one size, so that a changing number does not move the node's text."""
    is_share = is_a(layer_type, "Accuracy")
    text = f"{format_number(100 * value, 3)}%" if is_share else format_number(value, 3)
    image = QImage(104, 56, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    with QPainter(image) as painter:
        font = painting.sized(painter.font(), min(26, 140 / len(text)))
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(theme.color("text" if math.isfinite(value) else "error"))
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        painter.drawText(image.rect().adjusted(0, 0, -4, 0), right, text)
    return image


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
