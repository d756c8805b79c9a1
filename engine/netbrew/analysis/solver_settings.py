"""What is wrong with a solver's own fields, whatever net it trains."""

import math
from collections.abc import Collection

from netbrew.analysis.learning_rate import POLICIES, learning_rate
from netbrew.errors import FieldChange, Fix, Problem, Severity, errors_among
from netbrew.layers.forks.detection_evaluate import AP_VERSIONS
from netbrew.proto.caffe_pb2 import SolverParameter
from netbrew.prototxt.definition import SolverDefinition
from netbrew.prototxt.values import closest

SOLVER_TYPES = ("SGD", "Nesterov", "AdaGrad", "RMSProp", "AdaDelta", "Adam")
_LEAST = {
    "base_lr": 0, "weight_decay": 0, "delta": 0, "max_iter": 0, "display": 0, "snapshot": 0,
    "test_interval": 0, "iter_size": 1, "average_loss": 1,
}  # fmt: skip
_NEGLIGIBLE_RATE = 1e-5  # of base_lr


def check_settings(solver: SolverDefinition) -> list[Problem]:
    """Errors here stop any use of the solver; `solver.step` needs no max_iter, so none asks it."""
    check = _Check(solver)
    check.choices()
    check.ranges()
    check.momentum()
    check.step_size()
    check.testing()
    if not errors_among(check.problems):
        check.schedule()
    if solver.param.HasField("solver_mode") and solver.param.solver_mode == SolverParameter.GPU:
        check.say("note", "solver_mode is GPU, and Netbrew trains on the CPU.", "solver_mode")
    return check.problems


def solver_problem(
    solver: SolverDefinition, severity: Severity, message: str, field: str, fix_to: object = None
) -> Problem:
    fix = Fix(f"Set {field} to {fix_to}", (FieldChange(None, field, fix_to),))
    line = solver.line_of(field)
    return Problem(
        severity, message, solver.path, line, field=field, fix=None if fix_to is None else fix
    )


class _Check:
    def __init__(self, solver: SolverDefinition) -> None:
        self.solver, self.param = solver, solver.param
        self.problems: list[Problem] = []

    def say(self, severity: Severity, message: str, field: str, fix_to: object = None) -> None:
        self.problems.append(solver_problem(self.solver, severity, message, field, fix_to))

    def choices(self) -> None:
        self._choice("type", SOLVER_TYPES)
        self._choice("regularization_type", ("L1", "L2"))
        self._choice("eval_type", ("classification", "detection"))
        self._choice("ap_version", AP_VERSIONS)
        if self.param.lr_policy:
            self._choice("lr_policy", POLICIES)
        else:
            self.say(
                "error", 'There is no lr_policy. Add lr_policy: "fixed".', "lr_policy", "fixed"
            )

    def _choice(self, field: str, choices: Collection[str]) -> None:
        value = getattr(self.param, field)
        if value not in choices:
            close = closest(value, choices)
            guess = f'Did you mean "{close}"? ' if close else ""
            message = f'There is no {field} "{value}". {guess}Use one of {", ".join(choices)}.'
            self.say("error", message, field, close)

    def ranges(self) -> None:
        for field, value in self.param.ListFields():
            if isinstance(value, float) and not math.isfinite(value):
                self.say("error", f"{field.name} is {value}. Give a finite number.", field.name)
            elif field.name in _LEAST and value < _LEAST[field.name]:
                least = _LEAST[field.name]
                self.say(
                    "error", f"{field.name} is {value:g}. Make it {least} or more.", field.name
                )
        for index, count in enumerate(self.param.test_iter):
            if count < 1:
                message = f"test_iter is {count}. Make it 1 or more, or remove it to skip testing."
                self.say("error", message, f"test_iter[{index}]")
        if self.param.base_lr == 0:
            message = "base_lr is 0, so nothing will be learned. Try 0.01."
            self.say("warning", message, "base_lr", 0.01)
        if self.param.weight_decay * self.param.base_lr > 0.02:
            self.say(
                "warning",
                f"weight_decay {self.param.weight_decay:g} shrinks the weights by over 2% in each "
                "iteration. A usual value is 0.0005.",
                "weight_decay",
            )

    def momentum(self) -> None:
        param, kind = self.param, self.param.type
        fractions = ["momentum", *{"Adam": ["momentum2"], "RMSProp": ["rms_decay"]}.get(kind, [])]
        for field in fractions:
            if not 0 <= (value := getattr(param, field)) < 1:
                severity: Severity = "warning" if field == "momentum" else "error"
                self.say(
                    "error" if kind == "Adam" else severity,
                    f"{field} is {value:g}, so old gradients never fade. Keep it from 0 to below "
                    "1, such as 0.9.",
                    field,
                )
        if kind in ("AdaGrad", "RMSProp") and param.momentum != 0:
            self.say("error", f"{kind} takes no momentum. Set it to 0.", "momentum", 0.0)
        if kind in ("AdaDelta", "Nesterov") and param.momentum == 0:
            message = f"{kind} relies on momentum, and it is 0. Try 0.95."
            self.say("warning", message, "momentum", 0.95)

    def step_size(self) -> None:
        param, kind = self.param, self.param.type
        if param.clip_gradients == 0:
            message = "clip_gradients is 0, which cuts every gradient to nothing. -1 turns it off."
            self.say("warning", message, "clip_gradients", -1)
        if kind in ("AdaGrad", "RMSProp", "AdaDelta", "Adam") and param.delta == 0:
            message = f"delta is 0, so {kind} divides by zero wherever a gradient is 0. Try 1e-8."
            self.say("warning", message, "delta", 1e-8)
        if kind == "AdaDelta" and 0 < param.base_lr < 0.05:
            self.say(
                "warning",
                "AdaDelta finds its own step and multiplies it by base_lr, so "
                f"{param.base_lr:g} makes it very slow. The usual value is 1.",
                "base_lr",
                1.0,
            )
        if kind in ("Adam", "RMSProp") and param.base_lr >= 0.09:
            self.say(
                "warning",
                f"{kind} moves every weight by about base_lr in each iteration, so "
                f"{param.base_lr:g} is very high. A usual value is 0.001.",
                "base_lr",
                0.001,
            )

    def testing(self) -> None:
        param = self.param
        if param.test_interval > 0 and not (
            param.test_iter or param.test_net or param.test_net_param
        ):
            message = "There is no test_iter, so test_interval runs no test. Say how many batches."
            self.say("note", message, "test_interval")

    def schedule(self) -> None:
        param, policy = self.param, self.param.lr_policy
        divisor = {"step": "stepsize", "poly": "max_iter"}.get(policy)
        if divisor and getattr(param, divisor) <= 0:
            self.say("error", f'lr_policy "{policy}" needs a {divisor} above 0. Add one.', divisor)
            return
        given = {field.name for field, _ in param.ListFields()}
        if policy == "fixed" and param.gamma not in (0, 1) and (param.stepsize or param.stepvalue):
            meant = "multistep" if param.stepvalue else "step"
            message = f'lr_policy "fixed" ignores gamma. To lower the rate in steps, use "{meant}".'
            self.say("note", message, "lr_policy", meant)
        elif missing := [field for field in POLICIES[policy] if field not in given]:
            message = f'lr_policy "{policy}" reads {" and ".join(missing)}, which the solver lacks.'
            self.say("warning", f"{message} Add it.", missing[0])
        elif policy == "multistep" and list(param.stepvalue) != sorted(param.stepvalue):
            message = "The stepvalues are out of order, so some take effect late. Sort them."
            self.say("warning", message, "stepvalue")
        elif param.max_iter > 0 and param.base_lr > 0:
            self._rate_over_time()

    def _rate_over_time(self) -> None:
        param = self.param
        halfway = param.max_iter // 2
        middle, last = learning_rate(param, halfway), learning_rate(param, param.max_iter - 1)
        fields = POLICIES[param.lr_policy]
        cure = f"Check {' and '.join(fields)}."
        if not 0 <= last <= param.base_lr * 1.001:
            message = f"The learning rate goes from {param.base_lr:g} to {last:g} over the run."
            self.say("warning", f"{message} {cure}", fields[0])
        elif max(middle, last) < param.base_lr * _NEGLIGIBLE_RATE:
            message = f"The learning rate is down to {middle:.2g} by iteration {halfway:,}"
            self.say("warning", f"{message}, so half the run learns nothing. {cure}", fields[-1])
