"""run.json: what a run was and how far it came."""

from __future__ import annotations

import json
import os
import platform
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import psutil

from netbrew.errors import NetbrewError
from netbrew.util.files import read_bytes, write_bytes

FORMAT_VERSION = 1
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
    status: str = RUNNING  # or the value of an `Outcome`
    created: str = ""  # in ISO 8601
    net_name: str = ""
    net_file: str = ""  # the original, beside which its Python layers' modules are
    message: str = ""  # why it failed or diverged
    origin: str = ""  # the run and iteration that it branched from
    seed: int = 0
    threads: int = 0  # the last bits of sums depend on their number
    iteration: int = 0
    max_iter: int = 0
    batch_size: int = 0
    epoch_size: int = 0  # 0 if unknown
    seconds: float = 0.0
    weights: list[str] = field(default_factory=list)  # the caffemodels that it started from
    start_state: str = ""  # the solverstate that it started from
    # The command line's solverstates, and when each was written: a later run may overwrite them.
    outside_snapshots: dict[str, float] = field(default_factory=dict)
    rate_changes: list[RateChange] = field(default_factory=list)
    best: Best | None = None
    process: Process | None = None

    def write(self, path: Path) -> None:
        content = {"version": FORMAT_VERSION, **asdict(self)}
        write_bytes(path, (json.dumps(content, indent=2) + "\n").encode())

    @classmethod
    def read(cls, path: Path) -> Record:
        try:
            content = json.loads(read_bytes(path, _SIZE_LIMIT))
            if content["version"] > FORMAT_VERSION:
                raise NetbrewError(
                    f"This run is in format {content['version']}, and this Netbrew reads up to "
                    f"{FORMAT_VERSION}. Update Netbrew to open it.",
                    file=path,
                )
            record: Record = _build(cls, content)
            record.rate_changes = [_build(RateChange, each) for each in record.rate_changes]
            record.best = record.best and _build(Best, record.best)
            record.process = record.process and _build(Process, record.process)
            if not all(isinstance(name, str) for name in record.weights):
                raise TypeError("a path is not text")
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise NetbrewError(
                f"This is not a run's record, or it is damaged ({error}). The curves and "
                "snapshots beside it can still be opened as files.",
                file=path,
            ) from error
        owner = record.process
        is_ours = owner is not None and owner.id == os.getpid()
        going = path.parent.resolve() in in_progress if is_ours else owner and owner.alive
        if record.status == RUNNING and not going:
            record.status = CRASHED
        return record


_KINDS: dict[str, type | tuple[type, ...]] = {
    "str": str,
    "int": int,
    "float": (int, float),
    "list": list,
    "dict": dict,
}


def _build(kind: type[Any], content: Any) -> Any:
    """A dataclass from JSON. Unknown keys are skipped, so that the format can grow."""
    known = {each.name: str(each.type).partition("[")[0] for each in fields(kind)}
    values = {name: content[name] for name in known if name in content}
    for name, value in values.items():
        if not isinstance(value, _KINDS.get(known[name], object)):
            raise TypeError(f'"{name}" cannot be {value!r:.40}')
    return kind(**values)
