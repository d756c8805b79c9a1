"""Adds the Curves panel, and Find a Rate."""

from PySide6.QtWidgets import QWidget

from netbrew_app.shell.window import MainWindow
from netbrew_app.training.run_actions import RunActions


def install(window: MainWindow, runs: RunActions) -> None:
    def make_panel() -> QWidget:
        from netbrew_app.curves.curves_panel import CurvesPanel  # pyqtgraph is slow to import

        return CurvesPanel(runs)

    def find_rate() -> None:
        from netbrew_app.curves.rate_dialog import RateDialog

        if runs.training.active:
            window.notify("Find a Rate needs the processor to itself. Stop the run first.")
        elif (job := runs.training.gate.editor_job()) is not None:
            RateDialog(window, runs.training, job.plan).open()

    window.add_panel("curves", "Curves", make_panel)
    window.add_action("Train", "&Find a Rate…", find_rate, section="runs")
