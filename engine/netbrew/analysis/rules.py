"""A layer's rules applied to its bottoms' shapes, remembered so that an edit redoes few layers."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass

from netbrew.blob import Shape, check_shape
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.base import Layer, Learnable, Window
from netbrew.layers.fillers import check_filler
from netbrew.prototxt.file_fields import LAYER_FIELDS

_MOST_REMEMBERED = 50_000
_READ_BY_RULES = (".source", ".name_size_file")


@dataclass(frozen=True)
class Outcome:
    tops: tuple[Shape, ...]
    learnables: tuple[Learnable, ...]
    multiply_adds: int
    windows: tuple[Window, ...] | None
    advice: tuple[Problem, ...]


_remembered: dict[Hashable, Outcome] = {}


def is_self_contained(layer: Layer) -> bool:
    """Whether its rules depend on its settings and its bottoms' shapes alone."""
    param = layer.layer_param
    return bool(param.bottom) and not param.blobs and not _names_a_file(layer.param_fields)


def apply_rules(layer: Layer, bottoms: list[Shape]) -> Outcome:
    param = layer.layer_param
    if not is_self_contained(layer):
        return _work_out(layer, bottoms)
    kind: type = type(layer)
    key = kind, param.SerializePartialToString(), layer.phase, *bottoms
    outcome = _remembered.get(key)
    if outcome is None:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        outcome = _remembered[key] = _work_out(layer, bottoms)
    return outcome


def _work_out(layer: Layer, bottoms: list[Shape]) -> Outcome:
    tops, learnables = layer.top_shapes(bottoms), layer.learnables(bottoms)
    for shape in [*tops, *(learnable.shape for learnable in learnables)]:
        check_shape(shape)
    return Outcome(
        tuple(tops),
        tuple(learnables),
        layer.multiply_adds(bottoms, tops),
        layer.windows(bottoms) if bottoms else (),
        (*layer.advice(bottoms), *_filler_faults(learnables)),
    )


def _filler_faults(learnables: list[Learnable]) -> tuple[Problem, ...]:
    """Not raised, since the shapes stand whatever the fillers are."""
    try:
        for learnable in learnables:
            check_filler(learnable.filler, learnable.shape)
    except NetbrewError as error:
        return error.problems
    return ()


@functools.cache
def _names_a_file(param_fields: tuple[str, ...]) -> bool:
    """Such a layer's rules may give another answer for the same text."""
    blocks = {field.partition(".")[0] for field in LAYER_FIELDS if field.endswith(_READ_BY_RULES)}
    return not blocks.isdisjoint(param_fields)
