"""SegNet's list files, with a picture and its label picture on each line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from netbrew.blob import Shape, format_shape
from netbrew.data import text_files
from netbrew.data.image_list import Finder, MissingFileError, stored_mode
from netbrew.data.images import IMAGE_SUFFIXES, Pixels, decode_image, resize_bilinear
from netbrew.data.interpolation import resize_nearest
from netbrew.data.source import (
    Column,
    Indexes,
    Source,
    Survey,
    cached,
    column_of,
    spread_indexes,
    survey_of,
)
from netbrew.errors import NetbrewError

_FORM = "Write a picture's path and then its label picture's on each line."
# The first name ends at its suffix, so that paths may have spaces.
_SUFFIX = "|".join(map(re.escape, IMAGE_SUFFIXES))
_BY_SUFFIX = re.compile(rf"(.*?(?:{_SUFFIX})[\"']?)[\s,;]+(.+)", re.IGNORECASE)
_TWO_WORDS = re.compile(r"([^\s,;]+)[\s,;]+([^\s,;]+)")
_LONGEST_LINE = 10_000


class Pair(NamedTuple):
    line: int
    picture: str
    labels: str


def pairs(path: Path) -> Iterator[Pair]:
    """Leaves out blank lines and comments."""
    for number, line in enumerate(text_files.lines(path), 1):
        text = line.strip().strip(",;").strip()
        if not text or text.startswith("# "):
            continue
        found = len(text) <= _LONGEST_LINE and (
            _BY_SUFFIX.fullmatch(text) or _TWO_WORDS.fullmatch(text)
        )
        if not found:
            raise NetbrewError(
                f"This line does not name two files. {_FORM}", file=path, line=number
            )
        if number == 1 and not re.search(r"\.\w", text):  # a table's header
            continue
        yield Pair(number, *(name.strip("\"'") for name in found.groups()))


def is_pair_list(path: Path) -> bool:
    """Whether its first lines name two pictures each."""
    with suppress(NetbrewError):
        first = list(islice(pairs(path), 5))
        names = [name.lower() for pair in first for name in (pair.picture, pair.labels)]
        return bool(names) and all(name.endswith(IMAGE_SUFFIXES) for name in names[-2:])
    return False


class PairList(Source):
    """A sample is a picture and a 1×H×W picture of class numbers, `divisor` times smaller."""

    is_quick = False

    def __init__(
        self,
        path: Path,
        net_folder: Path | None = None,
        root: str = "",
        color: bool | None = True,
        size: tuple[int, int] | None = None,
        divisor: int = 1,
    ) -> None:
        self.path = path
        self._finder = Finder(path, net_folder, root)
        self._root, self._color, self._size, self._divisor = root, color, size, divisor
        self._pairs = list(pairs(path))
        self.count = len(self._pairs)
        if not self.count:
            raise NetbrewError(f"The list names no pictures. {_FORM}", file=path)

    @property
    def shapes(self) -> list[Shape]:
        shape = cached(self.files(0), self._look_at, (0,)).shapes[0]
        return [shape, (1, *(size // self._divisor for size in shape[1:]))]

    @property
    def survey(self) -> Survey:
        indexes = tuple(spread_indexes(self.count, 4).tolist())
        return cached([file for i in indexes for file in self.files(i)], self._look_at, indexes)

    def read(self, indexes: Indexes) -> list[Column]:
        pictures, masks = [], []
        for picture, mask in map(self._stored, indexes.tolist()):
            height, width = self._size or picture.shape[1:]
            pictures.append(resize_bilinear(picture, height, width))
            masks.append(resize_nearest(mask, height // self._divisor, width // self._divisor))
        return [column_of(pictures), column_of(masks)]

    def labels(self, indexes: Indexes) -> None:
        return None

    def describe(self, index: int) -> str:
        pair = self._pairs[index]
        return f"{pair.picture} (line {pair.line} of {self.path.name})"

    def picture_mode(self) -> str:
        """The labels'."""
        return "P" if stored_mode(lambda index: self.files(index)[1], 0) == "P" else ""

    def files(self, index: int) -> list[Path]:
        """The picture and its labels."""
        line, *names = self._pairs[index]
        found = []
        for name in map(str, names):
            if (file := self._finder.find(name)) is None:
                raise MissingFileError(
                    f'The image "{self._root}{name}" was not found. Correct the line, or '
                    "root_folder.",
                    file=self.path,
                    line=line,
                )
            found.append(file)
        return found

    def _look_at(self, indexes: tuple[int, ...]) -> Survey:
        """Without resizing, which a size that is still being typed could make very slow."""
        survey = survey_of([self._stored(index)[0] for index in indexes], None, self.count)
        channels = survey.shapes[0][0]
        return replace(survey, shapes=((channels, *self._size),)) if self._size else survey

    def _stored(self, index: int) -> tuple[Pixels, Pixels]:
        pair, images = self._pairs[index], []
        for file, color in zip(self.files(index), (self._color, False), strict=True):
            try:
                images.append(decode_image(file, color))
            except NetbrewError as error:
                message = f'The image "{file.name}" cannot be read: {error}. Replace it.'
                raise NetbrewError(message, file=self.path, line=pair.line) from error
        picture, mask = images
        smaller = tuple(size // self._divisor for size in picture.shape[1:])
        if not self._size and mask.shape[1:] not in (picture.shape[1:], smaller):
            raise NetbrewError(
                f'"{pair.picture}" is {format_shape(picture.shape[1:])}, but "{pair.labels}" is '
                f"{format_shape(mask.shape[1:])}. Make them one size, or set new_height and "
                "new_width.",
                file=self.path,
                line=pair.line,
            )
        return picture, mask
