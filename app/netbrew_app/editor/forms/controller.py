"""Adds the properties and solver panels, and the offer to upgrade an old net."""

from functools import partial

from PySide6.QtCore import QObject

from netbrew.errors import Problem
from netbrew_app.editor.fixes import upgrade_net
from netbrew_app.editor.forms.properties import PropertiesPanel
from netbrew_app.editor.forms.solver_form import SolverPanel
from netbrew_app.shell.window import MainWindow

_OLD_FORMAT = "This net is in Caffe's old format. It works as it is."


class UpgradeOffer(QObject):
    """A V1 net opens as it is, and is rewritten only when the user says so."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._workspace = window, window.workspace
        self._upgrade = partial(upgrade_net, window.workspace)
        self.action = window.add_action("Edit", "Up&grade Old Format", self._upgrade, section="net")
        window.workspace.loaded.connect(self._offer)
        window.workspace.analysed.connect(self._follow)
        self._follow()

    def _offer(self) -> None:
        if self._workspace.net.is_legacy:
            self._window.notify(_OLD_FORMAT, offers={"Upgrade": self._upgrade})

    def _follow(self) -> None:
        net = self._workspace.net
        self.action.setEnabled(net.is_legacy or self._workspace.layer(None) is not None)
        if not net.is_legacy:
            self._window.banner.withdraw(_OLD_FORMAT)


class FormsController(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.upgrade_offer = UpgradeOffer(window)
        window.add_panel("properties", "Properties", partial(PropertiesPanel, window.workspace))
        window.add_panel("solver", "Solver", partial(SolverPanel, window.workspace))
        window.workspace.revealed.connect(self._reveal)

    def _reveal(self, problem: Problem) -> None:
        workspace = self._window.workspace
        is_solvers = problem in workspace.solver_problems
        if is_solvers or (workspace.net.parses and problem.layer_index is not None):
            key = "solver" if is_solvers else "properties"
            self._window.show_panel(key)
            panel = self._window.panel(key)
            if problem.field and isinstance(panel, PropertiesPanel | SolverPanel):
                panel.form.scroll_to(problem.field)
