"""The Evaluation panel: where the current model is right and wrong on its test data."""

from __future__ import annotations

import math

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QStackedWidget, QVBoxLayout, QWidget

from netbrew.errors import NetbrewError
from netbrew.evaluation.evaluate import evaluate
from netbrew.tasks.base import Evaluation
from netbrew.tasks.classification import Classification
from netbrew.tasks.picture_to_picture import Reconstruction
from netbrew.tasks.regression import Regression
from netbrew.util.wording import format_amount
from netbrew_app.data import tiles
from netbrew_app.data.sample_view import SampleView
from netbrew_app.evaluation.confusion import ConfusionView
from netbrew_app.evaluation.fit_plot import FitPlot
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets.background import Latest
from netbrew_app.widgets.buttons import Segmented, icon_button
from netbrew_app.widgets.labels import ElidedLabel, EmptyHint, plain_tooltip

DIVERGED = "This run diverged, so its weights mean nothing. Lower base_lr and train again."


class EvaluationPanel(QStackedWidget):
    chosen = Signal(object, int)  # a data layer, and the index of one of its samples

    def __init__(self, training: TrainingController) -> None:
        super().__init__()
        self.result: Evaluation | None = None
        self._training = training
        self._is_stale = True
        self._job = Latest(self)
        self._job.progressed.connect(self._show_progress)
        self._job.failed.connect(self._show_failure)
        self.hint = EmptyHint("", "Evaluate", self._start_or_cancel)
        self.summary = ElidedLabel(role="heading")
        self.caption = ElidedLabel(role="muted")
        self.matrix = ConfusionView()
        self.plot: FitPlot | None = None
        self.samples = SampleView()
        self.output = QComboBox()
        self.output.setAccessibleName("Output")
        self.order = Segmented({"Worst": True, "Best": False})
        self.back = icon_button("close", "Back to the worst mistakes", self._show_mistakes)
        self.again = icon_button("refresh", "Evaluate the weights as they are now", self.evaluate)
        self.addWidget(self.hint)
        self.addWidget(self._body())
        self.matrix.chosen.connect(self._show_cell)
        self.output.activated.connect(self._show_output)
        self.order.chosen.connect(self._show_pictures)
        self.samples.chosen.connect(self._choose)
        training.model_changed.connect(self._on_new_model)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._refresh()

    def evaluate(self) -> None:
        if (model := self._training.model) is not None:
            self._say("Evaluating…", "Cancel")
            self._job.request(lambda task: evaluate(model, task.report), self._show)

    def _body(self) -> QWidget:
        self._overview = QWidget()
        self._left = QVBoxLayout(self._overview)
        self._left.setContentsMargins(0, 0, 0, 0)
        self._left.setSpacing(2)
        self._left.addLayout(_heading(self.summary, self.output))
        self._left.addWidget(self.matrix, 1)
        right = QVBoxLayout()
        right.setSpacing(2)
        right.addLayout(_heading(self.caption, self.order, self.back, self.again))
        right.addWidget(self.samples, 1)
        self.samples.setMinimumWidth(250)
        body = QWidget()
        layout = QHBoxLayout(body)
        layout.setContentsMargins(10, 2, 4, 2)
        layout.addWidget(self._overview)
        layout.addLayout(right, 1)
        return body

    # Evaluating

    def _on_new_model(self) -> None:
        self._job.cancel()
        self.result, self._is_stale = None, True
        if self.isVisible():
            self._refresh()

    def _refresh(self) -> None:
        model, self._is_stale = self._training.model, False
        if model is None:
            self._say("Train the net or load weights, and its mistakes will be shown here.")
        elif not model.trained:
            self._say(DIVERGED)
        elif model.live and self._training.active:
            self._say("The net will be evaluated when its run ends.", "Evaluate Now")
        else:
            self.evaluate()

    def _start_or_cancel(self) -> None:
        if self._job.is_busy:
            self._job.cancel()
            self._say("The evaluation was cancelled.", "Evaluate")
        else:
            self.evaluate()

    def _say(self, text: str, button: str = "") -> None:
        self.hint.set_text(text)
        self.hint.button.setText(button)
        self.hint.button.setVisible(bool(button))
        self.setCurrentWidget(self.hint)

    def _show_progress(self, done: int, total: int, _text: str) -> None:
        if total and self._job.is_busy:
            self.hint.set_text(f"Evaluating: {done:,} of {total:,} samples")

    def _show_failure(self, error: NetbrewError) -> None:
        self._say(str(error), "Try Again")

    # Showing

    def _show(self, result: Evaluation) -> None:
        self.result = result
        is_regression = isinstance(result, Regression)
        self._overview.setVisible(not isinstance(result, Reconstruction))
        self.matrix.setVisible(isinstance(result, Classification))
        self.order.setVisible(isinstance(result, Reconstruction))
        self.again.setVisible(self._training.active)
        self.back.hide()
        self.output.clear()
        if isinstance(result, Classification):
            count = result.confusion.sum()
            self._set_summary(f"{result.accuracy:.2%} of {count:,} test samples are right")
            self.matrix.show_result(result)
            self._show_mistakes()
        elif isinstance(result, Regression):
            self.output.addItems(result.names)
            self._show_output(0)
        else:
            self._show_pictures()
        self.output.setVisible(self.output.count() > 1)
        if self.plot is not None:
            self.plot.setVisible(is_regression)
        self.setCurrentIndex(1)

    def _set_summary(self, text: str) -> None:
        """It names the weights, since the editor may hold another net by now."""
        model = self._training.model
        self.summary.setText(f"{text} · {model.title}" if model else text)

    def _set_caption(self, text: str) -> None:
        self.caption.setText(text)
        self.caption.setToolTip(plain_tooltip(f"{text}\nClick a sample to inspect it."))

    def _show_mistakes(self) -> None:
        if isinstance(self.result, Classification):
            mistakes = self.result.mistakes()
            self.matrix.clearSelection()
            self.back.hide()
            self._set_caption(f"Mistakes, worst first: {len(mistakes):,}")
            self.samples.show_samples(tiles.classified_samples(self.result, mistakes))

    def _show_cell(self, label: int, guess: int) -> None:
        result = self.result
        if not isinstance(result, Classification):
            return
        if min(label, guess) >= 0:
            indexes = result.cell(label, guess)
        else:
            wrong = result.mistakes()
            indexes = wrong[(result.labels[wrong] == label) | (result.guesses[wrong] == guess)]
        truth, taken = (
            result.class_names[n] if n >= 0 else "another class" for n in (label, guess)
        )
        what = f"{truth}, rightly" if label == guess else f"{truth} taken for {taken}"
        self._set_caption(f"{what}: {len(indexes):,}")
        self.back.show()
        self.samples.show_samples(tiles.classified_samples(result, indexes))

    def _show_output(self, column: int) -> None:
        result = self.result
        if not isinstance(result, Regression):
            return
        if self.plot is None:
            self.plot = FitPlot()
            self.plot.chosen.connect(self._choose)
            self._left.addWidget(self.plot, 1)
        explained = result.explained(column)
        fit = "" if math.isnan(explained) else f", R² {explained:.3f}"
        self._set_summary(f"RMS error {format_amount(result.error(column), 4)}{fit}")
        self.plot.show_points(result.targets[:, column], result.predictions[:, column])
        self._set_caption(
            f"{result.names[column]} of {len(result.losses):,} test samples, worst first"
        )
        self.samples.show_samples(tiles.fitted_samples(result, column))

    def _show_pictures(self) -> None:
        result = self.result
        if isinstance(result, Reconstruction):
            kept, count = len(result.pictures), len(result.losses)
            shown = "Each" if kept == count else f"Each of the worst {kept:,}"
            self._set_caption(
                f"Mean squared error {result.losses.mean():.3g} over {count:,} test samples. "
                f"{shown} has its target on the left and its prediction on the right."
            )
            worst_first = self.order.value
            self.samples.show_samples(tiles.reconstructed_samples(result, worst_first))

    def _choose(self, index: int) -> None:
        if self.result is not None:
            self.chosen.emit(self.result.data, index)


def _heading(label: QWidget, *others: QWidget) -> QHBoxLayout:
    label.setMinimumHeight(24)
    row = QHBoxLayout()
    row.addWidget(label, 1)
    for widget in others:
        widget.setMaximumHeight(26)
        row.addWidget(widget)
    return row
