"""A layer's loop from `kernels.reference`, with the indices of one value filled in."""

from __future__ import annotations

import ast
import functools
import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from netbrew.inspection.capture import LayerCapture, Side
from netbrew.inspection.indices import Index, flat_offset
from netbrew.kernels import reference
from netbrew.layers.registry import inherited, traits
from netbrew.proto.caffe_pb2 import PoolingParameter


@dataclass(frozen=True)
class Loop:
    function: Callable[..., object]
    indices: Mapping[str, int]
    result: str  # the array or variable that holds the value

    def lines(self) -> list[list[tuple[str, bool]]]:
        """Each line in pieces, with whether a piece is an index that was filled in."""
        names = "|".join(self.indices) or "$^"
        # A name is an index where it stands alone between brackets or commas.
        pattern = re.compile(rf"(?:(?<=[\[(])|(?<=, ))({names})(?=[\])]|, )")
        lines = []
        for line in _body(self.function):
            bound = re.match(r"\s*(for .*? in |[\w, ]+ = )", line)
            head = bound[0] if bound else ""
            pieces = [(head, False)]
            for number, piece in enumerate(pattern.split(line[len(head) :])):
                pieces.append((str(self.indices[piece]), True) if number % 2 else (piece, False))
            lines.append(pieces)
        return lines

    def writes_result(self, line: str) -> bool:
        return re.match(rf"\s*{self.result}(\[.*?\])? [-+]?= ", line) is not None


@functools.cache
def _body(function: Callable[..., object]) -> list[str]:
    source = inspect.getsource(function)
    definition = ast.parse(source).body[0]
    assert isinstance(definition, ast.FunctionDef)
    first = definition.body[1 if ast.get_docstring(definition) else 0]
    return textwrap.dedent("\n".join(source.splitlines()[first.lineno - 1 :])).splitlines()


@dataclass(frozen=True)
class _Value:
    layer: LayerCapture
    side: Side  # "top" for the forward pass
    number: int
    index: Index
    top_index: Index  # backward, that of the largest term; empty if there is none


def loop_for(
    layer: LayerCapture, side: Side, number: int, index: Index, top_index: Index = ()
) -> Loop | None:
    """The forward loop for a top's value, and otherwise the backward one. None if there is none."""
    rule = inherited(_RULES, traits(layer.info.type))
    if rule is None or (side != "param" and number):
        return None
    return rule(_Value(layer, side, number, index, index if side == "top" else top_index))


def _named(names: str, index: Index) -> dict[str, int]:
    return dict(zip(names.split(), index, strict=False))


def _result(value: _Value) -> str:
    if value.side == "param":
        return "bias_diff" if value.number else "weight_diff"
    return "top" if value.side == "top" else "bottom_diff"


def _pooling(value: _Value) -> Loop | None:
    passes: dict[int, tuple[Callable[..., object], Callable[..., object]]] = {
        PoolingParameter.MAX: (reference.max_pool_forward, reference.max_pool_backward),
        PoolingParameter.AVE: (reference.ave_pool_forward, reference.ave_pool_backward),
    }
    method = value.layer.param.pooling_param.pool
    if method not in passes:
        return None
    forward, backward = passes[method]
    indices = _named("n c ph pw", value.top_index)
    if value.side == "top":
        return Loop(forward, indices, "top")
    mask, width = value.layer.mask, value.layer.bottoms[0].shape[3]
    cell = value.index[2:]
    if mask is not None and value.top_index:  # the window's diff goes to its winner, whoever it is
        cell = divmod(int(mask[value.top_index]), width)
    return Loop(backward, indices | _named("n c h w", value.index[:2] + cell), "bottom_diff")


def _convolution(value: _Value) -> Loop | None:
    layer = value.layer
    bottom, weights = layer.bottoms[0].shape, layer.params[0].shape
    if len(bottom) != 4 or len(weights) != 4:
        return None
    indices = _named("n o ph pw", value.top_index)
    if value.side == "top":
        return Loop(reference.convolution_forward, indices, "top")
    if value.side == "bottom":
        indices |= _named("n c h w", value.index) | {"k": value.index[1] % weights[1]}
    else:
        indices |= _named("o k kh kw", value.index)
    if "k" in indices and value.top_index:
        group = indices["o"] // (weights[0] // (bottom[1] // weights[1]))
        indices["c"] = group * weights[1] + indices["k"]
        for name, window, size, taps in zip(
            "hw", layer.info.windows or (), bottom[2:], weights[2:], strict=True
        ):
            dilation = round((window.size - 1) / max(taps - 1, 1))
            axis = reference.Axis(size, taps, int(window.stride), int(window.pad), dilation)
            for tap, cell in axis.taps(indices[f"p{name}"]):
                if tap == indices.get(f"k{name}") or cell == indices.get(name):
                    indices |= {f"k{name}": tap, name: cell}
    return Loop(reference.convolution_backward, indices, _result(value))


def _inner_product(value: _Value) -> Loop | None:
    layer = value.layer
    if layer.param.inner_product_param.transpose or len(layer.tops[0].shape) != 2:
        return None
    indices = _named("n o", value.top_index)
    if value.side == "top":
        return Loop(reference.inner_product_forward, indices, "top")
    if value.side == "bottom":
        row = flat_offset(value.index[1:], layer.bottoms[0].shape[1:])
        indices |= {"n": value.index[0], "k": row}
    else:
        indices |= _named("o k", value.index)
    return Loop(reference.inner_product_backward, indices, _result(value))


def _softmax_loss(value: _Value) -> Loop | None:
    if len(value.layer.bottoms[0].shape) != 2:
        return None
    if value.side == "top":
        return Loop(reference.softmax_loss_forward, {}, "loss")
    return Loop(reference.softmax_loss_backward, _named("n c", value.index), "bottom_diff")


_RULES: dict[str, Callable[[_Value], Loop | None]] = {
    "Pooling": _pooling,
    "Convolution": _convolution,
    "InnerProduct": _inner_product,
    "SoftmaxWithLoss": _softmax_loss,
}
