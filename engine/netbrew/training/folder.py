"""A run's folder: its own net and solver, run.json, metrics.csv and snapshots."""

from __future__ import annotations

import itertools
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from netbrew.analysis.solver_nets import plan_nets
from netbrew.errors import NetbrewError
from netbrew.layers.registry import is_a
from netbrew.model.model import Model
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.reading import read_net, read_solver
from netbrew.prototxt.text_document import TextDocument
from netbrew.training.copies import NET_FILE, SOLVER_FILE, Sources, write_copies
from netbrew.training.metrics import Curves, read_curves
from netbrew.training.plan import Plan
from netbrew.training.run_json import CRASHED, QUEUED, RUNNING, Best, Record
from netbrew.util import home
from netbrew.util.files import reason

_STATE_NAME = re.compile(r"(.*_iter_(\d+))\.solverstate(\.h5)?")
_STAMPED_BYTES = 1 << 16  # from each end of a file


@dataclass(frozen=True)
class StoredSnapshot:
    iteration: int
    state: Path
    weights: Path

    @classmethod
    def of(cls, state: Path) -> StoredSnapshot | None:
        """None unless it is whole. The solverstate is written last, and at one stroke."""
        if not (match := _STATE_NAME.fullmatch(state.name)):
            return None
        weights = state.with_name(f"{match[1]}.caffemodel{match[3] or ''}")
        return cls(int(match[2]), state, weights) if state.is_file() and weights.is_file() else None

    def files(self) -> list[Path]:
        stem = self.state.name.rpartition(".solverstate")[0] + "."
        return [file for file in self.state.parent.iterdir() if file.name.startswith(stem)]

    def delete(self) -> None:
        with suppress(OSError):
            self.state.unlink()  # first, so that a part of a snapshot never passes for one
            for file in self.files():
                file.unlink()


@dataclass(frozen=True)
class StoredWeights:
    iteration: int
    weights: Path
    score: Best | None = None  # None unless they are those of the run's best test


def runs_folder_for(solver_file: Path | None) -> Path:
    if solver_file is None:
        return home.runs_folder()
    folder = solver_file.absolute().parent
    # Training a run's own copy of the solver makes a sibling of that run.
    return folder.parent if (folder / "run.json").is_file() else folder / "runs"


class RunFolder:
    def __init__(self, path: Path, record: Record) -> None:
        self.path = path
        self.record = record

    @classmethod
    def create(cls, sources: Sources, record: Record) -> RunFolder:
        """Beside the solver, or in the user's folder if that cannot be written to."""
        try:
            parent = sources.runs_folder or runs_folder_for(sources.solver.path)
            return cls._create_in(parent, sources, record)
        except NetbrewError:
            return cls._create_in(home.runs_folder(), sources, record)

    @classmethod
    def _create_in(cls, parent: Path, sources: Sources, record: Record) -> RunFolder:
        folder = cls(new_run_folder(parent, record.net_name), record)
        try:
            write_copies(sources, folder.path, record.seed)
            folder.save()
        except NetbrewError:
            shutil.rmtree(folder.path, ignore_errors=True)
            raise
        return folder

    @classmethod
    def open(cls, path: Path) -> RunFolder:
        if not (path / "run.json").is_file():
            raise NetbrewError(
                'This is not a run: it holds no run.json. Choose a folder inside "runs".', file=path
            )
        return cls(path.absolute(), Record.read(path / "run.json"))

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def title(self) -> str:
        return self.record.title or self.name

    @property
    def number(self) -> int:
        """Runs in one place are numbered from 1. 0 if the folder was renamed."""
        return _number(self.name)

    @property
    def metrics_file(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def snapshot_folder(self) -> Path:
        return self.path / "snapshots"

    @property
    def resumable(self) -> bool:
        return self.record.status in (QUEUED, "stopped", "failed", CRASHED)

    def save(self) -> None:
        self.record.write(self.path / "run.json")

    def describe(self, title: str, note: str) -> None:
        """Gives it a name and a note. The folder keeps its own name, to which paths lead."""
        self.record.title, self.record.note = " ".join(title.split())[:80], note.strip()
        if self.record.title == self.name:
            self.record.title = ""
        self.save()

    def lengthen(self, iterations: int) -> None:
        """Makes a finished run a stopped one, with so many more iterations to go."""
        if self.record.status != "finished" or not self.snapshots():
            message = "Only a finished run that has kept a snapshot can be trained longer."
            raise NetbrewError(message, file=self.path)
        solver, goal = TextDocument.open(self.path / SOLVER_FILE), self.record.max_iter + iterations
        solver.set_field(None, "max_iter", goal)
        solver.save()
        self.record.status, self.record.max_iter = "stopped", goal
        if self.record.sweep:  # it is no longer like the other seeds of its setting
            self.record.varied = self.record.varied | {"max_iter": str(goal)}
        self.save()

    def curves(self) -> Curves:
        return read_curves(self.metrics_file)

    def snapshots(self) -> list[StoredSnapshot]:
        """The whole ones, by iteration."""
        outside = dict(self.record.outside_snapshots).items()
        intact = [Path(name) for name, stamp in outside if _has_stamp(Path(name), stamp)]
        states = [*self.snapshot_folder.glob("*"), *intact]
        found = {each.iteration: each for each in map(StoredSnapshot.of, states[::-1]) if each}
        return [found[iteration] for iteration in sorted(found)]

    def best_weights_file(self, iteration: int) -> Path:
        """Where a run whose snapshots go elsewhere keeps the weights of its best test."""
        return self.path / f"best_iter_{iteration}.caffemodel"

    def best_weights(self) -> StoredWeights | None:
        """Those of its best test, or else the last, unless the run diverged after them."""
        best, snapshots = self.record.best, self.snapshots()
        if best is not None:
            there = [each.weights for each in snapshots if each.iteration == best.iteration]
            for file in (self.best_weights_file(best.iteration), *there):
                if file.is_file():
                    return StoredWeights(best.iteration, file, best)
        if snapshots and self.record.status != "diverged":
            return StoredWeights(snapshots[-1].iteration, snapshots[-1].weights)
        return None

    def model(self, weights: StoredWeights | StoredSnapshot, allow_python: bool = False) -> Model:
        """The run's own net with some of its weights."""
        plan = self.plan()
        return Model(
            plan_nets(plan.solver, plan.net)[0].definition,
            weights.weights,
            title=f"{self.title} at {weights.iteration:,}",
            solver=plan.solver,
            allow_python=allow_python,
        )

    def prune(self, keep: int, in_use: Path | None = None) -> None:
        """Leaves the best snapshot and `keep` others: the last, and the rest evenly spread."""
        best = self.record.best and self.record.best.iteration
        own = [each for each in self.snapshots() if each.state.parent == self.snapshot_folder]
        own = [each for each in own if each.weights != in_use]
        while sum(each.iteration != best for each in own) > max(keep, 1):
            marks = [0, *(each.iteration for each in own)]
            spare = [index for index, each in enumerate(own[:-1]) if each.iteration != best]
            own.pop(min(spare, key=lambda index: marks[index + 2] - marks[index])).delete()

    def plan(self, allow_python: bool = False) -> Plan:
        """Goes on from the last whole snapshot, or else starts again as the run did."""
        record, snapshots = self.record, self.snapshots()
        start = Path(record.start_state) if record.start_state else None
        return Plan(
            read_solver(self.path / SOLVER_FILE),
            self._net(),
            weights=tuple(map(Path, record.weights)),
            resume=snapshots[-1].state if snapshots else start,
            earlier=tuple(each.state for each in reversed(snapshots[:-1])),
            seed=record.seed,
            allow_python=allow_python,
            rate_scales={change.iteration: change.scale for change in record.rate_changes},
        )

    def _net(self) -> NetDefinition | None:
        if not (self.path / NET_FILE).is_file():
            return None
        net = read_net(self.path / NET_FILE)
        has_python = any(is_a(layer.param.type, "Python") for layer in net.layers)
        original = self.record.net_file
        return replace(net, path=Path(original)) if has_python and original else net

    def delete(self) -> None:
        if self.record.status == RUNNING:
            raise NetbrewError("This run is in progress. Stop it first.", file=self.path)
        try:
            shutil.rmtree(self.path)
        except OSError as error:
            message = f"The run cannot be deleted: {reason(error)}."
            raise NetbrewError(message, file=self.path) from error


def stamp_of(state: Path) -> int:
    """Tells a snapshot from a later one of its name, also in a copy of the folder. 0 if gone."""
    checksum = 0
    with suppress(OSError, ValueError):
        snapshot = StoredSnapshot.of(state)
        for file in (snapshot.state, snapshot.weights) if snapshot else ():
            with file.open("rb") as opened:
                checksum = zlib.crc32(opened.read(_STAMPED_BYTES), checksum)
                opened.seek(max(file.stat().st_size - _STAMPED_BYTES, 0))
                checksum = zlib.crc32(opened.read(), checksum)
    return checksum


def _has_stamp(state: Path, stamp: float) -> bool:
    with suppress(OSError, ValueError):
        return stamp in (stamp_of(state), state.stat().st_mtime)  # the time is version 1's stamp
    return False


def find_runs(parent: Path) -> Iterator[Path]:
    return (record.parent for record in sorted(parent.glob("*/run.json")))


def _number(name: str) -> int:
    match = re.search(r"-(\d{1,9})$", name)
    return int(match[1]) if match else 0


def new_run_folder(parent: Path, net_name: str) -> Path:
    stem = re.sub(r"[\W_]+", "-", net_name.lower())[:32].strip("-") or "run"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        last = max((_number(entry.name) for entry in parent.iterdir()), default=0)
        for number in itertools.count(last + 1):
            with suppress(FileExistsError):  # another process took it
                (parent / f"{stem}-{number}").mkdir()
                break
    except OSError as error:
        raise NetbrewError(
            f"A folder for the run cannot be made: {reason(error)}. "
            "Check that this place may be written to and has room.",
            file=parent,
        ) from error
    return parent / f"{stem}-{number}"
