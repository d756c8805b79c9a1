"""run.json: what a run was and how far it came."""

from __future__ import annotations

import os
import platform
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import psutil

from netbrew.training.copies import project_of
from netbrew.training.metrics import LOSS
from netbrew.util.files import relative_path
from netbrew.util.records import from_fields, read_record, write_record

FORMAT_VERSION = 2  # version 1 had full paths
QUEUED = "queued"
RUNNING = "running"
CRASHED = "crashed"  # never stored: a run that says it is running, but whose process is gone
_SIZE_LIMIT = 16 << 20

# The folders of this process's runs in progress. On a full disk a run cannot record its end.
in_progress: set[Path] = set()


@dataclass(frozen=True)
class Best:
    name: str  # of a test output: an accuracy if there is one, or else the loss
    value: float
    iteration: int


@dataclass(frozen=True)
class RateChange:
    iteration: int
    rate: float
    scale: float


@dataclass(frozen=True)
class Process:
    host: str
    id: int
    started: float  # tells it from a later process with the same id

    @classmethod
    def current(cls) -> Process:
        return cls(platform.node(), os.getpid(), psutil.Process().create_time())

    @property
    def alive(self) -> bool:
        try:
            process = psutil.Process(self.id)
            same = self.host == platform.node() and abs(process.create_time() - self.started) < 2
            return same and process.status() != psutil.STATUS_ZOMBIE
        except (psutil.Error, ValueError, OverflowError):
            return False


@dataclass
class Record:
    status: str = RUNNING  # or QUEUED, or the value of an `Outcome`
    created: str = ""  # in ISO 8601
    net_name: str = ""
    net_file: str = ""  # the original, beside which its Python layers' modules are
    title: str = ""  # the user's name for it, in place of its folder's
    note: str = ""
    message: str = ""  # why it failed or diverged
    origin: str = ""  # the run and iteration that it branched from
    sweep: str = ""  # the same in all runs of one sweep
    varied: dict[str, str] = field(default_factory=dict)  # the values that the sweep gave it
    worker: str = ""  # the cluster's worker that trained it
    seed: int = 0
    threads: int = 0  # the last bits of sums depend on their number
    iteration: int = 0
    max_iter: int = 0
    batch_size: int = 0
    epoch_size: int = 0  # 0 if unknown
    seconds: float = 0.0
    weights: list[str] = field(default_factory=list)  # the caffemodels that it started from
    start_state: str = ""  # the solverstate that it started from
    # The command line's solverstates, each with a stamp, since a later run may overwrite them.
    outside_snapshots: dict[str, float] = field(default_factory=dict)
    rate_changes: list[RateChange] = field(default_factory=list)
    best: Best | None = None
    process: Process | None = None

    def write(self, path: Path) -> None:
        stored = self._with_paths(partial(_stored, path))
        write_record(path, "run", FORMAT_VERSION, asdict(stored))

    def _with_paths(self, change: Callable[[str], str]) -> Record:
        return replace(
            self,
            net_file=self.net_file and change(self.net_file),
            weights=list(map(change, self.weights)),
            start_state=self.start_state and change(self.start_state),
            outside_snapshots={change(name): at for name, at in self.outside_snapshots.items()},
        )

    @classmethod
    def read(cls, path: Path) -> Record:
        record = read_record(
            path,
            "run",
            FORMAT_VERSION,
            partial(_from_fields, path),
            if_damaged="The curves and snapshots beside it can still be opened as files.",
            limit=_SIZE_LIMIT,
        )
        owner = record.process
        is_ours = owner is not None and owner.id == os.getpid()
        going = path.parent.resolve() in in_progress if is_ours else owner and owner.alive
        if record.status == RUNNING and not going:
            record.status = CRASHED
        return record


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def format_score(measure: str, value: float) -> str:
    return f"loss {value:.4g}" if measure == LOSS else f"{value:.2%}"


def _stored(record_file: Path, name: str) -> str:
    """Relative to the run's folder for whatever lies in the project, so that it can be moved."""
    run = Path(os.path.normpath(record_file.absolute().parent))
    is_inside = Path(os.path.normpath(name)).is_relative_to(project_of(run))
    return relative_path(Path(name), run) if is_inside else name


def _full(record_file: Path, first_home: str | None, name: str) -> str:
    run, written = record_file.absolute().parent, PureWindowsPath(name)  # takes either slash
    if first_home is not None and written.is_relative_to(first_home):
        return str(project_of(run).joinpath(*written.relative_to(first_home).parts))
    return os.path.normpath(run / name)


def _first_home(record: Record, record_file: Path) -> str | None:
    """Where the project of a version 1 run was, if its net has come along with the run."""
    net = PureWindowsPath(record.net_file)
    came_along = net.name and (project_of(record_file.parent) / net.name).is_file()
    return str(net.parent) if came_along else None


def _from_fields(path: Path, content: dict[str, Any]) -> Record:
    record = from_fields(Record, content)
    record.rate_changes = [
        from_fields(RateChange, each) for each in content.get("rate_changes", ())
    ]
    record.best = from_fields(Best, content["best"]) if record.best else None
    record.process = from_fields(Process, content["process"]) if record.process else None
    record.varied = {str(name): str(value) for name, value in record.varied.items()}
    first_home = _first_home(record, path) if content["version"] == 1 else None
    return record._with_paths(partial(_full, path, first_home))
