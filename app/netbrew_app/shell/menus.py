"""The menu bar and the toolbar, which every part of the window adds its actions to."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

_TITLES = ("&File", "&Edit", "&View", "&Layer", "&Data", "&Train", "&Inspect", "&Help")
LAST = "last"  # the section that stays at the foot of its menu


class _KeepPlainKeys(QObject):
    """In a menu a letter is a mnemonic, even if it is also the shortcut of some action."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(not event.modifiers() & ~Qt.KeyboardModifier.ShiftModifier)
            return event.isAccepted()
        return False


class Menus:
    def __init__(self, window: QMainWindow) -> None:
        self.menus = {title[1:]: window.menuBar().addMenu(title) for title in _TITLES}
        guard = _KeepPlainKeys(window)
        for widget in (window.menuBar(), *self.menus.values()):
            widget.installEventFilter(guard)
        self._section_ends: dict[tuple[str, str], QAction] = {}
        self.toolbar = QToolBar("Toolbar", movable=False)
        self.toolbar.setObjectName("main")
        self.toolbar.setIconSize(QSize(19, 19))
        self.toolbar.toggleViewAction().setVisible(False)
        window.addToolBar(self.toolbar)
        self._tool_ends = {name: self.toolbar.addSeparator() for name in self.menus}
        for separator in self._tool_ends.values():
            separator.setVisible(False)

    def place(self, menu: str, section: str, item: QAction | QMenu) -> None:
        """Sections are set apart by lines, and come in the order of their first use."""
        target = self.menus[menu]
        if (menu, section) not in self._section_ends:
            end = QAction(target)
            end.setSeparator(True)
            last = [action for action in target.actions() if action.data() == LAST]
            if last:
                target.insertAction(last[0], end)
            else:
                target.addAction(end)
            self._section_ends[menu, section] = end
        action = item.menuAction() if isinstance(item, QMenu) else item
        if section == LAST:
            action.setData(LAST)
        target.insertAction(self._section_ends[menu, section], action)

    def place_tool(self, menu: str, action: QAction) -> None:
        self._tool_ends[menu].setVisible(True)
        self.toolbar.insertAction(self._tool_ends[menu], action)
        button = self.toolbar.widgetForAction(action)
        if isinstance(button, QToolButton) and menu not in ("File", "Edit"):
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)

    def add_switches(self, near: QWidget, far: QWidget) -> None:
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        for widget in (near, gap, far):
            self.toolbar.addWidget(widget)
