"""Writes a LevelDB as one log, which LevelDB sorts into tables when it first opens the folder."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from netbrew.data import leveldb_format as form

_COMPARATOR = b"leveldb.BytewiseComparator"


def write_leveldb(path: Path, records: Iterable[tuple[bytes, bytes]]) -> None:
    """From keys and values. Fails with OSError."""
    path.mkdir(exist_ok=True)
    with (path / "000003.log").open("wb") as log:
        for sequence, (key, value) in enumerate(records, 1):
            head = sequence.to_bytes(8, "little") + (1).to_bytes(4, "little")
            _append(log, head + bytes([form.PUT]) + _string(key) + _string(value))
    with (path / "MANIFEST-000002").open("wb") as manifest:
        # Tags and values: the log is file 3, the next file is 4, and the tables end at sequence 0.
        _append(manifest, b"\x01" + _string(_COMPARATOR) + bytes([2, 3, 3, 4, 4, 0]))
    (path / "CURRENT").write_bytes(b"MANIFEST-000002\n")


def _append(log: BinaryIO, record: bytes) -> None:
    rest, is_first = memoryview(record), True
    while rest:
        room = form.LOG_BLOCK - log.tell() % form.LOG_BLOCK
        if room <= form.FRAGMENT.size:
            log.write(bytes(room) if room < form.FRAGMENT.size else _fragment(b"", is_first, False))
            is_first &= room < form.FRAGMENT.size
            continue
        part, rest = rest[: room - form.FRAGMENT.size], rest[room - form.FRAGMENT.size :]
        log.write(_fragment(bytes(part), is_first, not rest))
        is_first = False


def _fragment(part: bytes, is_first: bool, is_last: bool) -> bytes:
    kind = ((form.MIDDLE, form.LAST), (form.FIRST, form.WHOLE))[is_first][is_last]
    return form.FRAGMENT.pack(form.checksum(bytes([kind]) + part), len(part), kind) + part


def _string(content: bytes) -> bytes:
    size, prefix = len(content), bytearray()
    while size >= 128:
        prefix.append(size & 127 | 128)
        size >>= 7
    return bytes([*prefix, size]) + content
