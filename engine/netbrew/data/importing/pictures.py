"""Sources whose samples are image files: a folder for each class, or a list."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from netbrew.data.image_list import NO_IMAGES, Finder, ListEntry, entries, whole_number
from netbrew.data.importing.folders import ClassFolder, files_under, find_layout, is_picture_file
from netbrew.data.importing.numbers import NumberReader, is_number
from netbrew.data.importing.reader import (
    ImportOptions,
    Item,
    Label,
    Labelling,
    Progress,
    Reader,
    Skipped,
)
from netbrew.data.source import spread_indexes
from netbrew.data.text_files import class_names_beside
from netbrew.errors import NetbrewError


class FolderReader(Reader):
    """A folder for each class, or training and test folders that each hold those."""

    kind = "a folder for each class"

    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path)
        layout = find_layout(path)
        self.notes += layout.notes
        self.warnings += layout.warnings
        self._unused = [Skipped(self._name(entry), cause) for entry, cause in layout.unused]
        self._classes: list[tuple[ClassFolder, int]] = []  # each with its count of pictures
        for folder in layout.classes:
            size = 0
            for file in files_under(folder.path):
                progress("Looking for images", 0, 0)
                size += is_picture_file(file)
            if size:
                self._classes.append((folder, size))
            else:
                self._unused.append(Skipped(self._name(folder.path), "the folder holds no images"))
        self.count = sum(size for _, size in self._classes)
        self.has_test_part = any(folder.is_test for folder, _ in self._classes)
        if not self.count:
            raise NetbrewError(
                "No images were found in folders within this one. Put each class's images in a "
                "folder named after it, and give the folder that holds those. For a net that "
                "cleans or enlarges pictures, have them noised or shrunk (--noise, --shrink).",
                file=path,
            )

    def items(self) -> Iterator[Item | Skipped]:
        yield from self._unused
        for folder, _ in self._classes:
            for file in files_under(folder.path):
                if is_picture_file(file):
                    yield Item(Path(file), folder.name, self._name(file), folder.is_test)
                else:
                    yield Skipped(self._name(file), "it is not an image of a known kind")

    def preview(self, most: int) -> list[Item]:
        wanted, start, found = spread_indexes(self.count, most), 0, []
        for folder, size in self._classes:
            here = set((wanted[(wanted >= start) & (wanted < start + size)] - start).tolist())
            files = enumerate(filter(is_picture_file, files_under(folder.path) if here else ()))
            found += [Item(Path(file), folder.name) for place, file in files if place in here]
            start += size
        return found

    def _name(self, path: Path | str) -> str:
        return os.fspath(path)[len(os.fspath(self.path)) :].lstrip(os.sep)


class ListReader(Reader):
    """A path on each line, and then a class number, a class name or some targets."""

    kind = "a list of images"

    def __init__(self, path: Path, options: ImportOptions) -> None:
        super().__init__(path)
        self._finder = Finder(path)
        self._encoding = options.encoding
        self.warn_of_encoding(options)
        self._numbers = NumberReader(path, options.decimal)
        self.class_names = class_names_beside(path)
        self.count = sum(1 for _ in entries(path, options.encoding))
        if not self.count:
            raise NetbrewError(NO_IMAGES, file=path)

    def items(self) -> Iterator[Item | Skipped]:
        is_numeric = None
        for entry in entries(self.path, self._encoding):
            if entry.label:
                numeric = all(map(is_number, _words(entry.label)))
                is_numeric = numeric if is_numeric is None else is_numeric
                if numeric != is_numeric:
                    raise NetbrewError(
                        f'The label "{entry.label}" is {"a" if numeric else "not a"} number, '
                        "unlike those before it. Use numbers throughout, or names throughout.",
                        file=self.path,
                        line=entry.line,
                    )
            yield self._item(entry)

    def preview(self, most: int) -> list[Item]:
        wanted = set(spread_indexes(self.count, most).tolist())
        items = (
            self._item(e)
            for place, e in enumerate(entries(self.path, self._encoding))
            if place in wanted
        )
        return [item for item in items if isinstance(item, Item)]

    def labelling(self, labels: Sequence[Label]) -> Labelling:
        if isinstance(labels[0], str):
            return super().labelling(labels)
        if all(isinstance(label, int) for label in labels):
            return self.numbered_classes(np.array(labels, np.int64))
        if len({np.size(label) for label in labels}) > 1:
            raise NetbrewError(
                "The lines have different numbers of labels. Give each the same number.",
                file=self.path,
            )
        self.class_names = None
        return super().labelling([np.ravel(label) for label in labels])

    def _item(self, entry: ListEntry) -> Item | Skipped:
        where = f"{entry.name} (line {entry.line})"
        if not entry.label:
            return Skipped(where, "it has no label")
        file = self._finder.find(entry.name)
        if file is None:
            return Skipped(where, "the file was not found")
        label: Label | None = whole_number(entry.label)
        if label is None and all(map(is_number, words := _words(entry.label))):
            label = np.array([self._numbers.read(word, entry.line) for word in words])
        return Item(file, entry.label if label is None else label, where)


def _words(label: str) -> list[str]:
    """A lone comma is a decimal one; more of them separate several targets."""
    words = re.split(r",?[\s;]+", label)
    return label.split(",") if len(words) == 1 and not is_number(label) else words
