"""A vector as bars: named rows where they fit, and otherwise a row of thin columns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent

from netbrew.inspection.indices import Array, Index
from netbrew.util.wording import format_number
from netbrew_app.inspector import painting
from netbrew_app.inspector.colour_scale import NON_FINITE, to_image
from netbrew_app.inspector.picture import Spot
from netbrew_app.inspector.value_view import ValueView
from netbrew_app.widgets.theme import theme

_ROW = (15, 28)  # least and greatest height
_AXIS = 16
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class BarsView(ValueView):
    def __init__(self) -> None:
        super().__init__()
        self.names: Sequence[str] = ()  # one for each value, or none
        self.truth: int | None = None  # the place of the right class

    @property
    def _values(self) -> Array:
        return self.picture.shown.reshape(-1)

    def rows(self) -> list[int] | None:
        """The places that get a row: all, or the largest if they have names. None for columns."""
        room = max(self.height() // _ROW[0], 2)
        if self._values.size <= room:
            return list(range(self._values.size))
        if not self.names:
            return None
        largest: list[int] = np.argsort(-self._values, kind="stable")[: room - 1].tolist()
        return largest

    def _row_height(self, rows: list[int]) -> float:
        lines = len(rows) + (len(rows) < self._values.size)
        return min(self.height() / max(lines, 1), _ROW[1] * theme.text_scale)

    def spot_at(self, point: QPointF) -> Spot | None:
        rows = self.rows()
        if rows is not None:
            row = int(point.y() // self._row_height(rows))
            return (0, 0, rows[row]) if 0 <= row < len(rows) else None
        place = int(point.x() * self._values.size // self.width())
        return (0, 0, place) if 0 <= place < self._values.size else None

    def centre_of(self, index: Index) -> QPointF:
        spot = self.picture.spot_of(index)
        return self._rect(spot[2], self.rows()).center() if spot else QPointF()

    def moved(self, spot: Spot, down: int, across: int) -> Spot:
        order = self.rows() or range(self._values.size)
        at = order.index(spot[2]) if spot[2] in order else 0
        return 0, 0, order[min(max(at + down + across, 0), len(order) - 1)]

    def _rect(self, place: int, rows: list[int] | None) -> QRectF:
        if rows is None:
            width = self.width() / self._values.size
            return QRectF(place * width, 0, max(width, 1), self.height() - _AXIS)
        if place not in rows:
            return QRectF()
        height = self._row_height(rows)
        return QRectF(0, rows.index(place) * height, self.width(), height)

    def _share(self, values: Array) -> Array:
        low, high = min(self.scale.low, 0), max(self.scale.high, 0)
        finite = np.nan_to_num(np.asarray(values, np.float64), posinf=high, neginf=low)
        return np.asarray(((finite - low) / (high - low or 1)).clip(0, 1))

    def _colour(self, value: float) -> QColor:
        if not np.isfinite(value):
            return NON_FINITE
        if self.scale.low < 0:
            return self.scale.colour(np.sign(value) * self.scale.high * 0.62)
        return theme.series(0)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._values.size:
            return
        rows = self.rows()
        with QPainter(self) as painter:
            chosen = None if self.chosen is None else self.picture.spot_of(self.chosen)
            for spot, opacity in ((chosen, 0.16), (self._pointed, 0.09)):
                if spot is not None:
                    painter.fillRect(self._rect(spot[2], rows), painting.text_colour(opacity))
            if rows is None:
                self._draw_columns(painter)
            else:
                self._draw_rows(painter, rows)

    def _draw_rows(self, painter: QPainter, rows: list[int]) -> None:
        height = self._row_height(rows)
        painter.setFont(painting.sized(self.font(), min(height - 4, 13 * theme.text_scale)))
        metrics = painter.fontMetrics()
        names = [self.names[place] if self.names else str(place) for place in rows]
        names = [f"✓ {n}" if p == self.truth else n for n, p in zip(names, rows, strict=True)]
        left = min(max(map(metrics.horizontalAdvance, names)) + 14, self.width() * 0.4)
        span = self.width() - left - metrics.horizontalAdvance("−0.0008888") - 10
        zero = left + span * float(self._share(np.array(0)))
        for row, (place, name) in enumerate(zip(rows, names, strict=True)):
            value, top = float(self._values[place]), row * height
            end = left + span * float(self._share(np.array(value)))
            bar = QRectF(min(zero, end), top + height * 0.2, max(abs(end - zero), 1), height * 0.6)
            painter.fillRect(bar, self._colour(value))
            painter.setPen(painting.text_colour())
            name = metrics.elidedText(name, Qt.TextElideMode.ElideRight, int(left) - 10)
            painter.drawText(QRectF(0, top, left - 8, height), _RIGHT, name)
            painter.drawText(QRectF(0, top, self.width() - 4, height), _RIGHT, format_number(value))
        if len(rows) < self._values.size:
            painter.setPen(painting.text_colour(0.6))
            note = f"the largest {len(rows)} of {self._values.size:,}"
            painter.drawText(QRectF(left, len(rows) * height, span, height), _LEFT, note)

    def _draw_columns(self, painter: QPainter) -> None:
        width, height, values = self.width(), self.height() - _AXIS, self._values
        # Each pixel column spans its values' extremes, so that no spike is lost between pixels.
        starts = ((np.arange(width) + 0.5) * values.size / width).astype(np.intp)
        starts[0] = 0
        zero = self._share(np.array(0)) * height
        highs = self._share(np.maximum.reduceat(values, starts)) * height
        lows = self._share(np.minimum.reduceat(values, starts)) * height
        level = np.arange(height, 0, -1)[:, None] - 0.5
        pixels = np.zeros((height, width), np.uint32)
        pixels[(level >= zero) & (level < highs)] = self._colour(1).rgb()
        pixels[(level < zero) & (level >= lows)] = self._colour(-1).rgb()
        pixels[:, np.logical_or.reduceat(~np.isfinite(values), starts)] = NON_FINITE.rgb()
        if width >= 4 * values.size:
            pixels[:, np.flatnonzero(np.diff(starts))] = 0
        painter.drawImage(0, 0, to_image(pixels))
        painter.fillRect(QRectF(0, height - zero, width, 1), painting.text_colour(0.4))
        painter.setPen(painting.text_colour(0.6))
        painter.setFont(painting.sized(self.font(), 11))
        axis = QRectF(0, height, width, _AXIS)
        painter.drawText(axis, _LEFT, "0")
        painter.drawText(axis, _RIGHT, f"{values.size - 1:,}")
