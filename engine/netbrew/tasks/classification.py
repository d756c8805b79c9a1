"""Classification: one class for each sample."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netbrew.analysis.heads import Head
from netbrew.blob import Floats
from netbrew.data.dataset import DataSet
from netbrew.data.importing.reader import Labelling, Progress
from netbrew.data.source import Array, Indexes
from netbrew.data.table_inputs import find_name
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.data.base import DataLayer
from netbrew.layers.registry import is_a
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
from netbrew.util.tables import Rows
from netbrew.util.wording import listed, plural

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

    def problems(self) -> list[Problem]:
        guessed = np.flatnonzero(self.confusion.sum(axis=0))
        if len(guessed) != 1 or np.count_nonzero(self.confusion.sum(axis=1)) < 2:
            return []
        message = (
            f'The net answers "{self.class_names[guessed[0]]}" to every sample. Either it has '
            "learned nothing, or its inputs are not prepared as they were in training."
        )
        return [Problem("warning", message)]

    def sample_columns(self) -> Mapping[str, Iterable[object]]:
        names = [*self.class_names, None]  # the last for a label of -1
        return {
            "label": [names[label] for label in self.labels],
            "prediction": [names[guess] for guess in self.guesses],
            "probability": self.confidences,
        }

    def tables(self) -> dict[str, Callable[[], Rows]]:
        return {**super().tables(), "confusion_matrix": self._matrix_rows}

    def _matrix_rows(self) -> Rows:
        yield "label", *self.class_names, "recall", "precision"
        scores = zip(self.class_names, self.confusion, self.recall, self.precision, strict=True)
        for name, counts, recall, precision in scores:
            yield name, *counts, recall, precision


class ClassificationTask(Task):
    name = "classification"
    loss_type = "SoftmaxWithLoss"

    def matches_head(self, head: Head) -> bool:
        return head.has_one_label and (head.takes_class_labels or head.is_binary)

    def matches_output(self, output: Output) -> bool:
        return output.is_vector and (is_a(output.last_step, "Softmax") or _is_binary(output))

    def matches_data(self, dataset: DataSet) -> bool:
        return dataset.class_names is not None

    def starter(self, dataset: DataSet, wishes: Wishes, progress: Progress) -> Starter:
        def ending(net: NetText, features: str, labels: str) -> None:
            net.comment(f"A score for each of the {dataset.outputs:,} classes in data/labels.txt.")
            scores = net.inner_product("scores", features, dataset.outputs, is_last=True)
            net.comment("The loss is small when the right class has by far the highest score.")
            net.layer("loss", self.loss_type, [scores, labels])
            net.layer("accuracy", "Accuracy", [scores, labels], phase="TEST")

        return vector_starter(dataset, wishes, self.feed(dataset, wishes), ending, progress)

    def evaluate(self, data: DataLayer, head: Head, batches: Iterable[Batch]) -> Classification:
        count, classes, named = data.source.count, 0, len(data.class_names or ())
        labels, guesses = np.zeros((2, count), np.int64)
        losses, confidences = np.zeros((2, count))
        for indexes, chances, truths in rows_of(head, batches):
            rows, classes = np.arange(len(indexes)), chances.shape[1]
            if classes > MOST_CLASSES:
                raise NetbrewError(f"A confusion matrix shows at most {MOST_CLASSES:,} classes.")
            true = truths[:, 0].round() if head.is_binary else truths[:, 0]
            counted = (true >= 0) & (true < max(classes, named)) & (true != head.ignored_label)
            true = np.where(counted, true, 0).astype(np.int64)
            labels[indexes] = np.where(counted, true, -1)
            # Data from outside may have classes that the net lacks, and so always gets wrong.
            chances = np.pad(chances, ((0, 0), (0, max(true.max() + 1 - classes, 0))))
            own = chances[rows, true].copy()
            losses[indexes] = np.where(counted, -np.log(np.maximum(own, _TINY)), 0)
            confidences[indexes] = chances.max(axis=1)
            # A tie counts against the label, as in Accuracy.
            chances[rows, true] = np.nextafter(own, -1)
            guesses[indexes] = chances.argmax(axis=1)
        names = names_for(data.class_names, max(classes, int(labels.max()) + 1))
        return Classification(data, losses, names, labels, guesses, confidences)

    def describe(self, output: Output, received: Floats, outputs: dict[str, Floats]) -> Prediction:
        scores = outputs[output.name].ravel()
        if _is_binary(output):
            scores = np.concatenate([1 - scores, scores])
        names = names_for(output.class_names, scores.size)
        return Prediction(received, outputs, scores, names, self.matches_output(output))

    def truths(self, labelling: Labelling, output: Output) -> Truths:
        """By name; by number only where one side has nothing but numbers."""
        own = names_for(output.class_names, max(math.prod(output.shape), 2))
        if labelling.class_names is None:
            raise NetbrewError("The data has quantities, not classes. Give it a label for each.")
        used = np.unique(labelling.values).tolist()
        given = [labelling.class_names[label] for label in used]
        places, problems = [find_name(name, own) for name in given], []
        if set(places) == {None}:
            places = _by_number(given, own)
            message = "The classes have no names here, so they were matched by their numbers."
            problems.append(Problem("note", message))
        unknown = [name for name, place in zip(given, places, strict=True) if place is None]
        numbers = np.zeros(len(labelling.class_names), np.int64)
        numbers[used] = [
            len(own) + unknown.index(name) if place is None else place
            for name, place in zip(given, places, strict=True)
        ]
        values = numbers[labelling.values]
        if unknown:
            message = (
                f"The model has no class {listed(unknown, quoted=True, last='or')}, which makes "
                f"{plural(int((values >= len(own)).sum()), 'mistake')}."
            )
            problems.append(Problem("warning", message))
        return Truths(values, own + unknown, problems)


def _by_number(given: list[str], own: list[str]) -> list[int | None]:
    if all(name.isdecimal() and int(name) < len(own) for name in given):
        return [int(name) for name in given]
    is_unnamed = all(map(str.isdecimal, own))
    cure = "Name the model's classes in a labels.txt" if is_unnamed else "Use the model's names"
    raise NetbrewError(
        f"The data's classes are {listed(given, quoted=True)}, and the model's are "
        f"{listed(own, quoted=True)}. Classes are matched by name. {cure}."
    )


def _is_binary(output: Output) -> bool:
    """Whether one score stands for two classes."""
    is_single = math.prod(output.shape) == 1
    return is_a(output.last_step, "Sigmoid") and is_single and not output.record.targets


def _share(parts: Array, wholes: Array) -> Array:
    return np.where(wholes > 0, parts / np.maximum(wholes, 1), np.nan)
