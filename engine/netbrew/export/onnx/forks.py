"""ONNX for the forks' layers, but those of detectors."""

import math
from collections.abc import Callable

import numpy as np

from netbrew.export.graph import Step
from netbrew.export.onnx.graph import Graph
from netbrew.layers.forks.bn import BN
from netbrew.layers.forks.reordering import Permute, ShuffleChannel
from netbrew.layers.forks.resizing import Interp, Upsample


def _by_channel(step: Step, bottom: int = 0) -> list[int]:
    """The sizes after the channels that make one number for each stretch over the rest."""
    return [1] * (len(step.shapes[bottom]) - 2)


def _permute(graph: Graph, step: Step, x: str) -> list[str]:
    return [graph.op("Transpose", x, perm=step.layer(Permute).transposition(step.shapes[0])[1])]


def _shuffle(graph: Graph, step: Step, x: str) -> list[str]:
    view, order = step.layer(ShuffleChannel).transposition(step.shapes[0])
    shuffled = graph.op("Transpose", graph.reshape(x, [0, *view[1:]]), perm=order)
    return [graph.reshape(shuffled, [0, *step.shapes[0][1:]])]


def _axpy(graph: Graph, step: Step, factors: str, x: str, y: str) -> list[str]:
    factors = graph.reshape(factors, [0, 0, *_by_channel(step, 1)])
    return [graph.op("Add", graph.op("Mul", factors, x), y)]


def _normalize(graph: Graph, step: Step, x: str) -> list[str]:
    param = step.param.norm_param
    axes = list(range(1, len(step.shapes[0]))) if param.across_spatial else [1]
    squares = graph.op("Add", graph.sum(graph.op("Mul", x, x), axes), param.eps)
    scale = graph.floats(step.weights[0].reshape(-1, *_by_channel(step)), "scale")
    return [graph.op("Mul", graph.op("Div", x, graph.op("Sqrt", squares)), scale)]


def _bn(graph: Graph, step: Step, x: str) -> list[str]:
    layer, statistics = step.layer(BN), []
    if layer.from_batch:
        axes = [0, *range(2, len(step.shapes[0]))]
        centred, variance = graph.moments(x, axes)
        both = (graph.mean(x, axes), variance) if step.tops[1:] else ()
        statistics = [graph.reshape(each, step.tops[1].shape) for each in both]
        x = graph.op("Div", centred, graph.op("Sqrt", graph.op("Add", variance, layer.eps)))
    numbers = step.weights[:2] if layer.from_batch else layer.factors_and_shifts()
    factors, shifts = (each.reshape(-1, *_by_channel(step)) for each in numbers)
    scaled = graph.op("Mul", x, graph.floats(factors, "scale"))
    return [graph.op("Add", scaled, graph.floats(shifts, "shift")), *statistics]


def _upsample(graph: Graph, step: Step, x: str, *mask: str) -> list[str]:
    if not mask:
        scale = step.layer(Upsample).scale
        options = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return [graph.op("Resize", x, "", [1, 1, scale, scale], mode="nearest", **options)]
    plane = step.tops[0].shape[2:]
    # One place more than the plane has, where a mask of -1 does no harm.
    values, places = (graph.reshape(each, [0, 0, -1]) for each in (x, *mask))
    nothing = graph.op("Mul", graph.cut(places, 2, 0, 1), 0)
    zeros = graph.op("Tile", nothing, graph.integers([1, 1, math.prod(plane) + 1]))
    spread = graph.op("ScatterElements", zeros, graph.as_integers(places), values, axis=2)
    return [graph.reshape(graph.cut(spread, 2, 0, -1), [0, 0, *plane])]


def _interp(graph: Graph, step: Step, x: str, *reference: str) -> list[str]:
    for axis, span in enumerate(step.layer(Interp).region(step.shapes[0]), 2):
        if len(span) < step.shapes[0][axis]:
            x = graph.cut(x, axis, span.start, span.stop)
    plane = graph.integers(np.array(step.tops[0].shape[2:]))
    sizes = graph.op("Concat", graph.sizes(x, [0, 1]), plane, axis=0)
    options = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    return [graph.op("Resize", x, "", "", sizes, **options)]


TRANSLATIONS: dict[str, Callable[..., list[str]]] = {
    "Axpy": _axpy,
    "BN": _bn,
    "Interp": _interp,
    "Normalize": _normalize,
    "Permute": _permute,
    "ReLU6": lambda graph, step, x: [graph.op("Clip", x, 0, 6)],
    "ShuffleChannel": _shuffle,
    "Upsample": _upsample,
}
