"""Finds text as it is typed."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from netbrew_app.editor.text.document_editor import DocumentEditor
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import plain_label, set_role

_MOST_MARKED = 300


class FindBar(QWidget):
    def __init__(self, current: Callable[[], DocumentEditor]) -> None:
        super().__init__()
        self._current = current
        self.matches: list[tuple[int, int]] = []  # as offsets in the shown text
        self.needle = QLineEdit(placeholderText="Find")
        self.count = plain_label(role="muted")
        self.needle.setAccessibleName("Find")
        self.needle.setMaximumWidth(220)
        self.needle.textEdited.connect(self._search_here)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(2)
        row.addStretch()
        row.addWidget(self.count)
        row.addSpacing(6)
        row.addWidget(self.needle, 9)
        row.addWidget(icon_button("chevron-up", "Previous (Shift+F3)", lambda: self.step(-1)))
        row.addWidget(icon_button("chevron-down", "Next (F3)", lambda: self.step(1)))
        self.close_button = icon_button("close", "Close (Esc)")
        row.addWidget(self.close_button)

    def begin(self) -> None:
        selected = self._current().textCursor().selectedText()
        if selected and "\u2029" not in selected:
            self.needle.setText(selected)
        self.show()
        self.needle.setFocus()
        self.needle.selectAll()
        self.search()

    def search(self) -> None:
        """Marks the matches, and leaves the cursor alone."""
        editor, needle = self._current(), self.needle.text() if self.isVisible() else ""
        found = re.finditer(re.escape(needle), editor.shown.text, re.IGNORECASE) if needle else ()
        self.matches = [match.span() for match in found]
        here = self._next_match(editor.textCursor().selectionStart())
        near = self.matches[max(0, here - _MOST_MARKED // 2) :][:_MOST_MARKED]
        editor.mark_found([self._positions(span) for span in near])
        if self.matches:
            self.count.setText(f"{here % len(self.matches) + 1:,} of {len(self.matches):,}")
        else:
            self.count.setText("No match" if needle else "")
        set_role(self.count, "muted" if self.matches else "error")

    def step(self, direction: int) -> None:
        """Selects the next match, the previous one for -1, or the one at the cursor for 0."""
        if not self.matches:
            return
        editor = self._current()
        cursor = editor.textCursor()
        here = self._next_match(cursor.selectionEnd() if direction > 0 else cursor.selectionStart())
        start, end = self._positions(self.matches[(here + min(direction, 0)) % len(self.matches)])
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        editor.setTextCursor(cursor)
        editor.centerCursor()
        self.search()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        else:
            super().keyPressEvent(event)

    def _search_here(self) -> None:
        self.search()
        self.step(0)

    def _next_match(self, position: int) -> int:
        return bisect.bisect_left(self.matches, (self._current().shown.offset(position), 0))

    def _positions(self, span: tuple[int, int]) -> tuple[int, int]:
        shown = self._current().shown
        return shown.position(span[0]), shown.position(span[1])
