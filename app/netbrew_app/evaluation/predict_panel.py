"""The Predict panel: what the current model makes of a picture or a sketch."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QImage, QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from netbrew.blob import Shape, format_shape
from netbrew.data.fitting import fitted, picture_shape
from netbrew.data.images import IMAGE_SUFFIXES
from netbrew.data.preprocessing import Preprocessing
from netbrew.errors import NetbrewError
from netbrew.model.model import Model
from netbrew.tasks.base import Prediction
from netbrew_app.data.bar_list import BarList
from netbrew_app.data.pictures import is_picture, to_image
from netbrew_app.evaluation.evaluation_panel import DIVERGED
from netbrew_app.evaluation.preprocessing_form import PreprocessingForm
from netbrew_app.evaluation.sketch_pad import PictureBox, SketchPad, has_dark_ground
from netbrew_app.shell.workspace import Workspace
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets.background import Latest
from netbrew_app.widgets.labels import ElidedLabel, EmptyHint, plain_label, set_role

_SHOWN = 5
_PREVIEW = 400
_UNKNOWN = "The model does not say how its inputs were prepared, so set that below. Now"


@dataclass(frozen=True)
class _Outcome:
    prediction: Prediction
    preview: QImage | None  # of a file


class PredictPanel(QStackedWidget):
    inspected = Signal(object, str, object)  # the inputs by blob, a title, and the class names

    def __init__(self, workspace: Workspace, training: TrainingController) -> None:
        super().__init__()
        self.prediction: Prediction | None = None
        self._workspace = workspace
        self._training = training
        self._model: Model | None = None
        self._file: Path | None = None
        self._job = Latest(self)
        self._job.failed.connect(self._show_failure)
        self.hint = EmptyHint("", "Try Again", self._prepare)
        self.pad, self.received = SketchPad(), PictureBox("")
        self.pad_title, self.received_title = ElidedLabel(role="muted"), ElidedLabel(role="muted")
        self.invert = QCheckBox("Invert")
        self.invert.setToolTip(
            "Swap light and dark, as for dark ink when the data is light on dark"
        )
        self.clear_button, self.inspect_button = QPushButton("Clear"), QPushButton("Inspect")
        self.inspect_button.setToolTip("Send this input through the inspector")
        self.answers = BarList("Prediction", padding=11)
        self.answers.setSelectionMode(BarList.SelectionMode.NoSelection)
        self.output = PictureBox("")
        self.status = plain_label(role="muted", wrap=True)
        self.form = PreprocessingForm()
        self.addWidget(self.hint)
        self.addWidget(self._body())
        self.pad.drawn.connect(self._take_sketch)
        self.invert.toggled.connect(self._predict)
        self.form.changed.connect(self._predict)
        self.clear_button.clicked.connect(self.clear)
        self.inspect_button.clicked.connect(self._inspect)
        training.model_changed.connect(self._on_new_model)
        self.clear()

    def showEvent(self, event: QShowEvent) -> None:
        if self._model is None:
            self._prepare()

    def open(self, file: Path) -> None:
        self._file = file
        self.pad.show_picture(None)
        self.pad_title.setText(file.name)
        self._predict()

    def choose_file(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in IMAGE_SUFFIXES)
        kinds = f"Images ({patterns});;All files (*)"
        if path := QFileDialog.getOpenFileName(self, "Choose a picture", "", kinds)[0]:
            self.open(Path(path))

    def clear(self) -> None:
        self._file = None
        self.pad.show_picture(None)
        self.pad_title.setText("Picture or sketch")
        self._show_nothing()
        self._predict()

    def _body(self) -> QWidget:
        pictures = QGridLayout()
        pictures.setHorizontalSpacing(12)
        pairs = ((self.pad, self.pad_title), (self.received, self.received_title))
        for column, (box, title) in enumerate(pairs):
            title.setAlignment(Qt.AlignmentFlag.AlignCenter)
            box.setFixedHeight(176)
            pictures.addWidget(box, 0, column)
            pictures.addWidget(title, 1, column)
            pictures.setColumnStretch(column, 1)
        self.received_title.setText("As the net receives it")
        choose = QPushButton("Open…")
        choose.clicked.connect(self.choose_file)
        buttons = QHBoxLayout()
        for widget in (choose, self.clear_button, self.invert):
            buttons.addWidget(widget)
        buttons.addStretch()
        buttons.addWidget(self.inspect_button)
        body = QWidget()
        layout = QVBoxLayout(body)
        layout.setContentsMargins(12, 12, 12, 12)
        layout.setSpacing(10)
        layout.addLayout(pictures)
        layout.addLayout(buttons)
        for part in (self.answers, self.output, self.status, self.form):
            layout.addWidget(part)
        layout.addStretch()
        scroll = QScrollArea(widgetResizable=True)
        scroll.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        body.setMaximumWidth(480)
        scroll.setWidget(body)
        return scroll

    # The model

    def _on_new_model(self) -> None:
        self._job.cancel()
        self._model = None
        self._show_nothing()
        if self.isVisible():
            self._prepare()

    def _prepare(self) -> None:
        model = self._training.model
        self.setCurrentWidget(self.hint)
        self.hint.button.hide()
        if model is None:
            self.hint.set_text(
                "Train the net or load weights. Then drop a picture here, or draw one."
            )
        elif not model.trained:
            self.hint.set_text(DIVERGED)
        else:
            self.hint.set_text("Preparing the net…")
            shape = self._workspace.sample_shape
            self._job.request(lambda _: _prepared(model, shape), self._take_model)

    def _take_model(self, made: tuple[Model, bool]) -> None:
        self._model, self.pad.is_dark = made
        self.form.setVisible(self._model.preprocessing is None)
        self.form.suit(self._model.input_shape[0])
        self.setCurrentIndex(1)
        self._predict()

    # Predicting

    def _take_sketch(self) -> None:
        self._file = None
        self.pad_title.setText("Sketch")
        self._predict()

    def _predict(self) -> None:
        model = self._model
        if model is None:
            return
        self._job.cancel()
        preprocessing, names = model.preprocessing or Preprocessing(model.input_shape), None
        try:
            if model.preprocessing is None:
                preprocessing, names = self.form.applied_to(preprocessing), self.form.class_names()
        except NetbrewError as error:
            self._show_failure(error)
            return
        origin = "As in training" if model.preprocessing else _UNKNOWN
        self._set_status(f"{origin}: {preprocessing.summary()}.\nWeights: {model.title}", "muted")
        picture = self.pad.sketch() if self.pad.has_sketch else self._file
        if picture is None:
            return
        inverts = self.invert.isChecked()
        self._job.request(lambda _: _run(model, preprocessing, names, picture, inverts), self._show)

    def _show(self, outcome: _Outcome) -> None:
        prediction = self.prediction = outcome.prediction
        if outcome.preview is not None:
            self.pad.show_picture(outcome.preview)
        self.received.show_image(to_image(prediction.received))
        self.inspect_button.setEnabled(True)
        self.output.setVisible(is_map := is_picture(prediction.output.shape))
        self.answers.setVisible(not is_map)
        if is_map:
            self.output.show_image(to_image(prediction.output))
            self.output.setToolTip(f"The net's output, {format_shape(prediction.output.shape)}")
            return
        top = prediction.top(_SHOWN)
        if prediction.is_probabilities:
            self.answers.set_bars((name, f"{p:.1%}", np.nan_to_num(p)) for name, p in top)
        else:
            self.answers.set_bars((name, f"{value:.6g}", 0) for name, value in top)
        self.answers.setFixedHeight(len(top) * self.answers.sizeHintForRow(0) + 2)

    def _show_nothing(self) -> None:
        self.prediction = None
        self.received.show_image(None)
        self.answers.hide()
        self.output.hide()
        self.inspect_button.setEnabled(False)

    def _show_failure(self, error: NetbrewError) -> None:
        self._show_nothing()
        self.hint.set_text(str(error))
        self.hint.button.show()
        self._set_status(str(error), "error")

    def _set_status(self, text: str, role: str) -> None:
        self.status.setText(text)
        set_role(self.status, role)

    def _inspect(self) -> None:
        if self.prediction is not None and self._model is not None:
            inputs = {next(iter(self._model.deploy.inputs)): self.prediction.received}
            self.inspected.emit(inputs, self.pad_title.text(), self.prediction.names)


def _prepared(model: Model, sample_shape: Shape | None) -> tuple[Model, bool]:
    """With whether its pictures have a dark ground."""
    model = model.replace(sample_shape=sample_shape)
    (model.preprocessing or Preprocessing(model.input_shape)).require_pictures()
    model.prepare()
    data = model.deploy.data_layer
    if data is None or not data.sample_count:
        return model, model.input_shape[0] == 1
    return model, has_dark_ground(data.raw_sample(0)[0])


def _run(
    model: Model,
    preprocessing: Preprocessing,
    names: list[str] | None,
    picture: Path | bytes,
    inverts: bool,
) -> _Outcome:
    pixels = preprocessing.pixels(picture)
    prediction = model.predict(preprocessing.values(255 - pixels if inverts else pixels))
    if names:
        prediction = replace(prediction, names=names)
    if isinstance(picture, bytes):
        return _Outcome(prediction, None)
    size = np.array(picture_shape(picture)[1:])
    height, width = np.maximum(size * min(_PREVIEW / size.max(), 1), 1).astype(int).tolist()
    return _Outcome(prediction, to_image(fitted(picture, (3, height, width), "squash")))
