"""`netbrew check`: shapes and problems, with no data and no compilation."""

import argparse
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from netbrew.analysis.learning import compare_phases
from netbrew.analysis.memory import inference_memory, require_room
from netbrew.analysis.net import analyse
from netbrew.analysis.report import NetAnalysis
from netbrew.analysis.solver import analyse_solver, unfilled_warnings
from netbrew.analysis.solver_nets import find_weights, weight_names
from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError, Problem, condensed, errors_among
from netbrew.net.weight_files import read_weights
from netbrew.net.weights import match_weights, mismatch_problem
from netbrew.proto.caffe_pb2 import TEST, TRAIN, Phase
from netbrew.prototxt.definition import SolverDefinition
from netbrew.prototxt.text_document import TextDocument
from netbrew.util.wording import format_bytes, plural


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a net or a solver")
    parser.add_argument(
        "--phase",
        type=str.upper,
        choices=Phase.keys(),
        help="check only this phase; by default problems come from both, and shapes from TEST",
    )
    parser.add_argument("--level", type=int, help="the level of a net with include rules")
    parser.add_argument("--stage", default="", help="its stages, separated by commas")
    parser.add_argument(
        "--sample-shape",
        type=parse_shape,
        metavar="C,H,W",
        help="the shape of one sample, for a net whose data is not at hand",
    )
    parser.add_argument(
        "--weights", type=Path, metavar="FILE", help="say whether this caffemodel belongs to it"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def parse_shape(text: str) -> Shape:
    sizes = text.replace("x", ",").split(",")
    if not all(size.strip().isdecimal() and int(size) > 0 for size in sizes):
        raise argparse.ArgumentTypeError(f'"{text}" is not a shape such as 3,224,224')
    return tuple(map(int, sizes))


def run(args: argparse.Namespace) -> int:
    try:
        document = TextDocument.open(args.file)
        check = _check_solver if document.kind == "solver" else _check_net
        shown, problems = check(document, args)
    except NetbrewError as error:
        shown, problems = None, list(error.problems)
    if shown is not None:
        try:
            require_room(shown, backward=shown.state.phase == TRAIN and bool(shown.under_loss))
        except NetbrewError as error:  # the net may be meant for a larger machine
            problems += [replace(problem, severity="warning") for problem in error.problems]
    pairing, found = _pairing(shown, args.weights) if args.weights and shown else (None, [])
    problems += found
    problems = sorted(dict.fromkeys(problems), key=lambda each: (str(each.file), each.line or 0))
    problems = condensed(problems)
    if args.json:
        _print_json(shown, problems, pairing)
    else:
        _print_text(shown, problems)
        if pairing is not None:
            verdict = "belong" if pairing["belong_together"] else "do not belong"
            fitting = plural(len(pairing["matched"]), "layer")
            print(f"The net and {args.weights.name} {verdict} together: it fits {fitting}.")
    return 1 if errors_among(problems) else 0


def _pairing(net: NetAnalysis, weights: Path) -> tuple[dict[str, Any] | None, list[Problem]]:
    from netbrew.model.review import review_pairing  # slow to import

    try:
        report, problems = review_pairing(net, read_weights(weights), weights)
    except NetbrewError as error:
        return None, list(error.problems)
    return {
        "belong_together": not errors_among(problems),
        "matched": report.matched,
        "missing": report.missing,
        "unused": report.unused,
        "mismatched": [each.layer for each in report.mismatched],
    }, problems


def _check_solver(
    document: TextDocument, args: argparse.Namespace
) -> tuple[NetAnalysis | None, list[Problem]]:
    solver = document.solver_definition()
    found = analyse_solver(solver, None, args.sample_shape)
    problems = found.problems + (_check_weights(solver, found.nets[0]) if found.nets else [])
    nets = found.nets[: 1 if args.phase == "TRAIN" else 2]
    return nets[-1] if nets else None, problems


def _check_weights(solver: SolverDefinition, net: NetAnalysis) -> list[Problem]:
    wanted = [
        (report.name, [learnable.shape for learnable in report.learnables])
        for report in net.layers
        if report.learnables and not report.shared
    ]
    problems: list[Problem] = []
    reports = []
    for name in weight_names(solver):
        try:
            path = find_weights(solver, name)
        except NetbrewError as error:  # like data, they need not be at hand for a check
            problems += [replace(problem, severity="warning") for problem in error.problems]
            continue
        try:
            reports.append(match_weights(wanted, read_weights(path))[0])
            problems += [mismatch_problem(each, path) for each in reports[-1].mismatched]
        except NetbrewError as error:
            problems += error.problems
    if reports and not problems:
        unfilled = set.intersection(*(set(report.missing) for report in reports))
        problems += unfilled_warnings(net, unfilled)
    return problems


def _check_net(
    document: TextDocument, args: argparse.Namespace
) -> tuple[NetAnalysis | None, list[Problem]]:
    net, stages = document.definition(), [stage for stage in args.stage.split(",") if stage]
    if not document.parses:
        return None, list(net.problems)
    if not net.layers:
        message = "The file has no layers. Give a net or a solver in prototxt."
        return None, [*net.problems, Problem("error", message, net.path)]
    phases = [TRAIN, TEST] if args.phase is None else [Phase.Value(args.phase)]
    analyses = [
        analyse(net, phase, level=args.level, stages=stages, sample_shape=args.sample_shape)
        for phase in phases
    ]
    # A file written for one phase has no data in the other, which is no fault of it.
    fed = [each for each in analyses if any(not report.sources for report in each.layers)]
    analyses = fed or analyses[-1:]
    shown = analyses[-1]
    problems = shown.problems
    if len(analyses) > 1:
        known = set(problems)
        others = [*analyses[0].problems, *compare_phases(*analyses)]
        others = [problem for problem in others if problem not in known]
        problems += map(_only_in_training, others) if _is_deployed(shown) else others
    return shown, problems


def _is_deployed(tested: NetAnalysis) -> bool:
    """Such a file may hold leftovers of training, which do not keep it from its use."""
    is_input = {report.is_a("Input") for report in tested.layers if report.is_source}
    return is_input == {True} and not tested.under_loss


def _only_in_training(problem: Problem) -> Problem:
    if problem.severity != "error":
        return replace(problem, severity="note", message=f"Only in training: {problem.message}")
    message = f"The net can be deployed, but not trained. {problem.message}"
    return replace(problem, severity="warning", message=message)


def _print_json(
    analysis: NetAnalysis | None, problems: list[Problem], pairing: dict[str, Any] | None
) -> None:
    listed = [
        {
            "severity": problem.severity,
            "file": None if problem.file is None else str(problem.file),
            "line": problem.line,
            "layer": problem.layer,
            "message": problem.message,
        }
        for problem in problems
    ]
    shapes, count = (analysis.shapes, analysis.param_count) if analysis else ({}, 0)
    reports = analysis.layers if analysis else []
    found: dict[str, Any] = {"shapes": shapes, "param_count": count, "problems": listed}
    found["layers"] = [
        {"name": each.name, "type": each.param.type, "multiply_adds": each.multiply_adds}
        for each in reports
    ]
    found["multiply_adds"] = sum(each.multiply_adds for each in reports)
    is_known = all(None not in each.top_shapes for each in reports)
    found["peak_memory"] = inference_memory(analysis) if analysis and is_known else None
    print(json.dumps(found | ({"weights": pairing} if pairing else {})))


def _print_text(analysis: NetAnalysis | None, problems: list[Problem]) -> None:
    if analysis is not None and analysis.layers:
        _print_layers(analysis)
    for problem in problems:
        print(f"{problem.severity}: {problem}")
    counts = Counter(problem.severity for problem in problems if problem.severity != "note")
    totals = [plural(count, severity) for severity, count in sorted(counts.items())]
    print(", ".join(totals) + "." if totals else "No problems.")


def _print_layers(analysis: NetAnalysis) -> None:
    rows = [("Layer", "Type", "Tops", "Parameters")]
    for report in analysis.layers:
        tops = ", ".join("?" if each is None else format_shape(each) for each in report.top_shapes)
        count = f"{report.param_count:,}" if report.learnables else ""
        rows.append((report.name, report.param.type, tops, count))
    name, kind, shape, number = (
        min(60, max(map(len, column))) for column in zip(*rows, strict=True)
    )
    for row in rows:
        print(f"{row[0]:<{name}}  {row[1]:<{kind}}  {row[2]:<{shape}}  {row[3]:>{number}}".rstrip())
    known = all(None not in report.top_shapes for report in analysis.layers)
    memory = format_bytes(sum(report.memory for report in analysis.layers))
    work = sum(report.multiply_adds for report in analysis.layers)
    print(
        f"\n{Phase.Name(analysis.state.phase)} phase{'' if known else ', where shapes are known'}: "
        f"{analysis.param_count:,} parameters, {work:,} multiply-adds, {memory} of data.\n"
    )
