"""Sources of pictures with masks: two folders, or a list of pairs."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.data.importing.class_files import class_names_in, colour_names_in
from netbrew.data.importing.mask_colours import (
    Codes,
    ColourCount,
    MaskClasses,
    in_colour,
    mask_classes,
    read_codes,
)
from netbrew.data.importing.overlay_reader import OverlayReader
from netbrew.data.importing.pairs import Partners
from netbrew.data.importing.reader import Item, Progress, no_progress
from netbrew.data.overlay import VOID, Overlay
from netbrew.data.overlay_sets import Samples, write_masks
from netbrew.data.placement import Placement
from netbrew.data.source import Array
from netbrew.errors import NetbrewError

_PREVIEWED = 48


class MaskReader(OverlayReader):
    kind = "pictures with masks"
    truths_are = "mask"

    def __init__(self, path: Path, partners: Partners) -> None:
        super().__init__(path)
        self.skipped, self._masks = partners.unmatched("mask"), {}
        self.notes += partners.notes
        for picture, mask, where, is_test in partners.matched:
            self.found.append(Item(picture, picture.name, where, is_test))
            self._masks[where] = mask
        self._finish()
        self._names = class_names_in(partners.folders)
        self._named_colours = colour_names_in(partners.folders)
        self._by_colour = False
        self._classes = self._classes_of(self.preview(_PREVIEWED), no_progress)

    def survey(self, progress: Progress) -> None:
        self._classes = self._classes_of(self.found, progress)
        self.notes += self._classes.notes
        if len(set(self._classes.numbers.values()) - {VOID}) < 2:
            self.warnings.append("The masks have only one class, so there is nothing to learn.")

    def truth(self, item: Item, size: Shape, frame: Shape, placement: Placement) -> Array:
        path = self._masks[item.where]
        try:
            codes = self._codes(path).values
        except NetbrewError as error:
            raise NetbrewError(f"its mask {path.name} cannot be read: {error}") from error
        if codes.shape != size:
            raise NetbrewError(
                f"it is {format_shape(size)}, but its mask {path.name} is "
                f"{format_shape(codes.shape)}"
            )
        return placement.mask(self._classes.mask(codes), frame[1:])[None]

    def drawn(self, truth: Array) -> Overlay:
        return Overlay(self._classes.names, mask=truth[0])

    def _store(self, folder: Path, part: str, samples: Samples, final: Path) -> None:
        write_masks(folder, part, samples)

    def _codes(self, path: Path) -> Codes:
        return in_colour(read_codes(path)) if self._by_colour else read_codes(path)

    def _classes_of(self, items: Sequence[Item], progress: Progress) -> MaskClasses:
        count = ColourCount()
        for done, item in enumerate(items):
            progress("Reading the masks", done, len(items))
            with suppress(NetbrewError):  # it is listed when its turn comes
                count.add(self._codes(self._masks[item.where]))
        if count.palettes and self._colours_count(count):
            self._by_colour = True
            return self._classes_of(items, progress)
        if not count.pixels:
            self.truth(items[0], (), (1, 1, 1), Placement())  # which says why
        try:
            classes = mask_classes(count, self._names, self._named_colours)
        except NetbrewError as error:
            raise NetbrewError(error.problems, file=self.path) from error
        self.class_names = classes.names
        return classes

    def _colours_count(self, count: ColourCount) -> bool:
        """Whether the palettes' colours tell the classes, and not their indexes."""
        colours = {colour for each in count.palettes.values() for colour in each}
        has_colour_files = any(np.array(list(count.pixels)) % 0x010101)
        return count.palettes_differ or has_colour_files or colours <= set(self._named_colours)
