"""Puts the canvas and the palette into the window."""

from __future__ import annotations

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from netbrew.errors import Problem
from netbrew_app.editor.canvas.actions import Actions
from netbrew_app.editor.canvas.commands import Commands
from netbrew_app.editor.canvas.edits import Edits
from netbrew_app.editor.canvas.group_commands import GroupCommands
from netbrew_app.editor.canvas.marks import Marks
from netbrew_app.editor.canvas.scene import Hit, Scene
from netbrew_app.editor.canvas.view import Canvas
from netbrew_app.editor.palette.panel import Palette
from netbrew_app.shell.window import MainWindow, Mode


class CanvasController(QObject):
    """What other parts of the window may ask of the canvas. Layers go by index in the file."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.scene = Scene(window.workspace)
        self.marks = Marks(self.scene)
        self.canvas = Canvas(self.scene, Edits(window, self.scene), self.marks)
        window.add_panel("graph", "Graph", self.canvas)
        window.add_panel("palette", "Palette", self._make_palette)
        self.commands = Commands(self.canvas)
        self.groups = GroupCommands(self.canvas)
        self.actions = Actions(window, self.canvas, self.commands, self.groups)
        self.set_thumbnails = self.marks.set_thumbnails
        self.set_tints = self.marks.set_tints
        self.set_breakpoints = self.marks.set_breakpoints
        self.canvas.opened.connect(self._open_layer)
        window.workspace.revealed.connect(self._show_problem)
        self.scene.rebuild()
        self.canvas.setFocus()

    def set_current(self, layer: int | None, backward: bool = False) -> None:
        """Marks where the debugger stands, and keeps that in view."""
        self.marks.set_current(layer, backward)
        if layer is not None:
            self.show_layer(layer)

    def add_context_action(self, action: QAction) -> None:
        """For a layer's menu. The layer is selected before the menu opens."""
        self.actions.of_other_parts.append(action)

    def show_layer(self, layer: int | None) -> None:
        self.commands.show_layer(layer)

    def _make_palette(self) -> Palette:
        palette = Palette()
        palette.chosen.connect(self.commands.add)
        palette.dragged.connect(self.canvas.carry)
        palette.dropped.connect(self.canvas.finish_gesture)
        palette.drag_cancelled.connect(self.canvas.cancel_gesture)
        palette.refused.connect(self._window.notify)
        self.commands.block_saved.connect(palette.reload)
        return palette

    def _open_layer(self, hit: Hit) -> None:
        if self.groups.open(hit):
            return
        key = "properties" if self._window.mode == Mode.DESIGN else "inspector"
        if key in self._window.panels.panels:
            self._window.show_panel(key, focus=True)

    def _show_problem(self, problem: Problem) -> None:
        if problem.layer_index is not None and self._window.workspace.net.parses:
            self.commands.show_layer(problem.layer_index, select=True)
