"""An LMDB of Datum records as a source."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from netbrew.blob import Shape
from netbrew.data.datum import datum_values, parse_datum
from netbrew.data.lmdb_file import LmdbFile, data_file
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

LEVELDB_REFUSAL = (
    "Netbrew does not read LevelDB databases. Make an LMDB from the original files with "
    "`netbrew dataset`, and set backend: LMDB."
)


def is_leveldb(path: Path) -> bool:
    return (path / "CURRENT").is_file() and not data_file(path).exists()


def open_lmdb(path: Path, color: bool | None = None) -> LmdbSource:
    return cached([data_file(path)], LmdbSource, path, color)


class LmdbSource(Source):
    def __init__(self, path: Path, color: bool | None = None) -> None:
        if is_leveldb(path):
            raise NetbrewError(LEVELDB_REFUSAL, file=path)
        self.path = path
        self._color = color
        self._file = LmdbFile(path)
        self.count = self._file.count
        first = self._file.spread(1) if self.count else []
        if not first:
            raise NetbrewError("The database holds no records. Make it again.", file=path)
        self._shape = self._decode(first[0], 0)[0].shape
        self._record_size = len(first[0])
        self.is_quick = bool((datum := parse_datum(first[0])).data) and not datum.encoded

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
        records = self._file.values(indexes)
        if self.is_quick:
            with suppress(DecodeError):  # the slow way names the record
                if (columns := self._read_uniform(records)) is not None:
                    return columns
        samples = list(map(self._decode, records, indexes.tolist()))
        labels = np.array([label for _, label in samples], np.int64)
        return [column_of([values for values, _ in samples]), labels]

    def labels(self, indexes: Indexes) -> Array:
        return self._labels_in(self._file.values(indexes))

    def describe(self, index: int) -> str:
        return f"record {index:,} of {self.path.name}"

    def _read_uniform(self, records: list[bytes]) -> list[Column] | None:
        """The usual case, raw bytes of one shape, with the least Python for each record."""
        datums = list(map(Datum.FromString, records))
        pixels = [datum.data for datum in datums]
        forms = {(datum.channels, datum.height, datum.width, datum.encoded) for datum in datums}
        if forms != {(*self._shape, False)} or set(map(len, pixels)) != {np.prod(self._shape)}:
            return None
        images = np.frombuffer(b"".join(pixels), np.uint8).reshape(-1, *self._shape)
        return [images, np.array([datum.label for datum in datums], np.int64)]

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
        return NetbrewError(
            f"{which} cannot be read: {cause}. The database is corrupt or was not made for Caffe; "
            "make it again.",
            file=self.path,
        )
