"""Task: how one kind of net is recognised, trained, scored and read."""

from __future__ import annotations

import io
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from netbrew.analysis.heads import Head
from netbrew.analysis.report import NetAnalysis
from netbrew.blob import Floats, Shape, format_shape
from netbrew.data.dataset import DataSet, ImportRecord
from netbrew.data.importing import reader as reading
from netbrew.data.importing.reader import ImportOptions, Labelling, Reader
from netbrew.data.origins import origin_of
from netbrew.data.overlay import Overlay
from netbrew.data.placement import Placement
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.source import Array, Indexes
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.data.base import DataLayer
from netbrew.starters.base import Feed, Schedule, Starter, Wishes
from netbrew.starters.sizing import storage_options
from netbrew.starters.vectors import vector_feed, vector_schedule
from netbrew.util.tables import Rows

_LONGEST_VECTOR = 100_000
_MOST_CELLS = 100  # of one prediction in a table

Progress = Callable[[int, int], None]


class Batch(NamedTuple):
    """What a head's two bottoms held in one test pass. The arrays are the net's own."""

    indexes: Indexes  # of its samples, without those that only fill the last batch
    size: int  # with those
    scores: Floats
    truths: Floats


class Truths(NamedTuple):
    """The labels of data from outside, as a model's own loss would read them."""

    values: Sequence[Array] | Array  # one for each sample
    class_names: list[str] | None = None
    problems: Sequence[Problem] = ()


@dataclass(frozen=True, eq=False)
class Evaluation(ABC):
    """Each array has an entry for each sample, in the data's order."""

    data: DataLayer  # reads any sample again
    losses: Array
    task: str = field(default="", kw_only=True)  # its name

    @abstractmethod
    def metrics(self) -> dict[str, float]:
        """By the names that `netbrew evaluate` prints, the main one first."""

    def problems(self) -> list[Problem]:
        """Signs that the result is not what it seems."""
        return []

    def sample_columns(self) -> Mapping[str, Iterable[object]]:
        """What `tables` lists of each sample, beside its origin and its loss."""
        return {}

    def tables(self) -> dict[str, Callable[[], Rows]]:
        """What can be saved as CSV, by a name that suits a file."""
        return {"metrics": self._metric_rows, "predictions": self._sample_rows}

    def _metric_rows(self) -> Rows:
        return [("metric", "value"), ("samples", len(self.losses)), *self.metrics().items()]

    def _sample_rows(self) -> Rows:
        columns = self.sample_columns()
        origins = (origin_of(self.data.source, index) for index in range(len(self.losses)))
        yield "sample", *columns, "loss"
        yield from zip(origins, *columns.values(), self.losses, strict=True)

    def mistakes(self) -> Indexes:
        """The samples that a report shows, the worst first."""
        return self.by_loss()

    def overlays(self, index: int) -> tuple[Array, dict[str, Overlay]]:
        """Where the task draws: a sample's picture, and its answer and truth by their titles."""
        return self.data.source.sample(index)[0], {}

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
    input_shape: Shape = ()
    steps: Preprocessing | None = None  # those of the input, where they are known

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
    blob: str = ""  # the one of `outputs` that holds the answer
    picture: Array | None = None  # what `overlay` is drawn over, if not `received`; BGR bytes
    placement: Placement = field(default_factory=Placement)  # of `picture` in `received`

    @property
    def is_vector(self) -> bool:
        return self.output.ndim == 1

    def top(self, count: int) -> list[tuple[str, float]]:
        """The largest values, with their names."""
        values = self.output.ravel()
        order = np.argsort(-values, kind="stable")[:count].tolist()
        return [(self.names[n] if n < len(self.names) else str(n), float(values[n])) for n in order]

    def summary(self, top: int = 5) -> str:
        """The answer in one line."""
        if not self.is_vector:
            return describe_values(self.output)
        spec = ".4f" if self.is_probabilities else ".6g"
        return ", ".join(f"{name} ({value:{spec}})" for name, value in self.top(top))

    def as_json(self, top: int = 5) -> dict[str, object]:
        found: dict[str, object] = {}
        if self.is_probabilities:
            found["top"] = [{"class": name, "probability": p} for name, p in self.top(top)]
        elif self.is_vector and not all(map(str.isdecimal, self.names)):
            found["values"] = dict(zip(self.names, _json_values(self.output), strict=True))
        found |= _json_array(self.output, "output")
        if len(self.outputs) > 1:
            found["outputs"] = {n: _json_array(each, "values") for n, each in self.outputs.items()}
        return found

    def cells(self) -> dict[str, object]:
        """The answer as columns of a table."""
        if not self.is_vector or (self.output.size > _MOST_CELLS and not self.is_probabilities):
            return {"prediction": describe_values(self.output)}
        pairs = list(zip(self.names, self.output.tolist(), strict=True))
        if not self.is_probabilities:
            return {f"predicted {name}": value for name, value in pairs}
        ((name, chance),) = self.top(1)
        each = {f"p({name})": p for name, p in pairs} if len(pairs) <= _MOST_CELLS else {}
        return {"prediction": name, "probability": chance, **each}

    def overlay(self) -> Overlay | None:
        """The answer as it is drawn over the input, where its task draws."""
        return None

    def files(self) -> dict[str, bytes]:
        """What `cells` cannot hold, by the ending that follows the sample's name."""
        if len(self.outputs) == 1 and self.is_vector and self.output.size <= _MOST_CELLS:
            return {}
        return self._tensors()

    def _with_others(self, answer: dict[str, bytes]) -> dict[str, bytes]:
        """For an answer that has a file of its own kind."""
        return answer | (self._tensors() if len(self.outputs) > 1 else {})

    def _tensors(self) -> dict[str, bytes]:
        return {f".{name}.npy": npy_bytes(values) for name, values in self.outputs.items()}


class Task(ABC):
    """Holds no state. `registry.TASKS` has one of each, and the first that matches is taken."""

    name: ClassVar[str]  # in JSON and on screen
    loss_type: ClassVar[str]
    draws: ClassVar[bool] = False  # whether its truths and answers are drawn over the pictures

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

    def truths(self, labelling: Labelling, output: Output) -> Truths:
        """Matches the labels of data from outside to the model's answer."""
        raise NetbrewError(
            f"This data has a class or some numbers for each sample, which cannot score a "
            f"{self.name} model. Give data of the kind that it was trained on."
        )

    # Drawing. `Prediction.overlay` gives the answer.

    def stored_overlay(self, parts: Sequence[Array], names: Sequence[str]) -> Overlay | None:
        """The truth of a sample, from its parts as its source stores them."""
        return None

    def truth_overlay(self, truths: Array, sample: int, output: Output) -> Overlay | None:
        """The truth of one sample of a batch, from the data layer's second top."""
        return None

    # A new project. `netbrew.starters` has the parts.

    def matches_source(self, reader: Reader) -> bool:
        """Whether a source is of this kind, where that shows before it is imported."""
        return False

    def import_options(self, reader: Reader, given: ImportOptions, wishes: Wishes) -> ImportOptions:
        """Fills in what the user left open, such as the size of pictures."""
        return storage_options(reader, given, wishes)

    def feed(self, dataset: DataSet, wishes: Wishes) -> Feed:
        """Batch sizes, normalisation and augmentation, for a starter or the user's own net."""
        return vector_feed(dataset, wishes)

    def schedule(self, net: NetAnalysis, dataset: DataSet, feed: Feed) -> Schedule:
        """The solver's settings for training that net from random weights."""
        return vector_schedule(net, dataset, feed)

    def starter(self, dataset: DataSet, wishes: Wishes, progress: reading.Progress) -> Starter:
        """A net and a solver that suit the data set, which lies in a project's `data` folder."""
        raise NetbrewError(
            f"There is no starter net for {self.name} data. Put the data into a net of your own."
        )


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


def describe_values(values: Array) -> str:
    if values.size <= 8:
        return ", ".join(f"{value:.6g}" for value in values.ravel()) or "nothing"
    return f"{format_shape(values.shape)} values from {values.min():g} to {values.max():g}"


def _json_array(values: Array, key: str) -> dict[str, object]:
    return {"shape": values.shape, key: _json_values(values)}


def _json_values(values: Array) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.ravel().tolist()]


def npy_bytes(values: Array) -> bytes:
    content = io.BytesIO()
    np.save(content, values)
    return content.getvalue()
