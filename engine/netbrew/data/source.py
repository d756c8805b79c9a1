"""Source: samples on disk that can be read in any order, by any thread."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from netbrew.blob import Shape
from netbrew.errors import NetbrewError, Problem

Array = NDArray[Any]
Indexes = NDArray[np.int64]
# One part (the images, say, or the labels) of several samples: a list where their shapes differ.
Column = Array | list[Array]

T = TypeVar("T")

SURVEY_SAMPLES = 2000
SURVEY_BYTES = 8 << 20
_COUNTABLE_VALUES = 1 << 30
_LONGEST_QUICK_LIST = 100_000  # bytes
_MOST_LISTS = 64


@dataclass(frozen=True)
class Survey:
    """What a bounded look at samples from all over a source found, in the source's order."""

    labels: Array | None  # one number for each sample seen, or None if samples have no such label
    complete: bool  # whether every sample's label was seen
    shapes: tuple[Shape, ...]  # the distinct shapes among the first parts seen
    largest: float  # the largest finite magnitude among them
    finite: bool = True

    @functools.cached_property
    def classes(self) -> Array | None:
        """The distinct labels, or None unless they are whole numbers."""
        if self.labels is None or not self.finite or np.any(self.labels != np.round(self.labels)):
            return None
        return np.unique(self.labels)


class Source(ABC):
    """Holds no open file, so it is shared freely and never closed."""

    path: Path
    count: int
    # Whether a sample costs so little that reading many batches at once is worth the wait.
    is_quick = True

    @property
    def group_sizes(self) -> Sequence[int]:
        """Runs of samples that are best read together, such as those of one file."""
        return [self.count]

    @property
    def is_countable(self) -> bool:
        """Whether reading every label takes seconds at most."""
        return self.count * math.prod(self.shapes[0]) <= _COUNTABLE_VALUES

    @property
    @abstractmethod
    def shapes(self) -> list[Shape]:
        """The shape of each part of the first sample."""

    @property
    @abstractmethod
    def survey(self) -> Survey: ...

    @abstractmethod
    def read(self, indexes: Indexes) -> list[Column]:
        """The parts of these samples as stored. Images are C×H×W, in BGR order."""

    @abstractmethod
    def labels(self, indexes: Indexes) -> Array | None:
        """These samples' labels, without decoding their images."""

    @abstractmethod
    def describe(self, index: int) -> str:
        """Where a person would find the sample."""

    def sample_names(self, most: int) -> list[str]:
        """The keys or the files of the first samples, if they have any."""
        return []

    def picture_mode(self) -> str:
        """Pillow's name for how the first picture file is stored: "P" has a palette."""
        return ""

    def release(self) -> None:  # noqa: B027 (most keep nothing)
        """Lets go of any samples that were kept for speed."""

    def sample(self, index: int) -> list[Array]:
        return [np.asarray(column[0]) for column in self.read(np.array([index], np.int64))]


def column_of(parts: list[Array]) -> Column:
    return np.stack(parts) if len({part.shape for part in parts}) == 1 else parts


def survey_of(inputs: Sequence[Array], labels: Array | None, count: int) -> Survey:
    values = np.concatenate([part.ravel() for part in inputs])
    finite = np.isfinite(values)
    usable = values if finite.all() else values[finite]
    return Survey(
        labels,
        labels is not None and len(labels) == count,
        tuple(dict.fromkeys(part.shape for part in inputs)),
        max(float(usable.max(initial=0)), -float(usable.min(initial=0))),
        bool(finite.all() and (labels is None or np.isfinite(labels).all())),
    )


def spread_indexes(count: int, most: int) -> Indexes:
    return np.linspace(0, count - 1, min(count, max(most, 1))).round().astype(np.int64)


class StillReadingError(NetbrewError):
    """Stands in for a result that `postponing_slow_reads` has put off."""


SlowRead = Callable[[Callable[[], None]], object]  # takes a function that raises to cancel it

_postponed: ContextVar[dict[Path, SlowRead] | None] = ContextVar("postponed", default=None)
_slow_results: dict[Path, tuple[Hashable, object]] = {}  # each with its file's stamp


@contextmanager
def postponing_slow_reads() -> Iterator[dict[Path, SlowRead]]:
    """For a thread that must not wait. Gives the reads that were left out, to do on another."""
    reads: dict[Path, SlowRead] = {}
    token = _postponed.set(reads)
    try:
        yield reads
    finally:
        _postponed.reset(token)


def read_once(path: Path, read: Callable[[Path, Callable[[], None]], T]) -> T:
    """Like `cached`, for a list file that may take seconds. `read` is given a checkpoint."""
    stamp, postponed = (read, _stamp(path)), _postponed.get()

    def load(checkpoint: Callable[[], None]) -> object:
        try:
            result: object = read(path, checkpoint)
        except NetbrewError as error:
            result = type(error)(error.problems)
        if len(_slow_results) >= _MOST_LISTS:
            _slow_results.clear()
        _slow_results[path] = stamp, result
        return result

    known_stamp, result = _slow_results.get(path, (None, None))
    if known_stamp != stamp:
        if postponed is not None and _size(path) > _LONGEST_QUICK_LIST:
            postponed[path] = load
            message = f'"{path.name}" is long, and is being read. The shapes will follow.'
            raise StillReadingError([Problem("note", message)])
        result = load(lambda: None)
    return _unwrapped(cast("T | NetbrewError", result))


def cached(files: Sequence[Path], make: Callable[..., T], *arguments: Hashable) -> T:
    """`make(*arguments)`, remembered until one of `files` changes: analysis asks at every key."""
    result = _remembered(tuple(map(_stamp, files)), make, arguments)
    return _unwrapped(cast("T | NetbrewError", result))


def _unwrapped(result: T | NetbrewError) -> T:
    if isinstance(result, NetbrewError):
        raise type(result)(result.problems)
    return result


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0


def _stamp(file: Path) -> Hashable:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


@functools.lru_cache(maxsize=64)
def _remembered(
    stamps: Hashable, make: Callable[..., object], arguments: tuple[Hashable, ...]
) -> object:
    try:
        return make(*arguments)
    except StillReadingError:
        raise
    except NetbrewError as error:  # finding a fault may take as long as finding none
        return type(error)(error.problems)
