"""The key to the curves: a colour for each run, and a style for each phase."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from netbrew_app.training.library import Library, colour_of, colour_of_tests
from netbrew_app.widgets.theme import theme

_SAMPLE, _GAP = 18, 12


class Legend(QWidget):
    def __init__(self, library: Library) -> None:
        super().__init__()
        self._library = library
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(200, self.fontMetrics().height() + 6)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint(painter, QRectF(self.rect()))

    def paint(self, painter: QPainter, area: QRectF) -> None:
        """With several runs and little room, they go by their numbers."""
        shown, metrics = self._library.shown, self.fontMetrics()
        drawn = [
            (g, own)
            for g, runs in self._library.groups()
            if (own := [e for e in runs if e in shown])
        ]
        keys = [(group.label, "run", colour_of(own[0])) for group, own in drawn]
        phases = [(phase, phase, theme.color("muted")) for phase in ("train", "test")]
        if len(shown) == 1:
            phases = [
                ("train", "train", keys[0][2]),
                ("test", "test", colour_of_tests(shown[0], True)),
            ]
        if sum(metrics.horizontalAdvance(key[0]) + 34 for key in keys + phases) > area.width():
            keys = [
                (str(e.folder.number or e.folder.name), "run", colour_of(e)) for _, (e, *_) in drawn
            ]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(self.font())
        x = area.left()
        for text, kind, colour in keys + phases:
            sample = 8 if kind == "run" else _SAMPLE
            box = QRectF(
                x + sample + 5, area.top(), metrics.horizontalAdvance(text) + 2, area.height()
            )
            if box.right() > area.right():
                break
            _paint_sample(painter, QPointF(x, area.center().y()), kind, colour)
            painter.setPen(theme.color("text" if kind == "run" else "muted"))
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)
            x = box.right() + _GAP


def _paint_sample(painter: QPainter, left: QPointF, kind: str, colour: QColor) -> None:
    painter.setPen(QPen(colour, 1.5))
    painter.setBrush(colour if kind == "run" else theme.color("panel"))
    if kind == "run":
        painter.drawRoundedRect(QRectF(left.x() + 1, left.y() - 3.5, 7, 7), 1.5, 1.5)
        return
    painter.drawLine(left, left + QPointF(_SAMPLE, 0))
    if kind == "test":
        painter.drawEllipse(left + QPointF(_SAMPLE / 2, 0), 3, 3)
