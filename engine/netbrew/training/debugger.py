"""Decides after which steps of an iteration a run halts."""

from __future__ import annotations

from collections import deque

from netbrew.solver.solver import Solver, Stage, Step
from netbrew.training.commands import SetBreakpoints, Stride
from netbrew.training.divergence import non_finite_after
from netbrew.training.events import Paused

_HALTS_AFTER = {
    Stride.FORWARD: {Stage.FORWARD},
    Stride.BACKWARD: {Stage.BACKWARD},
    Stride.UPDATE: {Stage.UPDATE},
    Stride.LAYER: {Stage.FORWARD, Stage.BACKWARD, Stage.UPDATE},
    Stride.ITERATION: set(),
}


class Debugger:
    def __init__(self) -> None:
        self.strides: deque[Stride] = deque()  # steps asked for and not yet taken
        self.breakpoints = SetBreakpoints()
        self._met_non_finite = False

    @property
    def stride(self) -> Stride | None:
        return self.strides[0] if self.strides else None

    @property
    def wants_steps(self) -> bool:
        points = self.breakpoints
        return self.stride is not None or bool(points.layers) or points.non_finite

    def arrive(self, pause: Paused) -> bool:
        """Notes that the run has halted. True if more steps wait, so that it need not stay."""
        if pause.reason:
            self.strides.clear()
        elif self.strides:
            self.strides.popleft()
        return bool(self.strides)

    def halt_after(self, solver: Solver, step: Step, iteration: int) -> Paused | None:
        if not step.done:
            return None
        place = pause_at(solver, step, iteration)
        if self.breakpoints.non_finite and not self._met_non_finite:
            where = non_finite_after(solver.net, step)
            if where is not None:
                self._met_non_finite = True
                return pause_at(solver, step, iteration, f"The first non-finite value is {where}.")
        if place.layer in self.breakpoints.layers:
            return pause_at(solver, step, iteration, f'Breakpoint on "{place.layer}".')
        inserted = step.index is not None and solver.net.nodes[step.index].definition is None
        if self.stride is not None and step.stage in _HALTS_AFTER[self.stride] and not inserted:
            return place
        return None


def pause_at(solver: Solver, step: Step, iteration: int, reason: str = "") -> Paused:
    if step.index is None:
        return Paused(iteration, step, reason=reason)
    node = solver.net.nodes[step.index]
    layer_index = None if node.definition is None else node.definition.index
    return Paused(iteration, step, node.layer.name, layer_index, reason)
