"""Checks one gradient by nudging its value and watching the loss."""

from __future__ import annotations

import enum
from dataclasses import dataclass

import numpy as np

from netbrew.blob import Blob
from netbrew.errors import NetbrewError
from netbrew.inspection.capture import Capture, LayerCapture, Side
from netbrew.inspection.indices import Index
from netbrew.inspection.losses import loss_terms
from netbrew.inspection.pass_record import Goal
from netbrew.inspection.replay import Replayer
from netbrew.net.nodes import Node

TOLERANCE = 0.01
_STEPS = (1e-2, 1e-3, 1e-1, 1e-4)  # as shares of the blob's typical value, in the order tried


class Verdict(enum.Enum):
    AGREES = "The two agree."
    ROUNDING = "The two agree as far as float32 rounding lets the slope be measured."
    KINK = (
        "The nudge crosses a kink, such as a tie in max pooling or a ReLU at 0, so the slope "
        "differs on either side. The backward pass fits within that."
    )
    UNSTEADY = "No verdict: kinks or rounding give another slope for each size of nudge."
    DISAGREES = "The two disagree."


@dataclass(frozen=True)
class GradientCheck:
    backward: float  # what the backward pass gave
    step: float
    below: float  # the objective with the value less `step`
    middle: float
    above: float
    noise: float  # how far rounding can move the objective

    @property
    def slope(self) -> float:
        return (self.above - self.below) / (2 * self.step)

    @property
    def left(self) -> float:
        return (self.middle - self.below) / self.step

    @property
    def right(self) -> float:
        return (self.above - self.middle) / self.step

    @property
    def bend(self) -> float:
        return abs(self.left - self.right)

    @property
    def blur(self) -> float:
        """How far rounding can move the slope."""
        return self.noise / self.step

    @property
    def fits_one_side(self) -> bool:
        nearest = min(abs(side - self.backward) for side in (self.left, self.right))
        return nearest <= min(TOLERANCE * abs(self.backward), self.bend / 4)

    @property
    def error(self) -> float:
        """As a share of the larger of the two."""
        return abs(self.slope - self.backward) / (max(abs(self.slope), abs(self.backward)) or 1)


def choose_verdict(checks: list[GradientCheck]) -> tuple[GradientCheck, Verdict]:
    closest = min(checks, key=lambda check: check.error)
    if closest.error <= TOLERANCE:
        return closest, Verdict.AGREES
    # Right beside a kink every step crosses it, but on one side only.
    one_sided = [check for check in checks if check.fits_one_side and check.bend > check.blur]
    if one_sided:
        return one_sided[0], Verdict.KINK
    surest = min(checks, key=lambda check: check.bend + check.blur)
    gap = abs(surest.slope - surest.backward)
    if gap > 2 * (surest.bend + surest.blur):
        # A true slope is the same at other steps; one that kinks have bent is not.
        others = (check.slope for check in checks if check is not surest)
        steady = any(abs(slope - surest.slope) < gap / 10 for slope in others)
        return surest, Verdict.DISAGREES if steady else Verdict.UNSTEADY
    return surest, Verdict.KINK if surest.bend > 4 * surest.blur else Verdict.ROUNDING


def check_gradient(
    replayer: Replayer, capture: Capture, layer: LayerCapture, side: Side, number: int, index: Index
) -> tuple[GradientCheck, Verdict]:
    """Tries several steps, as kinks and rounding spoil some."""
    copy = layer.side(side)[number]
    assert copy.data is not None and copy.diff is not None
    if side == "param" and capture.record.passes > 1:
        raise NetbrewError(
            f"This gradient is a sum over {capture.record.passes} batches (iter_size), of which "
            "only the last is kept. Pin a sample to check its gradient."
        )
    value = float(copy.data[index])
    typical = float(np.abs(copy.data.reshape(-1)[:100_000]).mean(dtype=np.float64))
    scale = max(abs(value), typical) or 1.0
    probe = _Probe(replayer, capture, layer.index, side, number, index)
    middle, noise = probe.objective(value)
    if not np.isfinite([middle, scale, copy.diff[index]]).all():
        raise NetbrewError("This pass holds non-finite values, so it has no slope to measure.")
    checks = []
    for share in _STEPS:
        step = float(np.float32(value + share * scale)) - value
        below, above = probe.objective(value - step)[0], probe.objective(value + step)[0]
        if step and np.isfinite([below, above]).all():
            checks.append(GradientCheck(float(copy.diff[index]), step, below, middle, above, noise))
            if checks[-1].error <= TOLERANCE:
                break
    if not checks:
        raise NetbrewError("Any nudge of this value makes the result non-finite.")
    return choose_verdict(checks)


@dataclass(frozen=True)
class _Probe:
    replayer: Replayer
    capture: Capture
    node: int
    side: Side
    number: int
    index: Index

    def objective(self, value: float) -> tuple[float, float]:
        """The loss or goal with that value in place, and the size of its rounding errors."""
        replica = self.replayer.replica(self.capture.record)
        at, goal = self.node, self.capture.goal
        nodes, goal_at = replica.net.nodes, None if goal is None else replica.node_of(goal)
        nudged: list[Blob] = []  # the blob and its views, while they still hold the value
        original = 0.0
        total = noise = 0.0
        for position, node in enumerate(nodes):
            self.replayer.checkpoint()
            if position == 0 and self.side == "param":
                nodes[at].layer.blobs[self.number].data[self.index] = value
            if position == at and self.side == "bottom":
                nudged = [node.bottom[self.number]]
                original = float(nudged[0].data[self.index])
            # A split's tops share memory, and only one of them is meant.
            reads = any(blob in nudged for blob in node.bottom)
            if reads:
                nudged[0].data[self.index] = value
            replica.net.executor.forward(position, position + 1)
            if position == at and self.side == "top":
                nudged = [node.top[self.number]]
                original, reads = float(nudged[0].data[self.index]), True
                nudged[0].data[self.index] = value
            exact = not (position == at and self.side == "top")
            share = _share(node, goal if position == goal_at else None, goal is None, exact)
            total, noise = total + share[0], noise + share[1]
            if reads and exact and node.in_place:
                nudged = []
            elif reads:
                nudged += node.top if exact and node.layer.tops_share_data else []
                nudged[0].data[self.index] = original
        return total, noise


def _share(node: Node, goal: Goal | None, of_loss: bool, exact: bool) -> tuple[float, float]:
    """What a node that has just run adds to the objective, and to its rounding errors."""
    rounding = float(np.finfo(np.float32).eps)
    if goal is not None:
        blob = node.top[goal.top]
        diff = goal.diff(blob.shape)
        parts = blob.data[diff != 0].astype(np.float64) * diff[diff != 0]
        return float(parts.sum()), float(np.linalg.norm(parts)) * rounding
    total = noise = 0.0
    for top, weight in enumerate(node.layer.loss_weights if of_loss else ()):
        if weight:
            # One sample's effect on a batch's float32 loss can be less than its last digit.
            bottoms = [blob.data for blob in node.bottom]
            terms = loss_terms(node.layer.layer_param, bottoms) if exact and not top else None
            value = terms.total if terms else float(node.top[top].data.sum(dtype=np.float64))
            total += weight * value
            noise += abs(weight * value) * rounding / (len(terms.costs) ** 0.5 if terms else 1)
    return total, noise
