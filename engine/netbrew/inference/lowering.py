"""Which operations stand for which layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from netbrew.blob import Blob
from netbrew.inference.convolutions import PackedLayer
from netbrew.inference.filters import Activation, Doubles, Filter
from netbrew.inference.graph import Graph, Value
from netbrew.inference.operations import CopyOut, Map, Normalize, Pool, Shuffle
from netbrew.inference.tensors import Tensor
from netbrew.jit import LANES
from netbrew.kernels.channels_last import cells, tile
from netbrew.layers.activations import ELU, Clip, Power, Sigmoid, Swish, TanH
from netbrew.layers.base import Layer
from netbrew.layers.batch_norm import BatchNorm
from netbrew.layers.channel_maps import channel_map
from netbrew.layers.concat import Concat
from netbrew.layers.convolution import Convolution, Deconvolution
from netbrew.layers.cutting import Crop, Slice
from netbrew.layers.dropout import Dropout
from netbrew.layers.eltwise import Eltwise
from netbrew.layers.forks.bn import BN
from netbrew.layers.forks.mobile import Axpy, ReLU6
from netbrew.layers.forks.priors import PriorBox
from netbrew.layers.forks.reordering import Permute, ShuffleChannel
from netbrew.layers.forks.resizing import Upsample
from netbrew.layers.lrn import LRN
from netbrew.layers.pooling import Pooling
from netbrew.layers.relu import PReLU, ReLU
from netbrew.layers.scale import Bias, Scale
from netbrew.layers.split import Split
from netbrew.net.nodes import Node
from netbrew.proto.caffe_pb2 import EltwiseParameter, PoolingParameter

# Adds a layer to the graph and gives True, or else changes nothing and gives False.
Rule = Callable[[Graph, Node], bool]


def lower(nodes: Sequence[Node], packed: dict[Node, PackedLayer], release: bool) -> Graph:
    """`packed` keeps the convolutions' weights from one call to the next."""
    graph, unread = Graph(), dict[Blob, None]()
    changing: set[Blob] = set()  # blobs whose shapes are known only as the pass runs
    for node in nodes:
        rule = _rule_for(node.layer)
        if node.layer.reshapes_each_pass or not changing.isdisjoint(node.bottom):
            changing.update(node.top)
            graph.leave(node)
        elif rule is _convolve and PackedLayer.suits(node):
            if node not in packed:
                packed[node] = PackedLayer(node, release)
            graph.make(packed[node].filter(graph.tensor(node.bottom[0])), node.top[0])
        elif rule is _split:
            _split(graph, node)
        # Nothing but a convolution is worth a change of layout.
        elif not (rule and any(map(graph.has_tensor, node.bottom)) and rule(graph, node)):
            graph.leave(node)
        for blob in node.bottom:
            unread.pop(blob, None)
        unread.update(dict.fromkeys(node.top))
    for blob in unread:
        graph.fill(blob)
    return graph


def _rule_for(layer: Layer) -> Rule | None:
    """That of a base class holds only as long as the forward pass is the base's too."""
    for kind in type(layer).__mro__:
        if kind in _RULES or "forward" in vars(kind):
            return _RULES.get(kind)
    return None


def _convolve(graph: Graph, node: Node) -> bool:
    """`lower` has taken those that suit."""
    return False


def _split(graph: Graph, node: Node) -> bool:
    """Its tops share the memory of its bottom, as blobs too."""
    value = graph.value(node.bottom[0])
    value.open_filter = None
    graph.values.update(dict.fromkeys(node.top, value))
    return True


def _drop_out(graph: Graph, node: Node) -> bool:
    assert isinstance(node.layer, Dropout)
    if node.layer.drops:
        return False
    if node.layer.factor != 1:
        _fold(graph, node.bottom[0], node.top[0], node.layer.factor, 0)
        return True
    old = graph.value(node.bottom[0])
    graph.values[node.top[0]] = Value(node.top[0], old.tensor, open_filter=old.open_filter)
    return True


def _fold(
    graph: Graph, bottom: Blob, top: Blob, factors: Doubles | float, shifts: Doubles | float
) -> None:
    operation = graph.filter_for(bottom, summing=True)
    operation.fold(factors, shifts)
    graph.make(operation, top)


def _scale(graph: Graph, node: Node) -> bool:
    shapes = [blob.shape for blob in node.bottom]
    if (mapped := channel_map(node.layer, shapes)) is not None:
        _fold(graph, node.bottom[0], node.top[0], *mapped)
        return True
    if not isinstance(node.layer, Scale) or len(shapes) < 2 or node.layer.blobs:
        return False
    if len(shapes[0]) != 4 or node.layer.span(shapes) not in ((0, 2), (0, 4)):
        return False
    inputs = [graph.tensor(blob) for blob in node.bottom]
    graph.make(Map(inputs, Tensor(shapes[0]), cells.PRODUCT), node.top[0])
    return True


def _activate(graph: Graph, node: Node) -> bool:
    layer, param = node.layer, node.layer.layer_param
    operation = graph.filter_for(node.bottom[0], summing=False)
    if isinstance(layer, Clip):
        operation.activation = Activation(tile.CLAMP, param.clip_param.min, param.clip_param.max)
    elif isinstance(layer, ReLU6):
        operation.activation = Activation(tile.CLAMP, 0, 6)
    elif isinstance(layer, PReLU):
        operation.activation = Activation(tile.LEAKY, layer.blobs[0].data.ravel())
    else:
        slope = param.relu_param.negative_slope
        operation.activation = Activation(tile.LEAKY if slope else tile.CLAMP, slope)
    graph.make(operation, node.top[0])
    return True


def _curve(function: int, setting: Callable[[Layer], float] = lambda _: 1) -> Rule:
    def rule(graph: Graph, node: Node) -> bool:
        source = graph.tensor(node.bottom[0])
        graph.make(Map([source], Tensor(source.shape), function, setting(node.layer)), node.top[0])
        return True

    return rule


def _combine(graph: Graph, node: Node) -> bool:
    param, top = node.layer.layer_param.eltwise_param, node.top[0]
    if param.operation != EltwiseParameter.SUM:
        function = cells.PRODUCT if param.operation == EltwiseParameter.PROD else cells.MAXIMUM
        so_far, *others = (graph.tensor(blob) for blob in node.bottom)
        for other in others:
            graph.make(Map([so_far, other], Tensor(top.shape), function), top)
            so_far = graph.tensor(top)
        return True
    terms = []
    for blob, factor in zip(node.bottom, param.coeff or [1] * len(node.bottom), strict=True):
        if factor != 1:
            _fold(graph, blob, blob := Blob(top.shape), factor, 0)
        terms.append(blob)
    total = terms.pop()
    for term in terms:
        _add(graph, total, term, total := top if term is terms[-1] else Blob(top.shape))
    return True


def _add(graph: Graph, first: Blob, second: Blob, top: Blob) -> None:
    maker = graph.value(first).open_filter
    if maker is None or not maker.takes_sum:
        first, second = second, first
    shortcut = graph.tensor(second)
    operation: Filter = graph.filter_for(first, summing=True)
    operation.inputs.append(shortcut)
    graph.make(operation, top)


def _scale_and_add(graph: Graph, node: Node) -> bool:
    factors, image, shortcut = node.bottom
    if len(image.shape) != 4:
        return False
    inputs, scaled = [graph.tensor(image), graph.tensor(factors)], Blob(image.shape)
    graph.make(Map(inputs, Tensor(image.shape), cells.PRODUCT), scaled)
    _add(graph, scaled, shortcut, node.top[0])
    return True


def _pool(graph: Graph, node: Node) -> bool:
    assert isinstance(node.layer, Pooling)
    method, axes = node.layer.layer_param.pooling_param.pool, node.layer.axes(node.bottom[0].shape)
    if method == PoolingParameter.STOCHASTIC or node.top[1:] or any(a.ends_outside for a in axes):
        return False
    source, output = graph.tensor(node.bottom[0]), Tensor(node.top[0].shape)
    graph.make(Pool([source], output, axes, method == PoolingParameter.MAX), node.top[0])
    return True


def _normalize(graph: Graph, node: Node) -> bool:
    assert isinstance(node.layer, LRN)
    param = node.layer.layer_param.lrn_param
    if not node.layer.across_channels or param.local_size // 2 > LANES:
        return False
    source, settings = graph.tensor(node.bottom[0]), (param.k, param.alpha, param.beta)
    graph.make(Normalize([source], Tensor(source.shape), param.local_size, *settings), node.top[0])
    return True


def _concatenate(graph: Graph, node: Node) -> bool:
    assert isinstance(node.layer, Concat)
    if node.layer.axis(node.bottom[0].shape) != 1:
        return False
    whole, pieces, channel = Tensor(node.top[0].shape), [], 0
    for piece in [graph.tensor(blob) for blob in node.bottom]:
        if piece.parent is not None or piece.is_tight:  # it has its place, or needs its own
            graph.add(copy := Map([piece], Tensor(piece.shape)))
            piece = copy.target
        piece.parent, piece.channel = whole, channel
        pieces.append(piece)
        channel += piece.channels
    graph.view(whole, node.top[0], pieces)
    return True


def _slice(graph: Graph, node: Node) -> bool:
    assert isinstance(node.layer, Slice)
    if node.layer.axis(node.bottom[0].shape) != 1:
        return False
    whole, channel = graph.tensor(node.bottom[0]), 0
    for top in node.top:
        graph.view(Tensor(top.shape, whole, channel), top, [whole])
        channel += top.channels
    return True


def _crop(graph: Graph, node: Node) -> bool:
    assert isinstance(node.layer, Crop)
    bottom, top = node.bottom[0], node.top[0]
    if not graph.has_tensor(bottom) or top.shape[:2] != bottom.shape[:2]:
        return False
    region = node.layer.region([blob.shape for blob in node.bottom])
    ys, xs = (np.arange(bottom.shape[axis])[region[axis]] for axis in (2, 3))
    graph.make(Map([graph.tensor(bottom)], Tensor(top.shape), picks=(ys, xs)), top)
    return True


def _repeat_cells(graph: Graph, node: Node) -> bool:
    assert isinstance(node.layer, Upsample)
    if node.layer.has_mask:
        return False
    source, top = graph.tensor(node.bottom[0]), node.top[0]
    ys, xs = (np.arange(size) // node.layer.scale for size in top.shape[2:])
    graph.make(Map([source], Tensor(top.shape), picks=(ys, xs)), top)
    return True


def _shuffle(graph: Graph, node: Node) -> bool:
    assert isinstance(node.layer, ShuffleChannel)
    source = graph.tensor(node.bottom[0])
    view, _ = node.layer.transposition(source.shape)
    order = np.arange(source.channels, dtype=np.int32).reshape(view[1:3]).T.ravel()
    graph.make(Shuffle([source], Tensor(source.shape), order), node.top[0])
    return True


def _permute(graph: Graph, node: Node) -> bool:
    assert isinstance(node.layer, Permute)
    bottom, top = node.bottom[0], node.top[0]
    if node.layer.transposition(bottom.shape)[1] != (0, 2, 3, 1):
        return False
    stage = graph.add(CopyOut([graph.tensor(bottom)], None, top))
    graph.values[top] = Value(top, blob_stage=stage + 1)
    return True


def _from_shapes_alone(graph: Graph, node: Node) -> bool:
    graph.leave(node, reads_bottoms=False)
    return True


_RULES: dict[type[Layer], Rule] = {
    **dict.fromkeys((Convolution, Deconvolution), _convolve),
    **dict.fromkeys((BatchNorm, BN, Scale, Bias, Power), _scale),
    **dict.fromkeys((ReLU, ReLU6, PReLU, Clip), _activate),
    Sigmoid: _curve(cells.SIGMOID),
    TanH: _curve(cells.TANH),
    ELU: _curve(cells.ELU, lambda layer: layer.layer_param.elu_param.alpha),
    Swish: _curve(cells.SWISH, lambda layer: layer.layer_param.swish_param.beta),
    Split: _split,
    Dropout: _drop_out,
    Eltwise: _combine,
    Pooling: _pool,
    LRN: _normalize,
    Concat: _concatenate,
    Slice: _slice,
    Crop: _crop,
    Axpy: _scale_and_add,
    Upsample: _repeat_cells,
    ShuffleChannel: _shuffle,
    Permute: _permute,
    PriorBox: _from_shapes_alone,
}
