"""RNN and LSTM. Their blobs are T×N×…: time steps first, then independent streams."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from netbrew.blob import Blob, Floats, Shape, aligned_zeros, format_shape
from netbrew.errors import NetbrewError
from netbrew.kernels.products.matrices import matmul
from netbrew.layers.activations import sigmoid
from netbrew.layers.base import Blobs, Category, Layer, Learnable, Ports, Shapes
from netbrew.layers.rules import describe_bottom, positive, require_axes
from netbrew.util.wording import plural


def _zeros(*shape: int) -> Floats:
    return aligned_zeros(math.prod(shape)).reshape(shape)


def _rows(values: Floats, leading: int) -> Floats:
    """A matrix with one row for each place along the leading axes."""
    return values.reshape(math.prod(values.shape[:leading]), math.prod(values.shape[leading:]))


class Recurrent(Layer):
    """At each step, sums of the input and the last hidden state drive a cell.

    The state is cleared wherever `cont` is 0. It carries over from one pass to the next, unless
    `expose_hidden` makes it a bottom and a top.
    """

    category = Category.RECURRENT
    param_fields = ("recurrent_param",)
    common_fields = tuple(
        f"recurrent_param.{name}" for name in ("num_output", "weight_filler", "expose_hidden")
    )
    starter = 'recurrent_param { num_output: 32 weight_filler { type: "xavier" } }'
    backward_reads_bottom = True

    states: ClassVar[int]  # the hidden state comes first
    gates: ClassVar[int]  # sums for each unit

    _carried: Floats | None = None
    _sums: Floats

    @property
    def exposed(self) -> int:
        """How many of the last bottoms, and of the last tops, are states."""
        return self.states * self.layer_param.recurrent_param.expose_hidden

    @property
    def has_static_input(self) -> bool:
        return len(self.layer_param.bottom) - self.exposed == 3

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        param = self.layer_param
        units = positive(
            param.recurrent_param.num_output, "recurrent_param.num_output", "the state's size"
        )
        if len(bottoms) - self.exposed not in (2, 3) or len(param.top) != 1 + self.exposed:
            raise NetbrewError(
                f"With expose_hidden: {str(bool(self.exposed)).lower()}, {self.type} takes "
                f"{2 + self.exposed} bottoms, or one more for a static input, and gives "
                f"{plural(1 + self.exposed, 'top')}. Change the wiring or expose_hidden.",
                field="recurrent_param.expose_hidden",
            )
        require_axes(bottoms[0], 2, self.type)
        steps, streams = bottoms[0][:2]
        state = (1, streams, units)
        if bottoms[1] != (steps, streams):
            wanted = f"{steps}×{streams} (steps×streams), with 0 where a sequence starts, else 1"
            raise self._misfit(bottoms, 1, wanted)
        if self.has_static_input and bottoms[2][:1] != (streams,):
            raise self._misfit(bottoms, 2, f"{streams}×…, with one row for each stream")
        for index in range(len(bottoms) - self.exposed, len(bottoms)):
            if bottoms[index] != state:
                raise self._misfit(bottoms, index, f"{format_shape(state)}, as it is a state")
        return [(steps, streams, units), *[state] * self.exposed]

    def _misfit(self, bottoms: Shapes, index: int, wanted: str) -> NetbrewError:
        return NetbrewError(
            f"For the input {describe_bottom(self.layer_param, bottoms, 0)}, "
            f"{describe_bottom(self.layer_param, bottoms, index)} must be {wanted}. Reshape it.",
            field=f"bottom[{index}]",
        )

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        param = self.layer_param.recurrent_param
        sums, filler = self.gates * param.num_output, param.weight_filler
        found = [
            Learnable("input weights", (sums, math.prod(bottoms[0][2:])), filler),
            Learnable("bias", (sums,), param.bias_filler),
        ]
        if self.has_static_input:
            found.append(Learnable("static weights", (sums, math.prod(bottoms[2][1:])), filler))
        return [*found, Learnable("hidden weights", (sums, param.num_output), filler)]

    def multiply_adds(self, bottoms: Shapes, tops: Shapes) -> int:
        steps, streams = bottoms[1]
        return streams * sum(
            math.prod(each.shape) * (1 if each.role == "static weights" else steps)
            for each in self.learnables(bottoms)
            if len(each.shape) == 2
        )

    def windows(self, bottoms: Shapes) -> None:
        return None

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index != 1

    def caption(self) -> str:
        return plural(self.layer_param.recurrent_param.num_output, "unit")

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        steps, streams, units = top[0].shape
        if self._carried is None or self._carried.shape[1] != streams:
            self._carried = _zeros(self.states, streams, units)
        elif len(self._sums) == steps:
            return  # what the last forward pass left still serves a backward one
        # Step t turns history[:, t] into history[:, t + 1].
        self._history = _zeros(self.states, steps + 1, streams, units)
        self._kept = _zeros(steps, streams, units)  # each step's hidden input, after `cont`
        self._sums = _zeros(steps, streams, self.gates * units)

    def carried_state(self) -> dict[str, NDArray[Any]]:
        return {} if self._carried is None or self.exposed else {"states": self._carried}

    def internals(self) -> dict[str, object]:
        return {"T_": self._kept.shape[0], "N_": self._kept.shape[1]}

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        assert self._carried is not None
        history, sums, cont = self._history, self._sums, bottom[1].data[..., None]
        given = bottom[len(bottom) - self.exposed :]
        history[:, 0] = [blob.data[0] for blob in given] if given else self._carried
        self._apply(0, _rows(bottom[0].data, 2), _rows(sums, 2), bias=self.blobs[1].data)
        if self.has_static_input:
            static = _zeros(*sums.shape[1:])
            self._apply(2, _rows(bottom[2].data, 1), static)
            sums += static
        for step in range(len(sums)):
            np.multiply(history[0, step], cont[step], out=self._kept[step])
            self._apply(2 + self.has_static_input, self._kept[step], sums[step], accumulate=True)
            self._cell(sums[step], cont[step], history[:, step], history[:, step + 1])
        self._carried[...] = history[:, -1]
        self._output(history[0, 1:], top[0])
        for blob, state in zip(top[1:], self._carried, strict=False):
            blob.data = state

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        history, cont, hidden = self._history, bottom[1].data[..., None], 2 + self.has_static_input
        by_hidden = self._output_gradient(history[0, 1:], top[0])
        by_sums, by_states = _zeros(*self._sums.shape), _zeros(*history[:, 0].shape)
        for state, blob in zip(by_states, top[1:], strict=False):
            state[...] = blob.diff[0]
        for step in reversed(range(len(by_sums))):
            by_states[0] += by_hidden[step]
            before, after = history[:, step], history[:, step + 1]
            by_sums[step] = self._cell_gradient(
                self._sums[step], cont[step], before, after, by_states
            )
            matmul(by_sums[step], self.blobs[hidden].data, by_states[0])
            by_states[0] *= cont[step]
        self._learn(hidden, _rows(self._kept, 2), _rows(by_sums, 2))
        self._learn(0, _rows(bottom[0].data, 2), _rows(by_sums, 2), with_bias=True)
        if propagate_down[0]:
            matmul(_rows(by_sums, 2), self.blobs[0].data, _rows(bottom[0].diff, 2))
        if self.has_static_input:
            by_static = _zeros(*by_sums.shape[1:])
            by_sums.sum(axis=0, out=by_static)
            self._learn(2, _rows(bottom[2].data, 1), by_static)
            if propagate_down[2]:
                matmul(by_static, self.blobs[2].data, _rows(bottom[2].diff, 1))
        for index, state in zip(range(-self.exposed, 0), by_states, strict=False):
            if propagate_down[index]:
                bottom[index].diff = state

    def _apply(self, index: int, inputs: Floats, sums: Floats, **options: Any) -> None:
        matmul(inputs, self.blobs[index].data, sums, transpose_right=True, **options)

    def _learn(self, index: int, inputs: Floats, gradient: Floats, with_bias: bool = False) -> None:
        if self.param_propagate_down[index]:
            matmul(gradient, inputs, self.blobs[index].diff, transpose_left=True, accumulate=True)
        if with_bias and self.param_propagate_down[index + 1]:
            self.blobs[index + 1].diff += gradient.sum(axis=0)

    def _cell(self, sums: Floats, cont: Floats, before: Floats, after: Floats) -> None:
        """Writes the states `after` a step. May overwrite `sums` with what its gradient needs."""
        raise NotImplementedError

    def _cell_gradient(
        self, sums: Floats, cont: Floats, before: Floats, after: Floats, by_states: Floats
    ) -> NDArray[np.floating]:
        """The gradient of a step's sums. Moves `by_states[1:]` one step back."""
        raise NotImplementedError

    def _output(self, hidden: Floats, top: Blob) -> None:
        top.data = hidden

    def _output_gradient(self, hidden: Floats, top: Blob) -> Floats:
        return top.diff


class RNN(Recurrent):
    """A plain recurrent layer: a tanh state that is fed back, and a tanh output."""

    type = "RNN"
    bottom_ports = Ports(("input", "cont"), ("static or state", "state"))
    top_ports = Ports(("output",), ("state",))
    states, gates = 1, 1

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        param = self.layer_param.recurrent_param
        return [
            *super().learnables(bottoms),
            Learnable("output weights", (param.num_output,) * 2, param.weight_filler),
            Learnable("output bias", (param.num_output,), param.bias_filler),
        ]

    def _cell(self, sums: Floats, cont: Floats, before: Floats, after: Floats) -> None:
        np.tanh(sums, out=after[0])

    def _cell_gradient(
        self, sums: Floats, cont: Floats, before: Floats, after: Floats, by_states: Floats
    ) -> NDArray[np.floating]:
        by_sums: Floats = by_states[0] * (1 - np.square(after[0]))
        return by_sums

    def _output(self, hidden: Floats, top: Blob) -> None:
        self._apply(-2, _rows(hidden, 2), _rows(top.data, 2), bias=self.blobs[-1].data)
        self._outputs = np.tanh(top.data)
        top.data = self._outputs

    def _output_gradient(self, hidden: Floats, top: Blob) -> Floats:
        by_sums, by_hidden = _zeros(*top.shape), _zeros(*top.shape)
        np.multiply(top.diff, 1 - np.square(self._outputs), out=by_sums)
        self._learn(-2, _rows(hidden, 2), _rows(by_sums, 2), with_bias=True)
        matmul(_rows(by_sums, 2), self.blobs[-2].data, _rows(by_hidden, 2))
        return by_hidden


class LSTM(Recurrent):
    """Long short-term memory: gates decide what a cell takes in, forgets and shows."""

    type = "LSTM"
    bottom_ports = Ports(("input", "cont"), ("static or hidden", "hidden or cell", "cell"))
    top_ports = Ports(("output",), ("hidden", "cell"))
    states, gates = 2, 4  # the gates are input, forget, output and candidate

    def _cell(self, sums: Floats, cont: Floats, before: Floats, after: Floats) -> None:
        gated = 3 * before.shape[-1]
        sums[:, :gated] = sigmoid(sums[:, :gated])
        sums[:, gated:] = np.tanh(sums[:, gated:])
        admit, keep, show, candidate = np.split(sums, 4, axis=1)
        after[1] = cont * keep * before[1] + admit * candidate
        after[0] = show * np.tanh(after[1])

    def _cell_gradient(
        self, sums: Floats, cont: Floats, before: Floats, after: Floats, by_states: Floats
    ) -> NDArray[np.floating]:
        admit, keep, show, candidate = np.split(sums, 4, axis=1)
        squashed = np.tanh(after[1])
        by_cell = by_states[1] + by_states[0] * show * (1 - squashed * squashed)
        by_gates = (
            by_cell * candidate * admit * (1 - admit),
            by_cell * before[1] * cont * keep * (1 - keep),
            by_states[0] * squashed * show * (1 - show),
            by_cell * admit * (1 - candidate * candidate),
        )
        by_states[1] = by_cell * cont * keep
        return np.hstack(by_gates)
