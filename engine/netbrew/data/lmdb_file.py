"""Reads the values of an LMDB by their place in key order, with ordinary checked reads.

liblmdb maps the file and trusts it, so a truncated one kills the process with a bus error. It also
has no access by index, wants a lock file, and may open a database only once in a process, which
would collide with a script's own `lmdb.open`. Reading the B-tree here avoids all four.
"""

from __future__ import annotations

import struct
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netbrew.errors import NetbrewError
from netbrew.util.file_kinds import FileKind, refuse_other_kind
from netbrew.util.files import reason

Integers = NDArray[np.int64]

_MAGIC = 0xBEEFC0DE
_META = struct.Struct("<II16xI44x4xHH24xQQQQ")  # after the page's header
_NODE = struct.Struct("<IHH")  # value size or child page, flags, key size
_BRANCH, _LEAF = 1, 2  # kinds of page
_OVERFLOW = 1  # a node whose value is on pages of its own
_DUPLICATE_KEYS = 4
_NEARBY = 16384  # bytes: a smaller gap is cheaper to read than to skip
_LONGEST_READ = 4 << 20
_MOST_KEY_PAGES = 5000


class _Format(NamedTuple):
    header: struct.Struct  # a page's own number, its kind, and the end of its node table
    base: int  # what the places within a page count from
    key_padding: int  # 1 where keys are padded to an even size


_FORMATS = {  # by the version in the file
    1: _Format(struct.Struct("<Q2xHH2x"), 0, 0),  # LMDB 0.9, which is Caffe's
    3: _Format(struct.Struct("<Q10xHH2x"), 24, 1),  # LMDB 1.0
}


class _Meta(NamedTuple):
    magic: int
    version: int
    page_size: int
    flags: int
    depth: int
    entries: int
    root: int
    last_page: int
    transaction: int


class Block(NamedTuple):
    """A stretch of the file, with where some values lie in it."""

    content: bytes
    starts: Integers
    ends: Integers

    def values(self) -> list[bytes]:
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [self.content[start:end] for start, end in spans]


def data_file(path: Path) -> Path:
    """The file that holds the database which `path` names."""
    return path / "data.mdb" if path.is_dir() else path


class LmdbFile:
    """Keeps no file open, so threads may share it and nothing needs closing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as file:
            self._size = file.seek(0, 2)
            self._meta = self._read_meta(file)
        self._format = _FORMATS[self._meta.version]
        self.count = self._meta.entries
        if self.count * _NODE.size > self._size or self._meta.depth > 32:
            raise self._damaged()
        if self._size < (self._meta.last_page + 1) * self._meta.page_size:
            _ = self._index  # refuses the file, unless only unused pages are missing

    def values(self, indexes: Integers) -> list[bytes]:
        return [value for block in self.blocks(indexes) for value in block.values()]

    def blocks(self, indexes: Integers) -> Iterator[Block]:
        """The same values in the same order, for taking apart many at a time."""
        offsets, sizes = self._index
        return self._blocks(offsets[indexes], sizes[indexes])

    def spread(self, most: int) -> list[bytes]:
        """Up to `most` values from all over the database, the first included, without indexing."""
        places = np.unique(np.linspace(0, len(self._leaves) - 1, most).astype(np.int64))
        offsets, sizes = self._locate(self._leaves[places])
        picks = np.unique(np.linspace(0, len(offsets) - 1, most).astype(np.int64))
        return list(self._read(offsets[picks], sizes[picks]))

    def first_keys(self, most: int) -> list[bytes]:
        keys: list[bytes] = []
        for _, page, nodes in self._pages(self._leaves[: min(most, _MOST_KEY_PAGES)], _LEAF):
            starts = ((node + _NODE.size, _NODE.unpack_from(page, node)[2]) for node in nodes)
            keys += (page[start : start + size] for start, size in starts)
        return keys[:most]

    @cached_property
    def _index(self) -> tuple[Integers, Integers]:
        offsets, sizes = self._locate(self._leaves)
        if len(offsets) != self.count:
            raise self._damaged()
        return offsets, sizes

    @cached_property
    def _leaves(self) -> Integers:
        if self.count and self._meta.root > self._size:
            raise self._damaged()
        level = np.array([self._meta.root] if self.count else [], np.int64)
        for _ in range(self._meta.depth - 1):
            children = array("q")
            for _, page, nodes in self._pages(level, _BRANCH):
                for node in nodes:
                    low, high, _ = _NODE.unpack_from(page, node)
                    children.append(low | high << 32)
            level = np.array(children, np.int64)
            if len(np.unique(level)) < len(level):
                raise self._damaged()
        return level

    def _locate(self, leaves: Integers) -> tuple[Integers, Integers]:
        """Where in the file the values of these leaves start, and their sizes."""
        page_size = self._meta.page_size
        offsets, sizes = array("q"), array("q")
        for number, page, nodes in self._pages(leaves, _LEAF):
            for node in nodes:
                size, flags, key_size = _NODE.unpack_from(page, node)
                start = node + _NODE.size + key_size + (key_size & self._format.key_padding)
                if flags == _OVERFLOW:
                    first_page = int.from_bytes(page[start : start + 8], "little")
                    offset = first_page * page_size + self._format.header.size
                elif flags == 0 and start + size <= page_size:
                    offset = number * page_size + start
                else:
                    raise self._damaged()
                if offset + size > self._size:
                    raise self._damaged()
                offsets.append(offset)
                sizes.append(size)
        return np.array(offsets, np.int64), np.array(sizes, np.int64)

    def _pages(self, numbers: Integers, kind: int) -> Iterator[tuple[int, bytes, Sequence[int]]]:
        """Each page's number, its bytes, and where in it the nodes start."""
        size, (header, base, _) = self._meta.page_size, self._format
        if len(numbers) and (int(numbers.max()) + 1) * size > self._size:
            raise self._damaged()
        pages = self._read(numbers * size, np.full(len(numbers), size))
        for number, page in zip(numbers.tolist(), pages, strict=True):
            own_number, flags, table_end = header.unpack_from(page)
            count = (base + table_end - header.size) // 2
            if own_number != number or not flags & kind or count < 1 or base + table_end > size:
                raise self._damaged()
            nodes = [base + node for node in struct.unpack_from(f"<{count}H", page, header.size)]
            if max(nodes) + _NODE.size > size:
                raise self._damaged()
            yield number, page, nodes

    def _read(self, offsets: Integers, sizes: Integers) -> Iterator[bytes]:
        for block in self._blocks(offsets, sizes):
            yield from block.values()

    def _blocks(self, offsets: Integers, sizes: Integers) -> Iterator[Block]:
        """Neighbours come in one read, since each read gives up the GIL and must win it back."""
        if not len(offsets):
            return
        ends = offsets + sizes
        apart = np.abs(offsets[1:] - ends[:-1]) > _NEARBY + sizes[1:]
        apart |= np.diff(offsets // _LONGEST_READ) != 0
        with self._opened() as file:
            if self._read_meta(file) != self._meta:
                raise NetbrewError(
                    "The database changed while it was being read. Start again.", file=self.path
                )
            for first, last in pairwise([0, *(np.flatnonzero(apart) + 1).tolist(), len(offsets)]):
                start, end = int(offsets[first:last].min()), int(ends[first:last].max())
                file.seek(start)
                content = file.read(end - start)
                if len(content) < end - start:
                    raise self._damaged()
                yield Block(content, offsets[first:last] - start, ends[first:last] - start)

    def _read_meta(self, file: BinaryIO) -> _Meta:
        """The newer of the two header pages."""
        metas: list[_Meta] = []
        for _ in range(2):
            file.seek(metas[0].page_size if metas else 0)
            content = file.read(512).ljust(512, b"\0")
            readings = [
                _Meta(*_META.unpack_from(content, f.header.size)) for f in _FORMATS.values()
            ]
            meta = next((each for each in readings if each.magic == _MAGIC), readings[0])
            if meta.magic != _MAGIC and not metas:
                refuse_other_kind(data_file(self.path), FileKind.LMDB)
                raise NetbrewError(
                    "This is not an LMDB database, or its start is damaged. Give the folder that "
                    "holds data.mdb, or make the database again.",
                    file=self.path,
                )
            if meta.magic != _MAGIC or not 512 <= meta.page_size <= 65536:
                raise self._damaged()
            if meta.version not in _FORMATS or meta.flags & _DUPLICATE_KEYS:
                raise NetbrewError(
                    "This LMDB is not of a kind that Netbrew reads: LMDB 0.9 or 1.0, one record "
                    "for each key. Make it again with `netbrew dataset`.",
                    file=self.path,
                )
            metas.append(meta)
        return max(metas, key=lambda meta: meta.transaction)

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            with data_file(self.path).open("rb") as file:
                yield file
        except OSError as error:
            raise NetbrewError(
                f"The LMDB's data.mdb cannot be read: {reason(error)}. Give the folder that holds "
                "that file, and check its permissions.",
                file=self.path,
            ) from error

    def _damaged(self) -> NetbrewError:
        return NetbrewError(
            "The LMDB database is truncated or corrupt. Copy it again, or make it again.",
            file=self.path,
        )
