"""What an evaluation found. Each array has an entry for each sample, in the data's order."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netbrew.data.source import Array, Indexes
from netbrew.layers.data.base import DataLayer


@dataclass(frozen=True, eq=False)
class Evaluation:
    data: DataLayer  # reads any sample again
    losses: Array

    def by_loss(self, among: Array | None = None) -> Indexes:
        """The samples that `among` marks, or all, from the worst to the best."""
        indexes = np.arange(len(self.losses)) if among is None else np.flatnonzero(among)
        losses = np.nan_to_num(self.losses[indexes], nan=np.inf)
        return indexes[np.argsort(-losses, kind="stable")]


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


@dataclass(frozen=True, eq=False)
class Reconstruction(Evaluation):
    """`losses` are mean squared errors."""

    pictures: dict[int, tuple[Array, Array]]  # target and prediction; if many, only the worst


def _share(parts: Array, wholes: Array) -> Array:
    return np.where(wholes > 0, parts / np.maximum(wholes, 1), np.nan)
