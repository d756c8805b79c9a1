"""The text of a PyTorch module in the making. The user's words enter it only as safe names."""

from __future__ import annotations

import builtins
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netbrew.export.graph import ExportNet, Step
from netbrew.export.naming import Names
from netbrew.export.torch.helpers import HELPERS
from netbrew.prototxt.values import format_float

# What nn.Module already has, and a layer's name would hide.
_MODULE_MEMBERS = """add_module apply bfloat16 buffers call_super_init children compile cpu cuda
double dump_patches eval extra_repr float forward get_buffer get_extra_state get_parameter
get_submodule half ipu load_state_dict modules mtia named_buffers named_children named_modules
named_parameters parameters set_extra_state set_submodule share_memory state_dict to to_empty train
training type xpu zero_grad"""


def literal(value: object) -> str:
    if isinstance(value, float):
        return format_float(value) if math.isfinite(value) else f'float("{value}")'
    return repr(value)


def call(function: str, *code: object, **options: object) -> str:
    """Text among the positional arguments is code. Options that are None are left out."""
    arguments = [each if isinstance(each, str) else literal(each) for each in code]
    arguments += [f"{key}={literal(value)}" for key, value in options.items() if value is not None]
    return f"{function}({', '.join(arguments)})"


def brief(sizes: tuple[int, ...], default: int | None = None) -> int | tuple[int, ...] | None:
    """One number for sizes that agree, and None if that is the default."""
    if len(set(sizes)) > 1:
        return sizes
    return None if sizes[0] == default else sizes[0]


def linear(x: str, scale: float, shift: float = 0) -> str:
    x = x if scale == 1 else f"{literal(scale)} * {x}"
    return x if shift == 0 else f"{x} {'-' if shift < 0 else '+'} {literal(abs(shift))}"


class Code:
    def __init__(self, model: ExportNet) -> None:
        self.model = model
        self.members: list[str] = []  # the lines of __init__
        self.weights: dict[str, NDArray[Any]] = {}  # by their keys in the state_dict
        self.helpers: set[str] = set()
        self.merged: set[Step] = set()  # layers that an earlier one's module has taken over
        self.untied: list[Step] = []  # layers whose shared weights had to become their own
        self.first_input = ""  # its variable, which knows the device
        self.variables = Names([*dir(builtins), *HELPERS, "self", "torch", "nn", "F", "np"])
        self._attributes = Names(_MODULE_MEMBERS.split())
        self._owners: dict[str, tuple[str, tuple[object, ...]]] = {}

    def helper(self, name: str) -> str:
        self.helpers.add(name)
        return name

    def member(self, step: Step, constructor: str, **weights: ArrayLike) -> str:
        """Adds a module for a layer. `weights` are its blobs, in order, under PyTorch's names."""
        name = self._attributes.identifier(step.param.name, "layer")
        self.members.append(f"self.{name} = {constructor}")
        self.learned(step, f"self.{name}", weights)
        return f"self.{name}"

    def learned(self, step: Step, member: str, weights: Mapping[str, ArrayLike]) -> None:
        for index, (key, values) in enumerate(weights.items()):
            path, spec = f"{member}.{key}", step.report.spec(index)
            self.store(path, values)
            layout = (np.shape(values), step.param.inner_product_param.transpose)
            owner = self._owners.setdefault(spec.name, (path, layout)) if spec.name else None
            if owner is not None and owner[0] != path:
                if owner[1] == layout:
                    self.members.append(f"{path} = {owner[0]}")
                else:
                    self.untied.append(step)
            if spec.lr_mult == 0:
                self.members.append(f"{path}.requires_grad_(False)")

    def store(self, path: str, values: ArrayLike) -> None:
        self.weights[path.removeprefix("self.")] = np.array(values, order="C")
