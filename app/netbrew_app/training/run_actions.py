"""What can be done with a stored run or one of its snapshots."""

from __future__ import annotations

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu

from netbrew.analysis.solver_nets import plan_nets
from netbrew.errors import NetbrewError
from netbrew.model.model import Model
from netbrew.project.project import Project
from netbrew.training.folder import RunFolder, StoredSnapshot
from netbrew.training.job import Job
from netbrew.training.run_json import RUNNING
from netbrew.util import files
from netbrew_app.project.controller import ProjectController
from netbrew_app.project.saving import last_folder
from netbrew_app.shell.window import MainWindow, Mode
from netbrew_app.training.controller import TrainingController
from netbrew_app.training.library import Library, ListedRun
from netbrew_app.training.run_note import RunNoteDialog
from netbrew_app.training.sweeps import Sweeps
from netbrew_app.widgets.dialogs import confirm

_MOST_ITERATIONS = 2**31 - 1


class RunActions(QObject):
    def __init__(
        self, window: MainWindow, project: ProjectController, training: TrainingController
    ) -> None:
        super().__init__(window)
        self.window, self.project, self.training = window, project, training
        self.library = Library(window, training)
        self.sweeps = Sweeps(window, training, self.library)
        self.library.crash_found.connect(self._offer_resume)
        training.run_opened.connect(self.open)
        training.started.connect(project.note_as_last)
        training.ended.connect(self._take_in_runs)
        window.workspace.runs_moved.connect(self._follow_moves)

    def choose_and_open(self) -> None:
        start = self.window.workspace.project.runs_folder
        if chosen := QFileDialog.getExistingDirectory(self.window, "Open a Run", str(start)):
            self.open(Path(chosen))

    def open(self, path: Path) -> None:
        self.window.run_task(
            f"Opening {path.name}",
            lambda _: ListedRun.read(RunFolder.open(path)),
            self._show_opened,
        )

    def resume(self, entry: ListedRun) -> None:
        self.training.start(self.training.gate.resuming_job(entry.folder))

    def train_longer(self, entry: ListedRun) -> None:
        done = entry.folder.record.max_iter
        question = f"It has trained for {done:,} iterations. How many more?"
        more, is_given = QInputDialog.getInt(
            self.window, "Train Longer", question, max(done, 1), 1, _MOST_ITERATIONS - done
        )
        if is_given:
            try:
                entry.folder.lengthen(more)
            except NetbrewError as error:
                self.window.notify(error)
                return
            self.resume(entry)

    def describe(self, entry: ListedRun) -> None:
        dialog = RunNoteDialog(self.window, entry.folder)
        dialog.accepted.connect(self.library.changed)
        dialog.open()

    def branch(self, entry: ListedRun, snapshot: StoredSnapshot) -> None:
        self.training.start(self.training.gate.branching_job(entry.folder, snapshot))

    def use(self, entry: ListedRun, snapshot: StoredSnapshot) -> bool:
        """Makes the snapshot the current model."""
        try:
            plan = entry.folder.plan()
            net = plan_nets(plan.solver, plan.net)[0].definition
            files.require(snapshot.weights, None, "snapshot")
        except NetbrewError as error:
            self.window.notify(error)
            return False
        title = f"{entry.folder.name} at {snapshot.iteration:,}"
        allowed = self.training.python_allowed(net, False)
        self.training.set_model(
            Model(net, snapshot.weights, title=title, solver=plan.solver, allow_python=allowed)
        )
        return True

    def use_best(self, entry: ListedRun) -> None:
        """Or the last, of a run that was never tested."""
        best = entry.folder.record.best
        found = (each for each in entry.snapshots if best and each.iteration == best.iteration)
        self.use(entry, next(found, entry.snapshots[-1]))

    def inspect(self, entry: ListedRun, snapshot: StoredSnapshot) -> None:
        if self.use(entry, snapshot):
            self.window.set_mode(Mode.INSPECT)

    def save_weights(self, entry: ListedRun, snapshot: StoredSnapshot) -> None:
        name = snapshot.weights.name.replace("snapshot", entry.folder.name, 1)
        chosen, _ = QFileDialog.getSaveFileName(
            self.window, "Save Weights", str(last_folder() / name)
        )
        if chosen:
            self.window.run_task("Saving weights", lambda _: _copy(snapshot.weights, Path(chosen)))

    def edit(self, entry: ListedRun) -> None:
        """Puts the run's net and solver in the editor, as unsaved copies."""
        try:
            project = Project.open(entry.folder.path)
        except NetbrewError as error:
            self.window.notify(error)
            return
        if self.project.may_discard():
            self.window.workspace.open(project)
            self.library.show_only(self.library.add(entry))

    def delete(self, entries: list[ListedRun]) -> None:
        what = (
            f'the run "{entries[0].folder.name}"' if len(entries) == 1 else f"{len(entries)} runs"
        )
        question = f"Delete {what}, with all curves and snapshots? This cannot be undone."
        if not confirm(self.window, "Delete Runs", question, "Delete"):
            return
        for entry in entries:
            try:
                self.library.delete(entry)
            except NetbrewError as error:
                self.window.notify(error)
        model = self.training.model
        if model is not None and model.file is not None and not model.file.exists():
            self.training.return_to_run()

    def fill_run_menu(self, menu: QMenu, entries: list[ListedRun]) -> None:
        if len(entries) == 1:
            entry = entries[0]
            resume = menu.addAction("&Resume", partial(self.resume, entry))
            resume.setEnabled(entry.folder.resumable and not self.training.active)
            longer = menu.addAction("Train &Longer…", partial(self.train_longer, entry))
            longer.setEnabled(entry.folder.record.status == "finished" and not self.training.active)
            if len(sweep := [each.folder for each in self.library.sweep_of(entry)]) > 1:
                rest = menu.addAction("&Go On with Its Sweep", partial(self.sweeps.train, sweep))
                rest.setEnabled(any(run.resumable for run in sweep))
            menu.addAction("Re&name or Add a Note…\tF2", partial(self.describe, entry))
            self.fill_snapshots_menu(menu.addMenu("&Snapshots"), entry)
            menu.addAction("Show &Only These Curves", partial(self.library.show_only, entry))
            menu.addAction("&Edit Its Net and Solver", partial(self.edit, entry))
            url = QUrl.fromLocalFile(entry.folder.path)
            menu.addAction("Open Its &Folder", partial(QDesktopServices.openUrl, url))
            menu.addSeparator()
        delete = menu.addAction("&Delete…", partial(self.delete, entries))
        delete.setEnabled(all(entry.folder.record.status != RUNNING for entry in entries))

    def fill_snapshots_menu(self, menu: QMenu, entry: ListedRun) -> None:
        best = entry.folder.record.best
        menu.setEnabled(bool(entry.snapshots))
        for snapshot in reversed(entry.snapshots):
            is_best = best is not None and best.iteration == snapshot.iteration
            title = f"Iteration {snapshot.iteration:,}{' (best)' if is_best else ''}"
            self.fill_snapshot_menu(menu.addMenu(title), entry, snapshot)

    def fill_snapshot_menu(self, menu: QMenu, entry: ListedRun, snapshot: StoredSnapshot) -> None:
        inspect = f"&Inspect the Net at Iteration {snapshot.iteration:,}"
        menu.addAction(inspect, partial(self.inspect, entry, snapshot))
        menu.addAction(
            "&Use for Evaluation, Prediction and Export", partial(self.use, entry, snapshot)
        )
        branch = menu.addAction(
            "&Branch a New Run from Here", partial(self.branch, entry, snapshot)
        )
        branch.setEnabled(not self.training.active)
        menu.addAction("&Save the Weights As…", partial(self.save_weights, entry, snapshot))

    def _show_opened(self, entry: ListedRun) -> None:
        if not self.window.workspace.net.text.strip():
            self.edit(entry)
        entry.is_guest = True
        entry = self.library.add(entry)
        self.library.show_only(entry)
        self.window.set_mode(Mode.TRAIN)
        self.window.show_panel("curves")
        if entry.snapshots and not self.training.active:
            self.use_best(entry)
        if entry.folder.resumable:
            self._offer_resume(entry)
        elif entry.folder.record.net_name != self.window.workspace.definition.header.name:
            offers = {"Edit Its Net": partial(self.edit, entry)}
            self.window.notify(f'The run "{entry.folder.name}" is of another net.', offers=offers)

    def _take_in_runs(self) -> None:
        """A run that was in progress when its project was first saved follows it now."""
        project = self.window.workspace.project
        if project.path is not None and project.draft.exists():
            try:
                project.take_in_runs()
            except NetbrewError as error:
                self.window.notify(error)
            self.window.workspace.runs_moved.emit()

    def _follow_moves(self) -> None:
        moved, waiting = self.window.workspace.project.moved_runs, self.training.waiting
        for index, job in enumerate(list(waiting)):
            if isinstance(job.source, RunFolder) and job.source.path in moved:
                with suppress(NetbrewError):  # the run reports it when its turn comes
                    folder = RunFolder.open(moved[job.source.path])
                    waiting[index] = Job(folder.plan(job.plan.allow_python), folder)

    def _offer_resume(self, entry: ListedRun) -> None:
        record, sweep = entry.folder.record, [e.folder for e in self.library.sweep_of(entry)]
        if record.sweep:
            left = sum(run.resumable for run in sweep)
            self.window.notify(
                f"A sweep has {left} of its {len(sweep)} runs left to train.",
                offers={"Go On": partial(self.sweeps.train, sweep)},
            )
            return
        verb = "stopped" if record.status == "stopped" else "was cut short"
        self.window.notify(
            f'The run "{entry.folder.name}" {verb} at iteration {record.iteration:,} of '
            f"{record.max_iter:,}.",
            offers={"Resume": partial(self.resume, entry)},
        )


def _copy(source: Path, target: Path) -> None:
    with files.replacing(target) as scratch:
        shutil.copyfile(source, scratch)
