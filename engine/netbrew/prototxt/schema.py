"""What the fields mean and which words they take, for forms, tooltips and completion."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from importlib import resources
from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor import FieldDescriptor as Field

from netbrew.prototxt import paths

_DECLARATION = re.compile(r"(?:message|enum) (\w+) \{|(?:\w+ [\w.]+ )?(\w+) = ")

# Text fields that take one of a few words, each with its meaning.
_WORDS: Mapping[str, Mapping[str, str]] = {
    "FillerParameter.type": {
        "constant": "The same value everywhere. Usual for a bias.",
        "xavier": "Uniform, scaled so that signals keep their size. A good default for weights.",
        "msra": "Gaussian, scaled for layers that a ReLU follows. Best for deep nets.",
        "gaussian": "Normal, with the given mean and std.",
        "uniform": "Evenly spread between min and max.",
        "positive_unitball": "Random positive weights that add up to 1 for each unit.",
        "bilinear": "The kernel with which a Deconvolution enlarges smoothly.",
    },
    "SolverParameter.type": {
        "SGD": "Gradient descent with momentum.",
        "Nesterov": "Momentum that looks one step ahead.",
        "AdaGrad": "Steps divided by the root of all squared gradients so far.",
        "RMSProp": "Steps divided by the root of recent squared gradients.",
        "AdaDelta": "Steps scaled by the ratio of recent steps to recent gradients.",
        "Adam": "Momentum, with steps divided by the root of recent squared gradients.",
    },
    "SolverParameter.lr_policy": {
        "fixed": "base_lr throughout.",
        "step": "Multiplied by gamma every stepsize iterations.",
        "multistep": "Multiplied by gamma at each stepvalue.",
        "exp": "base_lr × gamma ^ iteration.",
        "inv": "base_lr × (1 + gamma × iteration) ^ -power.",
        "poly": "base_lr × (1 - iteration / max_iter) ^ power, which ends at zero.",
        "sigmoid": "base_lr / (1 + exp(-gamma × (iteration - stepsize))).",
    },
    "SolverParameter.regularization_type": {
        "L2": "Pulls each weight towards zero in proportion to its size.",
        "L1": "Pulls all weights equally, which drives many to zero.",
    },
    "SolverParameter.eval_type": {
        "classification": "The mean of each output.",
        "detection": "The mean average precision of a DetectionEvaluate layer.",
    },
    "SolverParameter.ap_version": {
        "11point": "The mean of the best precision at recall 0, 0.1 … 1, as in Pascal VOC 2007.",
        "MaxIntegral": "The area under the best precision from each recall on, as in VOC 2012.",
        "Integral": "The area under the precision as it is.",
    },
    "WindowDataParameter.crop_mode": {
        "warp": "Stretch the region to fit.",
        "square": "Widen the region to a square first.",
    },
}
# The fields that only some choices read.
FILLER_FIELDS: Mapping[str, tuple[str, ...]] = {
    "constant": ("value",),
    "uniform": ("min", "max"),
    "gaussian": ("mean", "std", "sparse"),
    "xavier": ("variance_norm",),
    "msra": ("variance_norm",),
}
UPDATE_RULE_FIELDS: Mapping[str, tuple[str, ...]] = {
    "SGD": ("momentum",),
    "Nesterov": ("momentum",),
    "AdaGrad": ("delta",),
    "RMSProp": ("rms_decay", "delta"),
    "AdaDelta": ("momentum", "delta"),
    "Adam": ("momentum", "momentum2", "delta"),
}


def describe(item: Any) -> str:
    """The comment in caffe.proto on a message, field or enum, given as its descriptor."""
    return _comments().get(item.full_name.removeprefix("caffe."), "")


def choices(field: Field) -> Mapping[str, str]:
    """The words that an enum or a text field takes, with their meanings. Empty for others."""
    if field.enum_type is None:
        return _WORDS.get(field.full_name.removeprefix("caffe."), {})
    prefix = field.enum_type.full_name.removeprefix("caffe.")
    names = (value.name for value in field.enum_type.values)
    return {name: _comments().get(f"{prefix}.{name}", "") for name in names}


def field_at(message: Descriptor, path: str) -> Field | None:
    """The field that a path such as "param[0].lr_mult" leads to, if Caffe has it."""
    inside: Any = message
    field: Field | None = None
    for step in paths.split(path):
        field = inside.fields_by_name.get(step.name) if inside else None
        inside = field.message_type if field else None
    return field


@functools.cache
def _comments() -> dict[str, str]:
    """The generated module holds no comments, so they come from the schema's own text."""
    text = resources.files("netbrew.proto").joinpath("caffe.proto").read_text(encoding="utf-8")
    comments: dict[str, str] = {}
    scope: list[str] = []
    pending: list[str] = []
    for line in map(str.strip, text.splitlines()):
        if line.startswith("//"):
            pending.append(line[2:].strip())
            continue
        if found := _DECLARATION.match(line):
            comments[".".join([*scope, found[1] or found[2]])] = " ".join(pending)
            if found[1]:
                scope.append(found[1])
        elif line == "}":
            scope.pop()
        pending = []
    return comments
