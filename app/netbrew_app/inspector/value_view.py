"""What every picture of values does: say which value is under the mouse or the arrow keys."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from netbrew.inspection.indices import Index
from netbrew_app.inspector.colour_scale import ColourScale
from netbrew_app.inspector.picture import Picture, Spot

_ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
}


class ValueView(QWidget):
    hovered = Signal(object)  # an Index into the whole array, or None
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.picture = Picture.of(np.zeros(0, np.float32))
        self.scale = ColourScale()
        self.chosen: Index | None = None
        self._pointed: Spot | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(40, 40)

    def show_picture(self, picture: Picture, scale: ColourScale) -> None:
        if (picture.tiles, picture.plane) != (self.picture.tiles, self.picture.plane):
            self._pointed = None
        self.picture, self.scale = picture, scale
        self.update()

    def choose(self, index: Index | None) -> None:
        self.chosen = index
        self.update()

    @property
    def pointed(self) -> Index | None:
        return None if self._pointed is None else self.picture.index_of(self._pointed)

    def spot_at(self, point: QPointF) -> Spot | None:
        raise NotImplementedError

    def centre_of(self, index: Index) -> QPointF:
        raise NotImplementedError

    def moved(self, spot: Spot, down: int, across: int) -> Spot:
        """Where an arrow key leads. Past a tile's side lies the next tile."""
        rows, columns = self.picture.plane
        place = min(max(spot[0] * columns + spot[2] + across, 0), self.picture.tiles * columns - 1)
        return place // columns, min(max(spot[1] + down, 0), rows - 1), place % columns

    def point_at(self, spot: Spot | None) -> None:
        if spot != self._pointed:
            self._pointed = spot
            self.hovered.emit(self.pointed)
            self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.point_at(self.spot_at(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.point_at(self.spot_at(event.position()))
        if event.button() == Qt.MouseButton.LeftButton and self._pointed is not None:
            self.picked.emit(self.pointed)

    def leaveEvent(self, event: QEvent) -> None:
        self.point_at(None)

    def focusInEvent(self, event: QFocusEvent) -> None:
        tabbed = event.reason() in (
            Qt.FocusReason.TabFocusReason,
            Qt.FocusReason.BacktabFocusReason,
        )
        if tabbed and self.picture.tiles:
            self.point_at(self._pointed or (0, 0, 0))

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if not self.underMouse():
            self.point_at(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key in _ARROWS and self.picture.tiles:
            self.point_at(self.moved(self._pointed, *_ARROWS[key]) if self._pointed else (0, 0, 0))
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space) and self._pointed:
            self.picked.emit(self.pointed)
        else:
            event.ignore()
