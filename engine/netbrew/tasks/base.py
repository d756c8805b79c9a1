"""Task: how one kind of net is recognised, trained, scored and read."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from netbrew.analysis.heads import Head
from netbrew.blob import Floats, Shape
from netbrew.data.dataset import DataSet, ImportRecord
from netbrew.data.source import Array, Indexes
from netbrew.errors import NetbrewError
from netbrew.layers.data.base import DataLayer

_LONGEST_VECTOR = 100_000


class Batch(NamedTuple):
    """What a head's two bottoms held in one test pass. The arrays are the net's own."""

    indexes: Indexes  # of its samples, without those that only fill the last batch
    size: int  # with those
    scores: Floats
    truths: Floats


@dataclass(frozen=True, eq=False)
class Evaluation(ABC):
    """Each array has an entry for each sample, in the data's order."""

    data: DataLayer  # reads any sample again
    losses: Array

    @abstractmethod
    def metrics(self) -> dict[str, float]:
        """By the names that `netbrew evaluate` prints, the main one first."""

    def by_loss(self, among: Array | None = None) -> Indexes:
        """The samples that `among` marks, or all, from the worst to the best."""
        indexes = np.arange(len(self.losses)) if among is None else np.flatnonzero(among)
        losses = np.nan_to_num(self.losses[indexes], nan=np.inf)
        return indexes[np.argsort(-losses, kind="stable")]


@dataclass(frozen=True)
class Output:
    """The blob in which a deploy net gives its answer, and what is known of its meaning."""

    name: str
    shape: Shape  # for one sample
    last_step: str  # the type of the layer that makes it
    class_names: list[str] | None = None
    record: ImportRecord = field(default_factory=ImportRecord)  # of the training data

    @property
    def is_vector(self) -> bool:
        return math.prod(self.shape[1:]) == 1 and math.prod(self.shape) <= _LONGEST_VECTOR


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a model makes of one sample."""

    received: Floats  # the input, as the net got it
    outputs: dict[str, Floats]  # all of the net's, as it gave them
    output: Array  # the answer: probabilities, values in their own units, or a map
    names: list[str] = field(default_factory=list)  # of its values, if it is a vector
    is_probabilities: bool = False

    @property
    def is_vector(self) -> bool:
        return self.output.ndim == 1

    def top(self, count: int) -> list[tuple[str, float]]:
        """The largest values, with their names."""
        values = self.output.ravel()
        order = np.argsort(-values, kind="stable")[:count].tolist()
        return [(self.names[n] if n < len(self.names) else str(n), float(values[n])) for n in order]


class Task(ABC):
    """Holds no state. `registry.TASKS` has one of each, and the first that matches is taken."""

    name: ClassVar[str]  # in JSON and on screen
    loss_type: ClassVar[str]

    @abstractmethod
    def matches_head(self, head: Head) -> bool:
        """Whether a training net with this loss or Accuracy layer is of this kind."""

    @abstractmethod
    def matches_output(self, output: Output) -> bool:
        """Whether a deploy net, which has no loss to tell by, is of this kind."""

    @abstractmethod
    def matches_data(self, dataset: DataSet) -> bool:
        """Whether the data set calls for a net of this kind."""

    @abstractmethod
    def evaluate(self, data: DataLayer, head: Head, batches: Iterable[Batch]) -> Evaluation:
        """`batches` hold each of the data's samples once, in order."""

    @abstractmethod
    def describe(self, output: Output, received: Floats, outputs: dict[str, Floats]) -> Prediction:
        """Reads the net's outputs for one sample."""


def rows_of(head: Head, batches: Iterable[Batch]) -> Iterator[tuple[Indexes, Array, Array]]:
    """Some samples at a time, with a row of answers and a row of truths for each."""
    for indexes, size, scores, truths in batches:
        if len(scores) != size:
            raise NetbrewError(
                f"The net gives {len(scores)} answers for a batch of {size}, so they cannot be "
                "traced to their samples. Evaluate a net with one answer for each sample."
            )
        scores, truths = (each.reshape(size, -1)[: len(indexes)] for each in (scores, truths))
        yield indexes, head.answers(scores.astype(np.float64)), truths.astype(np.float64)


def names_for(names: Iterable[str] | None, count: int) -> list[str]:
    """One for each of a net's outputs, whatever labels.txt has."""
    known = list(names or ())[:count]
    return known + [str(label) for label in range(len(known), count)]
