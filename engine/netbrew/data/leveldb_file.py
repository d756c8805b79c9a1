"""Reads the values of a LevelDB by their place in key order, without changing its folder.

LevelDB itself locks a database and rewrites it on opening, so two layers cannot share one and a
read-only one cannot be opened. It has no access by index, and its bindings lack wheels.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netbrew.data import leveldb_format as format_
from netbrew.data.leveldb_format import Change, Span
from netbrew.data.lmdb_file import Block, Integers
from netbrew.data.source import spread_indexes
from netbrew.errors import NetbrewError
from netbrew.util.file_kinds import FileKind, refuse_other_kind
from netbrew.util.files import reason
from netbrew.util.wording import format_bytes

LARGEST = 20 * 10**9  # bytes: it does not store its count, so opening one reads all of it
OWN_FILES = re.compile(r"CURRENT|LOCK|LOG(\.old)?|MANIFEST-\d+|\d+\.(ldb|sst|log)")
_TABLE_SUFFIXES = (".ldb", ".sst")  # the second until 2013
_KEPT_KEYS = 20_000


def is_leveldb(path: Path) -> bool:
    return (path / "CURRENT").is_file() and not (path / "data.mdb").exists()


def changing_files(path: Path) -> list[Path]:
    """Those of which one changes whenever the database does. A table never changes."""
    with suppress(OSError):
        return [
            path,
            *sorted(file for file in path.iterdir() if file.suffix not in _TABLE_SUFFIXES),
        ]
    return [path]


class _Piece(NamedTuple):
    """A block of a table, or a batch of a log, which lies in several stretches of its file."""

    file: Path
    spans: list[Span]
    is_block: bool


class LevelDbFile:
    """Keeps no file open, so threads may share it and nothing needs closing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._pieces: list[_Piece] = []
        latest: dict[bytes, tuple[int, int, int, int, int]] = {}
        with self._reading():
            for key, sequence, operation, value in self._changes():
                if key not in latest or latest[key][0] < sequence:
                    latest[key] = sequence, operation, len(self._pieces) - 1, *value
        keys = sorted(key for key, change in latest.items() if change[1] == format_.PUT)
        self.count, self._first_keys = len(keys), keys[:_KEPT_KEYS]
        # For each value: its piece, its start in that, and its size.
        self._places = np.array([latest[key][2:] for key in keys], np.int64).reshape(-1, 3)

    def values(self, indexes: Integers) -> list[bytes]:
        found = []
        with self._reading():
            for number, places in groupby(self._places[indexes].tolist(), lambda place: place[0]):
                found += _read(self._pieces[number], [Span(*place[1:]) for place in places])
        return found

    def blocks(self, indexes: Integers) -> Iterator[Block]:
        """The same values in the same order, for taking apart many at a time."""
        if len(indexes):
            sizes = self._places[indexes, 2]
            yield Block(b"".join(self.values(indexes)), sizes.cumsum() - sizes, sizes.cumsum())

    def spread(self, most: int) -> list[bytes]:
        """Up to `most` values from all over the database, the first included."""
        return self.values(spread_indexes(self.count, most))

    def first_keys(self, most: int) -> list[bytes]:
        return self._first_keys[:most]

    def _changes(self) -> Iterator[Change]:
        """Each after its piece has been added."""
        tables, logs = self._live_files()
        for table, size in tables.items():
            with table.open("rb") as file:
                for span in format_.table_blocks(file, size):
                    self._pieces.append(_Piece(table, [span], True))
                    yield from format_.block_changes(format_.read_block(file, span))
        for log in logs:
            with log.open("rb") as file:
                for batch, spans in format_.log_records(file):
                    self._pieces.append(_Piece(log, spans, False))
                    yield from format_.batch_changes(batch)

    def _live_files(self) -> tuple[dict[Path, int], list[Path]]:
        """The tables with their sizes, and the logs whose changes are in no table yet."""
        refuse_other_kind(self.path / "CURRENT", FileKind.LEVELDB)
        with (self.path / "CURRENT").open("rb") as file:
            name = file.read(64).strip().decode("ascii")
        if not re.fullmatch(r"MANIFEST-\d+", name):
            raise ValueError("CURRENT names no manifest")
        with (self.path / name).open("rb") as file:
            manifest = format_.read_manifest(file)
        if manifest.comparator != b"leveldb.BytewiseComparator":
            raise ValueError("its keys are not in the order that Caffe uses")
        tables = {self._table(number): size for number, size in manifest.tables.items()}
        logs = {int(file.stem): file for file in self.path.glob("*.log") if file.stem.isdecimal()}
        if manifest.first_log and manifest.first_log not in logs:
            raise ValueError(f"{manifest.first_log:06}.log is missing, which holds records")
        live = [f for n, f in logs.items() if n >= manifest.first_log or n == manifest.previous_log]
        if (size := sum(tables.values()) + sum(log.stat().st_size for log in live)) > LARGEST:
            raise NetbrewError(
                f"This LevelDB holds {format_bytes(size)}, and the limit is "
                f"{format_bytes(LARGEST)}. Store the data as an LMDB, which may be of any size.",
                file=self.path,
            )
        return tables, live

    def _table(self, number: int) -> Path:
        files = [self.path / f"{number:06}{suffix}" for suffix in _TABLE_SUFFIXES]
        return next((file for file in files if file.exists()), files[0])

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            name = Path(error.filename).name if error.filename else "folder"
            raise NetbrewError(
                f"The LevelDB's {name} cannot be read: {reason(error)}. Copy the whole folder "
                "again, and let no other program use it meanwhile.",
                file=self.path,
            ) from error
        except (ValueError, IndexError, OverflowError) as error:
            cause = f": {error}" if type(error) is ValueError else ""
            raise NetbrewError(
                f"The LevelDB database is truncated or corrupt{cause}. Copy it again, or make it "
                "again.",
                file=self.path,
            ) from error


def _read(piece: _Piece, values: list[Span]) -> list[bytes]:
    with piece.file.open("rb") as file:
        if piece.is_block:
            block = format_.read_block(file, piece.spans[0])
            return [block[start : start + size] for start, size in values]
        starts = np.cumsum([0, *(span.size for span in piece.spans)])
        found = []
        for start, size in values:
            parts, part = [], int(np.searchsorted(starts, start, "right")) - 1
            skipped = start - int(starts[part])
            while size:
                file.seek(piece.spans[part].start + skipped)
                wanted = min(size, piece.spans[part].size - skipped)
                parts.append(file.read(wanted))
                if len(parts[-1]) < wanted:
                    raise ValueError("a record is cut short")
                size, part, skipped = size - wanted, part + 1, 0
            found.append(b"".join(parts))
        return found
