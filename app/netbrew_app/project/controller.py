"""Puts projects in the window, and guards unsaved work against closing, crashes and the disk."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog

from netbrew.errors import NetbrewError
from netbrew.project.archive import is_archive, unpacked
from netbrew.project.opening import texts_in
from netbrew.project.project import Project
from netbrew.project.templates import empty_project, from_template
from netbrew.prototxt.document import Document
from netbrew.util.files import full_path
from netbrew_app.project.lone_solver import LoneSolver
from netbrew_app.project.recovery import Orphan, RecoveryFile, latest_orphan
from netbrew_app.project.saving import Saver, last_folder
from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets import settings
from netbrew_app.widgets.dialogs import ask

TEXT_SUFFIXES = (".prototxt", ".pbtxt", ".pt", ".proto")
_FILTERS = (
    "Nets, solvers, weights and runs (*.prototxt *.pbtxt *.pt *.caffemodel *.h5 run.json *.netbrew "
    "*.onnx);;"
    "All files (*)"
)
_MOST_RECENT = 10
_AUTOSAVE_DELAY_MS = 500
_QUICK_TO_OPEN = 300_000  # bytes; a larger file is read in the background


class ProjectController(QObject):
    run_opened = Signal(Path)
    weights_opened = Signal(Path)
    onnx_opened = Signal(Path)

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.saver = Saver(window)
        self._window, self._workspace = window, window.workspace
        self._lone_solver = LoneSolver(window, self.saver)
        self._recovery = RecoveryFile()
        self._has_warned_of_autosave = False
        self._autosave_timer = QTimer(self, singleShot=True, interval=_AUTOSAVE_DELAY_MS)
        self._autosave_timer.timeout.connect(self.autosave)
        self._workspace.loaded.connect(self._on_loaded)
        self._workspace.changed.connect(self._on_change)
        self._workspace.analysed.connect(self._on_change)
        self.saver.saved.connect(self._on_saved)
        self.saver.watcher.changed.connect(self._on_disk_change)
        self.saver.watcher.removed.connect(self._on_disk_removal)
        window.add_close_guard(self.may_discard)
        window.add_drop_handler(self._take_drop)
        window.closing.connect(self._close)

    def new(self, template: str | None = None) -> None:
        self._replace(empty_project if template is None else partial(from_template, template))

    def restore_last(self) -> None:
        """The project that was open when the window last closed, or else a template."""
        last = settings.get("project/last", "")
        if os.path.exists(last):  # noqa: PTH110 (it never raises)
            self._open_project(Path(last))
        if not (self._workspace.net.text or self._workspace.solver.text):
            complaint = self._window.banner.message
            self.new("lenet")
            if complaint:
                self._window.notify(complaint, "warning")

    def note_as_last(self) -> None:
        """An unsaved project counts once it has a run to be opened from."""
        if (address := self._workspace.project.address) is not None:
            settings.put("project/last", str(address))
            if self._workspace.project.path is None:
                self._list_as_recent(address)

    def choose_and_open(self, folder: Path | None = None) -> None:
        start = str(folder or last_folder())
        chosen, _ = QFileDialog.getOpenFileName(self._window, "Open", start, _FILTERS)
        if chosen:
            self.open(Path(chosen))

    def open(self, path: Path) -> None:
        """A net, a solver, weights, ONNX, a packed project, or a project's or run's folder."""
        path = full_path(path)
        if path.name == "run.json" or (path / "run.json").exists():
            self.run_opened.emit(path if path.is_dir() else path.parent)
        elif not path.is_dir() and (".caffemodel" in path.suffixes or path.suffix.lower() == ".h5"):
            self.weights_opened.emit(path)
        elif is_archive(path):
            self._window.run_task(
                f"Unpacking {path.name}", lambda task: unpacked(path, task.report), self.open
            )
        elif path.suffix.lower() == ".onnx" and not path.is_dir():
            self.onnx_opened.emit(path)
        else:
            self._open_project(path)

    def _open_project(self, path: Path) -> None:
        if path.is_file() and path.stat().st_size > _QUICK_TO_OPEN:
            self._window.run_task(
                f"Opening {path.name}",
                lambda _: Project.open(path),
                lambda project: self._replace(lambda: project, path),
            )
        else:
            self._replace(partial(Project.open, path), path)

    def may_discard(self) -> bool:
        """Asks about unsaved work, if there is any."""
        if not self.saver.is_modified:
            return True
        question = f'Save the changes to "{self._workspace.project.name}"?'
        saves = ask(self._window, "Unsaved Changes", question, {"Save": True, "Discard": False})
        return self.saver.save() if saves else saves is not None

    @staticmethod
    def recent() -> list[Path]:
        stored: list[object] = settings.get("project/recent", [])
        return [Path(each) for each in stored if isinstance(each, str)]

    def autosave(self) -> None:
        self._autosave_timer.stop()
        if not self.saver.is_modified:
            self._recovery.discard()
            return
        try:
            self._recovery.write(self.saver.project)
        except NetbrewError as error:
            if not self._has_warned_of_autosave:
                self._window.notify(f"Autosave is not working, so save often. {error}", "warning")
            self._has_warned_of_autosave = True

    def offer_recovery(self) -> bool:
        """Whether there was any work to offer."""
        orphan = latest_orphan()
        if orphan is not None:
            name = orphan.project.name
            self._window.notify(
                f'Netbrew ended on {orphan.when:%d %B at %H:%M} with unsaved changes to "{name}".',
                "warning",
                {"Recover": partial(self._recover, orphan), "Discard": orphan.discard},
            )
        return orphan is not None

    def _recover(self, orphan: Orphan) -> None:
        if self._replace(lambda: orphan.project):
            self.saver.mark_unsaved()
            self.saver.watcher.forget_all()
            for document in (orphan.project.net, orphan.project.solver):
                self.saver.watcher.accept(document.path, unless_after=orphan.when)
            self._on_change()
            self.autosave()
            if self._recovery.path.exists():
                orphan.discard()

    def _replace(self, make: Callable[[], Project], path: Path | None = None) -> bool:
        if not self.may_discard():
            return False
        try:
            project = make()
        except NetbrewError as error:
            self._window.notify(error)
            return False
        self._window.banner.dismiss()
        self._workspace.open(project)
        if path is not None:
            self._remember(path)
        if project.warnings:
            self._window.notify("\n".join(project.warnings), "warning")
        elif project.is_only_solver:
            self._lone_solver.explain()
        return True

    def _take_drop(self, paths: list[Path]) -> bool:
        path = paths[0]
        is_run = (path / "run.json").is_file() or path.name == "run.json"
        is_project = path.is_dir() and bool(texts_in(path))
        taken = (
            is_run
            or is_project
            or path.suffix.lower() in (*TEXT_SUFFIXES, ".onnx")
            or is_archive(path)
            or ".caffemodel" in path.suffixes
        )
        if taken:
            self.open(path)
        return taken

    def _on_loaded(self) -> None:
        self.saver.mark_saved()
        self.note_as_last()

    def _on_saved(self) -> None:
        if (path := self.saver.project.path) is not None:
            self._remember(path)
        self.note_as_last()
        self._on_change()
        self.autosave()

    def _on_change(self) -> None:
        name, path = self._workspace.project.name, self.saver.project.path
        shown = f"{name} ({path.name})" if path and path.name != name else name
        self._window.setWindowTitle(f"{shown.replace('[*]', '[*][*]')}[*] — Netbrew")
        self._window.setWindowModified(self.saver.is_modified)
        if not self._autosave_timer.isActive():  # not restarted, so steady typing is saved too
            self._autosave_timer.start()

    def _on_disk_change(self, path: Path) -> None:
        space = self._workspace
        document = space.net if path == space.net.path else space.solver
        if self.saver.has_edits(document):
            self._window.notify(
                f'"{path.name}" was changed by another program, and you have changed it here too.',
                "warning",
                {"Reload": partial(self._reload, document, path), "Keep Mine": lambda: None},
            )
        else:
            self._reload(document, path)

    def _reload(self, document: Document, path: Path) -> None:
        try:
            fresh = Document.open(path)
        except NetbrewError as error:
            self._window.notify(error)
            return
        with self._workspace.edit(f"Reload {path.name}"):
            document.text, document.encoding = fresh.text, fresh.encoding
        self.saver.mark_reloaded(document)
        self._on_change()
        self._window.notify(f'"{path.name}" changed on disk and was reloaded. Undo takes it back.')

    def _on_disk_removal(self, path: Path) -> None:
        self.saver.mark_unsaved()
        self._on_change()
        message = f'"{path.name}" is no longer on disk. Its text is still here.'
        self._window.notify(message, "warning", {"Save": self.saver.save})

    def _remember(self, path: Path) -> None:
        self._list_as_recent(path)
        if (folder := self._workspace.project.folder) is not None:
            settings.put("project/folder", str(folder))

    def _list_as_recent(self, path: Path) -> None:
        """Saving empties the folder of an unsaved project's runs, which then leaves the list."""
        draft = self._workspace.project.draft
        kept = [each for each in self.recent() if each != draft]
        paths = list(dict.fromkeys([path, *kept]))[:_MOST_RECENT]
        settings.put("project/recent", [str(each) for each in paths])

    def _close(self) -> None:
        self._autosave_timer.stop()
        self.saver.watcher.forget_all()
        self._recovery.discard()
