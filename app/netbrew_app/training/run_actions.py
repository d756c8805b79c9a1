"""What can be done with a stored run or one of its snapshots."""

from __future__ import annotations

import shutil
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QMenu

from netbrew.analysis.solver_nets import plan_nets
from netbrew.errors import NetbrewError
from netbrew.model.model import Model
from netbrew.project.project import Project
from netbrew.training.folder import StoredSnapshot
from netbrew.training.run_json import RUNNING
from netbrew.util import files
from netbrew_app.project.controller import ProjectController
from netbrew_app.project.saving import last_folder
from netbrew_app.shell.window import MainWindow, Mode
from netbrew_app.training.controller import TrainingController
from netbrew_app.training.library import Entry, Library
from netbrew_app.widgets.dialogs import confirm


class RunActions(QObject):
    def __init__(
        self, window: MainWindow, project: ProjectController, training: TrainingController
    ) -> None:
        super().__init__(window)
        self.window, self.project, self.training = window, project, training
        self.library = Library(window, training)
        self.library.crash_found.connect(self._offer_resume)
        training.run_opened.connect(self.open)

    def choose_and_open(self) -> None:
        start = self.window.workspace.project.runs_folder
        if chosen := QFileDialog.getExistingDirectory(self.window, "Open a Run", str(start)):
            self.open(Path(chosen))

    def open(self, path: Path) -> None:
        self.window.run_task(f"Opening {path.name}", lambda _: Entry.read(path), self._show_opened)

    def resume(self, entry: Entry) -> None:
        self.training.start(self.training.gate.resuming_job(entry.folder))

    def branch(self, entry: Entry, snapshot: StoredSnapshot) -> None:
        self.training.start(self.training.gate.branching_job(entry.folder, snapshot))

    def use(self, entry: Entry, snapshot: StoredSnapshot) -> bool:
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

    def use_best(self, entry: Entry) -> None:
        """Or the last, of a run that was never tested."""
        best = entry.folder.record.best
        found = (each for each in entry.snapshots if best and each.iteration == best.iteration)
        self.use(entry, next(found, entry.snapshots[-1]))

    def inspect(self, entry: Entry, snapshot: StoredSnapshot) -> None:
        if self.use(entry, snapshot):
            self.window.set_mode(Mode.INSPECT)

    def save_weights(self, entry: Entry, snapshot: StoredSnapshot) -> None:
        name = snapshot.weights.name.replace("snapshot", entry.folder.name, 1)
        chosen, _ = QFileDialog.getSaveFileName(
            self.window, "Save Weights", str(last_folder() / name)
        )
        if chosen:
            self.window.run_task("Saving weights", lambda _: _copy(snapshot.weights, Path(chosen)))

    def edit(self, entry: Entry) -> None:
        """Puts the run's net and solver in the editor, as unsaved copies."""
        try:
            project = Project.open(entry.folder.path)
        except NetbrewError as error:
            self.window.notify(error)
            return
        if self.project.may_discard():
            self.window.workspace.open(project)
            self.library.show_only(self.library.add(entry))

    def delete(self, entries: list[Entry]) -> None:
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

    def fill_run_menu(self, menu: QMenu, entries: list[Entry]) -> None:
        if len(entries) == 1:
            entry = entries[0]
            resume = menu.addAction("&Resume", partial(self.resume, entry))
            resume.setEnabled(entry.folder.resumable and not self.training.active)
            self.fill_snapshots_menu(menu.addMenu("&Snapshots"), entry)
            menu.addAction("Show &Only These Curves", partial(self.library.show_only, entry))
            menu.addAction("&Edit Its Net and Solver", partial(self.edit, entry))
            url = QUrl.fromLocalFile(entry.folder.path)
            menu.addAction("Open Its &Folder", partial(QDesktopServices.openUrl, url))
            menu.addSeparator()
        delete = menu.addAction("&Delete…", partial(self.delete, entries))
        delete.setEnabled(all(entry.folder.record.status != RUNNING for entry in entries))

    def fill_snapshots_menu(self, menu: QMenu, entry: Entry) -> None:
        best = entry.folder.record.best
        menu.setEnabled(bool(entry.snapshots))
        for snapshot in reversed(entry.snapshots):
            is_best = best is not None and best.iteration == snapshot.iteration
            title = f"Iteration {snapshot.iteration:,}{' (best)' if is_best else ''}"
            self.fill_snapshot_menu(menu.addMenu(title), entry, snapshot)

    def fill_snapshot_menu(self, menu: QMenu, entry: Entry, snapshot: StoredSnapshot) -> None:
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

    def _show_opened(self, entry: Entry) -> None:
        if not self.window.workspace.net.text.strip():
            self.edit(entry)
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

    def _offer_resume(self, entry: Entry) -> None:
        record = entry.folder.record
        verb = "stopped" if record.status == "stopped" else "was cut short"
        self.window.notify(
            f'The run "{entry.folder.name}" {verb} at iteration {record.iteration:,} of '
            f"{record.max_iter:,}.",
            offers={"Resume": partial(self.resume, entry)},
        )


def _copy(source: Path, target: Path) -> None:
    with files.replacing(target) as scratch:
        shutil.copyfile(source, scratch)
