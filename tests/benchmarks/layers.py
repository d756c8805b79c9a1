"""Where a benchmark net's time goes: python tests/benchmarks/layers.py NET [--forward] [--kinds]

Layers run one at a time here, so none is fused; the last line is the whole iteration.
"""

import argparse
import statistics
import time
from collections import Counter, defaultdict

import nets
import numpy as np

from netbrew.jit import set_threads
from netbrew.proto.caffe_pb2 import TEST
from netbrew.prototxt.reading import parse_net, parse_solver
from netbrew.solver.solver import Net, Solver


def milliseconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - start)


def profile(design, train, seconds, by_kind):
    definition = parse_net(design.prototxt(train))
    if train:
        solver = Solver.build(parse_solver(f'net: "net" {nets.SOLVER}'), definition, seed=1)
        net, whole = solver.net, solver.iterate
    else:
        net = Net.build(definition, TEST, seed=1, forward_only=True)
        whole = net.executor.forward
        for layer in net.layers:
            for blob in layer.blobs[1:] if layer.type == "BatchNorm" else ():
                blob.data = 1
    net.blobs["data"].data = np.random.default_rng(0).normal(size=design.shape)
    whole()
    times, end = defaultdict(list), time.perf_counter() + seconds
    indexes = range(len(net.nodes))
    while time.perf_counter() < end or len(times["whole"]) < 3:
        for index in indexes:
            times[index, 0].append(milliseconds(net.executor.forward, index, index + 1))
        for index in reversed(indexes):
            times[index, 1].append(milliseconds(net.executor.backward, index, index + 1))
        times["update"].append(milliseconds(solver.apply_update) if train else 0)
        times["whole"].append(milliseconds(whole))

    rows = defaultdict(Counter)
    for index, node in enumerate(net.nodes):
        bottoms, tops = ([blob.shape for blob in blobs] for blobs in (node.bottom, node.top))
        title = f"{node.layer.type} {node.layer.caption()} {bottoms[:1]} → {tops[0]}"
        row = rows[node.layer.type if by_kind else title]
        work = 2e-6 * node.layer.multiply_adds(bottoms, tops)
        row.update(count=1, forward_work=work, backward_work=work * (1 + any(node.propagate_down)))
        row.update(forward=statistics.median(times[index, 0]))
        row.update(backward=statistics.median(times[index, 1]))
    print("count  forward ms (GFLOP/s)  backward ms (GFLOP/s)")
    for title, row in rows.items():
        cells = (
            f"{row[way]:8.2f} ({row[f'{way}_work'] / row[way] * (train or way == 'forward'):4.0f})"
            for way in ("forward", "backward")
        )
        print(f"{row['count']:3}", *cells, title)
    update, iteration = (statistics.median(times[key]) for key in ("update", "whole"))
    print(f"update {update:.2f} ms, whole iteration {iteration:.2f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nets", nargs="+", choices=nets.DESIGNS)
    parser.add_argument("--forward", action="store_true", help="inference only")
    parser.add_argument("--kinds", action="store_true", help="a line for each layer type")
    parser.add_argument("--seconds", type=float, default=1.5)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    set_threads(options.threads)
    for name in options.nets:
        print(name)
        profile(nets.DESIGNS[name](), not options.forward, options.seconds, options.kinds)
