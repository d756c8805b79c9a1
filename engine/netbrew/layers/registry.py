"""Every layer type, found by looking: a new file in this package is all that a new type needs."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping

from netbrew.layers.base import Layer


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


def summary(kind: type[Layer]) -> str:
    return (kind.__doc__ or "").strip().partition("\n")[0]
