"""OverlayReader: a source of pictures whose truths are masks, boxes or other pictures."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import ClassVar

import numpy as np

from netbrew.blob import Shape
from netbrew.data import writing
from netbrew.data.dataset import ImportRecord
from netbrew.data.fitting import Fit, fitted, picture_shape
from netbrew.data.images import Pixels
from netbrew.data.importing.reader import ImportOptions, Item, Progress, Reader, Skipped
from netbrew.data.importing.splitting import split
from netbrew.data.origins import write_origins
from netbrew.data.overlay import Overlay
from netbrew.data.overlay_sets import Samples
from netbrew.data.placement import Placement
from netbrew.data.source import Array, spread_indexes
from netbrew.errors import NetbrewError

_KEPT_SCALE = 0.75  # pictures that are stored smaller than this count as reduced


class OverlayReader(Reader):
    """An item's label is only a caption. `truth` finds its real one, by the item's place."""

    truths_are: ClassVar[str]  # such as "masks"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.found: list[Item] = []
        self.skipped: list[Skipped] = []

    def items(self) -> Iterator[Item | Skipped]:
        yield from self.skipped
        yield from self.found

    def preview(self, most: int) -> list[Item]:
        return [self.found[index] for index in spread_indexes(len(self.found), most)]

    def survey(self, progress: Progress) -> None:
        """Looks at all the truths, where the classes cannot be known without that."""

    def picture(self, item: Item) -> Path | Pixels:
        return item.content

    @abstractmethod
    def truth(self, item: Item, size: Shape, frame: Shape, placement: Placement) -> Array:
        """As stored, for a picture of `size` (H×W) that is placed in a C×H×W `frame`."""

    @abstractmethod
    def drawn(self, truth: Array) -> Overlay: ...

    @abstractmethod
    def _store(self, folder: Path, part: str, samples: Samples, final: Path) -> None: ...

    def size_of(self, item: Item) -> Shape:
        picture = self.picture(item)
        return (picture_shape(picture) if isinstance(picture, Path) else picture.shape)[1:]

    def samples(
        self, item: Item, shape: Shape, fit: Fit, bits: int = 16
    ) -> list[tuple[Pixels, Array]]:
        """The pictures that are stored for it, each with its truth."""
        size = self.size_of(item)
        truth = self.truth(item, size, shape, Placement.fitted(size, shape[1:], fit))
        return [(fitted(self.picture(item), shape, fit, bits), truth)]

    def write(
        self, folder: Path, final: Path, shape: Shape, bits: int, options: ImportOptions,
        progress: Progress,
    ) -> list[Skipped]:  # fmt: skip
        """Writes the whole data set into `folder`, which is then renamed to `final`."""
        self.survey(progress)
        skipped, done = list(self.skipped), 0
        places: dict[str, list[str]] = {"train": [], "test": []}

        def stored(part: str, indexes: Array) -> Iterator[tuple[Pixels, Array]]:
            nonlocal done
            for item in (self.found[index] for index in indexes):
                progress("Writing", done, len(self.found))
                done += 1
                try:
                    samples = self.samples(item, shape, options.fit, bits)
                except NetbrewError as error:
                    skipped.append(Skipped(item.where, error.problems[0].message.rstrip(".")))
                    continue
                places[part] += [item.where] * len(samples)
                yield from samples

        is_test = np.array([item.is_test for item in self.found], bool)
        parts = split(self, np.zeros(len(is_test), np.int64), is_test, options)
        for part, indexes in zip(places, parts, strict=True):
            samples = stored(part, indexes)
            if (first := next(samples, None)) is not None:
                self._store(folder, part, chain([first], samples), final)
        if not places["train"]:
            raise self._nothing_readable(skipped)
        if not places["test"]:
            self.warnings.append("There are no test samples.")
        if self.class_names:
            writing.write_class_names(folder, self.class_names)
        self._record(shape, bits, options).write(folder)
        write_origins(folder, self.path, places)
        return skipped

    def usual_size(self) -> Shape | None:
        sizes = []
        for item in self.preview(32):
            with suppress(NetbrewError):  # the import lists it
                sizes.append(self.size_of(item))
        return tuple(int(side) for side in np.median(sizes, axis=0)) if sizes else None

    def _record(self, shape: Shape, bits: int, options: ImportOptions) -> ImportRecord:
        scales = np.divide(shape[1:], self.usual_size() or shape[1:])
        is_resized = scales.min() < _KEPT_SCALE or scales.max() > 1 / _KEPT_SCALE
        return ImportRecord(options.fit, bits=bits, resized=bool(is_resized))

    def _finish(self) -> None:
        """Ends a constructor."""
        self.count = len(self.found)
        self.has_test_part = len({item.is_test for item in self.found}) == 2
        if not self.found:
            raise self._nothing_readable(self.skipped)

    def _nothing_readable(self, skipped: list[Skipped]) -> NetbrewError:
        causes = "; ".join(map(str, skipped[:3])) or "it is empty"
        return NetbrewError(
            f"No picture could be read with its {self.truths_are} ({causes}).", file=self.path
        )

    def _name(self, file: Path) -> str:
        base = self.path if self.path.is_dir() else self.path.parent
        return file.relative_to(base).as_posix() if file.is_relative_to(base) else file.name
