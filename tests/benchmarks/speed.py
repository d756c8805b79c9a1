"""Prints the tables of docs/performance.md: python tests/benchmarks/speed.py [PART...]

NETBREW_TEST_TORCH names a Python that has PyTorch, and NETBREW_TEST_CAFFE a prefix that has Caffe.
"""

import argparse
import tempfile
from contextlib import ExitStack

import nets
from engines import TORCH_LAYOUTS, Engine, compare, in_turns, python_for
from tables import figure, heading, row, verdict
from window import starting, watching

from netbrew.jit import set_threads


def start(stack, *names):
    return [stack.enter_context(Engine(name)) for name in names if python_for(name)]


def training(names, options):
    heading("Net", "Caffe, ms", "PyTorch, ms", "Netbrew, ms", "PyTorch ÷ Netbrew", "Target")
    with ExitStack() as stack:
        engines = start(stack, "netbrew", *TORCH_LAYOUTS, "caffe")
        for name in names:
            title, _, target = nets.TRAINED[name]
            times = compare(engines, name, options.rounds, options.seconds)
            ratio = times.get("torch", 0) / times["netbrew"]
            judged = [f"**{ratio:.2f}**", f"{target}: {verdict(ratio >= target)}"]
            figures = (figure(times.get(engine)) for engine in ("caffe", "torch", "netbrew"))
            row(title, *figures, *(judged if ratio else ["–", str(target)]))


def inference(options):
    with ExitStack() as stack:
        engines = start(stack, "netbrew", *TORCH_LAYOUTS)
        times = compare(engines, "resnet50", options.rounds, options.seconds, train=False)
    ours, theirs = times["netbrew"], times.get("torch")
    judged = f": {verdict(ours <= 1.25 * theirs)}" if theirs else ""
    measured = f"{figure(ours)} ms; PyTorch {figure(theirs)} ms"
    row("ResNet-50 forward, batch of one", measured, f"within 1.25 times PyTorch's{judged}")


def memory(options):
    peaks = []
    for name in filter(python_for, ("netbrew", *TORCH_LAYOUTS)):
        with Engine(name) as engine:
            engine.load("resnet20")
            engine.ask("time", seconds=1)
            peaks.append(engine.ask("peak") / 2**20)
    theirs = min(peaks[1:], default=None)
    judged = f": {verdict(peaks[0] <= theirs)}" if theirs else ""
    measured = f"{figure(peaks[0])} MiB; PyTorch {figure(theirs)} MiB"
    row("Peak memory training ResNet-20", measured, f"no more than PyTorch's{judged}")


def batches(options):
    with Engine("netbrew") as small, Engine("netbrew") as large:
        small.load("lenet")
        large.load("lenet640")
        usual, tenfold = in_turns([small, large], options.rounds, options.seconds)
    measured = f"{usual / 0.064:.0f} µs at 64, {tenfold / 0.64:.0f} µs at 640"
    row(
        "Time for an image at ten times LeNet's batch",
        measured,
        f"flat (within 10%): {verdict(tenfold < 11 * usual)}",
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
        f"none: {verdict(not more)}",
    )


CHECKS = {
    check.__name__: check for check in (inference, memory, batches, recompiling, starting, watching)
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
        heading("What", "Measured", "Target")
        for check in checks:
            check(options)


if __name__ == "__main__":
    main()
