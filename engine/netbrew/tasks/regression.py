"""Regression: one or more numbers for each sample."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from netbrew.analysis.heads import Head
from netbrew.blob import Floats
from netbrew.data.dataset import DataSet, ImportRecord
from netbrew.data.source import Array
from netbrew.layers.data.base import DataLayer
from netbrew.tasks.base import Batch, Evaluation, Output, Prediction, Task, names_for, rows_of

_MOST_OUTPUTS = 64  # that are kept for plotting


@dataclass(frozen=True, eq=False)
class Regression(Evaluation):
    """In the table's own units, where an import standardised them. A column for each name."""

    names: list[str]
    predictions: Array
    targets: Array

    def error(self, column: int) -> float:
        """The root of the mean squared error."""
        return float(np.sqrt(np.mean((self.predictions[:, column] - self.targets[:, column]) ** 2)))

    def explained(self, column: int) -> float:
        """R², the share of the targets' variance that the net accounts for."""
        variance = float(self.targets[:, column].var())
        return 1 - self.error(column) ** 2 / variance if variance else float("nan")

    def metrics(self) -> dict[str, float]:
        """The error over all targets, and the mean of their R²."""
        explained = [self.explained(column) for column in range(len(self.names))]
        squares = (self.predictions - self.targets) ** 2
        return {"rmse": float(np.sqrt(squares.mean())), "r2": float(np.mean(explained))}


class RegressionTask(Task):
    name = "regression"
    loss_type = "EuclideanLoss"

    def matches_head(self, head: Head) -> bool:
        return not head.takes_class_labels

    def matches_output(self, output: Output) -> bool:
        return True

    def matches_data(self, dataset: DataSet) -> bool:
        return True

    def evaluate(self, data: DataLayer, head: Head, batches: Iterable[Batch]) -> Regression:
        parts = [
            (
                ((answers - truths) ** 2).mean(axis=1),
                *(a[:, :_MOST_OUTPUTS].copy() for a in (answers, truths)),
            )
            for _, answers, truths in rows_of(head, batches)
        ]
        losses, predictions, targets = map(np.concatenate, zip(*parts, strict=True))
        record, outputs = ImportRecord.beside(data.source.path) or ImportRecord(), targets.shape[1]
        names = [f"output {number}" for number in range(outputs)]
        if len(record.targets) == outputs:
            names = list(record.targets)
            predictions, targets = map(record.in_own_units, (predictions, targets))
        return Regression(data, losses, names, predictions, targets)

    def describe(self, output: Output, received: Floats, outputs: dict[str, Floats]) -> Prediction:
        values, record = outputs[output.name], output.record
        if not output.is_vector:
            return Prediction(received, outputs, values)
        values = values.ravel()
        if values.size == len(record.targets):
            return Prediction(received, outputs, record.in_own_units(values), list(record.targets))
        return Prediction(received, outputs, values, names_for(output.class_names, values.size))
