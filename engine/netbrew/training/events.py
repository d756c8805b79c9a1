"""What a run reports. Events are immutable and hold no live array, so they may cross threads."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from netbrew.errors import Problem

if TYPE_CHECKING:
    from netbrew.net.outputs import Output
    from netbrew.net.weights import WeightReport
    from netbrew.prototxt.definition import NetDefinition
    from netbrew.solver.solver import Step


class Outcome(enum.Enum):
    FINISHED = "finished"
    STOPPED = "stopped"
    DIVERGED = "diverged"
    FAILED = "failed"


@dataclass(frozen=True)
class Noted:
    """A warning or a note. Errors come with `Ended`."""

    problem: Problem


@dataclass(frozen=True)
class WeightsLoaded:
    path: Path
    report: WeightReport


@dataclass(frozen=True)
class Started:
    iteration: int  # above 0 for a resumed run
    max_iter: int
    net_name: str
    batch_size: int  # samples in one iteration, `iter_size` included
    epoch_size: int | None  # samples in the training data, if known
    seed: int
    accuracies: tuple[str, ...] = ()  # the first test net's Accuracy outputs, the main one first
    net: NetDefinition | None = None


@dataclass(frozen=True)
class Iterated:
    iteration: int  # from 0: the loss is that of the weights after this many updates
    loss: float
    rate: float
    seconds: float  # spent training since `Started`, pauses left out
    outputs: tuple[Output, ...] | None = None  # only every `display` iterations
    smoothed_loss: float = 0.0  # over the last `average_loss` iterations


@dataclass(frozen=True)
class FinalLoss:
    """The loss of the finished weights on one more batch, which Caffe's log ends with."""

    iteration: int
    loss: float


@dataclass(frozen=True)
class Testing:
    iteration: int
    net_index: int


@dataclass(frozen=True)
class Tested:
    iteration: int
    net_index: int
    outputs: tuple[Output, ...]
    seconds: float


@dataclass(frozen=True)
class Snapshotted:
    iteration: int
    state: Path  # the solverstate; the caffemodel is beside it


@dataclass(frozen=True)
class RateChanged:
    iteration: int  # the first to use it
    rate: float
    scale: float  # by which the solver's schedule is multiplied from here on


@dataclass(frozen=True)
class Paused:
    iteration: int
    step: Step | None = None  # the last thing done; None between iterations
    layer: str | None = None
    layer_index: int | None = None
    reason: str = ""  # given for a breakpoint


@dataclass(frozen=True)
class Resumed:
    pass


@dataclass(frozen=True)
class Ended:
    outcome: Outcome
    iteration: int
    seconds: float = 0.0
    problems: tuple[Problem, ...] = ()


Event = (
    Noted
    | WeightsLoaded
    | Started
    | Iterated
    | FinalLoss
    | Testing
    | Tested
    | Snapshotted
    | RateChanged
    | Paused
    | Resumed
    | Ended
)
