"""Adds the problems list and the table of layers to the window."""

from functools import partial

from PySide6.QtCore import QObject, QTimer

from netbrew_app.editor.reports.layer_table import LayerTable
from netbrew_app.editor.reports.problems import SETTLE_MS, ProblemsPanel, as_listed
from netbrew_app.shell.window import MainWindow


class ReportsController(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._visited = -1
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._settle.timeout.connect(self._count_problems)
        window.add_panel("problems", "Problems", self._make_problems)
        window.add_panel("layers", "Layers", partial(LayerTable, window.workspace))
        window.add_action("Edit", "&Next Problem", self._next_problem, shortcut="F8", section="net")
        window.workspace.analysed.connect(self._settle.start)

    def _make_problems(self) -> ProblemsPanel:
        panel = ProblemsPanel(self._window.workspace)
        panel.list.line_wanted.connect(self._show_text)
        return panel

    def _show_text(self) -> None:
        self._window.show_panel("prototxt", focus=True)

    def _count_problems(self) -> None:
        listed = as_listed(self._window.workspace.problems)
        count = sum(problem.severity != "note" for problem in listed)
        self._window.panels.set_title("problems", f"Problems ({count})" if count else "Problems")

    def _next_problem(self) -> None:
        problems = self._window.workspace.problems
        if not problems:
            self._window.notify("The net and the solver have no problems.", "success")
            return
        self._visited = (self._visited + 1) % len(problems)
        self._window.workspace.reveal(problems[self._visited])
