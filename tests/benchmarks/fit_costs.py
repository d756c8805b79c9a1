"""Prints the prices for kernels/products/prices.py: python tests/benchmarks/fit_costs.py

It times the likelier schedules of each convolution in the benchmark's nets, and fits the price of
each kind of work to those times. NETBREW_LANES and NETBREW_REGISTERS choose the processor's kind.
"""

import math
import time

import nets
import numpy as np

from netbrew.blob import Blob
from netbrew.jit import thread_count
from netbrew.kernels.products import costs, machine, planning, schedule
from netbrew.kernels.products.geometry import ConvolutionPass
from netbrew.net.net import Net
from netbrew.project.templates import from_template
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.prototxt.reading import parse_net

_LIKELIEST, _OTHERS, _TURNS = 14, 16, 5


def passes():
    designs = [parse_net(nets.DESIGNS[name]().prototxt()) for name in nets.TRAINED]
    found = {}
    for net in [*designs, *(from_template(key).net.definition() for key in ("unet", "ssd"))]:
        built = Net.build(net, TRAIN, seed=1)
        for geometry in (e._geometry for e in built.layers if hasattr(e, "_geometry")):
            found[ConvolutionPass(geometry, bias=True)] = None
            found[ConvolutionPass(geometry, values=False, gradient=True)] = None
            if geometry.inputs > 3:
                found[ConvolutionPass(geometry, True, gradient=True)] = None
                found[ConvolutionPass(geometry, True)] = None
        built.close()
    return list(found)


def timed(conv, schedules):
    """The nanoseconds of each, taken in turns so that a slow moment hits all alike."""
    each = conv.geometry.batch * conv.geometry.groups
    source, target = (
        each * channels * math.prod(shape)
        for channels, shape in (
            (conv.sources, conv.source_shape),
            (conv.targets, conv.target_shape),
        )
    )
    weights = conv.geometry.groups * conv.sources * conv.targets * conv.taps
    sizes = source, weights, conv.geometry.groups * conv.targets, target, target, weights
    arrays = [filled(size) for size in sizes]
    plans = [planning.plan(conv, each, thread_count()) for each in schedules]
    times = np.zeros((_TURNS, len(plans)))
    for turn, number in np.ndindex(times.shape):
        start = time.perf_counter()
        machine.run(plans[number], *arrays)
        times[turn, number] = 1e9 * (time.perf_counter() - start)
    return np.sort(times, axis=0)[1]


def filled(size):
    blob = Blob((size,))
    blob.data[...] = 0.01
    return blob.data


def measurements():
    random = np.random.default_rng(0)
    for conv in passes():
        ranked = sorted(schedule.candidates(conv), key=lambda each: estimate(conv, each))
        ranked = [each for each in ranked if estimate(conv, each) < 2.2 * estimate(conv, ranked[0])]
        others = random.permutation(np.arange(_LIKELIEST, len(ranked)))[:_OTHERS]
        chosen = [*ranked[:_LIKELIEST], *(ranked[n] for n in others)]
        yield conv, chosen, timed(conv, chosen)


def estimate(conv, chosen):
    return costs.nanoseconds(conv, chosen, thread_count())


def fitted(measured):
    """Prices of 0 or more. Each pass may be slower or faster as a whole, since only the order
    among its schedules counts, and the quickest of those count most."""
    tables = [
        [costs.amounts(conv, each, thread_count()) for each in own] for conv, own, _ in measured
    ]
    kinds = sorted({kind for table in tables for row in table for kind in row})
    shares = [
        np.array([[row.get(kind, 0) for kind in kinds] for row in table]) / times[:, None]
        for table, (_, _, times) in zip(tables, measured, strict=True)
    ]
    rows, wanted = [], []
    for share, (_, _, times) in zip(shares, measured, strict=True):
        weights = (times.min() / times) ** 2 * (times.min() / 1e6) ** 0.25
        mean = np.average(share, axis=0, weights=weights)
        rows.append(weights[:, None] * (share - 0.7 * mean))
        wanted.append(weights * 0.3)
    matrix, wanted, prices = np.concatenate(rows), np.concatenate(wanted), np.zeros(len(kinds))
    gram, moments = matrix.T @ matrix, matrix.T @ wanted
    for _ in range(5000):
        for n in np.flatnonzero(gram.diagonal()):
            prices[n] = max(prices[n] + (moments[n] - gram[n] @ prices) / gram[n, n], 0)
    return {kind: float(f"{price:.2g}") for kind, price in zip(kinds, prices, strict=True)}


def regret(measured):
    """The time of the chosen schedules over that of the quickest."""
    pairs = [
        (times[np.argmin([estimate(conv, e) for e in own])], times.min())
        for conv, own, times in measured
    ]
    chosen, quickest = np.sum(pairs, axis=0)
    return chosen / quickest


if __name__ == "__main__":
    measured = list(measurements())
    before = regret(measured)
    costs.PRICES.update(prices := fitted(measured))
    print(
        prices, f"Chosen over quickest: {before:.3f} before, {regret(measured):.3f} now", sep="\n"
    )
