"""The whole net in a corner of the canvas, whenever some of it is out of view."""

from __future__ import annotations

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from netbrew.diagram.graph import category_of
from netbrew.layers.base import Category
from netbrew_app.editor.canvas.camera import Camera
from netbrew_app.editor.canvas.node_painting import has_error
from netbrew_app.editor.canvas.scene import Scene
from netbrew_app.widgets.theme import theme

_WIDTH, _TALLEST, _INSET = 84, 260, 7


class Minimap(QWidget):
    def __init__(self, canvas: QWidget, scene: Scene, camera: Camera) -> None:
        super().__init__(canvas)
        self.is_wanted = True
        self._scene, self._camera = scene, camera
        self._picture: QPixmap | None = None
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Minimap")
        scene.rebuilt.connect(self._redraw)
        theme.changed.connect(self._redraw)
        camera.moved.connect(self.follow)
        self.hide()

    def follow(self) -> None:
        bounds, room = self._scene.bounds, self._camera.size
        is_needed = bool(self._scene.graph.nodes) and not self._camera.area.contains(bounds)
        height = _WIDTH * bounds.height() / max(bounds.width(), 1)
        height = max(min(height, _TALLEST, room.height() - 20), 50)
        self.setGeometry(int(room.width()) - _WIDTH - 10, 10, _WIDTH, int(height))
        self.setVisible(self.is_wanted and is_needed)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._picture is None or self._picture.size() != self.size() * self.devicePixelRatioF():
            self._picture = self._draw()
        frame = self._mapping().mapRect(self._camera.area)
        frame.setHeight(max(frame.height(), 4))
        wash = theme.color("accent")
        wash.setAlpha(40)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme.color("accent"), 1.2))
            painter.setBrush(wash)
            painter.drawRoundedRect(frame & QRectF(self.rect()).adjusted(2, 2, -2, -2), 3, 3)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at, bounds = self._mapping().inverted()[0].map(event.position()), self._scene.bounds
        at.setX(min(max(at.x(), bounds.left()), bounds.right()))
        at.setY(min(max(at.y(), bounds.top()), bounds.bottom()))
        self._camera.look_at(at)

    def _redraw(self) -> None:
        self._picture = None
        self.follow()

    def _mapping(self) -> QTransform:
        """The axes scale apart, or a deep net would be a hairline."""
        bounds = self._scene.bounds
        across = (self.width() - 2 * _INSET) / max(bounds.width(), 500)
        down = (self.height() - 2 * _INSET) / max(bounds.height(), 200)
        transform = QTransform.fromTranslate(self.width() / 2, self.height() / 2).scale(
            across, down
        )
        return transform.translate(-bounds.center().x(), -bounds.center().y())

    def _draw(self) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(Qt.GlobalColor.transparent)
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme.color("border"))
            painter.setBrush(theme.color("panel"))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            painter.setTransform(self._mapping())
            colors = {each: theme.category(each) for each in (*Category, None)}
            for node in self._scene.graph.nodes:
                color = theme.color("error") if has_error(node) else colors[category_of(node.head)]
                painter.fillRect(QRectF(*node.box), color)
        return picture
