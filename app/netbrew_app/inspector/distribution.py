"""The colour bar, with the histogram of the values standing on it."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from netbrew.inspection.statistics import Summary
from netbrew.util.wording import format_number
from netbrew_app.inspector import painting
from netbrew_app.inspector.colour_scale import NON_FINITE, ColourScale, to_image

_BAR, _LABELS = 6, 15


class ColourBar(QWidget):
    def __init__(self, histogram_height: int = 0) -> None:
        super().__init__()
        self.scale = ColourScale()
        self.summary: Summary | None = None
        self._histogram_height = histogram_height
        self._coloured = True
        self.non_finite = False  # whether to give their colour a key
        self.setFixedHeight(histogram_height + _BAR + _LABELS)
        if histogram_height:
            self.setToolTip("Histogram of the values shown. Heights are square roots of counts.")

    def show_scale(
        self, scale: ColourScale, summary: Summary | None = None, coloured: bool = True
    ) -> None:
        self.scale, self.summary, self._coloured = scale, summary, coloured
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        low, high, top = self.scale.low, self.scale.high, self._histogram_height
        ramp = self.scale.pixels(np.linspace(low, high, 255)[None])
        with QPainter(self) as painter:
            if self._coloured:
                painter.drawImage(QRectF(0, top, self.width(), _BAR), to_image(ramp))
            else:
                painter.fillRect(QRectF(0, top, self.width(), 1), painting.text_colour(0.4))
            if self.summary is not None and self.summary.histogram.any():
                self._draw_histogram(painter, self.summary)
            painter.setPen(painting.text_colour(0.65))
            painter.setFont(painting.sized(self.font(), 11))
            labels = QRectF(0, top + _BAR + 1, self.width(), _LABELS)
            painter.drawText(labels, Qt.AlignmentFlag.AlignLeft, format_number(low, 3))
            painter.drawText(labels, Qt.AlignmentFlag.AlignRight, format_number(high, 3))
            if low == -high:
                painter.drawText(labels, Qt.AlignmentFlag.AlignHCenter, "0")
            if self.non_finite:
                key = labels.adjusted(self.width() * 0.58, 0, 0, 0)
                painter.fillRect(QRectF(key.x(), key.y() + 3, 8, 8), NON_FINITE)
                wording = "NaN or ∞" if self.width() > 300 else "NaN"
                painter.drawText(key.adjusted(11, 0, 0, 0), Qt.AlignmentFlag.AlignLeft, wording)

    def _draw_histogram(self, painter: QPainter, summary: Summary) -> None:
        edges = np.linspace(summary.minimum, summary.maximum, len(summary.histogram) + 1)
        xs = (edges - self.scale.low) / (self.scale.high - self.scale.low) * self.width()
        floor = self._histogram_height - 1
        heights = np.sqrt(summary.histogram / summary.histogram.max()) * floor
        colour = painting.text_colour(0.4)
        for left, right, height in zip(xs.tolist(), xs[1:].tolist(), heights, strict=False):
            if height:
                width, tall = max(right - left - 1, 2), max(float(height), 1)
                bar = QRectF(min(left, self.width() - width), floor - tall, width, tall)
                painter.fillRect(bar, colour)
