"""Brings a project's data and runs into the folder where it is saved, and keeps its paths true."""

from __future__ import annotations

import filecmp
import itertools
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from netbrew.data.hdf5_source import listed_files
from netbrew.data.image_list import Finder, entries
from netbrew.data.moved import is_imported, locate_data
from netbrew.data.pair_list import pairs
from netbrew.data.samples import SAMPLES
from netbrew.data.writing import LABELS_FILE, new_folder
from netbrew.errors import NetbrewError
from netbrew.prototxt.file_fields import Holds, NamedFile, files_in, holds, respell, spelled
from netbrew.prototxt.text_document import TextDocument
from netbrew.training.folder import RunFolder, new_run_folder
from netbrew.util import files, home
from netbrew.util.file_kinds import is_hdf5

# Hears the bytes copied so far, and may raise to cancel.
Progress = Callable[[int], object]

MOST_OWN_BYTES = 256 << 20  # the user's own data is copied along only up to this size
_CHUNK = 8 << 20
_NOT_DATA = ("runs", ".*", "*.prototxt*", "*.caffemodel*", "*.solverstate*", "lock.mdb")


class Relocation:
    """Nothing is overwritten, and what an earlier attempt has copied is not copied again."""

    def __init__(
        self, folder: Path, old_folder: Path | None, progress: Progress | None = None
    ) -> None:
        self.folder = folder
        self.left_outside: set[Path] = set()  # the user's own data, which stays where it is
        self._old_folder = old_folder
        self._is_move = not files.same_file(folder, old_folder)
        self._progress, self._copied = progress, 0
        self._places: dict[Path, Path] = {}

    def bring_files_of(self, document: TextDocument, origin: Path | None) -> None:
        """Copies what the text reads from `origin`, and leaves the text as it is."""
        for named in files_in(document):
            if found := locate_data(named.written, origin):
                self._place(found, named, document, origin)

    def repoint(self, document: TextDocument, origin: Path | None) -> None:
        """Has a text that read its files from `origin` read them from the new folder."""

        def new_name(named: NamedFile) -> str:
            found = locate_data(named.written, origin)
            if found is None:
                return named.written
            place = self._place(found, named, document, origin)
            is_full = Path(named.written).is_absolute()
            if place == found and not self._is_move and not (is_full and _imported_set(found)):
                return named.written
            # Caffe's own examples are written from a folder above theirs.
            bases = [self.folder] if ".." in named.written else [self.folder, *self.folder.parents]
            meant = next((b / named.written for b in bases if (b / named.written).exists()), None)
            if not is_full and files.same_file(meant, place):
                return named.written
            return spelled(place, named.field, self.folder)

        respell(document, new_name)

    def take_run(self, run: RunFolder, parent: Path, net: Path | None, *, move: bool) -> Path:
        """Puts the run into `parent`, under its own name if that number is free."""
        texts = {path.name: TextDocument.open(path) for path in run.path.glob("*.prototxt")}
        for text in texts.values():
            respell(text, partial(_full_name, run.path))
        target = self._run_place(run, parent)
        self._places[run.path] = target
        try:
            for text in texts.values():
                self.repoint(text, None)
            self._copy_tree(run.path, target, ("run.json", ".*"), link=move)
            for name, text in texts.items():
                (target / name).unlink()  # it may be a link to the original
                text.save(target / name)
            self._save_record(run, target, net)
        except BaseException:
            shutil.rmtree(target, ignore_errors=True)
            raise
        if move:
            shutil.rmtree(run.path, ignore_errors=True)
        return target

    @staticmethod
    def _run_place(run: RunFolder, parent: Path) -> Path:
        with suppress(OSError):
            if not any(parent.glob(f"*-{run.number}")):
                (parent / run.name).mkdir(parents=True)
                return parent / run.name
        return new_run_folder(parent, run.record.net_name)

    def _save_record(self, run: RunFolder, target: Path, net: Path | None) -> None:
        record = run.record
        for snapshot in run.snapshots():  # the command line's lie outside the run's folder
            for file in snapshot.files() if snapshot.state.parent != run.snapshot_folder else ():
                self._copy_file(file, target / run.snapshot_folder.name / file.name)
        moved = replace(
            record,
            net_file=str(net or ""),
            weights=[str(self._followed(Path(name))) for name in record.weights],
            start_state=record.start_state and str(self._followed(Path(record.start_state))),
            outside_snapshots={},
        )
        RunFolder(target, moved).save()

    def _followed(self, path: Path) -> Path:
        for old in (path, *path.parents):
            if old in self._places:
                return self._places[old] / path.relative_to(old)
        return path

    def _place(
        self, found: Path, named: NamedFile, document: TextDocument, origin: Path | None
    ) -> Path:
        """Where a file is read from once the project is saved."""
        if (followed := self._followed(found)) != found:
            return followed
        if data_set := _imported_set(found):
            place = self._places[data_set] = self._bring_set(data_set)
            return place / found.relative_to(data_set)
        if self._is_inside(found):
            return found
        parts = self._parts(found, named, document, origin) if self._is_move else None
        if parts is None:
            self.left_outside.add(found)
            return found
        for source, target in parts.items():
            if not target.exists():
                self._copy_file(source, target)
        self._places[found] = self._mirrored(found)
        return self._places[found]

    def _is_inside(self, path: Path) -> bool:
        return Path(os.path.normpath(path)).is_relative_to(os.path.normpath(self.folder))

    def _was_inside(self, path: Path) -> bool:
        old = self._old_folder
        return old is not None and Path(os.path.normpath(path)).is_relative_to(old)

    def _mirrored(self, path: Path) -> Path:
        """The same place in the new folder, or else its top."""
        if self._old_folder is not None and self._was_inside(path):
            return self.folder / os.path.relpath(path, self._old_folder)
        return self.folder / path.name

    def _bring_set(self, data_set: Path) -> Path:
        place = data_set
        if not self._is_inside(data_set):
            first = self._mirrored(data_set)
            others = (self.folder / f"{data_set.name}_{n}" for n in itertools.count(2))
            place = next(each for each in itertools.chain([first], others) if _fits(data_set, each))
            if not all((place / name).exists() for name in _files_under(data_set)):
                with new_folder(place) as scratch:
                    self._copy_tree(data_set, scratch, _NOT_DATA)
        make_lists_relative(place, self.folder)
        return place

    def _parts(
        self, found: Path, named: NamedFile, document: TextDocument, origin: Path | None
    ) -> dict[Path, Path] | None:
        """The user's own files that come along, and where to. None if they are to stay."""
        is_weights = named.field.startswith("weights")
        if not (self._was_inside(found) or is_weights) or named.field.startswith("test_net"):
            return None
        parts, size = {}, 0
        try:
            for part in files_read_through(found, named, document, origin):
                size += part.stat().st_size
                target = parts[part] = self._mirrored(part)
                is_taken = target.exists() and not filecmp.cmp(part, target)
                is_apart = not is_weights and not self._was_inside(part)
                if size > MOST_OWN_BYTES or is_taken or is_apart:
                    return None
        except (OSError, NetbrewError):
            return None
        return parts

    def _copy_tree(
        self, source: Path, target: Path, ignored: tuple[str, ...], link: bool = False
    ) -> None:
        for name in _files_under(source, ignored):
            self._copy_file(source / name, target / name, link)

    def _copy_file(self, source: Path, target: Path, link: bool = False) -> None:
        with suppress(OSError):  # writing there next gives the reason
            target.parent.mkdir(parents=True, exist_ok=True)
            if link:  # which moves a file on one disk at no cost, and can be taken back
                os.link(source, target)
                return
        with files.replacing(target) as scratch:
            with source.open("rb") as reading, scratch.open("wb") as writing:
                while chunk := reading.read(_CHUNK):
                    self._copied += writing.write(chunk)
                    if self._progress is not None:
                        self._progress(self._copied)
            stamp = source.stat()
            os.utime(scratch, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))  # for quick comparisons


def _full_name(run: Path, named: NamedFile) -> str:
    """A run's copies of its test nets stay with it, so those keep their names."""
    found = None if named.field.startswith("test_net[") else locate_data(named.written, run)
    return named.written if found is None else spelled(found, named.field, None)


def _imported_set(path: Path) -> Path | None:
    """The folder of the bundled, downloaded or imported data set that `path` is a part of."""
    is_bundled = path.parent.parent == home.data_folder() or path.parent.name in SAMPLES
    is_ours = is_bundled or is_imported(path)
    is_data = not any(path.match(pattern) for pattern in _NOT_DATA)
    return path.parent if is_ours and is_data else None


def _files_under(folder: Path, ignored: tuple[str, ...] = _NOT_DATA) -> list[Path]:
    skipped, found = shutil.ignore_patterns(*ignored), []
    for parent, folders, names in os.walk(folder):
        left_out = skipped(parent, [*folders, *names])
        folders[:] = [name for name in folders if name not in left_out]
        found += [Path(parent, name).relative_to(folder) for name in names if name not in left_out]
    return found


def make_lists_relative(data_set: Path, folder: Path) -> None:
    """Caffe follows the paths in an HDF5 list from the folder that it is run in."""
    for listing in _hdf5_lists(data_set):
        names = [data_set / each.name for each in listed_files(listing)]
        lines = "".join(f"{spelled(each, '', folder)}\n" for each in names).encode()
        if all(each.is_file() for each in names) and lines != listing.read_bytes():
            files.write_bytes(listing, lines)


def _hdf5_lists(data_set: Path) -> list[Path]:
    return [each for each in data_set.glob("*.txt") if each.with_suffix(".h5").is_file()]


def _fits(data_set: Path, place: Path) -> bool:
    """Whether `place` is free for it, or holds a copy of it already."""
    lists = {each.name for each in _hdf5_lists(data_set)}  # they differ, as they name their place
    names = [name for name in _files_under(data_set) if str(name) not in lists]
    there = [name for name in names if (place / name).exists()]
    if not there:
        return not place.exists() or (place.is_dir() and not _files_under(place))
    return all(filecmp.cmp(data_set / name, place / name) for name in there)


def files_read_through(
    found: Path, named: NamedFile, document: TextDocument, origin: Path | None
) -> Iterator[Path]:
    """Every file that a layer reads by way of this path."""
    if found.is_dir():
        yield from (found / name for name in _files_under(found))
    else:
        yield found
    if not named.field.endswith("data_param.source"):
        return
    if (labels := found.with_name(LABELS_FILE)).is_file():
        yield labels
    if named.field.endswith("hdf5_data_param.source") and not is_hdf5(found):
        yield from listed_files(found, origin)
    elif holds(named.field) is Holds.FILE and found.is_file() and not is_hdf5(found):
        root = document.get_field(named.layer_index, named.field.replace(".source", ".root_folder"))
        finder = Finder(found, origin, root)
        names = (entry.name for entry in entries(found))
        if named.field.startswith("dense_image_data_param"):
            names = (name for pair in pairs(found) for name in (pair.picture, pair.labels))
        for name in names:
            if (picture := finder.find(name)) is None:
                raise FileNotFoundError(name)
            yield picture
