"""Functions of each value on its own. The rectifiers are in `relu`."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netbrew.blob import Floats, Shape
from netbrew.errors import NetbrewError
from netbrew.kernels import activations as curves
from netbrew.layers.base import Blobs, Category, Layer, Shapes
from netbrew.proto.caffe_pb2 import ExpParameter, LogParameter

_Real = TypeVar("_Real", bound=np.floating[Any])


def sigmoid(x: Floats) -> Floats:
    result: Floats = np.reciprocal(1 + np.exp(-x))
    return result


def softmax(scores: NDArray[_Real], axis: int = 1) -> NDArray[_Real]:
    with np.errstate(invalid="ignore"):
        powers = np.exp(scores - scores.max(axis, keepdims=True))
        return np.asarray(powers / powers.sum(axis, keepdims=True))


class _Activation(Layer):
    category = Category.ACTIVATION
    in_place = True
    backward_reads_bottom = True

    def _known(self, top: Blobs, bottom: Blobs) -> Floats:
        """What the derivative is found from."""
        return top[0].data if self.backward_reads_top else bottom[0].data


class _Compiled(_Activation):
    """The activations that nets are trained with, which run as kernels."""

    replayable = True

    def curve(self) -> curves.Curve:
        raise NotImplementedError

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.curve().forward(bottom[0].data, top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            self.curve().backward(self._known(top, bottom), top[0].diff, bottom[0].diff)


class _Formula(_Activation):
    """The rarer functions, in NumPy."""

    def value(self, x: Floats) -> ArrayLike:
        raise NotImplementedError

    def slope(self, known: Floats, /) -> ArrayLike:
        raise NotImplementedError

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        top[0].data = self.value(bottom[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            np.multiply(top[0].diff, self.slope(self._known(top, bottom)), out=bottom[0].diff)


class Sigmoid(_Compiled):
    """Squashes each value into 0 to 1: 1 / (1 + exp(−x))."""

    type = "Sigmoid"
    param_fields = ("sigmoid_param",)
    backward_reads_bottom, backward_reads_top = False, True

    def curve(self) -> curves.Curve:
        return curves.Curve(curves.SIGMOID)


class TanH(_Compiled):
    """Squashes each value into −1 to 1."""

    type = "TanH"
    param_fields = ("tanh_param",)
    backward_reads_bottom, backward_reads_top = False, True

    def curve(self) -> curves.Curve:
        return curves.Curve(curves.TANH)


class AbsVal(_Formula):
    """The absolute value of each value."""

    type = "AbsVal"
    name_stem = "abs"
    in_place = False

    def value(self, x: Floats) -> ArrayLike:
        return np.abs(x)

    def slope(self, x: Floats) -> ArrayLike:
        return np.sign(x)


class BNLL(_Compiled):
    """A smooth ReLU, also called softplus: log(1 + exp(x))."""

    type = "BNLL"

    def curve(self) -> curves.Curve:
        return curves.Curve(curves.BNLL)


class ELU(_Compiled):
    """Keeps positive values, and bends negative ones smoothly towards −alpha."""

    type = "ELU"
    param_fields = ("elu_param",)
    common_fields = ("elu_param.alpha",)
    is_intermediate = True

    def caption(self) -> str:
        alpha = self.layer_param.elu_param.alpha
        return f"alpha {alpha:.4g}" if alpha != 1 else ""

    def curve(self) -> curves.Curve:
        return curves.Curve(curves.ELU, self.layer_param.elu_param.alpha)


class Swish(_Compiled):
    """A smooth ReLU that dips below zero: x · sigmoid(beta · x)."""

    type = "Swish"
    param_fields = ("swish_param",)
    common_fields = ("swish_param.beta",)

    def caption(self) -> str:
        beta = self.layer_param.swish_param.beta
        return f"beta {beta:.4g}" if beta != 1 else ""

    def curve(self) -> curves.Curve:
        return curves.Curve(curves.SWISH, self.layer_param.swish_param.beta)


class Clip(_Compiled):
    """Holds each value between min and max."""

    type = "Clip"
    param_fields = ("clip_param",)
    common_fields = ("clip_param.min", "clip_param.max")
    starter = "clip_param { min: 0 max: 6 }"

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        param = self.layer_param.clip_param
        if not param.IsInitialized() or not param.min <= param.max:
            raise NetbrewError(
                "Clip needs a min, and a max that is no smaller. Set both.", field="clip_param"
            )
        return [bottoms[0]]

    def caption(self) -> str:
        return f"{self.layer_param.clip_param.min:.4g} to {self.layer_param.clip_param.max:.4g}"

    def curve(self) -> curves.Curve:
        param = self.layer_param.clip_param
        return curves.Curve(curves.CLIP, param.min, param.max)


class Threshold(_Formula):
    """1 where a value is above the threshold, and 0 elsewhere; passes no gradient."""

    type = "Threshold"
    param_fields = ("threshold_param",)
    common_fields = ("threshold_param.threshold",)
    backward_reads_bottom = False

    def caption(self) -> str:
        return f"x > {self.layer_param.threshold_param.threshold:.4g}"

    def value(self, x: Floats) -> ArrayLike:
        return x > self.layer_param.threshold_param.threshold

    def slope(self, x: Floats) -> ArrayLike:
        return np.float32(0)


class Power(_Formula):
    """Scales, shifts and raises to a power: (scale · x + shift) ^ power."""

    type = "Power"
    param_fields = ("power_param",)
    common_fields = ("power_param.power", "power_param.scale", "power_param.shift")
    rescales_input = True

    def caption(self) -> str:
        param = self.layer_param.power_param
        inner = _linear(param.scale, param.shift)
        if param.power == 1:
            return inner
        return f"{inner if inner == 'x' else f'({inner})'}^{param.power:.4g}"

    def value(self, x: Floats) -> ArrayLike:
        param = self.layer_param.power_param
        return (param.scale * x + param.shift) ** param.power

    def slope(self, x: Floats) -> ArrayLike:
        param = self.layer_param.power_param
        factor = np.float32(param.power * param.scale)
        if factor == 0 or param.power == 1:
            return factor
        return factor * (param.scale * x + param.shift) ** (param.power - 1)


class Exp(_Formula):
    """The exponential of each value: base ^ (scale · x + shift)."""

    type = "Exp"
    param_fields = ("exp_param",)
    common_fields = ("exp_param.base", "exp_param.scale", "exp_param.shift")
    backward_reads_bottom, backward_reads_top = False, True

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        log_of_base(self.layer_param.exp_param)
        return [bottoms[0]]

    def caption(self) -> str:
        param = self.layer_param.exp_param
        base = "e" if param.base == -1 else f"{param.base:.4g}"
        return f"{base}^({_linear(param.scale, param.shift)})"

    def value(self, x: Floats) -> ArrayLike:
        param = self.layer_param.exp_param
        return np.exp(log_of_base(param) * (param.scale * x + param.shift))

    def slope(self, y: Floats) -> ArrayLike:
        return y * (log_of_base(self.layer_param.exp_param) * self.layer_param.exp_param.scale)


class Log(_Formula):
    """The logarithm of each value: log(scale · x + shift), to any base."""

    type = "Log"
    param_fields = ("log_param",)
    common_fields = ("log_param.base", "log_param.scale", "log_param.shift")

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        if log_of_base(self.layer_param.log_param) == 0:
            raise NetbrewError(
                "There is no logarithm to the base 1. Use another, or -1 for e.",
                field="log_param.base",
            )
        return [bottoms[0]]

    def caption(self) -> str:
        param = self.layer_param.log_param
        name = "ln" if param.base == -1 else f"log{param.base:.4g}"
        return f"{name}({_linear(param.scale, param.shift)})"

    def value(self, x: Floats) -> ArrayLike:
        param = self.layer_param.log_param
        return np.log(param.scale * x + param.shift) / log_of_base(param)

    def slope(self, x: Floats) -> ArrayLike:
        param = self.layer_param.log_param
        return param.scale / log_of_base(param) / (param.scale * x + param.shift)


def log_of_base(param: ExpParameter | LogParameter) -> float:
    if param.base == -1:
        return 1.0
    if not 0 < param.base < math.inf:
        raise NetbrewError(
            f"base is {param.base:g}. Use a positive number, or -1 for e.",
            field="exp_param.base" if isinstance(param, ExpParameter) else "log_param.base",
        )
    return math.log(param.base)


def _linear(scale: float, shift: float) -> str:
    product = "x" if scale == 1 else f"{scale:.4g}x"
    return f"{product} {'−' if shift < 0 else '+'} {abs(shift):.4g}" if shift else product
