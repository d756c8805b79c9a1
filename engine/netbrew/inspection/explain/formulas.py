"""Layers whose values follow from a formula with a few numbers in it."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from netbrew.inspection.explain.terms import Explanation, Question, Rule, Term, worked
from netbrew.inspection.indices import Array
from netbrew.proto.caffe_pb2 import TEST


def _one(formula: str, value: float, working: str, *numbers: float, note: str = "") -> Explanation:
    term = Term("", worked(working, *numbers), float(value))
    return Explanation(f"y = {formula}", [term], note=note)


def _of_x(formula: str, function: Callable[[np.float64], float]) -> Rule:
    """For a formula with no number in it but {}, which is x."""
    count = formula.count("{}")
    return lambda q: _one(formula.replace("{}", "x"), function(q.x), formula, *[q.x] * count)


def _leaky(x: np.float64, slope: float) -> Explanation:
    value = np.maximum(x, 0) + slope * np.minimum(x, 0)
    if slope:
        working = "max(0, {}) + {} × min(0, {})"
        return _one("max(0, x) + slope · min(0, x)", value, working, x, slope, x)
    note = "" if x > 0 else "The unit is off, so no gradient passes back through it."
    return _one("max(0, x)", value, "max(0, {})", x, note=note)


def _prelu(q: Question) -> Explanation:
    slopes = q.param(0).reshape(-1)
    return _leaky(q.x, slopes[q.index[1] if slopes.size > 1 else 0])


def _elu(q: Question) -> Explanation:
    alpha, formula = q.layer.param.elu_param.alpha, "x if x > 0, else α · (exp(x) − 1)"
    if q.x > 0:
        return _one(formula, q.x, "{}", q.x)
    return _one(formula, alpha * np.expm1(q.x), "{} × (exp({}) − 1)", alpha, q.x)


def _swish(q: Question) -> Explanation:
    beta = q.layer.param.swish_param.beta
    value = q.x / (1 + np.exp(-beta * q.x))
    return _one("x ÷ (1 + exp(−β · x))", value, "{} ÷ (1 + exp(−{} × {}))", q.x, beta, q.x)


def _power(q: Question) -> Explanation:
    p = q.layer.param.power_param
    value = np.power(p.shift + p.scale * q.x, p.power)
    numbers = p.shift, p.scale, q.x, p.power
    return _one("(shift + scale · x)^power", value, "({} + {} × {})^{}", *numbers)


def _exp(q: Question) -> Explanation:
    p = q.layer.param.exp_param
    base = math.e if p.base == -1 else p.base
    value = np.power(base, p.shift + p.scale * q.x)
    return _one("base^(shift + scale · x)", value, "{}^({} + {} × {})", base, p.shift, p.scale, q.x)


def _log(q: Question) -> Explanation:
    p = q.layer.param.log_param
    unit = 1 if p.base == -1 else np.log(p.base)
    value = np.log(p.shift + p.scale * q.x) / unit
    numbers = p.shift, p.scale, q.x, unit
    return _one("ln(shift + scale · x) ÷ ln(base)", value, "ln({} + {} × {}) ÷ {}", *numbers)


def _threshold(q: Question) -> Explanation:
    limit = q.layer.param.threshold_param.threshold
    return _one("1 if x > threshold, else 0", float(q.x > limit), "is {} > {}?", q.x, limit)


def _clip(q: Question) -> Explanation:
    p = q.layer.param.clip_param
    value = np.clip(q.x, p.min, p.max)
    return _one("min(max(x, low), high)", value, "min(max({}, {}), {})", q.x, p.min, p.max)


def _dropout(q: Question) -> Explanation:
    p = q.layer.param.dropout_param
    ratio = p.dropout_ratio
    if q.layer.phase == TEST and not p.sample_weights_test:
        note = "Nothing is dropped in the TEST phase."
        if p.scale_train:
            return _one("x", q.x, "{}", q.x, note=note)
        return _one("x · (1 − ratio)", q.x * (1 - ratio), "{} × (1 − {})", q.x, ratio, note=note)
    formula = "x ÷ (1 − ratio) if kept, else 0" if p.scale_train else "x if kept, else 0"
    if q.y == 0 and q.x != 0:
        return _one(formula, 0, "{} × 0", q.x, note="It was dropped in this pass.")
    if not p.scale_train:
        return _one(formula, q.x, "{}", q.x)
    return _one(formula, q.x / (1 - ratio), "{} ÷ (1 − {})", q.x, ratio)


def _batch_norm(q: Question) -> Explanation:
    p, image = q.layer.param.batch_norm_param, q.bottom()
    channel = q.index[1] if image.ndim > 1 else 0
    if p.use_global_stats if p.HasField("use_global_stats") else q.layer.phase == TEST:
        factor = float(q.param(2).reshape(-1)[0])
        mean, variance = (q.param(n).reshape(-1)[channel] / factor if factor else 0 for n in (0, 1))
        note = "The mean and variance are those stored in training."
    else:
        values = (image[:, channel] if image.ndim > 1 else image).astype(np.float64)
        mean, variance = values.mean(), values.var()
        note = f"The mean and variance are of this channel's {values.size:,} values in the batch."
    value = (q.x - mean) / np.sqrt(variance + p.eps)
    formula, working = "(x − mean) ÷ √(variance + ε)", "({} − {}) ÷ √({} + {})"
    return _one(formula, value, working, q.x, mean, variance, p.eps, note=note)


def _mvn(q: Question) -> Explanation:
    p = q.layer.param.mvn_param
    values = q.bottom()[q.index[: 1 if p.across_channels else 2]].astype(np.float64)
    mean, deviation = values.mean(), values.std()
    if not p.normalize_variance:
        return _one("x − mean", q.x - mean, "{} − {}", q.x, mean)
    value, working = (q.x - mean) / (deviation + p.eps), "({} − {}) ÷ ({} + {})"
    return _one("(x − mean) ÷ (deviation + ε)", value, working, q.x, mean, deviation, p.eps)


def _broadcast(q: Question, values: Array, axis: int) -> float:
    axis %= max(len(q.index), 1)
    return float(values[q.index[axis : axis + values.ndim]])


def _scale(q: Question) -> Explanation:
    p = q.layer.param.scale_param
    factor = _broadcast(q, q.bottom(1) if len(q.bottoms) > 1 else q.param(0), p.axis)
    terms = [Term("x · scale", worked("{} × {}", q.x, factor), q.x * factor)]
    if p.bias_term:
        terms.append(Term("bias", "", _broadcast(q, q.param(-1), p.axis)))
    return Explanation("y = x · scale + bias" if p.bias_term else "y = x · scale", terms)


def _bias(q: Question) -> Explanation:
    biases = q.bottom(1) if len(q.bottoms) > 1 else q.param(0)
    bias = _broadcast(q, biases, q.layer.param.bias_param.axis)
    return Explanation("y = x + bias", [Term("x", "", q.x), Term("bias", "", bias)])


def _eltwise(q: Question) -> Explanation:
    p = q.layer.param.eltwise_param
    xs = [float(bottom[q.index]) for bottom in q.bottoms]
    if p.operation == p.PROD:
        return _one("the product of the bottoms", math.prod(xs), " × ".join(["{}"] * len(xs)), *xs)
    if p.operation == p.MAX:
        return _one("the largest bottom", max(xs), f"max({', '.join(['{}'] * len(xs))})", *xs)
    terms = [
        Term(bottom.name, worked("{} × {}", coeff, x), coeff * x)
        for bottom, coeff, x in zip(q.layer.bottoms, p.coeff or [1] * len(xs), xs, strict=True)
    ]
    return Explanation("y = Σ coeff · x", terms)


def _softmax(q: Question) -> Explanation:
    axis = q.layer.param.softmax_param.axis % len(q.index)
    scores = q.line(axis)
    most = scores.max()
    total = np.exp(scores - most).sum()
    note = "Taking away the largest score changes nothing, but keeps exp from overflowing."
    formula, value = "exp(x − max) ÷ Σ exp(x − max)", np.exp(q.x - most) / total
    return _one(formula, value, "exp({} − {}) ÷ {}", q.x, most, total, note=note)


RULES: dict[str, Rule] = {
    "ReLU": lambda q: _leaky(q.x, q.layer.param.relu_param.negative_slope),
    "PReLU": _prelu,
    "ELU": _elu,
    "Sigmoid": _of_x("1 ÷ (1 + exp(−{}))", lambda x: 1 / (1 + np.exp(-x))),
    "TanH": _of_x("tanh({})", np.tanh),
    "AbsVal": _of_x("|{}|", np.abs),
    "BNLL": _of_x("ln(1 + exp({}))", lambda x: np.logaddexp(0, x)),
    "Swish": _swish,
    "Power": _power,
    "Exp": _exp,
    "Log": _log,
    "Threshold": _threshold,
    "Clip": _clip,
    "Dropout": _dropout,
    "BatchNorm": _batch_norm,
    "MVN": _mvn,
    "Scale": _scale,
    "Bias": _bias,
    "Eltwise": _eltwise,
    "Softmax": _softmax,
}
