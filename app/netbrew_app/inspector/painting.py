"""The marks that all the inspector's pictures share: numbered cells, winners, padding, outlines."""

from __future__ import annotations

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QPainter, QPen

from netbrew.inspection.summary import format_number
from netbrew_app.inspector.colour_scale import ink_on
from netbrew_app.theme import theme

NUMBERS_FROM = 24  # pixels: the smallest cell that holds a readable number
WINDOW = QColor("#ffb000")
CHOSEN = QColor("#ffffff")


def text_colour(opacity: float = 1.0) -> QColor:
    colour = theme.color("text")
    colour.setAlphaF(opacity)
    return colour


def sized(font: QFont, pixels: float) -> QFont:
    smaller = QFont(font)
    smaller.setPixelSize(round(pixels))
    return smaller


def cell_font(font: QFont, cell: float) -> QFont:
    return sized(font, min(max(cell / 3.6, 8), 13))


def fitted_number(value: float, metrics: QFontMetricsF, width: float) -> str:
    """With as many digits as fit. Empty if none does: a cut number would be a wrong one."""
    for digits in (4, 3, 2, 1):
        text = format_number(value, digits)
        for spelling in (text, text.replace("0.", ".", 1) if abs(value) < 1 else text):
            if metrics.horizontalAdvance(spelling) <= width:
                return spelling
    return ""


def draw_number(painter: QPainter, rect: QRectF, value: float, background: QColor) -> None:
    ink = ink_on(background)
    ink.setAlphaF(0.55 if value == 0 else 1.0)
    painter.setPen(ink)
    text = fitted_number(value, QFontMetricsF(painter.font()), rect.width() - 2)
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)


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
