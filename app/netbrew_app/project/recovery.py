"""Keeps a copy of unsaved work, to offer again if Netbrew ends without being closed."""

from __future__ import annotations

import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from PySide6.QtCore import QLockFile

from netbrew.diagram.annotations import Annotations
from netbrew.errors import NetbrewError
from netbrew.project.project import Project
from netbrew.project.sidecar import view_from_json, view_to_json
from netbrew.prototxt.document import Document
from netbrew.prototxt.source import Kind
from netbrew.util import home
from netbrew.util.records import read_record, write_record
from netbrew.util.text import Encoding

VERSION = 2
_LARGEST = 128 * 2**20


class RecoveryFile:
    """One window's copy. Its lock tells other windows that the work is still open."""

    def __init__(self) -> None:
        self.path = home.recovery_folder() / f"{secrets.token_hex(8)}.json"
        self._lock = _lock_for(self.path)

    def write(self, project: Project) -> None:
        with suppress(OSError):  # writing there next gives the reason
            self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self._lock.isLocked():
            self._lock.tryLock(0)
        stored = {
            "net": _to_json(project.net),
            "solver": _to_json(project.solver),
            "draft": str(project.draft),
        }
        view = view_to_json(project.positions, project.sample_shape) | project.annotations.to_json()
        write_record(self.path, "recovery", VERSION, stored | view)

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()
        self._lock.unlock()


@dataclass(frozen=True)
class Orphan:
    """Work that a window left behind."""

    path: Path
    when: datetime
    project: Project

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()


def latest_orphan() -> Orphan | None:
    """Files that cannot be read, or that a newer release wrote, stay where they are."""
    found = []
    for path in home.recovery_folder().glob("*.json"):
        lock = _lock_for(path)
        if lock.tryLock(0):
            lock.unlock()
            with suppress(OSError):
                found.append((path.stat().st_mtime, path))
    for modified, path in sorted(found, reverse=True):
        with suppress(NetbrewError):
            project = read_record(path, "recovery", VERSION, _project_from, limit=_LARGEST)
            return Orphan(path, datetime.fromtimestamp(modified), project)
    return None


def _project_from(stored: dict[str, Any]) -> Project:
    net, solver = _from_json(stored["net"], "net"), _from_json(stored["solver"], "solver")
    project = Project(net, solver, *view_from_json(stored), Annotations.from_json(stored))
    if "draft" in stored:
        project.draft = Path(stored["draft"])
    return project


def _lock_for(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # stale only once its process is gone, however old it is
    return lock


def _to_json(document: Document) -> dict[str, Any]:
    return {
        "text": document.text,
        "path": document.path and str(document.path),
        "codec": document.encoding.codec,
        "mark": document.encoding.mark.hex(),
    }


def _from_json(stored: dict[str, Any], kind: Kind) -> Document:
    document = Document(stored["text"], kind)
    document.path = Path(stored["path"]) if stored["path"] else None
    document.encoding = Encoding(stored["codec"], bytes.fromhex(stored["mark"]))
    document.to_bytes()  # refuses a codec that does not exist
    return document
