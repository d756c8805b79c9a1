"""Bytes to text and back, so that a file is readable on screen and unchanged on disk."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from netbrew.errors import NetbrewError
from netbrew.util import files

MAX_FILE_SIZE = 8 * 2**20

_MARKS = (  # UTF-32 first: its little-endian mark starts like UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE = 4096
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_HIGH_RUN = re.compile(rb"([A-Za-z]?)([\x80-\xff]+)(?=([A-Za-z]?))")


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        """Falls back on UTF-8 if the text has gained a letter that this encoding lacks."""
        try:
            return self.mark + text.encode(self.codec)
        except UnicodeEncodeError:
            return text.encode("utf-8", "replace")


def read_text(path: files.StrPath) -> tuple[str, Encoding]:
    text, encoding = decode(files.read_bytes(path, MAX_FILE_SIZE))
    sample = text[:_SAMPLE]
    if len(_CONTROL.findall(sample)) > max(2, len(sample) // 50):
        raise NetbrewError(
            "This is a binary file, perhaps weights or a snapshot. A net or solver is a text "
            "file, usually named .prototxt: give that instead.",
            file=Path(path),
        )
    return text, encoding


def decode(content: bytes) -> tuple[str, Encoding]:
    """The likeliest reading that gives back exactly these bytes. Line ends are kept."""
    mark, marked = next((pair for pair in _MARKS if content.startswith(pair[0])), (b"", None))
    body = content[len(mark) :]
    for codec in _candidates(body, marked):
        with suppress(UnicodeError):
            text = body.decode(codec)
            if text.encode(codec) == body:
                return text, Encoding(codec, mark)
    return body.decode("latin-1"), Encoding("latin-1", mark)


def _candidates(body: bytes, marked: str | None) -> list[str]:
    sample = body[:_SAMPLE]
    first = [marked] if marked else []
    if sample[1::2].count(0) > len(sample) // 4:
        first.append("utf-16-le")
    elif sample[::2].count(0) > len(sample) // 4:
        first.append("utf-16-be")
    chinese = ["gb18030"] if not body.isascii() and _looks_chinese(body) else []
    return [*first, "utf-8", *chinese, "cp1252"]


def _looks_chinese(body: bytes) -> bool:
    """Western text is often valid GBK too, but its accents come in ones and twos inside words."""
    runs = _HIGH_RUN.findall(body)
    accents = sum(len(run) == 1 or (len(run) == 2 and bool(a or b)) for a, run, b in runs)
    return 2 * accents < len(runs)
