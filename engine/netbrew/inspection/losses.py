"""The losses term by term in float64, to explain them and to measure small changes in them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from netbrew.inspection.indices import Array
from netbrew.layers.activations import softmax
from netbrew.layers.forks.smooth_l1 import smooth_l1
from netbrew.layers.labels import (
    SMALLEST_FLOAT,
    SMALLEST_PROBABILITY,
    class_weights,
    ignored_label,
    normalization,
    normalizer,
    not_ignored,
)
from netbrew.layers.registry import inherited, is_a, traits
from netbrew.proto.caffe_pb2 import HingeLossParameter, LayerParameter, LossParameter


@dataclass(frozen=True, eq=False)
class LossTerms:
    """The loss is `costs.sum() / divisor`. The first axis of `costs` is the batch's."""

    formula: str
    costs: Array
    divisor: float
    evidence: Array | None = None  # the number that each cost is a function of
    wording: str = ""  # that function, with {} for the number

    @property
    def total(self) -> float:
        return float(self.costs.sum() / self.divisor)


def loss_terms(param: LayerParameter, bottoms: Sequence[Array]) -> LossTerms | None:
    rule = inherited(_RULES, traits(param.type))
    if rule is None or (is_a(param.type, "InfogainLoss") and len(bottoms) < 3):
        return None
    with np.errstate(all="ignore"):
        return rule(param, [np.atleast_1d(bottom).astype(np.float64) for bottom in bottoms])


def _classes(scores: Array, axis: int) -> Array:
    """As (outer, classes, inner)."""
    axis %= scores.ndim
    return scores.reshape(math.prod(scores.shape[:axis]), scores.shape[axis], -1)


def _counted(loss: LossParameter, labels: Array) -> Array:
    return not_ignored(labels, ignored_label(loss))


def _divisor(loss: LossParameter, counted: Array, default: int = LossParameter.VALID) -> float:
    sizes = len(counted), math.prod(counted.shape[1:]), int(counted.sum())
    return normalizer(normalization(loss, default), *sizes)


def _softmax_loss(param: LayerParameter, bottoms: list[Array]) -> LossTerms:
    chances = softmax(_classes(bottoms[0], param.softmax_param.axis), 1)
    labels = bottoms[1].reshape(len(chances), -1)
    counted = _counted(param.loss_param, labels)
    right = np.take_along_axis(chances, (labels * counted).astype(np.intp)[:, None], 1)[:, 0]
    costs = -np.log(np.maximum(right, SMALLEST_FLOAT)) * counted
    formula = "−ln p, where p is the softmax of the scores at the right class"
    if (weights := class_weights(param.loss_param, chances.shape[1])) is not None:
        costs *= weights[(labels * counted).astype(np.intp)]
        formula = f"the class's weight × {formula}"
        return LossTerms(formula, costs, _divisor(param.loss_param, counted))
    evidence = np.where(counted, right, 1)
    return LossTerms(formula, costs, _divisor(param.loss_param, counted), evidence, "−ln {}")


def _infogain(param: LayerParameter, bottoms: list[Array]) -> LossTerms:
    chances = softmax(_classes(bottoms[0], param.infogain_loss_param.axis), 1)
    labels = bottoms[1].reshape(len(chances), -1)
    counted = _counted(param.loss_param, labels)
    gains = bottoms[2].reshape(chances.shape[1], -1)[(labels * counted).astype(np.intp)]
    logs = np.log(np.maximum(chances, SMALLEST_PROBABILITY)).transpose(0, 2, 1)
    costs = -(gains * logs).sum(2) * counted
    return LossTerms("−Σ H[label, k] · ln p[k]", costs, _divisor(param.loss_param, counted))


def _multinomial(param: LayerParameter, bottoms: list[Array]) -> LossTerms:
    chances = bottoms[0].reshape(len(bottoms[0]), -1)
    right = np.take_along_axis(chances, bottoms[1].reshape(-1, 1).astype(np.intp), 1)
    costs = -np.log(np.maximum(right, SMALLEST_PROBABILITY))
    formula = "−ln p, where p is the probability of the right class"
    return LossTerms(formula, costs, len(chances), right, "−ln {}")


def _euclidean(param: LayerParameter, bottoms: list[Array]) -> LossTerms:
    errors = (bottoms[0].reshape(-1) - bottoms[1].reshape(-1)).reshape(len(bottoms[0]), -1)
    return LossTerms("½ (prediction − target)²", errors**2 / 2, len(errors), errors, "½ ({})²")


def _cross_entropy(param: LayerParameter, bottoms: list[Array]) -> LossTerms:
    scores, targets = (bottom.reshape(len(bottoms[0]), -1) for bottom in bottoms)
    counted = _counted(param.loss_param, targets)
    costs = (np.logaddexp(0, scores) - scores * targets) * counted
    divisor = _divisor(param.loss_param, counted, LossParameter.BATCH_SIZE)
    return LossTerms("−t · ln σ(x) − (1 − t) · ln(1 − σ(x))", costs, divisor)


def _hinge(param: LayerParameter, bottoms: list[Array]) -> LossTerms:
    scores = bottoms[0].reshape(len(bottoms[0]), -1)
    right = np.arange(scores.shape[1]) == np.trunc(bottoms[1].reshape(-1, 1))
    margins = np.maximum(0, 1 - np.where(right, scores, -scores))
    power, mark = (2, "²") if param.hinge_loss_param.norm == HingeLossParameter.L2 else (1, "")
    formula = f"max(0, 1 − s · x){mark}, where s is 1 for the right class and otherwise −1"
    return LossTerms(formula, margins**power, len(scores))


def _contrastive(param: LayerParameter, bottoms: list[Array]) -> LossTerms:
    settings, count = param.contrastive_loss_param, len(bottoms[0])
    squares = ((bottoms[0] - bottoms[1]) ** 2).reshape(count, -1).sum(1)
    if settings.legacy_version:
        apart, rule = np.maximum(settings.margin - squares, 0), "max(0, margin − d²)"
    else:
        apart, rule = np.maximum(settings.margin - np.sqrt(squares), 0) ** 2, "max(0, margin − d)²"
    costs = np.where(np.trunc(bottoms[2].reshape(-1)) != 0, squares, apart) / 2
    return LossTerms(f"½ d² for a similar pair, and otherwise ½ {rule}", costs, count)


def _smooth_l1(param: LayerParameter, bottoms: list[Array]) -> LossTerms:
    prediction, target, *weights = (each.reshape(len(bottoms[0]), -1) for each in bottoms)
    inside, outside, *_ = *weights, 1, 1
    costs = smooth_l1(inside * (prediction - target), param.smooth_l1_loss_param.sigma)[0]
    formula = "½ (sigma · d)² if |d| < 1 ÷ sigma², else |d| − ½ ÷ sigma², for the error d"
    return LossTerms(formula, costs * outside, len(costs))


_RULES: dict[str, Callable[[LayerParameter, list[Array]], LossTerms]] = {
    "SoftmaxWithLoss": _softmax_loss,
    "InfogainLoss": _infogain,
    "MultinomialLogisticLoss": _multinomial,
    "EuclideanLoss": _euclidean,
    "SigmoidCrossEntropyLoss": _cross_entropy,
    "HingeLoss": _hinge,
    "ContrastiveLoss": _contrastive,
    "SmoothL1Loss": _smooth_l1,
}
