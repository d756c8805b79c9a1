"""What a run is to do, and the way from there to a solver that is ready."""

from __future__ import annotations

import os
import re
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from netbrew.analysis.solver import analyse_solver, unfilled_warnings, without_filler_warnings
from netbrew.analysis.solver_nets import find_weights, plan_nets
from netbrew.errors import NetbrewError, Problem, errors_among
from netbrew.layers.data.base import DataLayer
from netbrew.layers.registry import is_a
from netbrew.net.net import Net
from netbrew.net.weights import WeightReport
from netbrew.proto.caffe_pb2 import SolverParameter
from netbrew.prototxt.definition import NetDefinition, SolverDefinition
from netbrew.solver.solver import Solver
from netbrew.training.events import Event, Noted, Started, WeightsLoaded
from netbrew.util.records import NewerVersionError
from netbrew.util.wording import listed


@dataclass(frozen=True)
class Plan:
    solver: SolverDefinition
    net: NetDefinition | None = None  # stands in for the file that the solver names
    weights: tuple[Path, ...] = ()  # in place of the solver's own
    resume: Path | None = None  # a solverstate, which overrides all weights
    earlier: tuple[Path, ...] = ()  # solverstates to fall back on if that one is damaged
    seed: int | None = None
    allow_python: bool = False
    final_loss: bool = False  # one more forward pass after the last snapshot, as Caffe does
    # Changes of rate that an interrupted run made: the factor on the schedule, by iteration.
    rate_scales: Mapping[int, float] = field(default_factory=dict)


def python_modules(net: NetDefinition) -> set[str]:
    """The modules whose code its Python layers would run."""
    params = (layer.param for layer in net.layers)
    return {param.python_param.module for param in params if is_a(param.type, "Python")}


def require_consent(plan: Plan) -> None:
    """For a caller who must know before any run starts."""
    for net in (each.definition for each in plan_nets(plan.solver, plan.net)):
        if (modules := python_modules(net)) and not plan.allow_python:
            raise NetbrewError(
                f"The net's Python layers run the code in {listed(sorted(modules), quoted=True)}. "
                "If you trust its source, give --allow-python.",
                file=net.path,
            )


def prepare(plan: Plan) -> Generator[Event, None, Solver]:
    definition = plan.solver
    replaced = bool(plan.weights or plan.resume)
    problems = analyse_solver(definition, plan.net).problems
    if replaced:
        problems = without_filler_warnings(problems)
        param = SolverParameter()
        param.CopyFrom(definition.param)
        param.ClearField("weights")
        definition = replace(definition, param=param)
    yield from (Noted(problem) for problem in problems if problem.severity != "error")
    if errors := errors_among(problems):
        raise NetbrewError(errors)
    solver = Solver.build(definition, plan.net, seed=plan.seed, allow_python=plan.allow_python)
    try:
        loaded = [(find_weights(definition, name), each) for name, each in solver.weight_reports]
        if plan.resume is not None:
            yield from _restore(solver, (plan.resume, *plan.earlier))
        else:
            loaded += [(path, solver.load_weights(path)) for path in plan.weights]
        for path, report in loaded:
            yield from _announce(path, report)
        if loaded:
            unfilled = set.intersection(*(set(report.missing) for _, report in loaded))
            yield from map(Noted, unfilled_warnings(solver.net.analysis, unfilled))
    except BaseException:
        solver.close()
        raise
    return solver


def _restore(solver: Solver, states: tuple[Path, ...]) -> Iterator[Event]:
    """From the first that can be read. A power cut or a broken copy may have cut the last short."""
    failures: list[NetbrewError] = []
    for state in states:
        try:
            solver.restore(state)
        except NewerVersionError:
            raise
        except NetbrewError as error:
            failures.append(error)
            continue
        for failure in failures:
            message = f"This snapshot is damaged, so the run goes on from iteration {solver.iter}."
            yield Noted(Problem("warning", message, failure.problems[0].file))
        return
    if len(states) == 1 and (other := _snapshot_before(states[0])) is not None:
        hint = Problem("note", f'The snapshot before it is "{other.name}".')
        raise NetbrewError([*failures[0].problems, hint])
    raise failures[0]


def _snapshot_before(state: Path) -> Path | None:
    if not (named := re.fullmatch(r"(.*_iter_)(\d+)(\.solverstate.*)", state.name)):
        return None
    pattern = re.compile(rf"{re.escape(named[1])}(\d+){re.escape(named[3])}")
    beside = ((pattern.fullmatch(each.name), each) for each in state.parent.glob("*"))
    found = {int(match[1]): path for match, path in beside if match}
    return found.get(max((each for each in found if each < int(named[2])), default=-1))


def _announce(path: Path, report: WeightReport) -> Iterator[Event]:
    yield WeightsLoaded(path, report)
    if not report.matched:
        message = "No layer took weights from this file. Layers are matched by name."
        yield Noted(Problem("warning", message, path))


def check_snapshot_place(solver: Solver) -> None:
    """Refuses at the start what would otherwise lose the result at the end."""
    if not (solver.param.snapshot or solver.param.snapshot_after_train):
        return
    folder = Path(solver.snapshot_prefix).absolute().parent
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise NetbrewError(
            f"Snapshots cannot be written to {folder}. Give a snapshot_prefix in a folder that "
            "may be written to.",
            file=solver.definition.path,
            line=solver.definition.line_of("snapshot_prefix"),
        )


def describe(solver: Solver) -> Started:
    net = solver.net
    data = next((layer for layer in net.layers if isinstance(layer, DataLayer)), None)
    return Started(
        solver.iter,
        solver.param.max_iter,
        net.name,
        batch_size(net) * solver.param.iter_size,
        None if data is None else data.sample_count,
        solver.seed,
        _accuracies(solver.test_nets[0]) if solver.test_nets else (),
        net.definition,
    )


def batch_size(net: Net) -> int:
    shapes = (node.top[0].shape for node in net.nodes if node.top and not node.bottom)
    return next((shape[0] for shape in shapes if shape), 1)


def _accuracies(net: Net) -> tuple[str, ...]:
    """Top-1 before top-5, and the last head before the auxiliary ones."""
    nodes = [
        node
        for node in reversed(net.nodes)
        if is_a(node.layer.type, "Accuracy", "DetectionEvaluate")
    ]
    nodes.sort(key=lambda node: node.layer.layer_param.accuracy_param.top_k)
    return tuple(node.top_names[0] for node in nodes)
