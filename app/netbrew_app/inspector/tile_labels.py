"""What tells a mosaic's tiles apart: their numbers, and frames around small filters."""

from __future__ import annotations

import itertools
import math

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from netbrew.inspection.pooling import Box
from netbrew_app.inspector import painting
from netbrew_app.inspector.tiling import Tiling
from netbrew_app.widgets.theme import theme

LABEL_HEIGHT, ROW_LABEL_WIDTH = 14, 40
_MOST_FRAMES = 2500
_ALIGN = Qt.AlignmentFlag


def draw_tile_labels(
    painter: QPainter, view: QWidget, tiling: Tiling, room: tuple[int, int], axes: tuple[str, str]
) -> None:
    """With `room` on the left as well as above, rows and columns are numbered, and not tiles."""
    lines = np.unique(tiling.down.visible(view.height())[0]).tolist()
    places = np.unique(tiling.across.visible(view.width())[0]).tolist()
    whole = Box(range(tiling.down.cells), range(tiling.across.cells))
    few = len(lines) * len(places) <= _MOST_FRAMES
    tiles = (line * tiling.across.tiles + place for line, place in itertools.product(lines, places))
    rects = {
        tile: tiling.rect(tile, whole) for tile in (tiles if few else ()) if tile < tiling.tiles
    }
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    if whole.area <= 49 and tiling.across.gap >= 3:
        painter.setPen(painting.text_colour(0.4))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRects([rect.adjusted(-1, -1, 0, 0) for rect in rects.values()])
    painter.setFont(painting.sized(view.font(), 10))
    painter.setPen(painting.text_colour(0.7))
    if room[1]:
        _draw_rulers(painter, view, tiling, lines, places, axes)
    elif room[0]:
        for tile, rect in rects.items():
            box = QRectF(rect.x(), rect.y() - LABEL_HEIGHT - 1, rect.width(), LABEL_HEIGHT)
            painter.drawText(box, _ALIGN.AlignLeft | _ALIGN.AlignBottom, str(tile))


def _draw_rulers(
    painter: QPainter,
    view: QWidget,
    tiling: Tiling,
    lines: list[int],
    places: list[int],
    axes: tuple[str, str],
) -> None:
    """They stay at the edges when the picture is zoomed past them."""
    down, across = tiling.down, tiling.across
    left = QRectF(max(across.origin - ROW_LABEL_WIDTH - 2, 0), 0, ROW_LABEL_WIDTH, view.height())
    above = QRectF(0, max(down.origin - LABEL_HEIGHT - 2, 0), view.width(), LABEL_HEIGHT)
    for ruler in (left, above):
        painter.fillRect(ruler, theme.color("panel"))
    name = f"{axes[0]} "
    for line in lines[:: math.ceil(LABEL_HEIGHT / down.pitch)]:
        middle = down.start(line, 0) + (down.pitch - down.gap) / 2
        if middle > above.bottom():
            box = QRectF(left.x() - 10, middle - 7, left.width() + 7, 14)
            painter.drawText(box, _ALIGN.AlignRight | _ALIGN.AlignVCenter, f"{name}{line}")
            name = ""
    name = f"{axes[1]} "
    for place in places[:: math.ceil(26 / across.pitch)]:
        middle = across.start(place, 0) + (across.pitch - across.gap) / 2
        if middle > left.right():
            box = QRectF(middle - 25, above.y(), 50, LABEL_HEIGHT)
            painter.drawText(box, _ALIGN.AlignCenter, f"{name}{place}")
            name = ""
