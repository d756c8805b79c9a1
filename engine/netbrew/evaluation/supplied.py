"""Data from outside a model's project, made ready through the model's own preprocessing."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np

from netbrew.blob import Floats, Shape, format_shape
from netbrew.data.dataset import ImportRecord, is_dataset
from netbrew.data.fitting import FITS, fitted
from netbrew.data.images import resize_bilinear
from netbrew.data.importing.csv_layout import LABEL_NAMES, TARGET_NAMES
from netbrew.data.importing.formats import open_reader
from netbrew.data.importing.numbers import MISSING
from netbrew.data.importing.overlay_reader import OverlayReader
from netbrew.data.importing.reader import (
    ImportOptions,
    Item,
    Labelling,
    Reader,
    Skipped,
    named_classes,
)
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.source import Array, Column, Indexes, Source, Survey, column_of, survey_of
from netbrew.data.table_inputs import InputTable, encode_row, find_name
from netbrew.errors import NetbrewError, Problem
from netbrew.evaluation.predicting import is_table
from netbrew.layers.base import Layer
from netbrew.layers.data.base import DataLayer
from netbrew.model.model import Model
from netbrew.model.preparation import import_record_of, input_fields, working_preprocessing
from netbrew.tasks.base import Progress, Truths
from netbrew.util.wording import listed, plural


@dataclass(eq=False)
class Spool(Source):
    """Samples of the model's size, one after another in a scratch file."""

    path: Path
    file: IO[bytes]
    truths: Truths | None = None
    places: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    _offsets: list[int] = field(default_factory=list)

    def add(self, values: Array, place: str) -> None:
        self._offsets.append(self.file.tell())
        self.places.append(place)
        self.count = len(self.places)
        np.save(self.file, values)

    @property
    def shapes(self) -> list[Shape]:
        return [part.shape for part in self.sample(0)]

    @property
    def survey(self) -> Survey:
        return survey_of(self.sample(0)[:1], None, self.count)

    def read(self, indexes: Indexes) -> list[Column]:
        inputs = []
        for index in indexes:
            self.file.seek(self._offsets[index])
            inputs.append(np.load(self.file))
        labels = self.labels(indexes)
        return [column_of(inputs)] if labels is None else [column_of(inputs), labels]

    def labels(self, indexes: Indexes) -> Array | None:
        return None if self.truths is None else np.stack([self.truths.values[n] for n in indexes])

    def describe(self, index: int) -> str:
        return f"{self.places[index] or f'sample {index:,}'} in {self.path.name}"

    def problems(self) -> list[Problem]:
        if not self.skipped:
            return []
        message = f"{plural(len(self.skipped), 'item')} could not be scored: "
        return [Problem("warning", message + listed(self.skipped, 3) + ".", self.path)]


class SuppliedData(DataLayer):
    """Stands in for the data layer of an evaluation, in the place of the Input that it feeds."""

    def __init__(self, fed: Layer, spool: Spool, model: Model, batch_size: int) -> None:
        super().__init__(fed.layer_param, fed.context)
        self._source, self._batch_size = spool, batch_size
        self._steps, self._record = working_preprocessing(model), import_record_of(model)
        self._names = spool.truths.class_names if spool.truths else None

    @property
    def batch_size(self) -> int:
        return self._batch_size

    @property
    def class_names(self) -> list[str] | None:
        return self._names

    @property
    def import_record(self) -> ImportRecord:
        return self._record

    def _prepare(self, inputs: Column, indexes: Indexes, draws: Indexes | None) -> Floats:
        return np.stack([self._steps.values(sample) for sample in inputs])


@contextmanager
def spooled(
    model: Model, source: Path, progress: Progress, decimal: str | None = None
) -> Iterator[tuple[Spool, Labelling]]:
    """All of the source, with its labels as it has them."""
    with tempfile.TemporaryFile() as file:
        spool = Spool(source, file)
        if is_table(source) and source.is_file() and not is_dataset(source) and input_fields(model):
            labelling = _read_table(model, spool, decimal)
        else:
            labelling = _read_items(model, spool, progress)
        yield spool, labelling


def unsuited(model: Model, reader: Reader) -> NetbrewError:
    return NetbrewError(
        f"This is {reader.kind}, which cannot score a {model.task.name} model. Give data of the "
        "kind that it was trained on.",
        file=reader.path,
    )


def _read_items(model: Model, spool: Spool, progress: Progress) -> Labelling:
    steps, targets = working_preprocessing(model), import_record_of(model).targets
    is_named = is_table(spool.path) and targets and not targets[0].startswith("target")
    reader = open_reader(spool.path, ImportOptions(target_columns=targets if is_named else ()))
    if isinstance(reader, OverlayReader):
        raise unsuited(model, reader)
    labels = []
    for done, item in enumerate(reader.items()):
        progress(min(done, reader.count), reader.count)
        if isinstance(item, Skipped):
            spool.skipped.append(item)
            continue
        try:
            spool.add(_fitted(item, steps, model.preprocessing is not None), item.where)
            labels.append(item.label)
        except NetbrewError as error:
            spool.skipped.append(Skipped(item.where, error.problems[0].message))
    require_samples(spool)
    if not isinstance(labels[0], str) and targets:
        values = np.array(labels, np.float64).reshape(len(labels), -1)
        return Labelling(values, None, targets)
    if model.class_names is None:  # then the source's numbers are all that can be matched
        reader.class_names = None
    return reader.labelling(labels)


def _fitted(item: Item, steps: Preprocessing, known: bool) -> Array:
    """As the model's own data was before its preprocessing: pixels, or a table's own units."""
    content = item.content
    if isinstance(content, Path):
        return steps.pixels(content)
    is_bytes = content.ndim == 3 and np.array_equal(content, content.clip(0, 255).round())
    if steps.takes_pictures and is_bytes and len(content) in (1, 3):
        pixels, (channels, height, width) = content.astype(np.uint8), steps.shape
        if steps.resize == "opencv" and len(pixels) == channels:
            return resize_bilinear(pixels, height, width)
        return fitted(pixels, steps.shape, steps.resize if steps.resize in FITS else "squash")
    if steps.takes_pictures and known:
        raise NetbrewError(
            f"it is {format_shape(content.shape)} numbers, and the model takes 8-bit pictures"
        )
    if np.squeeze(content).shape != tuple(size for size in steps.shape if size != 1):
        raise NetbrewError(
            f"it is {format_shape(content.shape)}, and the model takes {format_shape(steps.shape)}"
        )
    return content.reshape(steps.shape)


def _read_table(model: Model, spool: Spool, decimal: str | None) -> Labelling:
    """By the model's own columns and categories, whatever an import would make of this table."""
    fields, shape = input_fields(model), working_preprocessing(model).shape
    table, targets = InputTable(spool.path, fields, decimal), import_record_of(model).targets
    columns = _label_columns(table, targets, model.class_names)
    texts, numbers = [], []
    for row in table.rows():
        try:
            values = encode_row(fields, table.values(row))
            if targets:
                numbers.append([table.number(row, column) for column in columns])
            elif (label := " ".join(row.cells[columns[0]].split())).lower() in MISSING and (
                label not in (model.class_names or ())
            ):
                raise NetbrewError(f'it has no value for "{table.titles[columns[0]]}"')
            else:
                texts.append(label)
            spool.add(values.reshape(shape), f"line {row.line}")
        except NetbrewError as error:
            spool.skipped.append(Skipped(f"line {row.line}", error.problems[0].message))
    require_samples(spool)
    return Labelling(np.array(numbers), None, targets) if targets else named_classes(texts)


def _label_columns(
    table: InputTable, targets: tuple[str, ...], class_names: list[str] | None
) -> list[int]:
    spare = [column for column in range(len(table.titles)) if column not in table.columns]
    named = [find_name(name, table.titles) for name in targets]
    if targets and None not in named:
        return [column for column in named if column is not None]
    if (targets and len(spare) != len(targets)) or not spare:
        wanted = listed(targets, quoted=True) or "the classes"
        raise NetbrewError(f"The table has no column of {wanted}. Add it.", file=table.path)
    if targets:
        return spare
    rows = [row.cells for row, _ in zip(table.rows(), range(200), strict=False)]

    def likeness(column: int) -> tuple[int, bool, int]:
        known = sum(find_name(cells[column], class_names or ()) is not None for cells in rows)
        return known, table.titles[column].lower() in (*LABEL_NAMES, *TARGET_NAMES), column

    return [max(spare, key=likeness)]


def require_samples(spool: Spool) -> None:
    if not spool.places:
        causes = "; ".join(map(str, spool.skipped[:2])) or "it is empty"
        raise NetbrewError(f"No sample suits this model ({causes}).", file=spool.path)
