"""Finding, reading and writing users' files without ever leaving one half written."""

from __future__ import annotations

import filecmp
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath

from netbrew.errors import FieldChange, Fix, NetbrewError
from netbrew.util.locks import when_unlocked

StrPath = str | os.PathLike[str]

# Caffe looks for a file only from the current folder, so by default that comes first. A project
# must mean the same wherever it is opened from, so its files look from their own folder first.
_projects: set[Path] = set()
_ANY_FOLDER = Path()
_LARGEST_COMPARED = 64 << 20
_on_shadowed: Callable[[str, Path, Path], None] | None = None


def locate(name: StrPath, folder: Path | None) -> Path | None:
    """The existing path that a file in `folder` means by `name`.

    Files are often written for a folder above their own, so `folder`'s parents are tried too.
    """
    own = [] if folder is None else [folder.absolute(), *folder.absolute().parents]
    if own and (_ANY_FOLDER in _projects or not _projects.isdisjoint(own)):
        return _first_found(name, [*own, Path()])
    found = _first_found(name, [Path(), *own])
    if found and _on_shadowed and (nearer := _first_found(name, own)) and _differ(nearer, found):
        _on_shadowed(os.fspath(name), found, nearer)
    return found


def add_project_folder(folder: Path | None) -> None:
    """From now on the files in and below it, or with None all, look from their own folder first."""
    _projects.add(_ANY_FOLDER if folder is None else folder.absolute())


@contextmanager
def reporting_shadowed(report: Callable[[str, Path, Path], None]) -> Iterator[None]:
    """Calls `report(name, taken, own)` when the current folder hides another file of that name."""
    global _on_shadowed
    before, _on_shadowed = _on_shadowed, report
    try:
        yield
    finally:
        _on_shadowed = before


def _differ(one: Path, other: Path) -> bool:
    """Large files count as different unread, unless they are copies with the same time."""
    with suppress(OSError):
        if one.samefile(other):
            return False
        if one.is_dir() and (one / "data.mdb").is_file():
            one, other = one / "data.mdb", other / "data.mdb"
        first, second = one.stat(), other.stat()
        if first.st_size > _LARGEST_COMPARED:
            return (first.st_size, first.st_mtime) != (second.st_size, second.st_mtime)
        return not filecmp.cmp(one, other, shallow=False)
    return True


def _first_found(name: StrPath, bases: list[Path]) -> Path | None:
    for spelling in dict.fromkeys([os.fspath(name), os.fspath(name).replace("\\", "/")]):
        for base in bases:
            with suppress(OSError, ValueError):  # a name that no file could have
                if spelling and (base / spelling).exists():
                    return (base / spelling).absolute()
    return None


def full_path(path: StrPath) -> Path:
    """Absolute and without `..`, so that its parents are its real ones. Links stay links."""
    return Path(os.path.normpath(Path(path).absolute()))


def same_file(one: Path | None, other: Path | None) -> bool:
    return one is not None and other is not None and one.resolve() == other.resolve()


def relative_path(path: Path, folder: Path) -> str:
    """With `..` where needed."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()


def namesake(name: StrPath, folder: Path | None) -> Path | None:
    """What `folder` itself holds under the last part of `name`: a guess, to offer to the user."""
    last = PureWindowsPath(name).name  # which splits at either kind of slash
    return folder / last if folder and last and os.path.exists(folder / last) else None  # noqa: PTH110


def require(name: StrPath, folder: Path | None, what: str, **place: object) -> Path:
    """Like `locate`, but refuses. `what` is the kind of file, such as "mean file"."""
    found = locate(name, folder)
    if found is None:
        searched = "the current folder" + (f", {folder} and its parents" if folder else "")
        where = "" if Path(name).is_absolute() else f" from {searched}"
        cure, near = "Correct the path.", namesake(name, folder)
        if near is not None:
            cure = f'Did you mean "{near.name}", beside this file?'
            if isinstance(field := place.get("field"), str):
                place["fix"] = Fix(f'Use "{near.name}"', (FieldChange(None, field, near.name),))
        raise NetbrewError(f'The {what} "{os.fspath(name)}" was not found{where}. {cure}', **place)
    return found


def read_bytes(path: StrPath, limit: int) -> bytes:
    """The whole file, refused unread if it is longer than `limit` bytes."""
    file = Path(path)
    try:
        if file.exists() and not file.is_file():
            raise NetbrewError("This is not a file. Give the path of a file.", file=file)
        size = file.stat().st_size
        if size > limit:
            raise NetbrewError(
                f"The file holds {size:,} bytes, and the limit for its kind is {limit:,}. "
                "Check that it is the file you meant.",
                file=file,
            )
        return file.read_bytes()
    except (OSError, ValueError) as error:
        raise NetbrewError(
            f"The file cannot be read: {reason(error)}. Check its path and permissions.", file=file
        ) from error


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Gives a scratch path to write, which takes the place of `path` only if all goes well."""
    if "\0" in os.fspath(path) or os.path.isdir(path):  # noqa: PTH112 (it never raises)
        raise NetbrewError("No file can be written under this name. Give another.", file=Path(path))
    target = Path(os.path.realpath(path))  # so that a link stays a link
    scratch = target.with_name(f".{target.name[:64]}.{secrets.token_hex(4)}.part")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError("it is read-only")
        yield scratch
        with when_unlocked(scratch.open, "rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        when_unlocked(scratch.replace, target)
    except OSError as error:
        raise NetbrewError(
            f"The file cannot be written: {reason(error)}. "
            "Check that its folder exists, may be written to and has room.",
            file=Path(path),
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_bytes(path: StrPath, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        raise NetbrewError(
            f"The folder cannot be made: {reason(error)}. Choose another place.", file=folder
        ) from error


def reason(error: Exception) -> str:
    """An operating system's complaint without its number and path."""
    text = getattr(error, "strerror", None) or str(error)
    return text[:1].lower() + text[1:]
