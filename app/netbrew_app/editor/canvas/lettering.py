"""Text on the canvas, sized in the scene's units."""

import functools

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter


@functools.cache
def font(pixels: int, bold: bool = False) -> QFont:
    made = QFont()
    made.setPixelSize(pixels)
    made.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    made.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)  # it is scaled
    return made


@functools.lru_cache(maxsize=4096)
def fitted(text: str, pixels: int, bold: bool, room: float) -> tuple[str, float]:
    """As much of the text as fits on one line, and its width. A long name keeps both its ends."""
    metrics = QFontMetricsF(font(pixels, bold))
    mode = Qt.TextElideMode.ElideMiddle if bold else Qt.TextElideMode.ElideRight
    shown = metrics.elidedText(text[:300].replace("\n", " "), mode, room)
    return shown, metrics.horizontalAdvance(shown)


def write(
    painter: QPainter,
    box: QRectF,
    text: str,
    color: QColor,
    pixels: int = 10,
    align: Qt.AlignmentFlag = LEFT,
    *,
    bold: bool = False,
) -> None:
    painter.setFont(font(pixels, bold))
    painter.setPen(color)
    painter.drawText(box, align, fitted(text, pixels, bold, box.width())[0])
