"""The answers for a folder, a table or a tensor of several samples."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableView

from netbrew.errors import NetbrewError
from netbrew.evaluation.predicting import Input, PredictionTable, files_in, inputs_in
from netbrew.model.model import Model
from netbrew.tasks.base import Prediction
from netbrew.util.wording import format_amount
from netbrew_app.data.sample_view import Index, Role
from netbrew_app.widgets.background import Task
from netbrew_app.widgets.labels import plain_tooltip
from netbrew_app.widgets.theme import theme

_TITLES = ("Sample", "Answer")


@dataclass(frozen=True)
class Batch:
    """It keeps only the words of each answer, as maps would fill the memory."""

    inputs: list[Input] = field(default_factory=list)
    answers: list[str | NetbrewError] = field(default_factory=list)
    table: PredictionTable = field(default_factory=PredictionTable)

    @classmethod
    def predict(cls, model: Model, paths: list[Path], task: Task) -> Batch:
        batch, files = cls(), list(files_in(paths))
        for given in inputs_in(model, files):
            task.report(len(batch.inputs), len(files) if files[1:] else 0)
            outcome = given.predicted_by(model)
            batch.inputs.append(given)
            batch.answers.append(outcome if isinstance(outcome, NetbrewError) else _brief(outcome))
            batch.table.add(given, outcome)
        return batch


def _brief(prediction: Prediction) -> str:
    if not prediction.is_vector:
        return prediction.summary()
    if prediction.is_probabilities:
        return "{} ({:.1%})".format(*prediction.top(1)[0])
    return ", ".join(f"{name} {format_amount(value)}" for name, value in prediction.top(3))


class _Rows(QAbstractTableModel):
    def __init__(self, parent: BatchList) -> None:
        super().__init__(parent)
        self.batch = Batch()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.batch.inputs)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(_TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_title = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return _TITLES[section] if is_title else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        given, answer = self.batch.inputs[index.row()], self.batch.answers[index.row()]
        if role == Role.ForegroundRole and index.column() and isinstance(answer, NetbrewError):
            return theme.color("error")
        text = answer.problems[0].message if isinstance(answer, NetbrewError) else answer
        if role == Role.ToolTipRole:
            return plain_tooltip(f"{given.file}{given.place}\n{text}")
        if role != Role.DisplayRole:
            return None
        name = Path(given.file.parent.name, given.file.name) if not given.place else given.file.name
        return text if index.column() else f"{name}{given.place}"


class BatchList(QTableView):
    chosen = Signal(object)  # an Input

    def __init__(self) -> None:
        super().__init__()
        self.rows = _Rows(self)
        self.setModel(self.rows)
        self.setAccessibleName("Predictions")
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setHighlightSections(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setMinimumHeight(130)
        self.selectionModel().currentRowChanged.connect(self._choose)

    @property
    def batch(self) -> Batch:
        return self.rows.batch

    def show_batch(self, batch: Batch) -> None:
        self.rows.beginResetModel()
        self.rows.batch = batch
        self.rows.endResetModel()
        self.setVisible(len(batch.inputs) > 1)
        self.setCurrentIndex(self.rows.index(0, 0))

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(self.batch.inputs[index.row()])
