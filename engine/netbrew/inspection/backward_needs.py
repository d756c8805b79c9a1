"""Which layers training runs backward, and why."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace

from netbrew.net.net import Net
from netbrew.net.nodes import Node, plan_backward
from netbrew.util.wording import listed


@dataclass(frozen=True)
class BackwardNeed:
    needed: bool
    reason: str


def backward_needs(net: Net) -> list[BackwardNeed]:
    """For each node, as the net's file has it, even if this net was built with force_backward."""
    nodes = [_unforced(node) for node in net.nodes]
    if net.definition.header.force_backward:
        return [BackwardNeed(True, "the net sets force_backward")] * len(nodes)
    if not any(any(node.layer.loss_weights) for node in nodes):
        return [BackwardNeed(False, "the net has no loss")] * len(nodes)
    plan_backward(nodes, force=False)
    under_loss: set[Node] = set()
    for node in reversed(net.nodes):
        if any(node.layer.loss_weights) or node in under_loss:
            under_loss.update((node, *node.producers))
    learner: dict[Node, str] = {}  # the nearest layer at or below a node that learns
    needs = []
    for node, planned in zip(net.nodes, nodes, strict=True):
        wanting = zip(node.producers, planned.propagate_down, strict=True)
        below = list(dict.fromkeys(learner[p] for p, flag in wanting if flag and p in learner))
        learns = any(planned.layer.param_propagate_down)
        if learns or below:
            learner[node] = node.layer.name if learns else below[0]
        if planned.need_backward:
            needs.append(BackwardNeed(True, _why(learns, below, any(planned.propagate_down))))
        else:
            starved = learns or any(producer in learner for producer in node.producers)
            needs.append(BackwardNeed(False, _why_not(node, node in under_loss, starved)))
    return needs


def _unforced(node: Node) -> Node:
    layer = copy.copy(node.layer)
    specs = layer.layer_param.param
    layer.param_propagate_down = [
        flag and (number >= len(specs) or specs[number].lr_mult != 0)
        for number, flag in enumerate(layer.param_propagate_down)
    ]
    return replace(node, layer=layer)


def _why(learns: bool, below: list[str], propagates: bool) -> str:
    reasons = ["its own weights learn"] if learns else []
    if below:
        reasons.append(f"the diff must reach the weights of {listed(below)}")
    elif propagates:
        reasons.append("propagate_down asks for a diff")
    return ", and ".join(reasons)


def _why_not(node: Node, under_loss: bool, could_learn: bool) -> str:
    if not under_loss:
        return "no loss depends on it"
    if could_learn:
        return "propagate_down, or a bottom that takes no gradient, cuts the path to the loss"
    if node.layer.blobs:
        return "its weights are frozen or are statistics, and nothing before it learns"
    return "it has no weights, and nothing before it learns"
