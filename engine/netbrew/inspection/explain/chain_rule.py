"""A diff or gradient as the sum of each top diff times its local derivative."""

from __future__ import annotations

from contextlib import closing

import numpy as np

from netbrew.inspection.capture import Capture, LayerCapture, Side
from netbrew.inspection.derivatives import Dependent, LayerProbe
from netbrew.inspection.explain.local_derivatives import describe_derivative
from netbrew.inspection.explain.terms import MOST_TERMS, Explanation, Term, worked
from netbrew.inspection.indices import Index
from netbrew.inspection.replay import Checkpoint
from netbrew.inspection.value_ref import DIFF, Link, ValueRef, link_to
from netbrew.inspection.wiring import NodeTop, readers_of
from netbrew.util.wording import noun_for

_ROUNDING = 1e-6  # of the terms' sizes: a smaller remainder gets no row


def chain_rule(
    capture: Capture,
    layer: LayerCapture,
    side: Side,
    number: int,
    index: Index,
    checkpoint: Checkpoint = lambda: None,
) -> Explanation:
    """For a bottom or parameter of a layer that has run backward."""
    with np.errstate(all="ignore"), closing(LayerProbe(layer, capture.record, checkpoint)) as probe:
        diffs = probe.top_diffs()
        found = probe.dependents(side, number, index, MOST_TERMS, diffs)
        terms = []
        for each in found.largest:
            offset = probe.offset(each.top, each.index)
            diff, diffs[offset] = float(diffs[offset]), 0
            link = _link(capture, layer, each)
            working = worked("{} × {}", diff, each.derivative)
            terms.append(Term(link.text, working, diff * each.derivative, (link,)))
        probe.backward(diffs)
        rest = float(probe.diff(side, number)[index])
    terms.sort(key=lambda term: -abs(term.value))
    if others := found.count - len(terms):
        terms.append(Term(f"{others:,} smaller {noun_for(others, 'term')}", "", rest))
    elif not abs(rest) <= _ROUNDING * sum(abs(term.value) for term in terms):
        terms.append(Term("the rest", "", rest))
    note = "" if terms else "No output of the layer depends on this value, so its diff is 0."
    if side == "param":
        terms += _other_uses(capture, layer, number, index, sum(term.value for term in terms))
    local = describe_derivative(layer, side, number, index)
    return Explanation(
        "Σ top diff × local derivative",
        terms,
        note=note or local.words,
        steps=local.steps,
        columns=("top", "its diff × derivative"),
    )


def _link(capture: Capture, layer: LayerCapture, dependent: Dependent) -> Link:
    """An inserted split is not on screen, so each top stands for the layer that reads it."""
    if not layer.info.inserted:
        return link_to(layer, "top", dependent.top, DIFF, dependent.index)
    for node, bottom in readers_of(capture.wiring, NodeTop(layer.index, dependent.top)):
        key = capture.wiring[node].key
        return Link(f"from {key.name}", ValueRef(key, "bottom", bottom, DIFF, dependent.index))
    source = layer.info.sources[0]
    key = capture.wiring[source.node].key
    return Link("its loss_weight", ValueRef(key, "top", source.top, DIFF, dependent.index))


def _other_uses(
    capture: Capture, layer: LayerCapture, number: int, index: Index, own: float
) -> list[Term]:
    """What the gradient holds beside this layer's share in this batch."""
    specs, gradient = layer.param.param, layer.params[number].diff
    uses = []
    if capture.record.passes > 1:
        uses.append("earlier batches (iter_size)")
    if number < len(specs) and specs[number].name:
        named = (
            spec.name for each in capture.record.setup.picked_layers for spec in each.param.param
        )
        if sum(name == specs[number].name for name in named) > 1:
            uses.append("layers that share it")
    if not uses or gradient is None:
        return []
    return [Term(" and ".join(uses), "", float(gradient[index]) - own)]
