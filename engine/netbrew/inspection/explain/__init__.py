"""The arithmetic behind one value of a layer's top, worked out again from a capture."""

from __future__ import annotations

import numpy as np

from netbrew.inspection.capture import LayerCapture
from netbrew.inspection.explain import formulas, sums
from netbrew.inspection.explain.terms import Explanation, Question
from netbrew.inspection.summary import Index

_RULES = sums.RULES | formulas.RULES


def explain(layer: LayerCapture, top: int, index: Index) -> Explanation | None:
    """None if there is no rule for that top, or the layer has not run yet."""
    rule = _RULES.get(layer.info.type)
    data = layer.tops[top].data
    if rule is None or data is None or (top and layer.info.type != "Convolution"):
        return None
    with np.errstate(all="ignore"):
        return rule(Question(layer, top, index))
