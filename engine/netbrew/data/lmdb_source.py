"""An LMDB or LevelDB of Datum records as a source."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from numpy.lib.stride_tricks import sliding_window_view

from netbrew.blob import Shape
from netbrew.data.datum import datum_values, parse_datum
from netbrew.data.leveldb_file import LevelDbFile, changing_files, is_leveldb
from netbrew.data.lmdb_file import Block, LmdbFile, data_file
from netbrew.data.source import (
    SURVEY_BYTES,
    SURVEY_SAMPLES,
    Array,
    Column,
    Indexes,
    Source,
    Survey,
    cached,
    column_of,
    spread_indexes,
    survey_of,
)
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import Datum

_LONGEST_TAIL = 7  # bytes after the pixels: enough for a label of millions, and `encoded: false`


def open_records(path: Path) -> LmdbFile | LevelDbFile:
    """The values in either kind of database, in the order of their keys."""
    return LevelDbFile(path) if is_leveldb(path) else LmdbFile(path)


def database_files(path: Path) -> list[Path]:
    """Those to watch for a change of the database."""
    return changing_files(path) if is_leveldb(path) else [data_file(path)]


def backend_of(path: Path) -> str | None:
    """As `data_param.backend` names it. None if there is no database."""
    return "LEVELDB" if is_leveldb(path) else "LMDB" if data_file(path).is_file() else None


def open_lmdb(path: Path, color: bool | None = None) -> LmdbSource:
    return cached(database_files(path), LmdbSource, path, color)


class LmdbSource(Source):
    def __init__(self, path: Path, color: bool | None = None) -> None:
        self.path = path
        self._color = color
        self._file = open_records(path)
        self.count = self._file.count
        first = self._file.spread(1) if self.count else []
        if not first:
            raise NetbrewError("The database holds no records. Make it again.", file=path)
        self._shape = self._decode(first[0], 0)[0].shape
        self._record_size = len(first[0])
        self._head = _plain_head(datum := parse_datum(first[0]))
        self.is_quick = not datum.encoded

    @property
    def shapes(self) -> list[Shape]:
        return [self._shape, ()]

    @cached_property
    def survey(self) -> Survey:
        records = self._file.spread(min(SURVEY_SAMPLES, max(SURVEY_BYTES // self._record_size, 64)))
        looked_at = spread_indexes(len(records), 64 if self.is_quick else 8)
        inputs = [self._decode(records[index], None)[0] for index in looked_at]
        return survey_of(inputs, self._labels_in(records), self.count)

    def read(self, indexes: Indexes) -> list[Column]:
        blocks = list(self._file.blocks(indexes))
        plain = [part for part in map(self._read_plain, blocks) if part is not None]
        if len(plain) == len(blocks):
            return [np.concatenate(column) for column in zip(*plain, strict=True)]
        records = [record for block in blocks for record in block.values()]
        samples = list(map(self._decode, records, indexes.tolist()))
        labels = np.array([label for _, label in samples], np.int64)
        return [column_of([values for values, _ in samples]), labels]

    def labels(self, indexes: Indexes) -> Array:
        return self._labels_in(self._file.values(indexes))

    def describe(self, index: int) -> str:
        return f"record {index:,} of {self.path.name}"

    def sample_names(self, most: int) -> list[str]:
        return [key.decode(errors="replace") for key in self._file.first_keys(most)]

    def _read_plain(self, block: Block) -> tuple[Array, Array] | None:
        """The usual case with no Python for each record: all start as the first record does, go
        on with its number of pixels, and end in a label."""
        head = np.frombuffer(self._head, np.uint8)
        pixels_end = len(head) + math.prod(self._shape)
        tail_sizes = block.ends - block.starts - pixels_end
        if not len(head) or tail_sizes.min() < 0 or tail_sizes.max() > _LONGEST_TAIL:
            return None
        content = np.frombuffer(block.content, np.uint8)
        rows = sliding_window_view(content, pixels_end)[block.starts]
        if np.any(rows[:, : len(head)] != head):
            return None
        # Each tail becomes one number, its bytes and then its size, so each kind is parsed once.
        places = np.arange(_LONGEST_TAIL + 1)
        tails = content.take((block.starts + pixels_end)[:, None] + places, mode="clip")
        tails[places >= tail_sizes[:, None]] = 0
        tails[:, -1] = tail_sizes
        kinds, kind_of = np.unique(tails.view("<u8").ravel(), return_inverse=True)
        labels = list(map(_label_in_tail, kinds.tolist()))
        if None in labels:
            return None
        return rows[:, len(head) :].reshape(-1, *self._shape), np.array(labels, np.int64)[kind_of]

    def _labels_in(self, records: list[bytes]) -> Array:
        try:
            return np.array([parse_datum(record).label for record in records], np.int64)
        except NetbrewError as error:
            raise self._unreadable(None, error) from error

    def _decode(self, record: bytes, index: int | None) -> tuple[Array, int]:
        try:
            datum = parse_datum(record)
            return datum_values(datum, self._color), datum.label
        except NetbrewError as error:
            raise self._unreadable(index, error) from error

    def _unreadable(self, index: int | None, cause: NetbrewError) -> NetbrewError:
        which = "A record" if index is None else f"Record {index:,}"
        has_cure = ". " in str(cause)
        cure = (
            "" if has_cure else " The database is corrupt or was not made for Caffe; make it again."
        )
        return NetbrewError(f"{which} cannot be read: {cause}.{cure}", file=self.path)


def _plain_head(datum: Datum) -> bytes:
    """What comes before the pixels when Caffe writes a record like this; empty if it has none."""
    if datum.encoded or not datum.data:
        return b""
    plain = Datum(channels=datum.channels, height=datum.height, width=datum.width, data=datum.data)
    return plain.SerializeToString()[: -len(datum.data)]


@lru_cache(maxsize=4096)
def _label_in_tail(number: int) -> int | None:
    """None if the tail says anything else that matters."""
    packed = number.to_bytes(_LONGEST_TAIL + 1, "little")
    try:
        tail = Datum.FromString(packed[: packed[-1]])
    except DecodeError:
        return None
    is_plain = all(field.name in ("label", "encoded") for field, _ in tail.ListFields())
    return tail.label if is_plain and not tail.encoded else None
