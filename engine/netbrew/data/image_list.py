"""Caffe's list files, with an image and its label on each line, as people really save them."""

from __future__ import annotations

import os
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netbrew.blob import Shape
from netbrew.data import text_files
from netbrew.data.image_files import opened_image
from netbrew.data.images import IMAGE_SUFFIXES, decode_image, resize_bilinear
from netbrew.data.source import (
    Array,
    Column,
    Indexes,
    Source,
    Survey,
    cached,
    column_of,
    read_once,
    spread_indexes,
    survey_of,
)
from netbrew.errors import NetbrewError
from netbrew.util.files import locate

NO_IMAGES = "The list names no images. Write an image's path and its label on each line."

_SUFFIX = "|".join(re.escape(suffix) for suffix in IMAGE_SUFFIXES)
_AFTER_SUFFIX = re.compile(rf"(.*(?:{_SUFFIX})[\"']?)(?:[\s,;]+(.*))?", re.IGNORECASE)
_LAST_WORD = re.compile(r"(.*[^\s,;])[\s,;]+([^\s,;]+)")
_WHOLE = re.compile(r"([-+]?[0-9]{1,10})(?:[.,]0*)?")
_LONGEST_LINE = 5000


class ListEntry(NamedTuple):
    line: int
    name: str
    label: str  # empty if the line has none


class MissingFileError(NetbrewError):
    """A list names a file that is not there."""


def whole_number(text: str) -> int | None:
    match = _WHOLE.fullmatch(text)
    return int(match[1]) if match else None


def entries(path: Path, encoding: str | None = None) -> Iterator[ListEntry]:
    """Leaves out blank lines, comments and a title row."""
    held: list[ListEntry] | None = []  # what came before the first line that is plainly a sample
    for number, line in enumerate(text_files.lines(path, encoding), 1):
        text = line.strip().strip(",;").strip()
        if len(text) > _LONGEST_LINE:
            raise NetbrewError(
                "This line is too long for a list file. Put one image and its label on each line.",
                file=path,
                line=number,
            )
        named = _AFTER_SUFFIX.fullmatch(text)
        if not text or text.startswith("# ") or (text.startswith("#") and not named):
            continue
        match = named or _LAST_WORD.fullmatch(text)
        name, label = (match[1], match[2] or "") if match else (text, "")
        entry = ListEntry(number, name.strip("\"'"), label.strip("\"' "))
        if held is not None and not named and whole_number(entry.label) is None and len(held) < 3:
            held.append(entry)
            continue
        if held and not named and whole_number(entry.label) is None:
            yield from held
        held = None
        yield entry
    yield from held or ()


class Finder:
    """Finds the files that a list names: as Caffe would, then from the list's and net's folders."""

    def __init__(self, list_file: Path, net_folder: Path | None = None, root: str = "") -> None:
        self._folders = [list_file.parent, *([net_folder] if net_folder else [])]
        self._root = root
        self._working_folder = Path.cwd()
        self._last_place = self._working_folder, ""

    def find(self, name: str) -> Path | None:
        """Tries the place of the last find first, as the search costs more than a small image."""
        here, (then, start) = Path.cwd(), self._last_place
        if start and here == then and os.path.isfile(start + name):  # noqa: PTH113 (never raises)
            return Path(start + name)
        found = self._search(name)
        if found is not None and (whole := found.as_posix()).endswith(name):
            self._last_place = here, whole.removesuffix(name)
        return found

    def _search(self, name: str) -> Path | None:
        # Caffe joins the two with nothing between, but people often leave out the slash.
        spellings = [self._root + name, *([f"{self._root}/{name}"] if self._root else [])]
        for spelling in spellings:
            for folder in self._folders:
                if found := locate(spelling, folder):
                    return found
            if found := locate(self._working_folder / spelling, None):  # after a chdir
                return found
        return None


def _read_list(
    path: Path, checkpoint: Callable[[], None]
) -> tuple[list[str], Sequence[int], Array]:
    """Each sample's name, line and label."""
    names, lines, labels = [], array("q"), array("q")
    for entry in entries(path):
        checkpoint()
        names.append(entry.name)
        lines.append(entry.line)
        labels.append(label_of(entry, path))
    return names, lines, np.array(labels, np.int64)


def label_of(entry: ListEntry, path: Path) -> int:
    label = whole_number(entry.label)
    if label is not None:
        return label
    fault = f'has the label "{entry.label[:60]}"' if entry.label else "has no label"
    raise NetbrewError(
        f'"{entry.name[:200]}" {fault}. Each line needs a path and then one whole number. For '
        "class names or other targets, import the list with `netbrew dataset`.",
        file=path,
        line=entry.line,
    )


def stored_mode(find: Callable[[int], Path], index: int) -> str:
    with suppress(NetbrewError), opened_image(find(index)) as image:
        return image.mode
    return ""


class ImageList(Source):
    is_quick = False

    def __init__(
        self,
        path: Path,
        net_folder: Path | None,
        root: str,
        color: bool,
        size: tuple[int, int] | None,
    ) -> None:
        self.path = path
        self._finder = Finder(path, net_folder, root)
        self._root = root
        self._color = color
        self._size = size
        self._names, self._lines, self._labels = read_once(path, _read_list)
        self.count = len(self._labels)
        if not self.count:
            raise NetbrewError(NO_IMAGES, file=path)

    @property
    def shapes(self) -> list[Shape]:
        return [cached([self._file(0)], self._look_at, (0,)).shapes[0], ()]

    @property
    def survey(self) -> Survey:
        indexes = tuple(spread_indexes(self.count, 4).tolist())
        return cached(list(map(self._file, indexes)), self._look_at, indexes)

    def read(self, indexes: Indexes) -> list[Column]:
        images = map(self._image, indexes)
        sized = [resize_bilinear(each, *self._size) if self._size else each for each in images]
        return [column_of(sized), self._labels[indexes]]

    def labels(self, indexes: Indexes) -> Array:
        return self._labels[indexes]

    def describe(self, index: int) -> str:
        return f"{self._names[index]} (line {self._lines[index]} of {self.path.name})"

    def sample_names(self, most: int) -> list[str]:
        return self._names[:most]

    def picture_mode(self) -> str:
        return stored_mode(self._file, 0)

    def _look_at(self, indexes: tuple[int, ...]) -> Survey:
        """Without resizing, which a size that is still being typed could make very slow."""
        survey = survey_of(list(map(self._image, indexes)), self._labels, self.count)
        channels = survey.shapes[0][0]
        return replace(survey, shapes=((channels, *self._size),)) if self._size else survey

    def _file(self, index: int) -> Path:
        file = self._finder.find(name := self._names[index])
        if file is None:
            raise MissingFileError(
                f'The image "{self._root}{name}" was not found. Correct the line, or root_folder.',
                file=self.path,
                line=self._lines[index],
            )
        return file

    def _image(self, index: int) -> Array:
        file = self._file(index)
        try:
            return decode_image(file, self._color)
        except NetbrewError as error:
            raise NetbrewError(
                f'The image "{self._names[index]}" cannot be read: {error}. Replace it, or remove '
                "the line.",
                file=self.path,
                line=self._lines[index],
            ) from error
