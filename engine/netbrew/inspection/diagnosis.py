"""What a run's readings and losses say is wrong with it, with the evidence and a suggestion."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from netbrew.inspection.health import Reading
from netbrew.inspection.layer_key import LayerKey
from netbrew.training.events import Ended, Event, Iterated, Outcome, Tested
from netbrew.util.wording import format_number

_MOST_POINTS = 400
_RECENT = 5  # readings that a lasting fault must show in
_RECENT_LOSSES = 50


class Fault(enum.Enum):
    DIVERGENCE = "Divergence"
    VANISHING = "Gradients vanish"
    DEAD_UNITS = "ReLUs are dead"
    OVERFITTING = "The net is overfitting"


@dataclass(frozen=True)
class Diagnosis:
    fault: Fault
    evidence: str
    suggestion: str
    layer: LayerKey | None = None


class HealthRecord:
    """One run's history, thinned as it grows so that its memory stays flat."""

    def __init__(self) -> None:
        self.readings: list[Reading] = []
        self.tests: list[tuple[int, float, float]] = []  # iteration, test loss, training loss
        self._first_loss = 0.0
        self._losses: list[float] = []
        self._ending = ""  # why the run was stopped, if it diverged

    def add_reading(self, reading: Reading) -> None:
        self.readings.append(reading)
        if len(self.readings) > _RECENT:
            for health in self.readings[-_RECENT - 1].layers.values():
                health.silent = None
        if len(self.readings) > _MOST_POINTS:
            old = self.readings[:-_RECENT]
            gaps = [
                after.iteration - before.iteration
                for before, after in zip(old, old[2:], strict=False)
            ]
            del self.readings[1 + gaps.index(min(gaps))]

    def add_event(self, event: Event) -> None:
        if isinstance(event, Iterated):
            self._add_loss(event.loss)
        elif isinstance(event, Tested) and event.net_index == 0:
            losses = [each.value * each.loss_weight for each in event.outputs if each.loss_weight]
            self._add_test_loss(event.iteration, sum(losses) if losses else math.nan)
        elif isinstance(event, Ended) and event.outcome is Outcome.DIVERGED:
            self._ending = event.problems[0].message

    def _add_loss(self, loss: float) -> None:
        if not self._losses:
            self._first_loss = loss
        self._losses = [*self._losses[1 - _RECENT_LOSSES :], loss]

    def _add_test_loss(self, iteration: int, loss: float) -> None:
        if self._losses and math.isfinite(loss):
            self.tests.append((iteration, loss, fmean(self._losses)))
            if len(self.tests) > _MOST_POINTS:
                del self.tests[1:-_RECENT:2]

    def diagnoses(self) -> list[Diagnosis]:
        """Divergence kills units and gradients too, so it is reported alone."""
        return list(self._divergence()) or [*self._dead(), *self._vanishing(), *self._overfitting()]

    def _divergence(self) -> Iterator[Diagnosis]:
        first, recent = self._first_loss, median(self._losses[-_RECENT:] or [0])
        if self._ending:
            yield Diagnosis(Fault.DIVERGENCE, self._ending, "")
            return
        if not recent > 10 * first > 0:
            return
        evidence = f"The loss rose from {_number(first)} to {_number(recent)}."
        layer = None
        if self.readings:
            start, end = self.readings[0].layers, self.readings[-1].layers
            for key, health in end.items():
                before, after = start[key].activation, health.activation
                if before and after is not None and not after < 100 * before:
                    layer = key
                    evidence += (
                        f" The first layer to blow up is {key.name}: its activations went from "
                        f"{_number(before)} to {_number(after)}."
                    )
                    break
        suggestion = "Divide base_lr by 10, scale the input to about ±1, or set clip_gradients."
        yield Diagnosis(Fault.DIVERGENCE, evidence, suggestion, layer)

    def _lasting(self) -> list[Reading]:
        return self.readings[-_RECENT:] if len(self.readings) >= _RECENT else []

    def _dead(self) -> Iterator[Diagnosis]:
        recent = self._lasting()
        for key, health in recent[-1].layers.items() if recent else ():
            if health.silent is None:
                continue
            silent = np.logical_and.reduce([np.asarray(r.layers[key].silent) for r in recent])
            if silent.mean() >= 0.75:
                evidence = (
                    f"{int(silent.sum()):,} of {key.name}'s {silent.size:,} channels gave only "
                    f"zeros in all {_RECENT} batches measured from iteration "
                    f"{recent[0].iteration:,} to {recent[-1].iteration:,}, so they cannot learn."
                )
                suggestion = (
                    "Lower base_lr, check the fillers of the layer before, or give the ReLU a "
                    "negative_slope of 0.1."
                )
                yield Diagnosis(Fault.DEAD_UNITS, evidence, suggestion, key)
                return  # those after it starve

    def _vanishing(self) -> Iterator[Diagnosis]:
        recent = self._lasting()
        keys = [key for key, each in recent[-1].layers.items() if each.learns] if recent else []
        if len(keys) < 2 or any(self._dead()):
            return

        def typical(key: LayerKey, measure: str) -> float:
            return float(median(getattr(r.layers[key], measure) or 0.0 for r in recent))

        first, last = typical(keys[0], "gradient"), typical(keys[-1], "gradient")
        # Weight decay moves weights too, so a still layer's updates are small but not 0.
        ratio = typical(keys[0], "update_ratio")
        if first < 1e-4 * last and ratio < 1e-4:
            evidence = (
                f"The gradient is {_number(last)} at {keys[-1].name} but {_number(first)} at "
                f"{keys[0].name}, whose weights change by {_number(ratio)} of their size a step."
            )
            suggestion = (
                "Use ReLU in place of Sigmoid or TanH, msra or xavier fillers, BatchNorm, or "
                "shortcuts past some layers."
            )
            yield Diagnosis(Fault.VANISHING, evidence, suggestion, keys[0])

    def _overfitting(self) -> Iterator[Diagnosis]:
        if len(self.tests) < 4:
            return
        at, best, train_then = min(self.tests, key=lambda test: test[1])
        _, test_now, train_now = self.tests[-1]
        worse = all(loss > 1.15 * best for _, loss, _ in self.tests[-3:])
        if best > 0 and worse and train_now < min(0.8 * train_then, 0.5 * test_now):
            evidence = (
                f"Since iteration {at:,} the test loss has risen from {_number(best)} to "
                f"{_number(test_now)}, while the training loss fell from {_number(train_then)} to "
                f"{_number(train_now)}."
            )
            suggestion = (
                f"Use the snapshot nearest iteration {at:,}, or add data, Dropout or weight_decay."
            )
            yield Diagnosis(Fault.OVERFITTING, evidence, suggestion)


def _number(value: float) -> str:
    return format_number(value, 3)
