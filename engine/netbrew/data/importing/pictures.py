"""Sources whose samples are image files: a folder for each class, or a list."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from netbrew.data.dataset import TEST_WORDS
from netbrew.data.image_list import NO_IMAGES, Finder, ListEntry, entries, whole_number
from netbrew.data.images import IMAGE_SUFFIXES
from netbrew.data.importing.numbers import NumberReader, is_number
from netbrew.data.importing.reader import (
    ImportOptions,
    Item,
    Label,
    Labelling,
    Progress,
    Reader,
    Skipped,
    natural_order,
)
from netbrew.data.source import spread_indexes
from netbrew.data.text_files import class_names_beside
from netbrew.errors import NetbrewError
from netbrew.util.files import reason

_LITTER = ("thumbs.db", "desktop.ini", "__macosx")  # what file managers leave behind


class FolderReader(Reader):
    """A folder for each class, or train and test folders that each hold those."""

    kind = "a folder for each class"

    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path)
        self._strays: list[Skipped] = []
        parts = {entry.name.lower(): entry for entry in self._folders_in(path)}
        train = parts.get("train") or parts.get("training")
        roots = [(path, False)]
        if train is not None and any(entry.is_dir() for entry in self._listing(train)):
            test = next((parts[word] for word in (*TEST_WORDS, "testing") if word in parts), None)
            roots = [(train, False), *([(test, True)] if test else [])]
            unused = (entry for entry in parts.values() if entry not in (train, test))
            self._strays += [
                Skipped(e.name, "it is neither training nor test data") for e in unused
            ]
        self._classes = [
            (folder, is_test)
            for root, is_test in roots
            for folder in (parts.values() if root == path else self._folders_in(root))
        ]
        self._sizes = [0] * len(self._classes)
        for place, (folder, _) in enumerate(self._classes):
            for file in self._files(folder):
                progress("Looking for images", 0, 0)
                self._sizes[place] += _is_picture(file)
        self.count = sum(self._sizes)
        self.has_test_part = any(
            size and is_test for size, (_, is_test) in zip(self._sizes, self._classes, strict=True)
        )
        for (folder, _), size in zip(self._classes, self._sizes, strict=True):
            if not size:
                self._strays.append(Skipped(self._name(folder), "the folder holds no images"))
        if not self.count:
            raise NetbrewError(
                "No images were found in folders within this one. Put each class's images in a "
                "folder named after it, and give the folder that holds those.",
                file=path,
            )

    def items(self) -> Iterator[Item | Skipped]:
        yield from self._strays
        for (folder, is_test), size in zip(self._classes, self._sizes, strict=True):
            for file in self._files(folder) if size else ():
                if _is_picture(file):
                    yield Item(Path(file), folder.name, self._name(file), is_test)
                else:
                    yield Skipped(self._name(file), "it is not an image of a known kind")

    def preview(self, most: int) -> list[Item]:
        wanted, start, found = spread_indexes(self.count, most), 0, []
        for (folder, _), size in zip(self._classes, self._sizes, strict=True):
            here = set((wanted[(wanted >= start) & (wanted < start + size)] - start).tolist())
            files = enumerate(filter(_is_picture, self._files(folder) if here else ()))
            found += [Item(Path(file), folder.name) for place, file in files if place in here]
            start += size
        return found

    def _name(self, path: Path | str) -> str:
        return os.fspath(path)[len(os.fspath(self.path)) :].lstrip(os.sep)

    def _listing(self, folder: Path) -> list[Path]:
        try:
            names = sorted(filter(_is_wanted, os.listdir(folder)), key=natural_order)  # noqa: PTH208
        except OSError as error:
            raise NetbrewError(
                f"The folder cannot be read: {reason(error)}. Check its permissions.", file=folder
            ) from error
        return [folder / name for name in names]

    def _folders_in(self, folder: Path) -> Iterator[Path]:
        for entry in self._listing(folder):
            if entry.is_dir():
                yield entry
            else:
                self._strays.append(Skipped(self._name(entry), "it is in no class's folder"))

    def _files(self, folder: Path) -> Iterator[str]:
        def refuse(error: OSError) -> None:
            self._listing(Path(error.filename))

        for parent, folders, names in os.walk(folder, onerror=refuse):
            folders[:] = sorted(filter(_is_wanted, folders))
            yield from (f"{parent}{os.sep}{name}" for name in sorted(filter(_is_wanted, names)))


def _is_wanted(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _LITTER


def _is_picture(file: str) -> bool:
    """Files with no suffix are tried too, as saved web images often have none."""
    return file.lower().endswith(IMAGE_SUFFIXES) or "." not in file.rpartition(os.sep)[2]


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
