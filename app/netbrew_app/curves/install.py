"""Adds the Curves panel."""

from PySide6.QtWidgets import QWidget

from netbrew_app.shell.window import MainWindow
from netbrew_app.training.run_actions import RunActions


def install(window: MainWindow, runs: RunActions) -> None:
    def make_panel() -> QWidget:
        from netbrew_app.curves.curves_panel import CurvesPanel  # pyqtgraph is slow to import

        return CurvesPanel(runs)

    window.add_panel("curves", "Curves", make_panel)
