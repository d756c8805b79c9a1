"""A project: a folder of ordinary Caffe files, with a net, a solver, their data and `runs`."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path, PurePath

from netbrew.analysis.solver_nets import plan_nets
from netbrew.blob import Shape
from netbrew.diagram.annotations import Annotations
from netbrew.errors import NetbrewError
from netbrew.model.model import Model
from netbrew.project import opening
from netbrew.project.archive import is_archive, unpacked
from netbrew.project.best import best_of, loose_weights
from netbrew.project.instructions import INSTRUCTIONS_FILE, read_instructions, shows_hints
from netbrew.project.relocation import Progress, Relocation
from netbrew.project.sidecar import Positions, Sidecar, read_sidecar, write_sidecar
from netbrew.project.solver_link import named_net, point_solver_at
from netbrew.prototxt.document import Document
from netbrew.training.events import Event
from netbrew.training.folder import RunFolder, find_runs, runs_folder_for
from netbrew.training.job import Job, job_for
from netbrew.training.run_json import RUNNING
from netbrew.util import files, home
from netbrew.util.files import StrPath, relative_path, same_file

NET_FILE, SOLVER_FILE = "net.prototxt", "solver.prototxt"
UNTITLED = "Untitled"
_DRAFT = "unsaved-"


def _new_draft() -> Path:
    return home.runs_folder() / f"{_DRAFT}{date.today()}-{secrets.token_hex(3)}"


@dataclass(eq=False)
class Project:
    net: Document
    solver: Document
    positions: Positions = field(default_factory=dict)
    sample_shape: Shape | None = None
    annotations: Annotations = field(default_factory=Annotations)
    instructions: str = ""  # in Markdown
    warnings: list[str] = field(default_factory=list)  # about the last opening or saving
    run: RunFolder | None = None  # the run that it was opened from, if it was
    # Where its runs go until it is saved.
    draft: Path = field(default_factory=_new_draft)
    # The new place of each run folder that saving has moved or copied.
    moved_runs: dict[Path, Path] = field(default_factory=dict)

    @classmethod
    def open(cls, path: StrPath) -> Project:
        """From a net, a solver, a project's folder, a run's folder or a packed project."""
        path = files.full_path(path)
        path = unpacked(path) if is_archive(path) else path
        path = path.parent if path.name == "run.json" else path
        files.add_project_folder(path if path.is_dir() else path.parent)
        if (path / "run.json").is_file():
            return cls(*opening.copies_in(path), run=RunFolder.open(path))
        if path.name.startswith(_DRAFT) and (runs := _read_runs(path / "runs")):
            return cls(*opening.copies_in(runs[-1].path), draft=path)
        opened = Document.open(opening.main_file(path) if path.is_dir() else path)
        project = cls(Document("", "net"), Document("", "solver"))
        if opened.kind == "net":
            project.net = opening.with_kind(opened, "net")
        else:
            project.solver = opening.with_kind(opened, "solver")
            try:
                project.net = opening.open_solvers_net(project.solver)
            except NetbrewError as error:
                project.warnings.append(str(error))
        if project.net.path is not None:
            project._open_beside(project.net.path)
        try:
            project.instructions = read_instructions(project.folder or path)
        except NetbrewError as error:
            project.warnings.append(str(error))
        return project

    def _open_beside(self, net: Path) -> None:
        files.add_project_folder(net.parent)
        try:
            sidecar = read_sidecar(net)
        except NetbrewError as error:
            sidecar = Sidecar()
            self.warnings.append(str(error))
        self.positions, self.sample_shape = sidecar.positions, sidecar.sample_shape
        self.annotations = sidecar.annotations
        if self.solver.path is None:
            self.solver = opening.solver_for(self.net, net, sidecar.solver)

    @property
    def path(self) -> Path | None:
        """The file to open in order to get this project again. None until it is saved."""
        return self.net.path or self.solver.path

    @property
    def address(self) -> Path | None:
        """What to open to get back to it, also if it is unsaved but has runs."""
        if self.path is None and self.run is not None:
            return self.run.path
        return self.solver.path or self.net.path or (self.draft if self.draft.exists() else None)

    @property
    def folder(self) -> Path | None:
        """The one that its paths are written from, and in which Caffe trains it."""
        return _folder_of(self.net.path, self.solver.path)

    @property
    def name(self) -> str:
        named = self.net.definition().header.name or (self.path.name if self.path else UNTITLED)
        return " ".join(named.split())[:80]

    @property
    def shows_hints(self) -> bool:
        return shows_hints(self.instructions)

    @property
    def is_only_solver(self) -> bool:
        """For a solver whose net is missing or is written inside it."""
        return self.net.path is None and not self.net.text and self.solver.path is not None

    # Runs

    @property
    def runs_folder(self) -> Path:
        """Where its next run goes."""
        file = self.solver.path or self.net.path
        return self.draft / "runs" if file is None else runs_folder_for(file)

    def runs(self, unreadable: list[NetbrewError] | None = None) -> list[RunFolder]:
        """The window's and the command line's, oldest first. Damaged ones go to `unreadable`."""
        found = _read_runs(self.draft / "runs", unreadable)
        if self.run is not None and self.run.path.exists():
            found.append(RunFolder.open(self.run.path))
        if self.path is not None:
            found += filter(self._is_mine, _read_runs(self.runs_folder, unreadable))
            # The runs of a project whose own folder cannot be written to.
            lodged = _read_runs(home.runs_folder())
            found += [run for run in lodged if Path(run.record.net_file) == self.net.path]
        return sorted(found, key=_start_of)

    def _is_mine(self, run: RunFolder) -> bool:
        """Several nets may share a folder, and so its `runs`."""
        trained, net = Path(run.record.net_file), self.net.path
        if net is None or not trained.is_file() or same_file(trained, net):
            return True
        return run.record.net_name == self.net.definition().header.name != ""

    def best_model(self, *, allow_python: bool = False) -> Model | None:
        """The weights with the best test over all its runs, in the net that they were trained in.

        Failing that, the last weights, also those that Caffe left. None if there are none.
        """
        if best := best_of(self.runs()):
            return best[0].model(best[1], allow_python)
        solver = self.solver.solver_definition()
        if self.folder is None or (weights := loose_weights(self.folder, solver)) is None:
            return None
        net = plan_nets(solver)[0].definition if self.is_only_solver else self.net.definition()
        return Model(
            net,
            weights,
            solver=solver if self.solver.text.strip() else None,
            allow_python=allow_python,
        )

    def job(self, *, allow_python: bool = False) -> Job:
        """A run of the texts as they are now, saved or not."""
        job = job_for(self.net, self.solver, self.runs_folder)
        return replace(job, plan=replace(job.plan, allow_python=allow_python))

    def train(
        self, on_event: Callable[[Event], object] | None = None, *, allow_python: bool = False
    ) -> RunFolder:
        return self.job(allow_python=allow_python).perform(on_event)

    # Saving

    def save(self, to: StrPath | None = None, progress: Progress | None = None) -> None:
        """Saves in place, or else as the net file `to` or in the folder `to`, replacing files.

        Its runs and its bundled or imported data come along, under relative paths.
        """
        self.save_files(*self.files_for(to), progress)

    def files_for(self, to: StrPath | None = None) -> tuple[Path | None, Path | None]:
        """Where `save(to)` writes the net and the solver."""
        if to is None and self.net.path is None and not self.is_only_solver:
            raise NetbrewError("This project has no files yet. Give a folder to save it in.")
        net, solver = self.net.path, self.solver.path
        if to is not None:
            path = files.full_path(to)
            if path.is_dir() or not path.suffix:
                net, solver = path / _name(net, NET_FILE), path / _name(solver, SOLVER_FILE)
            elif self.is_only_solver:
                solver = path
            else:
                net, solver = path, solver if net is None or same_file(net, path) else None
        if self.is_only_solver:
            return None, solver
        if net is None or not self.solver.text.strip():
            return net, self.solver.path if to is None else None
        return net, solver or net.with_name(f"{net.stem}_solver{net.suffix}")

    def set_instructions(self, instructions: str) -> None:
        """Also on disk, if the project is saved."""
        if instructions != self.instructions and self.folder is not None:
            files.write_bytes(
                self.folder / INSTRUCTIONS_FILE, instructions.encode(errors="replace")
            )
        self.instructions = instructions

    def gather(self, net: Path | None, solver: Path | None, progress: Progress | None) -> None:
        """The slow part of `save_files`, which changes no text and so suits another thread."""
        relocation = self._relocation(net, solver, progress)
        for document in (self.net, self.solver):
            relocation.bring_files_of(document, _parent(document.path))
        copied = [run for run in self.runs() if not run.path.is_relative_to(self.draft)]
        self._bring_runs(copied, relocation, runs_folder_for(solver or net), net)

    def save_files(
        self, net: Path | None, solver: Path | None, progress: Progress | None = None
    ) -> None:
        """A document without a path is not written."""
        relocation, runs = self._relocation(net, solver, progress), self.runs()
        self._write_texts(net, solver, relocation)
        self.warnings = [
            f'"{path}" is outside the project, so a copy of the folder will lack it.'
            for path in sorted(relocation.left_outside)
        ]
        self._take_in(runs, relocation)

    def write_copy(
        self, folder: Path, runs: list[RunFolder], progress: Progress | None = None
    ) -> list[Path]:
        """Like `save`, with copies of only these runs. Gives the files that stayed outside."""
        files.make_folder(folder)
        net, solver = self.files_for(folder)
        relocation = self._relocation(net, solver, progress)
        self._write_texts(net, solver, relocation)
        for run in (each for each in runs if each.record.status != RUNNING):
            relocation.take_run(run, self.runs_folder, net, move=False)
        return sorted(relocation.left_outside)

    def _write_texts(self, net: Path | None, solver: Path | None, relocation: Relocation) -> None:
        with suppress(OSError):  # writing there next gives the reason
            relocation.folder.mkdir(parents=True, exist_ok=True)
        files.add_project_folder(relocation.folder)
        if net is not None:
            with self.net.all_or_nothing():
                self._name_after(net)
                relocation.repoint(self.net, _parent(self.net.path))
                _write(self.net, net)
        if solver is not None:
            with self.solver.all_or_nothing():
                relocation.repoint(self.solver, _parent(self.solver.path))
                is_linked = solver == self.solver.path and same_file(named_net(self.solver), net)
                if net is not None and not is_linked:
                    point_solver_at(self.solver, relative_path(net, solver.parent))
                _write(self.solver, solver)
        if net is not None:
            sidecar = Sidecar(self.positions, self.sample_shape, self.solver.path, self.annotations)
            write_sidecar(net, sidecar)
        if self.instructions and not read_instructions(relocation.folder):
            files.write_bytes(relocation.folder / INSTRUCTIONS_FILE, self.instructions.encode())

    def take_in_runs(self) -> None:
        """Moves in a run that was in progress while the project was first saved."""
        if self.path is not None:
            relocation = self._relocation(self.net.path, self.solver.path, None)
            self._take_in(_read_runs(self.draft / "runs"), relocation)

    def _take_in(self, runs: list[RunFolder], relocation: Relocation) -> None:
        self.moved_runs |= self._bring_runs(runs, relocation, self.runs_folder, self.net.path)
        self.run = None
        with suppress(OSError):
            (self.draft / "runs").rmdir()
            self.draft.rmdir()

    def _bring_runs(
        self, runs: list[RunFolder], relocation: Relocation, place: Path, net: Path | None
    ) -> dict[Path, Path]:
        """The draft's are moved. Those of the folder that it was saved in before are copied."""
        there, brought = {_identity(run): run.path for run in _read_runs(place)}, {}
        for run in runs:
            is_lodged = run.path.parent == home.runs_folder() and self.run is None
            if run.path.parent == place or run.record.status == RUNNING or is_lodged:
                continue
            move = run.path.is_relative_to(self.draft)
            copy = None if move else there.get(_identity(run))
            brought[run.path] = copy or relocation.take_run(run, place, net, move=move)
        return brought

    def _relocation(
        self, net: Path | None, solver: Path | None, progress: Progress | None
    ) -> Relocation:
        folder = _folder_of(net, solver)
        assert folder is not None
        return Relocation(folder, self.folder, progress)

    def _name_after(self, file: Path) -> None:
        if self.net.parses and self.net.definition().header.name == UNTITLED:
            self.net.set_field(
                None, "name", file.parent.name if file.name == NET_FILE else file.stem
            )


def _read_runs(parent: Path, unreadable: list[NetbrewError] | None = None) -> list[RunFolder]:
    runs = []
    for path in find_runs(parent):
        try:
            runs.append(RunFolder.open(path))
        except NetbrewError as error:
            if unreadable is not None:
                unreadable.append(error)
    return sorted(runs, key=_start_of)


def _start_of(run: RunFolder) -> tuple[str, int]:
    return run.record.created, run.number


def _identity(run: RunFolder) -> tuple[object, ...]:
    record = run.record
    return record.created, record.seed, record.iteration, record.seconds, *record.varied.items()


def _folder_of(net: Path | None, solver: Path | None) -> Path | None:
    is_above = solver is not None and (net is None or net.is_relative_to(solver.parent))
    return _parent(solver if is_above else net)


def _parent(file: Path | None) -> Path | None:
    return None if file is None else file.absolute().parent


def _name(file: PurePath | None, usual: str) -> str:
    return usual if file is None else file.name


def _write(document: Document, path: Path) -> None:
    """A file that would not change is left alone, so a read-only one is no obstacle."""
    with suppress(NetbrewError):
        content = document.to_bytes()
        if files.read_bytes(path, len(content)) == content:
            document.path = path
            return
    document.save(path)
