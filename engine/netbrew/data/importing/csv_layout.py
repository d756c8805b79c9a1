"""Finds the table in a CSV file: its separator, its header and its rows."""

from __future__ import annotations

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from netbrew.data import text_files
from netbrew.data.images import IMAGE_SUFFIXES
from netbrew.data.importing.numbers import MISSING, is_number
from netbrew.errors import NetbrewError
from netbrew.util.wording import listed

LABEL_NAMES = ("label", "class", "category", "species")
TARGET_NAMES = ("target", "y", "output", "outcome")

_SEPARATORS = "\t;|, "  # a comma late, as it may also be every number's decimal mark
_HEAD_ROWS, _HEAD_CHARACTERS = 300, 200_000
_SPREAD_ROWS, _SPREAD_CELLS = 2000, 100_000


class TableRow(NamedTuple):
    line: int
    cells: list[str]  # without the empty ones at the end
    is_comment: bool = False  # which is how NumPy writes a header


class Table:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self.encoding = encoding
        self.separator = self._find_separator()
        head = list(self._parse(self._head_lines(), self.separator))
        plain = [row for row in head if not row.is_comment] or head
        body = plain[len(plain) // 2 :]
        self.width = _usual_width(body)
        head = [row for row in head if not row.is_comment or len(row.cells) == self.width]
        if self.width < 2:
            raise NetbrewError(
                "No table was found. It needs a row for each sample, with its values and its label "
                "separated by commas, semicolons or tabs.",
                file=path,
            )
        self._value_columns = [
            column
            for column in range(self.width)
            if _mostly(_is_value(row.cells[column]) for row in body[:20] if row.cells[column:])
        ]
        words = {
            (n, cell)
            for row in body
            for n, cell in enumerate(row.cells[:100])
            if not _is_value(cell)
        }
        starts = (
            n
            for n, row in enumerate(head)
            if self._is_sample(row) or self._is_spoilt_sample(row, words)
        )
        start = next(starts, len(head))
        self.is_numbered = start == 0 and self._numbers_columns(head)
        self.header = head[0] if self.is_numbered else self._find_header(head, start)
        header_line = self.header.line if self.header else 0
        self.head = [row for row in head[start:] if row.line > header_line and self._is_row(row)]
        if not self.head:
            raise NetbrewError("The table has no rows of values. Add some.", file=path)
        self.rows_without_values = [
            row
            for row in head[:start]
            if self.header and row.line > header_line and self._is_row(row)
        ]
        self.titles = self._titles()
        self.width = len(self.titles)
        self.names = [title or f"column {n + 1}" for n, title in enumerate(self.titles)]

    def rows(self) -> Iterator[TableRow]:
        """From the first sample on, without blank rows or repeats of the header."""
        for row in self._parse(text_files.lines(self.path, self.encoding), self.separator):
            if row.line >= self.head[0].line and self._is_row(row):
                yield row

    def spread(self, line_count: int) -> list[TableRow]:
        """Rows from all over the file, as the first may be untypical. Only those are parsed."""
        step = math.ceil(line_count / min(_SPREAD_ROWS, _SPREAD_CELLS // self.width + 20))
        if step <= 1:
            return list(self.rows())
        lines = islice(
            text_files.lines(self.path, self.encoding), self.head[0].line - 1, None, step
        )
        rows = (row for line in lines for row in self._parse([line], self.separator))
        return [row for row in rows if self._is_row(row)] or self.head

    def _is_row(self, row: TableRow) -> bool:
        if self.header and row.cells == self.header.cells and not self.is_numbered:
            return False
        return not row.is_comment or (len(row.cells) == self.width and self._is_sample(row))

    def column(self, name: str) -> int:
        """By its name, in any letter case, or by its number from 1."""
        folded = [each.casefold() for each in self.names]
        if folded.count(name.casefold()) == 1:
            return folded.index(name.casefold())
        if (number := name.removeprefix("#")).isdecimal() and 1 <= int(number) <= self.width:
            return int(number) - 1
        shown = listed(self.names, 20, last="or")
        raise NetbrewError(
            f'There is no single column "{name}". Give a number from 1, or one of: {shown}.',
            file=self.path,
        )

    def named_label(self) -> int | None:
        """The column whose name says that it is the one to predict."""
        titles = [title.lower() for title in self.titles]
        is_coordinate = "x" in titles and titles[-1] != "y"
        names = (n for n in (*LABEL_NAMES, *TARGET_NAMES) if n != "y" or not is_coordinate)
        return next((titles.index(name) for name in names if name in titles), None)

    def _head_lines(self) -> list[str]:
        found, size = [], 0
        for line in text_files.lines(self.path, self.encoding):
            found.append(line)
            size += len(line)
            if len(found) >= _HEAD_ROWS or (size > _HEAD_CHARACTERS and len(found) > 20):
                break
        return found

    def _find_separator(self) -> str:
        """Not `csv.Sniffer`, which wants a separator equally often in nine lines of ten. It fails
        on title rows, on columns aligned with blanks, and on rows that end at their last value."""
        lines = self._head_lines()
        if lines and (stated := re.fullmatch(r'"?sep=([^\n"])"?\s*', lines[0])):
            return stated[1]
        for separator in _SEPARATORS:
            parsed = (row for line in lines for row in self._parse([line], separator))
            rows = [row for row in parsed if not row.is_comment]
            if _mostly(len(row.cells) > 1 for row in rows[len(rows) // 2 :]):
                return separator
            if separator == "," and _mostly(line.rstrip().endswith(",") for line in lines):
                break  # the second column is empty, and blanks are part of the first
        return ","

    def _parse(self, lines: Iterable[str], separator: str) -> Iterator[TableRow]:
        if separator == " ":
            lines = (line.strip() for line in lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        start = 1
        try:
            for cells in reader:
                if reader.line_num > start and _swallows_rows(cells, separator):
                    raise csv.Error
                cells = list(map(str.strip, cells))
                while cells and not cells[-1]:
                    cells.pop()
                if separator == " " and cells[:1] == ["#"]:
                    yield TableRow(start, cells[1:], is_comment=True)
                elif cells and cells[0].startswith("# "):
                    yield TableRow(start, [cells[0][2:].strip(), *cells[1:]], is_comment=True)
                elif cells and not cells[0].startswith("sep="):
                    yield TableRow(start, cells)
                start = reader.line_num + 1
        except csv.Error as error:
            raise NetbrewError(
                "A cell never ends. Look for a quotation mark that is not closed.",
                file=self.path,
                line=start,
            ) from error

    def _is_sample(self, row: TableRow) -> bool:
        cells = row.cells
        if sum(map(bool, cells)) < 2:
            return False
        present = [
            cells[n] for n in self._value_columns if cells[n:] and cells[n].lower() not in MISSING
        ]
        return _mostly(map(_is_value, islice(present, 50))) or not self._value_columns

    def _is_spoilt_sample(self, row: TableRow, words: set[tuple[int, str]]) -> bool:
        """One with a typing error, which must not pass for the header. `words` are later rows'."""
        values = (_is_value(row.cells[n]) for n in self._value_columns if row.cells[n:])
        return any(values) and any(each in words for each in enumerate(row.cells) if each[1])

    def _numbers_columns(self, rows: list[TableRow]) -> bool:
        """Whether the first row is 0,1,2, as pandas names columns, perhaps with a label's name."""
        titles = rows[0].cells[1:] if rows[0].cells[0] == "" else rows[0].cells
        counted = sum(1 for _ in takewhile(lambda pair: pair[1] == str(pair[0]), enumerate(titles)))
        if counted < 2 or len(rows[0].cells) != self.width or counted < len(titles) - 1:
            return False
        later = [row.cells[-len(titles) :] for row in rows[1:] if len(row.cells) == self.width]
        # Where other rows have no plain whole numbers, this one stands out.
        stands_out = any(not any(row[n].isdecimal() for row in later) for n in range(counted))
        if counted < len(titles):
            last = titles[-1]
            return (
                not is_number(last)
                and all(row[-1] != last for row in later)
                and (counted > 2 or stands_out)
            )
        return stands_out or (counted > 2 and titles not in later)

    def _find_header(self, head: list[TableRow], start: int) -> TableRow | None:
        """Among the rows up to the first that looks like a sample, which a header can too."""
        rows = head[: start + 1]
        for row in reversed(rows):
            known = any(cell.lower() in (*LABEL_NAMES, *TARGET_NAMES[::2]) for cell in row.cells)
            if known and len(row.cells) >= self.width and sum(map(bool, row.cells)) > 1:
                return row
        last = rows[-1]
        if start == len(head) or not self._value_columns:
            return last
        full = [row for row in rows[:-1] if sum(map(bool, row.cells)) > 1]

        def likeness(row: TableRow) -> tuple[bool, int, int]:
            """A row of units below the header has fewer names, and a title comes before it."""
            names = {cell for cell in row.cells if re.match(r"[^\W\d_]", cell)}
            return len(row.cells) == self.width, min(len(names), self.width), row.line

        return max(full, key=likeness, default=None)

    def _titles(self) -> list[str]:
        titles = self.header.cells if self.header else [""] * self.width
        if self.header is None or len(titles) >= self.width:
            return titles
        firsts = [row.cells[0] for row in self.head]
        if len(titles) == self.width - 1 and firsts == [str(n + 1) for n in range(len(firsts))]:
            return ["", *titles]  # R numbers the rows without naming that column
        raise NetbrewError(
            f"This header has {len(titles)} names, but the rows have {self.width} cells. Name "
            "every column, or remove this line if it is a title. If numbers have decimal commas, "
            "separate the cells with semicolons.",
            file=self.path,
            line=self.header.line,
        )


def is_picture_name(cell: str) -> bool:
    return cell.lower().endswith(IMAGE_SUFFIXES)


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Text may run over several lines, but not over lines that look like rows."""
    later_lines = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count(separator) >= max(len(cells) - 1, 1) for line in later_lines)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_picture_name(cell)


def _mostly(facts: Iterable[bool]) -> bool:
    counts = Counter(facts)
    return counts[True] > counts[False]


def _usual_width(rows: list[TableRow]) -> int:
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=0)
