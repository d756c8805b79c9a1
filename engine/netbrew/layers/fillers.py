"""Fillers: the first values of a learnable blob."""

import math

import numpy as np

from netbrew.blob import Floats, Shape, format_shape
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import FillerParameter

FILLER_TYPES = (
    "constant", "gaussian", "uniform", "xavier", "msra", "positive_unitball", "bilinear",
)  # fmt: skip


def check_filler(filler: FillerParameter, shape: Shape) -> None:
    """Refuse a filler that cannot fill a blob of this shape."""
    kind = filler.type
    if kind not in FILLER_TYPES:
        raise NetbrewError(f'There is no filler "{kind}". Use one of {", ".join(FILLER_TYPES)}.')
    if not all(map(math.isfinite, (filler.min, filler.max, filler.mean, filler.std))):
        raise NetbrewError("The filler's min, max, mean and std must be finite numbers.")
    if kind == "gaussian" and filler.std <= 0:
        raise NetbrewError(f"A gaussian filler has std {filler.std:g}. Make it positive.")
    if kind == "uniform" and filler.min > filler.max:
        raise NetbrewError("A uniform filler's min is above its max. Swap them.")
    if filler.sparse != -1 and (kind != "gaussian" or filler.sparse < 0):
        raise NetbrewError("sparse is a count from 0 up, for gaussian fillers only. Remove it.")
    if kind == "bilinear" and (len(shape) != 4 or shape[2] != shape[3]):
        raise NetbrewError(
            f"A bilinear filler needs square two-dimensional kernels, not {format_shape(shape)}. "
            "Use another filler."
        )


def fill(values: Floats, filler: FillerParameter, random: np.random.Generator) -> None:
    check_filler(filler, values.shape)
    if values.size == 0:
        return
    rows = values.shape[0] if values.ndim else 1
    match filler.type:
        case "constant":
            values[...] = filler.value
        case "uniform":
            _uniform(values, filler.min, filler.max, random)
        case "xavier":
            limit = math.sqrt(3 / _fan(values.shape, filler))
            _uniform(values, -limit, limit, random)
        case "gaussian":
            _gaussian(values, filler.mean, filler.std, random)
            if filler.sparse >= 0:
                values *= random.random(values.shape, np.float32) < filler.sparse / rows
        case "msra":
            _gaussian(values, 0, math.sqrt(2 / _fan(values.shape, filler)), random)
        case "positive_unitball":
            _uniform(values, 0, 1, random)
            matrix = values.reshape(rows, -1)
            matrix /= matrix.sum(axis=1, keepdims=True)
        case "bilinear":
            side = values.shape[3]
            factor = math.ceil(side / 2)
            ramp = 1 - np.abs(np.arange(side) - (side - 1) / 2) / factor
            values[...] = np.outer(ramp, ramp)


def _fan(shape: Shape, filler: FillerParameter) -> float:
    outputs, inputs = (*shape, 1, 1)[:2]
    fan_in, fan_out = math.prod(shape) / outputs, math.prod(shape) / inputs
    if filler.variance_norm == FillerParameter.AVERAGE:
        return (fan_in + fan_out) / 2
    return fan_out if filler.variance_norm == FillerParameter.FAN_OUT else fan_in


def _uniform(values: Floats, low: float, high: float, random: np.random.Generator) -> None:
    random.random(dtype=np.float32, out=values)
    values *= high - low
    values += low


def _gaussian(values: Floats, mean: float, std: float, random: np.random.Generator) -> None:
    random.standard_normal(dtype=np.float32, out=values)
    values *= std
    values += mean
