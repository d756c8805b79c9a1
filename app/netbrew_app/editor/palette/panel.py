"""The list of layers and blocks, from which they are dragged onto the canvas."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QVBoxLayout, QWidget

from netbrew.layers.base import Category
from netbrew_app.editor.palette.catalog import BLOCKS_GROUP, ESSENTIALS, PaletteEntry, entries
from netbrew_app.editor.palette.chooser import CHOICE, Choice, ChoiceList
from netbrew_app.widgets.theme import theme


class Palette(QWidget):
    """It follows the mouse itself, so that the canvas can treat a drag like any other gesture."""

    chosen = Signal(object)  # a PaletteEntry, by Enter or a double click
    dragged = Signal(object, QPoint)  # a PaletteEntry, and where on the screen it is
    dropped = Signal()
    drag_cancelled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._choices = {
            title: Choice(title, partial(self.chosen.emit, e), "", e.category, e.summary)
            for title, e in entries().items()
        }
        self._held: tuple[PaletteEntry, QPoint] | None = None
        self._is_dragging = False
        self.search = QLineEdit(placeholderText="Search layers", clearButtonEnabled=True)
        self.search.setAccessibleName("Search layers")
        self.search.addAction(
            theme.icon("magnify", "muted"), QLineEdit.ActionPosition.LeadingPosition
        )
        self.list = ChoiceList(self.search)
        self.list.setAccessibleName("Layers to add")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 8, 6, 0)
        layout.setSpacing(2)
        layout.addWidget(self.search)
        layout.addWidget(self.list)
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(self._choose)
        self.list.itemDoubleClicked.connect(self._choose)
        self.list.viewport().installEventFilter(self)
        self._fill()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent):
            return False
        at = event.position().toPoint()
        if event.type() == QEvent.Type.MouseButtonPress:
            item = self.list.itemAt(at)
            self._end_drag(dropped=False)
            if item and item.data(CHOICE) and event.button() == Qt.MouseButton.LeftButton:
                self._held = (entries()[item.text()], at)
        elif event.type() == QEvent.Type.MouseButtonRelease:
            self._end_drag(dropped=True)
        elif event.type() == QEvent.Type.MouseMove and event.buttons():
            if self._held is not None:
                self._drag(*self._held, at)
            return True
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._end_drag(dropped=False)
        else:
            super().keyPressEvent(event)

    def _drag(self, entry: PaletteEntry, start: QPoint, at: QPoint) -> None:
        if self._is_dragging or (at - start).manhattanLength() >= QApplication.startDragDistance():
            if not self._is_dragging:
                self._is_dragging = True
                self.setFocus()  # to hear Escape
                self.list.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self.dragged.emit(entry, self.list.viewport().mapToGlobal(at))

    def _end_drag(self, *, dropped: bool) -> None:
        was_dragging, self._is_dragging, self._held = self._is_dragging, False, None
        if was_dragging:
            self.list.viewport().unsetCursor()
            self.list.clearSelection()
            (self.dropped if dropped else self.drag_cancelled).emit()

    def _fill(self) -> None:
        if self.search.text().strip():
            self.list.show_matches(self._choices.values(), self.search.text())
            return
        self.list.clear()
        groups = {"Essentials": [title for title in ESSENTIALS if title in self._choices]}
        for group in (BLOCKS_GROUP, *(category.value for category in Category)):
            groups[group] = [title for title, entry in entries().items() if entry.group == group]
        for group, titles in groups.items():
            self.list.add_heading(group)
            self.list.add_choices(self._choices[title] for title in titles)

    def _choose(self) -> None:
        if choice := self.list.current_choice():
            choice.choose()
