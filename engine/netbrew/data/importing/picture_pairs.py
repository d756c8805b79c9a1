"""Sources for picture to picture: paired folders, or clean pictures to be noised or shrunk."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.data.dataset import DataSet, ImportRecord
from netbrew.data.fitting import Fit, fitted, picture_shape
from netbrew.data.images import IMAGE_SUFFIXES, Pixels
from netbrew.data.importing.folders import files_under, role_of
from netbrew.data.importing.overlay_reader import OverlayReader
from netbrew.data.importing.pairs import Partners
from netbrew.data.importing.reader import ImportOptions, Item
from netbrew.data.origins import origin_of
from netbrew.data.overlay import Overlay
from netbrew.data.overlay_sets import Samples, noised, write_targets
from netbrew.data.placement import Placement
from netbrew.data.source import Array
from netbrew.data.writing import PIXEL_SCALE
from netbrew.errors import NetbrewError

_ENOUGH_PATCHES = 3000
LARGEST_FACTOR = 8


class TargetReader(OverlayReader):
    """Resizing would blur the very detail that is to be learned, so it stores patches instead."""

    truths_are = "target"
    factor = 1  # how many times larger a target is than its input
    _target_channels: int | None = None  # if they are not the input's

    def whole_pair(self, item: Item, channels: int, bits: int = 16) -> tuple[Pixels, Pixels]:
        """The input and its target, each at its own size."""
        size = self.size_of(item)
        target = self.truth(item, size, (channels, *size), Placement())
        return fitted(self.picture(item), (channels, *size), "squash", bits), target

    def samples(
        self, item: Item, shape: Shape, fit: Fit, bits: int = 16
    ) -> list[tuple[Pixels, Array]]:
        picture, target = self.whole_pair(item, shape[0], bits)
        if np.any(np.less(picture.shape, shape)):  # too small for a patch
            margins = [(0, max(b - a, 0)) for a, b in zip(picture.shape, shape, strict=True)]
            picture = np.pad(picture, margins, "symmetric")
            target = np.pad(target, np.multiply(margins, self.factor), "symmetric")
        height, width = shape[1:]
        rows, columns = (
            np.linspace(0, whole - side, math.ceil(whole / side)).astype(int)
            for whole, side in zip(picture.shape[1:], shape[1:], strict=True)
        )
        corners = _random_for(item).permutation([(y, x) for y in rows for x in columns])
        return [
            (
                picture[:, y : y + height, x : x + width],
                target[
                    :,
                    y * self.factor : (y + height) * self.factor,
                    x * self.factor : (x + width) * self.factor,
                ],
            )
            for y, x in corners[: math.ceil(_ENOUGH_PATCHES / len(self.found))]
        ]

    def drawn(self, truth: Array) -> Overlay:
        return Overlay(picture=truth)

    def _target_shape(self, frame: Shape) -> Shape:
        return (self._target_channels or frame[0], *(side * self.factor for side in frame[1:]))

    def _store(self, folder: Path, part: str, samples: Samples, final: Path) -> None:
        write_targets(folder, part, samples, final)

    def _record(self, shape: Shape, bits: int, options: ImportOptions) -> ImportRecord:
        return ImportRecord(scale=PIXEL_SCALE, bits=bits)


class PairedReader(TargetReader):
    kind = "pictures with target pictures"

    def __init__(self, path: Path, partners: Partners) -> None:
        super().__init__(path)
        self.skipped, self._targets = partners.unmatched("target"), {}
        self.notes += partners.notes
        for picture, target, where, is_test in partners.matched:
            self.found.append(Item(picture, picture.name, where, is_test))
            self._targets[where] = target
        self._finish()
        pairs = [pair for item in self.preview(9) if (pair := self._shapes(item))]
        if pairs:
            factor = round(float(np.median([target[2] / own[2] for own, target in pairs])))
            self.factor = min(max(factor, 1), LARGEST_FACTOR)
            channels = [max(shape[0] for shape in side) for side in zip(*pairs, strict=True)]
            self._target_channels = channels[1] if channels[0] != channels[1] else None

    def truth(self, item: Item, size: Shape, frame: Shape, placement: Placement) -> Array:
        path, wanted = self._targets[item.where], self._target_shape((frame[0], *size))
        try:
            own = picture_shape(path)[1:]
            target = fitted(path, (wanted[0], *own), "squash")
        except NetbrewError as error:
            raise NetbrewError(f"its target {path.name} cannot be read: {error}") from error
        if not all(0 <= a - b < self.factor for a, b in zip(own, wanted[1:], strict=True)):
            raise NetbrewError(
                f"its target {path.name} is {format_shape(own)}, and should be "
                f"{format_shape(wanted[1:])}"
            )
        return target[:, : wanted[1], : wanted[2]]

    def _shapes(self, item: Item) -> tuple[Shape, Shape] | None:
        try:
            assert isinstance(item.content, Path)
            return picture_shape(item.content), picture_shape(self._targets[item.where])
        except NetbrewError:
            return None


class CleanReader(TargetReader):
    """Makes each input from its target."""

    kind = "clean pictures"

    def __init__(self, path: Path, options: ImportOptions) -> None:
        super().__init__(path)
        self.factor, self._noise = options.shrink or 1, options.noise or 0
        if not (1 <= self.factor <= LARGEST_FACTOR and 0 <= self._noise <= 255):
            raise NetbrewError(
                f"Shrink by 2 to {LARGEST_FACTOR} times, and add noise of at most 255 levels."
            )
        if not path.is_dir():
            raise NetbrewError("To noise or shrink pictures, give a folder of them.", file=path)
        for file in (Path(f) for f in files_under(path) if f.lower().endswith(IMAGE_SUFFIXES)):
            where = self._name(file)
            is_test = "/" in where and role_of(where.partition("/")[0]) in ("test", "val")
            self.found.append(Item(file, file.name, where, is_test))
        self._finish()

    def size_of(self, item: Item) -> Shape:
        return tuple(max(side // self.factor, 1) for side in super().size_of(item))

    def truth(self, item: Item, size: Shape, frame: Shape, placement: Placement) -> Array:
        _, height, width = wanted = self._target_shape((frame[0], *size))
        own = np.maximum(super().size_of(item), wanted[1:]).tolist()
        return fitted(item.content, (wanted[0], *own), "squash")[:, :height, :width]

    def whole_pair(self, item: Item, channels: int, bits: int = 16) -> tuple[Pixels, Pixels]:
        size = self.size_of(item)
        target = self.truth(item, size, (channels, *size), Placement())
        picture = fitted(target, (channels, *size), "squash")
        return (noised(picture, self._noise, _random_for(item)) if self._noise else picture), target


class StoredTargetReader(TargetReader):
    """An HDF5 data set whose labels are pictures."""

    kind = "an existing data set"

    def __init__(self, path: Path, dataset: DataSet) -> None:
        super().__init__(path)
        own, target = dataset.train.shapes[:2]
        self.factor, self._target_channels = max(target[1] // own[1], 1), target[0]
        if target != self._target_shape(own):
            raise NetbrewError(
                f"The samples are {format_shape(own)} and their targets {format_shape(target)}, "
                "which is no whole multiple. Use this data as it is, in a net of your own.",
                file=path,
            )
        scale = PIXEL_SCALE if dataset.import_record else 1 / 255
        self._scale = scale if dataset.train.survey.largest <= 2 else 1
        self._read: dict[str, Callable[[], list[Array]]] = {}
        for part in filter(None, (dataset.train, dataset.test)):
            for index in range(part.count):
                where = f"{origin_of(part, index)} ({part.path.stem} {index})"
                self._read[where] = lambda part=part, index=index: part.sample(index)  # type: ignore[misc]
                self.found.append(Item(np.zeros(0), "", where, part is not dataset.train))
        self._finish()

    def preview(self, most: int) -> list[Item]:
        return [item._replace(content=self.picture(item)) for item in super().preview(most)]

    def picture(self, item: Item) -> Pixels:
        return self._pixels(item, 0)

    def truth(self, item: Item, size: Shape, frame: Shape, placement: Placement) -> Array:
        return self._pixels(item, 1)

    def _pixels(self, item: Item, part: int) -> Pixels:
        values = np.nan_to_num(self._read[item.where]()[part]) / self._scale
        return np.asarray(values.round().clip(0, 255), np.uint8)


def patch_options(reader: OverlayReader, options: ImportOptions, side: int) -> ImportOptions:
    """Patches of about that side, or whole pictures where those are little larger."""
    size = reader.usual_size()
    if options.size or size is None:
        return options
    height, width = (each if each <= 1.5 * side else side for each in size)
    return replace(options, size=(height, width))


def _random_for(item: Item) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(item.where.encode(errors="replace")))
