"""The usual reasons why a converted model answers otherwise, each as a change to try."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from netbrew.blob import Floats
from netbrew.model.model import Model
from netbrew.model.preparation import working_preprocessing
from netbrew.proto.caffe_pb2 import LayerParameter, PoolingParameter

_USUAL_SCALES = {"1/255": 1 / 255, "1/256": 1 / 256, "255": 255, "256": 256, "0.017": 0.017}
_IMAGENET_MEAN = (104, 117, 123)


def usual_causes(
    model: Model, inputs: Mapping[str, Floats]
) -> Iterator[tuple[str, Model, Mapping[str, Floats]]]:
    """What the other side may have done, with the model and the inputs that do the same."""
    ((name, values),) = inputs.items()
    for cause, changed in _other_inputs(model, values):
        if not np.array_equal(changed, values):
            yield cause, model, {name: changed.astype(np.float32)}
    deploy = model.deploy.definition
    layers = tuple(replace(each, param=_rounded_otherwise(each.param)) for each in deploy.layers)
    if any(
        each.param.pooling_param.round_mode != old.param.pooling_param.round_mode
        for each, old in zip(layers, deploy.layers, strict=True)
    ):
        cause = "Pooling that rounds the size the other way (round_mode)"
        yield cause, model.replace(net=replace(deploy, layers=layers)), inputs


def _other_inputs(model: Model, values: Floats) -> Iterator[tuple[str, Floats]]:
    steps = working_preprocessing(model)
    scale, shift = np.float32(steps.scale or 1), np.zeros((), np.float32)
    if steps.takes_pictures and values.shape[1:] == steps.input_shape:
        shift = steps.values(np.zeros(steps.shape, np.uint8))  # the mean, scaled and negated
    if values.ndim == 4 and values.shape[1] == 3:
        swapped = "An input with swapped channels (RGB for BGR)"
        yield swapped, values[:, ::-1]
        if shift.any():
            yield swapped, (values - shift)[:, ::-1] + shift
        else:
            means = np.array(_IMAGENET_MEAN, np.float32).reshape(3, 1, 1)
            yield "ImageNet's mean, which only the other side takes off,", values - means * scale
    yield "A missing mean on the other side", values - shift
    yield "A missing scale on the other side", values / scale
    yield "A missing mean and scale on the other side", (values - shift) / scale
    for said, factor in _USUAL_SCALES.items():
        yield f"A scale of {said}, which only the other side applies,", values * np.float32(factor)


def _rounded_otherwise(original: LayerParameter) -> LayerParameter:
    param = LayerParameter()
    param.CopyFrom(original)
    if param.HasField("pooling_param"):
        is_floor = param.pooling_param.round_mode == PoolingParameter.FLOOR
        param.pooling_param.round_mode = (
            PoolingParameter.CEIL if is_floor else PoolingParameter.FLOOR
        )
    return param
