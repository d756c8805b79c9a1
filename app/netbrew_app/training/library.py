"""The runs that the window knows of, and which of them are on show."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor

from netbrew.errors import NetbrewError
from netbrew.training import events
from netbrew.training.comparison import Setting, read_settings
from netbrew.training.events import Event
from netbrew.training.folder import RunFolder, StoredSnapshot, find_runs
from netbrew.training.metrics import Curves, RowMaker, read_curves
from netbrew.training.run_json import CRASHED, RUNNING
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets.background import start_task
from netbrew_app.widgets.theme import theme


@dataclass(eq=False)
class Entry:
    folder: RunFolder
    settings: dict[Setting, str] = field(default_factory=dict)
    snapshots: list[StoredSnapshot] = field(default_factory=list)
    curves: Curves | None = None  # read when first shown
    shown: bool = False
    pinned: bool = False  # shown by the user's choice, so a new run does not replace it

    @classmethod
    def read(cls, path: Path) -> Entry:
        folder = RunFolder.open(path)
        entry = cls(folder, read_settings(folder), folder.snapshots())
        if folder.record.status == CRASHED:  # the curves are written more often than the record
            entry.curves = folder.curves()
            if loss := entry.curves.get(("train", "loss")):
                folder.record.iteration = int(loss.iterations[-1]) + 1
                folder.record.seconds = float(loss.seconds[-1])
        return entry


def colour_of(entry: Entry) -> QColor:
    """By the run's number, so it is the same whatever else is shown, and after a restart."""
    return theme.series(entry.folder.number - 1)


def colour_of_tests(entry: Entry, alone: bool) -> QColor:
    """Among several runs, colour tells the run. With one, it is free to tell the phase."""
    return theme.series(entry.folder.number) if alone else colour_of(entry)


class Library(QObject):
    changed = Signal()  # which runs there are, which are shown, or their marks
    grew = Signal()  # the run in progress has new points
    crash_found = Signal(object)

    def __init__(self, window: MainWindow, training: TrainingController) -> None:
        super().__init__(window)
        self.entries: list[Entry] = []
        self.unreadable: list[NetbrewError] = []
        self.live: Entry | None = None
        self._window, self._training = window, training
        self._place: Path | None = None
        self._row_maker = RowMaker()
        self._in_sweep = False
        training.started.connect(self._on_started)
        training.events.connect(self._on_events)
        window.workspace.loaded.connect(self._on_loaded)
        window.workspace.analysed.connect(self._scan)

    @property
    def shown(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.shown and entry.curves is not None]

    def find(self, path: Path) -> Entry | None:
        return next((entry for entry in self.entries if entry.folder.path == path), None)

    def add(self, entry: Entry) -> Entry:
        """Gives the entry that the folder already has, if it has one."""
        if known := self.find(entry.folder.path):
            return known
        self.entries.append(entry)
        self.entries.sort(key=lambda each: (each.folder.record.created, each.folder.number))
        return entry

    def set_shown(self, entry: Entry, shown: bool, pin: bool = True) -> None:
        entry.shown, entry.pinned = shown, shown and pin
        if shown and entry.curves is None:
            self._in_background(entry.folder.curves, partial(self._take_curves, entry))
        self.changed.emit()

    def show_only(self, entry: Entry) -> None:
        for other in self.entries:
            other.shown = other.pinned = False
        self.set_shown(entry, True, pin=False)

    def delete(self, entry: Entry) -> None:
        entry.folder.delete()
        self.entries.remove(entry)
        self.changed.emit()

    def rescan(self) -> None:
        """Takes in what the command line or another window has run meanwhile."""
        if self._place is not None:
            self._in_background(partial(_read_all, self._place), partial(self._take, self._place))

    def _take_curves(self, entry: Entry, curves: Curves) -> None:
        if entry.curves is None:
            entry.curves = curves
            self.changed.emit()

    def _on_loaded(self) -> None:
        self.entries = [self.live] if self.live else []
        self._place = None
        self.changed.emit()
        self._scan()

    def _scan(self) -> None:
        place = self._window.workspace.project.runs_folder
        if place != self._place:
            self._place = place
            self._in_background(partial(_read_all, place), partial(self._take_first, place))

    def _take_first(self, place: Path, found: list[Entry | NetbrewError]) -> None:
        """A project opens with its latest run on show."""
        self._take(place, found)
        name = self._window.workspace.definition.header.name
        own = [entry for entry in self.entries if entry.folder.record.net_name == name]
        if own and place == self._place and not any(entry.shown for entry in self.entries):
            self.set_shown(own[-1], True, pin=False)
            if own[-1].folder.record.status == CRASHED:
                self.crash_found.emit(own[-1])

    def _take(self, place: Path, found: list[Entry | NetbrewError]) -> None:
        if place != self._place:
            return
        self.unreadable = [each for each in found if isinstance(each, NetbrewError)]
        for fresh in (each for each in found if isinstance(each, Entry)):
            if not fresh.folder.path.exists():  # deleted while it was being read
                continue
            known = self.add(fresh)
            if (
                known is not fresh
                and known is not self.live
                and known.folder.record.status == RUNNING
            ):
                known.folder, known.snapshots, known.curves = fresh.folder, fresh.snapshots, None
                self.set_shown(known, known.shown, known.pinned)
        self.changed.emit()

    def _on_started(self, event: events.Started) -> None:
        worker, folder = self._training.worker, self._training.folder
        assert worker is not None and folder is not None
        if not self._in_sweep and not worker.job.origin:
            for other in self.entries:
                other.shown = other.pinned
        self._in_sweep = bool(self._training.waiting)
        self._row_maker = RowMaker(worker.recorder.row_maker.earlier_seconds)
        entry = self.live = self.add(Entry(folder))
        entry.folder, entry.shown, entry.curves = folder, True, Curves()
        entry.snapshots = folder.snapshots()
        self._in_background(partial(read_settings, folder), partial(self._take_settings, entry))
        if isinstance(worker.job.source, RunFolder) and event.iteration:
            earlier = partial(read_curves, folder.metrics_file, event.iteration)
            self._in_background(earlier, partial(self._take_earlier, entry, entry.curves))
        self.changed.emit()

    def _take_settings(self, entry: Entry, settings: dict[Setting, str]) -> None:
        entry.settings = settings
        self.changed.emit()

    def _take_earlier(self, entry: Entry, since: Curves, earlier: Curves) -> None:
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
            self._in_sweep = bool(self._training.waiting)
        if any(
            isinstance(e, events.Snapshotted | events.RateChanged | events.Ended) for e in batch
        ):
            entry.snapshots = entry.folder.snapshots()
            self.changed.emit()
        else:
            self.grew.emit()

    def _in_background(self, work: Callable[[], Any], done: Callable[[Any], None]) -> None:
        start_task(self, lambda _: work(), done, self._window.notify)


def _read_all(place: Path) -> list[Entry | NetbrewError]:
    found: list[Entry | NetbrewError] = []
    for path in find_runs(place):
        try:
            found.append(Entry.read(path))
        except NetbrewError as error:
            found.append(error)
    return found
