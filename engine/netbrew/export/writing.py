"""Writes an export's files all at once, and never over somebody's own."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from netbrew.errors import NetbrewError, Problem
from netbrew.util import files

Content = bytes | Callable[[Path], None]  # of a file, or a function that writes it

# The last line of an export's prototxt or Python file has a checksum of each of its files.
_STAMP = b"# Netbrew export 1:"
_STAMPED = (".prototxt", ".py")
_LARGEST_STAMPED = 64 << 20
# A file that stands alone says near its start what made it.
_SIGNATURE = re.compile(rb"\A\x08.\x12\x07netbrew|<!-- Netbrew export -->", re.DOTALL)


class FilesInTheWayError(NetbrewError):
    """An export would replace files that neither were named nor are an earlier export."""


def write_all(
    contents: Mapping[Path, Content],
    keep: Iterable[Path | None] = (),
    *,
    named: Path | None = None,
    force: bool = False,
) -> list[Path]:
    """No file is replaced until all are written, and those in `keep` never are.

    Unless forced, it replaces only the file `named`, and an earlier export's untouched files.
    """
    kept = [each for each in keep if each and each.exists()]
    for path in contents:
        if path.is_dir():
            raise NetbrewError("This is a folder. Give the path of a file to write.", file=path)
        if path.exists() and any(map(path.samefile, kept)):
            raise NetbrewError(
                "The export would overwrite the file that it is made from. Choose another place.",
                file=path,
            )
    stamped = next((path for path in contents if path.suffix in _STAMPED), None)
    if not force:
        _require_room({p: c for p, c in contents.items() if p != named}, stamped)
    for path in contents:
        files.make_folder(path.parent)
    with ExitStack() as stack:
        scratches = {path: stack.enter_context(files.replacing(path)) for path in contents}
        for path, content in contents.items():
            scratch = scratches[path]
            scratch.write_bytes(content) if isinstance(content, bytes) else content(scratch)
        if stamped is not None:
            checksums = " ".join(map(_checksum, scratches.values()))
            with scratches[stamped].open("ab") as file:
                file.write(b"%s %s\n" % (_STAMP, checksums.encode()))
    return list(contents)


def _require_room(contents: Mapping[Path, Content], stamped: Path | None) -> None:
    body, checksums = _read_stamp(stamped)

    def may_replace(path: Path, content: Content) -> bool:
        with suppress(OSError), path.open("rb") as file:
            if path == stamped:
                return _short(hashlib.sha256(body)) in checksums
            is_same = isinstance(content, bytes) and file.read(len(content) + 1) == content
            file.seek(0)
            return (
                is_same or bool(_SIGNATURE.search(file.read(200))) or _checksum(path) in checksums
            )
        return False

    message = "This file would be replaced, and is not an earlier export as it was written."
    found = [p for p, content in contents.items() if p.exists() and not may_replace(p, content)]
    if found:
        raise FilesInTheWayError(Problem("error", message, path) for path in found)


def _read_stamp(path: Path | None) -> tuple[bytes, list[str]]:
    """The file without its stamp, and the stamp's checksums."""
    with suppress(NetbrewError):
        content = files.read_bytes(path, _LARGEST_STAMPED) if path else b""
        body, is_stamped, stamp = content.rpartition(_STAMP)
        if is_stamped and len(stamp.strip().splitlines()) == 1:
            return body, stamp.decode(errors="replace").split()
    return b"", []


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return _short(hashlib.file_digest(file, "sha256"))


def _short(digest: hashlib._Hash) -> str:
    return digest.hexdigest()[:12]
