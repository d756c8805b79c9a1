"""The six rules that turn gradients into changes of the weights."""

import math

import numpy as np

from netbrew.blob import Blob
from netbrew.jit import Replay, parts_for, thread_count
from netbrew.kernels import elementwise, update
from netbrew.net.parameters import Parameter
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
        self._settings = np.zeros(6, np.float32)
        self._spoiled = np.zeros(1, np.int64)
        self._squares = np.zeros(0)
        self._clear, self._measure, self._update = Replay(), Replay(), Replay()

    def clear(self) -> None:
        self._clear.play(self._launch_clear, self._layout())

    def apply(self, rate: float, iteration: int) -> bool:
        """Leaves each update in its blob's diff. False if a weight is no longer finite."""
        param = self._param
        second_momentum = param.rms_decay if param.type == "RMSProp" else param.momentum2
        with np.errstate(all="ignore"):
            if param.type == "Adam":  # whose running means start too small
                first, second = 1 - np.array([param.momentum, param.momentum2]) ** (iteration + 1)
                rate *= np.sqrt(second) / first
            scale, decay = self._clipping() / param.iter_size, param.weight_decay
            self._settings[:] = rate, scale, decay, param.momentum, second_momentum, param.delta
        self._spoiled[0] = 0
        multipliers = [(each.lr_mult, each.decay_mult) for each in self._parameters]
        key = self._layout(), multipliers, param.regularization_type
        self._update.play(self._launch_update, key)
        return not self._spoiled[0]

    def _layout(self) -> int:
        return sum(each.blob.layout for each in self._parameters)

    def _clipping(self) -> float:
        limit = self._param.clip_gradients
        if limit < 0:
            return 1.0
        self._squares[:] = 0
        self._measure.play(self._launch_measure, self._layout())
        norm = math.sqrt(self._squares.sum())
        return limit / norm if norm > limit else 1.0

    def _launch_clear(self) -> None:
        for parameter in self._parameters:
            elementwise.clear(parameter.blob.diff)

    def _launch_measure(self) -> None:
        self._squares = np.zeros(thread_count())
        for blob in (each.blob for each in self._parameters):
            update.add_squares[parts_for(blob.count)](blob.diff, blob.count, self._squares)

    def _launch_update(self) -> None:
        rule = update.RULES.index(self._param.type), self._param.regularization_type == "L1"
        for index, parameter in enumerate(self._parameters):
            blob, history = parameter.blob, self.history[index :: len(self._parameters)]
            history[0].reshape(*blob.shape)  # a script may have reshaped the weights
            history[-1].reshape(*blob.shape)
            second = history[1].data if len(history) > 1 else None
            arrays = blob.data, blob.diff, history[0].data, second
            multipliers = parameter.lr_mult, parameter.decay_mult
            update.update[parts_for(blob.count)](
                *arrays, blob.count, *rule, self._settings, *multipliers, self._spoiled
            )
