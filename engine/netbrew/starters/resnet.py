"""ResNet-18 as a Caffe net, and the conversion of its PyTorch weights."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from netbrew.blob import Shape, format_shape, from_array
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import NetParameter
from netbrew.starters.text import NetText, Word

# ImageNet's, in Caffe's order of blue, green and red, for pixels from 0 to 255.
MEANS = (103.53, 116.28, 123.675)
_DEVIATIONS = (57.375, 57.12, 58.395)
SCALE = 0.017  # Caffe has one for all channels; conv1's weights make up the difference
CLASSES = 1000
_WIDTHS = (64, 128, 256, 512)


class _Unit(NamedTuple):
    """A convolution with its BatchNorm and Scale."""

    suffix: str  # of the layers' names
    convolution: str  # PyTorch's names
    norm: str
    inputs: int
    outputs: int
    kernel: int
    stride: int


_STEM = _Unit("1", "conv1", "bn1", 3, 64, 7, 2)


def _blocks() -> Iterator[tuple[str, list[_Unit]]]:
    """Each has two units, and a third on its shortcut where the size changes."""
    inputs = _STEM.outputs
    for stage, width in enumerate(_WIDTHS, 1):
        for place, letter in enumerate("ab"):
            name, key = f"{stage + 1}{letter}", f"layer{stage}.{place}"
            stride = 1 if inputs == width else 2
            units = [
                _Unit(f"{name}_1", f"{key}.conv1", f"{key}.bn1", inputs, width, 3, stride),
                _Unit(f"{name}_2", f"{key}.conv2", f"{key}.bn2", width, width, 3, 1),
            ]
            if stride > 1:
                keys = f"{key}.downsample.0", f"{key}.downsample.1"
                units.append(_Unit(f"{name}_shortcut", *keys, inputs, width, 1, stride))
            yield name, units
            inputs = width


def resnet_body(net: NetText, top: str) -> str:
    """Frozen, and up to its 512 features."""

    def add(unit: _Unit, bottom: str) -> str:
        settings = unit.outputs, unit.kernel, unit.stride
        made = net.convolution(f"conv{unit.suffix}", bottom, *settings, bias=False, frozen=True)
        return net.batch_norm(unit.suffix, made, frozen=True)

    net.comment(
        "ResNet-18, with the weights that it learnt on ImageNet. An lr_mult of 0 freezes a layer, "
        "and use_global_stats keeps ImageNet's statistics."
    )
    top = net.relu("1", add(_STEM, top))
    net.comment(
        "Caffe rounds a pooled size up, and the original rounds it down. Crop drops the extra row "
        "and column. It takes the size from pool1_size, whose values are not used."
    )
    window = {"pool": Word("MAX"), "kernel_size": 3, "stride": 2, "pad": 1}
    pooled = net.layer("pool1_whole", "Pooling", [top], pooling_param=window)
    top = net.layer("pool1", "Crop", [pooled, net.pool("pool1_size", top, "AVE")])
    for name, (first, second, *shortcut) in _blocks():
        net.comment(f"Block {name} adds what two convolutions make of its input to that input.")
        branch = add(second, net.relu(first.suffix, add(first, top)))
        top = add(shortcut[0], top) if shortcut else top
        top = net.relu(name, net.layer(f"res{name}", "Eltwise", [top, branch]))
    net.comment("The mean of each of the 512 patterns over the picture.")
    return net.pool("pool5", top, "AVE", None)


def imagenet_net() -> str:
    """The whole original, as a deploy net."""
    means = ", ".join(map(str, MEANS))
    net = NetText(
        "ResNet-18",
        f"Takes blue, green and red from 0 to 255, minus {means}, times {SCALE}. Gives the "
        "probabilities of ImageNet's classes.",
    )
    top = net.layer("data", "Input", [], input_param={"shape": {"dim": [1, 3, 224, 224]}})
    net.layer("prob", "Softmax", [net.inner_product("fc1000", resnet_body(net, top), CLASSES)])
    return str(net)


def converted(tensors: Mapping[str, Array]) -> NetParameter:
    """A caffemodel, from the tensors by the names that timm and torchvision give them."""
    weights = NetParameter(name="ResNet-18")

    def tensor(key: str, *shape: int) -> Array:
        return _checked(tensors, key, shape)

    def add(name: str, kind: str, *blobs: Array) -> None:
        weights.layer.add(name=name, type=kind).blobs.extend(
            from_array(np.ascontiguousarray(blob, np.float32)) for blob in blobs
        )

    for unit in (_STEM, *(unit for _, units in _blocks() for unit in units)):
        sizes = unit.outputs, unit.inputs, unit.kernel, unit.kernel
        filters = tensor(f"{unit.convolution}.weight", *sizes)
        if unit is _STEM:
            filters = filters[:, ::-1] / (SCALE * np.reshape(_DEVIATIONS, (3, 1, 1)))
        add(f"conv{unit.suffix}", "Convolution", filters)
        mean, variance, gain, bias = (
            tensor(f"{unit.norm}.{part}", unit.outputs)
            for part in ("running_mean", "running_var", "weight", "bias")
        )
        add(f"bn{unit.suffix}", "BatchNorm", mean, variance, np.ones(1))
        add(f"scale{unit.suffix}", "Scale", gain, bias)
    last = tensor("fc.weight", CLASSES, _WIDTHS[-1]), tensor("fc.bias", CLASSES)
    add("fc1000", "InnerProduct", *last)
    return weights


def _checked(tensors: Mapping[str, Array], key: str, shape: Shape) -> Array:
    if key not in tensors:
        cause = f'it has no tensor "{key}"'
    elif tensors[key].shape != shape:
        cause = f'"{key}" is {format_shape(tensors[key].shape)}, not {format_shape(shape)}'
    elif not np.isfinite(tensors[key]).all():
        cause = f'"{key}" holds values that are not finite'
    else:
        return tensors[key]
    raise NetbrewError(f"These are not ResNet-18's weights: {cause}.")
