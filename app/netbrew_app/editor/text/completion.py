"""The list of suggestions that drops from the cursor."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from netbrew.prototxt.source import Kind
from netbrew_app.editor.text.code_view import CodeView
from netbrew_app.editor.text.shown_text import qt_length
from netbrew_app.editor.text.suggestions import Suggestion, suggest
from netbrew_app.widgets.keys import is_pressed
from netbrew_app.widgets.theme import theme

_ROWS = 7
_MOST = 200


class Completion(QTreeWidget):
    """A child of the window that never takes the focus, so that typing goes on under it."""

    def __init__(self, view: CodeView, kind: Kind, before_cursor: Callable[[], str]) -> None:
        super().__init__(view)
        self.suggestions: list[Suggestion] = []
        self._view, self._kind, self._before_cursor = view, kind, before_cursor
        self._typed = 0
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.itemClicked.connect(self._accept)
        self.hide()
        view.installEventFilter(self)
        view.typed.connect(self._follow_typing)
        view.cursorPositionChanged.connect(self.hide)
        view.verticalScrollBar().valueChanged.connect(self.hide)

    def offer(self, *, asked: bool) -> None:
        """Unless `asked` for, the list keeps out of the way where it has nothing to add."""
        before = self._before_cursor()
        count, found = suggest(before, self._kind)
        typed = before[len(before) - count :]
        if not asked:
            is_value = before.rstrip(" ").endswith(":") and before.endswith(" ")
            is_done = any(typed == each.insertion for each in found)
            cursor = self._view.textCursor()
            in_word = cursor.block().text()[cursor.positionInBlock() :][:1].isalnum()
            found = found if (count or is_value) and not is_done and not in_word else []
        self.suggestions, self._typed = found[:_MOST], qt_length(typed)
        self.clear()
        for each in self.suggestions:
            item = QTreeWidgetItem(self, [each.word, each.meaning])
            item.setFont(0, self._view.font())
            item.setForeground(1, theme.color("muted"))
        if found:
            self.setCurrentIndex(self.model().index(0, 0))
            self._place()
        self.setVisible(bool(found))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is not self._view:
            return super().eventFilter(watched, event)
        if event.type() in (QEvent.Type.FocusOut, QEvent.Type.Hide):
            self.hide()
        if event.type() != QEvent.Type.KeyPress or not isinstance(event, QKeyEvent):
            return False
        key, keys = event.key(), Qt.Key
        if is_pressed("Ctrl+Space", event):
            self.offer(asked=True)
        elif not self.isVisible():
            return False
        elif key in (keys.Key_Up, keys.Key_Down):
            row = self.currentIndex().row() + (1 if key == keys.Key_Down else -1)
            self.setCurrentIndex(self.model().index(row % len(self.suggestions), 0))
        elif key in (keys.Key_Return, keys.Key_Enter, keys.Key_Tab):
            self._accept()
        elif key == keys.Key_Escape:
            self.hide()
        else:
            return False
        return True

    def _follow_typing(self) -> None:
        self.offer(asked=False)

    def _accept(self) -> None:
        chosen, view = self.suggestions[self.currentIndex().row()], self._view
        cursor = view.textCursor()
        rest = cursor.block().text()[cursor.positionInBlock() :]
        end = cursor.position() + (chosen.insertion.endswith('"') and rest.startswith('"'))
        cursor.setPosition(cursor.position() - self._typed)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        self.hide()
        if chosen.opens_block:
            view.open_block(cursor, chosen.insertion)
        else:
            cursor.insertText(chosen.insertion)
            view.setTextCursor(cursor)
        if chosen.insertion.endswith(": "):
            self.offer(asked=False)

    def _place(self) -> None:
        window, caret = self._view.window(), self._view.cursorRect()
        if self.parent() is not window:  # the panel is too low to hold the list
            self.setParent(window)
        self.setStyleSheet(f"QTreeView {{ border: 1px solid {theme.color('border').name()}; }}")
        has_meanings = any(each.meaning for each in self.suggestions)
        width = min(620 if has_meanings else 260, window.width())
        height = min(len(self.suggestions), _ROWS) * self.sizeHintForRow(0) + 2
        back = self._typed * self._view.fontMetrics().horizontalAdvance("m") + 4
        corner = self._view.viewport().mapTo(window, caret.bottomLeft() + QPoint(-back, 3))
        if corner.y() + height > window.height():
            corner.setY(corner.y() - height - caret.height() - 5)
        self.setGeometry(max(0, min(corner.x(), window.width() - width)), corner.y(), width, height)
        self.raise_()
