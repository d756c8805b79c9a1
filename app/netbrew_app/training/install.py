"""Adds training to the window: its commands, panels and status."""

from __future__ import annotations

import sys
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog

from netbrew_app.project.controller import ProjectController
from netbrew_app.shell.menus import LAST
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.training.log_panel import LogPanel, RunLog
from netbrew_app.training.preferences import PreferencesDialog
from netbrew_app.training.run_actions import RunActions
from netbrew_app.training.run_controls import RunControls
from netbrew_app.training.runs_panel import RunsPanel
from netbrew_app.training.status import RunStatus
from netbrew_app.training.sweep_dialog import SweepDialog

# How long a run waits for the interpreter while the window paints. Python's own is 5 ms.
_SWITCH_SECONDS = 0.0003


def install(window: MainWindow) -> TrainingController:
    sys.setswitchinterval(_SWITCH_SECONDS)
    training = TrainingController(window)
    RunControls(window, training)
    window.add_status(RunStatus(training), stretch=1)
    window.add_action(
        "Train", "Training S&ettings…", lambda: _show(PreferencesDialog(window)), section=LAST
    )
    return training


def install_runs(
    window: MainWindow, project: ProjectController, training: TrainingController
) -> RunActions:
    runs = RunActions(window, project, training)
    window.add_panel("runs", "Runs", partial(RunsPanel, runs))
    window.add_panel("log", "Log", partial(LogPanel, RunLog(window, training)))
    add = partial(window.add_action, "Train", section="runs")
    add("S&weep…", partial(_sweep, runs))
    add("&Open a Run…", runs.choose_and_open)
    return runs


def _sweep(runs: RunActions) -> None:
    if runs.training.gate.editor_job() is not None:
        _show(SweepDialog(runs.sweeps))


def _show(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
