"""The fields that a sweep varies: how they are named, what they take, and how they are set."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from netbrew.errors import NetbrewError
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import TEST, LayerParameter, Phase, SolverParameter
from netbrew.prototxt import schema, values
from netbrew.prototxt.definition import LayerDefinition, NetDefinition
from netbrew.prototxt.file_fields import holds
from netbrew.prototxt.text_document import TextDocument
from netbrew.util.wording import parse_number, parse_whole_number, split_values

SEED_FIELD = "random_seed"
_SOLVER_FIRST = ("base_lr", "momentum", "weight_decay", "type", "lr_policy")


@dataclass(frozen=True)
class Target:
    """A field of the solver, or of the layers at these indexes."""

    name: str  # as the user writes it
    path: str
    layers: tuple[int, ...] = ()

    @classmethod
    def named(cls, name: str, net: NetDefinition) -> Target:
        """From "base_lr" or "conv1.convolution_param.num_output".

        Layers of one name in two phases change together, unless "data@TEST" says which. But a
        batch size is only the training's, so that the runs are tested alike.
        """
        names = {each for layer in net.layers for each in names_of(layer)}
        owner = max((each for each in names if name.startswith(f"{each}.")), key=len, default=None)
        if owner is None:
            first = name.partition(".")[0].partition("[")[0]
            if first not in SolverParameter.DESCRIPTOR.fields_by_name:
                raise _unknown(name, first, net)
            target = cls(name, name)
        else:
            layers = [layer for layer in net.layers if owner in names_of(layer)]
            path = name.removeprefix(f"{owner}.")
            if path.endswith("batch_size"):
                layers = [layer for layer in layers if _phase(layer) != TEST] or layers
            indexes = tuple(layer.index for layer in layers if layer.index is not None)
            target = cls(name, path, indexes)
        if target.spec.message_type is not None:
            raise NetbrewError(f'"{name}" is a block. Name one of the fields inside it.')
        if not target.layers and target.path in ("net", "train_net", "snapshot_prefix"):
            raise NetbrewError(f'"{name}" cannot be swept, since each run has its own.')
        return target

    @property
    def spec(self) -> Any:
        message: Any = LayerParameter if self.layers else SolverParameter
        return schema.field_at(message.DESCRIPTOR, self.path)

    def values_in(self, text: str, *, commas_part: bool = False) -> tuple[str, ...]:
        """Each once, in one spelling. Without `commas_part`, "0,1" is the number 0.1."""
        parts = [part.strip() for part in text.replace(";", ",").split(",") if part.strip()]
        count = len(parts) if commas_part else None
        if self.spec.type in values.INTEGER_RANGES:
            parts = [str(parse_whole_number(each)) for each in split_values(text, whole=True)]
        elif self.spec.type in values.FLOAT_TYPES:
            parts = [f"{parse_number(each):.9g}" for each in split_values(text, count=count)]
        elif holds(self.path) is None:
            parts = [word.strip("\"'") for part in parts for word in part.split()]
        return tuple(dict.fromkeys(parts))

    def set(self, net: TextDocument, solver: TextDocument, value: str) -> None:
        if not self.layers:
            solver.set_field(None, self.path, value)
        for index in self.layers:
            net.set_field(index, self.path, value)


def names_of(layer: LayerDefinition) -> list[str]:
    """Its name, and that name with its phase if it is in only one."""
    name, phase = layer.param.name, _phase(layer)
    if layer.index is None:
        return []
    return [name] if phase is None else [name, f"{name}@{Phase.Name(phase)}"]


def usual_fields(layer: LayerDefinition | None) -> list[str]:
    """Those worth offering for a layer or, with None, for the solver. The likeliest first."""
    if layer is None:
        every = (each for each in _paths(SolverParameter.DESCRIPTOR, depth=0) if not holds(each))
        return [each for each in dict.fromkeys([*_SOLVER_FIRST, *every]) if each != SEED_FIELD]
    kind, blocks = layer_types().get(layer.param.type), LayerParameter.DESCRIPTOR.fields_by_name
    fields = [each for each in kind.common_fields if not each.endswith("filler")] if kind else []
    for block in kind.param_fields if kind else ():
        fields += [f"{block}.{path}" for path in _paths(blocks[block].message_type)]
    return list(dict.fromkeys([*fields, "param[0].lr_mult", "param[0].decay_mult", "loss_weight"]))


def _phase(layer: LayerDefinition) -> int | None:
    return next((rule.phase for rule in layer.param.include if rule.HasField("phase")), None)


def _unknown(name: str, first: str, net: NetDefinition) -> NetbrewError:
    known = [*SolverParameter.DESCRIPTOR.fields_by_name, *(each.param.name for each in net.layers)]
    meant = values.closest(first, known)
    advice = "Write a solver's field, such as base_lr, or a layer's, such as "
    advice += "conv1.convolution_param.num_output."
    if meant not in (None, first):
        advice = f'Did you mean "{meant}{name.removeprefix(first)}"?'
    return NetbrewError(f'"{name}" is no field of the solver or of one of its layers. {advice}')


def _paths(message: Any, depth: int = 1) -> Iterator[str]:
    for field in sorted(message.fields, key=lambda field: field.name):
        if field.message_type is None:
            yield field.name
        elif depth and not field.is_repeated:
            yield from (f"{field.name}.{path}" for path in _paths(field.message_type, depth - 1))
