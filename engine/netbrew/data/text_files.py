"""List files, tables and labels.txt, in whichever encoding people saved them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from netbrew.data.source import cached
from netbrew.data.writing import LABELS_FILE
from netbrew.errors import NetbrewError
from netbrew.util.file_kinds import FileKind, refuse_other_kind
from netbrew.util.files import reason
from netbrew.util.text import Encoding, decode
from netbrew.util.wording import listed

_LONGEST_LINE = 16 << 20
_LABELS_LIMIT = 8 << 20
_SAMPLE = 1 << 20
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_WORD = re.compile(r"[^\s,;\"|]+")


def lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Streams the lines, each ending in a plain newline if it has an end."""
    try:
        if path.exists() and not path.is_file():
            raise NetbrewError("This is not a file. Give the path of a text file.", file=path)
        refuse_other_kind(path, FileKind.TEXT)
        encoding = encoding or encoding_of(path).codec
        # A bad byte is let through as a surrogate, so that its line can be named.
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
                if "\0" in line or len(line) == _LONGEST_LINE:
                    raise _not_text(path)
                if not line.isascii() and _BAD_BYTE.search(line):
                    raise _misread(path, encoding, number)
                yield line.lstrip("\ufeff").rstrip("\x1a")
    except UnicodeError as error:
        raise _misread(path, str(encoding), None) from error
    except OSError as error:
        raise NetbrewError(
            f"The file cannot be read: {reason(error)}. Check its path and permissions.", file=path
        ) from error


def check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError) as error:
        raise NetbrewError(
            f'There is no encoding "{name}". Give one such as utf-8, cp1252, gbk or shift_jis.'
        ) from error


def encoding_of(path: Path) -> Encoding:
    return cached([path], _encoding_of, path)


def guess_warning(path: Path) -> str | None:
    """Shows how a code page, which can only be guessed, made the file's letters look."""
    encoding = encoding_of(path)
    if not encoding.is_guess:
        return None
    words = (word for line in lines(path) for word in _WORD.findall(line) if not word.isascii())
    examples = list(dict.fromkeys(word[:30] for word in islice(words, 50)))[:3]
    return (
        f"{path.name} is not Unicode, and was read as {encoding.codec}, which gives "
        f"{listed(examples, quoted=True)}. If that is wrong, name its encoding (--encoding) or "
        "save it as UTF-8."
    )


def _encoding_of(path: Path) -> Encoding:
    """Judged from the first stretch that is not plain ASCII, so that the rest can be streamed."""
    with path.open("rb") as file:
        block = file.read(_SAMPLE)
        if b"\0" not in block:
            block += file.readline(_SAMPLE)  # so as not to end within a letter
            while block.isascii() and (more := file.read(_SAMPLE)):
                block = more + file.readline(_SAMPLE)
    if (decoded := decode(block)) is None:
        raise _not_text(path)
    return decoded[1]


def _not_text(path: Path) -> NetbrewError:
    return NetbrewError(
        "This is not a text file, or its encoding is unknown. Check that it is the file you "
        "meant, and save it as UTF-8.",
        file=path,
    )


def _misread(path: Path, encoding: str, line: int | None) -> NetbrewError:
    return NetbrewError(
        f"This text is not in the encoding {encoding}. Save the file as UTF-8.",
        file=path,
        line=line,
    )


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
