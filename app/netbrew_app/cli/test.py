"""`netbrew test`: the mean of each of a net's outputs over its test data."""

import argparse
import math
from contextlib import closing

from netbrew.analysis.report import NetAnalysis
from netbrew.analysis.solver import without_filler_warnings
from netbrew.errors import NetbrewError, Problem
from netbrew.model.model import Model
from netbrew.model.review import review_class_names, review_weights
from netbrew.net.net import Net
from netbrew.net.outputs import Output, outputs_of, walk_test
from netbrew.net.weight_files import read_weights
from netbrew.proto.caffe_pb2 import TEST
from netbrew.training.divergence import about, find_non_finite
from netbrew.training.log import output_line, total_loss
from netbrew_app.cli import common
from netbrew_app.cli.common import Log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_arguments(parser)
    parser.add_argument(
        "--weights", type=common.paths, required=True, help="caffemodels, separated by commas"
    )
    common.add_engine_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with common.engine_log(args) as log:
        analysis = common.analyse_model(args, TEST)
        log.report(without_filler_warnings(analysis.problems))
        net = Net.from_analysis(analysis, allow_python=args.allow_python, forward_only=True)
        with closing(net):
            _load(net, args, log)
            log.report(_class_list_problems(analysis))
            if net.inputs:
                message = "Input layers hold zeros here. To classify images, use netbrew predict."
                log.report([Problem("warning", message, args.model)])
            outputs = _score(net, args.iterations, log)
            log.end_progress()
            log.say(f"Loss: {total_loss(outputs):g}")
            for output in outputs:
                log.say(output_line(output))
            if not all(math.isfinite(output.value) for output in outputs):
                found = find_non_finite(net)
                where = f", first {found.where}" if found else ""
                message = f"The test met non-finite values{where}. Check the weights and the data."
                problem = Problem("error", message, args.model)
                raise NetbrewError(about(found.node, problem) if found else problem)
    return 0


def _load(net: Net, args: argparse.Namespace, log: Log) -> None:
    untrained = dict.fromkeys(net.params)
    for path in args.weights:
        report = net.copy_from(path)
        log.say(f"{path}: {report}")
        found = review_weights(net.analysis, read_weights(path))
        log.report(problem.located(file=path) for problem in found)
        untrained = {name: None for name in untrained if name in report.missing}
    if untrained:
        message = f"No weights were loaded for {', '.join(untrained)}, so the scores mean little."
        log.report([Problem("warning", f"{message} Layers are matched by name.", args.model)])


def _class_list_problems(analysis: NetAnalysis) -> list[Problem]:
    try:
        return list(review_class_names(Model(analysis.net)))
    except NetbrewError:  # a net can be tested that has no answer to put names to
        return []


def _score(net: Net, batches: int, log: Log) -> list[Output]:
    log.say(f"Running for {batches} iterations.")
    walk = walk_test(net, batches)
    while True:
        try:
            done = next(walk)
        except StopIteration as finished:
            outputs: list[Output] = finished.value
            return outputs
        log.progress(done, batches)
        for output in () if log.on_terminal else outputs_of(net):
            log.say(f"Batch {done - 1}, {output.name} = {output.value:g}")
