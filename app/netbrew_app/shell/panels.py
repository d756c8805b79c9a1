"""The graph with three docks of tabbed panels around it, and their arrangement in each mode."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QMenu,
    QScrollArea,
    QSplitter,
    QTabWidget,
    QWidget,
)

from netbrew_app.widgets import settings
from netbrew_app.widgets.theme import theme

Content = QWidget | Callable[[], QWidget]


class Mode(enum.Enum):
    DESIGN = "Design"
    TRAIN = "Train"
    INSPECT = "Inspect"


# Where each panel lives until the user moves it, in the order of the tabs.
_HOMES = {
    "palette": "left",
    **dict.fromkeys(["properties", "solver", "inspector", "structure", "predict"], "right"),
    **dict.fromkeys(["curves", "problems", "prototxt", "layers", "runs", "health"], "bottom"),
    **dict.fromkeys(["data", "evaluation", "log"], "bottom"),
}
# For each dock, its share of the window (0 hides it) and the panel in front.
_ARRANGEMENTS = {
    Mode.DESIGN: {
        "left": (0.15, "palette"),
        "right": (0.29, "properties"),
        "bottom": (0.3, "prototxt"),
    },
    Mode.TRAIN: {"left": (0, "palette"), "right": (0.33, "inspector"), "bottom": (0.4, "curves")},
    Mode.INSPECT: {"left": (0, "palette"), "right": (0.62, "inspector"), "bottom": (0, "curves")},
}
_SMALLEST_SHARE = 0.05
# In pixels, for a small screen, until the user chooses a width.
_LEAST_WIDTHS = {"palette": 172, "properties": 330, "inspector": 425}
_ENTERING_KEYS = (Qt.Key.Key_Tab, Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Enter)


class LazyPanel(QScrollArea):
    """Builds its content when it is first shown, so that the window opens quickly.

    It sizes the content by hand. In a layout, any label's new text would repaint the whole dock.
    """

    def __init__(self, key: str, title: str, content: Content) -> None:
        super().__init__()
        self.key, self.title = key, title
        self._content = content
        self.setAccessibleName(title)
        self.setMinimumSize(140, 70)  # so that no content can push the window off the screen
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        if isinstance(content, QWidget):
            self.setWidget(content)

    @property
    def content(self) -> QWidget:
        if not isinstance(self._content, QWidget):
            self._content = self._content()
            self.setWidget(self._content)
            self._fit()
        return self._content

    def take_focus(self) -> bool:
        """Gives it to the first control inside, if there is one."""
        for widget in (self.content, *self.content.findChildren(QWidget)):
            target = widget.focusProxy() or widget
            by_tab = target.focusPolicy().value & Qt.FocusPolicy.TabFocus.value
            is_control = by_tab and not isinstance(target, QScrollArea)
            if is_control and target.isVisible() and target.isEnabled():
                target.setFocus(Qt.FocusReason.TabFocusReason)
                return True
        return False

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._fit()
        return super().viewportEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()

    def _fit(self) -> None:
        """Content that cannot shrink to the panel's size scrolls."""
        if content := self.widget():
            least, room = content.minimumSizeHint(), self.maximumViewportSize()
            if room.expandedTo(least) != room:  # scroll bars take some of it
                room = self.viewport().size()
            content.resize(room.expandedTo(least))

    def showEvent(self, event: QShowEvent) -> None:
        self.content.show()


class PanelArea(QSplitter):
    visibility_changed = Signal()

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.mode = Mode.DESIGN
        self.panels: dict[str, LazyPanel] = {}
        self.docks = {side: self._make_dock() for side in ("left", "right", "bottom")}
        self._moved: dict[str, Any] = settings.get("window/moved_panels", {})
        self._arrangements = {mode: _stored_arrangement(mode) for mode in Mode}
        self._is_arranged = False
        self._middle = QSplitter(Qt.Orientation.Vertical)
        self._middle.addWidget(QWidget())
        self._middle.addWidget(self.docks["bottom"])
        for widget in (self.docks["left"], self._middle, self.docks["right"]):
            self.addWidget(widget)
        for splitter, stretched in ((self, 1), (self._middle, 0)):
            splitter.setHandleWidth(1)
            splitter.setCollapsible(stretched, False)
            splitter.splitterMoved.connect(self._note_arrangement)

    def add(self, key: str, title: str, content: Content) -> None:
        panel = self.panels[key] = LazyPanel(key, title, content)
        if key == "graph":
            self._middle.insertWidget(0, panel)
            placeholder = self._middle.widget(1)
            assert placeholder is not None
            placeholder.setParent(None)
            self._middle.setCollapsible(0, False)
        else:
            self._dock_panel(panel)
        if self._is_arranged:
            self.arrange()

    def bring_forward(self, key: str) -> None:
        side = self._side_of(key)
        if key != "graph":
            share = self._arrangements[self.mode][side][0] or _ARRANGEMENTS[Mode.DESIGN][side][0]
            self._arrangements[self.mode][side] = (share, key)
            self.arrange()

    def is_showing(self, key: str) -> bool:
        return key in self.panels and self.panels[key].isVisible()

    def set_title(self, key: str, title: str) -> None:
        dock = self.docks[self._side_of(key)]
        dock.setTabText(dock.indexOf(self.panels[key]), title)

    def set_mode(self, mode: Mode) -> None:
        focus, self.mode = QApplication.focusWidget(), mode
        self.arrange()
        if focus is not None and not focus.isVisible():
            self.focus("graph")

    def focus(self, key: str) -> None:
        """A panel with nothing to work leaves the keyboard on its tab."""
        if key in self.panels and not self.panels[key].take_focus():
            self.docks[self._side_of(key)].tabBar().setFocus(Qt.FocusReason.TabFocusReason)

    def toggle_dock(self, side: str) -> None:
        share, front = self._arrangements[self.mode][side]
        usual = _ARRANGEMENTS[self.mode][side][0] or _ARRANGEMENTS[Mode.DESIGN][side][0]
        self._arrangements[self.mode][side] = (0 if share else usual, front)
        self.arrange()

    def move_panel(self, key: str, side: str) -> None:
        self._moved[key] = side
        self._dock_panel(self.panels[key])
        self.bring_forward(key)

    def focus_next(self) -> None:
        """Moves the keyboard's focus to the graph or the next dock's tabs."""
        stops = [self.panels.get("graph"), *(self.docks[s] for s in ("right", "bottom", "left"))]
        shown = [stop for stop in stops if stop is not None and stop.isVisible()]
        focus = QApplication.focusWidget()
        now = next((i for i, stop in enumerate(shown) if focus and stop.isAncestorOf(focus)), -1)
        stop = shown[(now + 1) % len(shown)]
        if isinstance(stop, LazyPanel):
            stop.take_focus()
        else:
            stop.tabBar().setFocus(Qt.FocusReason.TabFocusReason)

    def reset(self) -> None:
        moved, self._moved = self._moved, {}
        for key in moved.keys() & self.panels.keys():
            self._dock_panel(self.panels[key])
        self._arrangements = {mode: dict(_ARRANGEMENTS[mode]) for mode in Mode}
        self.arrange()

    def remember(self) -> None:
        settings.put("window/moved_panels", self._moved)
        for mode, arrangement in self._arrangements.items():
            settings.put(f"window/{mode.name.lower()}", arrangement)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """From a dock's tabs, Tab, Down and Enter lead into the panel in front."""
        if event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent):
            dock = watched.parent()
            panel = dock.currentWidget() if isinstance(dock, QTabWidget) else None
            return (
                event.key() in _ENTERING_KEYS
                and isinstance(panel, LazyPanel)
                and panel.take_focus()
            )
        return False

    def showEvent(self, event: QShowEvent) -> None:
        if not self._is_arranged:
            self.arrange()

    def setVisible(self, visible: bool) -> None:
        self._choose_fronts()  # before any panel is shown, and so built, in vain
        super().setVisible(visible)

    def _make_dock(self) -> QTabWidget:
        dock = QTabWidget()
        dock.setMinimumSize(140, 100)
        bar = dock.tabBar()
        bar.installEventFilter(self)
        bar.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        bar.customContextMenuRequested.connect(lambda at: self._offer_moves(dock, at))
        dock.currentChanged.connect(self._note_arrangement)
        return dock

    def _side_of(self, key: str) -> str:
        side = str(self._moved.get(key))
        return side if side in self.docks else _HOMES.get(key, "bottom")

    def _dock_panel(self, panel: LazyPanel) -> None:
        order = [*_HOMES, *self.panels]
        side = self._side_of(panel.key)
        earlier = order[: order.index(panel.key)]
        place = sum(self._side_of(key) == side for key in self.panels if key in earlier)
        was_arranged, self._is_arranged = self._is_arranged, False
        self.docks[side].insertTab(place, panel, panel.title)
        self._is_arranged = was_arranged
        self._choose_fronts()

    def _choose_fronts(self) -> None:
        was_arranged, self._is_arranged = self._is_arranged, False
        for side, (share, front) in self._arrangements[self.mode].items():
            dock = self.docks[side]
            if front in self.panels and self._side_of(front) == side:
                dock.setCurrentWidget(self.panels[front])
            dock.setVisible(share > 0 and dock.count() > 0)
        self._is_arranged = was_arranged

    def arrange(self) -> None:
        self._choose_fronts()
        self._is_arranged = self.isVisible()
        left, right, bottom = (
            0 if dock.isHidden() else self._share_of(side) for side, dock in self.docks.items()
        )
        # Sizes beyond the room are scaled down in proportion, whatever the window's size.
        self.setSizes([round(1e4 * share) for share in (left, max(1 - left - right, 0.1), right)])
        self._middle.setSizes([round(1e4 * share) for share in (1 - bottom, bottom)])
        self.visibility_changed.emit()

    def _share_of(self, side: str) -> float:
        share = self._arrangements[self.mode][side][0]
        usual, front = _ARRANGEMENTS[self.mode][side]
        least = min(_LEAST_WIDTHS.get(front, 0) * theme.text_scale / max(self.width(), 1), 0.5)
        return max(share, least) if share == usual else share

    def _note_arrangement(self) -> None:
        if not self._is_arranged:
            return
        widths, heights = self.sizes(), self._middle.sizes()
        shares = {
            "left": widths[0] / max(sum(widths), 1),
            "right": widths[2] / max(sum(widths), 1),
            "bottom": heights[1] / max(sum(heights), 1),
        }
        for side, dock in self.docks.items():
            if isinstance(front := dock.currentWidget(), LazyPanel):
                self._arrangements[self.mode][side] = (round(shares[side], 3), front.key)
        self.visibility_changed.emit()

    def _offer_moves(self, dock: QTabWidget, at: QPoint) -> None:
        panel = dock.widget(dock.tabBar().tabAt(at)) or dock.currentWidget()
        assert isinstance(panel, LazyPanel)
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for side, other in self.docks.items():
            if other is not dock:
                action = menu.addAction(f"Move {panel.title} to the {side.title()}")
                action.triggered.connect(lambda _=False, to=side: self.move_panel(panel.key, to))
        menu.popup(dock.tabBar().mapToGlobal(at))


def _stored_arrangement(mode: Mode) -> dict[str, tuple[float, str]]:
    arrangement: dict[str, tuple[float, str]] = dict(_ARRANGEMENTS[mode])
    stored: dict[str, Any] = settings.get(f"window/{mode.name.lower()}", {})
    for side in arrangement:
        match stored.get(side):
            case [int() | float() as share, str() as front] if 0 <= share < 1:
                arrangement[side] = (share if share >= _SMALLEST_SHARE else 0, front)
    return arrangement
