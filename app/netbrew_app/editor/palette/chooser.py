"""A search box over a list, which opens where the user is working."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPersistentModelIndex, QPoint, QSize, Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QVBoxLayout,
    QWidget,
)

from netbrew.layers.base import Category
from netbrew_app.widgets.labels import plain_tooltip
from netbrew_app.widgets.theme import theme

CHOICE = Qt.ItemDataRole.UserRole
_MOST_SHOWN = 200
_ROWS_IN_VIEW = 10
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


@dataclass(frozen=True)
class Choice:
    title: str
    choose: Callable[[], object]
    detail: str = ""
    category: Category | None = None
    summary: str = ""  # searched too, and shown as the tooltip
    other_names: Sequence[str] = ()
    subject: Any = None  # what it stands for


def matching(choices: Iterable[Choice], query: str) -> list[Choice]:
    """Best first: the title or another name, their starts, capitals, a part, then other text."""
    wanted, squeezed = query.strip().lower(), _squeezed(query)

    def closeness(choice: Choice) -> int | None:
        title = choice.title.lower()
        names = [_squeezed(name) for name in choice.other_names if squeezed]
        everything = " ".join([title, choice.detail, choice.summary, *choice.other_names]).lower()
        tests = (
            title == wanted,
            squeezed in names,
            title.startswith(wanted),
            "".join(filter(str.isupper, choice.title)).lower() == wanted,
            any(name.startswith(squeezed) for name in names),
            wanted in title or (squeezed != "" and squeezed in title),
            all(word in everything for word in wanted.split()),
        )
        return tests.index(True) if any(tests) else None

    scored = [(score, choice) for choice in choices if (score := closeness(choice)) is not None]
    return [choice for _, choice in sorted(scored, key=lambda pair: pair[0])]


def _squeezed(name: str) -> str:
    """So that "max pool", "max_pool" and "MaxPool" are one."""
    return "".join(filter(str.isalnum, name.lower()))


class ChoiceList(QListWidget):
    """Rows of choices, and headings, which hold none. It is steered from its search field."""

    def __init__(self, search: QLineEdit) -> None:
        super().__init__()
        self.setItemDelegate(_ChoiceDelegate(self))
        self.setMouseTracking(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setStyleSheet("QListWidget { background: transparent; }")
        search.installEventFilter(self)

    def add_heading(self, text: str) -> None:
        item = QListWidgetItem(text, self)
        item.setFlags(Qt.ItemFlag.NoItemFlags)

    def add_choices(self, choices: Iterable[Choice]) -> None:
        for choice in choices:
            item = QListWidgetItem(choice.title, self)
            item.setData(CHOICE, choice)
            item.setToolTip(plain_tooltip(choice.summary))

    def show_matches(self, choices: Iterable[Choice], query: str) -> None:
        self.clear()
        self.add_choices(matching(choices, query)[:_MOST_SHOWN])
        self.setCurrentRow(0)
        if not self.count():
            self.add_heading("Nothing matches")

    def current_choice(self) -> Choice | None:
        item = self.currentItem()
        choice: Choice | None = item.data(CHOICE) if item else None
        return choice

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_press = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        if is_press and isinstance(event, QKeyEvent) and event.key() in _LIST_KEYS:
            self.keyPressEvent(event)
            return True
        return super().eventFilter(watched, event)


class _ChoiceDelegate(QStyledItemDelegate):
    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        return QSize(0, option.fontMetrics.height() + (9 if index.data(CHOICE) else 14))

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        choice, row = index.data(CHOICE), option.rect
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if choice is None:
            font = painter.font()
            font.setBold(True)
            font.setPointSizeF(font.pointSizeF() * 0.88)
            painter.setFont(font)
            painter.setPen(theme.color("muted"))
            painter.drawText(row.adjusted(6, 0, 0, -3), Qt.AlignmentFlag.AlignBottom, index.data())
            painter.restore()
            return
        painter.setPen(Qt.PenStyle.NoPen)
        is_selected = option.state & QStyle.StateFlag.State_Selected
        if is_selected or option.state & QStyle.StateFlag.State_MouseOver:
            painter.setBrush(theme.color("selection" if is_selected else "hover"))
            painter.drawRoundedRect(row, 5, 5)
        painter.setBrush(theme.category(choice.category))
        painter.drawRoundedRect(row.left() + 7, row.center().y() - 4, 9, 9, 2.5, 2.5)
        room, middle = row.adjusted(24, 0, -6, 0), Qt.AlignmentFlag.AlignVCenter
        for text, role, side in (
            (choice.title, "text", Qt.AlignmentFlag.AlignLeft),
            (choice.detail, "muted", Qt.AlignmentFlag.AlignRight),
        ):
            shown = option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideRight, room.width())
            painter.setPen(theme.color(role))
            painter.drawText(room, middle | side, shown)
            room.setLeft(room.left() + option.fontMetrics.horizontalAdvance(shown) + 10)
        painter.restore()


class Chooser(QFrame):
    """Enter or a click chooses; Escape or a click elsewhere cancels."""

    def __init__(self, owner: QWidget) -> None:
        super().__init__(owner.window())
        self._owner = owner
        self._choices: Sequence[Choice] = ()
        self.setProperty("role", "card")
        self.search = QLineEdit()
        self.list = ChoiceList(self.search)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(7, 7, 7, 7)
        layout.addWidget(self.search)
        layout.addWidget(self.list)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._choose)
        self.list.itemClicked.connect(self._choose)
        self.search.installEventFilter(self)
        self.setFocusProxy(self.search)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFixedWidth(270)
        self.hide()

    def open(self, prompt: str, choices: Sequence[Choice], at: QPoint) -> None:
        """`at` is in the owner's coordinates."""
        window = self._owner.window()
        self._choices = choices
        self.search.setPlaceholderText(prompt)
        self.search.clear()
        self._filter()
        corner = self._owner.mapTo(window, at) - QPoint(24, 18)
        right = self._owner.mapTo(window, self._owner.rect().topRight()).x()
        self.move(
            max(0, min(corner.x(), right - self.width() - 4)),
            max(0, min(corner.y(), window.height() - self.height() - 8)),
        )
        self.show()
        self.raise_()
        self.search.setFocus()

    def dismiss(self) -> None:
        if not self.isHidden():
            if QApplication.focusWidget() is self.search:
                self._owner.setFocus()
            self.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self.hide()
        elif isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            if event.type() == QEvent.Type.KeyPress:  # or the key itself would go to the owner
                self.dismiss()
            return True
        return False

    def _filter(self) -> None:
        self.list.show_matches(self._choices, self.search.text())
        rows = min(self.list.count(), _ROWS_IN_VIEW) * self.list.sizeHintForRow(0)
        self.list.setFixedHeight(rows + 2)
        self.adjustSize()

    def _choose(self) -> None:
        if choice := self.list.current_choice():
            self.dismiss()
            choice.choose()
