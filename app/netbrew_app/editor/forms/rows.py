"""The widgets of one line of a form. They show a FormItem, and hand it what the user enters."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QEnterEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from netbrew.errors import NetbrewError
from netbrew.util.text import MAX_FILE_SIZE
from netbrew_app.editor.forms.field_line import FieldLine
from netbrew_app.editor.forms.item import FormItem
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import ElidedLabel, plain_label, plain_tooltip, set_role
from netbrew_app.widgets.theme import theme

MARGIN = 14
_INDENT = 14
_BUTTON = 22


class FormRow(QWidget):
    """A label alone, as above the fields of a block. Subclasses add an editor."""

    began = Signal()  # a new change by the user, and so a new undo step

    def __init__(self, item: FormItem, folder: Callable[[], Path | None]) -> None:
        super().__init__()
        self.item = item
        self.folder = folder
        self.label = ElidedLabel()
        self.note = ElidedLabel(role="muted")
        self.complaint = plain_label(role="error", wrap=True)
        self.button = icon_button("restore", "", self._press)
        self.button.setIconSize(QSize(14, 14))
        self.button.setFixedSize(_BUTTON, _BUTTON)
        self.editor = self.make_editor()
        self._icon = ""

        cell = QWidget(self)
        cell.setVisible(self.editor is not None)
        beside = QHBoxLayout(cell)
        beside.setContentsMargins(0, 0, 0, 0)
        beside.addWidget(self.editor or QWidget(), 2)
        beside.addWidget(self.note, 3)
        for widget in (self.label, cell, self.note):
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        grid = QGridLayout(self)
        grid.setContentsMargins(MARGIN, 1, 4, 1)
        grid.setHorizontalSpacing(4)
        grid.setVerticalSpacing(2)
        grid.addWidget(self.label, 0, 0, 1, 1 if self.editor else 2)
        if self.editor:
            grid.addWidget(cell, 0, 1)
            self.editor.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        grid.addWidget(self.button, 0, 2)
        grid.addWidget(self.complaint, 1, 0, 1, 3)
        grid.setColumnStretch(0, 2)
        grid.setColumnStretch(1, 3)
        grid.setColumnMinimumWidth(2, _BUTTON)
        grid.setRowMinimumHeight(0, _BUTTON + 2)
        self.complaint.hide()

    def make_editor(self) -> QWidget | None:
        return None

    def tab_stops(self) -> list[QWidget]:
        return [self.editor, self.button] if self.editor else [self.button]

    def show_value(self, is_fresh: bool) -> None:
        """`is_fresh`: the row now stands for another layer, so whatever was typed is void."""

    def present(self, item: FormItem, *, is_fresh: bool) -> None:
        if is_fresh or item.value != self.item.value:
            self.complaint.hide()
        self.item = item
        self.label.setText(item.label)
        self.label.setContentsMargins(_INDENT * item.depth, 0, 0, 0)
        set_role(self.label, item.severity or ("muted" if item.depth and self.editor else ""))
        self.note.setText(item.note)
        self.note.setVisible(bool(item.note))
        self.setToolTip(plain_tooltip("\n".join(filter(None, [item.tip, item.note]))))
        if self.editor:
            self.editor.setAccessibleName(item.label)
        self._show_button()
        self.show_value(is_fresh)
        self.update()

    def attempt(self, action: Callable[[], None], *, quietly: bool = False) -> bool:
        try:
            action()
        except NetbrewError as error:
            if not quietly:
                self.complaint.setText(error.problems[0].message)
                self.complaint.show()
            return False
        self.complaint.hide()
        return True

    def commit(self, text: str, *, quietly: bool = False) -> bool:
        assert self.item.commit is not None
        return self.attempt(partial(self.item.commit, text), quietly=quietly)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.item.is_changed:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(theme.color("accent"))
                painter.drawEllipse(5, self.label.geometry().center().y() - 1, 5, 5)

    def enterEvent(self, event: QEnterEvent) -> None:
        self._show_button()

    def leaveEvent(self, event: QEvent) -> None:
        self._show_button()

    def _show_button(self) -> None:
        """Reset shows only under the pointer. By keyboard, emptying a field does the same."""
        item = self.item
        icon, verb = ("close", "Remove") if item.removes else ("restore", "Reset")
        icon, verb = ("plus", "Add to") if item.add else (icon, verb)
        is_entry = item.removes and "[" in item.key
        is_standing = bool(item.add or (item.reset and (is_entry or not self.editor)))
        if icon != self._icon:
            self._icon = icon
            self.button.setIcon(theme.icon(icon, "muted"))
        self.button.setToolTip(plain_tooltip(f"{verb} {item.label}"))
        self.button.setAccessibleName(f"{verb} {item.label}")
        self.button.setVisible(is_standing or (item.reset is not None and self.underMouse()))

    def _press(self) -> None:
        if action := self.item.add or self.item.reset:
            self.began.emit()
            self.attempt(action)


class HeadingRow(FormRow):
    def present(self, item: FormItem, *, is_fresh: bool) -> None:
        super().present(item, is_fresh=is_fresh)
        set_role(self.label, "heading")
        self.setContentsMargins(0, 8, 0, 0)


class FoldRow(FormRow):
    """Its value is "open" or "closed"."""

    def __init__(self, item: FormItem, folder: Callable[[], Path | None]) -> None:
        super().__init__(item, folder)
        self.toggle = QToolButton()
        self.toggle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggle.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.toggle.clicked.connect(self._flip)
        self.label.hide()
        grid = self.layout()
        assert isinstance(grid, QGridLayout)
        grid.setContentsMargins(MARGIN - 8, 8, 4, 1)
        grid.addWidget(self.toggle, 0, 0, 1, 2, Qt.AlignmentFlag.AlignLeft)

    def show_value(self, is_fresh: bool) -> None:
        self.toggle.setText(self.item.label)
        direction = "down" if self.item.value == "open" else "right"
        self.toggle.setIcon(theme.icon(f"chevron-{direction}", "muted"))

    def tab_stops(self) -> list[QWidget]:
        return [self.toggle]

    def _flip(self) -> None:
        self.commit("closed" if self.item.value == "open" else "open")


class CheckRow(FormRow):
    def make_editor(self) -> QWidget:
        self.box = QCheckBox()
        self.box.clicked.connect(self._choose)
        return self.box

    def show_value(self, is_fresh: bool) -> None:
        self.box.setChecked(self.item.value == "true")

    def _choose(self) -> None:
        self.began.emit()
        self.commit(str(self.box.isChecked()).lower())
        self.show_value(False)


class _Combo(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the form must not change what passes under the pointer


class ChoiceRow(FormRow):
    def make_editor(self) -> QWidget:
        self.combo = _Combo()
        self.combo.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.combo.setMaxVisibleItems(16)
        self.combo.textActivated.connect(self._choose)
        self._choices: dict[str, str] = {}
        return self.combo

    def show_value(self, is_fresh: bool) -> None:
        item = self.item
        choices = dict(item.choices if item.value in item.choices else {item.value: ""})
        choices.update(item.choices)
        if list(choices.items()) != list(self._choices.items()):
            self._choices = choices
            self.combo.clear()
            self.combo.addItems(list(choices))
            for position, meaning in enumerate(choices.values()):
                if meaning:
                    tip = plain_tooltip(meaning)
                    self.combo.setItemData(position, tip, Qt.ItemDataRole.ToolTipRole)
        self.combo.setCurrentIndex(list(choices).index(item.value))

    def _choose(self, text: str) -> None:
        if text != self.item.value:
            self.began.emit()
            self.commit(text)
            self.show_value(False)


class TextRow(FormRow):
    def make_editor(self) -> QWidget:
        self._pending = False  # typed, and not in the document
        self._committing = False
        self._known = ""  # the document's value as last seen
        self._original: str | None = None  # the same before the typing began
        self.line = FieldLine(self.handle_key, self.is_pending)
        self.line.setMaxLength(MAX_FILE_SIZE)  # or Qt would cut a long param_str short
        self.line.textEdited.connect(self._typed)
        self.line.editingFinished.connect(self._finish)
        if self.item.browse:
            icon = theme.icon("folder-open-outline", "muted")
            self.browse = self.line.addAction(icon, QLineEdit.ActionPosition.TrailingPosition)
            self.browse.setToolTip("Choose…")
            self.browse.triggered.connect(self._browse)
        return self.line

    def is_pending(self) -> bool:
        return self._pending

    def show_value(self, is_fresh: bool) -> None:
        self.line.setPlaceholderText(self.item.default)
        is_typing = self._committing or self._pending
        if is_fresh or (self.item.value != self._known and not is_typing):
            self._restore()
        self._known = self.item.value

    def handle_key(self, key: int) -> bool:
        if key == Qt.Key.Key_Escape and self._original is not None:
            if self._original != self.item.value:
                self.commit(self._original)
            self._restore()
            return True
        number = self.line.text() or self.item.default
        if key in (Qt.Key.Key_Up, Qt.Key.Key_Down) and re.fullmatch(r"-?\d+(\.\d+)?", number):
            step = Decimal(1).scaleb(-len(number.partition(".")[2]))  # of the last digit
            stepped = Decimal(number) + (step if key == Qt.Key.Key_Up else -step)
            if self.item.is_live:
                self.line.setText(f"{stepped:f}")
                self._typed(self.line.text())
                if self._pending:  # out of range
                    self._restore()
            return True
        return False

    def _restore(self) -> None:
        self._pending, self._original = False, None
        self.complaint.hide()
        if self.line.text() != self.item.value:
            self.line.setText(self.item.value)
            if not self.item.browse and not self.line.hasFocus():  # of a path, the end says most
                self.line.setCursorPosition(0)

    def _begin(self) -> None:
        if self._original is None:
            self._original = self.item.value
            self.began.emit()

    def _typed(self, text: str) -> None:
        self._pending = True
        self._begin()
        if self.item.is_live and text.strip():
            self._send(quietly=True)

    def _send(self, *, quietly: bool) -> None:
        self._committing = True
        try:
            self._pending = not self.commit(self.line.text(), quietly=quietly)
        finally:
            self._committing = False

    def _finish(self) -> None:
        if self._pending and not self._committing:
            self._send(quietly=False)
            if self._pending and self._original not in (None, self.item.value):
                self._take_back_beginning()
        if not self._pending:
            self._restore()

    def _take_back_beginning(self) -> None:
        """A refused "0,05" must not leave behind the "0" that was accepted on the way."""
        complaint = self.complaint.text()
        self.commit(self._original or "", quietly=True)
        self.complaint.setText(complaint)
        self.complaint.show()

    def _browse(self) -> None:
        folder, title = self.folder(), f"Choose {self.item.label}"
        if self.item.browse == "folder":
            chosen = QFileDialog.getExistingDirectory(self, title, str(folder or ""))
        else:
            chosen = QFileDialog.getOpenFileName(self, title, str(folder or ""))[0]
        if chosen:
            path = Path(chosen)
            if folder is not None and path.is_relative_to(folder):
                path = path.relative_to(folder)  # so that the project can be moved
            self._pending = False
            self.began.emit()
            self.commit(path.as_posix() + ("/" if self.item.key.endswith("root_folder") else ""))


ROW_TYPES: dict[str, type[FormRow]] = {
    "text": TextRow,
    "choice": ChoiceRow,
    "check": CheckRow,
    "label": FormRow,
    "heading": HeadingRow,
    "fold": FoldRow,
}
