"""Nets written in Python: `n.conv = L.Convolution(n.data, num_output=8, kernel_size=3)`."""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from google.protobuf.message import Message

from netbrew.layers.registry import layer_types
from netbrew.proto import caffe_pb2
from netbrew.proto.caffe_pb2 import LayerParameter, NetParameter
from netbrew.prototxt.values import closest

__all__ = [
    "Function", "NetSpec", "Top", "assign_proto", "layers", "param_name_dict", "params", "to_proto",
]  # fmt: skip


class UnknownTopError(KeyError, AttributeError):
    """pycaffe raises KeyError, and `hasattr` and `copy` expect AttributeError."""


class Top:
    """Output number `n` of the layer `fn`."""

    def __init__(self, fn: Function, n: int) -> None:
        self.fn, self.n = fn, n

    def to_proto(self) -> NetParameter:
        return to_proto(self)


class Function:
    """A layer with its bottoms, as `inputs`, and its settings, as `params`."""

    def __init__(self, type_name: str, inputs: Iterable[Top], params: Mapping[str, Any]) -> None:
        self.type_name, self.inputs, self.params = type_name, tuple(inputs), dict(params)
        for place, given in enumerate(self.inputs):
            if not isinstance(given, Top):
                raise TypeError(f"{type_name} input {place} is not a Top (type is {type(given)})")
        self.ntop: int = self.params.pop("ntop", 1)
        self.in_place: bool = self.params.pop("in_place", False)
        self.tops = tuple(Top(self, n) for n in range(self.ntop))

    def _fill(self, layer: LayerParameter) -> None:
        """A setting goes into the type's own message if that has it, and else into the layer."""
        own = [getattr(layer, field) for field in _own_fields(self.type_name)]
        for name, value in self.params.items():
            homes = [layer] if name.endswith("param") else [*own, layer]
            known = {field: home for home in homes[::-1] for field in _field_names(home)}
            if name not in known:
                hint = f' Did you mean "{close}"?' if (close := closest(name, known)) else ""
                raise AttributeError(f'A {self.type_name} layer has no field "{name}".{hint}')
            assign_proto(known[name], name, value)


class NetSpec:
    """Assigning a top to an attribute, or to a key, gives the blob and its layer that name."""

    tops: OrderedDict[str, Top | Function]

    def __init__(self) -> None:
        vars(self)["tops"] = OrderedDict()

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("tops", ()):
            raise UnknownTopError(name)
        return self.tops[name]

    def __setattr__(self, name: str, top: Top | Function) -> None:
        self.tops[name] = top

    def __delattr__(self, name: str) -> None:
        del self.tops[name]

    def __getitem__(self, name: str) -> Any:
        return self.tops[name]

    __setitem__, __delitem__ = __setattr__, __delattr__

    def __iter__(self) -> Iterator[str]:
        return iter(self.tops)

    # SSD's scripts use these three.

    def keys(self) -> list[str]:
        return list(self.tops)

    def vals(self) -> list[Top | Function]:
        return list(self.tops.values())

    def update(self, name: str, params: Mapping[str, Any]) -> None:
        _function_of(self.tops[name]).params.update(params)

    def to_proto(self) -> NetParameter:
        for name, top in self.tops.items():
            if not isinstance(top, Top | Function):
                raise TypeError(
                    f'"{name}" is a {type(top).__name__}, not one top. Give each of a layer\'s '
                    "tops a name of its own, as in n.data, n.label = L.Data(ntop=2)."
                )
        return _Writer({top: name for name, top in self.tops.items()}).net(self.tops.values())


def to_proto(*tops: Top | Function) -> NetParameter:
    """The layers that these tops need, named after their types."""
    return _Writer({}).net(tops)


class _Writer:
    def __init__(self, names: dict[Top | Function, str]) -> None:
        self._names = names
        self._unnamed: Counter[str] = Counter()
        self._written: dict[Function, LayerParameter] = {}

    def net(self, tops: Iterable[Top | Function]) -> NetParameter:
        waiting = [_function_of(top) for top in tops][::-1]  # a deep net would overflow recursion
        while waiting:
            needed = [top.fn for top in waiting[-1].inputs if top.fn not in self._written]
            if needed:
                waiting.append(needed[0])
            elif (function := waiting.pop()) not in self._written:
                self._written[function] = self._layer(function)
        return NetParameter(layer=self._written.values())

    def _layer(self, function: Function) -> LayerParameter:
        layer = LayerParameter(type=function.type_name)
        layer.bottom[:] = [self._written[top.fn].top[top.n] for top in function.inputs]
        layer.top.extend(layer.bottom if function.in_place else map(self._name, function.tops))
        is_named = function in self._names or not function.tops
        layer.name = self._name(function if is_named else function.tops[0])
        function._fill(layer)
        return layer

    def _name(self, top: Top | Function) -> str:
        if top not in self._names:
            kind = _function_of(top).type_name
            self._unnamed[kind] += 1
            self._names[top] = f"{kind}{self._unnamed[kind]}"
        return self._names[top]


def assign_proto(proto: Message, name: str, val: Any) -> None:
    """A list fills a repeated field, and a dict a message. One value may stand for a list."""
    target = getattr(proto, name)
    val = val.tolist() if isinstance(val, np.ndarray | np.generic) else val
    is_repeated = hasattr(target, "extend")
    for value in val if is_repeated and isinstance(val, list | tuple | range) else [val]:
        if isinstance(value, Mapping):
            inner = target.add() if is_repeated else target
            for key, each in value.items():
                assign_proto(inner, key, each)
        elif is_repeated:
            target.append(value)
        else:
            setattr(proto, name, value)


def param_name_dict() -> dict[str, str]:
    """From the stem of each message of a layer, "InnerProduct", to its field's, "inner_product"."""
    return {
        field.message_type.name.removesuffix("Parameter"): field.name.removesuffix("_param")
        for field in LayerParameter.DESCRIPTOR.fields
        if field.name.endswith("_param") and field.message_type
    }


def _own_fields(type_name: str) -> list[str]:
    stem, kind = param_name_dict().get(type_name), layer_types().get(type_name)
    return [*([f"{stem}_param"] if stem else []), *(kind.param_fields if kind else ())]


def _field_names(message: Message) -> list[str]:
    return list(message.DESCRIPTOR.fields_by_name)


def _function_of(top: Top | Function) -> Function:
    return top.fn if isinstance(top, Top) else top


class Layers:
    """`layers.Pooling(bottom, ...)` gives its top, a tuple for `ntop=2`, or itself for `ntop=0`."""

    def __getattr__(self, type_name: str) -> Callable[..., Any]:
        if type_name.startswith("_"):
            raise AttributeError(type_name)

        def make(*bottoms: Top, **settings: Any) -> Top | Function | tuple[Top, ...]:
            function = Function(type_name, bottoms, settings)
            return function.tops[0] if function.ntop == 1 else function.tops or function

        return make


class Parameters:
    """`params.Pooling.MAX` is that value of PoolingParameter."""

    def __getattr__(self, stem: str) -> Any:
        return getattr(caffe_pb2, f"{stem}Parameter")


layers, params = Layers(), Parameters()
