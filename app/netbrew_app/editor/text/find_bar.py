"""Finds text as it is typed, and replaces it."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QPushButton, QWidget

from netbrew.util.wording import plural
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
        self.replacement = QLineEdit(placeholderText="Replace with")
        self.replacement.setAccessibleName("Replace with")
        self.replacement.setMaximumWidth(220)
        self.replace_button, self.replace_all_button = (
            QPushButton("Replace"),
            QPushButton("Replace All"),
        )
        self.replace_all_button.setToolTip("Replace every match, as one undo step")
        self.replace_button.clicked.connect(self.replace)
        self.replace_all_button.clicked.connect(self.replace_all)
        self.exact = icon_button(
            "format-letter-matches", "Whole words, in the same case", self.search, checkable=True
        )
        self._replacing = icon_button(
            "find-replace", "Replace", self._show_replacing, checkable=True
        )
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
        row.addWidget(self.exact)
        row.addWidget(icon_button("chevron-up", "Previous (Shift+F3)", lambda: self.step(-1)))
        row.addWidget(icon_button("chevron-down", "Next (F3)", lambda: self.step(1)))
        row.addWidget(self._replacing)
        self.close_button = icon_button("close", "Close (Esc)")
        row.addWidget(self.close_button)
        self.second_row = QWidget()  # for the panel to place, since this row has no room for it
        second = QHBoxLayout(self.second_row)
        second.setContentsMargins(8, 0, 6, 3)
        second.addStretch()
        second.addWidget(self.replacement, 9)
        second.addWidget(self.replace_button)
        second.addWidget(self.replace_all_button)
        self.second_row.hide()
        self.replacement.returnPressed.connect(self.replace)

    def begin(self, *, replacing: bool = False) -> None:
        self._replacing.setChecked(replacing)
        self._show_replacing()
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
        exact, loose = rf"(?<!\w){re.escape(needle)}(?!\w)", f"(?i){re.escape(needle)}"
        pattern = exact if self.exact.isChecked() else loose
        found = re.finditer(pattern, editor.shown.text) if needle else ()
        self.matches = [match.span() for match in found]
        here = self._next_match(editor.textCursor().selectionStart())
        near = self.matches[max(0, here - _MOST_MARKED // 2) :][:_MOST_MARKED]
        editor.mark_found([self._positions(span) for span in near])
        if self.matches:
            self.count.setText(f"{here % len(self.matches) + 1:,} of {len(self.matches):,}")
        else:
            self.count.setText("No match" if needle else "")
        set_role(self.count, "muted" if self.matches else "error")
        for button in (self.replace_button, self.replace_all_button):
            button.setEnabled(bool(self.matches))

    def replace(self) -> None:
        """Replaces the selected match, if one is selected, and goes to the next."""
        editor = self._current()
        cursor, offset = editor.textCursor(), editor.shown.offset
        selected = offset(cursor.selectionStart()), offset(cursor.selectionEnd())
        if selected in self.matches:
            editor.replace_spans([selected], self.replacement.text())
            cursor.setPosition(editor.shown.position(selected[0] + len(self.replacement.text())))
            editor.setTextCursor(cursor)
            self.search()
        self.step(0)

    def replace_all(self) -> None:
        if count := len(self.matches):
            self._current().replace_spans(self.matches, self.replacement.text())
            self.search()
            self.count.setText(f"Replaced {plural(count, 'match', 'matches')}")
            set_role(self.count, "muted")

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

    def _show_replacing(self) -> None:
        self.second_row.setVisible(self._replacing.isChecked())
        self.setTabOrder(self.needle, self.replacement)

    def _search_here(self) -> None:
        self.search()
        self.step(0)

    def _next_match(self, position: int) -> int:
        return bisect.bisect_left(self.matches, (self._current().shown.offset(position), 0))

    def _positions(self, span: tuple[int, int]) -> tuple[int, int]:
        shown = self._current().shown
        return shown.position(span[0]), shown.position(span[1])
