"""New rows for a model that was trained on a table, in the table's own columns and categories."""

from __future__ import annotations

import itertools
import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from netbrew.data import text_files
from netbrew.data.importing.csv_layout import Table, TableRow
from netbrew.data.importing.numbers import MISSING, NumberReader, is_number
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.util.tables import Dialect
from netbrew.util.wording import listed, parse_number, plural

_IS = " = "  # an import names the column of each category "colour = red"


@dataclass(frozen=True)
class Field:
    """One column of the original table. Text became an input of 0 or 1 for each category."""

    name: str
    categories: tuple[str, ...] = ()

    def encode(self, value: object) -> list[float]:
        text = str(value).strip()
        if self.categories:
            if (chosen := find_name(text, self.categories)) is None:
                raise NetbrewError(
                    f'"{self.name}" was never "{text[:60]}" in training. Give one of '
                    f"{listed(self.categories, 12, quoted=True, last='or')}."
                )
            return [float(place == chosen) for place in range(len(self.categories))]
        try:
            is_plain = isinstance(value, int | float | np.number) and math.isfinite(value)
            return [float(value) if is_plain else parse_number(text)]  # type: ignore[arg-type]
        except NetbrewError as error:
            raise NetbrewError(f"{self.name}: {error}") from None


def fields_of(columns: Sequence[str]) -> list[Field]:
    """From the names of the net's inputs, among which the categories come last."""
    split = max((place + 1 for place, name in enumerate(columns) if _IS not in name), default=0)
    groups = itertools.groupby((name.split(_IS, 1) for name in columns[split:]), lambda p: p[0])
    return [
        *map(Field, columns[:split]),
        *(Field(name, tuple(value for _, value in pairs)) for name, pairs in groups),
    ]


def encode_row(fields: Sequence[Field], row: Mapping[str, object] | Sequence[object]) -> Array:
    """The net's inputs before any standardising, from values by name or in the fields' order."""
    names = [field.name for field in fields]
    if isinstance(row, Mapping):
        keys, values = list(map(str, row)), list(row.values())
        places = [find_name(name, keys) for name in names]
        if lacking := [name for name, place in zip(names, places, strict=True) if place is None]:
            raise NetbrewError(f"The row has no value for {listed(lacking, quoted=True)}. Add it.")
        row = [values[place] for place in places if place is not None]
    if len(row) != len(fields):
        raise NetbrewError(
            f"The row has {plural(len(row), 'value')}. Give one for each of "
            f"{listed(names, 12, quoted=True)}."
        )
    parts = (field.encode(value) for field, value in zip(fields, row, strict=True))
    return np.array(list(itertools.chain.from_iterable(parts)))


def decode_row(fields: Sequence[Field], inputs: Array) -> list[float | str]:
    """The reverse of `encode_row`. Of a mean row, the commonest categories."""
    ends = np.cumsum([len(field.categories) or 1 for field in fields])
    return [
        field.categories[int(part.argmax())] if field.categories else float(part[0])
        for field, part in zip(fields, np.split(inputs.ravel(), ends[:-1]), strict=True)
    ]


def find_name(name: str, names: Sequence[str]) -> int | None:
    """Its place: spelt just so, or else the only one alike but for case, spaces or "1.0"."""
    if name in names:
        return names.index(name)
    alike = [place for place, each in enumerate(names) if _folded(each) == _folded(name)]
    return alike[0] if len(alike) == 1 else None


def _folded(name: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    try:
        return repr(float(text.replace(",", ".")))
    except ValueError:
        return text


class InputTable:
    """A CSV file's rows. Columns are found by name, so their order and any others do not matter."""

    def __init__(self, path: Path, fields: Sequence[Field], decimal: str | None = None) -> None:
        self.path, self._fields = path, fields
        self._table = None if _is_one_column(path, fields) else Table(path)
        self.titles = self._table.names if self._table else [fields[0].name]
        self.columns = self._find_columns()
        self._numbers = NumberReader(path, decimal)
        for row in itertools.islice(self.rows(), 300):
            for field, column in zip(fields, self.columns, strict=True):
                if not field.categories:
                    self._numbers.observe(row.cells[column])
        separator = self._table.separator if self._table else ","
        if self._numbers.mark is None and separator in ", ":
            self._numbers.mark = "."
        has_commas = self._numbers.mark == ","
        self.dialect = Dialect(";", ",") if has_commas else Dialect(separator.replace(" ", ","))

    def rows(self) -> Iterator[TableRow]:
        """Each with a cell for every title, or more if the row is too long."""
        if self._table is None:
            lines = enumerate(map(str.strip, text_files.lines(self.path)), 1)
            cells = ((number, line.strip('"')) for number, line in lines if line)
            yield from (
                TableRow(n, [cell]) for n, cell in cells if find_name(cell, self.titles) is None
            )
            return
        for row in self._table.rows():
            yield TableRow(row.line, row.cells + [""] * (len(self.titles) - len(row.cells)))

    def values(self, row: TableRow) -> list[float | str]:
        """One for each field."""
        if len(row.cells) > len(self.titles):
            raise NetbrewError(
                f"This row has {len(row.cells)} cells, and the table has {len(self.titles)} "
                "columns. Look for a stray separator.",
                file=self.path,
                line=row.line,
            )
        return [
            row.cells[column] if field.categories else self.number(row, column)
            for field, column in zip(self._fields, self.columns, strict=True)
        ]

    def number(self, row: TableRow, column: int) -> float:
        if row.cells[column].lower() in MISSING:
            message = f'The row has no value for "{self.titles[column]}". Fill it in.'
            raise NetbrewError(message, file=self.path, line=row.line)
        return self._numbers.read(row.cells[column], row.line, self.titles[column])

    def _find_columns(self) -> list[int]:
        names = [field.name for field in self._fields]
        places = [find_name(name, self.titles) for name in names]
        lacking = [name for name, place in zip(names, places, strict=True) if place is None]
        is_untitled = self._table is not None and self._table.header is None
        was_untitled = all(name.removeprefix("column ").isdecimal() for name in names)
        if (is_untitled or was_untitled) and len(self.titles) == len(names):
            return list(range(len(names)))
        if lacking:
            raise NetbrewError(
                f"The model needs {listed(lacking, quoted=True)}, and the table has "
                f"{listed(self.titles, 12, quoted=True)}. Name the columns as in training, in the "
                "first row.",
                file=self.path,
            )
        return [place for place in places if place is not None]


def _is_one_column(path: Path, fields: Sequence[Field]) -> bool:
    """Such a file has no separator to be found by."""
    first = next((line.strip() for line in text_files.lines(path) if line.strip()), "").strip('"')
    is_value = is_number(first) and "," not in first
    return len(fields) == 1 and (is_value or find_name(first, [fields[0].name]) is not None)
