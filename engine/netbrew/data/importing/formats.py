"""Tells which kind of source a path is."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from netbrew.data.dataset import is_dataset, open_dataset
from netbrew.data.image_list import entries
from netbrew.data.importing.arrays import CifarReader, IdxReader, NpzReader, StoredReader, idx_axes
from netbrew.data.importing.box_files import is_coco
from netbrew.data.importing.box_readers import CocoReader, FolderBoxReader, StoredBoxReader
from netbrew.data.importing.csv_layout import Table, is_picture_name
from netbrew.data.importing.folders import listing, role_of, unwrapped
from netbrew.data.importing.masks import MaskReader
from netbrew.data.importing.pairs import Partners, find_pairs, listed_partners, partners_in
from netbrew.data.importing.picture_pairs import CleanReader, PairedReader, StoredTargetReader
from netbrew.data.importing.pictures import FolderReader, ListReader
from netbrew.data.importing.reader import ImportOptions, Progress, Reader, no_progress
from netbrew.data.importing.table_reader import TableReader
from netbrew.data.pair_list import PairList, is_pair_list
from netbrew.data.text_files import check_encoding
from netbrew.errors import NetbrewError
from netbrew.util.files import reason

_CIFAR_SUFFIXES = (".bin", ".tar", ".tar.gz", ".tgz")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".lst", ".list", ".data")
_OTHER_FORMATS = {
    (".xlsx", ".xls", ".ods"): "This is a spreadsheet. Save it as CSV, and import that.",
    (".zip", ".7z", ".rar"): "This is an archive. Unpack it, and import the folder.",
    (".npy",): "A .npy file has no labels. Save samples and labels with numpy.savez(x=, y=).",
}


def may_be_source(path: Path) -> bool:
    """A quick guess, for a file that is dropped on the window."""
    name = path.name.lower()
    if name.endswith(".txt"):  # which a net may be called too
        return is_dataset(path) or _is_list(path) or is_pair_list(path)
    known = name.endswith((".npz", *_CIFAR_SUFFIXES, *TEXT_SUFFIXES))
    return (
        path.is_dir()
        or known
        or bool(idx_axes(path))
        or is_coco(path)
        or name.endswith((".mdb", ".ldb", ".h5", ".hdf5"))
    )


def open_reader(path: Path, options: ImportOptions, progress: Progress = no_progress) -> Reader:
    if options.encoding:
        check_encoding(options.encoding)
    try:
        if not path.is_dir() and not path.is_file():
            raise NetbrewError("There is no such file or folder. Check the path.", file=path)
        if options.noise or options.shrink:
            return CleanReader(path, options)
        if is_dataset(path):
            return _stored_reader(path)
        if path.is_dir():
            return _folder_reader(path, progress)
        return _file_reader(path, options, progress)
    except OSError as error:
        raise NetbrewError(
            f"This cannot be read: {reason(error)}. Check its permissions.", file=path
        ) from error


def _folder_reader(path: Path, progress: Progress) -> Reader:
    files = [entry for entry in islice(path.iterdir(), 200) if entry.is_file()]
    if batches := [file for file in files if file.suffix == ".bin" and "batch" in file.name]:
        return CifarReader(path, batches)
    if archives := [file for file in files if file.name.startswith("cifar-10-binary.tar")]:
        return CifarReader(path, archives[:1])
    if idx := [file for file in files if idx_axes(file)]:
        return IdxReader(path, idx)
    if lists := _coco_lists(path):
        return CocoReader(path, lists, progress)
    if pairs := find_pairs(path):
        return _pairs_reader(path, partners_in(path, pairs), progress)
    return FolderReader(path, progress)


def _pairs_reader(path: Path, partners: Partners, progress: Progress) -> Reader:
    kind = partners.kind()
    if kind == "boxes":
        return FolderBoxReader(path, partners, progress)
    return MaskReader(path, partners) if kind == "masks" else PairedReader(path, partners)


def _stored_reader(path: Path) -> Reader:
    dataset = open_dataset(path)
    if dataset.has_boxes:
        return StoredBoxReader(path, dataset)
    if isinstance(dataset.train, PairList):
        lists = [part.path for part in (dataset.train, dataset.test) if part]
        return MaskReader(path, listed_partners(lists))
    if dataset.has_masks:
        raise NetbrewError(
            "This HDF5 data has masks, which an import takes only as picture files. Use the data "
            "as it is, in a net of your own.",
            file=path,
        )
    return StoredTargetReader(path, dataset) if dataset.has_target_pictures else StoredReader(path)


def _coco_lists(path: Path) -> list[Path]:
    """The test list serves as the test part, or else the validation list."""
    root = unwrapped(path)
    folders = listing(root)[0]
    named = (f / name for f in [root, *folders[:12]] for name in sorted(listing(f)[1]))
    found = [
        file for file in islice((f for f in named if f.suffix == ".json"), 20) if is_coco(file)
    ]
    found = [file for file in found if "instances" in file.name] or found
    roles = {file: role_of(file.stem) or role_of(file.parent.name) for file in found}
    has_both = {"train", "test"} <= set(roles.values())
    return [file for file in found if not (has_both and roles[file] == "val")]


def _file_reader(path: Path, options: ImportOptions, progress: Progress) -> Reader:
    name = path.name.lower()
    for suffixes, advice in _OTHER_FORMATS.items():
        if name.endswith(suffixes):
            raise NetbrewError(advice, file=path)
    if is_picture_name(name):
        raise NetbrewError(
            "This is one image. Give a folder that holds a folder of images for each class.",
            file=path,
        )
    if name.endswith(".json"):
        return CocoReader(path, [path], progress)
    if name.endswith((".yaml", ".yml")):  # YOLO's, which lies in the data set's folder
        return _folder_reader(path.parent, progress)
    if name.endswith(TEXT_SUFFIXES) and is_pair_list(path):
        return _pairs_reader(path, listed_partners([path]), progress)
    if name.endswith(".npz"):
        return NpzReader(path)
    if idx_axes(path) and not name.endswith(".bin"):
        return IdxReader(path, [path])
    if name.endswith(_CIFAR_SUFFIXES):
        return CifarReader(path, [path])
    names_columns = options.label_column or options.target_columns
    if (
        not names_columns
        and _is_list(path, options.encoding)
        and not _has_many_columns(path, options.encoding)
    ):
        return ListReader(path, options)
    return TableReader(path, options)


def _is_list(path: Path, encoding: str | None = None) -> bool:
    with suppress(NetbrewError):
        first = list(islice(entries(path, encoding), 10))
        return 2 * sum(
            is_picture_name(entry.name)
            and bool(entry.label or not re.search("[,;\t|]", entry.name))
            for entry in first
        ) > len(first)
    return False


def _has_many_columns(path: Path, encoding: str | None) -> bool:
    with suppress(NetbrewError):
        table = Table(path, encoding)
        return table.separator != " " and table.header is not None and table.width > 2
    return False
