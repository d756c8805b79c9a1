"""Writes the workspace to its files, asking before anything on disk would be lost."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog

from netbrew.blob import Shape
from netbrew.errors import Fix, NetbrewError
from netbrew.project.project import Positions, Project, named_net, relative_path, same_file
from netbrew.project.relocation import paths_left_behind, point_solver_at
from netbrew.project.sidecar import write_sidecar
from netbrew.prototxt.document import Document
from netbrew_app.project.disk import DiskWatcher
from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets import settings
from netbrew_app.widgets.dialogs import confirm


class State(NamedTuple):
    net: str
    solver: str
    positions: Positions
    sample_shape: Shape | None

    @classmethod
    def of(cls, project: Project) -> State:
        return cls(
            project.net.text, project.solver.text, dict(project.positions), project.sample_shape
        )


def last_folder() -> Path:
    return Path(settings.get("project/folder", "") or Path.home())


class Saver(QObject):
    saved = Signal()

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.watcher = DiskWatcher(self)
        self._window, self._workspace = window, window.workspace
        self._on_disk: State | None = State.of(self.project)

    @property
    def project(self) -> Project:
        space = self._workspace
        return Project(space.net, space.solver, space.positions, space.sample_shape)

    @property
    def is_modified(self) -> bool:
        return State.of(self.project) != self._on_disk

    def mark_saved(self) -> None:
        self._on_disk = State.of(self.project)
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
        return self._write(project.net.path, project.solver.path or self._new_solver_path())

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
        project, path = self.project, path.absolute()
        agreed = path if may_replace else None
        if project.is_only_solver:
            return self._write(None, path, agreed)
        if project.solver.path and (project.net.path is None or same_file(path, project.net.path)):
            return self._write(path, project.solver.path, agreed)
        return self._write(path, self._new_solver_path(path), agreed)

    def _new_solver_path(self, net: Path | None = None) -> Path | None:
        """None for the solver that was lent to somebody's lone net and never touched."""
        project = self.project
        net = net or project.net.path
        is_lent = project.net.path is not None and project.solver.path is None
        if net is None or not project.solver.text.strip():
            return None
        if is_lent and not self.has_edits(project.solver):
            return None
        return net.with_name(f"{net.stem}_solver{net.suffix}")

    def _write(
        self, net_path: Path | None, solver_path: Path | None, agreed: Path | None = None
    ) -> bool:
        net, solver = self._workspace.net, self._workspace.solver
        old_net = net.path
        targets = [(doc, to) for doc, to in ((net, net_path), (solver, solver_path)) if to]
        for document, path in targets:
            if path != agreed and self.watcher.differs(path):
                is_ours = path == document.path
                fact = "has been changed by another program" if is_ours else "exists already"
                if not confirm(
                    self._window, "Save", f'"{path.name}" {fact}. Replace it?', "Replace"
                ):
                    return False
        try:
            if net_path is not None:
                self._write_document(net, net_path)
            if solver_path is not None:
                self._write_solver(solver_path, net_path)
            write_sidecar(self.project)
        except NetbrewError as error:
            self._window.notify(error, offers={"Save As…": self.save_as})
            return False
        finally:
            self._workspace.reanalyse()
        self.mark_saved()
        self.saved.emit()
        if old_net is not None and old_net != net.path:
            self._offer_full_paths(old_net.parent)
        return True

    def _write_solver(self, path: Path, net_path: Path | None) -> None:
        solver = self._workspace.solver
        is_linked = path == solver.path and same_file(named_net(solver), net_path)
        # The window trains this net with this solver, so the saved files must say the same.
        if net_path is not None and not is_linked:
            with self._workspace.edit("Point the Solver at the Net"):
                point_solver_at(solver, relative_path(net_path, path.parent))
        self._write_document(solver, path)

    def _write_document(self, document: Document, path: Path) -> None:
        """A file that would not change is left alone, so a read-only one is no obstacle."""
        is_current = path == document.path and path.exists() and not self.watcher.differs(path)
        if self.has_edits(document) or not is_current:
            document.save(path)
        self.watcher.remember(path, document.to_bytes())

    def _offer_full_paths(self, old_folder: Path) -> None:
        space = self._workspace
        if changes := paths_left_behind(space.definition, old_folder):

            def apply() -> None:
                with space.attempt("Use Full Paths"):
                    space.net.apply(Fix("Use full paths", changes))

            self._window.notify(
                "Saved. The net names its data by relative paths, which lead nowhere from the new "
                "folder.",
                "warning",
                {"Use Full Paths": apply},
            )
