"""Runs `new`, `train` and `evaluate`, with nothing changed, on drawn data sets.

python -m tests.benchmarks.starters [SET...] [--from resnet18] [--threads N]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from netbrew.project.project import Project
from tests.benchmarks.drawn_sets import SETS
from tests.benchmarks.tables import heading, row


def netbrew(*words, folder):
    """What it printed, its processor seconds and its seconds by the clock."""
    before, start = os.times(), time.perf_counter()
    command = [sys.executable, "-m", "netbrew_app", *map(str, words)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    return done.stdout, sum(os.times()[2:4]) - sum(before[2:4]), time.perf_counter() - start


def measure(name, folder, more, threads):
    source, out = SETS[name](folder / "source"), folder / name
    making = netbrew("new", source, "--out", out, *more, folder=folder)[1]
    _, processor, clock = netbrew("train", "--solver", "solver.prototxt", *threads, folder=out)
    result = json.loads(netbrew("evaluate", out, "--json", folder=folder)[0])
    score = ", ".join(f"{metric} {value:.3f}" for metric, value in result["metrics"].items())
    iterations = Project.open(out).runs()[-1].record.iteration
    seconds = (f"{each:.0f}" for each in (making, processor, clock))
    row(name, f"{result['samples']:,}", score, f"{iterations:,}", *seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS), metavar="SET")
    parser.add_argument("--from", dest="start")
    parser.add_argument("--threads", help="for training; by default one for each core")
    parser.add_argument("--keep", type=Path, help="a folder to leave the projects in")
    args = parser.parse_args()
    heading("Set", "Tested", "Score", "Iterations", "new, CPU s", "train, CPU s", "train, s")
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.sets:
            folder = (args.keep or Path(scratch)).absolute() / name
            folder.mkdir(parents=True)
            start = ["--from", args.start] if args.start else []
            measure(name, folder, start, ["--threads", args.threads] if args.threads else [])


if __name__ == "__main__":
    main()
