"""Writes the workspace to its files, asking before anything on disk would be lost."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QEventLoop, QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QProgressDialog

from netbrew.blob import Shape
from netbrew.diagram.annotations import Annotations
from netbrew.errors import NetbrewError
from netbrew.project.project import Project
from netbrew.project.sidecar import Positions
from netbrew.prototxt.document import Document
from netbrew.util.wording import format_bytes
from netbrew_app.project.disk import DiskWatcher
from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets import settings
from netbrew_app.widgets.background import Task, start_task
from netbrew_app.widgets.dialogs import confirm

_SILENT_MS = 400
_COPYING = "Copying the data and runs into the project"


class SavedContent(NamedTuple):
    net: str
    solver: str
    positions: Positions
    sample_shape: Shape | None
    annotations: Annotations

    @classmethod
    def of(cls, project: Project) -> SavedContent:
        return cls(
            project.net.text,
            project.solver.text,
            dict(project.positions),
            project.sample_shape,
            project.annotations,
        )


def last_folder() -> Path:
    return Path(settings.get("project/folder", "") or Path.home())


class Saver(QObject):
    saved = Signal()

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.watcher = DiskWatcher(self)
        self._window, self._workspace = window, window.workspace
        self._on_disk: SavedContent | None = SavedContent.of(self.project)

    @property
    def project(self) -> Project:
        return self._workspace.project

    @property
    def is_modified(self) -> bool:
        return SavedContent.of(self.project) != self._on_disk

    def mark_saved(self) -> None:
        self._on_disk = SavedContent.of(self.project)
        self.watcher.forget_all()
        for document in (self._workspace.net, self._workspace.solver):
            if document.path is not None:
                self.watcher.remember(document.path, document.to_bytes())

    def mark_unsaved(self) -> None:
        """For work that no file holds, whatever is undone."""
        self._on_disk = None

    @contextmanager
    def keeping_solver_edits(self) -> Iterator[None]:
        """Around loading another net beside the same solver, which would count as saved."""
        path, before = self._workspace.solver.path, self._on_disk
        content = self.watcher.content_of(path)
        yield
        if before is None or self._on_disk is None:
            self._on_disk = None
        else:
            self._on_disk = self._on_disk._replace(solver=before.solver)
        if path is not None and content is not None:
            self.watcher.remember(path, content)

    def mark_reloaded(self, document: Document) -> None:
        assert document.path is not None
        self.watcher.remember(document.path, document.to_bytes())
        if self._on_disk is not None and document is self._workspace.net:
            self._on_disk = self._on_disk._replace(net=document.text)
        elif self._on_disk is not None:
            self._on_disk = self._on_disk._replace(solver=document.text)

    def has_edits(self, document: Document) -> bool:
        known = self._on_disk
        is_net = document is self._workspace.net
        return known is None or document.text != (known.net if is_net else known.solver)

    def save(self) -> bool:
        """False if the user cancelled or the files could not be written."""
        project = self.project
        if project.net.path is None and not project.is_only_solver:
            return self.save_as()
        return self._write(None)

    def save_as(self) -> bool:
        project = self.project
        name = re.sub(r"\W+", "_", self._workspace.definition.header.name).strip("_").lower()
        start = project.path or last_folder() / f"{name[:60] or 'net'}.prototxt"
        title = "Save Solver As" if project.is_only_solver else "Save Net As"
        chosen, _ = QFileDialog.getSaveFileName(
            self._window, title, str(start), "Prototxt (*.prototxt);;All files (*)"
        )
        if not chosen:
            return False
        path = Path(chosen)
        if not path.suffix:  # the dialog asked about another name than this one
            return self.save_to(path.with_suffix(".prototxt"), may_replace=False)
        return self.save_to(path)

    def save_to(self, path: Path, *, may_replace: bool = True) -> bool:
        """Saves the net as `path`, and its solver beside it."""
        return self._write(path.absolute(), may_replace)

    def _write(self, to: Path | None, may_replace: bool = False) -> bool:
        project = self.project
        net_path, solver_path = project.files_for(to)
        is_lent = project.net.path is not None and project.solver.path is None
        if is_lent and not self.has_edits(project.solver):
            solver_path = None  # somebody's lone net gets no solver that they never touched
        for document, path in ((project.net, net_path), (project.solver, solver_path)):
            if path and not (may_replace and path == to) and self.watcher.differs(path):
                is_ours = path == document.path
                fact = "has been changed by another program" if is_ours else "exists already"
                if not confirm(
                    self._window, "Save", f'"{path.name}" {fact}. Replace it?', "Replace"
                ):
                    return False
        if not self._gather(net_path, solver_path):
            return False
        failure, moved = None, len(project.moved_runs)
        with self._workspace.edit("Point the Files at Their New Place"):
            try:
                project.save_files(net_path, solver_path)
            except NetbrewError as error:
                failure = error  # the edit stands, since one of the files may have been written
        self._workspace.reanalyse()
        if len(project.moved_runs) > moved:
            self._workspace.runs_moved.emit()
        if failure is not None:
            self._remember_written()
            self._refuse(failure)
            return False
        self.mark_saved()
        self.saved.emit()
        if project.warnings and to is not None:
            self._window.notify("\n".join(["Saved.", *project.warnings[:3]]), "warning")
        return True

    def _gather(self, net: Path | None, solver: Path | None) -> bool:
        """Copies data and runs in the background, behind a dialog if that takes a while."""
        project, loop = self.project, QEventLoop()
        outcome: list[object] = []

        def work(task: Task) -> None:
            project.gather(net, solver, task.report)

        task = start_task(self, work, outcome.append, self._refuse)
        if not task.is_running:  # the window is closing, and `save_files` copies too
            return True
        task.ended.connect(loop.quit)
        QTimer.singleShot(_SILENT_MS, loop, loop.quit)
        loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        if task.is_running:
            dialog = QProgressDialog(f"{_COPYING}…", "Cancel", 0, 0, self._window)
            dialog.setWindowTitle("Save")
            dialog.canceled.connect(task.cancel)
            task.progressed.connect(
                lambda done, *_: dialog.setLabelText(f"{_COPYING}: {format_bytes(done)}")
            )
            waiting = QEventLoop()
            task.ended.connect(waiting.quit)
            dialog.setModal(True)
            dialog.show()
            waiting.exec()
            dialog.hide()
            dialog.deleteLater()
        return bool(outcome)

    def _refuse(self, error: NetbrewError) -> None:
        self._window.notify(error, offers={"Save As…": self.save_as})

    def _remember_written(self) -> None:
        """So that our own half of a failed save does not pass for another program's change."""
        for document in (self._workspace.net, self._workspace.solver):
            with suppress(OSError, NetbrewError):
                if document.path and document.path.read_bytes() == document.to_bytes():
                    self.watcher.remember(document.path, document.to_bytes())
