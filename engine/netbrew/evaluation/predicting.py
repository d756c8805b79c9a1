"""Predictions for whatever a person points at: pictures, folders, tensors and tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from netbrew.data.images import IMAGE_SUFFIXES
from netbrew.data.importing.reader import natural_order
from netbrew.data.table_inputs import InputTable
from netbrew.errors import NetbrewError
from netbrew.model.model import Model
from netbrew.model.preparation import input_fields
from netbrew.model.samples import Sample, is_tensor, read_tensor, tensor_samples
from netbrew.tasks.base import Prediction
from netbrew.util.tables import PLAIN, Dialect
from netbrew.util.wording import unique_name

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".data")


@dataclass(frozen=True, eq=False)
class Input:
    file: Path
    sample: Sample | NetbrewError  # the error, if it cannot be read
    line: int | None = None  # in a table
    row: int | None = None  # among a tensor's samples
    cells: Mapping[str, str] = field(default_factory=dict)  # a table's, by their titles
    dialect: Dialect = PLAIN

    @property
    def place(self) -> str:
        """To follow the file's name."""
        if self.line is not None:
            return f":{self.line}"
        return "" if self.row is None else f"[{self.row}]"

    def predicted_by(self, model: Model) -> Prediction | NetbrewError:
        if isinstance(self.sample, NetbrewError):
            return self.sample
        try:
            return model.predict(self.sample)
        except NetbrewError as error:
            return NetbrewError(error.problems, file=self.file, line=self.line)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir()


def files_in(paths: Iterable[Path]) -> Iterator[Path]:
    """A folder with nothing to predict is passed on, to be refused by name."""
    suffixes = (*IMAGE_SUFFIXES, ".npy")
    for path in paths:
        inside = (file for file in path.rglob("*") if file.name.lower().endswith(suffixes))
        shown = (file for file in inside if not file.name.startswith(".") and file.is_file())
        yield from sorted(shown, key=lambda file: natural_order(str(file))) or [path]


def inputs_in(model: Model, paths: Iterable[Path], decimal: str | None = None) -> Iterator[Input]:
    for path in files_in(paths):
        try:
            if path.is_dir():
                raise NetbrewError("The folder holds no images or .npy files.", file=path)
            if is_tensor(path):
                samples = tensor_samples(model, read_tensor(path))
                for row, sample in enumerate(samples):
                    yield Input(path, sample, row=row if len(samples) > 1 else None)
            elif is_table(path) and input_fields(model):
                yield from _rows(model, path, decimal)
            else:
                yield Input(path, path)
        except NetbrewError as error:
            yield Input(path, error)


def _rows(model: Model, path: Path, decimal: str | None) -> Iterator[Input]:
    fields = input_fields(model)
    table = InputTable(path, fields, decimal)
    titles: list[str] = []
    for title in table.titles:
        titles.append(unique_name(title, titles, " "))
    for row in table.rows():
        cells = dict(zip(titles, row.cells, strict=False))
        try:
            sample = dict(zip((each.name for each in fields), table.values(row), strict=True))
            yield Input(path, sample, row.line, cells=cells, dialect=table.dialect)
        except NetbrewError as error:
            yield Input(path, error, row.line, cells=cells, dialect=table.dialect)


class PredictionTable:
    """A row for each input: its own cells or its file's name, and then the answer."""

    def __init__(self) -> None:
        self.dialect = PLAIN
        self._rows: list[tuple[Mapping[str, object], Mapping[str, object]]] = []

    @property
    def count(self) -> int:
        return len(self._rows)

    def add(self, given: Input, outcome: Prediction | NetbrewError) -> None:
        answer: Mapping[str, object]
        if isinstance(outcome, NetbrewError):
            answer = {"error": outcome.problems[0].message}
        else:
            answer = outcome.cells()
        self._rows.append((given.cells or {"file": f"{given.file}{given.place}"}, answer))
        self.dialect = given.dialect

    def rows(self) -> Iterator[Sequence[object]]:
        asked, answered = (
            list(dict.fromkeys(title for row in self._rows for title in row[side]))
            for side in (0, 1)
        )
        answered.sort(key=lambda title: title == "error")
        yield [*asked, *(unique_name(title, asked, " ") for title in answered)]
        for given, answer in self._rows:
            yield [*map(given.get, asked), *map(answer.get, answered)]
