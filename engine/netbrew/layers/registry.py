"""Every layer type, found by looking: a new file in this package is all that a new type needs."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from typing import TypeVar

from netbrew.layers.base import Layer
from netbrew.proto.caffe_pb2 import LayerParameter

_T = TypeVar("_T")
_lineages: dict[type[Layer], tuple[str, ...]] = {}  # each analysis asks for every layer's


@functools.cache
def layer_types() -> Mapping[str, type[Layer]]:
    """Each class in this package that states its own `type`, in alphabetical order."""
    package = importlib.import_module(__name__.rpartition(".")[0])
    found: dict[str, type[Layer]] = {}
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        for member in vars(importlib.import_module(module.name)).values():
            is_layer = isinstance(member, type) and issubclass(member, Layer)
            if is_layer and member is not Layer and "type" in vars(member):
                found[member.type] = member
    return dict(sorted(found.items(), key=lambda item: item[0].lower()))


def traits(type_name: str) -> type[Layer]:
    """The type's class. An unknown type gets `Layer`, which has no traits."""
    return layer_types().get(type_name, Layer)


def is_a(type_name: str, *ancestors: str) -> bool:
    """Whether a type is one of those named, or derives from one."""
    return not set(ancestors).isdisjoint(_lineage(traits(type_name)))


def inherited(table: Mapping[str, _T], kind: type[Layer]) -> _T | None:
    """The entry for the class's type, or else for its nearest base that has one."""
    for name in _lineage(kind):
        if name in table:
            return table[name]
    return None


def _lineage(kind: type[Layer]) -> tuple[str, ...]:
    if kind not in _lineages:
        bases = (base for base in kind.__mro__ if issubclass(base, Layer) and base is not Layer)
        _lineages[kind] = tuple(vars(base).get("type", base.__name__) for base in bases)
    return _lineages[kind]


def is_source(param: LayerParameter) -> bool:
    """Whether a layer's tops come from outside the net, as those of an unknown data layer do."""
    kind = layer_types().get(param.type)
    return bool(param.top) and not param.bottom and (kind is None or kind.is_source)


def summary(kind: type[Layer]) -> str:
    line = (kind.__doc__ or "").strip().partition("\n")[0]
    return f"{line} From {kind.fork}; Caffe itself lacks it." if kind.fork else line
