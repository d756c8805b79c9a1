"""Starts and steers runs for the window."""

from __future__ import annotations

import enum
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from netbrew.errors import Fix, NetbrewError, Problem
from netbrew.model.model import Model
from netbrew.project.project import Project
from netbrew.prototxt.definition import NetDefinition
from netbrew.solver.solver import Solver
from netbrew.training import commands
from netbrew.training.commands import Command, Stride
from netbrew.training.events import Ended, Event, Noted, Outcome, Paused, Resumed, Started
from netbrew.training.folder import RunFolder
from netbrew.training.job import Job
from netbrew.training.live_weights import live_weights
from netbrew.training.pace import Pace
from netbrew.training.watching import Watcher
from netbrew_app.shell.window import MainWindow
from netbrew_app.training import preferences
from netbrew_app.training.current_model import CurrentModel
from netbrew_app.training.preflight import Gate
from netbrew_app.training.worker import RunThread
from netbrew_app.widgets.dialogs import ask, confirm


class State(enum.Enum):
    IDLE = enum.auto()
    STARTING = enum.auto()
    RUNNING = enum.auto()
    PAUSED = enum.auto()
    STOPPING = enum.auto()


class TrainingController(QObject):
    state_changed = Signal(object)
    events = Signal(list)  # all of them, about ten times a second
    requested = Signal()  # the user has started a run, rather than the queue
    started = Signal(object)
    paused = Signal(object)
    resumed = Signal()
    ended = Signal(object)
    model_changed = Signal()
    run_opened = Signal(Path)
    weights_opened = Signal(Path)

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.state = State.IDLE
        self.pace = Pace()
        self.gate = Gate(window)
        self.current = CurrentModel(window, self.gate)
        self.waiting: deque[Job] = deque()  # the rest of a sweep
        self.worker: RunThread | None = None
        self._window = window
        self._live_model: Model | None = None
        self._project = window.workspace.project  # the one that asked for the run
        self._queued_by: dict[int, Project] = {}  # by the id of each waiting job
        self._watchers: list[Watcher] = []
        self._breakpoints = commands.SetBreakpoints()
        self.current.changed.connect(self._on_model_changed)
        window.workspace.loaded.connect(self._on_loaded)
        window.add_close_guard(self._may_close)
        window.closing.connect(self._release)

    @property
    def active(self) -> bool:
        return self.state is not State.IDLE

    @property
    def is_elsewhere(self) -> bool:
        """Whether the latest run is of another project than the open one."""
        own, shown = self._project, self._window.workspace.project
        is_same = own.draft == shown.draft or (own.path is not None and own.path == shown.path)
        return self.worker is not None and not is_same

    @property
    def is_active_here(self) -> bool:
        return self.active and not self.is_elsewhere

    @property
    def shows_hints(self) -> bool:
        """In the project that the latest run is of."""
        return self._project.shows_hints

    @property
    def project_name(self) -> str:
        """Of the project that the latest run is of."""
        return self._project.name

    @property
    def model(self) -> Model | None:
        return self.current.model

    @property
    def has_solver(self) -> bool:
        return self._live_model is not None

    @property
    def folder(self) -> RunFolder | None:
        """Of the run in progress, or the one that ended last."""
        return self.worker.recorder.folder if self.worker else None

    # Steering

    def train(self) -> None:
        """Goes on with a paused run, or else trains what is in the editor."""
        if self.active and self.is_elsewhere:
            self._train_after_the_other()
        elif self.state is State.PAUSED:
            self.send(commands.Resume())
        elif not self.active:
            self.start(self.gate.editor_job())

    def _train_after_the_other(self) -> None:
        question = f'The project "{self.project_name}" has a run in progress.'
        choices = {"Stop It and Train": True, "Train When It Ends": False}
        stops = ask(self._window, "Train", question, choices)
        if stops is not None and (job := self.gate.editor_job()) is not None:
            self.stop() if stops else self.send(commands.Resume())
            self.start(job)

    def start(self, job: Job | None, first: Iterable[Command] = ()) -> None:
        """Queues the job if a run is in progress."""
        if job is None:
            return
        if self.active:
            self.start_all([job])
        else:
            self._launch(job, first)
            self.requested.emit()

    def _launch(self, job: Job, first: Iterable[Command] = ()) -> None:
        self._release()
        self._project = self._queued_by.pop(id(job), self._window.workspace.project)
        resumed = job.source.record.threads if isinstance(job.source, RunFolder) else 0
        worker = RunThread(job, preferences.kept_snapshots(), preferences.threads(resumed), self)
        self.worker, self.pace = worker, Pace()
        for watcher in self._watchers:
            worker.run.add_watcher(watcher)
        for command in (self._breakpoints, *first):
            worker.run.send(command)
        worker.delivered.connect(self._receive)
        self._set_state(State.STARTING)
        worker.start()

    def start_all(self, jobs: Iterable[Job]) -> None:
        """One after another, with their curves shown together."""
        cleared = [self.gate.cleared(job) for job in jobs]
        self.waiting.extend(job for job in cleared if job is not None)
        self._queued_by |= {id(job): self._window.workspace.project for job in cleared if job}
        if self.waiting and not self.active:
            self.start(self.waiting.popleft())
        self.state_changed.emit(self.state)

    def pause(self) -> None:
        self.send(commands.Pause())

    def stop(self) -> None:
        """With a snapshot. The rest of a sweep is dropped."""
        self.waiting.clear()
        self._queued_by.clear()
        if self.active:
            self.send(commands.Stop())
            self._set_state(State.STOPPING)

    def advance(self, stride: Stride) -> None:
        if self.active:
            self.send(commands.Advance(stride))
        else:
            self.start(self.gate.editor_job(), [commands.Advance(stride)])

    def send(self, command: Command) -> None:
        if self.worker is not None and self.active:
            self.worker.run.send(command)

    def set_breakpoints(self, layers: Iterable[str], non_finite: bool = False) -> None:
        self._breakpoints = commands.SetBreakpoints(frozenset(layers), non_finite)
        self.send(self._breakpoints)

    # Looking

    def add_watcher(self, watcher: Watcher) -> None:
        self._watchers.append(watcher)
        if self.worker is not None:
            self.worker.run.add_watcher(watcher)

    def call(self, function: Callable[[Solver], Any]) -> Future[Any]:
        """Runs on the run's thread, also after its end. Cancelled if there is no solver."""
        if self.worker is not None:
            return self.worker.call(function)
        future: Future[Any] = Future()
        future.cancel()
        return future

    def python_allowed(self, net: NetDefinition, ask: bool = True) -> bool:
        return self.gate.python_allowed(net, ask)

    def set_model(self, model: Model | None) -> None:
        self.current.pick(model)

    def return_to_run(self) -> None:
        """From weights that the user picked to the run in progress, or else to the best."""
        self.current.go_back()

    def open_run(self, folder: Path) -> None:
        self.run_opened.emit(folder)

    def open_weights(self, path: Path) -> None:
        self.weights_opened.emit(path)

    # Following the run

    def _receive(self, batch: list[Event]) -> None:
        for event in batch:
            self.pace.follow(event)
            if isinstance(event, Started):
                self._on_started(event)
        if not self._project.shows_hints:
            batch = [event for event in batch if not isinstance(event, Noted)]
        if batch:
            self.events.emit(batch)
        for event in batch:
            if isinstance(event, Paused) and self.state is not State.STOPPING:
                self._set_state(State.PAUSED)
                if not self.is_elsewhere:
                    self.paused.emit(event)
            elif isinstance(event, Resumed):
                self._set_state(State.RUNNING)
                self.resumed.emit()
            elif isinstance(event, Ended):
                self._on_ended(event)

    def _on_started(self, event: Started) -> None:
        assert self.worker is not None and self.folder is not None and event.net is not None
        plan = self.worker.job.plan
        self._live_model = Model(
            event.net,
            partial(live_weights, self.worker.call, self.folder.name),
            title=self.folder.name,
            solver=plan.solver,
            allow_python=plan.allow_python,
        )
        self._set_state(State.RUNNING)
        self.started.emit(event)
        if not self.is_elsewhere:
            self.current.run_started(self._live_model)

    def _on_ended(self, event: Ended) -> None:
        live, folder = self._live_model, self.folder
        self._set_state(State.IDLE)
        if live is not None and folder is not None and not self.is_elsewhere:
            self.current.run_ended(live, folder, event)
        self.ended.emit(event)
        if event.problems:
            self._report(event)
        if self.waiting and not self.active:
            self._launch(self.waiting.popleft())

    def _report(self, event: Ended) -> None:
        cure, offers = event.problems[0].fix, {}
        is_divergence = event.outcome is Outcome.DIVERGED
        if is_divergence and not self._project.shows_hints:
            self._window.notify(f"Training diverged at iteration {event.iteration:,}.", "error")
            return
        is_swept = self.folder is not None and self.folder.record.sweep
        if is_divergence and cure is not None and not self.is_elsewhere and not is_swept:
            offers[f"{cure.title} and Retry"] = partial(self._retry, cure)
        error = NetbrewError(map(_without_repeated_place, event.problems))
        self._window.notify(error, offers=offers)

    def _retry(self, cure: Fix) -> None:
        space, net = self._window.workspace, self.worker and self.worker.job.plan.net
        is_edited = not net or net.text != space.net.text
        if is_edited and any(change.layer_index is not None for change in cure.changes):
            self._window.notify("The net has changed since that run. Train it as it is now.")
            return
        with space.attempt(cure.title):
            for change in cure.changes:
                document = space.solver if change.layer_index is None else space.net
                document.set_field(change.layer_index, change.field, change.value)
        self.train()

    def _set_state(self, state: State) -> None:
        if state is not self.state and (self.state is not State.STOPPING or state is State.IDLE):
            self.state = state
            self.state_changed.emit(state)

    def _on_model_changed(self) -> None:
        if self.worker is not None:
            self.worker.recorder.in_use = self.model.file if self.model else None
        self.model_changed.emit()

    def _on_loaded(self) -> None:
        if not self.active:
            self._release()
        if self._live_model is not None and not self.is_elsewhere:
            self.current.run_started(self._live_model)
        else:
            self.current.find_best()
        self.state_changed.emit(self.state)

    def _may_close(self) -> bool:
        if self.state in (State.IDLE, State.STOPPING):
            return True
        question = (
            f"Training is at iteration {self.pace.iteration:,} of {self.pace.max_iter:,}. "
            "It will stop with a snapshot, and you can resume it from the Runs panel."
        )
        return confirm(self._window, "Stop Training?", question, "Stop and Close")

    def _release(self) -> None:
        worker, self.worker, self._live_model = self.worker, None, None
        if worker is not None:
            worker.close()
            worker.deleteLater()
        self.current.run_closed()


def _without_repeated_place(problem: Problem) -> Problem:
    is_named = problem.file is None and f'"{problem.layer}"' in problem.message
    return replace(problem, layer=None) if is_named else problem
