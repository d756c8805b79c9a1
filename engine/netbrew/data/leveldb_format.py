"""The pieces of LevelDB's files. Damage raises ValueError or IndexError."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

LOG_BLOCK = 32768
FRAGMENT = struct.Struct("<IHB")  # checksum, size, kind
WHOLE, FIRST, MIDDLE, LAST = 1, 2, 3, 4
_FOOTER_SIZE = 48
_TABLE_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_LARGEST_BLOCK = 1 << 30
PUT = 1  # the other operation, 0, deletes


class Span(NamedTuple):
    start: int
    size: int


class Cursor:
    """Reads LevelDB's numbers and strings, one after another."""

    def __init__(self, content: bytes, position: int = 0) -> None:
        self.content, self.position = content, position

    @property
    def at_end(self) -> bool:
        return self.position >= len(self.content)

    def number(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.content[self.position]
            self.position += 1
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise ValueError("a number never ends")

    def skip(self, size: int) -> Span:
        self.position += size
        if self.position > len(self.content):
            raise ValueError("a string is cut short")
        return Span(self.position - size, size)

    def take(self, size: int) -> bytes:
        return self.content[self.skip(size).start : self.position]

    def string(self) -> bytes:
        return self.take(self.number())


class Change(NamedTuple):
    key: bytes
    sequence: int  # the later of two changes to a key holds
    operation: int
    value: Span  # within its block or batch


class Manifest(NamedTuple):
    tables: dict[int, int]  # the size of each, by its number
    first_log: int  # earlier logs are in the tables already
    previous_log: int
    comparator: bytes


def log_records(file: BinaryIO) -> Iterator[tuple[bytes, list[Span]]]:
    """Each record of a log or manifest, with the stretches of the file that hold it."""
    parts: list[bytes] = []
    spans: list[Span] = []
    for base, block in enumerate(iter(lambda: file.read(LOG_BLOCK), b"")):
        position = 0
        while block[position:].strip(b"\0"):  # zeros fill a block's end, and unused blocks
            if len(block) - position < FRAGMENT.size:
                raise ValueError("a record is cut short")
            stored, size, kind = FRAGMENT.unpack_from(block, position)
            position += FRAGMENT.size
            _verify(block[position - 1 : position + size], stored)
            if kind not in ((MIDDLE, LAST) if parts else (WHOLE, FIRST)):
                raise ValueError("a record's parts are out of order")
            parts.append(block[position : position + size])
            spans.append(Span(base * LOG_BLOCK + position, size))
            position += size
            if kind in (WHOLE, LAST):
                yield b"".join(parts), spans
                parts, spans = [], []
    if parts:
        raise ValueError("a record is cut short")


def batch_changes(batch: bytes) -> Iterator[Change]:
    """Of a record in a log."""
    cursor = Cursor(batch)
    first, count = (int.from_bytes(cursor.take(size), "little") for size in (8, 4))
    for sequence in range(first, first + count):
        operation, key = cursor.number(), cursor.string()
        yield Change(key, sequence, operation, cursor.skip(cursor.number() if operation else 0))


def read_manifest(file: BinaryIO) -> Manifest:
    tables: dict[tuple[int, int], int] = {}  # by level and number
    numbers, comparator = {2: 0, 3: 0, 4: 0, 9: 0}, b""  # 2 is the log's, and 9 the one's before
    for record, _ in log_records(file):
        cursor = Cursor(record)
        while not cursor.at_end:
            tag = cursor.number()
            if tag in numbers:
                numbers[tag] = cursor.number()
            elif tag == 1:
                comparator = cursor.string()
            elif tag == 5:  # where the next compaction starts
                _ = cursor.number(), cursor.string()
            elif tag == 6:
                tables.pop((cursor.number(), cursor.number()), None)
            elif tag == 7:
                level, number, size = cursor.number(), cursor.number(), cursor.number()
                _ = cursor.string(), cursor.string()  # its first and last keys
                tables[level, number] = size
            else:
                raise ValueError("the manifest has a field that LevelDB does not write")
    sizes = {number: size for (_, number), size in tables.items()}
    return Manifest(sizes, numbers[2], numbers[9], comparator)


def table_blocks(file: BinaryIO, size: int) -> list[Span]:
    """Where a table's blocks of records lie."""
    file.seek(max(size - _FOOTER_SIZE, 0))
    footer = Cursor(file.read(_FOOTER_SIZE))
    if not footer.content.endswith(_TABLE_MAGIC):
        raise ValueError("a table is cut short")
    _, _, start, length = (footer.number() for _ in range(4))
    index = read_block(file, Span(start, length))
    cursors = (Cursor(index, change.value.start) for change in block_changes(index))
    return [Span(cursor.number(), cursor.number()) for cursor in cursors]


def read_block(file: BinaryIO, span: Span) -> bytes:
    import cramjam

    if span.size > _LARGEST_BLOCK:
        raise ValueError("a block is too large")
    file.seek(span.start)
    content = file.read(span.size + 1)  # the last byte says how it is compressed
    _verify(content, int.from_bytes(file.read(4), "little"))
    if content[-1] == 0:
        return content[:-1]
    if content[-1] != 1:
        raise ValueError("a block is compressed with something other than Snappy")
    try:
        if Cursor(content).number() > _LARGEST_BLOCK:
            raise ValueError("a block is too large")
        return bytes(cramjam.snappy.decompress_raw(content[:-1]))
    except cramjam.DecompressionError as error:
        raise ValueError("a block cannot be unpacked") from error


def block_changes(block: bytes) -> Iterator[Change]:
    """Each key shares its start with the one before, and ends in its sequence and operation."""
    end = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
    cursor, key = Cursor(block), b""
    while cursor.position < end:
        shared, unshared, size = cursor.number(), cursor.number(), cursor.number()
        key = key[:shared] + cursor.take(unshared)
        yield Change(key[:-8], int.from_bytes(key[-7:], "little"), key[-8], cursor.skip(size))


def checksum(content: bytes) -> int:
    from fastcrc import crc32

    crc = crc32.iscsi(content)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _verify(content: bytes, stored: int) -> None:
    if checksum(content) != stored:
        raise ValueError("a checksum is wrong")
