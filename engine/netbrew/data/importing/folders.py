"""What the folders in a folder are: classes, or training and test parts that hold classes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from netbrew.data.images import IMAGE_SUFFIXES
from netbrew.data.importing.reader import natural_order
from netbrew.errors import NetbrewError
from netbrew.util.files import reason
from netbrew.util.wording import listed

Role = Literal["train", "test", "val"]

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")  # what file managers leave behind
_ROLES: dict[str, Role] = {
    "train": "train", "training": "train", "trainset": "train", "trainval": "train",
    "test": "test", "testing": "test", "testset": "test", "holdout": "test",
    "val": "val", "valid": "val", "validation": "val", "valset": "val", "dev": "val", "eval": "val",
}  # fmt: skip
_MOST_PARTS = 3  # without telling names: training, validation and test


class ClassFolder(NamedTuple):
    path: Path
    name: str
    is_test: bool = False


@dataclass
class FolderLayout:
    classes: list[ClassFolder] = field(default_factory=list)
    unused: list[tuple[Path, str]] = field(default_factory=list)  # each with why
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def words_in(name: str) -> list[str]:
    """Of "seg_train2" or "JPEGImages", in lower case and without the digits."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name)]


def role_of(name: str) -> Role | None:
    """The part that a folder's name says it is."""
    return next((_ROLES[word] for word in words_in(name) if word in _ROLES), None)


def is_picture_file(file: str) -> bool:
    """Files with no suffix are tried too, as saved web images often have none."""
    return file.lower().endswith(IMAGE_SUFFIXES) or "." not in file.rpartition(os.sep)[2]


def listing(folder: Path) -> tuple[list[Path], list[str]]:
    """Its folders and the names of its files, without the hidden ones."""
    try:
        with os.scandir(folder) as scan:
            found = [(entry.name, entry.is_dir()) for entry in scan if _is_wanted(entry.name)]
    except OSError as error:
        raise NetbrewError(
            f"The folder cannot be read: {reason(error)}. Check its permissions.", file=folder
        ) from error
    folders = sorted((name for name, is_folder in found if is_folder), key=natural_order)
    return [folder / name for name in folders], [name for name, is_folder in found if not is_folder]


def files_under(folder: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        listing(Path(error.filename))

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(filter(_is_wanted, folders))
        yield from (f"{parent}{os.sep}{name}" for name in sorted(filter(_is_wanted, names)))


def unwrapped(folder: Path) -> Path:
    """Unpacking an archive often puts a folder of folders alone inside another."""
    for _ in range(4):
        folders, files = listing(folder)
        if len(folders) != 1 or any(name.lower().endswith(IMAGE_SUFFIXES) for name in files):
            break
        if folders[0].name != folder.name and not _groups_in(folders[0]):
            break
        folder = folders[0]
    return folder


def find_layout(path: Path) -> FolderLayout:
    layout, root = FolderLayout(), unwrapped(path)
    folders = _folders_only(root, layout)
    inner = {folder: _groups_in(unwrapped(folder)) for folder in folders}
    nested = [folder for folder in folders if inner[folder]]
    is_named = any(role_of(folder.name) == "train" for folder in nested)
    holds_parts = all(group and all(role_of(f.name) for f in group) for group in inner.values())
    if holds_parts and not is_named:
        return _parts_within_classes(layout, inner)
    if is_named or _share_groups([inner[folder] for folder in nested]):
        if is_named or len(folders) <= _MOST_PARTS:
            return _classes_within_parts(layout, folders, nested)
        layout.warnings.append(
            f"{listed((folder.name for folder in folders), 3, quoted=True)} were taken as the "
            "classes, though they hold folders of the same names. If those are the classes, move "
            "them into one folder."
        )
    elif {role_of(folder.name) for folder in folders} in (
        {"train", "test"},
        {"train", "val"},
        {*_ROLES.values()},
    ):
        raise NetbrewError(
            f"{listed((folder.name for folder in folders), quoted=True)} hold images but no "
            "classes. Put each class's images in a folder within them, or import a list or table "
            "that gives each file's label.",
            file=path,
        )
    layout.classes = [ClassFolder(folder, folder.name) for folder in folders]
    return layout


def _is_wanted(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _SYSTEM_FILES


def _groups_in(folder: Path) -> list[Path]:
    """Its folders, unless it is mainly one of pictures."""
    folders, files = listing(folder)
    pictures = sum(name.lower().endswith(IMAGE_SUFFIXES) for name in files)
    return folders if len(folders) > pictures else []


def _folders_only(folder: Path, layout: FolderLayout) -> list[Path]:
    folders, files = listing(folder)
    layout.unused += [(folder / name, "it is in no class's folder") for name in sorted(files)]
    return folders


def _share_groups(groups: list[list[Path]]) -> bool:
    """Whether each holds mostly folders that the fullest holds too, as parts hold classes."""
    names = sorted(({each.name.casefold() for each in group} for group in groups), key=len)
    return (
        len(names) > 1
        and len(names[-1]) > 1
        and all(2 * len(n & names[-1]) > len(n) for n in names)
    )


def _classes_within_parts(
    layout: FolderLayout, folders: list[Path], nested: list[Path]
) -> FolderLayout:
    training = [folder for folder in nested if role_of(folder.name) == "train"]
    others = [folder for folder in nested if folder not in training]
    is_guess = not any(role_of(folder.name) for folder in nested)
    if not training:
        by_size = sorted(others, key=lambda folder: -sum(1 for _ in files_under(folder)))
        training = [min(by_size, key=lambda folder: role_of(folder.name) is not None)]
        others = [folder for folder in by_size if folder not in training]
    own = _groups_in(unwrapped(training[0]))
    alike = (f for f in others if role_of(f.name) or _share_groups([own, _groups_in(unwrapped(f))]))
    test = sorted(alike, key=lambda folder: ("test", "val", None).index(role_of(folder.name)))[:1]
    for part in folders:
        if part in training or part in test:
            found = _folders_only(unwrapped(part), layout)
            layout.classes += [ClassFolder(each, each.name, part in test) for each in found]
        else:
            cause = (
                "it is neither training nor test data" if part in nested else "it has no classes"
            )
            layout.unused.append((part, cause))
    said = f"The training part is {listed((part.name for part in training), quoted=True)}"
    said += f', and the test part "{test[0].name}".' if test else "."
    if is_guess:
        layout.warnings.append(
            f"{said} They were taken for parts as they hold folders of the same names. If they "
            "are the classes, move their images up out of those folders."
        )
    else:
        layout.notes.append(said)
    return layout


def _parts_within_classes(layout: FolderLayout, inner: dict[Path, list[Path]]) -> FolderLayout:
    """Such as cats/train and cats/test."""
    roles = {role_of(part.name) for parts in inner.values() for part in parts}
    for folder in inner:
        for part in _folders_only(unwrapped(folder), layout):
            if (role := role_of(part.name)) == "val" and "test" in roles:
                layout.unused.append((part, "it is neither training nor test data"))
            else:
                layout.classes.append(ClassFolder(part, folder.name, role != "train"))
    return layout
