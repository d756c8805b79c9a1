"""Everything that can be known to be wrong with a solver and its nets before training."""

import math
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from netbrew.analysis.learning import GLOBAL_STATS, check_learning, check_test_net, compare_phases
from netbrew.analysis.report import NetAnalysis
from netbrew.analysis.solver_nets import plan_nets
from netbrew.analysis.solver_settings import check_settings, solver_problem
from netbrew.blob import Shape
from netbrew.errors import NetbrewError, Problem, errors_among
from netbrew.layers.data.base import DataLayer
from netbrew.proto.caffe_pb2 import SolverParameter
from netbrew.prototxt.definition import NetDefinition, SolverDefinition
from netbrew.util.wording import listed


@dataclass(frozen=True)
class SolverAnalysis:
    nets: list[NetAnalysis]  # the training net, then each test net; none if they cannot be read
    problems: list[Problem]


def check_solver(solver: SolverDefinition, net: NetDefinition | None = None) -> list[Problem]:
    return analyse_solver(solver, net).problems


def analyse_solver(
    solver: SolverDefinition, net: NetDefinition | None = None, sample_shape: Shape | None = None
) -> SolverAnalysis:
    """`net` stands in for the file that the solver names."""
    problems = list(solver.problems)
    if errors_among(problems):  # what could not be read would also be reported as missing
        return SolverAnalysis([], problems)
    problems += check_settings(solver)
    if solver.param.max_iter == 0:
        message = "There is no max_iter, so a run would end at once. Say how many iterations."
        problems.append(solver_problem(solver, "warning", message, "max_iter", 1000))
    try:
        nets = [plan.analyse(sample_shape=sample_shape) for plan in plan_nets(solver, net)]
    except NetbrewError as error:
        return SolverAnalysis([], [*problems, *error.problems])
    problems += (problem for analysis in nets for problem in analysis.problems)
    if not errors_among(nets[0].problems):
        problems += check_learning(nets[0])
    if solver.param.snapshot_format == SolverParameter.HDF5:
        names = (report.name for report in nets[0].layers if report.learnables)
        if slashes := hdf5_names_warning(names):
            problems.append(
                solver_problem(solver, "warning", slashes, "snapshot_format", "BINARYPROTO")
            )
    for index, tested in enumerate(nets[1:]):
        problems += compare_phases(nets[0], tested)
        problems += check_test_net(nets[0], tested)
        problems += _check_coverage(solver, index, tested)
    if solver.param.weights:
        problems = without_filler_warnings(problems)
    return SolverAnalysis(nets, list(dict.fromkeys(problems)))


def without_filler_warnings(problems: Sequence[Problem]) -> list[Problem]:
    """For a net that gets a caffemodel. `unfilled_warnings` brings back those that still hold."""
    return [problem for problem in problems if not _is_about_first_values(problem)]


def unfilled_warnings(net: NetAnalysis, unfilled: Container[str]) -> list[Problem]:
    """About the layers that no caffemodel gave weights to."""
    return [
        replace(problem, message=f"No caffemodel fills this layer. {problem.message}")
        for problem in (*net.problems, *check_learning(net))
        if _is_about_first_values(problem) and problem.layer in unfilled
    ]


def _is_about_first_values(problem: Problem) -> bool:
    fields = ".weight_filler", GLOBAL_STATS
    return problem.severity == "warning" and (problem.field or "").endswith(fields)


def hdf5_names_warning(layer_names: Iterable[str]) -> str | None:
    """For layers with weights. A slash nests a layer's HDF5 group, where Caffe does not look."""
    lost = [name for name in layer_names if "/" in name]
    if not lost:
        return None
    return (
        f"Caffe will load these HDF5 weights without {listed(lost, quoted=True)}, and say nothing, "
        "because of the slash in a name. Netbrew loads them all. For Caffe, use the binary format."
    )


def _check_coverage(solver: SolverDefinition, index: int, net: NetAnalysis) -> Iterator[Problem]:
    data = next((each.layer for each in net.layers if isinstance(each.layer, DataLayer)), None)
    if data is None or not data.sample_count or not data.batch_size:
        return
    seen, total = solver.param.test_iter[index] * data.batch_size, data.sample_count
    batches = math.ceil(total / data.batch_size)
    if not batches // 2 < solver.param.test_iter[index] < 2 * batches:
        effect = "each test sees other samples" if seen < total else "samples are tested repeatedly"
        yield solver_problem(
            solver,
            "note",
            f"A test reads {seen:,} samples and the test set has {total:,}, so {effect}. "
            f"test_iter: {batches} covers it once.",
            f"test_iter[{index}]",
            batches,
        )
