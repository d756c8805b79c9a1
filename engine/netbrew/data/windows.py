"""R-CNN's window files: for each image, boxes with a class and how well each fits an object."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from netbrew.blob import Shape
from netbrew.data import text_files
from netbrew.data.image_list import Finder, MissingFileError
from netbrew.data.images import Pixels, decode_image, resize_bilinear
from netbrew.data.order import Order, random_numbers
from netbrew.data.source import Array, Column, Indexes, Source, Survey, cached, survey_of
from netbrew.errors import NetbrewError

_PICK = 100  # the purpose of its random numbers, apart from those of crops and mirroring
_LAYOUT = (
    'Each image needs "# index", its path, its channels, height and width, its number of windows, '
    'and for each window "class overlap x1 y1 x2 y2".'
)


@dataclass(frozen=True)
class Warp:
    """How a window becomes a square sample."""

    side: int
    context: int = 0  # pixels of the sample, all round, that show the window's surroundings
    square: bool = False  # whether the window is first widened to a square


class WindowList(Source):
    """Its samples are the windows that show an object or background, in the file's order."""

    is_quick = False

    def __init__(
        self,
        path: Path,
        net_folder: Path | None,
        root: str,
        thresholds: tuple[float, float],
        warp: Warp,
    ) -> None:
        """Overlaps below the first threshold are background, and from the second up objects."""
        self.path, self._warp, self._root = path, warp, root
        self._finder = Finder(path, net_folder, root)
        self._images: list[tuple[str, int]] = []  # each name with its line
        table = self._read_file()
        overlaps = table[:, 3].astype(np.float32)
        is_object = overlaps >= np.float32(thresholds[1])
        is_used = is_object | (overlaps < np.float32(thresholds[0]))
        table, is_object = table[is_used].astype(np.int64), is_object[is_used]
        self._lines, self._owners, self._boxes = table[:, 0], table[:, 1], table[:, 4:]
        self._labels = np.where(is_object, table[:, 2], 0)
        self.objects, self.background = np.flatnonzero(is_object), np.flatnonzero(~is_object)
        self.count = len(table)
        if (unlabelled := np.flatnonzero(is_object & (self._labels < 1))).size:
            raise NetbrewError(
                "This window shows an object, so its class must be 1 or more: 0 is the background.",
                file=path,
                line=int(self._lines[unlabelled[0]]),
            )
        if not self.count:
            raise NetbrewError(f"The file has no usable windows. {_LAYOUT}", file=path)

    @property
    def shapes(self) -> list[Shape]:
        return [(3, self._warp.side, self._warp.side), ()]

    @property
    def survey(self) -> Survey:
        return cached([self._file(int(self._owners[0]))], self._look)

    def read(self, indexes: Indexes) -> list[Column]:
        return [self.warped(indexes, np.zeros(len(indexes), bool))[0], self._labels[indexes]]

    def labels(self, indexes: Indexes) -> Array:
        return self._labels[indexes]

    def describe(self, index: int) -> str:
        name = self._images[self._owners[index]][0]
        return f"a window of {name} (line {self._lines[index]} of {self.path.name})"

    def warped(self, indexes: Indexes, mirrored: Array) -> tuple[Pixels, Array]:
        """The samples, and which of their pixels lie within the image."""
        pixels = np.zeros((len(indexes), *self.shapes[0]), np.uint8)
        inside = np.zeros((len(indexes), 1, *self.shapes[0][1:]), bool)
        for owner in np.unique(self._owners[indexes]).tolist():  # so each is decoded once
            image = self._image(owner)
            for place in np.flatnonzero(self._owners[indexes] == owner):
                patch, top, left = self._patch(image, int(indexes[place]), mirrored[place])
                area = np.s_[place, :, top : top + patch.shape[1], left : left + patch.shape[2]]
                pixels[area], inside[area] = patch, True
        return pixels, inside

    def _look(self) -> Survey:
        first = self.read(np.zeros(1, np.int64))[0]
        return survey_of([first[0]], self._labels, self.count)

    def _patch(self, image: Pixels, index: int, mirrored: bool) -> tuple[Pixels, int, int]:
        """The part of a sample that the image covers, with its top and left."""
        x1, y1, x2, y2 = self._boxes[index].tolist()
        side, context = self._warp.side, self._warp.context
        is_widened = bool(context or self._warp.square)
        if is_widened:
            longer = max(x2 - x1, y2 - y1) + 1 if self._warp.square else None
            growth = np.float32(side) / np.float32(side - 2 * context)
            (x1, x2), (y1, y2) = (_widened(*ends, longer, growth) for ends in ((x1, x2), (y1, y2)))
        rows, top, height = _clipped(y1, y2, image.shape[1], side, False)
        columns, left, width = _clipped(x1, x2, image.shape[2], side, mirrored)
        part = image[:, rows, columns]
        is_cut = part.shape[1:] != (y2 - y1 + 1, x2 - x1 + 1)
        if min(*part.shape, height, width) < 1 or (is_cut and not is_widened):
            raise NetbrewError(
                f"This window does not lie within its image, which is {image.shape[2]} wide and "
                f"{image.shape[1]} high. Give its corners as x1 y1 x2 y2, counted from 0.",
                file=self.path,
                line=int(self._lines[index]),
            )
        patch = resize_bilinear(part, height, width)
        return patch[:, :, ::-1] if mirrored else patch, top, left

    def _file(self, image: int) -> Path:
        name, line = self._images[image]
        if (file := self._finder.find(name)) is None:
            raise MissingFileError(
                f'The image "{self._root}{name}" was not found. Correct the line, or root_folder.',
                file=self.path,
                line=line,
            )
        return file

    def _image(self, image: int) -> Pixels:
        file, (name, line) = self._file(image), self._images[image]
        try:
            return decode_image(file, True)
        except NetbrewError as error:
            raise NetbrewError(
                f'The image "{name}" cannot be read: {error}. Replace it.',
                file=self.path,
                line=line,
            ) from error

    def _read_file(self) -> Array:
        """A row for each window: its line, its image, and then its six numbers."""
        rows, words = array("d"), _Words(self.path)
        for mark in words:
            if not mark.startswith("#"):
                raise words.refusal(f'"{mark[:40]}" stands where a "#" should start an image.')
            if mark == "#":
                words.number()
            self._images.append((words.path(), words.line))
            if words.number() != 3:
                raise words.refusal("The channels must be 3, as windows are always read in colour.")
            _, _, count = (words.number() for _ in range(3))
            for _ in range(int(count)):
                numbers = [words.number() for _ in range(6)]
                rows.extend((words.line, len(self._images) - 1, *numbers))
        return np.array(rows).reshape(-1, 8)


class WindowOrder(Order):
    """Each batch is background windows and then objects, each picked afresh from all its kind."""

    def __init__(self, windows: WindowList, seed: int, batch_size: int, objects: int) -> None:
        super().__init__(windows.group_sizes, seed)
        self._windows, self._batch_size, self._objects = windows, batch_size, objects

    def indexes(self, draws: Indexes) -> Indexes:
        picks = random_numbers(self._seed, draws, _PICK)
        is_object = draws % self._batch_size >= self._batch_size - self._objects
        for kind, pool in (
            (is_object, self._windows.objects),
            (~is_object, self._windows.background),
        ):
            picks[kind] = pool[picks[kind] % max(len(pool), 1)]
        return picks


class _Words:
    """Caffe reads the file word by word, however it is broken into lines."""

    def __init__(self, path: Path) -> None:
        self._path, self._lines = path, text_files.lines(path)
        self._waiting: list[str] = []
        self.line = 0

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        while not self._waiting:
            self._waiting = next(self._lines).split()[::-1]
            self.line += 1
        return self._waiting.pop()

    def path(self) -> str:
        """Unlike in Caffe, it may hold blanks."""
        words = [next(self, "")]
        while not all(word.replace(".", "").lstrip("-").isdecimal() for word in self._waiting[-4:]):
            words.append(self._waiting.pop())
        return " ".join(words).strip('"')

    def number(self) -> float:
        if (word := next(self, None)) is None:
            raise self.refusal("The file ends in the middle of an image's windows.")
        try:
            if abs(number := float(word)) < 2**24:
                return number
        except ValueError:
            pass
        raise self.refusal(f'"{word[:40]}" stands where a number should.')

    def refusal(self, cause: str) -> NetbrewError:
        return NetbrewError(f"{cause} {_LAYOUT}", file=self._path, line=self.line)


def _rounded(value: np.float32) -> int:
    """Halves go away from 0, as in C."""
    return int(math.copysign(math.floor(abs(float(value)) + 0.5), value))


def _widened(first: int, last: int, length: int | None, growth: np.float32) -> tuple[int, int]:
    """A window's ends along one axis, `length` apart if that is given, and then grown."""
    own = last - first + 1
    centre, reach = np.float32(first + own / 2), np.float32((length or own) / 2) * growth
    return _rounded(centre - reach), _rounded(centre + reach)


def _clipped(first: int, last: int, size: int, side: int, mirrored: bool) -> tuple[slice, int, int]:
    """Along one axis: what the image has of a window, and its start and length in the sample."""
    before, after = max(-first, 0), max(last + 1 - size, 0)
    whole = last - first + 1
    scale = np.float32(side) / np.float32(max(whole, 1))
    start = _rounded(np.float32(after if mirrored else before) * scale)
    length = min(_rounded(np.float32(whole - before - after) * scale), side - start)
    return slice(first + before, max(last + 1 - after, 0)), start, length
