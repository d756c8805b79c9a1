"""Pictures side by side that zoom and pan together, over a legend of their classes."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from netbrew.data.overlay import VOID
from netbrew_app.widgets.labels import plain_tooltip
from netbrew_app.widgets.overlays import Drawing, class_color
from netbrew_app.widgets.theme import theme

_GAP = 6
_STEP = 1.25  # of zoom, for a notch of the wheel or a key
_LARGEST_PIXEL = 48
_LEGEND_LINES = 3
_HELP = "Scroll to zoom, drag to move, and double-click to see all. Press 1 for the full size."
_ARROWS: dict[int, QPointF] = {
    Qt.Key.Key_Left: QPointF(-1, 0),
    Qt.Key.Key_Right: QPointF(1, 0),
    Qt.Key.Key_Up: QPointF(0, -1),
    Qt.Key.Key_Down: QPointF(0, 1),
}


class OverlayRow(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.drawings: dict[str, Drawing] = {}  # by their titles
        self.zoom = 1.0  # at 1, each picture fits its place
        self.centre = QPointF(0.5, 0.5)  # of what is shown, in fractions of a picture
        self._grip: QPointF | None = None
        self.setAccessibleName("Pictures")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(120, 90)

    def sizeHint(self) -> QSize:
        return QSize(400, 230)

    def show_drawings(self, drawings: Mapping[str, Drawing]) -> None:
        """The zoom stays for pictures of the same size, so that a live answer can be watched."""
        sizes = [[each.picture.size() for each in d.values()] for d in (self.drawings, drawings)]
        self.drawings = dict(drawings)
        if sizes[0] != sizes[1]:
            self._look_at(QPointF(0.5, 0.5), 1)
        self.update()

    def legend(self) -> dict[int, str]:
        return dict(
            sorted(
                (n, each.overlay.name(n)) for each in self.drawings.values() for n in each.labels
            )
        )

    def targets(self) -> list[QRectF]:
        """Where each whole picture lies, of which its frame shows a part."""
        found = []
        for frame, drawing in zip(self._frames(), self.drawings.values(), strict=True):
            size = drawing.fitted_in(frame).size() * self.zoom
            corner = QPointF(self.centre.x() * size.width(), self.centre.y() * size.height())
            found.append(QRectF(frame.center() - corner, size))
        return found

    def paintEvent(self, event: QPaintEvent) -> None:
        line, frames = self.fontMetrics().height(), self._frames()
        with QPainter(self) as painter:
            panes = zip(self.drawings.items(), frames, self.targets(), strict=True)
            for (title, drawing), frame, target in panes:
                painter.setClipRect(frame)
                drawing.paint(painter, target)
                painter.setClipping(False)
                painter.setPen(theme.color("muted"))
                place = QRectF(frame.left(), frame.bottom() + 1, frame.width(), line)
                self._write(painter, place, title, Qt.AlignmentFlag.AlignCenter)
            if frames:
                self._paint_legend(painter, frames[0].bottom() + line + 3)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if (under := self._under(event.position())) is None:
            event.ignore()
            return
        zoom = self._allowed(self.zoom * _STEP ** (event.angleDelta().y() / 120))
        self._look_at(under[1] + (self.centre - under[1]) * (self.zoom / zoom), zoom)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grip is not None and self.drawings:
            moved, target = event.position() - self._grip, self.targets()[0]
            self._grip = event.position()
            shift = QPointF(moved.x() / target.width(), moved.y() / target.height())
            self._look_at(self.centre - shift, self.zoom)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._look_at(self.centre, 1)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        zooms = {"+": self.zoom * _STEP, "=": self.zoom * _STEP, "-": self.zoom / _STEP, "0": 1}
        if event.text() in zooms:
            self._look_at(self.centre, zooms[event.text()])
        elif event.text() == "1":
            self._look_at(self.centre, self._full_size())
        elif event.key() in _ARROWS:
            self._look_at(self.centre + _ARROWS[event.key()] * (0.1 / self.zoom), self.zoom)
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            text = f"{self._read_out(QPointF(event.pos()))}\n{_HELP}".strip()
            QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
            return True
        return super().event(event)

    def _frames(self) -> list[QRectF]:
        """No larger than the first picture needs, so that the titles stay close to them."""
        if not self.drawings:
            return []
        count, line = len(self.drawings), self.fontMetrics().height()
        lines = 1 + max((row + 1 for _, row, _ in self._legend_places()), default=0)
        width = max((self.width() - _GAP * (count - 1)) / count, 1)
        room = QRectF(0, 0, width, max(self.height() - lines * line - 4, 1))
        height = max(next(iter(self.drawings.values())).fitted_in(room).height(), 1)
        return [QRectF(n * (width + _GAP), 0, width, height) for n in range(count)]

    def _legend_places(self) -> list[tuple[int, int, int]]:
        """Each class with its line and its left edge, for as many as there is room for."""
        metrics, places = self.fontMetrics(), []
        row = left = 0
        for label, name in self.legend().items():
            width = metrics.height() + metrics.horizontalAdvance(name) + 2 * _GAP
            if left and left + width > self.width():
                row, left = row + 1, 0
            places.append((label, row, left))
            left += width
        return [place for place in places if place[1] < _LEGEND_LINES]

    def _paint_legend(self, painter: QPainter, top: float) -> None:
        line = self.fontMetrics().height()
        for label, row, left in self._legend_places():
            overlay = next(e.overlay for e in self.drawings.values() if label in e.labels)
            is_clear = label == 0 and overlay.has_background
            painter.setPen(theme.color("disabled") if is_clear else Qt.GlobalColor.transparent)
            painter.setBrush(
                Qt.GlobalColor.transparent if is_clear else class_color(overlay, label)
            )
            painter.drawRect(QRectF(left + 1, top + row * line + 4, line - 8, line - 8))
            painter.setPen(theme.color("text"))
            place = QRectF(left + line - 2, top + row * line, self.width() - left - line, line)
            self._write(painter, place, overlay.name(label), Qt.AlignmentFlag.AlignVCenter)

    def _write(self, painter: QPainter, place: QRectF, text: str, flags: Qt.AlignmentFlag) -> None:
        text = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(place.width()))
        painter.drawText(place, flags, text)

    def _under(self, point: QPointF) -> tuple[Drawing, QPointF] | None:
        """The picture at that point, and the place in it in fractions."""
        panes = zip(self.drawings.values(), self._frames(), self.targets(), strict=True)
        for drawing, frame, target in panes:
            if frame.contains(point) and target.contains(point):
                offset = point - target.topLeft()
                return drawing, QPointF(offset.x() / target.width(), offset.y() / target.height())
        return None

    def _read_out(self, point: QPointF) -> str:
        if (under := self._under(point)) is None:
            return ", ".join(self.legend().values())
        overlay, place = under[0].overlay, under[1]
        if overlay.mask is None:
            return f"{under[0].picture.height()}×{under[0].picture.width()}"
        shares = zip((place.y(), place.x()), overlay.mask.shape, strict=True)
        label = int(overlay.mask[tuple(min(int(at * side), side - 1) for at, side in shares)])
        return "void: not scored" if label == VOID else overlay.name(label)

    def _full_size(self) -> float:
        """The zoom at which a pixel of the largest picture is one of the screen."""
        panes = zip(self.drawings.values(), self._frames(), strict=True)
        return max(
            (d.picture.width() / max(d.fitted_in(f).width(), 1) for d, f in panes), default=1
        )

    def _allowed(self, zoom: float) -> float:
        full = self._full_size()
        return min(max(zoom, min(full, 1) or 1), max(_LARGEST_PIXEL * full, 1))

    def _look_at(self, centre: QPointF, zoom: float) -> None:
        self.zoom = self._allowed(zoom)
        if self.drawings:  # no edge of a picture comes further in than it must
            frame, target = self._frames()[0], self.targets()[0]
            across = min(frame.width() / max(target.width(), 1), 1) / 2
            down = min(frame.height() / max(target.height(), 1), 1) / 2
            x, y = min(max(centre.x(), across), 1 - across), min(max(centre.y(), down), 1 - down)
            self.centre = QPointF(x, y)
        self.update()
