"""Trains a sweep's runs, in the window's own queue or on a cluster."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from netbrew.errors import NetbrewError
from netbrew.sweep.grid import unfinished
from netbrew.sweep.summary import best_group, grouped
from netbrew.training.folder import RunFolder
from netbrew.training.job import Job
from netbrew.util.wording import plural
from netbrew_app.shell.window import MainWindow, Mode
from netbrew_app.training import preferences
from netbrew_app.training.controller import TrainingController
from netbrew_app.training.library import Library, ListedRun
from netbrew_app.widgets.background import Task


class Sweeps(QObject):
    _cluster_changed = Signal()

    def __init__(self, window: MainWindow, training: TrainingController, library: Library) -> None:
        super().__init__(window)
        self.window, self._training, self._library = window, training, library
        self._on_cluster: set[Path] = set()
        self._cluster_changed.connect(library.rescan)
        training.ended.connect(self._run_ended)

    def is_under_way(self, run: RunFolder) -> bool:
        """Whether it will get its turn without being asked for again."""
        sources = (job.source for job in self._training.waiting)
        waiting = (source.path for source in sources if isinstance(source, RunFolder))
        return run.path in self._on_cluster or run.path in waiting

    def train(self, runs: Sequence[RunFolder], address: str = "") -> None:
        """Shows all of them, and trains those that are left."""
        self._library.show_only(*(self._library.add(ListedRun(run)) for run in runs))
        self._library.rescan()
        self.window.set_mode(Mode.TRAIN)
        for panel in ("runs", "curves"):
            self.window.show_panel(panel)
        try:
            left = [run for run in unfinished(runs) if not self.is_under_way(run)]
            first = self._training.gate.cleared(Job(left[0].plan(), left[0])) if left else None
            if not left:
                self.window.notify("These runs have all been trained, or are under way, already.")
            elif first is not None and address:
                self._send(left, address, first.plan.allow_python)
            elif first is not None:
                self._training.start_all([Job(run.plan(), run) for run in left])
        except NetbrewError as error:
            self.window.notify(error)

    def _send(self, runs: list[RunFolder], address: str, allow_python: bool) -> None:
        from netbrew.sweep.cluster import Status, connect, train_on_cluster

        threads = preferences.threads(0) or 1

        def work(task: Task) -> NetbrewError | None:
            def show(status: Status) -> None:
                workers = plural(status.workers, "worker")
                task.report(status.done, status.total, workers if status.workers else "no worker")
                if status.changed:
                    self._cluster_changed.emit()

            try:
                with closing(connect(address)) as client:
                    train_on_cluster(client, runs, show, threads=threads, allow_python=allow_python)
            except NetbrewError as error:
                return error
            return None

        paths = {run.path for run in runs}
        self._on_cluster |= paths
        task = self.window.run_task("Sweep", work, partial(self._cluster_ended, runs, address))
        task.ended.connect(lambda: self._on_cluster.difference_update(paths))
        task.ended.connect(self._library.rescan)

    def _cluster_ended(
        self, runs: list[RunFolder], address: str, error: NetbrewError | None
    ) -> None:
        if error is None:
            self._announce(runs[0].record.sweep)
            return
        offers = {
            "Try Again": partial(self.train, runs, address),
            "Train on This Computer": partial(self.train, runs),
        }
        self.window.notify(error, offers=offers)

    def _run_ended(self) -> None:
        folder = self._training.folder
        is_last = folder is not None and not folder.resumable and not self._training.waiting
        if folder is not None and is_last:
            self._announce(folder.record.sweep)

    def _announce(self, sweep: str) -> None:
        runs = [run for run in self.window.workspace.project.runs() if run.record.sweep == sweep]
        if sweep and (best := best_group(grouped(runs))):
            self.window.notify(f"The sweep has ended. Best: {best.label}, with {best.describe()}.")
