"""A square that shows a dropped picture, or is drawn on."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QBuffer, QPointF, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from netbrew.data.source import Array
from netbrew_app.widgets.pictures import draw_fitted
from netbrew_app.widgets.theme import theme

_RENDERED = 280  # pixels along a side
_PEN = 0.085  # of the side
_FILLED = 20 / 28  # the share of its square that a digit of MNIST spans


def has_dark_ground(sample: Array) -> bool:
    """Whether a stored picture is darker at its edges than overall."""
    edges = np.concatenate([sample[:, [0, -1]].ravel(), sample[:, :, [0, -1]].ravel()])
    return bool(edges.mean() <= sample.mean())


class PictureBox(QWidget):
    """A picture, or in its absence a hint."""

    def __init__(self, hint: str) -> None:
        super().__init__()
        self.image: QImage | None = None
        self._hint = hint
        self.setMinimumSize(90, 90)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def sizeHint(self) -> QSize:
        return QSize(190, 190)

    def show_image(self, image: QImage | None) -> None:
        self.image = image
        self.update()

    def square(self) -> QRect:
        side = min(self.width(), self.height())
        return QRect((self.width() - side) // 2, (self.height() - side) // 2, side, side)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.image is not None:
                draw_fitted(painter, self.square(), self.image)
                return
            painter.setPen(QPen(theme.color("disabled"), 1, Qt.PenStyle.DashLine))
            painter.setBrush(theme.color("base"))
            painter.drawRoundedRect(QRectF(self.square()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            painter.setPen(theme.color("muted"))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.square().adjusted(14, 0, -14, 0), flags, self._hint)


class SketchPad(PictureBox):
    drawn = Signal()

    def __init__(self) -> None:
        super().__init__("Draw here, or drop a picture")
        self.is_dark = True  # light strokes on a dark ground, as in the training data
        self._strokes = QPainterPath()  # in a square of side 1
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName("Sketch pad")

    @property
    def has_sketch(self) -> bool:
        return not self._strokes.isEmpty()

    def show_picture(self, image: QImage | None) -> None:
        self._strokes.clear()
        self.show_image(image)

    def sketch(self) -> bytes:
        """As a PNG, sized as MNIST's digits are, and like them centred by the ink's mass."""
        bounds = self._strokes.boundingRect()
        side = max(bounds.width(), bounds.height(), 0.2) / (_FILLED - _PEN)
        frame = QRectF(0, 0, side, side)
        frame.moveCenter(bounds.center())
        frame.moveCenter(frame.topLeft() + self._centre_of_mass(frame) * side)
        buffer = QBuffer()
        self._render(frame).save(buffer, "PNG")  # type: ignore[call-overload]
        return bytes(buffer.data().data())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._strokes.moveTo(self._point(event))
            self._extend(self._point(event) + QPointF(1e-3, 0))  # so that a click leaves a dot

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton and self.has_sketch:
            self._extend(self._point(event))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.has_sketch:
            self._extend(self._point(event))
            self.drawn.emit()

    def _centre_of_mass(self, frame: QRectF) -> QPointF:
        """In shares of the frame."""
        image = self._render(frame)
        levels = np.frombuffer(image.constBits(), np.uint8).reshape(_RENDERED, _RENDERED, 4)[..., 1]
        rows, columns = np.nonzero((levels > 127) == self.is_dark)
        return QPointF(float(columns.mean() + 0.5), float(rows.mean() + 0.5)) / _RENDERED

    def _point(self, event: QMouseEvent) -> QPointF:
        point = (event.position() - QPointF(self.square().topLeft())) / self.square().width()
        return QPointF(min(max(point.x(), 0), 1), min(max(point.y(), 0), 1))

    def _extend(self, point: QPointF) -> None:
        self._strokes.lineTo(point)
        self.show_image(self._render(QRectF(0, 0, 1, 1)))

    def _render(self, frame: QRectF) -> QImage:
        ground, ink = ("black", "white") if self.is_dark else ("white", "black")
        image = QImage(_RENDERED, _RENDERED, QImage.Format.Format_RGB32)
        image.fill(QColor(ground))
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.scale(_RENDERED / frame.width(), _RENDERED / frame.height())
            painter.translate(-frame.topLeft())
            rounded = Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
            painter.strokePath(self._strokes, QPen(QColor(ink), _PEN * frame.width(), *rounded))
        return image
