"""ONNX for the layers of SSD and the R-CNNs."""

import math
from collections.abc import Callable

import numpy as np

from netbrew.export.graph import Step
from netbrew.export.onnx.graph import Graph
from netbrew.layers.forks.priors import PriorBox
from netbrew.layers.forks.proposal import MOST_OVERLAP, SMALLEST_SIDE, Proposal
from netbrew.proto.caffe_pb2 import PriorBoxParameter

_LOWEST = float(np.finfo(np.float32).min)


def _halves(graph: Graph, x: str) -> list[str]:
    """The first two and the last two along the last axis."""
    return graph.ops("Split", [x], 2, axis=-1)


def _corners(graph: Graph, centres: str, sizes: str, moves: str) -> str:
    """Boxes whose centres are moved by the first two offsets, and sized by the last two."""
    op, (shifts, logarithms) = graph.op, _halves(graph, moves)
    centres = op("Add", op("Mul", shifts, sizes), centres)
    reach = op("Mul", op("Mul", op("Exp", logarithms), sizes), 0.5)
    return op("Concat", op("Sub", centres, reach), op("Add", centres, reach), axis=-1)


def _only_best(graph: Graph, scores: str, count: int) -> str:
    """With all but the best few along the last axis at minus infinity."""
    values, places = graph.ops("TopK", [scores, graph.integers([count])], 2, axis=-1)
    nothing = graph.op("Expand", -np.inf, graph.op("Shape", scores))
    return graph.op("ScatterElements", nothing, places, values, axis=-1)


def _detection_output(
    graph: Graph, step: Step, offsets: str, scores: str, priors: str, *image: str
) -> list[str]:
    param, op = step.param.detection_output_param, graph.op
    nms, classes, count = param.nms_param, param.num_classes, step.shapes[2][2] // 4
    if nms.eta != 1:
        raise step.refusal("ONNX's suppression has a fixed threshold. Remove eta from nms_param.")
    both = graph.reshape(graph.cut(priors, 0, 0, 1), [2, count, 4])
    boxes, variances = graph.ops("Split", [both], 2, axis=0)
    moves = graph.reshape(offsets, [-1, count, 1 if param.share_location else classes, 4])
    moves = op("Transpose", moves, perm=[0, 2, 1, 3])
    moves = moves if param.variance_encoded_in_target else op("Mul", moves, variances)
    lows, highs = _halves(graph, boxes)
    sizes = op("Sub", highs, lows)
    if param.code_type == PriorBoxParameter.CENTER_SIZE:
        boxes = _corners(graph, op("Mul", op("Add", lows, highs), 0.5), sizes, moves)
    elif param.code_type == PriorBoxParameter.CORNER_SIZE:
        boxes = op("Add", boxes, op("Mul", moves, op("Concat", sizes, sizes, axis=-1)))
    else:
        boxes = op("Add", boxes, moves)

    # Each class of each image is suppressed as a batch item of its own.
    boxes = graph.reshape(op("Expand", boxes, graph.integers([classes, 1, 1])), [-1, count, 4])
    scores = op("Transpose", graph.reshape(scores, [-1, count, classes]), perm=[0, 2, 1])
    is_background = np.arange(classes)[:, None] == param.background_label_id
    scores = graph.reshape(op("Add", scores, np.where(is_background, -np.inf, 0)), [-1, count])
    if nms.HasField("top_k") and 0 <= nms.top_k < count:
        scores = _only_best(graph, scores, nms.top_k)
    least = param.confidence_threshold if param.HasField("confidence_threshold") else _LOWEST
    most = graph.integers([count if param.keep_top_k < 0 else param.keep_top_k])
    settings = most, [min(nms.nms_threshold, 1)], [least]
    # ONNX would turn a box that is inside out round, where SSD gives it no area.
    lows, highs = _halves(graph, boxes)
    upright = op("Concat", lows, op("Max", lows, highs), axis=-1)
    kept = op("NonMaxSuppression", upright, graph.reshape(scores, [-1, 1, count]), *settings)
    kept = op("Gather", kept, graph.integers([0, 2]), axis=1)
    if 0 <= param.keep_top_k < classes * count:
        nothing = op("Expand", -np.inf, op("Shape", scores))
        left = op("ScatterND", nothing, kept, op("GatherND", scores, kept))
        best = _only_best(graph, graph.reshape(left, [-1, classes * count]), param.keep_top_k)
        is_best = op("Greater", op("GatherND", graph.reshape(best, [-1, count]), kept), -np.inf)
        kept = op("Compress", kept, is_best, axis=0)

    groups, divisor = graph.cut(kept, 1, 0, 1), graph.integers(classes)
    columns = [graph.as_floats(op(kind, groups, divisor)) for kind in ("Div", "Mod")]
    columns += [op("Unsqueeze", op("GatherND", scores, kept), graph.integers([1]))]
    rows = op("Concat", *columns, op("GatherND", boxes, kept), axis=1)
    # If nothing at all is found, each image has a row of -1.
    is_empty = op("Equal", op("Size", rows), graph.integers(0))
    batch = op("Gather", op("Shape", offsets), graph.integers(0))
    images = op("Range", 0, op("Mul", graph.as_floats(is_empty), graph.as_floats(batch)), 1)
    blanks = op("Mul", op("Unsqueeze", images, graph.integers([1])), [1, 0, 0, 0, 0, 0, 0])
    blanks = op("Add", blanks, [0, -1, -1, -1, -1, -1, -1])
    return [graph.reshape(op("Concat", rows, blanks, axis=0), [1, 1, -1, 7])]


def _proposal(graph: Graph, step: Step, scores: str, offsets: str, info: str) -> list[str]:
    layer, op, (_, channels, *grid) = step.layer(Proposal), graph.op, step.shapes[0]
    scores = op("Transpose", graph.cut(scores, 1, channels // 2, channels), perm=[0, 2, 3, 1])
    moves = graph.reshape(op("Transpose", offsets, perm=[0, 2, 3, 1]), [-1, 4])
    centres, sizes = map(graph.floats, layer.anchors(tuple(grid)), ("centres", "sizes"))
    info = graph.reshape(info, [-1])
    edges = graph.linear(op("Gather", info, graph.integers([1, 0, 1, 0])), 1, -1)
    boxes = op("Max", op("Min", _corners(graph, centres, sizes, moves), edges), 0)
    whole = op("Add", boxes, [0, 0, 1, 1])  # with the last pixel, as the fork measures boxes
    sides = op("ReduceMin", op("Sub", *_halves(graph, whole)[::-1]), axes=[1], keepdims=0)
    is_small = op("Less", sides, op("Mul", graph.cut(info, 0, 2, 3), SMALLEST_SIDE))
    scores = op("Where", is_small, -np.inf, graph.reshape(scores, [-1]))
    before, after = layer.limits
    if before < math.prod(grid) * channels // 2:
        scores = _only_best(graph, scores, before)
    batch = graph.reshape(whole, [1, -1, 4]), graph.reshape(scores, [1, 1, -1])
    kept = op("NonMaxSuppression", *batch, graph.integers([after]), [MOST_OVERLAP], [_LOWEST])
    kept = graph.cut(kept, 1, 2, 3)
    regions = op("Pad", op("GatherND", boxes, kept), graph.integers([0, 1, 0, 0]))
    return [regions, op("Gather", scores, kept)] if step.tops[1:] else [regions]


def _roi_pooling(graph: Graph, step: Step, x: str, regions: str) -> list[str]:
    param = step.param.roi_pooling_param
    options = {
        "pooled_shape": [param.pooled_h, param.pooled_w],
        "spatial_scale": param.spatial_scale,
    }
    return [graph.op("MaxRoiPool", x, graph.reshape(regions, [-1, 5]), **options)]


def _psroi_pooling(graph: Graph, step: Step, x: str, regions: str) -> list[str]:
    """As sums over each bin's rows and columns, which are marked with weights."""
    param, op, (height, width) = step.param.psroi_pooling_param, graph.op, step.shapes[0][2:]
    side, regions = param.group_size, graph.reshape(regions, [-1, 5, 1])
    rounded = op("Mul", op("Sign", regions), op("Floor", op("Add", op("Abs", regions), 0.5)))

    def weights(first: int, size: int) -> str:
        start = op("Mul", graph.cut(rounded, 1, first, first + 1), param.spatial_scale)
        end = op(
            "Mul", op("Add", graph.cut(rounded, 1, first + 2, first + 3), 1), param.spatial_scale
        )
        length = op("Div", op("Max", op("Sub", end, start), 0.1), side)
        low, high = (
            op("Add", op("Mul", length, np.arange(side)[:, None] + n), start) for n in (0, 1)
        )
        cells = np.arange(size)
        inside = op(
            "And", op("LessOrEqual", op("Floor", low), cells), op("Less", cells, op("Ceil", high))
        )
        marks = graph.as_floats(inside)
        return op("Div", marks, op("Max", op("ReduceSum", marks, graph.integers([2])), 1))

    planes = graph.reshape(x, [-1, param.output_dim, side, side, height, width])
    lines = op("Einsum", planes, weights(1, width), equation="ndijhw,rjw->rndijh")
    means = op("Einsum", lines, weights(2, height), equation="rndijh,rih->rndij")
    images = graph.as_integers(graph.reshape(graph.cut(regions, 1, 0, 1), [-1, 1]))
    return [op("GatherND", means, images, batch_dims=1)]


TRANSLATIONS: dict[str, Callable[..., list[str]]] = {
    "DetectionOutput": _detection_output,
    "PriorBox": lambda graph, step, *sized: [
        graph.floats(step.layer(PriorBox).priors(step.shapes), "priors")
    ],
    "Proposal": _proposal,
    "PSROIPooling": _psroi_pooling,
    "ROIPooling": _roi_pooling,
}
