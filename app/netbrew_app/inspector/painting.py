"""The marks that all the inspector's pictures share: numbered cells, winners, padding, outlines."""

from __future__ import annotations

import functools
import math

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QPainter, QPen

from netbrew.inspection.summary import format_number
from netbrew_app.inspector.colour_scale import ink_on
from netbrew_app.theme import theme

NUMBERS_FROM = 24  # pixels: the smallest cell that holds a readable number
WINDOW = QColor("#ffb000")
POINTED = QColor("#ffffff")
_CENTRE = Qt.AlignmentFlag.AlignCenter.value


def text_colour(opacity: float = 1.0) -> QColor:
    colour = theme.color("text")
    colour.setAlphaF(opacity)
    return colour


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

    def write(self, rect: QRectF, value: float, background: QColor) -> None:
        ink = ink_on(background)
        if value == 0:
            ink.setAlphaF(0.55)
        self._painter.setPen(ink)
        self._painter.drawText(rect, _CENTRE, fitted_number(value, self._room, self._two_lines))


def draw_winner(painter: QPainter, rect: QRectF, background: QColor) -> None:
    """A dot, or a frame where the cell is large enough to hold its number."""
    ink = ink_on(background)
    if rect.width() >= NUMBERS_FROM:
        painter.setPen(QPen(ink, 1.5))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(rect.adjusted(2, 2, -2, -2), 4, 4)
    else:
        radius = max(rect.width() / 6, 1.3)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(ink)
        painter.drawEllipse(rect.center(), radius, radius)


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
