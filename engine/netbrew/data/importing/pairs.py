"""Recognises a folder of pictures beside one of their masks or annotations."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from netbrew.data.image_files import opened_image
from netbrew.data.images import IMAGE_SUFFIXES
from netbrew.data.importing.folders import Role, files_under, listing, role_of, unwrapped, words_in
from netbrew.errors import NetbrewError

_PICTURE_WORDS = {
    "image", "images", "img", "imgs", "picture", "pictures", "photo", "photos", "frames", "input",
    "inputs",
}  # fmt: skip
_TARGET_WORDS = {
    "mask", "masks", "label", "labels", "annotation", "annotations", "ann", "seg", "segmentation",
    "segmentations", "gt", "truth", "groundtruth", "trimaps", "target", "targets",
}  # fmt: skip
_MARKS = "|".join(sorted(_PICTURE_WORDS | _TARGET_WORDS))
_MARK = re.compile(rf"^(?:{_MARKS})[-_. ]|[-_. ](?:{_MARKS})$")  # as in 17_mask.png
_MOST_MASK_COLOURS = 32
_LOOKED_AT = 4


class FolderPair(NamedTuple):
    pictures: Path
    targets: Path  # masks, or files of any other kind
    role: Role | None = None

    def files(self) -> list[tuple[Path, Path | None]]:
        """Each picture with the target of the same name, whatever its suffix."""
        targets = {_key(self.targets, file): Path(file) for file in files_under(self.targets)}
        pictures = (file for file in files_under(self.pictures) if _has_image_suffix(file))
        return [(Path(file), targets.get(_key(self.pictures, file))) for file in pictures]

    @property
    def has_masks(self) -> bool:
        """Whether the targets are pictures too, rather than text such as boxes."""
        first = list(islice(files_under(self.targets), 20))
        return 2 * sum(map(_has_image_suffix, first)) > len(first)


def find_pairs(path: Path) -> list[FolderPair]:
    """One for each part, from images/ and masks/ with any train/ and test/ above or below them.

    Empty if `path` is no such folder.
    """
    folders = listing(unwrapped(path))[0]
    if pairs := _named_pairs(folders):
        return [part for pair in pairs for part in _parts_of(pair)]
    within = [
        pair._replace(role=role_of(folder.name))
        for folder in (folders if len(folders) <= 4 else ())
        for pair in _named_pairs(listing(unwrapped(folder))[0])
    ]
    return within or _evident_pairs(folders)


def _has_image_suffix(file: str) -> bool:
    return file.lower().endswith(IMAGE_SUFFIXES)


def _key(folder: Path, file: str) -> tuple[str, str]:
    parent, _, name = file[len(os.fspath(folder)) :].rpartition(os.sep)
    return parent, _MARK.sub("", name.rpartition(".")[0].lower())


def _named_pairs(folders: list[Path]) -> list[FolderPair]:
    """A name with words of both kinds, such as "mask_images", may well be a class's."""
    words = {folder: {*words_in(folder.name)} for folder in folders}
    pictures = [f for f in folders if words[f] & _PICTURE_WORDS and not words[f] & _TARGET_WORDS]
    targets = [f for f in folders if words[f] & _TARGET_WORDS and not words[f] & _PICTURE_WORDS]
    if len(folders) > 12:
        return []
    pairs = []
    for folder in pictures:
        role = role_of(folder.name)
        found = [FolderPair(folder, each, role) for each in targets if role_of(each.name) == role]
        pairs += sorted(found, key=lambda pair: not pair.has_masks)[:1]
    return pairs


def _parts_of(pair: FolderPair) -> list[FolderPair]:
    parts = [
        FolderPair(folder, pair.targets / folder.name, role_of(folder.name))
        for folder in listing(pair.pictures)[0]
        if role_of(folder.name) and (pair.targets / folder.name).is_dir()
    ]
    return parts or [pair]


def _evident_pairs(folders: list[Path]) -> list[FolderPair]:
    """Two folders of any names, if each picture has a flat twin of the same name and size."""
    for pictures, targets in (folders, folders[::-1]) if len(folders) == 2 else ():
        pair = FolderPair(pictures, targets)
        files = pair.files()
        matched = [(picture, mask) for picture, mask in files if mask is not None]
        looked_at = matched[:: max(len(matched) // _LOOKED_AT, 1)]
        if len(matched) > 0.9 * len(files) and all(_is_mask_of(*each) for each in looked_at):
            return [pair]
    return []


def _is_mask_of(picture: Path, mask: Path) -> bool:
    with suppress(NetbrewError), opened_image(picture) as photo, opened_image(mask) as flat:
        is_flat = photo.size == flat.size and flat.convert("RGB").getcolors(_MOST_MASK_COLOURS)
        return bool(is_flat) and photo.convert("RGB").getcolors(2 * _MOST_MASK_COLOURS) is None
    return False
