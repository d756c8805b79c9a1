"""The shell that the parts of the window install themselves into."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QMimeData, Qt, QTimer, Signal
from PySide6.QtGui import (
    QAction,
    QActionGroup,
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QKeySequence,
)
from PySide6.QtWidgets import QMainWindow, QMenu, QToolButton, QVBoxLayout, QWidget

from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew_app.shell.menus import LAST, Menus
from netbrew_app.shell.panels import Content, Mode, PanelArea
from netbrew_app.shell.workspace import Workspace
from netbrew_app.widgets import settings
from netbrew_app.widgets.background import Task, TaskProgress, cancel_tasks
from netbrew_app.widgets.banner import Banner, Offers
from netbrew_app.widgets.buttons import Segmented
from netbrew_app.widgets.keys import localised, sequence
from netbrew_app.widgets.labels import plain_tooltip
from netbrew_app.widgets.theme import TEXT_SIZES, theme

__all__ = ["MainWindow", "Mode"]

_NEWER_SETTINGS = (
    "Your settings are from a newer Netbrew, so this one neither uses nor changes them. "
    "Upgrade to get them back."
)

Shortcut = str | QKeySequence.StandardKey | list[str]


class MainWindow(QMainWindow):
    mode_changed = Signal(object)
    panels_changed = Signal()  # some panel may have come into view or left it
    closing = Signal()  # every close guard has agreed

    def __init__(self) -> None:
        theme.restore()
        super().__init__()
        self.workspace = Workspace(self)
        self.menus = Menus(self)
        self.panels = PanelArea()
        self._close_guards: list[Callable[[], bool]] = []
        self._drop_handlers: list[Callable[[list[Path]], bool]] = []
        centre = QWidget()
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.panels)
        self.setCentralWidget(centre)
        self.banner = Banner(centre)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setContentsMargins(6, 0, 6, 0)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setAcceptDrops(True)
        self._add_switches()
        self._add_own_actions()
        self.panels.visibility_changed.connect(self.panels_changed)
        self.banner.focus_released.connect(partial(self.panels.focus, "graph"))
        self.workspace.refused.connect(self._show_refusal)
        self.workspace.history_changed.connect(self.banner.withdraw_complaint)
        self.mode_switch.chosen.connect(self.banner.withdraw_complaint)
        self._restore_geometry()
        if settings.are_from_newer_release():
            # Later, since opening the first project clears the banner.
            QTimer.singleShot(0, self, partial(self.notify, _NEWER_SETTINGS, "warning"))

    # Panels

    def add_panel(self, key: str, title: str, content: Content) -> None:
        """`content` is a widget, or a function that makes it when it is first shown."""
        self.panels.add(key, title, content)
        if key == "graph":
            self.banner.float_over(self.panels.panels[key])
        action = self._panel_menu.addAction(title)
        action.triggered.connect(lambda: self.show_panel(key, focus=True))

    def panel(self, key: str) -> QWidget:
        return self.panels.panels[key].content

    def show_panel(self, key: str, *, focus: bool = False) -> None:
        self.panels.bring_forward(key)
        if focus:
            self.panels.focus(key)

    def is_panel_visible(self, key: str) -> bool:
        return self.panels.is_showing(key)

    @property
    def mode(self) -> Mode:
        return self.panels.mode

    def set_mode(self, mode: Mode) -> None:
        self.mode_switch.set_value(mode)
        if mode != self.mode:
            self.panels.set_mode(mode)
            self.mode_changed.emit(mode)

    # Actions, messages and long work

    def add_action(
        self,
        menu: str,
        text: str,
        slot: Callable[[], object],
        *,
        shortcut: Shortcut | None = None,
        icon: str | None = None,
        toolbar: bool = False,
        section: str = "",
        checkable: bool = False,
        tip: str = "",
    ) -> QAction:
        action = QAction(text, self, checkable=checkable)
        action.triggered.connect(self.banner.withdraw_complaint)  # the user has moved on
        action.triggered.connect(lambda: slot())
        if isinstance(shortcut, QKeySequence.StandardKey):
            action.setShortcuts(shortcut)
        elif shortcut:
            keys = [shortcut] if isinstance(shortcut, str) else shortcut
            action.setShortcuts([sequence(key) for key in keys])
        if icon:
            action.setIcon(theme.icon(icon))
        key_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        hint = tip or action.iconText()
        action.setToolTip(plain_tooltip(f"{hint} ({key_text})" if key_text else hint))
        self.menus.place(menu, section, action)
        if toolbar:
            self.menus.place_tool(menu, action)
        return action

    def add_menu(self, menu: str, title: str, *, section: str = "") -> QMenu:
        submenu = QMenu(title, self)
        self.menus.place(menu, section, submenu)
        return submenu

    def add_status(self, widget: QWidget, *, right: bool = False, stretch: int = 0) -> None:
        if right:
            self.statusBar().addPermanentWidget(widget, stretch)
        else:
            self.statusBar().addWidget(widget, stretch)

    def notify(
        self, message: str | NetbrewError, severity: str = "", offers: Offers | None = None
    ) -> None:
        """Errors, warnings and messages with buttons (`offers`) stay until the user acts."""
        severity = severity or ("error" if isinstance(message, NetbrewError) else "note")
        passing = severity in ("note", "success") and not offers
        self.banner.say(str(message), severity, offers or {}, passing=passing)

    def run_task(
        self, title: str, work: Callable[[Task], Any], done: Callable[[Any], object] | None = None
    ) -> Task:
        """Starts `work` with progress in the status bar. A NetbrewError goes to the banner."""
        task = Task(work, self)
        self.add_status(TaskProgress(title, task), right=True)
        if done is not None:
            task.succeeded.connect(done)
        task.failed.connect(self.notify)
        task.start()
        return task

    # Closing and dropping

    def add_close_guard(self, guard: Callable[[], bool]) -> None:
        """A guard that returns False keeps the window open."""
        self._close_guards.append(guard)

    def add_drop_handler(self, handler: Callable[[list[Path]], bool]) -> None:
        """Handlers are tried, the latest first, until one returns True for taking the files."""
        self._drop_handlers.append(handler)

    def open_dropped(self, paths: list[Path]) -> None:
        try:
            if not any(handler(paths) for handler in reversed(self._drop_handlers)):
                self.notify(f'"{paths[0].name}" is not a kind of file that Netbrew opens.', "error")
        except NetbrewError as error:
            self.notify(error)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(_local_paths(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := _local_paths(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            # A handler may ask questions, and the file manager waits until the drop returns.
            QTimer.singleShot(0, self, partial(self.open_dropped, paths))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not all(guard() for guard in self._close_guards):
            event.ignore()
            return
        tasks = cancel_tasks(self)
        self.panels.remember()
        settings.put("window/geometry", bytes(self.saveGeometry().data()).hex())
        self.hide()  # a task may be inside the compiler, which cannot be left at once
        self.closing.emit()
        for task in tasks:
            task.wait()
        event.accept()

    # The shell's own controls

    def _add_switches(self) -> None:
        self.phase_switch = Segmented({"TRAIN": TRAIN, "TEST": TEST})
        self.phase_switch.setToolTip(
            localised("The phase whose layers and shapes are shown (Ctrl+T)")
        )
        self.phase_switch.chosen.connect(self._choose_phase)
        self.workspace.phase_changed.connect(self._show_phase)
        self.mode_switch = Segmented({mode.value: mode for mode in Mode})
        self.mode_switch.setToolTip(
            localised("Arrange the panels for a job (Ctrl+1, Ctrl+2, Ctrl+3)")
        )
        self.mode_switch.chosen.connect(self.set_mode)
        self.menus.add_switches(self.phase_switch, self.mode_switch)

    def _add_own_actions(self) -> None:
        self.add_action("File", "&Quit", self.close, shortcut="Ctrl+Q", section=LAST)
        stack = self.workspace.undo_stack
        edit = partial(self.add_action, "Edit", toolbar=True, section="history")
        self.undo_action = edit("&Undo", stack.undo, shortcut="Ctrl+Z", icon="undo")
        self.redo_action = edit(
            "&Redo", stack.redo, shortcut=["Ctrl+Shift+Z", "Ctrl+Y"], icon="redo"
        )
        self.workspace.history_changed.connect(self._show_history)
        self._show_history()

        view = partial(self.add_action, "View")
        for number, mode in enumerate(Mode, 1):
            view(f"&{mode.value}", partial(self.set_mode, mode), shortcut=f"Ctrl+{number}")
        view("Switch TRAIN/TEST &Phase", self._switch_phase, shortcut="Ctrl+T", section="phase")
        self._panel_menu = self.add_menu("View", "P&anels", section=LAST)
        for side, key in (("left", "Ctrl+["), ("right", "Ctrl+]"), ("bottom", "Ctrl+J")):
            toggle = partial(self.panels.toggle_dock, side)
            view(f"Show or Hide &{side.title()} Dock", toggle, shortcut=key, section=LAST)
        view("Fo&cus Next Dock", self.panels.focus_next, shortcut="Ctrl+`", section=LAST)
        focus = view("Focus Messa&ge", self._focus_message, shortcut="Ctrl+M", section=LAST)
        focus.triggered.disconnect(self.banner.withdraw_complaint)
        view("R&eset Arrangement", self.panels.reset, section=LAST)
        self.dark_action = view("Dar&k Theme", self._switch_theme, checkable=True, section=LAST)
        self.dark_action.setChecked(theme.is_dark)
        self.text_size_menu = self.add_menu("View", "Text Si&ze", section=LAST)
        sizes = QActionGroup(self)
        for percent in TEXT_SIZES:
            action = self.text_size_menu.addAction(
                f"{percent}%", partial(self._set_text_size, percent)
            )
            action.setCheckable(True)
            action.setChecked(percent / 100 == theme.text_scale)
            sizes.addAction(action)

    def _set_text_size(self, percent: int) -> None:
        theme.set_text_size(percent)
        settings.put("theme/text_size", percent)
        self.panels.arrange()

    def _restore_geometry(self) -> None:
        stored = QByteArray.fromHex(settings.get("window/geometry", "").encode())
        if not self.restoreGeometry(stored):
            room = self.screen().availableSize()
            self.resize(min(room.width(), 1600), min(room.height(), 1000))
            if room.width() <= 1600:
                self.setWindowState(Qt.WindowState.WindowMaximized)

    def _show_history(self) -> None:
        stack = self.workspace.undo_stack
        for action, verb, step, possible in (
            (self.undo_action, "&Undo", stack.undoText(), stack.canUndo()),
            (self.redo_action, "&Redo", stack.redoText(), stack.canRedo()),
        ):
            action.setText(f"{verb} {step[:60].replace('&', '&&')}".strip())
            action.setEnabled(possible)

    def _show_refusal(self, error: NetbrewError) -> None:
        text = str(error)
        self.banner.say(
            "L" + text[1:] if text.startswith("layer ") else text, "warning", {}, passing=True
        )

    def _focus_message(self) -> None:
        """Takes the keyboard to the banner's first offer, or to the button that dismisses it."""
        buttons = [*self.banner.buttons.values(), *self.banner.findChildren(QToolButton)]
        if self.banner.isVisible():
            buttons[0].setFocus(Qt.FocusReason.TabFocusReason)

    def _choose_phase(self, phase: int) -> None:
        self.workspace.phase = phase

    def _switch_phase(self) -> None:
        self.workspace.phase = TRAIN if self.workspace.phase == TEST else TEST

    def _show_phase(self) -> None:
        self.phase_switch.set_value(self.workspace.phase)

    def _switch_theme(self) -> None:
        theme.apply(dark=self.dark_action.isChecked())
        settings.put("theme/dark", theme.is_dark)


def _local_paths(mime: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in mime.urls() if url.isLocalFile()]
