"""Writes the files of a data set, into a folder that appears whole or not at all."""

from __future__ import annotations

import io
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import numpy as np

from netbrew.blob import from_array
from netbrew.data.datum import make_datum
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.util.files import reason
from netbrew.util.locks import when_unlocked

TRAIN_LMDB, TEST_LMDB = "train_lmdb", "test_lmdb"
MEAN_FILE, LABELS_FILE = "mean.binaryproto", "labels.txt"
IMPORT_RECORD_FILE, LABEL_MAP_FILE = "dataset.json", "labelmap.prototxt"
PIXEL_SCALE = 1 / 256

_TRANSACTION_BYTES = 2 << 20
_HDF5_BYTES = 512 << 20  # Caffe loads a whole file at a time


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder whose content moves to `path` if all goes well. Nothing is overwritten."""
    path = path.resolve()
    # A folder that exists is kept, as it may be a mount point or somebody's current folder.
    exists = os.path.isdir(path)  # noqa: PTH112 (it never raises)
    scratch = (path if exists else path.parent) / f".{path.name[:64]}.{secrets.token_hex(4)}.part"
    try:
        scratch.mkdir(parents=True)
        yield scratch
        if not exists:
            when_unlocked(scratch.replace, path)
        for entry in sorted(scratch.iterdir()) if exists else ():
            if not (path / entry.name).exists():
                when_unlocked(entry.replace, path / entry.name)
    except OSError as error:
        raise NetbrewError(
            f"The data set cannot be written: {reason(error)}. Check that its folder may be "
            "written to and that the disk has room.",
            file=path,
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_lmdb(path: Path, records: Iterable[bytes]) -> None:
    """Keys count up, so records are read in the order given. Fails with OSError."""
    write_keyed_lmdb(path, counted(records))


def counted(records: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    return ((b"%010d" % number, record) for number, record in enumerate(records))


def write_keyed_lmdb(path: Path, records: Iterable[tuple[bytes, bytes]]) -> None:
    """The keys must rise."""
    import lmdb

    room = 1 << 20
    options: dict[str, Any] = {"lock": False, "sync": False, "create": False}
    if hasattr(lmdb.Environment, "lib_version"):  # it can write 1.0's format, which Caffe refuses
        options["lib_version"] = 0
    path.mkdir(exist_ok=True)  # py-lmdb's own call garbles names that are not ASCII on Windows
    try:
        with lmdb.open(os.fsencode(path), map_size=room, **options) as database:
            for group in _groups(records):
                room += (
                    3 * sum(len(key + value) for key, value in group) + 64 * len(group) + (1 << 18)
                )
                database.set_mapsize(room)
                with database.begin(write=True) as transaction:
                    transaction.cursor().putmulti(group, append=True)
            database.sync(True)
            used = (database.info()["last_pgno"] + 1) * database.stat()["psize"]
    except lmdb.Error as error:
        raise OSError(str(error).rpartition(": ")[2]) from error
    if (path / "data.mdb").stat().st_size > used:  # Windows makes the file as large as the map
        os.truncate(path / "data.mdb", used)


def write_samples(path: Path, samples: Iterable[tuple[Array, int]]) -> Array:
    """Writes C×H×W samples with their labels as an LMDB, and returns their mean."""
    total: Array = np.zeros(())
    count = 0

    def records() -> Iterator[bytes]:
        nonlocal total, count
        for values, label in samples:
            total, count = total + values, count + 1
            yield make_datum(values, label).SerializeToString()

    write_lmdb(path, records())
    return total / max(count, 1)


class _ForgivingFile(io.FileIO):
    """Keeps a failure to write from the HDF5 library, which would crash on closing the file."""

    failure: OSError | None = None

    def write(self, content: Any) -> int:
        rest = memoryview(content).cast("B")
        size = len(rest)
        try:
            while rest and self.failure is None:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return 0


@contextmanager
def hdf5_to_write(path: Path, mode: Literal["w", "r+"]) -> Iterator[Any]:
    """An h5py file. A full disk gives an OSError at the end."""
    import h5py

    with _ForgivingFile(path, "w+" if mode == "w" else mode) as raw:
        try:
            with h5py.File(raw, mode) as file:
                yield file
        finally:
            if raw.failure is not None:
                raise raw.failure


def write_hdf5(
    folder: Path, name: str, samples: Iterable[tuple[Array, Array]], final: Path
) -> None:
    """Writes NAME.h5 and the list NAME.txt, which gives its path as it will be in `final`."""
    names: list[str] = []
    rows = iter(samples)
    for first in rows:
        names.append(f"{name}_{len(names) + 1}.h5" if names else f"{name}.h5")
        step = max(_TRANSACTION_BYTES // (4 * first[0].size), 1)
        shard = chain([first], islice(rows, _HDF5_BYTES // (4 * first[0].size)))
        with hdf5_to_write(folder / names[-1], "w") as file:
            tables = [
                file.create_dataset(
                    key,
                    (0, *part.shape),
                    np.float32,
                    maxshape=(None, *part.shape),
                    chunks=(max(8192 // part.size, 1), *part.shape),
                )
                for key, part in zip(("data", "label"), first, strict=True)
            ]
            while group := list(islice(shard, min(step, 4096))):
                for table, column in zip(tables, zip(*group, strict=True), strict=True):
                    table.resize(len(table) + len(group), axis=0)
                    table[-len(group) :] = np.array(column, np.float32)
    (folder / f"{name}.txt").write_bytes(b"".join(bytes(final / each) + b"\n" for each in names))


def write_mean(folder: Path, mean: Array) -> None:
    (folder / MEAN_FILE).write_bytes(mean_bytes(mean))


def mean_bytes(mean: Array) -> bytes:
    blob = from_array(mean[None].astype(np.float32))
    # Caffe's tools state the size this way, and scripts written for them read it so.
    blob.ClearField("shape")
    blob.num, blob.channels, blob.height, blob.width = 1, *mean.shape
    return blob.SerializeToString()


def write_class_names(folder: Path, names: Sequence[str]) -> None:
    lines = "".join(" ".join(name.splitlines()) + "\n" for name in names)
    (folder / LABELS_FILE).write_bytes(lines.encode(errors="replace"))


def _groups(records: Iterable[tuple[bytes, bytes]]) -> Iterator[list[tuple[bytes, bytes]]]:
    group: list[tuple[bytes, bytes]] = []
    size = 0
    for record in records:
        group.append(record)
        size += len(record[1])
        if size >= _TRANSACTION_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
