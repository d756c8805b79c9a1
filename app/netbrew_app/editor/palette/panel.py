"""The list of layers and blocks, from which they are dragged onto the canvas."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu, QVBoxLayout, QWidget

from netbrew.errors import NetbrewError
from netbrew.layers.base import Category
from netbrew.prototxt.snippets import delete_block
from netbrew_app.editor.palette.catalog import (
    BLOCKS_GROUP,
    ESSENTIALS,
    OWN_GROUP,
    PaletteEntry,
    entries,
    own_blocks,
)
from netbrew_app.editor.palette.chooser import CHOICE, Choice, ChoiceList
from netbrew_app.widgets.dialogs import confirm
from netbrew_app.widgets.theme import theme


class Palette(QWidget):
    """It follows the mouse itself, so that the canvas can treat a drag like any other gesture."""

    chosen = Signal(object)  # a PaletteEntry, by Enter or a double click
    dragged = Signal(object, QPoint)  # a PaletteEntry, and where on the screen it is
    dropped = Signal()
    drag_cancelled = Signal()
    refused = Signal(object)  # a NetbrewError

    def __init__(self) -> None:
        super().__init__()
        self._choices: list[Choice] = []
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
        self.reload()

    def reload(self) -> None:
        """Takes up changes of the user's own blocks."""
        self._choices = [
            Choice(
                e.title,
                partial(self.chosen.emit, e),
                e.fork,
                e.category,
                e.summary,
                e.other_names,
                e,
            )
            for e in (*entries().values(), *own_blocks())
        ]
        self._fill()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        item = self.list.itemAt(self.list.viewport().mapFromGlobal(event.globalPos()))
        entry = item.data(CHOICE).subject if item and item.data(CHOICE) else None
        if entry is not None and entry.file is not None:
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("&Delete This Block…", partial(self.delete_block, entry))
            menu.popup(event.globalPos())

    def delete_block(self, entry: PaletteEntry) -> None:
        question = f'Delete the block "{entry.title}" from the palette? Nets that use it keep it.'
        if entry.file is not None and confirm(self, "Delete Block", question, "Delete"):
            try:
                delete_block(entry.file)
            except NetbrewError as error:
                self.refused.emit(error)
            self.reload()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent):
            return False
        at = event.position().toPoint()
        if event.type() == QEvent.Type.MouseButtonPress:
            item = self.list.itemAt(at)
            self._end_drag(dropped=False)
            if item and item.data(CHOICE) and event.button() == Qt.MouseButton.LeftButton:
                self._held = (item.data(CHOICE).subject, at)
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
            self.search.clear()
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
            self.list.show_matches(self._choices, self.search.text())
            return
        self.list.clear()
        groups: dict[str, list[Choice]] = {"Essentials": self._choices[: len(ESSENTIALS)]}
        groups |= {
            name: [] for name in (OWN_GROUP, BLOCKS_GROUP, *(each.value for each in Category))
        }
        for choice in self._choices:
            groups[choice.subject.group].append(choice)
        for group, choices in groups.items():
            if choices:
                self.list.add_heading(group)
                self.list.add_choices(choices)

    def _choose(self) -> None:
        if choice := self.list.current_choice():
            choice.choose()
