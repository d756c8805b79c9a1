"""The six rules that turn gradients into changes of the weights."""

import math

import numpy as np

from netbrew.blob import Blob, Floats
from netbrew.parameters import Parameter
from netbrew.proto.caffe_pb2 import SolverParameter


def history_depth(solver_type: str) -> int:
    """How many running values the rule keeps for each weight."""
    return 2 if solver_type in ("AdaDelta", "Adam") else 1


class Updater:
    def __init__(self, param: SolverParameter, parameters: list[Parameter]) -> None:
        self._param, self._parameters = param, parameters
        # In Caffe's order: every parameter's first running value, then every second one.
        self.history = [
            Blob(each.blob.shape) for _ in range(history_depth(param.type)) for each in parameters
        ]

    def clear(self) -> None:
        for parameter in self._parameters:
            parameter.blob.diff[...] = 0

    def apply(self, rate: float, iteration: int) -> bool:
        """Leaves each update in its blob's diff. False if a weight is no longer finite."""
        param, finite = self._param, True
        with np.errstate(all="ignore"):
            scale = self._clipping() / param.iter_size
            for index, parameter in enumerate(self._parameters):
                data, diff = parameter.blob.data, parameter.blob.diff
                diff *= scale
                if decay := param.weight_decay * parameter.decay_mult:
                    diff += decay * (np.sign(data) if param.regularization_type == "L1" else data)
                history = [blob.data for blob in self.history[index :: len(self._parameters)]]
                diff[...] = self._update(diff, history, rate * parameter.lr_mult, iteration)
                data -= diff
                finite &= bool(np.isfinite(data).all())
        return finite

    def _clipping(self) -> float:
        limit = self._param.clip_gradients
        if limit < 0:
            return 1.0
        squares = (np.square(each.blob.diff).sum(dtype=np.float64) for each in self._parameters)
        norm = math.sqrt(sum(squares))
        return limit / norm if norm > limit else 1.0

    def _update(self, gradient: Floats, history: list[Floats], rate: float, done: int) -> Floats:
        param, first = self._param, history[0]
        momentum, delta = param.momentum, param.delta
        match param.type:
            case "SGD":
                first[...] = momentum * first + rate * gradient
                return first
            case "Nesterov":
                before = first.copy()
                first[...] = momentum * first + rate * gradient
                return (1 + momentum) * first - momentum * before
            case "AdaGrad":
                first += gradient * gradient
                return rate * gradient / (np.sqrt(first) + delta)
            case "RMSProp":
                first[...] = param.rms_decay * first + (1 - param.rms_decay) * gradient * gradient
                return rate * gradient / (np.sqrt(first) + delta)
            case "AdaDelta":
                second = history[1]
                first[...] = momentum * first + (1 - momentum) * gradient * gradient
                step = gradient * np.sqrt((second + delta) / (first + delta))
                second[...] = momentum * second + (1 - momentum) * step * step
                return rate * step
            case _:
                second, momentum2 = history[1], param.momentum2
                first[...] = momentum * first + (1 - momentum) * gradient
                second[...] = momentum2 * second + (1 - momentum2) * gradient * gradient
                unbias = math.sqrt(1 - momentum2 ** (done + 1)) / (1 - momentum ** (done + 1))
                return rate * unbias * first / (np.sqrt(second) + delta)
