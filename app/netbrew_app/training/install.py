"""Adds training to the window: its commands, panels and status."""

from __future__ import annotations

import sys
from functools import partial

from PySide6.QtWidgets import QWidget

from netbrew_app.project.controller import ProjectController
from netbrew_app.training.controller import TrainingController
from netbrew_app.training.log_panel import LogPanel, RunLog
from netbrew_app.training.preferences import PreferencesDialog
from netbrew_app.training.run_actions import RunActions
from netbrew_app.training.runs_panel import RunsPanel
from netbrew_app.training.status import RunStatus
from netbrew_app.training.transport import Transport
from netbrew_app.window import MainWindow

# How long a run waits for the interpreter while the window paints. Python's own is 5 ms.
_SWITCH_SECONDS = 0.0003


def install(window: MainWindow, project: ProjectController) -> TrainingController:
    sys.setswitchinterval(_SWITCH_SECONDS)
    training = TrainingController(window)
    Transport(window, training)
    runs = RunActions(window, project, training)
    window.add_status(RunStatus(training), stretch=1)
    window.add_panel("curves", "Curves", partial(_curves_panel, runs))
    window.add_panel("runs", "Runs", partial(RunsPanel, runs))
    window.add_panel("log", "Log", partial(LogPanel, RunLog(window, training)))
    add = partial(window.add_action, "Train")
    add("&Open a Run…", runs.choose_and_open, section="runs")
    add("Training S&ettings…", lambda: PreferencesDialog(window).exec(), section="settings")
    return training


def _curves_panel(runs: RunActions) -> QWidget:
    from netbrew_app.training.curves_panel import CurvesPanel  # pyqtgraph is slow to import

    return CurvesPanel(runs)
