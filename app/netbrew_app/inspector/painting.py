"""The marks that all the inspector's pictures share: numbered cells, winners, padding, outlines."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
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


@dataclass(frozen=True)
class NumberStyle:
    factor: float
    decimals: int
    leading_zero: bool

    def text(self, value: float) -> str:
        text = f"{value / self.factor:z.{self.decimals}f}".replace("-", "−")
        return text if self.leading_zero else text.replace("0.", ".", 1)


def common_style(values: Array, room: float) -> NumberStyle | None:
    """One that fits the largest of the values into `room` digits. None for whole numbers."""
    finite = values[np.isfinite(values)]
    if (finite == np.round(finite)).all() and np.abs(finite).max(initial=0) < 1e4:
        return None
    reach = float(np.abs(finite).max())
    room -= 1.3 if finite.min() < 0 else 0
    power = math.floor(math.log10(reach))
    exponent = 0 if -1 <= power < min(int(room), 4) else power
    digits = power - exponent + 1  # before the point
    leading_zero = digits > 0 or room >= 3.5
    decimals = int(room - 0.5 - max(digits, int(leading_zero)))
    return NumberStyle(10.0**exponent, max(min(decimals, 3 - digits), 0), leading_zero)


class NumberPen:
    """Writes numbers into cells of one size.

    Given all the `values`, it writes them with the same decimals, as multiples of `factor`.
    """

    def __init__(
        self,
        painter: QPainter,
        font: QFont,
        width: float,
        height: float,
        values: Array | None = None,
    ) -> None:
        painter.setFont(sized(font, min(max(width / 3.6, 8), 13 * theme.text_scale)))
        metrics = QFontMetricsF(painter.font())
        self._painter = painter
        self._room = round((width - 3) / metrics.horizontalAdvance("0"), 1)
        self._two_lines = height >= 1.9 * metrics.height()
        self._style = None if values is None else common_style(values, self._room)
        self.factor = 1.0 if self._style is None else self._style.factor

    def text(self, value: float) -> str:
        if self._style is None or value == 0 or not math.isfinite(value):
            return fitted_number(value, self._room, self._two_lines)
        return self._style.text(value)

    def write(self, rect: QRectF, value: float, background: int) -> None:
        ink = QColor(_DARK_INK if is_light(background) else _LIGHT_INK)
        if value == 0:
            ink.setAlphaF(0.55)
        self._painter.setPen(ink)
        self._painter.drawText(rect, _CENTRE, self.text(value))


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


def draw_badge(painter: QPainter, area: QRect, text: str) -> None:
    """A note in the bottom right corner, over whatever is there."""
    painter.setFont(sized(painter.font(), 11))
    box = QRectF(painter.fontMetrics().boundingRect(text)).adjusted(-5, -1, 5, 1)
    box.moveBottomRight(QPointF(area.bottomRight()))
    painter.setPen(theme.color("border"))
    painter.setBrush(theme.color("base"))
    painter.drawRoundedRect(box, 4, 4)
    painter.setPen(theme.color("text"))
    painter.drawText(box, _CENTRE, text)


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
