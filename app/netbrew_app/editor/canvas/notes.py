"""Notes on the canvas: where they lie, how they look, and the field in which they are written."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QFocusEvent, QFontMetricsF, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from netbrew.diagram.annotations import LONGEST_NOTE, Note
from netbrew.diagram.graph import GraphNode, NetGraph
from netbrew_app.editor.canvas.lettering import font
from netbrew_app.widgets.theme import blend, theme

WIDTH = 200.0
_PADDING = 8.0
_PIXELS = 12
_WRAPPED = Qt.TextFlag.TextWordWrap.value


@dataclass(eq=False)
class NoteCard:
    number: int
    note: Note
    box: QRectF


def cards_of(
    notes: Iterable[Note], graph: NetGraph, keys: Mapping[int | None, str]
) -> list[NoteCard]:
    cards = []
    anchors = _anchors(graph, keys) if notes else {}
    for number, note in enumerate(notes):
        corner = QPointF(*note.offset)
        if node := anchors.get(note.layer):
            corner += _anchor_point(node)
        room = QRectF(0, 0, WIDTH - 2 * _PADDING, 0)
        size = QFontMetricsF(font(_PIXELS)).boundingRect(room, _WRAPPED, note.text).size()
        box = QRectF(
            0, 0, min(size.width(), 3 * WIDTH) + 2 * _PADDING + 1, size.height() + 2 * _PADDING
        )
        cards.append(NoteCard(number, note, box.translated(corner)))
    return cards


def note_at(text: str, corner: QPointF, graph: NetGraph, keys: Mapping[int | None, str]) -> Note:
    """It belongs to the nearest node."""

    def distance(node: GraphNode) -> float:
        apart = QRectF(*node.box).center() - corner
        return abs(apart.x()) + 4 * abs(apart.y())

    node = min(graph.nodes, key=distance, default=None)
    layer, offset = (keys[node.layer], corner - _anchor_point(node)) if node else (None, corner)
    return Note(text, layer, (round(offset.x()), round(offset.y())))


def paint_note(painter: QPainter, card: NoteCard, *, is_chosen: bool) -> None:
    paper, ink = theme.color("node"), theme.series(4)
    painter.setPen(QPen(theme.color("accent"), 2) if is_chosen else QPen(blend(paper, ink, 0.5), 1))
    painter.setBrush(blend(paper, ink, 0.16))
    painter.drawRoundedRect(card.box, 3, 3)
    painter.setFont(font(_PIXELS))
    painter.setPen(theme.color("text"))
    room = card.box.adjusted(_PADDING, _PADDING, -_PADDING, 0)
    painter.drawText(room, _WRAPPED, card.note.text)


class NoteField(QPlainTextEdit):
    """Enter or a click elsewhere accepts, Shift+Enter begins a line, and Escape cancels."""

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._accept: Callable[[str], object] | None = None
        self.setAccessibleName("Note")
        self.setPlaceholderText("Write a note. Shift+Enter begins a new line.")
        self.setStyleSheet("NoteField { border: 1px solid palette(highlight); }")
        self.textChanged.connect(self._keep_short)
        self.hide()

    def open(self, text: str, corner: QPointF, accept: Callable[[str], object]) -> None:
        self._accept = accept
        self.setPlainText(text)
        self.selectAll()
        line, room = self.fontMetrics().height(), self._canvas.rect()
        box = QRect(0, 0, 14 * line, 6 * line)
        box.moveLeft(max(min(int(corner.x()), room.width() - box.width()), 0))
        box.moveTop(max(min(int(corner.y()), room.height() - box.height()), 0))
        self.setGeometry(box)
        self.show()
        self.setFocus()

    def dismiss(self) -> None:
        self._accept = None
        if self.hasFocus():
            self._canvas.setFocus()
        self.hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        elif is_enter and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._finish()
        else:
            super().keyPressEvent(event)
        event.accept()  # or the canvas would take the arrows

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._finish()

    def _keep_short(self) -> None:
        if len(text := self.toPlainText()) > LONGEST_NOTE:
            self.setPlainText(text[:LONGEST_NOTE])

    def _finish(self) -> None:
        accept = self._accept
        self.dismiss()
        if accept is not None:
            accept(self.toPlainText().strip())


def _anchor_point(node: GraphNode) -> QPointF:
    """The middle of its upper edge, which stays put when a group opens or collapses."""
    return QPointF(node.x + node.width / 2, node.y)


def _anchors(graph: NetGraph, keys: Mapping[int | None, str]) -> dict[str | None, GraphNode]:
    """A layer of the other phase is stood in for by the one before it, which is often its twin."""
    anchors: dict[str | None, GraphNode] = {}
    node = next(iter(graph.nodes), None)
    for index, key in keys.items():
        if node := graph.node_of.get(index, node):
            anchors[key] = node
    return anchors
