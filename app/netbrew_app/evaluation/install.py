"""Adds the Evaluation and Predict panels, and takes dropped pictures and tensors."""

import math
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from netbrew.data.importing.csv_layout import is_picture_name
from netbrew.model.samples import is_tensor
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew_app.inspector.controller import Inspector
from netbrew_app.shell.window import MainWindow, Mode
from netbrew_app.training.controller import TrainingController


def install(window: MainWindow, training: TrainingController, inspector: Inspector) -> None:
    # The panels' modules are imported when they are first shown, so that the window opens quickly.
    def make_evaluation() -> QWidget:
        from netbrew_app.evaluation.evaluation_panel import EvaluationPanel

        panel = EvaluationPanel(window, training)
        panel.chosen.connect(inspector.show_sample)
        return panel

    def make_predict() -> QWidget:
        from netbrew_app.evaluation.predict_panel import PredictPanel

        panel = PredictPanel(window, training)
        panel.inspected.connect(inspector.show_input)
        return panel

    for key, title, make, command, shortcut in (
        ("evaluation", "Evaluation", make_evaluation, "&Evaluate", "Ctrl+Shift+E"),
        ("predict", "Predict", make_predict, "&Predict", "Ctrl+Shift+P"),
    ):
        window.add_panel(key, title, make)
        show = partial(window.show_panel, key, focus=True)
        window.add_action("Data", command, show, shortcut=shortcut, section="panels")
    window.add_drop_handler(partial(_take_samples, window))
    training.started.connect(lambda _: _offer_boundary(window, training))


def _take_samples(window: MainWindow, paths: list[Path]) -> bool:
    if paths[0].is_dir() or not (is_picture_name(paths[0].name) or is_tensor(paths[0])):
        return False
    window.show_panel("predict")
    panel: Any = window.panel("predict")
    panel.open(*paths)
    return True


def _offer_boundary(window: MainWindow, training: TrainingController) -> None:
    """A net with two inputs is best watched by its decision boundary."""
    reports = window.workspace.analysis_of(TRAIN).layers
    shape = next((each.top_shapes[0] for each in reports if each.is_source), None)
    is_plane = shape is not None and math.prod(shape[1:]) == 2
    if is_plane and window.mode is Mode.TRAIN and not training.is_elsewhere:
        window.show_panel("predict")
