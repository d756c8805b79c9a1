"""What a run can be told, from any thread. Commands take effect between layers or iterations."""

from __future__ import annotations

import enum
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from netbrew.jit.cache import cancellable

if TYPE_CHECKING:
    from netbrew.solver.solver import Solver


class Stride(enum.Enum):
    """How far one step of the debugger goes: until the next of these has been done."""

    FORWARD = enum.auto()  # a layer's forward pass
    BACKWARD = enum.auto()  # a layer's backward pass
    UPDATE = enum.auto()
    LAYER = enum.auto()  # whichever of those three comes first
    ITERATION = enum.auto()


@dataclass(frozen=True)
class Pause:
    pass


@dataclass(frozen=True)
class Resume:
    pass


@dataclass(frozen=True)
class Stop:
    """Ends the run with a snapshot, once the iteration under way is whole."""


@dataclass(frozen=True)
class Close(Stop):
    """Also ends `Run.linger`."""


@dataclass(frozen=True)
class Snapshot:
    """Writes a snapshot, once the iteration under way is whole."""


@dataclass(frozen=True)
class SetRate:
    """Scales the rest of the schedule so that the next iteration has this learning rate."""

    rate: float
    is_base: bool = False  # or so that the schedule goes on as if this were its base_lr


@dataclass(frozen=True)
class Advance:
    stride: Stride


@dataclass(frozen=True)
class SetBreakpoints:
    """Replaces all breakpoints. The run pauses after each pass of the layers so named."""

    layers: frozenset[str] = frozenset()
    non_finite: bool = False


@dataclass(frozen=True)
class Call:
    """Runs a function on the run's thread, where the solver's arrays stand still."""

    function: Callable[[Solver], Any]
    future: Future[Any] = field(default_factory=Future)

    def perform(self, solver: Solver) -> None:
        if self.future.set_running_or_notify_cancel():
            try:
                with cancellable(lambda: False):  # the caller waits for an answer
                    self.future.set_result(self.function(solver))
            except Exception as error:  # the caller's to handle; the run goes on
                self.future.set_exception(error)


Command = Pause | Resume | Stop | Snapshot | SetRate | Advance | SetBreakpoints | Call
