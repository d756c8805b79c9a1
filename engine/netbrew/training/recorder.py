"""Keeps a run's folder up to date from its events."""

from __future__ import annotations

import math
import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from netbrew.errors import NetbrewError, Problem
from netbrew.jit import thread_count
from netbrew.training import commands, events, run_json
from netbrew.training.copies import Sources
from netbrew.training.events import Event, Outcome, Started
from netbrew.training.folder import RunFolder, stamp_of
from netbrew.training.metrics import LOSS, MetricsWriter, Row, RowMaker, cut_back
from netbrew.training.run import Run
from netbrew.training.run_json import (
    QUEUED,
    RUNNING,
    Best,
    Process,
    RateChange,
    Record,
    in_progress,
)
from netbrew.util.files import reason

_SAVE_SECONDS = 5.0
_SNAPSHOT_SECONDS = 120.0  # the most training that a crash can cost


class Recorder:
    """`source` is what a new folder is made from, or the folder of the run being resumed.

    With `keep`, snapshots go into the folder, which holds the best and that many others. Without,
    they go where the solver says.
    """

    def __init__(
        self, run: Run, source: Sources | RunFolder, keep: int | None = None, origin: str = ""
    ) -> None:
        self.folder: RunFolder | None = None  # from `Started` on, so a refused run leaves nothing
        self.in_use: Path | None = None  # a snapshot's caffemodel that must not be pruned
        self.row_maker = RowMaker()
        self._run, self._source, self._keep, self._origin = run, source, keep, origin
        self._writer: MetricsWriter | None = None
        self._accuracies: tuple[str, ...] = ()
        self._saved = self._snapshotted = time.monotonic()
        self._warned = False

    def events(self) -> Generator[Event, None, None]:
        """The run's events, and warnings about the folder."""
        try:
            for event in self._run.events():
                trouble = None
                try:
                    self._note(event)
                except NetbrewError as error:
                    if self.folder is None and self._keep is not None:  # nowhere for snapshots
                        yield events.Ended(Outcome.FAILED, 0, problems=error.problems)
                        return
                    trouble = error
                trouble = trouble or (self._writer.failure if self._writer else None)
                if trouble is not None and not self._warned:
                    self._warned = True
                    yield events.Noted(replace(trouble.problems[0], severity="warning"))
                yield event
        finally:
            if self.folder is not None and self.folder.record.status == RUNNING:
                with suppress(NetbrewError):
                    fault = Problem("error", "An unexpected error ended the run.")
                    self._end(self.folder, Outcome.FAILED, (fault,))

    def _note(self, event: Event) -> None:
        if isinstance(event, Started):
            self._start(event)
        source = self._source
        if isinstance(source, RunFolder) and source.record.status == QUEUED:
            if isinstance(event, events.Ended):  # it could not even start
                self._end(source, event.outcome, event.problems)
            return
        folder, writer = self.folder, self._writer
        if folder is None or writer is None:
            return
        record, now = folder.record, time.monotonic()
        rows = self.row_maker.rows(event)
        writer.add(rows)
        match event:
            case events.Iterated():
                record.iteration, record.seconds = event.iteration + 1, rows[0].seconds
                if self._keep is not None and now - self._snapshotted > _SNAPSHOT_SECONDS:
                    self._snapshotted = now
                    self._run.send(commands.Snapshot())
                if now - self._saved < _SAVE_SECONDS:
                    return
            case events.Tested(net_index=0) if event.iteration > 0:
                self._keep_if_best(folder, rows)
            case events.Snapshotted():
                self._snapshotted = now
                writer.flush()  # so that a run resumed from here has no gap in its curves
                if self._keep is not None:
                    folder.prune(self._keep, self.in_use)
                else:
                    record.outside_snapshots[str(event.state.absolute())] = stamp_of(event.state)
            case events.RateChanged(iteration, rate, scale):
                earlier = [each for each in record.rate_changes if each.iteration < iteration]
                record.rate_changes = [*earlier, RateChange(iteration, rate, scale)]
            case events.Ended():
                record.seconds = self.row_maker.earlier_seconds + event.seconds
                self._end(folder, event.outcome, event.problems)
                return
            case _:
                return
        self._saved = now
        folder.save()

    def _start(self, event: Started) -> None:
        self._accuracies = event.accuracies
        if isinstance(self._source, RunFolder):
            folder = self._reopen(self._source, event)
        else:
            folder = RunFolder.create(self._source, self._new_record(event))
        if self._keep is not None:
            self._run.snapshot_prefix = folder.snapshot_folder / "snapshot"
            if event.iteration > 0 and folder is not self._source:
                self._run.send(commands.Snapshot())  # a branch must outlive the run it came from
        in_progress.add(folder.path.resolve())
        self.folder, self._writer = folder, MetricsWriter(folder.metrics_file)

    def _new_record(self, event: Started) -> Record:
        plan = self._run.plan
        return Record(
            created=run_json.now(),
            net_name=event.net_name,
            net_file=str(event.net.path.absolute()) if event.net and event.net.path else "",
            origin=self._origin,
            seed=event.seed,
            threads=thread_count(),
            iteration=event.iteration,
            max_iter=event.max_iter,
            batch_size=event.batch_size,
            epoch_size=event.epoch_size or 0,
            weights=[str(path.absolute()) for path in plan.weights],
            start_state="" if plan.resume is None else str(plan.resume.absolute()),
            process=Process.current(),
        )

    def _reopen(self, folder: RunFolder, event: Started) -> RunFolder:
        iteration = event.iteration
        try:
            self.row_maker.earlier_seconds = cut_back(folder.metrics_file, iteration)
            for scratch in folder.path.rglob(".*.part"):  # left by a crash in mid-write
                scratch.unlink()
        except OSError as error:
            message = f"The run cannot be resumed: {reason(error)}. Check its permissions."
            raise NetbrewError(message, file=folder.path) from error
        record = replace(folder.record, status=RUNNING, message="", process=Process.current())
        record.iteration, record.max_iter, record.worker = iteration, event.max_iter, ""
        record.batch_size, record.epoch_size = event.batch_size, event.epoch_size or 0
        record.threads = record.threads or thread_count()
        if record.best is not None and record.best.iteration > iteration:
            record.best = None  # its snapshot was lost, and the test will come round again
        record.write(folder.path / "run.json")
        folder.record = record
        return folder

    def _keep_if_best(self, folder: RunFolder, rows: list[Row]) -> None:
        record = folder.record
        scores = {row.name: row for row in rows if math.isfinite(row.value)}
        row = next((scores[name] for name in (*self._accuracies, LOSS) if name in scores), None)
        if row is None:
            return
        sign = -1 if row.name == LOSS else 1
        # Of equal scores the later counts, since a small test set is soon answered in full.
        if record.best is None or sign * row.value >= sign * record.best.value:
            earlier, record.best = record.best, Best(row.name, row.value, row.iteration)
            if self._keep is not None:
                self._run.send(commands.Snapshot())
            elif self._run.solver is not None:  # a snapshot would be one that Caffe does not write
                self._run.solver.net.save(folder.best_weights_file(row.iteration))
                folder.save()
                if earlier is not None:
                    with suppress(OSError):
                        folder.best_weights_file(earlier.iteration).unlink()

    def _end(self, folder: RunFolder, outcome: Outcome, problems: tuple[Problem, ...]) -> None:
        if self._writer is not None:
            self._writer.close()
        if self._keep is not None:
            folder.prune(self._keep, self.in_use)
        in_progress.discard(folder.path.resolve())
        folder.record.status, folder.record.process = outcome.value, None
        named = outcome is Outcome.DIVERGED  # such a message names its layer itself
        folder.record.message = "\n".join(each.message if named else str(each) for each in problems)
        folder.save()
