"""A blob of one value, such as a loss, written large."""

from __future__ import annotations

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent

from netbrew.inspection.indices import Index
from netbrew.util.wording import format_number
from netbrew_app.inspector import painting
from netbrew_app.inspector.picture import Spot
from netbrew_app.inspector.value_view import ValueView
from netbrew_app.widgets.theme import theme

_WIDTH, _HEIGHT = 220, 84


class NumberView(ValueView):
    def _box(self) -> QRectF:
        box = QRectF(0, 0, min(_WIDTH, self.width() - 2), min(_HEIGHT, self.height() - 2))
        box.moveCenter(QRectF(self.rect()).center())
        return box

    def spot_at(self, point: QPointF) -> Spot | None:
        return (0, 0, 0) if self.picture.tiles and self._box().contains(point) else None

    def centre_of(self, index: Index) -> QPointF:
        return self._box().center()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.picture.tiles:
            return
        box, centre = self._box(), Qt.AlignmentFlag.AlignCenter
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            lit = self.chosen is not None or self._pointed is not None
            painter.setPen(theme.color("accent" if lit else "border"))
            painter.setBrush(theme.color("base"))
            painter.drawRoundedRect(box, 8, 8)
            painter.setPen(theme.color("text"))
            painter.setFont(painting.sized(self.font(), min(30, box.width() / 6.5)))
            text = format_number(self.picture.shown.item(), 5)
            painter.drawText(box.adjusted(0, 0, 0, -18), centre, text)
            painter.setPen(theme.color("muted"))
            painter.setFont(painting.sized(self.font(), 11))
            painter.drawText(box.adjusted(0, box.height() - 32, 0, -4), centre, "Click to explain")
