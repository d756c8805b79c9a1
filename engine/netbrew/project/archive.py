"""The .netbrew file: a zip of a project's folder, with a manifest that gives its version."""

from __future__ import annotations

import hashlib
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from netbrew.data import writing
from netbrew.data.importing.importer import check_destination
from netbrew.errors import NetbrewError
from netbrew.util import files, home
from netbrew.util.records import read_record, record_text
from netbrew.util.wording import format_bytes, unique_name

SUFFIX, MANIFEST = ".netbrew", "netbrew.json"
LARGEST, MOST_FILES = 4 << 30, 200_000  # once unpacked
_VERSION = 1
_STAMP = ".unpacked"  # holds the fingerprint of the file that a folder came from
_LARGEST_MANIFEST = 1 << 16
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # on Windows

Progress = Callable[[int, int], object]  # in bytes; it cancels by raising


def is_archive(path: Path) -> bool:
    """Mail programs and browsers may add .zip."""
    return path.name.lower().endswith((SUFFIX, f"{SUFFIX}.zip")) and not path.is_dir()


def write_archive(
    folder: Path, main: Path, out: Path, progress: Progress = lambda *_: None
) -> None:
    """`main` is the solver or the net to open."""
    paths = sorted(
        p for p in folder.rglob("*") if p.is_file() and p.name not in ("lock.mdb", MANIFEST, _STAMP)
    )
    total, done = sum(path.stat().st_size for path in paths), 0
    _require_small(total, len(paths), out)
    manifest = record_text("project", _VERSION, {"main": main.relative_to(folder).as_posix()})
    with (
        files.replacing(out) as scratch,
        zipfile.ZipFile(
            scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive,
    ):
        archive.writestr(MANIFEST, manifest)
        for path in paths:
            progress(done, total)
            archive.write(path, path.relative_to(folder).as_posix())
            done += path.stat().st_size


def unpack(file: Path, out: Path, progress: Progress = lambda *_: None) -> Path:
    """Into a new folder, whole or not at all. Gives the file to open."""
    check_destination(out)
    with _opened(file) as (archive, members), writing.new_folder(out) as folder:
        total, done = sum(each.file_size for each in members.values()), 0
        if total > shutil.disk_usage(folder).free:
            raise NetbrewError(f"The disk lacks room for its {format_bytes(total)}.", file=file)
        for name, member in sorted(members.items(), key=lambda pair: pair[0] != MANIFEST):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, (folder / name).open("wb") as target:
                while chunk := source.read(1 << 20):
                    progress(done := done + target.write(chunk), total)
            if name == MANIFEST:
                main = _main_in(folder, file, members)
        (folder / _STAMP).write_text(_fingerprint(members), encoding="ascii")
    return out / main


def unpacked(file: Path, progress: Progress = lambda *_: None) -> Path:
    """Among the user's projects. The same file gives the same folder again, with any work in it."""
    with _opened(file) as (_, members):
        fingerprint = _fingerprint(members)
    parent = home.projects_folder()

    def is_its_own(name: str) -> bool:
        with suppress(OSError, ValueError):
            return (parent / name / _STAMP).read_text(encoding="ascii") == fingerprint
        return False

    stem = file.name[: file.name.lower().rindex(SUFFIX)].strip(" .") or "project"
    name = unique_name(stem, lambda n: (parent / n).exists() and not is_its_own(n), "_")
    if is_its_own(name):
        main = parent / name / _main_in(parent / name, file, members)
        return main if main.exists() else parent / name
    return unpack(file, parent / name, progress)


@contextmanager
def _opened(file: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]]:
    """With its files by their checked names."""
    files.require(file, None, "packed project")
    try:
        _require_small(file.stat().st_size, 0, file)
        with zipfile.ZipFile(file) as archive:
            yield archive, _members(archive, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, ValueError) as error:
        message = "This is not a whole packed project. Ask for it again, or pack it again."
        raise NetbrewError(message, file=file) from error
    except NetbrewError:
        raise
    except RuntimeError as error:
        message = "This is encrypted, or compressed in an unusual way. Pack it again in Netbrew."
        raise NetbrewError(message, file=file) from error
    except OSError as error:
        raise NetbrewError(f"This cannot be read: {files.reason(error)}.", file=file) from error


def _members(archive: zipfile.ZipFile, file: Path) -> dict[str, zipfile.ZipInfo]:
    listed = [each for each in archive.infolist() if not each.is_dir()]
    _require_small(sum(each.file_size for each in listed), len(listed), file)
    members = {}
    for member in listed:
        parts = member.filename.replace("\\", "/").split("/")
        if any(
            not p.strip(" .") or re.search(r"[:\x00-\x1f]", p) or _DEVICES.fullmatch(p)
            for p in parts
        ):
            raise NetbrewError(
                f'It holds "{member.filename}", which is no plain name within the project, so it '
                "was not opened. Pack the project again in Netbrew.",
                file=file,
            )
        if parts[0] != "__MACOSX":
            members["/".join(parts)] = member
    # One that was unzipped and zipped again has a folder around it.
    found = min((n for n in members if PurePosixPath(n).name == MANIFEST), key=len, default=None)
    if found is None or members[found].file_size > _LARGEST_MANIFEST:
        message = (
            f"This zip has no {MANIFEST}, so Netbrew did not pack it. Unzip it, and open that."
        )
        raise NetbrewError(message, file=file)
    root = found.removesuffix(MANIFEST)
    return {
        name.removeprefix(root): each for name, each in members.items() if name.startswith(root)
    }


def _main_in(folder: Path, file: Path, members: dict[str, zipfile.ZipInfo]) -> str:
    def main_of(fields: dict[str, Any]) -> str:
        return list(members)[list(members).index(fields["main"])]

    try:
        return read_record(folder / MANIFEST, "project", _VERSION, main_of)
    except NetbrewError as error:
        raise NetbrewError(error.problems[0].message, file=file) from error


def _require_small(size: int, count: int, file: Path) -> None:
    if size > LARGEST or count > MOST_FILES:
        raise NetbrewError(
            f"A packed project may hold {LARGEST >> 30} GiB in {MOST_FILES:,} files, and this has "
            f"{format_bytes(size)}{f' in {count:,}' if count else ''}. Leave out runs or data.",
            file=file,
        )


def _fingerprint(members: dict[str, zipfile.ZipInfo]) -> str:
    listing = sorted((name, each.CRC, each.file_size) for name, each in members.items())
    return hashlib.sha256(ascii(listing).encode()).hexdigest()
