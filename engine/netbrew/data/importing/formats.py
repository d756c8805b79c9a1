"""Tells which kind of source a path is."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from netbrew.data.dataset import is_dataset
from netbrew.data.image_list import entries
from netbrew.data.importing.arrays import CifarReader, IdxReader, NpzReader, StoredReader, idx_axes
from netbrew.data.importing.csv_layout import Table, is_picture_name
from netbrew.data.importing.pairs import FolderPair, find_pairs
from netbrew.data.importing.pictures import FolderReader, ListReader
from netbrew.data.importing.reader import ImportOptions, Progress, Reader, no_progress
from netbrew.data.importing.table_reader import TableReader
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
        return is_dataset(path) or _is_list(path)
    known = name.endswith((".npz", *_CIFAR_SUFFIXES, *TEXT_SUFFIXES))
    return (
        path.is_dir()
        or known
        or bool(idx_axes(path))
        or name.endswith((".mdb", ".ldb", ".h5", ".hdf5"))
    )


def open_reader(path: Path, options: ImportOptions, progress: Progress = no_progress) -> Reader:
    if options.encoding:
        check_encoding(options.encoding)
    try:
        if not path.is_dir() and not path.is_file():
            raise NetbrewError("There is no such file or folder. Check the path.", file=path)
        if is_dataset(path):
            return StoredReader(path)
        return _folder_reader(path, progress) if path.is_dir() else _file_reader(path, options)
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
    if pairs := find_pairs(path):
        return _pairs_reader(path, pairs)
    return FolderReader(path, progress)


def _pairs_reader(path: Path, pairs: list[FolderPair]) -> Reader:
    pictures, targets = (
        folder.relative_to(path).as_posix() for folder in (pairs[0].pictures, pairs[0].targets)
    )
    raise NetbrewError(
        f'"{pictures}" and "{targets}" hold pictures and their '
        f"{'masks' if pairs[0].has_masks else 'annotations'}, not two classes. An import makes "
        "only sets with one class, or some numbers, for each picture.",
        file=path,
    )


def _file_reader(path: Path, options: ImportOptions) -> Reader:
    name = path.name.lower()
    for suffixes, advice in _OTHER_FORMATS.items():
        if name.endswith(suffixes):
            raise NetbrewError(advice, file=path)
    if is_picture_name(name):
        raise NetbrewError(
            "This is one image. Give a folder that holds a folder of images for each class.",
            file=path,
        )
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
