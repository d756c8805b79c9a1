"""A CSV file as a source: which column is the label, and what the others hold."""

from __future__ import annotations

import math
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from netbrew.data import text_files
from netbrew.data.image_list import Finder
from netbrew.data.importing.csv_layout import LABEL_NAMES, Table, TableRow, is_picture_name
from netbrew.data.importing.folders import words_in
from netbrew.data.importing.numbers import NumberReader, is_missing, is_number
from netbrew.data.importing.reader import (
    ImportOptions,
    Item,
    Label,
    Labelling,
    Reader,
    Skipped,
    folded,
    looks_like_classes,
    named_classes,
    natural_order,
)
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.util.wording import listed, plural

_ID_WORDS = {"id", "index", "idx", "unnamed", "no", "nr", "number", "serial", "row"}
_AXIS_WORDS = {"time", "step", "hour", "day", "week", "month", "year", "age"}  # which also count up
_AMOUNT = re.compile(r"[-−$€£¥\s]*[0-9][0-9.,\s]*[^0-9]{0,8}")
_DATE = re.compile(r"[0-9]{1,4}\. ?[0-9]{1,2}\. ?[0-9]")
_DIGITS = re.compile(r"[-−0-9.,\s]")
_MOST_CATEGORIES = 32
_MOST_CLASSES = 20  # beyond this, whole numbers under a neutral name are taken for a quantity


class TableReader(Reader):
    kind = "a table"
    keeps_numbers = False

    def __init__(self, path: Path, options: ImportOptions) -> None:
        super().__init__(path)
        self.table = table = Table(path, options.encoding)
        self._options = options
        self._numbers = NumberReader(path, options.decimal)
        self._finder = Finder(path)
        self.warn_of_encoding(options)
        self.count = (
            sum(1 for _ in text_files.lines(path, options.encoding)) - table.head[0].line + 1
        )
        self._sample = [row for row in table.spread(self.count) if sum(map(bool, row.cells)) > 1]
        self._is_numeric = list(map(self._holds_numbers, range(table.width)))
        self._cells = list(map(self._present, range(table.width)))
        self._gaps: Counter[int] = Counter()  # for each column, the rows that it cost
        if table.is_numbered:
            self.notes.append(
                "The first row only numbers the columns, and was taken as the header."
            )
        self.label_columns = self._choose_labels()
        label, is_stated = self.label_columns[0], options.label_column and not options.guesses_goal
        classes = set(self._cells[label])
        has_many = len(classes) > min(_MOST_CLASSES, len(self._sample) / 2)
        if has_many and not is_stated and not self._is_numeric[label]:
            self._refuse_amounts(table.names[label], classes)
        self._find_decimal_mark()
        skipped = {*map(table.column, options.skip_columns), *self.label_columns}
        inputs = [column for column in range(table.width) if column not in skipped]
        self._picture = next((c for c in inputs if self._names_pictures(c)), None)
        self._kept = set(map(table.column, options.keep_columns))
        inputs = self._useful(inputs) if self._picture is None else []
        self._numeric = [column for column in inputs if self._is_numeric[column]]
        self._spellings: dict[int, dict[str, str]] = {}
        self._categories = self._find_categories([c for c in inputs if not self._is_numeric[c]])
        self.columns = (
            *(table.names[column] for column in self._numeric),
            *(f"{table.names[c]} = {v}" for c, values in self._categories.items() for v in values),
        )
        if not self.columns and self._picture is None:
            raise NetbrewError(
                "The table has no column of numbers beside the label. Check its separators.",
                file=path,
            )
        self._side = self._image_side()

    def items(self) -> Iterator[Item | Skipped]:
        for row in self.table.rows_without_values:
            yield Skipped(f"line {row.line}", "it holds no values")
        self._gaps.clear()
        yield from map(self._item, self.table.rows())

    def labelling(self, labels: Sequence[Label]) -> Labelling:
        names = tuple(self.table.names[column] for column in self.label_columns)
        self._warn_of_gaps(len(labels))
        if isinstance(labels[0], str):
            if doubtful := sorted({str(each) for each in labels if is_missing(str(each))}):
                self.warnings.append(
                    f"The label {listed(doubtful, quoted=True)} was kept as a class. If it stands "
                    "for a missing label, empty those cells."
                )
            return super().labelling(labels)
        values = np.array(labels, np.float64).reshape(len(labels), -1)
        if self._options.target_columns:
            return Labelling(values, None, names)
        column = values[:, 0]
        is_whole = bool(np.all((column == np.round(column)) & (np.abs(column) < 2**31)))
        few = len(np.unique(column)) <= min(_MOST_CLASSES, len(column) / 2)
        wants_classes = self._options.label_column and not self._options.guesses_goal
        is_called_label = wants_classes or names[0].lower() in LABEL_NAMES
        if is_whole and (is_called_label or (few and looks_like_classes(column))):
            return self.numbered_classes(column.astype(np.int64))
        if wants_classes:
            return named_classes([f"{value:.15g}" for value in column])
        self.notes.append(f'"{names[0]}" holds quantities, not classes, so this is a regression.')
        return Labelling(values, None, names)

    # What the columns are

    def _column(self, column: int) -> Iterator[str]:
        return (row.cells[column] for row in self._sample if row.cells[column:])

    def _holds_numbers(self, column: int) -> bool:
        """True too of a column that holds nothing but marks of missing values."""
        cells = list(islice((cell for cell in self._column(column) if not is_missing(cell)), 40))
        return 2 * sum(map(is_number, cells)) > len(cells) or not cells

    def _present(self, column: int) -> list[str]:
        is_numeric = self._is_numeric[column]
        return [cell for cell in self._column(column) if not is_missing(cell, is_numeric)]

    def _is_sparse(self, column: int) -> bool:
        return 2 * len(self._cells[column]) < len(self._sample) or not self._cells[column]

    def _choose_labels(self) -> list[int]:
        table, options = self.table, self._options
        if options.target_columns:
            columns = list(map(table.column, options.target_columns))
            for column in columns:
                self._is_numeric[column] = True  # so that text in it is refused at its line
            return columns
        if options.label_column:
            return [table.column(options.label_column)]
        if (named := table.named_label()) is not None and self._cells[named]:
            if table.titles.count(table.titles[named]) > 1:
                raise NetbrewError(
                    f'Several columns are named "{table.titles[named]}". Say which is the label.',
                    file=self.path,
                )
            return [named]
        skipped = set(map(table.column, options.skip_columns))
        kept = (c for c in range(table.width) if c not in skipped)
        filled = [c for c in kept if not self._is_sparse(c) and not self._names_pictures(c)]
        is_untitled = table.header is None or table.is_numbered
        if not is_untitled and len(filled) > 2:  # a last column of remarks may say one thing
            filled = [c for c in filled if len(set(self._cells[c])) > 1] or filled
        texts = [c for c in filled if not self._is_numeric[c]]
        column = max(filled, default=table.width - 1)
        if is_untitled and len(texts) == 1:
            column = texts[0]
        elif is_untitled and table.width > 64 and len(set(self._cells[column])) <= 2:
            column = 0 if len(set(self._cells[0])) > 2 else column  # a label, then the pixels
        self.notes.append(f'The labels were taken from "{table.names[column]}".')
        return [column]

    def _find_decimal_mark(self) -> None:
        for cells, is_numeric in zip(self._cells, self._is_numeric, strict=True):
            for cell in cells if is_numeric else ():
                if not cell.isdigit():
                    self._numbers.observe(cell)
        has_commas = any("," in cell for cells in self._cells for cell in cells)
        if self._numbers.mark is None and self.table.separator in ", " and not has_commas:
            self._numbers.mark = "."

    def _names_pictures(self, column: int) -> bool:
        cells = self._cells[column]
        return bool(cells) and all(map(is_picture_name, cells[:20]))

    def _useful(self, columns: list[int]) -> list[int]:
        useful = []
        for column in columns:
            name, filled = self.table.names[column], len(self._cells[column])
            if column in self._kept:
                useful.append(column)
            elif not filled:
                if self.table.titles[column]:
                    self.notes.append(f'"{name}" is empty, and was left out.')
            elif self._is_sparse(column):
                share = filled / len(self._sample)
                self.notes.append(
                    f'"{name}" is filled in {share:.0%} of the rows, and was left out.'
                )
            elif self._is_identifier(column, is_alone=len(columns) == 1):
                self.notes.append(f'"{name}" only numbers the rows, and was left out.')
            else:
                useful.append(column)
        return useful

    def _is_identifier(self, column: int, is_alone: bool) -> bool:
        """A net would learn from one where in the file each label lies."""
        title, cells = self.table.titles[column], self._cells[column]
        words = words_in(title)
        is_whole = all(map(str.isdecimal, cells))
        if len(set(cells)) < len(cells) or (self._is_numeric[column] and not is_whole):
            return False
        if self.table.header is not None and column == 0 and title in ("", "#"):
            return True
        if words[-1:] in (["id"], ["unnamed"]) or words == ["index"]:
            return True
        first = [row.cells[column] for row in self.table.head if row.cells[column:]]
        if (
            is_alone
            or len(first) < 5
            or not all(cell.isdecimal() and len(cell) < 19 for cell in first)
        ):
            return False
        counts_up = all(int(b) == int(a) + 1 for a, b in pairwise(first))
        is_axis = bool(_AXIS_WORDS & {*words}) or (len(words) == 1 and len(words[0]) == 1)
        return counts_up and (bool(_ID_WORDS & {*words}) or (int(first[0]) <= 1 and not is_axis))

    def _warn_of_gaps(self, kept: int) -> None:
        for column, lost in self._gaps.most_common(3):
            if lost > kept / 20 and column not in self.label_columns:
                self.warnings.append(
                    f'{plural(lost, "row")} lacked "{self.table.names[column]}". To keep them, '
                    "fill it in or leave that column out."
                )

    def _find_categories(self, columns: list[int]) -> dict[int, list[str]]:
        """Also learns which category each spelling stands for."""
        found: dict[int, Counter[str]] = {column: Counter() for column in columns}
        for row in self.table.rows() if columns else ():
            for column, values in found.items():
                is_present = row.cells[column:] and not is_missing(row.cells[column], False)
                if is_present and row.cells[1:] and len(values) <= 4 * _MOST_CATEGORIES:
                    values[row.cells[column]] += 1
        categories = {}
        for column, values in found.items():
            name = self.table.names[column]
            self._refuse_amounts(name, values)
            distinct = len(set(map(folded, values)))
            most = _MOST_CATEGORIES if column in self._kept else max(self.count / 2, 2)
            if distinct > min(_MOST_CATEGORIES, most) or len(values) > 4 * _MOST_CATEGORIES:
                self.notes.append(f'"{name}" is text with many different values, and was left out.')
            elif distinct == 1 and self._numeric and column not in self._kept:
                self.notes.append(f'"{name}" says the same in every row, and was left out.')
            else:
                self.notes.append(
                    f'"{name}" is text, and became {plural(distinct, "column")} of 0 or 1.'
                )
                self._spellings[column] = self.common_spellings(values, f'The values of "{name}"')
                categories[column] = sorted(
                    set(self._spellings[column].values()), key=natural_order
                )
        return categories

    def _refuse_amounts(self, name: str, values: Collection[str]) -> None:
        """Numbers with a unit or a currency sign must not pass for words."""
        amounts = [v for v in sorted(values) if _AMOUNT.fullmatch(v) and not _DATE.match(v)]
        units = {_DIGITS.sub("", amount) for amount in amounts}
        if 2 * len(amounts) > len(values) and len(units) == 1:
            raise NetbrewError(
                f'Column "{name}" holds values such as "{amounts[0]}", but not plain numbers '
                "throughout. Save it without units or signs, or leave the column out.",
                file=self.path,
            )

    def _image_side(self) -> int:
        """A square number of byte columns, at least 8×8, is a grey image in each row."""
        side = math.isqrt(len(self._numeric))
        cells = {cell for column in self._numeric for cell in self._cells[column]}
        is_bytes = all(cell.isdecimal() and len(cell) < 4 and int(cell) < 256 for cell in cells)
        if self._categories or side < 8 or side * side != len(self._numeric) or not is_bytes:
            return 0
        self.notes.append(f"The {side * side} columns were taken as the pixels of {side}×{side}.")
        self.columns = ()
        return side

    # Rows

    def _item(self, row: TableRow) -> Item | Skipped:
        where, width = f"line {row.line}", self.table.width
        if len(row.cells) > width:
            raise NetbrewError(
                f"This row has {len(row.cells)} cells, and the table has {width} columns. Look for "
                "a stray separator, or a decimal comma in a file that commas separate.",
                file=self.path,
                line=row.line,
            )
        if sum(map(bool, row.cells)) == 1:
            return Skipped(where, "it has only one cell")
        cells = row.cells + [""] * (width - len(row.cells))
        numbers = self._plain_numbers([cells[column] for column in self._numeric])
        unchecked = self._numeric if numbers is None else []
        for column in (*self.label_columns, *unchecked, *self._categories):
            if is_missing(cells[column], self._is_numeric[column]):
                self._gaps[column] += 1
                return Skipped(where, f'it has no value for "{self.table.names[column]}"')
        label = self._label(cells, row.line)
        if self._picture is not None:
            where = f"{cells[self._picture]} ({where})"
            file = self._finder.find(cells[self._picture])
            return Item(file, label, where) if file else Skipped(where, "the file was not found")
        if numbers is None:
            numbers = np.array([self._number(cells, c, row.line) for c in self._numeric])
        if self._side:
            return Item(self._image(numbers, row.line), label, where)
        flags = [
            self._spellings[c].get(cells[c]) == value
            for c, values in self._categories.items()
            for value in values
        ]
        return Item(np.concatenate([numbers, flags]), label, where)

    def _plain_numbers(self, cells: list[str]) -> Array | None:
        """The quick way, for rows that need no interpreting."""
        joined = "".join(cells)
        if "_" not in joined and (self._numbers.mark == "." or "." not in joined):
            with suppress(ValueError):
                numbers = np.array(list(map(float, cells)))
                return numbers if np.isfinite(numbers).all() else None
        return None

    def _number(self, cells: list[str], column: int, line: int) -> float:
        return self._numbers.read(cells[column], line, self.table.names[column])

    def _label(self, cells: list[str], line: int) -> Label:
        first = self.label_columns[0]
        if not self._is_numeric[first] or cells[first].lower() in ("true", "false"):
            return sys.intern(" ".join(cells[first].split()))
        values = [self._number(cells, column, line) for column in self.label_columns]
        return values[0] if len(values) == 1 else np.array(values)

    def _image(self, numbers: Array, line: int) -> Array:
        pixels = numbers.clip(0, 255).astype(np.uint8)
        if np.any(pixels != numbers):
            raise NetbrewError(
                "The first rows hold pixels, but this one has a value that is not a whole number "
                "from 0 to 255. Correct it.",
                file=self.path,
                line=line,
            )
        return pixels.reshape(1, self._side, self._side)
