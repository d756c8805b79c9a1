"""Every keyboard shortcut: those of the menus, read from them, and the panels' own."""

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

from netbrew_app.widgets.keys import localised

_PANEL_KEYS = {
    "In the graph": [
        ["Go to a neighbouring layer", "Arrows"],
        ["Add it to the selection", "Shift+Arrows"],
        ["First or last layer", "Home, End"],
        ["Open the layer's form or blobs", "Enter"],
        ["Move the selected layers", "Ctrl+Arrows"],
        ["Pan", "Page Up, Page Down"],
        ["Cancel a drag, or select nothing", "Esc"],
        ["Leave the graph", "Shift+Tab"],
    ],
    "In the prototxt": [
        ["Suggest fields and values", "Ctrl+Space"],
        ["Find", "Ctrl+F"],
        ["Next or previous match", "F3, Shift+F3"],
        ["Comment lines out, or back in", "Ctrl+/"],
        ["Indent, or take the indent back", "Tab, Shift+Tab"],
        ["Leave the editor", "Esc, then Tab"],
    ],
    "In a form": [
        ["Step a number", "Up, Down"],
        ["Take back what was typed", "Esc"],
    ],
    "In the problems": [
        ["Go to the line", "Enter"],
        ["Apply the fix", "Ctrl+Enter"],
    ],
    "In the inspector": [
        ["Go from value to value", "Arrows"],
        ["Explain the value, or check the gradient", "Enter"],
        ["Close the explanation", "Esc"],
        ["Zoom in, out, or to fit", "+, -, 0"],
    ],
}


class ShortcutsDialog(QDialog):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self.setWindowTitle("Keyboard Shortcuts")
        self.resize(520, min(600, window.screen().availableSize().height() - 80))
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.textChanged.connect(self._filter)
        self.tree = QTreeWidget(columnCount=2)
        self.tree.setHeaderHidden(True)
        self.tree.setRootIsDecorated(False)
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self._rows: list[QTreeWidgetItem] = []
        menus = {
            entry.iconText(): list(_shortcuts(menu))
            for entry in window.menuBar().actions()
            if (menu := QMenu.menuInAction(entry)) is not None
        }
        panels = {
            title: [[effect, localised(keys)] for effect, keys in rows]
            for title, rows in _PANEL_KEYS.items()
        }
        for title, rows in (menus | panels).items():
            if rows:
                group = QTreeWidgetItem(self.tree, [title])
                font = group.font(0)
                font.setBold(True)
                group.setFont(0, font)
                self._rows += [QTreeWidgetItem(group, row) for row in rows]
        self.tree.setStyleSheet("QTreeView::item { padding: 2px 8px 2px 0; }")
        self.tree.expandAll()
        layout = QVBoxLayout(self)
        layout.addWidget(self.search)
        layout.addWidget(self.tree)

    def _filter(self, text: str) -> None:
        for row in self._rows:
            words = f"{(row.parent() or row).text(0)} {row.text(0)} {row.text(1)}"
            row.setHidden(text.lower() not in words.lower())
        for group in filter(None, (row.parent() for row in self._rows)):
            group.setHidden(all(row.isHidden() for row in self._rows if row.parent() is group))


def _shortcuts(menu: QMenu) -> Iterator[list[str]]:
    for action in menu.actions():
        if (submenu := QMenu.menuInAction(action)) is not None:
            yield from _shortcuts(submenu)
        elif keys := action.shortcuts():
            native = QKeySequence.SequenceFormat.NativeText
            yield [action.iconText(), ", ".join(key.toString(native) for key in keys[:2])]
