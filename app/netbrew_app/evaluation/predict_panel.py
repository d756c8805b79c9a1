"""The Predict panel: what the current model makes of a picture, a sketch, a row or many."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from netbrew.blob import format_shape
from netbrew.data.images import IMAGE_SUFFIXES
from netbrew.data.table_inputs import encode_row
from netbrew.errors import NetbrewError
from netbrew.evaluation.boundary import answers_over
from netbrew.evaluation.predicting import TABLE_SUFFIXES, Input, is_table
from netbrew.model.preparation import model_input
from netbrew.model.samples import Sample
from netbrew.tasks.base import Prediction
from netbrew_app.evaluation.batch_list import Batch, BatchList
from netbrew_app.evaluation.boundary_map import BoundaryMap
from netbrew_app.evaluation.evaluation_panel import DIVERGED
from netbrew_app.evaluation.picture_input import PictureInput
from netbrew_app.evaluation.predict_work import Outcome, Ready, predict
from netbrew_app.evaluation.preprocessing_form import PreprocessingForm
from netbrew_app.evaluation.row_form import MOST_FIELDS, RowForm
from netbrew_app.evaluation.saving import save_table
from netbrew_app.evaluation.views.base import AnswerView
from netbrew_app.evaluation.views.table import VIEWS
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets.background import Latest, Task
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import EmptyHint, plain_label, set_role

_LIVE_MS = 150  # between two looks at a net in training


class PredictPanel(QStackedWidget):
    inspected = Signal(object, str, object)  # the inputs by blob, a title, and the class names

    def __init__(self, window: MainWindow, training: TrainingController) -> None:
        super().__init__()
        self.prediction: Prediction | None = None
        self.ready: Ready | None = None
        self._window, self._training = window, training
        self._paths: list[Path] = []
        self._given: Input | None = None  # the one of `_paths` that is shown
        self._job = Latest(self)
        self._batch_task: Task | None = None
        self._job.failed.connect(self._show_failure)
        self._live = QTimer(self, singleShot=True, interval=_LIVE_MS)
        self.hint = EmptyHint("", "Train", self._press)
        self.picture, self.row, self.map = PictureInput(), RowForm(), BoundaryMap()
        self.answer, self.list, self.form = AnswerView(), BatchList(), PreprocessingForm()
        self.status = plain_label(role="muted", wrap=True)
        self.invert = QCheckBox("Invert")
        self.invert.setToolTip("Swap light and dark, as for dark ink where the data is light")
        self.clear_button = icon_button("eraser", "Clear the picture")
        self.inspect_button = QPushButton("Inspect")
        self.inspect_button.setToolTip("Send this input through the inspector")
        self.save = icon_button("content-save-outline", "Save all the answers as CSV", self._save)
        self.addWidget(self.hint)
        self.addWidget(self._body())
        self.setAcceptDrops(True)
        self.picture.pad.drawn.connect(self._take_own_input)
        self.row.changed.connect(self._take_own_input)
        self.map.picked.connect(self._take_point)
        self.list.chosen.connect(self._take_given)
        self.invert.toggled.connect(self._predict)
        self.form.changed.connect(self._state_preprocessing)
        self.clear_button.clicked.connect(self.clear)
        self.inspect_button.clicked.connect(self._inspect)
        self._live.timeout.connect(
            lambda: self._follow_run() if self._job.is_busy else self._look_again()
        )
        training.model_changed.connect(self._on_new_model)
        training.events.connect(self._follow_run)
        window.workspace.loaded.connect(self.clear)
        self.clear()

    def showEvent(self, event: QShowEvent) -> None:
        if self.ready is None:
            self._prepare()
        else:
            self._follow_run()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """Here a folder or a table is for predicting; anywhere else it is for importing."""
        paths = _paths_of(event)
        is_taken = self.ready is not None and any(p.is_dir() or is_table(p) for p in paths[:1])
        event.setAccepted(is_taken)

    def dropEvent(self, event: QDropEvent) -> None:
        event.acceptProposedAction()
        self.open(*_paths_of(event))

    def open(self, *paths: Path) -> None:
        """Pictures, folders of them, tables or tensors."""
        self.clear()
        self._paths = list(paths)
        self._predict_all()

    def clear(self) -> None:
        self._forget_files()
        self.picture.clear()
        self._show_nothing()
        self._predict()

    def _body(self) -> QWidget:
        choose, self._folder = QPushButton("Open…"), QPushButton("Folder…")
        choose.clicked.connect(self._choose_files)
        self._folder.clicked.connect(self._choose_folder)
        buttons = QHBoxLayout()
        buttons.setSpacing(3)
        for widget in (choose, self._folder, self.clear_button, self.invert, self.save):
            buttons.addWidget(widget)
        buttons.addStretch()
        buttons.addWidget(self.inspect_button)
        body = QWidget()
        column = self._column = QVBoxLayout(body)
        column.setContentsMargins(12, 10, 12, 10)
        column.setSpacing(8)
        column.addWidget(self.picture)
        column.addWidget(self.map, 100)
        column.addWidget(self.row)
        column.addLayout(buttons)
        column.addWidget(self.answer)
        column.addWidget(self.list, 100)
        column.addWidget(self.status)
        column.addWidget(self.form)
        column.addStretch(1)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        body.setMaximumWidth(520)
        scroll.setWidget(body)
        return scroll

    # The model

    def _on_new_model(self) -> None:
        self._job.cancel()
        self._cancel_batch()
        self.ready = None
        self._show_nothing()
        if self.isVisible():
            self._prepare()

    def _prepare(self) -> None:
        model = self._training.model
        if model is None:
            self._say("Train the net or load weights. Then try it here on your own data.", "Train")
        elif not model.trained:
            self._say(DIVERGED)
        else:
            if self.currentWidget() is self.hint:
                self._say("Preparing the net…")
            self._job.request(lambda _: Ready.of(model), self._take_model, self._refuse_model)

    def _press(self) -> None:
        if self._training.model is None:
            self._training.train()
        else:
            self._training.current.allow_python()
            self._prepare()

    def _say(self, text: str, button: str = "") -> None:
        self.hint.set_text(text)
        self.hint.button.setText(button)
        self.hint.button.setVisible(bool(button))
        self.setCurrentWidget(self.hint)

    def _refuse_model(self, error: NetbrewError) -> None:
        self._say(str(error), "Try Again")

    def _take_model(self, ready: Ready) -> None:
        self.ready, self.picture.pad.is_dark = ready, ready.is_dark
        fields = ready.fields if len(ready.fields) <= MOST_FIELDS else []
        if fields != self.row.fields:
            self.row.set_fields(fields)
            self.row.set_values(ready.usual_row)
        is_stated = self._training.current.is_stated
        if not is_stated:
            self.form.start_from(ready.steps, ready.likely_scale)
        self.form.setVisible(is_stated or bool(ready.unknown))
        for part in (self.picture, self.invert, self._folder):
            part.setVisible(ready.steps.takes_pictures)
        self.row.setVisible(bool(fields))
        self.clear_button.setVisible(not fields)  # a row replaces a file as soon as it is typed
        self.map.setVisible(ready.plane is not None)
        if type(self.answer) is not (kind := VIEWS[ready.task].answer):
            old, self.answer = self.answer, kind()
            self._column.replaceWidget(old, self.answer)
            old.deleteLater()
        self.setCurrentIndex(1)
        self._show_nothing()
        self._look_again()
        self._predict_all()

    def _state_preprocessing(self) -> None:
        try:
            self._training.current.state(self.form.preprocessing(), self.form.class_names())
        except NetbrewError as error:
            self._show_failure(error)

    def _follow_run(self) -> None:
        is_live = self.ready is not None and self.ready.model.live and self.isVisible()
        if is_live and not self._live.isActive():
            self._live.start()

    def _look_again(self) -> None:
        ready = self.ready
        if ready is not None and (plane := ready.plane) is not None:
            self._job.request(
                lambda _: answers_over(ready.model, plane),
                partial(self.map.show_answers, plane),
                lambda _: self.map.hide(),  # the net takes only one batch size
                kind="map",
            )
        self._predict()

    # Inputs

    def _choose_files(self) -> None:
        is_rows = self.ready is not None and bool(self.ready.fields)
        suffixes = (*(TABLE_SUFFIXES if is_rows else IMAGE_SUFFIXES), ".npy")
        kinds = f"Samples ({' '.join(f'*{suffix}' for suffix in suffixes)});;All files (*)"
        if names := QFileDialog.getOpenFileNames(self, "Predict", "", kinds)[0]:
            self.open(*map(Path, names))

    def _choose_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Predict the Pictures in a Folder"):
            self.open(Path(name))

    def _forget_files(self) -> None:
        self._cancel_batch()
        self._paths, self._given = [], None
        self._show_batch(Batch())

    def _take_own_input(self) -> None:
        self._forget_files()
        self.picture.title.setText("Sketch")
        self._predict()

    def _take_point(self, across: float, up: float) -> None:
        self.row.set_values([float(f"{across:.4g}"), float(f"{up:.4g}")])
        self._take_own_input()

    def _take_given(self, given: Input) -> None:
        self._given = given
        self.picture.clear()
        self.picture.title.setText(given.file.name + given.place)
        if isinstance(given.sample, dict):
            self.row.set_values(list(given.sample.values()))
        self._predict()

    def _sample(self) -> Sample | NetbrewError | None:
        if self._paths:
            return None if self._given is None else self._given.sample
        if self.row.fields:
            return self.row.values()
        return self.picture.pad.sketch() if self.picture.pad.has_sketch else None

    # Predicting

    def _predict_all(self) -> None:
        ready = self.ready
        if ready is not None and self._paths and not ready.likely_scale:
            self._cancel_batch()
            work = partial(Batch.predict, ready.model, self._paths)
            self._batch_task = self._window.run_task("Predicting", work, self._show_batch)

    def _cancel_batch(self) -> None:
        if self._batch_task is not None:
            self._batch_task.cancel()
        self._batch_task = None

    def _show_batch(self, batch: Batch) -> None:
        self.save.setVisible(bool(batch.inputs))
        self.list.show_batch(batch)

    def _predict(self) -> None:
        self._job.cancel("answer")
        if (ready := self.ready) is None:
            return
        self._describe(ready)
        sample, inverts = self._sample(), self.invert.isChecked()
        if sample is not None and not ready.likely_scale:
            self._job.request(lambda _: predict(ready, sample, inverts), self._show, kind="answer")

    def _describe(self, ready: Ready) -> None:
        steps = ready.steps.summary()
        if ready.likely_scale:
            text = f"{ready.unknown} Set the scale below."
        elif ready.unknown:
            text = f"{ready.unknown} The form below sets it: {steps}."
        elif ready.model.preprocessing is None:
            text = f"Give {format_shape(ready.steps.shape)} values as the net is to receive them."
        elif ready.fields:
            text = "In the table's own units. Drop a CSV file here for many rows."
        else:
            origin = "As you set it" if self._training.current.is_stated else "As in training"
            text = f"{origin}: {steps}."
        self.status.setText("\n".join([text, *(each.message for each in ready.warnings[:3])]))
        set_role(self.status, "warning" if ready.warnings or ready.unknown else "muted")

    def _show(self, outcome: Outcome) -> None:
        self.prediction = outcome.prediction
        if outcome.preview is not None:
            self.picture.pad.show_picture(outcome.preview)
        self.picture.received.show_image(outcome.received)
        self.answer.show_prediction(outcome.prediction, outcome.received)
        self.answer.show()
        self.inspect_button.setEnabled(True)
        if self.ready is not None and self.ready.plane is not None:
            with suppress(NetbrewError):  # it has been typed in since
                self.map.mark(tuple(encode_row(self.row.fields, self.row.values())))

    def _show_nothing(self) -> None:
        self.prediction = None
        self.picture.received.show_image(None)
        self.answer.hide()
        self.inspect_button.setEnabled(False)

    def _show_failure(self, error: NetbrewError) -> None:
        self._show_nothing()
        self.status.setText(str(error))
        set_role(self.status, "error")

    def _save(self) -> None:
        table = self.list.batch.table
        save_table(self._window, "predictions", table.rows, table.dialect)

    def _inspect(self) -> None:
        if self.prediction is not None and self.ready is not None:
            inputs = {model_input(self.ready.model)[0]: self.prediction.received}
            is_typed = self.row.fields and self._given is None
            title = "Typed row" if is_typed else self.picture.title.text()
            self.inspected.emit(inputs, title, self.prediction.names)


def _paths_of(event: QDropEvent) -> list[Path]:
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
