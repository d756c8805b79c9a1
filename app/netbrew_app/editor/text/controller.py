"""Adds the prototxt panel to the window."""

from functools import partial

from PySide6.QtCore import QObject

from netbrew.errors import Problem, errors_among
from netbrew_app.editor.text.panel import TextPanel
from netbrew_app.shell.window import MainWindow


class TextController(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        window.add_panel("prototxt", "Prototxt", lambda: TextPanel(window.workspace))
        window.add_action(
            "Edit", "Find in Te&xt", self._find, shortcut="Ctrl+Shift+F", section="net"
        )
        replace = partial(self._find, replacing=True)
        window.add_action("Edit", "Replace in T&ext", replace, shortcut="Ctrl+H", section="net")
        window.workspace.revealed.connect(self._reveal)
        window.workspace.loaded.connect(self._show_if_broken)

    @property
    def panel(self) -> TextPanel:
        panel = self._window.panel("prototxt")
        assert isinstance(panel, TextPanel)
        return panel

    def show_line(self, problem: Problem) -> None:
        self.panel.reveal(problem)
        self._window.show_panel("prototxt", focus=True)

    def _find(self, *, replacing: bool = False) -> None:
        self._window.show_panel("prototxt")
        self.panel.begin_find(replacing=replacing)

    def _reveal(self, problem: Problem) -> None:
        workspace = self._window.workspace
        if workspace.net.parses and workspace.solver.parses:
            self.panel.reveal(problem)
        else:  # only the text can put it right
            self.show_line(problem)

    def _show_if_broken(self) -> None:
        net = self._window.workspace.net
        if not net.parses:
            self.show_line(errors_among(net.definition().problems)[0])
