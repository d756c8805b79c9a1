"""The CSV files that Netbrew writes for people."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real

from netbrew.util import files

Rows = Iterable[Iterable[object]]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "'")
_SIGNED_NUMBER = re.compile(r"[-+][0-9.,]+(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    decimal_mark: str = "."


PLAIN = Dialect()


def as_cell(text: str) -> str:
    """A user's text, such that a spreadsheet will not take it for a formula."""
    text = " ".join(text.splitlines())
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def csv_text(rows: Rows, dialect: Dialect = PLAIN) -> str:
    """None and NaN become empty cells."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=dialect.separator, lineterminator="\n")
    writer.writerows([_cell(value, dialect) for value in row] for row in rows)
    return text.getvalue()


def write_csv(path: files.StrPath, rows: Rows, dialect: Dialect = PLAIN) -> None:
    files.write_bytes(path, csv_text(rows, dialect).encode(errors="backslashreplace"))


def _cell(value: object, dialect: Dialect) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        return "" if math.isnan(value) else f"{value:.8g}".replace(".", dialect.decimal_mark)
    text = "" if value is None else str(value)
    return text if _SIGNED_NUMBER.fullmatch(text) else as_cell(text)
