"""The Evaluation panel: where the current model is right and wrong on its test data."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QMenu,
    QStackedWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from netbrew.errors import NetbrewError
from netbrew.evaluation.evaluate import evaluate
from netbrew.tasks.base import Evaluation
from netbrew_app.evaluation.saving import save_table
from netbrew_app.evaluation.views.base import ResultView
from netbrew_app.evaluation.views.table import VIEWS
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets.background import Latest
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import EmptyHint, plain_label

DIVERGED = "This run diverged, so its weights mean nothing. Lower base_lr and train again."


class EvaluationPanel(QStackedWidget):
    chosen = Signal(object, int)  # a data layer, and the index of one of its samples

    def __init__(self, window: MainWindow, training: TrainingController) -> None:
        super().__init__()
        self.result: Evaluation | None = None
        self.view: ResultView | None = None
        self._window, self._training = window, training
        self._is_stale = True
        self._job = Latest(self)
        self._job.progressed.connect(self._show_progress)
        self._job.failed.connect(self._show_failure)
        self.hint = EmptyHint("", "Evaluate", self._press)
        self.warning = plain_label(role="warning", wrap=True)
        self.again = icon_button("refresh", "Evaluate the weights as they are now", self.evaluate)
        self.save = icon_button("content-save-outline", "Save the results as CSV")
        self.save_menu = QMenu(self)
        self.save.setMenu(self.save_menu)
        self.save.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self._column = QVBoxLayout()
        self.addWidget(self.hint)
        self.addWidget(self._body())
        training.model_changed.connect(self._on_new_model)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._refresh()

    def evaluate(self) -> None:
        if (model := self._training.model) is not None:
            self._say("Evaluating…", "Cancel")
            self._job.request(
                lambda task: evaluate(model, task.report), partial(self._show, model.title)
            )

    def _body(self) -> QWidget:
        tools = QVBoxLayout()
        tools.addWidget(self.save)
        tools.addWidget(self.again)
        tools.addStretch()
        self._column.addWidget(self.warning)
        body = QWidget()
        layout = QHBoxLayout(body)
        layout.setContentsMargins(10, 2, 4, 2)
        layout.setSpacing(4)
        layout.addLayout(self._column, 1)
        layout.addLayout(tools)
        return body

    def _on_new_model(self) -> None:
        self._job.cancel()
        self.result, self._is_stale = None, True
        if self.isVisible():
            self._refresh()

    def _refresh(self) -> None:
        model, self._is_stale = self._training.model, False
        if model is None:
            self._say(
                "Train the net or load weights, and its mistakes will be shown here.", "Train"
            )
        elif not model.trained:
            self._say(DIVERGED)
        elif model.live and self._training.active:
            self._say("The net will be evaluated when its run ends.", "Evaluate Now")
        else:
            self.evaluate()

    def _press(self) -> None:
        if self._job.is_busy:
            self._job.cancel()
            self._say("The evaluation was cancelled.", "Evaluate")
        elif self._training.model is None:
            self._training.train()
        else:
            self._training.current.allow_python()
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

    def _show(self, model_title: str, result: Evaluation) -> None:
        self.result = result
        self._view_for(result.task).present(result, model_title)
        self.again.setVisible(self._training.is_active_here)
        self.warning.setText(" ".join(problem.message for problem in result.problems()))
        self.warning.setVisible(bool(self.warning.text()))
        self.save_menu.clear()
        for name, rows in result.tables().items():
            save = partial(save_table, self._window, name, rows)
            self.save_menu.addAction(f"Save the {name.replace('_', ' ').title()}…", save)
        self.setCurrentIndex(1)

    def _view_for(self, task: str) -> ResultView:
        kind = VIEWS[task].result
        if self.view is None or type(self.view) is not kind:
            if self.view is not None:
                self.view.hide()
                self.view.deleteLater()
            self.view = kind()
            self.view.chosen.connect(self._choose)
            self._column.insertWidget(0, self.view, 1)
        return self.view

    def _choose(self, index: int) -> None:
        if self.result is not None:
            self.chosen.emit(self.result.data, index)
