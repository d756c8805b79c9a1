"""The arithmetic behind one value of a layer's top, worked out again from a capture."""

from __future__ import annotations

import numpy as np

from netbrew.inspection.capture import LayerCapture
from netbrew.inspection.explain import forks, formulas, sums
from netbrew.inspection.explain.terms import Explanation, Question
from netbrew.inspection.indices import Index
from netbrew.layers.registry import inherited, is_a, traits

_RULES = sums.RULES | formulas.RULES | forks.RULES


def is_explained(type_name: str) -> bool:
    return inherited(_RULES, traits(type_name)) is not None


def explain(layer: LayerCapture, top: int, index: Index) -> Explanation | None:
    """None if there is no rule for that top, or some of the numbers are not known."""
    rule = inherited(_RULES, traits(layer.info.type))
    if rule is None or not layer.has_run or (top and not is_a(layer.info.type, "Convolution")):
        return None
    with np.errstate(all="ignore"):
        return rule(Question(layer, top, index))
