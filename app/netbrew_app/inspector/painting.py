"""The marks that all the inspector's pictures share: numbered cells, winners, padding, outlines."""

from __future__ import annotations

import functools
import math
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QPainter, QPen, QPolygonF

from netbrew.inspection.indices import Array
from netbrew.util.wording import format_number
from netbrew_app.inspector.colour_scale import Pixels
from netbrew_app.widgets.theme import theme

NUMBERS_FROM = 24  # pixels: the smallest cell that holds a readable number
WINDOW = QColor("#ffb000")
POINTED = QColor("#ffffff")
_DARK_INK, _LIGHT_INK = 0x111111, 0xFFFFFF
_CENTRE = Qt.AlignmentFlag.AlignCenter.value


def text_colour(opacity: float = 1.0) -> QColor:
    colour = theme.color("text")
    colour.setAlphaF(opacity)
    return colour


def is_light(rgb: Any) -> Any:
    """For one packed colour, or an array of them."""
    return 0.299 * (rgb >> 16 & 255) + 0.587 * (rgb >> 8 & 255) + 0.114 * (rgb & 255) > 140


def sized(font: QFont, pixels: float) -> QFont:
    smaller = QFont(font)
    smaller.setPixelSize(round(pixels))
    return smaller


@functools.lru_cache(maxsize=4096)
def fitted_number(value: float, room: float, two_lines: bool) -> str:
    """With as many digits as fit in the room of so many. Never cut: then rather empty."""
    for digits in (4, 3, 2, 1):
        text = format_number(value, digits)
        spellings = [text, text.replace("0.", ".", 1)] if abs(value) < 1 else [text]
        if two_lines and digits < 4 and 0 < abs(value) < math.inf and not 0.01 <= abs(value) < 1000:
            mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
            spellings.append(f"{mantissa}\ne{int(exponent)}".replace("-", "−"))
        for spelling in spellings:
            widths = (len(s) - 0.5 * ("." in s) + 0.3 * s.count("−") for s in spelling.split())
            if max(widths) <= room:
                return spelling
    return ""


class NumberPen:
    """Writes numbers into cells of one size."""

    def __init__(self, painter: QPainter, font: QFont, width: float, height: float) -> None:
        painter.setFont(sized(font, min(max(width / 3.6, 8), 13)))
        metrics = QFontMetricsF(painter.font())
        self._painter = painter
        self._room = round((width - 3) / metrics.horizontalAdvance("0"), 1)
        self._two_lines = height >= 1.9 * metrics.height()

    def write(self, rect: QRectF, value: float, background: int) -> None:
        ink = QColor(_DARK_INK if is_light(background) else _LIGHT_INK)
        if value == 0:
            ink.setAlphaF(0.55)
        self._painter.setPen(ink)
        self._painter.drawText(rect, _CENTRE, fitted_number(value, self._room, self._two_lines))


def draw_winners(painter: QPainter, centres: Array, cell: float, backgrounds: Pixels) -> None:
    """Dots, or frames where the cells are large enough to hold their numbers."""
    light = is_light(backgrounds)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for chosen, ink in ((light, _DARK_INK), (~light, _LIGHT_INK)):
        points = centres[chosen].tolist()
        if cell < NUMBERS_FROM:
            pen = QPen(QColor(ink), max(cell / 3, 2.6))
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            painter.setPen(pen)
            painter.drawPoints(QPolygonF([QPointF(x, y) for x, y in points]))
            continue
        painter.setPen(QPen(QColor(ink), 1.5))
        for x, y in points:
            frame = QRectF(x - cell / 2 + 2, y - cell / 2 + 2, cell - 4, cell - 4)
            painter.drawRoundedRect(frame, 4, 4)


def draw_padding(painter: QPainter, rect: QRectF) -> None:
    painter.fillRect(rect, QBrush(text_colour(0.35), Qt.BrushStyle.BDiagPattern))


def draw_outline(painter: QPainter, rect: QRectF, colour: QColor, *, dashed: bool = False) -> None:
    """Edged in black, so that it shows on any colour."""
    grow = max(0.0, (5 - min(rect.width(), rect.height())) / 2)
    rect = rect.adjusted(-grow, -grow, grow, grow)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(QColor(0, 0, 0, 150), 3.5))
    painter.drawRect(rect)
    painter.setPen(QPen(colour, 2, Qt.PenStyle.DotLine if dashed else Qt.PenStyle.SolidLine))
    painter.drawRect(rect)
