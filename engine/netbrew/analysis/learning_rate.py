"""The learning rate at each iteration."""

import math

from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import SolverParameter

# Each policy, with the fields that it reads besides base_lr.
POLICIES = {
    "fixed": (),
    "step": ("gamma", "stepsize"),
    "multistep": ("gamma", "stepvalue"),
    "exp": ("gamma",),
    "inv": ("gamma", "power"),
    "poly": ("power", "max_iter"),
    "sigmoid": ("gamma", "stepsize"),
}


def steps_taken(solver: SolverParameter, iteration: int) -> int:
    """How many times a step or multistep policy has multiplied the rate by gamma."""
    if solver.lr_policy == "step" and solver.stepsize > 0:
        return iteration // solver.stepsize
    if solver.lr_policy == "multistep":
        # In the order written, as in Caffe: an early value waits for those before it.
        waiting = (index for index, at in enumerate(solver.stepvalue) if at > iteration)
        return next(waiting, len(solver.stepvalue))
    return 0


def learning_rate(solver: SolverParameter, iteration: int) -> float:
    """NaN or infinite where the solver's numbers give no rate."""
    try:
        return solver.base_lr * _factor(solver, iteration)
    except OverflowError:
        return math.inf
    except (ValueError, ZeroDivisionError):
        return math.nan


def _factor(solver: SolverParameter, iteration: int) -> float:
    match solver.lr_policy:
        case "fixed":
            return 1.0
        case "step" | "multistep":
            return math.pow(solver.gamma, steps_taken(solver, iteration))
        case "exp":
            return math.pow(solver.gamma, iteration)
        case "inv":
            return math.pow(1 + solver.gamma * iteration, -solver.power)
        case "poly":
            return math.pow(max(0.0, 1 - iteration / solver.max_iter), solver.power)
        case "sigmoid":
            return (1 + math.tanh(solver.gamma * (iteration - solver.stepsize) / 2)) / 2
    raise NetbrewError(
        f'There is no lr_policy "{solver.lr_policy}". Use one of {", ".join(POLICIES)}.',
        field="lr_policy",
    )
