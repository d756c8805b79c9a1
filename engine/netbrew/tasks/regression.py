"""Regression: one or more numbers for each sample."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from netbrew.analysis.heads import Head
from netbrew.blob import Floats
from netbrew.data.dataset import DataSet
from netbrew.data.importing.reader import Labelling, Progress, Reader
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.layers.data.base import DataLayer
from netbrew.starters.base import Starter, Wishes
from netbrew.starters.text import NetText
from netbrew.starters.vectors import vector_starter
from netbrew.tasks.base import (
    Batch,
    Evaluation,
    Output,
    Prediction,
    Task,
    Truths,
    names_for,
    rows_of,
)
from netbrew.util.wording import parse_number, plural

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

    def sample_columns(self) -> Mapping[str, Iterable[object]]:
        return {
            title: values[:, column]
            for column, name in enumerate(self.names)
            for title, values in ((name, self.targets), (f"predicted {name}", self.predictions))
        }


class RegressionTask(Task):
    name = "regression"
    loss_type = "EuclideanLoss"

    def matches_head(self, head: Head) -> bool:
        return not head.takes_class_labels

    def matches_output(self, output: Output) -> bool:
        return True

    def matches_data(self, dataset: DataSet) -> bool:
        return True

    def matches_source(self, reader: Reader) -> bool:
        return True

    def starter(self, dataset: DataSet, wishes: Wishes, progress: Progress) -> Starter:
        def ending(net: NetText, features: str, targets: str) -> None:
            net.comment("A number for each target. data/dataset.json has their names and units.")
            values = net.inner_product("prediction", features, dataset.outputs, is_last=True)
            net.comment("Half of the squared error.")
            net.layer("loss", self.loss_type, [values, targets])

        return vector_starter(dataset, wishes, self.feed(dataset, wishes), ending, progress)

    def evaluate(self, data: DataLayer, head: Head, batches: Iterable[Batch]) -> Regression:
        parts = [
            (
                ((answers - truths) ** 2).mean(axis=1),
                *(a[:, :_MOST_OUTPUTS].copy() for a in (answers, truths)),
            )
            for _, answers, truths in rows_of(head, batches)
        ]
        losses, predictions, targets = map(np.concatenate, zip(*parts, strict=True))
        record, outputs = data.import_record, targets.shape[1]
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

    def truths(self, labelling: Labelling, output: Output) -> Truths:
        values, record = labelling.values, output.record
        if labelling.class_names is not None:  # whole numbers pass for classes
            try:
                values = np.array(list(map(parse_number, labelling.class_names)))[values, None]
            except NetbrewError:
                message = "The data has classes, and the model gives quantities. Give it targets."
                raise NetbrewError(message) from None
        if values.shape[1] != math.prod(output.shape):
            raise NetbrewError(
                f"The data has {plural(values.shape[1], 'target')}, and the model gives "
                f"{plural(math.prod(output.shape), 'value')}. Give a target for each."
            )
        if record.target_means:
            values = (values - record.target_means) / record.target_deviations
        return Truths(values.reshape(-1, *output.shape))
