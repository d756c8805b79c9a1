"""Finds each picture's partner: its mask, its file of boxes or its target picture."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from netbrew.data import pair_list, text_files
from netbrew.data.fitting import fitted
from netbrew.data.image_files import opened_image
from netbrew.data.image_list import Finder
from netbrew.data.images import IMAGE_SUFFIXES
from netbrew.data.importing.class_files import is_class_file
from netbrew.data.importing.folders import Role, files_under, listing, role_of, unwrapped, words_in
from netbrew.data.importing.mask_colours import ColourCount, read_codes
from netbrew.data.importing.reader import Skipped
from netbrew.data.source import spread_indexes
from netbrew.errors import NetbrewError

_PICTURE_WORDS = {
    "image", "images", "img", "imgs", "picture", "pictures", "photo", "photos", "frames", "input",
    "inputs",
}  # fmt: skip
_MASK_WORDS = {"mask", "masks", "seg", "segmentation", "segmentations", "trimaps"}
_TARGET_WORDS = _MASK_WORDS | {
    "label", "labels", "annotation", "annotations", "ann", "annot", "gt", "truth", "groundtruth",
    "target", "targets", "output", "outputs",
}  # fmt: skip
# These may be classes too, so their pictures must also look alike.
_SPOILED_WORDS = {"noisy", "noise", "blur", "blurred", "blurry", "lr", "low", "small", "degraded"}
_CLEAN_WORDS = {"clean", "sharp", "hr", "high", "large", "original", "originals", "gt", "target"}
_MARKS = "|".join(sorted(_PICTURE_WORDS | _TARGET_WORDS | _SPOILED_WORDS | _CLEAN_WORDS))
_MARK = re.compile(rf"^(?:{_MARKS})[-_. ]|[-_. ](?:{_MARKS}|l)$")  # as in 17_mask.png
_BOX_SUFFIXES = (".xml", ".txt")
_MOST_MASK_COLOURS = 32
_LOOKED_AT = 4


class FolderPair(NamedTuple):
    pictures: Path
    targets: Path  # masks, or files of any other kind; it may be the same folder
    role: Role | None = None

    def files(self) -> tuple[list[tuple[Path, Path | None]], list[Path]]:
        """Each picture with the target of its name, whatever the suffix; and the spare targets."""
        pictures = [file for file in files_under(self.pictures) if _has_image_suffix(file)]
        wanted = IMAGE_SUFFIXES if self.has_masks else (*_BOX_SUFFIXES, ".json")
        targets = [
            file
            for file in files_under(self.targets)
            if file.lower().endswith(wanted) and not is_class_file(Path(file).name)
        ]
        exact = {_key(self.targets, file): file for file in targets}
        loose = {_unmarked(key): file for key, file in exact.items()}
        keys = [_key(self.pictures, file) for file in pictures]
        taken = {exact[key] for key in keys if key in exact}
        loose = {key: file for key, file in loose.items() if file not in taken}
        found = [exact.get(key) or loose.get(_unmarked(key)) for key in keys]
        pairs = [(Path(p), Path(t) if t else None) for p, t in zip(pictures, found, strict=True)]
        return pairs, sorted(map(Path, set(targets) - set(found)))

    @property
    def has_masks(self) -> bool:
        """Whether the targets are pictures too, rather than text such as boxes."""
        first = list(islice(files_under(self.targets), 20))
        return self.targets != self.pictures and 2 * sum(map(_has_image_suffix, first)) > len(first)


class Match(NamedTuple):
    picture: Path
    target: Path
    where: str
    is_test: bool


@dataclass
class Partners:
    matched: list[Match] = field(default_factory=list)
    lone_pictures: list[Match] = field(default_factory=list)
    lone_targets: list[str] = field(default_factory=list)
    unused: list[Skipped] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)  # in which the classes may be named
    notes: list[str] = field(default_factory=list)

    def unmatched(self, target: str, *, pictures: bool = True) -> list[Skipped]:
        return [
            *(
                Skipped(each.where, f"it has no {target}")
                for each in self.lone_pictures
                if pictures
            ),
            *(Skipped(where, "it has no picture") for where in self.lone_targets),
            *self.unused,
        ]

    def kind(self) -> Literal["masks", "boxes", "pictures"]:
        chosen = [self.matched[n].target for n in spread_indexes(len(self.matched), 12)]
        if not any(_has_image_suffix(target.name) for target in chosen):
            return "boxes" if chosen else "masks"
        words = {word for part in chosen[0].parts[-3:] for word in words_in(part)}
        if words & _MASK_WORDS:
            return "masks"
        count = ColourCount()
        for target in chosen:
            with suppress(NetbrewError):
                count.add(read_codes(target))
        commonest = sum(n for _, n in count.pixels.most_common(_MOST_MASK_COLOURS))
        is_flat = count.inner.total() > 0.5 * count.pixels.total() < commonest / 1.8
        is_clean = words & _CLEAN_WORDS - {"gt", "target"} or _have_one_look(self.matched, 0.97)
        is_few = len(count.pixels) <= 8
        return "masks" if count.pixels and (is_few or (is_flat and not is_clean)) else "pictures"


def partners_in(path: Path, pairs: Sequence[FolderPair]) -> Partners:
    found = Partners(folders=[path, unwrapped(path), *(each for p in pairs for each in p[:2])])
    roles = {pair.role for pair in pairs}
    tested: Role = "test" if "test" in roles else "val"
    voc_tests = _voc_test_names(pairs[0].pictures.parent)
    for pair in pairs:
        if pair.role == "val" and tested == "test" and "train" in roles:
            name = pair.pictures.relative_to(path).as_posix()
            found.unused.append(Skipped(name, "it is neither training nor test data"))
            continue
        files, spare = pair.files()
        for picture, target in files:
            is_test = pair.role == tested or picture.stem in voc_tests
            match = Match(picture, target or picture, picture.relative_to(path).as_posix(), is_test)
            (found.matched if target else found.lone_pictures).append(match)
        found.lone_targets += [target.relative_to(path).as_posix() for target in spare]
    return found


def listed_partners(lists: Sequence[Path]) -> Partners:
    """From SegNet's lists, of which a second holds the test part."""
    found = Partners(folders=[lists[0].parent])
    for number, path in enumerate(lists):
        finder = Finder(path)
        for line, *names in pair_list.pairs(path):
            picture, target = (finder.find(str(name)) for name in names)
            where = f"{names[0]} (line {line})"
            if picture is None or target is None:
                missing = names[picture is not None]
                found.unused.append(Skipped(where, f"{missing} was not found"))
            else:
                found.matched.append(Match(picture, target, where, number > 0))
    return found


def find_pairs(path: Path) -> list[FolderPair]:
    """One for each part, from images/ and masks/ with any train/ and test/ above or below them.

    Empty if `path` is no such folder.
    """
    root = unwrapped(path)
    folders = listing(root)[0]
    if pairs := _named_pairs(folders):
        return [part for pair in pairs for part in _parts_of(pair)]
    within = [
        pair._replace(role=role_of(folder.name))
        for folder in (folders if len(folders) <= 4 else ())
        for pair in _named_pairs(listing(unwrapped(folder))[0])
    ]
    beside = [FolderPair(f, f, role_of(f.name)) for f in folders if len(folders) <= 4]
    return (
        within
        or _evident_pairs(folders)
        or [pair for pair in [FolderPair(root, root)] if _has_boxes_beside(root)]
        or [
            pair
            for pair in beside
            if (pair.role or len(folders) == 1) and _has_boxes_beside(pair.pictures)
        ]
    )


def _has_image_suffix(file: str) -> bool:
    return file.lower().endswith(IMAGE_SUFFIXES)


def _key(folder: Path, file: str) -> tuple[str, str]:
    inner = unicodedata.normalize("NFC", file[len(os.fspath(folder)) :]).lower()
    parent, _, name = inner.rpartition(os.sep)
    return parent, name.rpartition(".")[0]


def _unmarked(key: tuple[str, str]) -> tuple[str, str]:
    stem = key[1].rpartition(".")[0] if _has_image_suffix(key[1]) else key[1]  # as in 17.jpg.png
    return key[0], _MARK.sub("", stem)


def _named_pairs(folders: list[Path]) -> list[FolderPair]:
    """A name with words of both kinds, such as "mask_images", may well be a class's."""
    words = {folder: {*words_in(folder.name)} for folder in folders}
    pictures = [f for f in folders if words[f] & _PICTURE_WORDS and not words[f] & _TARGET_WORDS]
    targets = [f for f in folders if words[f] & _TARGET_WORDS and not words[f] & _PICTURE_WORDS]
    if len(folders) > 12:
        return []
    pairs = []
    for folder in pictures or [f for f in folders if role_of(f.name) and f not in targets]:
        role = role_of(folder.name)
        found = [FolderPair(folder, each, role) for each in targets if role_of(each.name) == role]
        pairs += sorted(found, key=lambda pair: not pair.has_masks)[:1]
    spoiled = (f for f in folders if words[f] & (_SPOILED_WORDS | _PICTURE_WORDS))
    alike = (FolderPair(a, b) for a in spoiled for b in folders if words[b] & _CLEAN_WORDS)
    return pairs or [pair for pair in islice(alike, 4) if _are_versions(pair)][:1]


def _parts_of(pair: FolderPair) -> list[FolderPair]:
    parts = [
        FolderPair(folder, pair.targets / folder.name, role_of(folder.name))
        for folder in listing(pair.pictures)[0]
        if role_of(folder.name) and (pair.targets / folder.name).is_dir()
    ]
    return parts or [pair]


def _twins(pair: FolderPair) -> list[tuple[Path, Path]]:
    """A few of its pairs, if nearly every picture has a partner."""
    files = pair.files()[0]
    matched = [(picture, target) for picture, target in files if target is not None]
    is_paired = pair.has_masks and len(matched) > 0.9 * len(files)
    return matched[:: max(len(matched) // _LOOKED_AT, 1)] if is_paired else []


def _evident_pairs(folders: list[Path]) -> list[FolderPair]:
    """Two folders of any names, if each picture has a flat twin of the same name and size."""
    for pictures, targets in (folders, folders[::-1]) if len(folders) == 2 else ():
        twins = _twins(pair := FolderPair(pictures, targets))
        if twins and all(_is_mask_of(*each) for each in twins):
            return [pair]
    return []


def _is_mask_of(picture: Path, mask: Path) -> bool:
    with suppress(NetbrewError), opened_image(picture) as photo, opened_image(mask) as flat:
        is_flat = photo.size == flat.size and flat.convert("RGB").getcolors(_MOST_MASK_COLOURS)
        return bool(is_flat) and photo.convert("RGB").getcolors(2 * _MOST_MASK_COLOURS) is None
    return False


def _are_versions(pair: FolderPair) -> bool:
    return _have_one_look(_twins(pair), 0.8)


def _have_one_look(pairs: Sequence[Sequence[object]], least: float) -> bool:
    """Whether the thumbnails of a few pairs correlate by that much."""
    found = []
    for index in spread_indexes(len(pairs), _LOOKED_AT):
        with suppress(NetbrewError), np.errstate(all="ignore"):
            small = [fitted(Path(str(f)), (3, 12, 12), "squash").ravel() for f in pairs[index][:2]]
            found.append(np.nan_to_num(np.ravel(np.corrcoef(np.array(small, np.float64)))[1]))
    return bool(found) and bool(np.median(found) >= least)


def _has_boxes_beside(folder: Path) -> bool:
    """As LabelImg and Darknet keep them."""
    names = [name.lower().rpartition(".") for name in listing(folder)[1]]
    pictures = {stem for stem, _, suffix in names if _has_image_suffix(f".{suffix}")}
    boxed = {stem for stem, _, suffix in names if f".{suffix}" in _BOX_SUFFIXES}
    return 2 * len(pictures & boxed) > len(pictures)


def _voc_test_names(root: Path) -> set[str]:
    for name in ("test", "val"):
        for kind in ("Main", "Segmentation"):
            if (path := root / "ImageSets" / kind / f"{name}.txt").is_file():
                return {line.strip() for line in text_files.lines(path)}
    return set()
