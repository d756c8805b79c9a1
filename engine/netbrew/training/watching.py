"""Watchers: what looks at a run's net from the run's own thread."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from netbrew.solver.solver import Solver, Step


class Watcher(Protocol):
    """Looks at the net as its layers run. Called on the run's thread; must change nothing."""

    def wants_steps(self, solver: Solver, last: bool) -> bool:
        """Asked before every iteration; `last` if the run may come to rest in or after it."""

    def on_step(self, solver: Solver, step: Step) -> None: ...

    def on_rest(self, solver: Solver) -> None:
        """The run has paused or ended."""


class GuardedWatcher:
    """A fault in a watcher ends the watching, but must not cost the user the run."""

    def __init__(self, watcher: Watcher, faults: list[Exception]) -> None:
        self._watcher, self._faults = watcher, faults
        self._failed = False

    def wants_steps(self, solver: Solver, last: bool) -> bool:
        return bool(self._try(self._watcher.wants_steps, solver, last))

    def on_step(self, solver: Solver, step: Step) -> None:
        self._try(self._watcher.on_step, solver, step)

    def on_rest(self, solver: Solver) -> None:
        self._try(self._watcher.on_rest, solver)

    def _try(self, method: Callable[..., object], *arguments: object) -> object:
        try:
            return None if self._failed else method(*arguments)
        except Exception as error:
            self._failed = True
            self._faults.append(error)
            return None
