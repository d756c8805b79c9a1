"""Where an iteration on real data goes: python tests/benchmarks/projects.py [TEMPLATE|FOLDER...]

Data layers read and augment ahead on a thread of their own, so their cost shows as the difference
between whole iterations and those that compute the same batch again.
"""

import argparse
import statistics
import time
from contextlib import closing
from pathlib import Path

from layers import milliseconds
from tables import figure, heading, row

from netbrew.project.project import Project
from netbrew.project.templates import from_template
from netbrew.solver.solver import Solver


def mean_of(call, seconds):
    call()
    times, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end:
        times.append(milliseconds(call))
    return statistics.mean(times)


def measure(name, seconds):
    project = Project.open(name) if Path(name).exists() else from_template(name)
    texts = project.solver.solver_definition(), project.net.definition()
    with closing(Solver.build(*texts, seed=1)) as solver:
        executor, nodes = solver.net.executor, solver.net.nodes
        first = max(index for index, node in enumerate(nodes) if not node.bottom) + 1
        losses = [index for index, node in enumerate(nodes) if "Loss" in node.layer.type]

        def again():
            executor.forward(first, len(nodes))
            executor.backward(first, len(nodes))
            solver.apply_update()

        def loss():
            for index in losses:
                executor.forward(index, index + 1)
                executor.backward(index, index + 1)

        turns = [
            [mean_of(call, seconds / 15) for call in (solver.iterate, again, loss)]
            for _ in range(5)
        ]
    whole, computed, lost = map(statistics.median, zip(*turns, strict=True))
    row(project.name, figure(whole), f"{max(1 - computed / whole, 0):.0%}", f"{lost / whole:.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=["segnet", "unet", "ssd", "denoiser"])
    parser.add_argument("--seconds", type=float, default=6)
    options = parser.parse_args()
    heading("Project", "Iteration, ms", "Reading and augmenting", "Losses")
    for name in options.projects:
        measure(name, options.seconds)
