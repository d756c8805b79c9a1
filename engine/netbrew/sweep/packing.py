"""All that a run reads, as bytes for a machine that shares no disk with this one.

There each file has its full path from here, less the root, under one folder. So relative paths
lead where they did, and a full path needs only to lose its root: `locate` tries parent folders.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath, PurePosixPath

from netbrew.analysis.solver_nets import plan_nets
from netbrew.data.hdf5_source import listed_files
from netbrew.data.image_list import entries
from netbrew.data.moved import locate_data
from netbrew.data.text_files import lines
from netbrew.errors import NetbrewError
from netbrew.project.relocation import files_read_through
from netbrew.prototxt.file_fields import Holds, NamedFile, holds, respell, spelled
from netbrew.prototxt.text_document import TextDocument
from netbrew.training.folder import RunFolder
from netbrew.training.plan import python_modules
from netbrew.training.run_json import Record
from netbrew.util import files
from netbrew.util.file_kinds import is_hdf5
from netbrew.util.wording import format_bytes

MOST_BYTES = 2 << 30  # it passes through the memory of the client, the scheduler and each worker

Files = dict[str, bytes]  # by `unrooted` path


@dataclass
class PackedRun:
    path: str
    record: Record
    files: Files = field(default_factory=dict)


class Packer:
    """Packs runs one by one, and gathers the data that they share only once."""

    def __init__(self) -> None:
        self.data: Files = {}
        self._seen: set[tuple[Path, str]] = set()
        self._size = 0

    def pack(self, run: RunFolder) -> PackedRun:
        record = replace(run.record, outside_snapshots={}, process=None)
        record.net_file = record.net_file and unrooted(Path(record.net_file))
        packed = PackedRun(unrooted(run.path), record)
        for path in run.path.glob("*.prototxt"):
            text = TextDocument.open(path)
            respell(text, partial(self._take, text, run.path))
            packed.files[unrooted(path)] = text.to_bytes()
        kept = [file for snapshot in run.snapshots() for file in snapshot.files()]
        for path in (*kept, *run.path.glob(run.metrics_file.name)):
            packed.files[unrooted(path)] = files.read_bytes(path, MOST_BYTES)
        self._take_modules(run)
        return packed

    def _take(self, text: TextDocument, run: Path, named: NamedFile) -> str:
        found = locate_data(named.written, run)
        if found is None or found.parent == run:
            return named.written
        if holds(named.field) is not Holds.PREFIX and (found, named.field) not in self._seen:
            self._seen.add((found, named.field))
            try:
                for path in files_read_through(found, named, text, run):
                    self._add(path)
            except FileNotFoundError as error:
                message = f'The list names "{error}", which was not found. Correct the line.'
                raise NetbrewError(message, file=found) from error
            if named.field.endswith("data_param.source") and found.is_file() and not is_hdf5(found):
                self.data[unrooted(found)] = _unrooted_list(found, named, run).encode()
        return spelled(Path(unrooted(found)), named.field, None)

    def _take_modules(self, run: RunFolder) -> None:
        plan = run.plan()
        for net in (each.definition for each in plan_nets(plan.solver, plan.net)):
            if net.folder and python_modules(net):
                packages = (each.parent for each in net.folder.glob("*/__init__.py"))
                inside = (module for package in packages for module in package.rglob("*.py"))
                for module in (*net.folder.glob("*.py"), *inside):
                    self._add(module)

    def _add(self, path: Path) -> None:
        if (name := unrooted(path)) in self.data:
            return
        self._size += path.stat().st_size
        if self._size > MOST_BYTES:
            raise NetbrewError(
                f"The data is more than the {format_bytes(MOST_BYTES)} that can be sent to a "
                "cluster. Sweep on a part of it, or run the sweep on the other machine itself.",
                file=path,
            )
        self.data[name] = files.read_bytes(path, MOST_BYTES)


def unrooted(path: PurePath) -> str:
    whole = files.full_path(path)
    drive = "".join(filter(str.isalnum, whole.drive))
    return PurePosixPath(drive, *whole.parts[1:]).as_posix()


def unpack(content: Files, root: Path) -> None:
    for name, data in content.items():
        path = files.full_path(root / name)
        if not path.is_relative_to(root):
            raise NetbrewError(f'The cluster sent a file "{name}" that lies outside its folder.')
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write_bytes(path, data)


def _unrooted_list(path: Path, named: NamedFile, run: Path) -> str:
    if named.field.endswith("hdf5_data_param.source"):
        return "".join(f"{unrooted(each)}\n" for each in listed_files(path, run))
    rows = [line.rstrip("\r\n") for line in lines(path)]
    for entry in entries(path):
        if Path(entry.name).is_absolute():
            rows[entry.line - 1] = rows[entry.line - 1].replace(
                entry.name, unrooted(Path(entry.name)), 1
            )
    return "".join(f"{row}\n" for row in rows)
