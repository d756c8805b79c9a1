"""Decides which pass of which net the inspector shows, and fetches captures of it."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from netbrew.errors import NetbrewError
from netbrew.inspection.capture import Capture, Request
from netbrew.inspection.first_pass import first_pass
from netbrew.inspection.overrides import Overrides
from netbrew.inspection.pass_record import PassRecord
from netbrew.inspection.recording import CaptureWatcher, Throttle
from netbrew.inspection.replay import Replayer
from netbrew.inspection.wiring import find
from netbrew.proto.caffe_pb2 import TEST
from netbrew.prototxt.definition import NetDefinition
from netbrew.solver.solver import Step
from netbrew_app.shell.workspace import Workspace
from netbrew_app.training.controller import State, TrainingController
from netbrew_app.widgets.background import Latest

_DELAY = 300  # ms to wait for a run's next capture, or for typing to end


class Session(QObject):
    """The pass is the run's latest, or else one of the current model, or of the edited net."""

    changed = Signal()  # `capture` or `error`
    _posted = Signal()

    def __init__(self, workspace: Workspace, training: TrainingController, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace, self.training = workspace, training
        self.worker = Latest(self)
        self.replayer = Replayer(self.worker.checkpoint)  # for the worker's jobs only
        self.watcher = CaptureWatcher(self._post)
        self.capture: Capture | None = None
        self.is_outdated = False  # `capture` is of another net, until its successor arrives
        self.error: NetbrewError | None = None
        self.request = Request()
        self.given: Overrides | None = None
        self.prefers_edited = False
        self._watching = self._held = False
        self._unread: list[Capture] = []
        self._from_run: Capture | None = None
        self._idle_record: PassRecord | None = None  # of a net that is not running
        self._progress: Step | None = None
        self._replay_throttle = Throttle(0.0, share=0.08)
        self._timer = QTimer(self, singleShot=True, interval=_DELAY)
        self._timer.timeout.connect(self._refresh)
        self._posted.connect(self._receive, Qt.ConnectionType.QueuedConnection)
        training.add_watcher(self.watcher)
        training.started.connect(self._run_started)
        training.model_changed.connect(self._model_changed)
        training.state_changed.connect(self._state_changed)
        workspace.analysed.connect(self._edited)
        workspace.loaded.connect(self._start_afresh)

    # What is shown

    @property
    def shows_edited(self) -> bool:
        model = self.training.model
        has_nothing = model is None or (model.live and self._from_run is None)
        return self.prefers_edited or (has_nothing and not self.training.is_active_here)

    @property
    def shows_run(self) -> bool:
        training = self.training
        is_runs = training.model is None or training.model.live
        is_runs |= training.current.is_in_solver and self._from_run is not None
        return is_runs and not self.shows_edited

    @property
    def definition(self) -> NetDefinition:
        model = self.training.model
        return self.workspace.definition if self.shows_edited or model is None else model.net

    @property
    def is_live(self) -> bool:
        return self.shows_run and self.training.state is State.RUNNING and not self._held

    @property
    def record(self) -> PassRecord | None:
        """The pass to inspect, without any pinned or typed values."""
        if not self.shows_run:
            return self._idle_record
        return None if self._from_run is None else self._from_run.record

    # Choices

    def set_watching(self, watching: bool) -> None:
        """While nobody looks, only a run's thumbnails are kept up."""
        if watching != self._watching:
            self._watching = watching
            self._ask_anew()

    def set_request(self, request: Request) -> None:
        if request != self.request:
            self.request = request
            self._ask_anew()

    def set_held(self, held: bool) -> None:
        """A held capture stays while newer ones arrive."""
        if held != self._held:
            self._held = held
            self.worker.cancel("capture")
            self._refresh()

    def hold(self, capture: Capture) -> None:
        """Shows another layer of the pass that is held."""
        self.request = self.watcher.request = capture.request
        self._held = True
        self.worker.cancel("capture")
        self._show(capture)

    def give(self, given: Overrides | None) -> None:
        if given is not self.given:
            self.given, self._progress = given, None
            self._refresh()

    def prefer_edited(self, edited: bool) -> None:
        self.prefers_edited = edited
        self.reload()

    def replay_up_to(self, progress: Step | None) -> None:
        self._progress = progress
        self._refresh()

    @property
    def progress(self) -> Step | None:
        """Where stepping through a replay has come to."""
        return self._progress

    def reload(self) -> None:
        self.worker.cancel("record", "capture")
        self._idle_record = self._progress = self.error = None
        self.is_outdated = True
        self._refresh()

    # Events

    def _post(self, capture: Capture) -> None:
        """On the run's thread."""
        self._unread[:] = [capture]
        self._posted.emit()

    def _receive(self) -> None:
        if not self._unread:
            return
        self._from_run = self._unread.pop()
        rests = self.training.state is not State.RUNNING
        keeping_up = self._replay_throttle.due and not self.worker.has("capture")
        if self.shows_run and (rests or keeping_up or self._run_has_it()):
            self._refresh()

    def _run_started(self) -> None:
        if not self.training.is_elsewhere:
            self.prefers_edited, self._progress = False, None
        self.watcher.throttle.hurry()

    def _model_changed(self) -> None:
        if not self.training.has_solver:
            self._from_run = None
        self.prefer_edited(False)

    def _state_changed(self, state: State) -> None:
        if self.training.is_elsewhere:
            return
        if state is State.STARTING:
            self._unread.clear()
            self._from_run, self.prefers_edited, self._progress = None, False, None
            self._free_memory()
        if state is not State.RUNNING:
            self._refresh()

    def _edited(self) -> None:
        if self.shows_edited:
            self.worker.cancel("record", "capture")
            self._idle_record = self._progress = None
            self.is_outdated = True
            self._timer.start()

    def _start_afresh(self) -> None:
        self.given = self.capture = None
        self.changed.emit()  # so that the last project's thumbnails go at once
        self.request = Request()
        if not self.training.active:
            self._free_memory()
        self.prefer_edited(False)

    def _free_memory(self) -> None:
        self.watcher.forget()
        self.worker.request(lambda _: self.replayer.forget(), lambda _: None, kind="forget")

    # Fetching

    def _ask_anew(self) -> None:
        self.watcher.request = self.request if self._watching else Request()
        self.watcher.throttle.hurry()
        if self.is_live and self.given is None:
            self._timer.start()
        else:
            self._refresh()

    def _run_has_it(self) -> bool:
        capture = self._from_run
        if capture is None or not self.shows_run:
            return False
        if not self._watching:
            return True
        if self.given is not None or (self._progress is not None and not capture.is_unrecorded):
            return False
        found = self.request.layer is None or capture.layer is not None
        return capture.is_unrecorded or (capture.request == self.request and found)

    def _refresh(self) -> None:
        self._timer.stop()
        record = self.record
        if self._held:
            self.changed.emit()
        elif self._from_run is not None and self._run_has_it():
            self.worker.cancel("capture")
            run = self._from_run
            self._show(replace(run, request=self.request) if run.is_unrecorded else run)
        elif not self._watching:
            self._show(None)
        elif record is not None:
            work = partial(self._replay, record, self.request, self.given, self._progress)
            self.worker.request(lambda _: work(), self._show, self._fail, kind="capture")
        elif self.shows_run or not self.definition.layers:
            self._show(None)
        elif not self.worker.has("record"):
            self._load()

    def _load(self) -> None:
        model, definition = self.training.model, self.definition
        load = partial(first_pass, allow_python=self.training.python_allowed(definition, False))
        if self.shows_edited or model is None:
            work = partial(load, definition, self.workspace.phase, "Not trained yet")
        else:
            work = partial(load, definition, TEST, model.title, load_weights=model.load_into)
        self.worker.request(lambda _: work(), self._loaded, self._fail, kind="record")

    def _loaded(self, record: PassRecord) -> None:
        self._idle_record = record
        self._refresh()

    def _replay(
        self, record: PassRecord, request: Request, given: Overrides | None, progress: Step | None
    ) -> Capture:
        """On the worker's thread."""
        began = time.perf_counter()
        if given is not None:
            record = given.applied(self.replayer, record)
        elif request.layer and find(self.replayer.replica(record).wiring, request.layer) is None:
            tested = record.tested()  # Accuracy, say, is only there
            if find(self.replayer.replica(tested).wiring, request.layer) is not None:
                record = tested
        if progress is not None:
            record = replace(record, progress=progress, gradients={}, updates={})
        capture = self.replayer.capture(record, request)
        self._replay_throttle.spent(time.perf_counter() - began)
        return capture

    def _show(self, capture: Capture | None) -> None:
        self.capture, self.error, self.is_outdated = capture, None, False
        self.changed.emit()

    def _fail(self, error: NetbrewError) -> None:
        self.capture, self.error = None, error
        self.changed.emit()
