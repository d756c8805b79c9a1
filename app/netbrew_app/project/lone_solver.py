"""Brings a net to a solver that opened without one."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog

from netbrew.errors import NetbrewError
from netbrew.project.inline_net import has_inline_net, move_net_out
from netbrew.project.opening import open_net
from netbrew.project.solver_link import named_net, point_solver_at
from netbrew.util.files import relative_path, same_file
from netbrew_app.project.saving import Saver
from netbrew_app.shell.window import MainWindow

_INLINE = (
    "The net is written inside this solver. It trains as it is; to see and edit it as a graph, "
    "give it a file of its own."
)
_MISSING = "The net that this solver trains was not found."
_FOUND = "The solver now names a net that exists."


class LoneSolver(QObject):
    def __init__(self, window: MainWindow, saver: Saver) -> None:
        super().__init__(window)
        self._window, self._workspace, self._saver = window, window.workspace, saver
        self._offered: Path | None = None
        self._workspace.changed.connect(self._follow)

    def explain(self) -> None:
        self._window.show_panel("solver")
        if has_inline_net(self._workspace.solver):
            self._window.notify(_INLINE, offers={"Move the Net Out": self._move_net_out})
        else:
            self._window.show_panel("problems")
            self._window.notify(_MISSING, "warning", {"Locate…": self._locate})

    def _move_net_out(self) -> None:
        with self._workspace.attempt("Move the Net Out"):
            move_net_out(self._workspace.solver, self._workspace.net)

    def _follow(self) -> None:
        """The path may also be put right by hand, in the form or the text."""
        solver = self._workspace.solver
        path = named_net(solver) if self._saver.project.is_only_solver else None
        if path is not None and (same_file(path, solver.path) or not path.is_file()):
            path = None
        if path != self._offered:
            self._offered = path
            self._window.banner.withdraw(_FOUND)
            if path is not None:
                self._window.banner.withdraw(_MISSING)
                self._window.notify(_FOUND, offers={"Open the Net": partial(self._take, path)})

    def _locate(self) -> None:
        folder = str(self._workspace.solver.solver_definition().folder or "")
        kinds = "Nets (*.prototxt *.pbtxt *.pt);;All files (*)"
        if chosen := QFileDialog.getOpenFileName(self._window, "Choose the Net", folder, kinds)[0]:
            self._take(Path(chosen))
        else:
            self.explain()

    def _take(self, path: Path) -> None:
        space, solver = self._workspace, self._workspace.solver
        if solver.path is None or not self._saver.project.is_only_solver:
            self._window.notify("The editor has a net by now. Use File > Open for another.")
            return
        try:
            net = open_net(path)
        except NetbrewError as error:
            self._window.notify(error, offers={"Locate…": self._locate})
            return
        with self._saver.keeping_solver_edits():
            space.load(net, solver)
        if not same_file(named_net(solver), path):
            with space.attempt("Point the Solver at the Net"):
                point_solver_at(solver, relative_path(path, solver.path.parent))
        space.reanalyse()
