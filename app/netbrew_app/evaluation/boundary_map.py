"""What a net with two inputs answers at each point of their plane, under its test samples."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QPointF, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from netbrew.data.source import Array
from netbrew.evaluation.boundary import Plane
from netbrew.util.wording import format_amount
from netbrew_app.widgets.labels import plain_tooltip
from netbrew_app.widgets.pictures import to_image
from netbrew_app.widgets.theme import theme

_STRONGEST = 0.5  # so that the samples stand out from their own class's ground


class BoundaryMap(QWidget):
    picked = Signal(float, float)  # a point, in the table's own units

    def __init__(self) -> None:
        super().__init__()
        self.plane: Plane | None = None
        self.answers: Array | None = None
        self._mark: tuple[float, float] | None = None
        self.setAccessibleName("Decision boundary")
        self.setToolTip(plain_tooltip("The net's answer at each point. Click one to predict it."))
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setMinimumSize(160, 180)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def sizeHint(self) -> QSize:
        return QSize(300, 200)

    def show_answers(self, plane: Plane, answers: Array) -> None:
        self.plane, self.answers = plane, answers
        self.update()

    def mark(self, point: tuple[float, float] | None) -> None:
        self._mark = point
        self.update()

    def area(self) -> QRect:
        line = self.fontMetrics().height() + 2
        side = min(self.width() - line, self.height() - line)
        return QRect((self.width() - side + line) // 2, 0, side, side)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        area = self.area()
        if self.plane is not None and area.contains(event.position().toPoint()):
            across = (event.position().x() - area.left()) / area.width()
            up = 1 - (event.position().y() - area.top()) / area.height()
            low, high = self.plane.low, self.plane.high
            self.picked.emit(*(low + (high - low) * (across, up)).tolist())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        plane, area = self.plane, self.area()
        if plane is None or self.answers is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            painter.drawImage(area, _ground(plane, self.answers))
            self._paint_axes(painter, plane, area)
            painter.setClipRect(area)
            painter.setPen(QPen(theme.color("base"), 0.8))
            for point, colour in zip(plane.points, _point_colours(plane), strict=True):
                painter.setBrush(QColor(*colour))
                painter.drawEllipse(_place(plane, area, point), 3, 3)
            if self._mark is not None:
                painter.setPen(QPen(theme.color("text"), 1.5))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawEllipse(_place(plane, area, np.array(self._mark)), 6, 6)

    def _paint_axes(self, painter: QPainter, plane: Plane, area: QRect) -> None:
        line, align = self.fontMetrics().height(), Qt.AlignmentFlag
        painter.setPen(theme.color("muted"))
        for axis, name in enumerate(plane.names):
            painter.save()
            painter.translate(area.left(), area.bottom())
            painter.rotate(-90 * axis)
            strip = QRect(0, -line - 2 if axis else 3, area.width(), line)
            name = self.fontMetrics().elidedText(
                name, Qt.TextElideMode.ElideRight, area.width() // 2
            )
            painter.drawText(strip, align.AlignLeft, format_amount(plane.low[axis], 3))
            painter.drawText(strip, align.AlignHCenter, name)
            painter.drawText(strip, align.AlignRight, format_amount(plane.high[axis], 3))
            painter.restore()


def _place(plane: Plane, area: QRect, point: Array) -> QPointF:
    across, up = np.clip((point - plane.low) / (plane.high - plane.low), -1, 2)
    return QPointF(area.left() + across * area.width(), area.top() + (1 - up) * area.height())


def _ground(plane: Plane, answers: Array) -> QImage:
    """A class is paler where the net is less sure of it."""
    if plane.has_classes:
        chance = 1 / answers.shape[2]
        colours = _palette(answers.shape[2])[answers.argmax(axis=2)]
        strength = 0.15 + 0.85 * (answers.max(axis=2, keepdims=True) - chance) / (1 - chance)
    else:
        colours, strength = _ramp(plane, answers[..., 0]), np.ones(1)
    paper = np.array(theme.color("base").getRgb())[:3]
    pixels = paper + (colours - paper) * _STRONGEST * strength
    return to_image(pixels.clip(0, 255).astype(np.uint8)[::-1, :, ::-1].transpose(2, 0, 1))


def _point_colours(plane: Plane) -> list[list[int]]:
    if plane.has_classes:
        labels = plane.truths.astype(int).clip(0, 999)
        colours = _palette(labels.max(initial=0) + 1)[labels]
    else:
        colours = _ramp(plane, plane.truths)
    return list(colours.astype(int).tolist())


def _ramp(plane: Plane, values: Array) -> Array:
    known = plane.truths if len(plane.truths) else values
    low, span = (known.min(), np.ptp(known) or 1) if known.size else (0, 1)
    first, last = _palette(2)
    return np.asarray(first + (last - first) * ((values - low) / span).clip(0, 1)[..., None])


def _palette(count: int) -> Array:
    return np.array([theme.series(index).getRgb() for index in range(count)], float)[:, :3]
