"""Gathers a run's health as it trains, whether or not its panel is open."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor

from netbrew.inspection.diagnosis import Diagnosis, HealthRecord
from netbrew.inspection.health import HealthWatcher, LayerHealth, Reading
from netbrew.inspection.layer_key import LayerKey
from netbrew.training.events import Event
from netbrew.util.wording import format_number
from netbrew_app.inspector.colour_scale import NON_FINITE, ColourScale
from netbrew_app.training.controller import State, TrainingController


@dataclass(frozen=True)
class Measure:
    field: str  # of LayerHealth
    title: str
    tip: str
    logarithmic: bool = True

    def of(self, health: LayerHealth) -> float | None:
        value: float | None = getattr(health, self.field)
        return value

    def text(self, value: float) -> str:
        return f"{value:.0%}" if self.field == "dead" else format_number(value, 2)


MEASURES = (
    Measure("activation", "Activation", "Root mean square of the layer's output"),
    Measure("gradient", "Gradient", "Root mean square of the diff of the layer's output"),
    Measure(
        "update_ratio", "Update", "Size of the update over size of the weights; 0.001 is usual"
    ),
    Measure("dead", "Dead", "Share of a ReLU's channels that a whole batch left at 0", False),
    Measure("milliseconds", "ms", "Milliseconds for forward and backward", False),
)

Tints = dict[LayerKey, tuple[QColor, str]]


class HealthMonitor(QObject):
    changed = Signal()
    _posted = Signal()

    def __init__(self, training: TrainingController, parent: QObject) -> None:
        super().__init__(parent)
        self.record = HealthRecord()
        self.diagnoses: list[Diagnosis] = []
        self.colouring: Measure | None = None
        self.watcher = HealthWatcher(self._post)
        self._unread: deque[Reading] = deque()
        self._posted.connect(self._receive, Qt.ConnectionType.QueuedConnection)
        self._training = training
        training.add_watcher(self.watcher)
        training.events.connect(self._add_events)
        training.state_changed.connect(self._state_changed)

    def clear(self) -> None:
        self._unread.clear()  # in a sweep, the last run's may still be on their way
        self.record = HealthRecord()
        self._announce()

    def colour_by(self, measure: Measure | None) -> None:
        self.colouring = measure
        self.changed.emit()

    def tints(self) -> tuple[Tints, list[tuple[QColor, str]]]:
        """Each layer's colour and text on the graph, and the two ends of their legend."""
        measure = self.colouring
        if measure is None or not self.record.readings:
            return {}, []
        layers = self.record.readings[-1].layers.items()
        values = {key: value for key, health in layers if (value := measure.of(health)) is not None}
        known = [v for v in values.values() if math.isfinite(v) and (v or not measure.logarithmic)]
        low, high = min(known, default=1.0), max(known, default=1.0)
        low, high = (0.0, 1.0) if measure.field == "dead" else (low, high)

        def colour(value: float) -> QColor:
            if not math.isfinite(value):
                return NON_FINITE
            places = [max(value, low), low, high]
            at, start, end = map(math.log, places) if measure.logarithmic else places
            return ColourScale().colour((at - start) / (end - start or 1))

        tints = {key: (colour(value), measure.text(value)) for key, value in values.items()}
        return tints, [(colour(end), measure.text(end)) for end in (low, high)]

    def _state_changed(self, state: State) -> None:
        if state is State.STARTING:
            self.clear()
        elif state is not State.RUNNING:
            self._announce()

    def _post(self, reading: Reading) -> None:
        """On the run's thread."""
        self._unread.append(reading)
        self._posted.emit()

    def _receive(self) -> None:
        if self._training.is_elsewhere:
            self._unread.clear()
        while self._unread:
            self.record.add_reading(self._unread.popleft())
        self._announce()

    def _add_events(self, events: list[Event]) -> None:
        for event in () if self._training.is_elsewhere else events:
            self.record.add_event(event)

    def _announce(self) -> None:
        self.diagnoses = self.record.diagnoses() if self._training.shows_hints else []
        self.changed.emit()
