"""What a layer's local derivative is, in words. The numbers of the chain rule do not need these."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from netbrew.inspection.capture import LayerCapture, Side
from netbrew.inspection.explain.terms import Question, Term, worked
from netbrew.inspection.indices import Index, flat_offset
from netbrew.inspection.losses import loss_terms
from netbrew.layers.activations import softmax
from netbrew.layers.labels import class_weights
from netbrew.layers.registry import inherited, traits
from netbrew.proto.caffe_pb2 import TEST, EltwiseParameter, PoolingParameter


@dataclass(frozen=True)
class LocalDerivative:
    words: str = ""
    steps: Sequence[Term] = ()  # the last one is the derivative


_Rule = Callable[[Question], LocalDerivative]  # for a bottom; the question's `top` is its number


def describe_derivative(
    layer: LayerCapture, side: Side, number: int, index: Index
) -> LocalDerivative:
    kind = traits(layer.info.type)
    if side == "param":
        if layer.params[number].name == "bias" and (kind.is_linear or inherited(_SCALING, kind)):
            return LocalDerivative("A bias is simply added, so each derivative is 1.")
        if kind.is_linear or inherited(_SCALING, kind):
            return LocalDerivative("Each derivative is the input that this weight multiplied.")
        return LocalDerivative()
    rule = inherited(_RULES, kind)
    with np.errstate(all="ignore"):
        return LocalDerivative() if rule is None else rule(Question(layer, number, index))


def _says(words: str) -> _Rule:
    return lambda _question: LocalDerivative(words)


def _worked(words: str, value: float, working: str, *numbers: float) -> LocalDerivative:
    return LocalDerivative(words, [Term("derivative", worked(working, *numbers), float(value))])


def _relu(q: Question) -> LocalDerivative:
    slope = q.layer.param.relu_param.negative_slope
    words = f"The derivative is 1 where x > 0, and otherwise {'negative_slope' if slope else 0}."
    if q.x > 0:
        return _worked(words, 1, "on, as {} > 0", q.x)
    return _worked(words, slope, "off, as {} ≤ 0", q.x)


def _sigmoid(q: Question) -> LocalDerivative:
    words = "The derivative is y · (1 − y), which is never above ¼."
    return _worked(words, q.y * (1 - q.y), "{} × (1 − {})", q.y, q.y)


def _tanh(q: Question) -> LocalDerivative:
    return _worked("The derivative is 1 − y².", 1 - q.y**2, "1 − ({})²", q.y)


def _pooling(q: Question) -> LocalDerivative:
    overlap = " Where windows overlap, their diffs add up."
    if q.layer.mask is not None:
        return LocalDerivative(f"The derivative is 1 for a window that it won, else 0.{overlap}")
    if q.layer.param.pooling_param.pool == PoolingParameter.AVE:
        return LocalDerivative(f"Each derivative is 1 ÷ the window's divisor.{overlap}")
    return LocalDerivative()


def _eltwise(q: Question) -> LocalDerivative:
    what = {
        EltwiseParameter.SUM: "this bottom's coeff",
        EltwiseParameter.PROD: "the product of the other bottoms",
        EltwiseParameter.MAX: "1 for the largest bottom, and 0 for the others",
    }[q.layer.param.eltwise_param.operation]
    return LocalDerivative(f"The derivative is {what}.")


def _batch_norm(q: Question) -> LocalDerivative:
    p = q.layer.param.batch_norm_param
    if p.use_global_stats if p.HasField("use_global_stats") else q.layer.phase == TEST:
        return LocalDerivative("With stored statistics, the derivative is 1 ÷ √(variance + ε).")
    return LocalDerivative(
        "Each value moves its channel's mean and variance, and so all m outputs y′ of the channel: "
        "the derivative is −(1 + y · y′) ÷ (m σ), plus 1 ÷ σ for its own output y."
    )


def _error_over_divisor(
    q: Question, name: str, predicted: float, target: float, counted: bool
) -> LocalDerivative:
    loss = loss_terms(q.layer.param, q.bottoms)
    if loss is None:
        return LocalDerivative()
    if not counted:
        return LocalDerivative("Its label is ignore_label, so it has no part in the loss.")
    value = (predicted - target) / loss.divisor
    words = f"The derivative is ({name} − target) ÷ the loss's divisor."
    return _worked(words, value, "({} − {}) ÷ {}", predicted, target, loss.divisor)


def _is_counted(q: Question, label: float) -> bool:
    settings = q.layer.param.loss_param
    return not (settings.HasField("ignore_label") and np.trunc(label) == settings.ignore_label)


def _softmax_loss(q: Question) -> LocalDerivative:
    axis, scores = q.layer.param.softmax_param.axis % len(q.index), q.bottom()
    others = q.index[:axis] + q.index[axis + 1 :]
    label = q.bottom(1).flat[flat_offset(others, scores.shape[:axis] + scores.shape[axis + 1 :])]
    chance = softmax(q.line(axis), 0)[q.index[axis]]
    target = float(np.trunc(label) == q.index[axis])
    weights = class_weights(q.layer.param.loss_param, scores.shape[axis])
    if weights is None or not _is_counted(q, label):
        return _error_over_divisor(q, "probability", chance, target, _is_counted(q, label))
    if (loss := loss_terms(q.layer.param, q.bottoms)) is None:
        return LocalDerivative()
    numbers = float(weights[int(label)]), chance, target, loss.divisor
    words = "The derivative is the label's weight × (probability − target) ÷ the loss's divisor."
    value = numbers[0] * (chance - target) / loss.divisor
    return _worked(words, value, "{} × ({} − {}) ÷ {}", *numbers)


def _pair(q: Question) -> tuple[float, float]:
    """The value, and its partner in the other bottom."""
    offset = flat_offset(q.index, q.bottom(q.top).shape)
    return float(q.bottom(q.top).flat[offset]), float(q.bottom(1 - q.top).flat[offset])


def _euclidean(q: Question) -> LocalDerivative:
    return _error_over_divisor(q, "prediction", *_pair(q), counted=True)


def _cross_entropy(q: Question) -> LocalDerivative:
    score, target = _pair(q)
    chance = 1 / (1 + np.exp(-score))
    return _error_over_divisor(q, "σ(x)", chance, target, _is_counted(q, target))


_WEIGHTED = _says("Each derivative is the weight that joins this value to that output.")
_SCALING = {"Scale": True, "Bias": True}
_RULES: dict[str, _Rule] = {
    "Convolution": _WEIGHTED,
    "Deconvolution": _WEIGHTED,
    "InnerProduct": _WEIGHTED,
    "Pooling": _pooling,
    "ReLU": _relu,
    "Sigmoid": _sigmoid,
    "TanH": _tanh,
    "Dropout": _says("The derivative is the forward pass's factor, which is 0 if it was dropped."),
    "Eltwise": _eltwise,
    "Split": _says("Several layers read this blob, so the diffs that they send back add up."),
    "BatchNorm": _batch_norm,
    "Softmax": _says("The derivative is y · (1 − y) for its own output y, and −y · y′ for others."),
    "SoftmaxWithLoss": _softmax_loss,
    "EuclideanLoss": _euclidean,
    "SigmoidCrossEntropyLoss": _cross_entropy,
}
