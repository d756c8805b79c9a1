"""Reader: what the importer needs from each kind of source."""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from netbrew.data.fitting import Fit
from netbrew.data.source import Array
from netbrew.data.text_files import guess_warning
from netbrew.util.wording import listed

# Takes what is being done, how much is done and out of what. It cancels by raising.
Progress = Callable[[str, int, int], None]
Label = str | int | float | Array


def no_progress(_stage: str, _done: int, _total: int) -> None:
    pass


@dataclass(frozen=True)
class ImportOptions:
    """None leaves a choice to the data."""

    size: tuple[int, int] | None = None  # height and width
    fit: Fit = "squash"
    color: bool | None = None
    test_share: float | None = None  # None: the source's own test part, or else a fifth
    seed: int = 0
    encoding: str | None = None  # of a table or a list
    # For tables. Columns go by name, or by number from 1 (always a number after a "#").
    label_column: str | None = None
    target_columns: tuple[str, ...] = ()
    guesses_goal: bool = False  # whether `label_column` may turn out to hold quantities
    skip_columns: tuple[str, ...] = ()
    keep_columns: tuple[str, ...] = ()  # inputs that would be left out otherwise
    decimal: Literal[".", ","] | None = None
    standardize: bool = False
    # Either makes pairs from a folder of clean pictures.
    noise: float | None = None  # its deviation, in grey levels
    shrink: int | None = None  # how many times


class Item(NamedTuple):
    content: Path | Array  # an image file, C×H×W values in BGR order, or a table's row
    label: Label
    where: str = ""
    is_test: bool = False


class Skipped(NamedTuple):
    where: str
    cause: str

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}"


class Labelling(NamedTuple):
    values: Array  # a class number for each sample, or a row of targets
    class_names: list[str] | None
    target_names: tuple[str, ...] = ()


class Reader(ABC):
    kind: ClassVar[str]
    # Caffe's own formats number their classes, and nets may depend on those numbers.
    keeps_numbers: ClassVar[bool] = True

    def __init__(self, path: Path) -> None:
        self.path = path
        self.count = 0  # of samples, at least roughly
        self.has_test_part = False
        self.class_names: list[str] | None = None  # for labels that are numbers
        self.columns: tuple[str, ...] = ()  # the names of a table's inputs
        self.notes: list[str] = []  # choices made for the user
        self.warnings: list[str] = []  # what may be a mistake

    @abstractmethod
    def items(self) -> Iterator[Item | Skipped]: ...

    def warn_of_encoding(self, options: ImportOptions) -> None:
        if options.encoding is None and (warning := guess_warning(self.path)):
            self.warnings.append(warning)

    def preview(self, most: int) -> list[Item]:
        """Some samples, from all over the source where that is cheap."""
        return [item for item in islice(self.items(), most) if isinstance(item, Item)]

    def labelling(self, labels: Sequence[Label]) -> Labelling:
        """Whether the labels are classes or targets, and their values."""
        if isinstance(labels[0], str):
            texts = list(map(str, labels))
            spelling = self.common_spellings(Counter(texts), "The labels")
            return named_classes([spelling[text] for text in texts])
        values = np.array(labels, np.float64).reshape(len(labels), -1)
        if values.shape[1] > 1 and np.isin(values, (0, 1)).all() and (values.sum(1) == 1).all():
            self.notes.append("The labels are one-hot rows, and were taken as classes.")
            return self.numbered_classes(values.argmax(axis=1))
        if values.shape[1] == 1 and (self.class_names or looks_like_classes(values[:, 0])):
            return self.numbered_classes(values[:, 0].astype(np.int64))
        self.notes.append("The labels are not class numbers, so this is a regression.")
        names = [f"target {n + 1}" for n in range(values.shape[1])] if values[0, 1:].size else []
        return Labelling(values, None, tuple(names or ["target"]))

    def common_spellings(self, counts: Counter[str], what: str) -> dict[str, str]:
        """For each text, the commonest of those that differ from it only in case or spacing."""
        commonest: dict[str, str] = {}
        spelling = {
            text: commonest.setdefault(folded(text), text)
            for text in sorted(counts, key=lambda text: (-counts[text], text))
        }
        if changes := [
            f'"{text}" as "{usual}"' for text, usual in spelling.items() if text != usual
        ]:
            self.warnings.append(f"{what} differ in spelling. Netbrew read {listed(changes)}.")
        return spelling

    def numbered_classes(self, numbers: Array) -> Labelling:
        distinct, places = np.unique(numbers, return_inverse=True)
        names = self.class_names or []
        reach = max(2 * len(distinct), 20, len(names)) if self.keeps_numbers else len(distinct)
        if distinct[0] >= 0 and distinct[-1] < reach:
            return Labelling(numbers, [*names, *map(str, range(len(names), distinct[-1] + 1))])
        self.notes.append(
            f"The labels run from {distinct[0]} to {distinct[-1]}. They were numbered again from "
            "0, as Caffe needs; labels.txt has the originals."
        )
        return Labelling(places, [str(number) for number in distinct])


def folded(text: str) -> str:
    """A lone letter keeps its case, as sets of characters have a class for each."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    return text.casefold() if len(text) > 1 else text


def looks_like_classes(values: Array) -> bool:
    """Whole numbers that count up with few gaps, or only a few that keep coming back."""
    distinct = np.unique(values)
    if np.any(distinct != np.round(distinct)) or np.abs(distinct).max() > 2**31:
        return False
    counts_up = distinct[0] in (0, 1) and distinct[-1] < max(2 * len(distinct), 20)
    return bool(counts_up or len(distinct) <= min(20, len(values) / 3))


def named_classes(labels: Sequence[str]) -> Labelling:
    # Unicode can spell one accented letter in two ways, and macOS uses the rarer one for files.
    spelt = {label: unicodedata.normalize("NFC", label) for label in set(labels)}
    names = sorted(set(spelt.values()), key=natural_order)
    numbers = {name: number for number, name in enumerate(names)}
    return Labelling(np.fromiter((numbers[spelt[each]] for each in labels), np.int64), names)


def natural_order(name: str) -> tuple[list[str], str]:
    """So that "class 2" comes before "class 10"."""
    return [part.zfill(20) if part.isdigit() else part for part in _parts(name.casefold())], name


_parts = re.compile("([0-9]+)").split
