"""Which part of the scene the canvas shows, and how large."""

from __future__ import annotations

from PySide6.QtCore import QObject, QPointF, QRectF, QSizeF, Signal
from PySide6.QtGui import QTransform

from netbrew_app.widgets.theme import theme

SMALLEST_SCALE, LARGEST_SCALE = 0.004, 3.0
_READABLE_SCALE = 0.62
_MARGIN = 12.0


class Camera(QObject):
    moved = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.scale = 1.0
        self.centre = QPointF()
        self.size = QSizeF(1, 1)
        self.is_framing = True  # whether it frames the net by itself, or the user has taken over

    @property
    def area(self) -> QRectF:
        area = QRectF(QPointF(), self.size / self.scale)
        area.moveCenter(self.centre)
        return area

    @property
    def transform(self) -> QTransform:
        # Whole pixels keep lines and letters sharp.
        corner = (self.area.topLeft() * self.scale).toPoint()
        return QTransform(self.scale, 0, 0, self.scale, -corner.x(), -corner.y())

    def to_scene(self, at: QPointF) -> QPointF:
        return self.transform.inverted()[0].map(at)

    def to_view(self, at: QPointF) -> QPointF:
        return self.transform.map(at)

    def look_at(self, centre: QPointF, scale: float | None = None) -> None:
        self.centre, self.is_framing = QPointF(centre), False
        self.scale = min(max(scale or self.scale, SMALLEST_SCALE), LARGEST_SCALE)
        self.moved.emit()

    def pan(self, pixels: QPointF) -> None:
        self.look_at(self.centre + pixels / self.scale)

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        """The scene's point `about` stays where it is."""
        scale = min(max(self.scale * factor, SMALLEST_SCALE), LARGEST_SCALE)
        about = self.centre if about is None else about
        self.look_at(about + (self.centre - about) * (self.scale / scale), scale)

    def fit(self, bounds: QRectF) -> None:
        self.look_at(bounds.center(), self._scale_for(bounds))

    def frame(self, bounds: QRectF, start: QPointF) -> None:
        """Shows the whole net if it can be read at that size, and else the part at `start`."""
        if self._scale_for(bounds) >= _READABLE_SCALE * theme.text_scale:
            self.fit(bounds)
        else:
            for_width = self._scale_for(QRectF(0, 0, bounds.width(), 1))
            scale = max(min(for_width, 0.9 * theme.text_scale), 0.75 * theme.text_scale)
            is_narrow = bounds.width() * scale < self.size.width()
            x = bounds.center().x() if is_narrow else start.x()
            self.look_at(QPointF(x, start.y() + (self.size.height() / 2 - _MARGIN) / scale), scale)
        self.is_framing = True

    def reveal(self, box: QRectF, *, readable: bool = False) -> None:
        """Moves no further than it must to have the box in view."""
        if readable and self.scale < _READABLE_SCALE:
            self.look_at(box.center(), theme.text_scale)
        area = self.area
        if area.contains(box):
            return
        if not area.adjusted(-100, -100, 100, 100).intersects(box):
            self.look_at(box.center())
            return
        box = box.adjusted(-30, -30, 30, 30)
        dx = min(box.left() - area.left(), 0) + max(box.right() - area.right(), 0)
        dy = min(box.top() - area.top(), 0) + max(box.bottom() - area.bottom(), 0)
        self.look_at(self.centre + QPointF(dx, dy))

    def _scale_for(self, bounds: QRectF) -> float:
        across = (self.size.width() - 2 * _MARGIN) / (bounds.width() + 40)
        down = (self.size.height() - 2 * _MARGIN) / max(bounds.height() + 8, 1)
        return max(min(across, down, theme.text_scale), SMALLEST_SCALE)
