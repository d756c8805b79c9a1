"""Numbers as spreadsheets write them, with a decimal point or a decimal comma."""

from __future__ import annotations

import re
from pathlib import Path

from netbrew.errors import NetbrewError

MISSING = frozenset({
    "", "na", "n/a", "nan", "null", "none", "?", "-", "inf", "-inf", "infinity", "-infinity",
    "#n/a", "#div/0!", "#value!", "#num!", "#ref!",
})  # fmt: skip

# Among words these may be words too: North America, no allergy, a negative result.
_ALSO_WORDS = frozenset({"na", "null", "none", "-", "inf", "infinity"})

_GROUPING = re.compile(r"(?<=[0-9])[ '’\u00a0\u202f](?=[0-9]{3}(?![0-9]))")
_NAMES = {".": "point", ",": "comma"}
_PLAIN_SIGNS = str.maketrans("−－＋．０１２３４５６７８９", "--+.0123456789")
_TRUTH = {"true": "1", "false": "0"}


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+)"
    fraction = rf"{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"[-+]?(?:{fraction})(?:[eE][-+]?[0-9]+)?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def _tidy(text: str) -> str:
    text = text.strip() if text.isascii() else text.strip().translate(_PLAIN_SIGNS)
    return _TRUTH.get(text.lower()) or _GROUPING.sub("", text)


def marks_for(text: str) -> list[str]:
    """The decimal marks with which `text` is a number."""
    text = _tidy(text)
    return [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]


def is_number(text: str) -> bool:
    return bool(marks_for(text))


def is_missing(cell: str, among_numbers: bool = True) -> bool:
    text = cell.lower()
    return text in MISSING and (among_numbers or text not in _ALSO_WORDS)


class NumberReader:
    """Learns a file's decimal mark from the first number to show it, and holds the rest to it."""

    def __init__(self, path: Path, mark: str | None) -> None:
        self._path = path
        self.mark = mark

    def observe(self, text: str) -> None:
        if self.mark is None and len(marks := marks_for(text)) == 1:
            self.mark = marks[0]

    def read(self, text: str, line: int | None, column: str | None = None) -> float:
        self.observe(text)
        marks, number = marks_for(text), _tidy(text)
        what = f'"{text[:60]}"' + (f' in column "{column}"' if column else "")
        if not marks:
            advice = "Correct it" + (", or leave the column out" if column else "")
            raise NetbrewError(f"{what} is not a number. {advice}.", file=self._path, line=line)
        if self.mark is None and ("," in number or "." in number):
            raise NetbrewError(
                f"{what} is ambiguous: the mark may be a decimal one or may group thousands. "
                "Say which the decimal mark is (--decimal point, or --decimal comma).",
                file=self._path,
                line=line,
            )
        mark = self.mark or "."
        if mark not in marks:
            raise NetbrewError(
                f"{what} has a decimal {_NAMES[marks[0]]}, but the file's other numbers have a "
                f"decimal {_NAMES[mark]}. Use one of them throughout.",
                file=self._path,
                line=line,
            )
        return float(number.replace("," if mark == "." else ".", "").replace(",", "."))
