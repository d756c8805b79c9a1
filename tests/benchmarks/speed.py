"""Prints the tables of docs/performance.md: python tests/benchmarks/speed.py [PART...]

NETBREW_TEST_TORCH names a Python that has PyTorch, and NETBREW_TEST_CAFFE a prefix that has Caffe.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing

import nets
from engines import TORCH_LAYOUTS, Engine, compare, in_turns, python_for
from peak import multiply_adds_a_second
from tables import figure, heading, row
from window import starting, watching

from netbrew.jit import set_threads
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.prototxt.reading import parse_net


def start(stack, *names):
    return [stack.enter_context(Engine(name)) for name in names if python_for(name)]


def multiply_adds(design):
    """Of one iteration, counted as the plain loops would make them."""
    total = 0
    with closing(Net.build(parse_net(design.prototxt()), TRAIN, seed=1)) as net:
        for node in net.nodes:
            shapes = ([blob.shape for blob in blobs] for blobs in (node.bottom, node.top))
            learns = bool(node.layer.blobs) and all(
                each.lr_mult for each in node.layer.layer_param.param
            )
            total += node.layer.multiply_adds(*shapes) * (1 + learns + any(node.propagate_down))
    return total


def training(names, options):
    heading("Net", "Caffe, ms", "PyTorch, ms", "Netbrew, ms", "PyTorch ÷ Netbrew", "Of the peak")
    with ExitStack() as stack:
        engines = start(stack, "netbrew", *TORCH_LAYOUTS, "caffe")
        for name in names:
            title, design = nets.TRAINED[name]
            times = compare(engines, name, options.rounds, options.seconds)
            ratio = times.get("torch", 0) / times["netbrew"]
            share = multiply_adds(design()) / times["netbrew"] * 1000 / multiply_adds_a_second(0.4)
            figures = (figure(times.get(engine)) for engine in ("caffe", "torch", "netbrew"))
            row(title, *figures, f"**{ratio:.2f}**" if ratio else "–", f"{share:.0%}")


def loaded(options):
    """Another program takes half of one core, which leaves three quarters of two."""
    if not hasattr(os, "sched_setaffinity"):
        return
    with ExitStack() as stack:
        engines = start(stack, "netbrew", *TORCH_LAYOUTS)
        free = compare(engines, "resnet20", options.rounds, options.seconds)
        busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
        stack.callback(busy.wait)
        stack.callback(busy.kill)
        os.sched_setaffinity(busy.pid, {max(os.sched_getaffinity(0))})
        shared = compare(engines, "resnet20", options.rounds, options.seconds)
    kept = {name: f"{free[name] / shared[name]:.0%}" for name in free}
    measured = f"{kept['netbrew']}; PyTorch {kept.get('torch', '–')}"
    row("ResNet-20's speed while another program runs on one core", measured)


def memory(options):
    peaks = []
    for name in filter(python_for, ("netbrew", *TORCH_LAYOUTS)):
        with Engine(name) as engine:
            engine.load("resnet20")
            engine.ask("time", seconds=1)
            peaks.append(engine.ask("peak") / 2**20)
    theirs = min(peaks[1:], default=None)
    measured = f"{figure(peaks[0])} MiB; PyTorch {figure(theirs)} MiB"
    row("Peak memory training ResNet-20", measured)


def batches(options):
    with Engine("netbrew") as small, Engine("netbrew") as large:
        small.load("lenet")
        large.load("lenet640")
        usual, tenfold = in_turns([small, large], options.rounds, options.seconds)
    measured = f"{usual / 0.064:.0f} µs at 64, {tenfold / 0.64:.0f} µs at 640"
    row(
        "Time for an image at ten times LeNet's batch",
        measured,
    )


def recompiling(options):
    with tempfile.TemporaryDirectory() as home, Engine("netbrew", NETBREW_HOME=home) as engine:
        engine.load("lenet")
        first = len(engine.ask("compiled"))
        for name in ("lenet640", "lenet_resized"):
            engine.load(name)
        more = len(engine.ask("compiled")) - first
    measured = f"{more}, after {first} for LeNet"
    row(
        "Kernels compiled for another batch and other shapes",
        measured,
    )


CHECKS = {
    check.__name__: check for check in (loaded, memory, batches, recompiling, starting, watching)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    known = [*nets.TRAINED, *CHECKS]
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(known)}; all if none")
    parser.add_argument("--rounds", type=int, default=4, help="turns that each engine gets")
    parser.add_argument("--seconds", type=float, default=0.25, help="the length of a turn")
    parser.add_argument("--iterations", type=int, default=20_000, help="in the window")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(known):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    set_threads(options.threads)
    parts = options.parts or known
    if names := [name for name in parts if name in nets.TRAINED]:
        training(names, options)
    if checks := [CHECKS[name] for name in parts if name in CHECKS]:
        heading("What", "Measured")
        for check in checks:
            check(options)


if __name__ == "__main__":
    main()
