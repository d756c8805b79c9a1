"""Classification: one class for each sample."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netbrew.analysis.heads import Head
from netbrew.blob import Floats
from netbrew.data.dataset import DataSet
from netbrew.data.source import Array, Indexes
from netbrew.errors import NetbrewError
from netbrew.layers.data.base import DataLayer
from netbrew.layers.registry import is_a
from netbrew.tasks.base import Batch, Evaluation, Output, Prediction, Task, names_for, rows_of

MOST_CLASSES = 4000  # the confusion matrix has the square of this
_TINY = np.finfo(np.float32).tiny


@dataclass(frozen=True, eq=False)
class Classification(Evaluation):
    class_names: list[str]
    labels: Indexes  # -1 where the net is told to ignore the sample
    guesses: Indexes
    confidences: Array  # the probability of each guess

    @cached_property
    def confusion(self) -> Indexes:
        """Rows are the true classes, and columns the guesses."""
        size, counted = len(self.class_names), self.labels >= 0
        cells = self.labels[counted] * size + self.guesses[counted]
        return np.bincount(cells, minlength=size * size).reshape(size, size)

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / max(self.confusion.sum(), 1))

    @property
    def precision(self) -> Array:
        """For each class, the share of its guesses that were right; NaN if it had none."""
        return _share(self.confusion.diagonal(), self.confusion.sum(axis=0))

    @property
    def recall(self) -> Array:
        """For each class, the share of its samples that were found; NaN if it has none."""
        return _share(self.confusion.diagonal(), self.confusion.sum(axis=1))

    def mistakes(self) -> Indexes:
        return self.by_loss((self.labels != self.guesses) & (self.labels >= 0))

    def cell(self, label: int, guess: int) -> Indexes:
        return self.by_loss((self.labels == label) & (self.guesses == guess))

    def metrics(self) -> dict[str, float]:
        return {"accuracy": self.accuracy}


class ClassificationTask(Task):
    name = "classification"
    loss_type = "SoftmaxWithLoss"

    def matches_head(self, head: Head) -> bool:
        return head.has_one_label and (head.takes_class_labels or head.is_binary)

    def matches_output(self, output: Output) -> bool:
        return output.is_vector and (is_a(output.last_step, "Softmax") or _is_binary(output))

    def matches_data(self, dataset: DataSet) -> bool:
        return dataset.class_names is not None

    def evaluate(self, data: DataLayer, head: Head, batches: Iterable[Batch]) -> Classification:
        count, classes = data.source.count, 0
        labels, guesses = np.zeros((2, count), np.int64)
        losses, confidences = np.zeros((2, count))
        for indexes, chances, truths in rows_of(head, batches):
            rows, classes = np.arange(len(indexes)), chances.shape[1]
            if classes > MOST_CLASSES:
                raise NetbrewError(f"A confusion matrix shows at most {MOST_CLASSES:,} classes.")
            true = truths[:, 0].round() if head.is_binary else truths[:, 0]
            counted = (true >= 0) & (true < classes) & (true != head.ignored_label)
            true = np.where(counted, true, 0).astype(np.int64)
            labels[indexes] = np.where(counted, true, -1)
            own = chances[rows, true].copy()
            losses[indexes] = np.where(counted, -np.log(np.maximum(own, _TINY)), 0)
            confidences[indexes] = chances.max(axis=1)
            # A tie counts against the label, as in Accuracy.
            chances[rows, true] = np.nextafter(own, -1)
            guesses[indexes] = chances.argmax(axis=1)
        names = names_for(data.class_names, classes)
        return Classification(data, losses, names, labels, guesses, confidences)

    def describe(self, output: Output, received: Floats, outputs: dict[str, Floats]) -> Prediction:
        scores = outputs[output.name].ravel()
        if _is_binary(output):
            scores = np.concatenate([1 - scores, scores])
        names = names_for(output.class_names, scores.size)
        return Prediction(received, outputs, scores, names, self.matches_output(output))


def _is_binary(output: Output) -> bool:
    """Whether one score stands for two classes."""
    is_single = math.prod(output.shape) == 1
    return is_a(output.last_step, "Sigmoid") and is_single and not output.record.targets


def _share(parts: Array, wholes: Array) -> Array:
    return np.where(wholes > 0, parts / np.maximum(wholes, 1), np.nan)
