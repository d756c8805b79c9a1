"""The learning rate over a whole run, with its value under the pointer."""

from __future__ import annotations

import math

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from netbrew.analysis.learning_rate import learning_rate
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import SolverParameter
from netbrew_app.widgets.theme import theme

_SAMPLES = 400


class SchedulePlot(QWidget):
    """Painted by hand, because importing pyqtgraph would delay the form."""

    def __init__(self) -> None:
        super().__init__()
        self.points: list[tuple[int, float]] = []
        self._epoch: float | None = None
        self._hovered: int | None = None
        self.setFixedHeight(6 * self.fontMetrics().height())
        self.setMouseTracking(True)
        self.setAccessibleName("Learning rate schedule")

    def present(self, solver: SolverParameter, iterations_per_epoch: float | None) -> None:
        last = solver.max_iter
        iterations = sorted({last * step // _SAMPLES for step in range(_SAMPLES + 1)})
        try:
            points = [(at, learning_rate(solver, at)) for at in iterations if last > 0]
        except NetbrewError:
            points = []
        is_sound = all(math.isfinite(rate) and rate >= 0 for _, rate in points)
        self.points = points if is_sound and any(rate for _, rate in points) else []
        self._epoch, self._hovered = iterations_per_epoch, None
        self.setVisible(bool(self.points))
        self.update()

    @property
    def caption(self) -> str:
        if self._hovered is None:
            first, last = self.points[0][1], self.points[-1][1]
            return f"Learning rate {first:.3g}" + (f" → {last:.3g}" if last != first else "")
        iteration, rate = self.points[self._hovered]
        epoch = f", epoch {iteration / self._epoch:.1f}" if self._epoch else ""
        return f"{rate:.3g} at iteration {iteration:,}{epoch}"

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        share = min(max(event.position().x() / self.width(), 0), 1)
        self._hovered = round(share * (len(self.points) - 1)) if self.points else None
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.points:
            return
        line, align = self.fontMetrics().height(), Qt.AlignmentFlag
        area = QRectF(self.rect()).adjusted(1, line + 8, -1, -line - 3)
        last, highest = self.points[-1][0], max(rate for _, rate in self.points)
        curve = [
            QPointF(area.left() + area.width() * at / last, area.bottom() - area.height() * share)
            for at, rate in self.points
            for share in [rate / highest]
        ]
        wash = theme.color("accent")
        wash.setAlpha(36)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(wash)
            painter.drawPolygon(QPolygonF([area.bottomLeft(), *curve, area.bottomRight()]))
            painter.setPen(QPen(theme.color("accent"), 1.6))
            painter.drawPolyline(QPolygonF(curve))
            if self._hovered is not None:
                painter.setBrush(theme.color("accent"))
                painter.drawEllipse(curve[self._hovered], 3, 3)
            painter.setPen(theme.color("text"))
            painter.drawText(self.rect(), align.AlignLeft | align.AlignTop, self.caption)
            painter.setPen(theme.color("muted"))
            end = f"{last:,} iterations"
            painter.drawText(self.rect(), align.AlignLeft | align.AlignBottom, "0")
            painter.drawText(self.rect(), align.AlignRight | align.AlignBottom, end)
