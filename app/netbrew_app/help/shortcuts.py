"""Every keyboard shortcut, read from the menus so that the list is never out of date."""

from collections.abc import Iterator

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import (
    QDialog,
    QHeaderView,
    QLineEdit,
    QMainWindow,
    QMenu,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)


class ShortcutsDialog(QDialog):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self.setWindowTitle("Keyboard Shortcuts")
        self.resize(520, 600)
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.textChanged.connect(self._filter)
        self.tree = QTreeWidget(columnCount=2)
        self.tree.setHeaderHidden(True)
        self.tree.setRootIsDecorated(False)
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self._rows: list[QTreeWidgetItem] = []
        for entry in window.menuBar().actions():
            menu = QMenu.menuInAction(entry)
            if menu is not None and (rows := list(_shortcuts(menu))):
                group = QTreeWidgetItem(self.tree, [entry.iconText()])
                font = group.font(0)
                font.setBold(True)
                group.setFont(0, font)
                self._rows += [QTreeWidgetItem(group, row) for row in rows]
        self.tree.expandAll()
        layout = QVBoxLayout(self)
        layout.addWidget(self.search)
        layout.addWidget(self.tree)

    def _filter(self, text: str) -> None:
        for row in self._rows:
            row.setHidden(text.lower() not in f"{row.text(0)} {row.text(1)}".lower())
        for group in filter(None, (row.parent() for row in self._rows)):
            group.setHidden(all(row.isHidden() for row in self._rows if row.parent() is group))


def _shortcuts(menu: QMenu) -> Iterator[list[str]]:
    for action in menu.actions():
        if (submenu := QMenu.menuInAction(action)) is not None:
            yield from _shortcuts(submenu)
        elif keys := action.shortcuts():
            native = QKeySequence.SequenceFormat.NativeText
            yield [action.iconText(), ", ".join(key.toString(native) for key in keys[:2])]
