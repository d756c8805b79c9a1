"""Notices that training has gone wrong, and reads the cause from what the net still holds."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from netbrew.blob import Floats
from netbrew.errors import FieldChange, Fix, NetbrewError, Problem
from netbrew.layers.registry import inherited, is_a, traits
from netbrew.net.net import Net
from netbrew.net.nodes import Node
from netbrew.solver.solver import Solver, Stage, Step

LOSS_CAP = -math.log(np.finfo(np.float32).tiny)  # 87.3365: softmax clamps probabilities there
_STUCK_AFTER = 10  # iterations in a row at the cap
_NEAR_CAP = 40.0  # a mean loss that needs about half of the samples to be at the cap
_NEAR_CAP_AFTER = 100
_LARGE_INPUT = 30.0  # scaled or standardised data stays well below this
_HUGE = 1e6  # no healthy activation is this large
_MOST_SPIKES = 3

# Layers that turn ordinary numbers into infinities or NaN, and how.
_DOMAINS = {
    "Log": "It takes the logarithm of zero or of a negative number. Set log_param.shift, or put "
    "a layer with positive output before it.",
    "Power": "It takes a root of a negative number, or divides by zero. Set power_param.shift, "
    "or put a layer with positive output before it.",
    "Exp": "Its input is too large to exponentiate. Lower exp_param.scale, or normalise before it.",
}


class DivergedError(NetbrewError):
    """The weights are of no use any more."""


class DivergenceMonitor:
    """Checks each iteration's loss for spikes, non-finite values and the softmax loss's cap."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._softmaxes = [n for n in solver.net.nodes if is_a(n.layer.type, "SoftmaxWithLoss")]
        self._first = math.nan
        self._peak = self._recent = self._rate = 0.0
        self._seen = self._spikes = 0
        self._capped: Node | None = None
        self._capped_for = self._near_cap_for = 0

    @property
    def at_cap(self) -> bool:
        return self._capped_for > 0 or self._near_cap_for >= _STUCK_AFTER

    def check(self, iteration: int, loss: float, rate: float) -> Problem | None:
        """Raises `DivergedError`, or returns a warning of a spike."""
        self._rate = rate
        if not (math.isfinite(loss) and self._solver.finite):
            raise DivergedError(self._explain_non_finite(iteration))
        self._capped = next(filter(_is_capped, self._softmaxes), None)
        self._capped_for = 0 if self._capped is None else self._capped_for + 1
        if self._capped_for >= _STUCK_AFTER:
            raise DivergedError(self._explain_cap(iteration))
        near_cap = any(map(_is_near_cap, self._softmaxes))
        self._near_cap_for = self._near_cap_for + 1 if near_cap else 0
        if self._near_cap_for >= _NEAR_CAP_AFTER:
            raise DivergedError(self._explain_near_cap(iteration, "Training diverged"))
        spike = self._check_spike(iteration, loss)
        if self._near_cap_for == _STUCK_AFTER and self._spikes < _MOST_SPIKES:
            self._spikes += 1
            return replace(
                self._explain_near_cap(iteration, "Training is stuck"), severity="warning"
            )
        return spike

    def check_end(self, iteration: int) -> None:
        """A run can end before the loss has been at its cap for long."""
        if self._capped_for >= max(1, min(3, self._seen)):
            raise DivergedError(self._explain_cap(iteration - 1))
        if self._near_cap_for >= _STUCK_AFTER:
            raise DivergedError(self._explain_near_cap(iteration - 1, "Training diverged"))

    def _check_spike(self, iteration: int, loss: float) -> Problem | None:
        recent = self._recent
        spiked = self._seen >= 10 and loss > max(3 * self._peak, 10 * recent, 1.0)
        if self._seen == 0:
            self._first = self._recent = loss
        self._seen += 1
        self._peak = max(self._peak, loss)
        self._recent += 0.1 * (loss - self._recent)
        self._spikes += spiked
        if not spiked or self._spikes > _MOST_SPIKES:
            return None
        return Problem(
            "warning",
            f"The loss jumped from about {recent:.3g} to {loss:.3g} at iteration {iteration}. "
            "If it does not come back, lower base_lr or set clip_gradients. If it recurs at the "
            "same samples, check that the data is shuffled and rightly labelled.",
        )

    def _explain_cap(self, iteration: int) -> Problem:
        assert self._capped is not None
        since = iteration - self._capped_for + 1
        return self._problem(
            f"Training diverged: from iteration {since} on, the loss is stuck at its cap of "
            f"{LOSS_CAP:.4f}, where the true class gets a probability of zero.",
            self._capped,
            self._blow_up_causes(),
        )

    def _explain_near_cap(self, iteration: int, verdict: str) -> Problem:
        return self._problem(
            f"{verdict}: from iteration {iteration - self._near_cap_for + 1} on, most samples have "
            f"a loss at or near its cap of {LOSS_CAP:.4f}.",
            next(filter(_is_near_cap, self._softmaxes)),
            self._blow_up_causes(),
        )

    def _explain_non_finite(self, iteration: int) -> Problem:
        net = self._solver.net
        found = find_non_finite(net)
        headline = f"Training diverged at iteration {iteration}: "
        if found is None:
            return self._problem(headline + "the loss overflowed.", None, self._blow_up_causes())
        headline += f"the first non-finite value is {found.where}."
        node = found.node
        if not node.bottom and not node.layer.blobs:
            cause = "The data itself holds NaN or infinity. Remove or repair those samples."
        elif (domain := inherited(_DOMAINS, type(node.layer))) and not self._grew(node):
            cause = domain
        elif found.stage is Stage.FORWARD and not node.layer.blobs and not self._grew(node):
            cause = "Its inputs are of ordinary size, so check the layer's own settings."
        else:
            return self._problem(headline, node, self._blow_up_causes())
        return self._problem(headline, node, [cause], curable=False)

    def _grew(self, node: Node) -> bool:
        """Whether values were already out of hand before they reached `node`."""
        nodes = self._solver.net.nodes
        earlier = nodes[: nodes.index(node) + 1]
        return any(_largest(blob.data) > _HUGE for each in earlier for blob in each.bottom)

    def _blow_up_causes(self) -> list[str]:
        causes = []
        sources = [node for node in self._solver.net.nodes if not node.bottom and node.top]
        for node in sources:
            size = _largest(node.top[0].data)
            if size > _LARGE_INPUT and node.top[0].count > node.top[0].shape[0]:
                scale = "0.00390625 (1/256)" if size <= 256 else f"about {1 / size:.2g}"
                causes.append(
                    f'The input "{node.top_names[0]}" is unscaled, with values up to {size:.4g}: '
                    f"scale it by {scale}, for example with transform_param.scale."
                )
        if self._seen == 0 or max(self._capped_for, self._near_cap_for) >= self._seen:
            causes.append(
                "It was so from the first pass on, so check the weight fillers (xavier or msra "
                "keep values in range) and any loaded weights."
            )
        elif self._peak > 2 * self._first:
            causes.append(f"The loss had risen from {self._first:.3g} to {self._peak:.3g}.")
        causes.append(
            f"The learning rate of {self._rate:.3g} is probably too high"
            f"{' for this' if causes else ''}: lower base_lr tenfold, or set clip_gradients."
        )
        return causes

    def _problem(
        self, headline: str, node: Node | None, causes: list[str], curable: bool = True
    ) -> Problem:
        message = " ".join([headline, *causes])
        problem = Problem("error", message, fix=self._cure() if curable else None)
        return problem if node is None else about(node, problem)

    def _cure(self) -> Fix:
        """The likeliest one. A change without a layer is the solver's."""
        net, rate = self._solver.net, float(f"{self._solver.param.base_lr / 10:.3g}")
        source = next((node for node in net.nodes if not node.bottom and node.top), None)
        size = _largest(source.top[0].data) if source else 0
        # Trained weights may need large inputs.
        if _LARGE_INPUT < size < math.inf and not self._solver.weight_reports:
            factor, changes = 1 / 256 if size <= 256 else 1 / size, []
            for layer in net.analysis.net.layers:
                if (
                    "transform_param" in traits(layer.param.type).param_fields
                    and not layer.param.bottom
                ):
                    scale = layer.param.transform_param.scale * factor
                    changes.append(FieldChange(layer.index, "transform_param.scale", scale))
            if changes:
                return Fix("Scale the Input", tuple(changes))
        return Fix(f"Lower base_lr to {rate:g}", (FieldChange(None, "base_lr", rate),))


@dataclass(frozen=True)
class NonFiniteValue:
    node: Node
    stage: Stage
    where: str


def about(node: Node, problem: Problem) -> Problem:
    index = None if node.definition is None else node.definition.index
    return problem.located(layer=node.layer.name, layer_index=index)


def is_finite(values: Floats) -> bool:
    # A sum needs no scratch array. It can overflow, so only a finite one is proof.
    with np.errstate(all="ignore"):
        return math.isfinite(values.sum()) or bool(np.isfinite(values).all())


def non_finite_after(net: Net, step: Step) -> str | None:
    """Where the step just done wrote a non-finite value, if it did."""
    if step.index is None:
        found = _in_weights(net)
    else:
        found = (_in_tops if step.stage is Stage.FORWARD else _in_diffs)(net.nodes[step.index])
    return None if found is None else found.where


def find_non_finite(net: Net) -> NonFiniteValue | None:
    """The earliest non-finite value that the last pass left behind."""
    for node in net.nodes:
        if found := _in_tops(node):
            return _in_tops(_likely_writer(net, node)) or found
    for node in reversed(net.nodes):
        # The update has overwritten the weights' gradients, so these say nothing of the order.
        if found := _in_diffs(node, with_weights=False):
            return found
    return _in_weights(net)


def _likely_writer(net: Net, first: Node) -> Node:
    """Layers that work in place share a top, so the first to write it need not be at fault."""
    later = net.nodes[net.nodes.index(first) + 1 :]
    in_place = (n for n in later if n.top and n.top[0] in first.top and n.top[0] in n.bottom)
    return next((node for node in in_place if is_a(node.layer.type, *_DOMAINS)), first)


def _in_tops(node: Node) -> NonFiniteValue | None:
    for name, blob in zip(node.top_names, node.top, strict=False):
        if not is_finite(blob.data):
            which = f' "{name}"' if len(node.top) > 1 else ""
            return NonFiniteValue(node, Stage.FORWARD, f"in the output{which} of {_name(node)}")
    return None


def _in_diffs(node: Node, with_weights: bool = True) -> NonFiniteValue | None:
    if not node.need_backward:
        return None
    for name, blob, wanted in zip(node.bottom_names, node.bottom, node.propagate_down, strict=True):
        if wanted and not is_finite(blob.diff):
            where = f'in the gradient that {_name(node)} passes to "{name}"'
            return NonFiniteValue(node, Stage.BACKWARD, where)
    if with_weights and not all(is_finite(blob.diff) for blob in node.layer.blobs):
        return NonFiniteValue(
            node, Stage.BACKWARD, f"in the gradient of the weights of {_name(node)}"
        )
    return None


def _in_weights(net: Net) -> NonFiniteValue | None:
    for node in net.nodes:
        if not all(is_finite(blob.data) for blob in node.layer.blobs):
            return NonFiniteValue(node, Stage.UPDATE, f"in the weights of {_name(node)}")
    return None


def _name(node: Node) -> str:
    return f'"{node.layer.name}"'


def _is_capped(node: Node) -> bool:
    return abs(float(node.top[0].data.flat[0]) - LOSS_CAP) < 1e-3


def _is_near_cap(node: Node) -> bool:
    """Only of a mean: a sum over samples or pixels may well be large."""
    if float(node.top[0].data.flat[0]) < _NEAR_CAP:
        return False
    param = node.layer.layer_param.loss_param
    summed = param.HasField("normalize") and not param.normalize
    return param.normalization in (param.VALID, param.FULL) and not summed


def _largest(values: Floats) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))
