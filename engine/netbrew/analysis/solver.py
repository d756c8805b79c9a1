"""Everything that can be known to be wrong with a solver and its nets before training."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from netbrew.analysis.report import LayerReport, NetAnalysis
from netbrew.analysis.solver_nets import plan_nets
from netbrew.analysis.solver_settings import check_settings, solver_problem
from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError, Problem, errors_among
from netbrew.layers.data.base import DataLayer
from netbrew.prototxt.definition import NetDefinition, SolverDefinition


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
        problems += _check_learning(nets[0])
    for index, tested in enumerate(nets[1:]):
        problems += compare_phases(nets[0], tested)
        problems += _check_coverage(solver, index, tested)
    if solver.param.weights:
        problems = without_filler_warnings(problems)
    return SolverAnalysis(nets, list(dict.fromkeys(problems)))


def without_filler_warnings(problems: Sequence[Problem]) -> list[Problem]:
    """For a run that starts from a caffemodel, whose report says which layers start afresh."""
    return [
        problem
        for problem in problems
        if problem.severity == "error" or not (problem.field or "").endswith(".weight_filler")
    ]


def _check_learning(net: NetAnalysis) -> Iterator[Problem]:
    file = net.net.path
    if any(report.param.type == "Python" for report in net.layers):
        return  # such a layer may have weights of its own
    if not net.under_loss:
        yield Problem(
            "error",
            "The net has no loss in the TRAIN phase, so there is nothing to learn. Add a loss "
            "layer such as SoftmaxWithLoss; a deploy net has none.",
            file,
        )
        return
    if any(None in report.top_shapes for report in net.layers):
        return
    learners = [each for each in net.layers if any(map(each.learns, range(len(each.learnables))))]
    if not learners:
        message = "No layer has weights that learn. Add one, or raise an lr_mult above 0."
        yield Problem("warning", message, file)
    for report in learners:
        if report.position not in net.under_loss and not any(s.name for s in report.param.param):
            message = "No loss depends on this layer, so it will not learn. Connect or remove it."
            yield report.place(Problem("warning", message))
    for report in net.layers:
        if report.param.type == "Input" and report.position in net.under_loss:
            yield report.place(
                Problem(
                    "warning",
                    "An Input layer holds zeros unless a script fills it. To train on a data set, "
                    "use a Data, ImageData or HDF5Data layer.",
                )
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


def compare_phases(trained: NetAnalysis, tested: NetAnalysis) -> Iterator[Problem]:
    """Where the test net would not see the data, or use the weights, as the training net does."""
    learners = {report.name: report for report in reversed(trained.layers) if report.learnables}
    feeders = {report.param.top[0]: report for report in trained.layers if _is_feeder(report)}
    for report in tested.layers:
        if report.learnables and (twin := learners.pop(report.name, None)):
            mine, theirs = ([each.shape for each in one.learnables] for one in (report, twin))
            if mine != theirs:
                yield report.place(
                    Problem(
                        "error",
                        f"Its weights are {', '.join(map(format_shape, theirs))} in training but "
                        f"{', '.join(map(format_shape, mine))} in testing. Give both phases "
                        "samples of the same size, and the layer the same settings.",
                    )
                )
        if _is_feeder(report) and (twin := feeders.get(report.param.top[0])):
            yield from _compare_preprocessing(twin, report)


def _is_feeder(report: LayerReport) -> bool:
    reads_images = report.layer is not None and "transform_param" in report.layer.param_fields
    return reads_images and bool(report.param.top)


def _compare_preprocessing(trained: LayerReport, tested: LayerReport) -> Iterator[Problem]:
    source = getattr(tested.layer, "source_path", None)
    if source is not None and source == getattr(trained.layer, "source_path", None):
        message = "The net is tested on its training data, which hides overfitting. Use other data."
        yield tested.place(Problem("note", message))
    ours, theirs = tested.param.transform_param, trained.param.transform_param
    differing = [
        name for name in ("scale", "mean_value") if getattr(ours, name) != getattr(theirs, name)
    ]
    if bool(ours.mean_file) != bool(theirs.mean_file):
        differing.append("mean_file")
    if differing:
        yield tested.place(
            Problem(
                "warning",
                f"The test data has another {' and '.join(differing)} than the training data, so "
                "test results will mislead. Give both the same transform_param.",
                field=f"transform_param.{differing[0]}",
            )
        )
