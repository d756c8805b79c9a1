"""The runs that the window knows of, and which of them are on show."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QColor

from netbrew.errors import NetbrewError
from netbrew.sweep.summary import Group, grouped
from netbrew.training import events
from netbrew.training.comparison import Setting, read_settings
from netbrew.training.events import Event
from netbrew.training.folder import RunFolder, StoredSnapshot
from netbrew.training.metrics import LOSS, Curves, RowMaker, read_curves
from netbrew.training.run_json import CRASHED, QUEUED, RUNNING
from netbrew.util import home
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets.background import Latest, Task, start_task
from netbrew_app.widgets.theme import theme

_POLL_MS = 1500  # for runs that the command line, a cluster or another window trains


@dataclass(eq=False)
class ListedRun:
    folder: RunFolder
    settings: dict[Setting, str] = field(default_factory=dict)
    snapshots: list[StoredSnapshot] = field(default_factory=list)
    curves: Curves | None = None  # read when first shown
    shown: bool = False
    pinned: bool = False  # shown by the user's choice, so a new run does not replace it
    is_guest: bool = False  # opened from outside the project
    hue: int | None = None  # the theme's series, where that is not by its own number

    @classmethod
    def read(cls, folder: RunFolder, with_curves: bool = False) -> ListedRun:
        entry = cls(folder, read_settings(folder), folder.snapshots())
        is_behind = folder.record.status in (RUNNING, CRASHED)
        if with_curves or folder.record.status == CRASHED:
            entry.curves = folder.curves()
            # The curves are written more often than the record.
            if is_behind and (loss := entry.curves.get(("train", LOSS))):
                folder.record.iteration = int(loss.iterations[-1]) + 1
                folder.record.seconds = float(loss.seconds[-1])
        return entry


def colour_of(entry: ListedRun) -> QColor:
    return theme.series(entry.folder.number - 1 if entry.hue is None else entry.hue)


def colour_of_tests(entry: ListedRun, alone: bool) -> QColor:
    return theme.series(1) if alone else colour_of(entry)


class Library(QObject):
    changed = Signal()  # which runs there are, which are shown, or their marks
    grew = Signal()  # the run in progress has new points
    crash_found = Signal(object)

    def __init__(self, window: MainWindow, training: TrainingController) -> None:
        super().__init__(window)
        self.entries: list[ListedRun] = []
        self.unreadable: list[NetbrewError] = []
        self.live: ListedRun | None = None  # listed only while its own project is open
        self._window, self._training = window, training
        self._place: Path | None = None
        self._is_first_scan = False
        self._row_maker = RowMaker()
        self._scans = Latest(self)
        self._scans.failed.connect(window.notify)
        self._poll = QTimer(self, singleShot=True, interval=_POLL_MS)
        self._poll.timeout.connect(self.rescan)
        self.changed.connect(self._colour)  # before any panel hears of it
        training.started.connect(self._on_started)
        training.events.connect(self._on_events)
        window.workspace.loaded.connect(self._on_loaded)
        window.workspace.analysed.connect(self._follow_place)
        window.workspace.runs_moved.connect(self._follow_moves)

    @property
    def shown(self) -> list[ListedRun]:
        return [entry for entry in self.entries if entry.shown and entry.curves is not None]

    def groups(self) -> list[tuple[Group, list[ListedRun]]]:
        """A sweep's runs by their settings, and each other run alone."""
        entries = {entry.folder.path: entry for entry in self.entries}
        groups = grouped(entry.folder for entry in self.entries)
        return [(group, [entries[run.path] for run in group.runs]) for group in groups]

    def _colour(self) -> None:
        """By number, so that it outlasts a restart, and alike for the seeds of one setting. A run
        that is shown alone trades for the first colour, as its tests have the second."""
        for _, entries in self.groups():
            for entry in entries:
                entry.hue = entries[0].folder.number - 1
        if len(self.shown) == 1:
            (alone,) = self.shown
            for entry in self.entries:
                entry.hue = alone.hue if entry.hue == 0 else entry.hue
            alone.hue = 0

    def find(self, path: Path) -> ListedRun | None:
        return next((entry for entry in self.entries if entry.folder.path == path), None)

    def add(self, entry: ListedRun) -> ListedRun:
        """Gives the entry that the folder already has, if it has one."""
        if known := self.find(entry.folder.path):
            return known
        self.entries.append(entry)
        self.entries.sort(key=lambda each: (each.folder.record.created, each.folder.number))
        return entry

    def set_shown(self, entry: ListedRun, shown: bool, pin: bool = True) -> None:
        entry.shown, entry.pinned = shown, shown and pin
        if shown and entry.curves is None:
            self._in_background(entry.folder.curves, partial(self._take_curves, entry))
        self.changed.emit()

    def show_only(self, *entries: ListedRun) -> None:
        for other in self.entries:
            other.shown = other.pinned = False
        for entry in entries:
            self.set_shown(entry, True, pin=False)

    def delete(self, entry: ListedRun) -> None:
        entry.folder.delete()
        self.entries.remove(entry)
        self.changed.emit()

    def rescan(self) -> None:
        """Takes in what has been run elsewhere meanwhile. Only what has changed is read again."""
        project = self._window.workspace.project
        known = {entry.folder.path: replace(entry.folder.record) for entry in self.entries}
        drawn = {entry.folder.path for entry in self.entries if entry.shown}
        own = self.live and self.live.folder.path

        def scan(task: Task) -> _Scan:
            found = _Scan()
            for run in project.runs(found.unreadable):
                task.checkpoint()
                found.paths.add(run.path)
                is_changed = known.get(run.path) != run.record or run.record.status == RUNNING
                if is_changed and run.path != own:
                    try:
                        found.fresh.append(ListedRun.read(run, run.path in drawn))
                    except NetbrewError as error:
                        found.unreadable.append(error)
            return found

        self._scans.request(scan, self._take)

    def _take_curves(self, entry: ListedRun, curves: Curves) -> None:
        if entry.curves is None:
            entry.curves = curves
            self.changed.emit()

    def _on_loaded(self) -> None:
        self.entries, self.unreadable, self._place = [], [], None
        self._is_first_scan = True
        self.changed.emit()
        self._follow_place()

    def _follow_place(self) -> None:
        place = self._window.workspace.project.runs_folder
        if place != self._place:
            self._place = place
            self.rescan()

    def _follow_moves(self) -> None:
        moved = self._window.workspace.project.moved_runs
        for entry in self.entries:
            if entry.folder.path in moved and entry is not self.live:
                with suppress(NetbrewError):  # the scan reports it
                    entry.folder = RunFolder.open(moved[entry.folder.path])
                    entry.snapshots, entry.is_guest = entry.folder.snapshots(), False
        self.changed.emit()
        self.rescan()

    def _take(self, found: _Scan) -> None:
        self.unreadable = found.unreadable
        self.entries = [
            entry
            for entry in self.entries
            if entry.folder.path in found.paths or entry.is_guest or entry is self.live
        ]
        if self.live is not None and self.live.folder.path in found.paths:
            self.add(self.live)
        for fresh in found.fresh:
            if not fresh.folder.path.exists():  # deleted while it was being read
                continue
            known = self.add(fresh)
            if known is not fresh and known is not self.live:
                known.folder, known.snapshots = fresh.folder, fresh.snapshots
                known.settings, known.curves = fresh.settings, fresh.curves
                if known.shown and known.curves is None:
                    self.set_shown(known, True, known.pinned)
        others = (entry for entry in self.entries if entry is not self.live)
        if any(entry.folder.record.status == RUNNING for entry in others):
            self._poll.start()
        if self._is_first_scan:
            self._is_first_scan = False
            self._show_latest()
        self.changed.emit()

    def _show_latest(self) -> None:
        """A project opens with its latest run shown, or all of its latest sweep."""
        begun = [entry for entry in self.entries if entry.folder.record.status != QUEUED]
        if not begun or any(entry.shown for entry in self.entries):
            return
        latest = self.sweep_of(begun[-1])
        self.show_only(*latest)
        cut_short = (CRASHED, QUEUED)
        if left := [entry for entry in latest if entry.folder.record.status in cut_short]:
            self.crash_found.emit(left[0])

    def sweep_of(self, entry: ListedRun) -> list[ListedRun]:
        """The runs of its sweep, or itself alone."""
        sweep = entry.folder.record.sweep
        return [each for each in self.entries if each.folder.record.sweep == sweep != ""] or [entry]

    def _on_started(self, event: events.Started) -> None:
        worker, folder = self._training.worker, self._training.folder
        assert worker is not None and folder is not None
        if not folder.record.sweep and not worker.job.origin:
            for other in self.entries:
                other.shown = other.pinned
        self._row_maker = RowMaker(worker.recorder.row_maker.earlier_seconds)
        entry = self.live = self.find(folder.path) or ListedRun(folder)
        if folder.path.parent in (self._place, home.runs_folder()):
            self.add(entry)
        entry.folder, entry.shown, entry.curves = folder, True, Curves()
        entry.snapshots = folder.snapshots()
        self._in_background(partial(read_settings, folder), partial(self._take_settings, entry))
        if isinstance(worker.job.source, RunFolder) and event.iteration:
            earlier = partial(read_curves, folder.metrics_file, event.iteration)
            self._in_background(earlier, partial(self._take_earlier, entry, entry.curves))
        self.changed.emit()

    def _take_settings(self, entry: ListedRun, settings: dict[Setting, str]) -> None:
        entry.settings = settings
        self.changed.emit()

    def _take_earlier(self, entry: ListedRun, since: Curves, earlier: Curves) -> None:
        if entry.curves is since:
            earlier.continue_with(since)
            entry.curves = earlier
            self.changed.emit()

    def _on_events(self, batch: list[Event]) -> None:
        entry = self.live
        if entry is None or entry.curves is None:
            return
        entry.curves.add(row for event in batch for row in self._row_maker.rows(event))
        if isinstance(batch[-1], events.Ended):
            self.live = None
        if any(
            isinstance(e, events.Snapshotted | events.RateChanged | events.Ended) for e in batch
        ):
            entry.snapshots = entry.folder.snapshots()
            self.changed.emit()
        else:
            self.grew.emit()

    def _in_background(self, work: Callable[[], Any], done: Callable[[Any], None]) -> None:
        start_task(self, lambda _: work(), done, self._window.notify)


@dataclass
class _Scan:
    paths: set[Path] = field(default_factory=set)
    fresh: list[ListedRun] = field(default_factory=list)
    unreadable: list[NetbrewError] = field(default_factory=list)
