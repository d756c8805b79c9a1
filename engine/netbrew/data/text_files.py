"""List files, tables and labels.txt, in whichever encoding people saved them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from netbrew.data.source import cached
from netbrew.data.writing import LABELS_FILE
from netbrew.errors import NetbrewError
from netbrew.util.files import reason
from netbrew.util.text import decode

_LONGEST_LINE = 16 << 20
_LABELS_LIMIT = 8 << 20
_SNIFFED = 1 << 20


def lines(path: Path) -> Iterator[str]:
    """Streams the lines, each ending in a plain newline if it has an end."""
    try:
        if path.exists() and not path.is_file():
            raise NetbrewError("This is not a file. Give the path of a text file.", file=path)
        with path.open(encoding=_encoding(path), errors="replace") as file:
            while line := file.readline(_LONGEST_LINE):
                if "\0" in line or len(line) == _LONGEST_LINE:
                    raise NetbrewError(
                        "This is not a text file. Check that it is the file you meant.", file=path
                    )
                yield line.lstrip("\ufeff").rstrip("\x1a")
    except (OSError, UnicodeError) as error:
        raise NetbrewError(
            f"The file cannot be read: {reason(error)}. Check its path and permissions.", file=path
        ) from error


def _encoding(path: Path) -> str:
    """Judged from the first stretch that is not plain ASCII, so that the rest can be streamed."""
    with path.open("rb") as file:
        block = file.read(_SNIFFED)
        if b"\0" not in block:
            block += file.readline(_SNIFFED)  # so as not to end within a letter
            while block.isascii() and (more := file.read(_SNIFFED)):
                block = more + file.readline(_SNIFFED)
    return decode(block)[1].codec


def read_class_names(path: Path) -> list[str]:
    """A name on each line; line n names label n."""
    names = [line.strip() for line in lines(path)]
    while names and not names[-1]:
        names.pop()
    return [name or str(label) for label, name in enumerate(names)]


def class_names_beside(data: Path) -> list[str] | None:
    """The names in the labels.txt next to a database or list, if there is a readable one."""
    path = (data.parent if data.name == "data.mdb" else data).parent / LABELS_FILE
    with suppress(OSError, NetbrewError):
        if path != data and path.stat().st_size < _LABELS_LIMIT:
            return cached([path], read_class_names, path) or None
    return None
