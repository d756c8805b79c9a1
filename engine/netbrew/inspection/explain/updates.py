"""How a solver made one weight's update from its gradient."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from netbrew.inspection.capture import LayerCapture
from netbrew.inspection.explain.terms import Explanation, Term, worked
from netbrew.inspection.indices import Index
from netbrew.inspection.pass_record import SolverStep
from netbrew.inspection.value_ref import DATA, DIFF, Link, link_to
from netbrew.proto.caffe_pb2 import SolverParameter
from netbrew.util.wording import format_number


@dataclass(frozen=True)
class _Inputs:
    param: SolverParameter
    iteration: int
    rate: float  # with the blob's lr_mult
    g: np.float64  # the gradient, clipped and with the decay
    history: list[np.float64]  # from before the update


@dataclass(frozen=True)
class _Rule:
    """Every solver's update is `factor · g`, plus what some carry over from earlier steps."""

    formula: str
    factor: float
    steps: tuple[Term, ...] = ()
    carried: Term | None = None


def explain_update(step: SolverStep, layer: LayerCapture, number: int, index: Index) -> Explanation:
    copy, state = layer.params[number], step.states[layer.info.key][number]
    assert copy.data is not None, "a pass that was updated has its weights"
    param, weight = step.param, np.float64(copy.data[index])
    if copy.diff is None:
        note = "It is not learned by gradient: it is a statistic, or its lr_mult is 0."
        return Explanation(f"{param.type} leaves this value alone", [], note=note)
    gradient_link = Link("gradient", link_to(layer, "param", number, DIFF, index).target)
    weight_link = Link("weight decay", link_to(layer, "param", number, DATA, index).target)
    with np.errstate(all="ignore"):
        steps = _scaled_gradient(step, float(copy.diff[index]), gradient_link)
        gradient, decay = steps[-1].value, 0.0
        if strength := param.weight_decay * state.decay_mult:
            pull = np.sign(weight) if param.regularization_type == "L1" else weight
            decay = float(strength * pull)
            steps.append(_step("weight decay", decay, "{} × {}", strength, pull))
            steps.append(_step("g", gradient + decay, "{} + {}", gradient, decay))
        rate = step.rate * state.lr_mult
        steps.append(_step("rate × lr_mult", rate, "{} × {}", step.rate, state.lr_mult))
        history = [np.float64(each[index]) for each in state.history]
        inputs = _Inputs(param, step.iteration, rate, np.float64(gradient + decay), history)
        rule = RULES[param.type](inputs)
    parts = (
        [(gradient_link, gradient), (weight_link, decay)]
        if strength
        else [(gradient_link, gradient)]
    )
    terms = [
        Term(link.text, worked("{} × {}", rule.factor, part), rule.factor * part, (link,))
        for link, part in parts
    ]
    if rule.carried is not None:
        terms.append(rule.carried)
    update = sum(term.value for term in terms)
    note = (
        f"The update is subtracted: the value goes from {format_number(weight, 6)} to "
        f"{format_number(weight - update, 6)}."
    )
    return Explanation(
        f"{param.type}: {rule.formula}",
        terms,
        note=note,
        steps=[*steps, *rule.steps],
        columns=("from", "factor × value"),
    )


def _step(label: str, value: float, working: str, *numbers: float) -> Term:
    return Term(label, worked(working, *numbers), float(value))


def _scaled_gradient(step: SolverStep, gradient: float, link: Link) -> list[Term]:
    param, steps = step.param, [Term("gradient", "", gradient, (link,))]
    limit, norm = param.clip_gradients, step.gradient_norm
    if norm is not None and norm > limit:
        clipped = gradient * limit / norm
        steps.append(_step("clipped", clipped, "{} × {} ÷ norm {}", gradient, limit, norm))
    elif norm is not None:
        steps.append(_step("not clipped", gradient, "norm {} ≤ {}", norm, limit))
    if param.iter_size > 1:
        total = steps[-1].value
        steps.append(
            _step("÷ iter_size", total / param.iter_size, "{} ÷ {}", total, param.iter_size)
        )
    return steps


def _running_mean(label: str, keep: float, old: float, new: float) -> Term:
    value = keep * old + (1 - keep) * new
    return _step(label, value, "{} × {} + {} × {}", keep, old, 1 - keep, new)


def _sgd(x: _Inputs) -> _Rule:
    momentum, last = x.param.momentum, x.history[0]
    carried = _step("momentum", momentum * last, "{} × {}", momentum, last) if momentum else None
    return _Rule("update = rate · g + momentum · last update", x.rate, carried=carried)


def _nesterov(x: _Inputs) -> _Rule:
    momentum, velocity = x.param.momentum, x.history[0]
    factor = _step("factor of g", (1 + momentum) * x.rate, "(1 + {}) × {}", momentum, x.rate)
    carried = _step("momentum", momentum**2 * velocity, "{}² × {}", momentum, velocity)
    formula = "update = (1 + momentum) · rate · g + momentum² · last velocity"
    return _Rule(formula, factor.value, (factor,), carried)


def _over_root(x: _Inputs, squares: Term, name: str) -> _Rule:
    value = x.rate / (np.sqrt(squares.value) + x.param.delta)
    factor = _step("factor of g", value, "{} ÷ (√{} + {})", x.rate, squares.value, x.param.delta)
    return _Rule(f"update = rate · g ÷ (√({name}) + δ)", factor.value, (squares, factor))


def _adagrad(x: _Inputs) -> _Rule:
    squares = _step("sum of g²", x.history[0] + x.g**2, "{} + {}", x.history[0], x.g**2)
    return _over_root(x, squares, "sum of g²")


def _rmsprop(x: _Inputs) -> _Rule:
    squares = _running_mean("mean of g²", x.param.rms_decay, x.history[0], x.g**2)
    return _over_root(x, squares, "mean of g²")


def _adadelta(x: _Inputs) -> _Rule:
    squares = _running_mean("mean of g²", x.param.momentum, x.history[0], x.g**2)
    steps, delta = x.history[1], x.param.delta
    value = x.rate * np.sqrt((steps + delta) / (squares.value + delta))
    working = "{} × √({} ÷ {})"
    factor = _step("factor of g", value, working, x.rate, steps + delta, squares.value + delta)
    formula = "update = rate · g · √((mean of step² + δ) ÷ (mean of g² + δ))"
    earlier = Term("mean of step²", "", float(steps))
    return _Rule(formula, factor.value, (squares, earlier, factor))


def _adam(x: _Inputs) -> _Rule:
    beta1, beta2, delta, count = x.param.momentum, x.param.momentum2, x.param.delta, x.iteration + 1
    first = _running_mean("m, mean of g", beta1, x.history[0], x.g)
    second = _running_mean("v, mean of g²", beta2, x.history[1], x.g**2)
    value = np.sqrt(1 - np.float64(beta2) ** count) / (1 - beta1**count)
    working = "√(1 − {}^{}) ÷ (1 − {}^{})"
    correction = _step("correction", value, working, beta2, count, beta1, count)
    value = x.rate * correction.value / (np.sqrt(second.value) + delta)
    working = "{} × {} ÷ (√{} + {})"
    scale = _step("factor of m", value, working, x.rate, correction.value, second.value, delta)
    factor = _step("factor of g", scale.value * (1 - beta1), "{} × {}", scale.value, 1 - beta1)
    value = scale.value * beta1 * x.history[0]
    carried = _step("the last m", value, "{} × {} × {}", scale.value, beta1, x.history[0])
    formula = "update = rate · correction · m ÷ (√v + δ)"
    return _Rule(formula, factor.value, (first, second, correction, scale, factor), carried)


RULES: dict[str, Callable[[_Inputs], _Rule]] = {
    "SGD": _sgd,
    "Nesterov": _nesterov,
    "AdaGrad": _adagrad,
    "RMSProp": _rmsprop,
    "AdaDelta": _adadelta,
    "Adam": _adam,
}
