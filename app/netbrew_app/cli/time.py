"""`netbrew time`: milliseconds for each layer, and for whole passes."""

import argparse
from collections.abc import Callable
from contextlib import closing
from time import perf_counter

import numpy as np

from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import Phase
from netbrew_app.cli import common
from netbrew_app.cli.common import Log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_arguments(parser)
    parser.add_argument("--phase", type=str.upper, choices=Phase.keys(), default="TRAIN")
    parser.add_argument("--weights", type=common.paths, default=[], help="caffemodels to load")
    common.add_engine_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with common.engine_log(args) as log:
        analysis = common.analyse_model(args, Phase.Value(args.phase))
        with closing(Net.from_analysis(analysis, allow_python=args.allow_python)) as net:
            for path in args.weights:
                log.say(f"{path}: {net.copy_from(path)}")
            _benchmark(net, args.iterations, log)
    return 0


def _benchmark(net: Net, iterations: int, log: Log) -> None:
    # The first passes allocate memory and compile.
    log.say(f"Initial loss: {net.executor.forward():g}")
    net.executor.backward()
    _time_layers(net)
    log.say("*** Benchmark begins ***")
    log.say(f"Testing for {iterations} iterations.")
    layers, whole = np.zeros((len(net.nodes), 2)), np.zeros(2)
    for iteration in range(1, iterations + 1):
        layers += _time_layers(net)
        passes = _milliseconds(net.executor.forward), _milliseconds(net.executor.backward)
        whole += passes
        log.progress(iteration, iterations)
        if not log.on_terminal:
            log.say(f"Iteration: {iteration} forward-backward time: {sum(passes):.4g} ms.")
    log.end_progress()
    log.say("Average time per layer: ")
    width = max(10, *(len(layer.name) for layer in net.layers))
    for layer, (forward, backward) in zip(net.layers, layers / iterations, strict=True):
        log.say(f"{layer.name:>{width}}\tforward: {forward:.4f} ms.")
        log.say(f"{layer.name:>{width}}\tbackward: {backward:.4f} ms.")
    log.say(f"Average Forward pass: {whole[0] / iterations:.4f} ms.")
    log.say(f"Average Backward pass: {whole[1] / iterations:.4f} ms.")
    log.say(f"Average Forward-Backward: {whole.sum() / iterations:.4f} ms.")
    log.say(f"Total Time: {whole.sum():.4f} ms.")
    log.say("*** Benchmark ends ***")


def _time_layers(net: Net) -> list[list[float]]:
    """One at a time they are not fused, so they add up to more than a whole pass."""
    count, executor = len(net.nodes), net.executor
    times = [[_milliseconds(executor.forward, index, index + 1), 0.0] for index in range(count)]
    for index in reversed(range(count)):
        if net.nodes[index].need_backward:
            times[index][1] = _milliseconds(executor.backward, index, index + 1)
    return times


def _milliseconds(work: Callable[..., object], *arguments: int) -> float:
    began = perf_counter()
    work(*arguments)
    return 1000 * (perf_counter() - began)
