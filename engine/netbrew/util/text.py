"""Bytes to text and back, so that a file is readable on screen and unchanged on disk."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from netbrew.errors import NetbrewError
from netbrew.util import files
from netbrew.util.file_kinds import FileKind, refuse_other_kind

MAX_FILE_SIZE = 8 * 2**20

# What Windows calls "ANSI" around the world. DOS and old Mac pages only mislead the guess.
CODE_PAGES = {
    "cp1252": "Western European", "cp1250": "Central European", "cp1251": "Cyrillic",
    "cp1253": "Greek", "cp1254": "Turkish", "cp1255": "Hebrew", "cp1256": "Arabic",
    "cp1257": "Baltic", "cp1258": "Vietnamese", "cp874": "Thai", "cp932": "Japanese",
    "cp949": "Korean", "gb18030": "Simplified Chinese", "cp950": "Traditional Chinese",
}  # fmt: skip
_CODECS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", *CODE_PAGES]
_MOST_MESS = 3.5  # tables are messier than the prose that the default is for; UTF-16's NULs make 4
_SAMPLE = 4096
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_MARK = "\ufeff"


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    mark: bytes = b""

    @property
    def is_guess(self) -> bool:
        """Unicode shows itself, while most code pages can read each other's bytes."""
        return not self.codec.startswith("utf")

    def encode(self, text: str) -> bytes:
        """Falls back on UTF-8 if the text has gained a letter that this encoding lacks."""
        try:
            return self.mark + text.encode(self.codec)
        except UnicodeEncodeError:
            return text.encode("utf-8", "replace")


def read_text(path: files.StrPath) -> tuple[str, Encoding]:
    """A net or a solver."""
    refuse_other_kind(path, FileKind.PROTOTXT)
    decoded = decode(files.read_bytes(path, MAX_FILE_SIZE))
    sample = decoded[0][:_SAMPLE] if decoded else ""
    if decoded is None or len(_CONTROL.findall(sample)) > max(2, len(sample) // 50):
        raise NetbrewError(
            "This is a binary file, or text in an unknown encoding. A net or solver is a text "
            "file, usually named .prototxt: give that, saved as UTF-8.",
            file=Path(path),
        )
    return decoded


def decode(content: bytes) -> tuple[str, Encoding] | None:
    """The likeliest reading, with its line ends kept. None if no encoding makes it text."""
    from charset_normalizer import from_bytes

    matches = from_bytes(
        content, threshold=_MOST_MESS, cp_isolation=_CODECS, preemptive_behaviour=False
    )
    # Bytes are not valid UTF-8 by chance, however much likelier another reading's letters look.
    match = next(
        (m for m in matches if {"ascii", "utf_8"} & {*m.could_be_from_charset}), matches.best()
    )
    if match is None:
        return None
    codec = match.encoding.replace("ascii", "utf_8").replace("_", "-")
    if codec in ("utf-16", "utf-32"):  # which Python would write in this machine's byte order
        codec += "-le" if content.startswith(b"\xff") else "-be"
    return str(match), Encoding(codec, _MARK.encode(codec) if match.bom else b"")
