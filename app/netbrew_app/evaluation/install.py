"""Adds the Evaluation and Predict panels, and takes dropped pictures."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from netbrew.data.importing.csv_layout import is_picture_name
from netbrew_app.inspector.controller import Inspector
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController


def install(window: MainWindow, training: TrainingController, inspector: Inspector) -> None:
    # The panels' modules are imported when they are first shown, so that the window opens quickly.
    def make_evaluation() -> QWidget:
        from netbrew_app.evaluation.evaluation_panel import EvaluationPanel

        panel = EvaluationPanel(training)
        panel.chosen.connect(inspector.show_sample)
        return panel

    def make_predict() -> QWidget:
        from netbrew_app.evaluation.predict_panel import PredictPanel

        panel = PredictPanel(window.workspace, training)
        panel.inspected.connect(inspector.show_input)
        return panel

    for key, title, make, command, shortcut in (
        ("evaluation", "Evaluation", make_evaluation, "&Evaluate", "Ctrl+Shift+E"),
        ("predict", "Predict", make_predict, "&Predict", "Ctrl+Shift+P"),
    ):
        window.add_panel(key, title, make)
        show = partial(window.show_panel, key, focus=True)
        window.add_action("Data", command, show, shortcut=shortcut, section="panels")
    window.add_drop_handler(partial(_take_picture, window))


def _take_picture(window: MainWindow, paths: list[Path]) -> bool:
    if not is_picture_name(paths[0].name) or paths[0].is_dir():
        return False
    window.show_panel("predict")
    panel: Any = window.panel("predict")
    panel.open(paths[0])
    return True
