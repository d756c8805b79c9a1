"""Keeps the graph's thumbnails, tints, breakpoints and current layer up to date."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from PySide6.QtCore import QObject
from PySide6.QtGui import QImage

from netbrew.inspection.capture import Capture
from netbrew.inspection.layer_key import LayerKey
from netbrew.proto.caffe_pb2 import TEST
from netbrew.training.events import Event, Tested
from netbrew_app.editor.canvas.controller import CanvasController
from netbrew_app.inspector.debugger import Debugger
from netbrew_app.inspector.health_monitor import HealthMonitor
from netbrew_app.inspector.naming import layer_indexes, running_keys
from netbrew_app.inspector.session import Session
from netbrew_app.inspector.thumbnails import number_image, thumbnail_images
from netbrew_app.widgets.background import Latest
from netbrew_app.widgets.theme import theme

Mark = TypeVar("Mark")


class GraphMarks(QObject):
    def __init__(
        self, canvas: CanvasController, session: Session, debugger: Debugger, health: HealthMonitor
    ) -> None:
        super().__init__(session)
        self._canvas, self._session, self._debugger, self._health = (
            canvas,
            session,
            debugger,
            health,
        )
        self._workspace = session.workspace
        self.worker = Latest(self)
        self._drawn: Capture | None = None
        self._tinted = self._shows_needs = False
        self._tested: dict[str, float] = {}  # the run's latest test, by output blob
        session.training.events.connect(self._note_tests)
        session.training.started.connect(self._forget_tests)
        canvas.add_context_action(debugger.break_action)
        session.changed.connect(self._follow_capture)
        theme.changed.connect(self._draw_thumbnails)
        debugger.moved.connect(self._mark_current)
        debugger.breakpoints_changed.connect(self._mark_breakpoints)
        self._workspace.analysed.connect(self._mark_breakpoints)
        health.changed.connect(self._tint)

    def _by_index(self, marks: Mapping[LayerKey, Mark]) -> dict[int | None, Mark]:
        keys = running_keys(self._workspace).items()
        return {index: marks[key] for index, key in keys if key in marks}

    def _follow_capture(self) -> None:
        if self._session.capture is not self._drawn:
            self._draw_thumbnails()
            if self._shows_needs:
                self._tint()

    def _note_tests(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Tested) and event.net_index == 0:
                self._tested = {out.name: out.value for out in event.outputs if out.offset is None}
                self._draw_thumbnails()

    def _forget_tests(self) -> None:
        self._tested = {}

    def _draw_thumbnails(self) -> None:
        self._drawn = capture = self._session.capture
        if capture is None:
            self.worker.cancel()
            self._canvas.set_thumbnails({})
        else:
            self.worker.request(lambda _: thumbnail_images(capture), self._set_thumbnails)

    def _set_thumbnails(self, images: Mapping[LayerKey, QImage]) -> None:
        """Layers of the TEST phase alone, such as Accuracy, show the run's latest test."""
        marks = self._by_index(images)
        for report in self._workspace.analysis_of(TEST).layers if self._session.shows_run else ():
            index, tops = report.definition.index, report.param.top
            if index not in marks and tops and tops[0] in self._tested:
                marks[index] = number_image(self._tested[tops[0]], report.param.type)
        self._canvas.set_thumbnails(marks)

    def _mark_current(self) -> None:
        layer = self._debugger.layer
        index = None if layer is None else layer_indexes(self._workspace).get(layer)
        self._canvas.set_current(index, backward=self._debugger.backward)

    def _mark_breakpoints(self) -> None:
        names, layers = self._debugger.breakpoints, self._workspace.definition.layers
        marked = (layer.index for layer in layers if layer.param.name in names)
        self._canvas.set_breakpoints({index for index in marked if index is not None})

    def show_backward_needs(self, shown: bool) -> None:
        """In place of the health panel's colours."""
        self._shows_needs = shown
        self._tint()

    def _tint(self) -> None:
        tints, ends = self._health.tints()
        measure, capture = self._health.colouring, self._session.capture
        title = measure.title if measure else ""
        if self._shows_needs and capture is not None and capture.has_every_loss:
            marks = {True: (theme.series(1), "backward"), False: (theme.series(7), "skipped")}
            tints = {info.key: marks[info.in_training.needed] for info in capture.wiring}
            title, ends = "In training", [marks[False], marks[True]]
        if tints or self._tinted:
            self._canvas.set_tints(self._by_index(tints), legend=(title, ends) if tints else None)
        self._tinted = bool(tints)
