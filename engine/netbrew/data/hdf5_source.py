"""HDF5 files, named by a list, whose datasets hold a row for each sample."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.data import text_files
from netbrew.data.image_list import Finder, MissingFileError
from netbrew.data.moved import is_imported
from netbrew.data.source import (
    SURVEY_BYTES,
    SURVEY_SAMPLES,
    Array,
    Column,
    Indexes,
    Source,
    Survey,
    cached,
    spread_indexes,
    survey_of,
)
from netbrew.errors import NetbrewError
from netbrew.util.file_kinds import FileKind, is_hdf5, refuse_other_kind
from netbrew.util.files import locate

_BLOCK_BYTES = 8 << 20
_UNPACKED_BYTES = 256 << 20


def listed_files(path: Path, net_folder: Path | None = None) -> tuple[Path, ...]:
    """The files that a list names. An HDF5 file stands for a list of itself alone."""
    if is_hdf5(path):
        return (path,)
    finder = Finder(path, net_folder)
    files: list[Path] = []
    for number, line in enumerate(text_files.lines(path), 1):
        text = line.strip().strip("\"'")
        if not text or text.startswith("#"):
            continue
        # Lists often hold full paths, which a copy of the folder leaves pointing at the original.
        beside = locate(path.absolute().parent / PureWindowsPath(text).name, None)
        whole = beside if beside and is_imported(path) else finder.find(text)
        if not whole and PureWindowsPath(text).anchor:
            whole = beside
        # Caffe splits the list at any blank, so one line may name several files.
        found = [whole] if whole else [finder.find(word) for word in text.split()[:1000]]
        if not all(found):
            raise MissingFileError(
                f'The HDF5 file "{text[:200]}" was not found. Correct the line.',
                file=path,
                line=number,
            )
        files += filter(None, found)
    if not files:
        raise NetbrewError("The list names no HDF5 files. Write a path on each line.", file=path)
    return tuple(files)


def open_hdf5(path: Path, names: Sequence[str], net_folder: Path | None = None) -> Hdf5Source:
    files = listed_files(path, net_folder)
    return cached(files, Hdf5Source, path, files, tuple(names))


def dataset_names(path: Path) -> list[str]:
    """The datasets at the top of a file, the largest rows first, as the inputs mostly are."""
    with _opened(path) as file:
        sizes = {name: math.prod(item.shape[1:]) for name, item in file.items() if _is_table(item)}
    return sorted(sizes, key=lambda name: (name == "label", -sizes[name]))


class Hdf5Source(Source):
    def __init__(self, path: Path, files: tuple[Path, ...], names: tuple[str, ...]) -> None:
        self.path = path
        self.names = names
        self._files = files
        self._kept: dict[tuple[int, int], Array] = {}  # by file and part
        self._shapes: list[Shape] = []
        self._sizes = [self._inspect(file) for file in files]
        self._starts = np.cumsum([0, *self._sizes])
        self.count = sum(self._sizes)
        if not self.count:
            raise NetbrewError("The HDF5 data holds no samples. Make it again.", file=path)
        single = [n for n, shape in enumerate(self._shapes) if n and math.prod(shape) == 1]
        self._label_part = next((n for n in single if names[n] == "label"), min(single, default=0))

    @property
    def group_sizes(self) -> Sequence[int]:
        return self._sizes

    @property
    def shapes(self) -> list[Shape]:
        return self._shapes

    @cached_property
    def survey(self) -> Survey:
        row_bytes = 4 * max(sum(map(math.prod, self._shapes)), 1)
        rows = spread_indexes(self.count, min(SURVEY_SAMPLES, SURVEY_BYTES // row_bytes))
        if self.count * row_bytes > SURVEY_BYTES:  # each row may cost a chunk's decompression
            rows = rows[spread_indexes(len(rows), 32)]
        parts = self._read(rows, range(len(self.names)))
        labels = self.labels(spread_indexes(self.count, SURVEY_SAMPLES))
        survey = survey_of([np.asarray(row) for row in parts[0]], labels, self.count)
        finite = survey.finite and all(np.isfinite(part).all() for part in parts)
        return Survey(labels, survey.complete, survey.shapes, survey.largest, finite)

    def read(self, indexes: Indexes) -> list[Column]:
        return [*self._read(indexes, range(len(self.names)))]

    def labels(self, indexes: Indexes) -> Array | None:
        return self._read(indexes, [self._label_part])[0].ravel() if self._label_part else None

    def describe(self, index: int) -> str:
        file = int(np.searchsorted(self._starts, index, "right")) - 1
        return f"row {index - self._starts[file]:,} of {self._files[file].name}"

    def _inspect(self, path: Path) -> int:
        with _opened(path) as file:
            for name in self.names:
                if not _is_table(file.get(name)):
                    refuse_other_kind(path, FileKind.HDF5)
                    tables = ", ".join(key for key, item in file.items() if _is_table(item))
                    raise NetbrewError(
                        f'There is no dataset of numbers named "{name}". Name each top after a '
                        f"dataset; the file has: {tables or 'none'}.",
                        file=path,
                    )
            shapes: list[Shape] = [file[name].shape for name in self.names]
        if len({shape[0] for shape in shapes}) > 1:
            sizes = (f"{n} is {format_shape(s)}" for n, s in zip(self.names, shapes, strict=True))
            raise NetbrewError(
                f"The datasets differ in their first axis, which counts the samples: "
                f"{', '.join(sizes)}. Write them with one row for each sample.",
                file=path,
            )
        self._shapes = self._shapes or [shape[1:] for shape in shapes]
        for name, shape, first in zip(self.names, shapes, self._shapes, strict=True):
            if shape[1:] != first:
                raise NetbrewError(
                    f'A sample of "{name}" is {format_shape(shape[1:])} here, but '
                    f"{format_shape(first)} in {self._files[0].name}. Give them all one shape.",
                    file=path,
                )
        return shapes[0][0]

    def _read(self, indexes: Indexes, parts: Sequence[int]) -> list[Array]:
        columns = [np.empty((len(indexes), *self._shapes[part]), np.float32) for part in parts]
        owners = np.searchsorted(self._starts, indexes, "right") - 1
        for owner in np.unique(owners):
            places = np.flatnonzero(owners == owner)
            rows = indexes[places] - self._starts[owner]
            with _opened(self._files[owner]) as file, np.errstate(over="ignore"):
                for part, column in zip(parts, columns, strict=True):
                    dataset, is_shuffled = file[self.names[part]], np.sum(np.diff(rows) < 0) > 8
                    if is_shuffled and dataset.compression and dataset.nbytes <= _UNPACKED_BYTES:
                        column[places] = self._unpacked(int(owner), part, dataset)[rows]
                    else:
                        _copy_rows(dataset, rows, column, places)
        return columns

    def _unpacked(self, owner: int, part: int, dataset: Any) -> Array:
        """Shuffled rows lie in every chunk, so each read would decompress the whole again."""
        if (values := self._kept.get((owner, part))) is None:
            values = dataset[()]
            others = {key: kept for key, kept in self._kept.items() if key[0] == owner}
            self._kept = others | {(owner, part): values}
        return values

    def release(self) -> None:
        self._kept = {}


def _copy_rows(dataset: Any, rows: Indexes, out: Array, places: Indexes) -> None:
    """Reads rows that lie close together as one slice, which is far quicker than one by one."""
    row_bytes = max(dataset.dtype.itemsize * math.prod(dataset.shape[1:]), 1)
    nearby = max(dataset.chunks[0] if dataset.chunks else 1, (64 << 10) // row_bytes)
    order = np.argsort(rows)
    ordered = rows[order]
    apart = np.diff(ordered) > nearby
    apart |= np.diff(ordered // max(_BLOCK_BYTES // row_bytes, 1)) > 0
    for group in np.split(order, np.flatnonzero(apart) + 1):
        first, last = rows[group[0]], rows[group[-1]]
        out[places[group]] = dataset[first : last + 1][rows[group] - first]


def _is_table(item: Any) -> bool:
    return bool(getattr(item, "shape", None)) and item.dtype.kind in "fiub"


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            yield file
    except NetbrewError:
        raise
    except (OSError, KeyError, ValueError, IndexError, TypeError, RuntimeError) as error:
        refuse_other_kind(path, FileKind.HDF5)
        raise NetbrewError(
            "The file cannot be read as HDF5: it is truncated or corrupt, of another kind, or "
            "being written. Close any program that writes it, or make it again.",
            file=path,
        ) from error
