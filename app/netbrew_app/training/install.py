"""Adds training to the window: its commands, panels and status."""

from __future__ import annotations

import sys
from functools import cache, partial
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from netbrew_app.editor.canvas.install import CanvasController
from netbrew_app.project.controller import ProjectController
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.training.log_panel import LogPanel, RunLog
from netbrew_app.training.preferences import PreferencesDialog
from netbrew_app.training.run_actions import RunActions
from netbrew_app.training.run_controls import Transport
from netbrew_app.training.runs_panel import RunsPanel
from netbrew_app.training.status import RunStatus
from netbrew_app.training.sweep_dialog import SweepDialog
from netbrew_app.weights.fine_tuning import FineTuning
from netbrew_app.weights.weights_dialog import WeightsDialog

if TYPE_CHECKING:
    from netbrew_app.assemble import Workbench

# How long a run waits for the interpreter while the window paints. Python's own is 5 ms.
_SWITCH_SECONDS = 0.0003


def install(
    window: MainWindow, canvas: CanvasController, project: ProjectController
) -> TrainingController:
    sys.setswitchinterval(_SWITCH_SECONDS)
    training = TrainingController(window)
    Transport(window, training)
    runs = RunActions(window, project, training)
    window.add_status(RunStatus(training), stretch=1)
    window.add_panel("curves", "Curves", partial(_curves_panel, runs))
    window.add_panel("runs", "Runs", partial(RunsPanel, runs))
    window.add_panel("log", "Log", partial(LogPanel, RunLog(window, training)))
    add = partial(window.add_action, "Train")
    add("S&weep…", partial(_sweep, window, training), section="runs")
    add("&Open a Run…", runs.choose_and_open, section="runs")
    _add_fine_tuning(window, canvas, FineTuning(window, project, training))
    add("Training S&ettings…", lambda: _show(PreferencesDialog(window)), section="settings")
    return training


def _curves_panel(runs: RunActions) -> QWidget:
    from netbrew_app.curves.curves_panel import CurvesPanel  # pyqtgraph is slow to import

    return CurvesPanel(runs)


def _sweep(window: MainWindow, training: TrainingController) -> None:
    if training.gate.editor_job() is not None:
        _show(SweepDialog(window, training))


def _show(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def _add_fine_tuning(window: MainWindow, canvas: CanvasController, tuning: FineTuning) -> None:
    whole = cast("Workbench", window)  # whose data part is installed later
    dialog = cache(lambda: WeightsDialog(tuning, whole.data.replace_classifier))
    tuning.report_wanted.connect(lambda: dialog().present())
    add = partial(window.add_action, "Train", section="weights")
    add("&Load Weights…", tuning.choose_and_load, shortcut="Ctrl+Shift+O")
    report = add("L&ist the Loaded Weights", tuning.report_wanted.emit)
    space, freezer = window.workspace, tuning.freezer
    freezing = {
        frozen: window.add_action(
            "Layer",
            text,
            partial(freezer.set_selection_frozen, frozen),
            section="freezing",
            icon="snowflake" if frozen else None,
        )
        for frozen, text in ((True, "Free&ze Weights"), (False, "&Unfreeze Weights"))
    }

    def enable() -> None:
        report.setEnabled(tuning.loaded is not None)
        for frozen, action in freezing.items():
            action.setEnabled(bool(freezer.candidates(space.selection.layers, frozen)))

    for action in freezing.values():
        canvas.add_context_action(action)
    for signal in (space.selection_changed, space.analysed, tuning.adopted):
        signal.connect(enable)
    enable()
