"""Folds BatchNorm, Scale and Bias into the weights of the layer before them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netbrew.export.graph import ExportNet, Step
from netbrew.layers.channel_maps import channel_map
from netbrew.layers.convolution import Convolution, Deconvolution
from netbrew.layers.registry import is_a
from netbrew.proto.caffe_pb2 import LayerParameter

_Doubles = NDArray[np.float64]


def folded(model: ExportNet) -> ExportNet:
    """A new model with the same outputs. Layers that cannot be folded stay."""
    chains = {step: chain for step in model.steps if (chain := followers(model, step))}
    gone = {follower for chain in chains.values() for follower in chain}
    kept = [step for step in model.steps if step not in gone]
    layers = tuple(
        replace(step.report.definition, param=_absorbing(step.param, chains[step][-1]))
        if step in chains
        else step.report.definition
        for step in kept
    )
    deploy = replace(model.deploy, definition=replace(model.deploy.definition, layers=layers))
    result = ExportNet(deploy, allow_python=model.net.allow_python)
    result.preprocessing, result.class_names = model.preprocessing, model.class_names
    blobs = [node.layer.blobs for node in model.net.nodes if node.definition is not None]
    targets = [node.layer for node in result.net.nodes if node.definition is not None]
    for step, target in zip(kept, targets, strict=True):
        target._expect_blobs(len(step.weights))
        own = [blob.data for blob in blobs[step.report.position]]
        values: Sequence[ArrayLike] = folded_weights(step, chains[step]) if step in chains else own
        for blob, value in zip(target.blobs, values, strict=True):
            blob.data = value
    return result


def followers(model: ExportNet, head: Step) -> list[Step]:
    """The layers after `head` that only scale and shift each of its channels."""
    return channel_maps_from(model, model.only_reader(head) if _can_absorb(model, head) else None)


def channel_maps_from(model: ExportNet, step: Step | None) -> list[Step]:
    chain: list[Step] = []
    while step is not None and _channel_map(step) is not None:
        chain.append(step)
        step = model.only_reader(step)
    return chain


def _can_absorb(model: ExportNet, step: Step) -> bool:
    layer = step.report.layer
    if isinstance(layer, Convolution | Deconvolution):
        has_channels = layer.sliding(step.shapes[0]).axis == 1 if step.shapes else False
    else:
        has_channels = step.report.is_a("InnerProduct") and len(step.tops[0].shape) == 2
    return has_channels and not shares_weights(model, step) and bool(step.report.learnables)


def shares_weights(model: ExportNet, step: Step) -> bool:
    names = {spec.name for spec in step.param.param if spec.name}
    return bool(names) and any(
        spec.name in names
        for other in model.steps
        if other is not step
        for spec in other.param.param
    )


def combined_map(chain: list[Step]) -> tuple[_Doubles, _Doubles]:
    """The factor and the shift of each channel, through the whole chain."""
    channels = chain[0].shapes[0][1]
    factor, bias = np.ones(channels), np.zeros(channels)
    for scale, shift in filter(None, map(_channel_map, chain)):
        factor, bias = factor * scale, bias * scale + shift
    return factor, bias


def _channel_map(step: Step) -> tuple[_Doubles, _Doubles] | None:
    return channel_map(step.report.layer, step.shapes)


def _absorbing(original: LayerParameter, last: Step) -> LayerParameter:
    param = LayerParameter()
    param.CopyFrom(original)
    param.top[0] = last.param.top[0]
    is_product = is_a(param.type, "InnerProduct")
    (param.inner_product_param if is_product else param.convolution_param).ClearField("bias_term")
    return param


def folded_weights(head: Step, chain: list[Step]) -> list[_Doubles]:
    weights, *rest = (np.asarray(each, np.float64) for each in head.weights)
    channels = head.tops[0].shape[1]
    factor, shift = combined_map(chain)
    bias = rest[0] * factor + shift if rest else shift
    if head.report.is_a("Deconvolution"):  # its weights are inputs × outputs of a group
        groups = head.param.convolution_param.group
        grouped = weights.reshape(groups, len(weights) // groups, channels // groups, -1)
        return [(grouped * factor.reshape(groups, 1, -1, 1)).reshape(weights.shape), bias]
    if head.report.is_a("InnerProduct") and head.param.inner_product_param.transpose:
        return [weights * factor, bias]
    return [weights * factor.reshape(-1, *[1] * (weights.ndim - 1)), bias]
