"""Brings a picture to a net whose answer is drawn over it, at its own size where it can."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from netbrew.analysis.memory import inference_memory
from netbrew.analysis.net import analyse
from netbrew.blob import Floats, Shape
from netbrew.data.fitting import FITS, fitted, picture_shape
from netbrew.data.images import Pixels, resize_bilinear
from netbrew.data.placement import Placement
from netbrew.data.preprocessing import Preprocessing
from netbrew.errors import NetbrewError, errors_among
from netbrew.layers.registry import is_a
from netbrew.model.preparation import answer_of, model_input
from netbrew.model.samples import known_preprocessing
from netbrew.proto.caffe_pb2 import LayerParameter
from netbrew.prototxt.definition import NetDefinition
from netbrew.tasks.drawing import DrawingTask

if TYPE_CHECKING:
    from netbrew.model.model import Model

_MOST_MEMORY = 3 << 29  # a picture that would need more is reduced
_MULTIPLES = (1, 2, 4, 8, 16, 32, 64)


class Framed(NamedTuple):
    received: Floats
    picture: Pixels  # at its own size
    placement: Placement  # of the picture in what is received


def framed(model: Model, given: Path | bytes | Pixels) -> Framed:
    steps, task = known_preprocessing(model), model.task
    if isinstance(given, np.ndarray):
        picture = fitted(given, (steps.shape[0], *given.shape[1:]), "squash")
    else:
        picture = _own_pixels(steps, given)
    is_free = isinstance(task, DrawingTask) and task.takes_own_size and not steps.resized
    if is_free and (found := _at_own_size(model, steps, picture)):
        return found
    size, frame = picture.shape[1:], steps.shape[1:]
    placement = Placement.fitted(size, frame, steps.resize)
    if not isinstance(given, np.ndarray):
        pixels = steps.pixels(given)
        if steps.resize == "centre" and np.all(np.greater_equal(size, frame)):
            placement = Placement.centred(size, frame)
    elif steps.resize in FITS:
        pixels = fitted(picture, steps.shape, FITS[FITS.index(steps.resize)])
    else:
        pixels = resize_bilinear(picture, *frame)
    placement = placement.within(Placement.centred(frame, steps.input_shape[1:]))
    return Framed(steps.values(pixels), picture, placement)


def _own_pixels(steps: Preprocessing, given: Path | bytes) -> Pixels:
    try:
        size = picture_shape(given)[1:]
    except NetbrewError:
        return steps.pixels(given)  # which says why
    return _any_size(steps, size).pixels(given)


def _any_size(steps: Preprocessing, size: Shape) -> Preprocessing:
    means = steps.mean_values
    if steps.mean_image is not None:
        means = tuple(steps.mean_image.mean(axis=(1, 2)).tolist())
    shape = (steps.shape[0], *size)
    return replace(steps, shape=shape, crop_size=0, mean_image=None, mean_values=means)


def _at_own_size(model: Model, steps: Preprocessing, picture: Pixels) -> Framed | None:
    """None unless the net is fully convolutional."""
    size = picture.shape[1:]
    if size == steps.input_shape[1:] == steps.shape[1:] or steps.deviation is not None:
        return None
    found = _frame_for(model, size)
    if found is None:
        return None
    (frame, memory), pixels = found, picture
    if memory > _MOST_MEMORY:
        size = tuple(int(side * math.sqrt(_MOST_MEMORY / memory)) for side in size)
        frame = (_frame_for(model, size) or (size, 0))[0]
        pixels = fitted(picture, (len(picture), *size), "squash")
    margins = [(0, 0), *((0, whole - own) for whole, own in zip(frame, size, strict=True))]
    received = _any_size(steps, frame).values(np.pad(pixels, margins, "edge"))
    return Framed(received, picture, Placement(0, 0, size[1] / frame[1], size[0] / frame[0]))


def _frame_for(model: Model, size: Shape) -> tuple[Shape, int] | None:
    """The nearest size upwards whose answer keeps its proportion to the input, and its bytes."""
    answer, usual = answer_of(model), model.input_shape[1:]
    if len(answer.shape) != 3:
        return None
    scales, loose = np.divide(answer.shape[1:], usual), None
    for multiple in _MULTIPLES:
        frame = tuple(math.ceil(side / multiple) * multiple for side in size)
        analysis = analyse(_with_input(model, frame))
        weights = analysis.param_count == analyse(model.deploy.definition).param_count
        shape = analysis.shapes.get(answer.name, ())[2:]
        if errors_among(analysis.problems) or not weights or len(shape) != 2:
            continue
        if np.allclose(shape, scales * frame, 1e-6):
            return frame, inference_memory(analysis)
        follows = all(
            (a == b) == (c == d)
            for a, b, c, d in zip(shape, answer.shape[1:], frame, usual, strict=True)
        )
        if follows and loose is None:
            loose = frame, inference_memory(analysis)
    return loose


def _with_input(model: Model, size: Shape) -> NetDefinition:
    definition, layers = model.deploy.definition, []
    for layer in definition.layers:
        if is_a(layer.param.type, "Input"):
            param = LayerParameter(name=layer.param.name, type="Input", top=layer.param.top)
            param.input_param.shape.add(dim=(model_input(model)[1], model.input_shape[0], *size))
            layer = replace(layer, param=param)
        layers.append(layer)
    return replace(definition, layers=tuple(layers))
