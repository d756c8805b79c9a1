"""Netbrew and its peers, each in its own process, timed in turns."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nets

from netbrew.jit import thread_count

TORCH_LAYOUTS = ("torch", "torch-channels-last")
# Python keeps its bytecode, as in any installation, and Caffe logs only errors.
_SETTINGS = {"PYTHONDONTWRITEBYTECODE": "", "GLOG_minloglevel": "2"}


def python_for(engine):
    """None for a peer that is not installed."""
    if engine in ("netbrew", "model", "window"):
        return sys.executable
    if engine == "caffe":
        prefix = os.environ.get("NETBREW_TEST_CAFFE")
        return prefix and str(Path(prefix, "bin", "python"))
    return os.environ.get("NETBREW_TEST_TORCH")


class Engine:
    def __init__(self, name, script="worker.py", **environment):
        self.name, self._folder = name, tempfile.TemporaryDirectory()
        threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(thread_count()))
        self._process = subprocess.Popen(
            [python_for(name), str(Path(__file__).with_name(script)), name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | threads | _SETTINGS | environment,
        )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.communicate()
        self._folder.cleanup()

    def ask(self, do, **details):
        print(json.dumps({"do": do, **details}), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise SystemExit(f"The {self.name} process failed.")
        return json.loads(answer)

    def load(self, design_name):
        """Gives the net's number of learned weights."""
        design = nets.DESIGNS[design_name]()
        net, solver = (Path(self._folder.name, f"{name}.prototxt") for name in ("net", "solver"))
        net.write_text(design.prototxt())
        solver.write_text(f'net: "{net.as_posix()}" {nets.SOLVER}')
        files = {"net": str(net), "solver": str(solver), "classes": design.classes}
        return self.ask("load", design=design_name, threads=thread_count(), **files)


def in_turns(engines, rounds, seconds):
    """Each engine's median milliseconds for an iteration of what it has loaded."""
    times = [[] for _ in engines]
    for turn in range(rounds):
        for engine, found in zip(engines, times, strict=True):
            if engine.name != "caffe" or turn % 3 == 0:  # which is slow
                time.sleep(0.15)  # the threads of the one before spin on
                burst = engine.ask("time", seconds=seconds)
                found += burst[1:] or burst  # the first finds the caches cold
    return [1000 * statistics.median(found) for found in times]


def compare(engines, design_name, rounds, seconds):
    """Milliseconds for "netbrew", "caffe" and, in its faster layout, "torch", where installed."""
    weights = {engine.name: engine.load(design_name) for engine in engines}
    if len(set(weights.values())) > 1:
        raise SystemExit(f"The engines built different nets for {design_name}: {weights}")
    times = dict(zip(weights, in_turns(engines, rounds, seconds), strict=True))
    if "torch" in times:
        times["torch"] = min(times.pop(layout) for layout in TORCH_LAYOUTS)
    return times
