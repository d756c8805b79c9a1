"""Operations that move arithmetic into the weights, or take out what does nothing."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np

from netbrew.blob import Floats
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.export.folding import folded_weights, followers, shares_weights
from netbrew.export.graph import Step
from netbrew.layers.registry import is_source
from netbrew.model.deploy_net import RAW_INPUTS
from netbrew.model.model import Model
from netbrew.model.preparation import model_input
from netbrew.model.review import unknown_preprocessing
from netbrew.prototxt.values import quote
from netbrew.surgery.operation import Operated, Operation, measured, operating
from netbrew.util.wording import plural, unique_name

_NOTHING = 1e-6  # of the largest among a layer's channels
_WATCHED = 512  # samples
# These treat each channel by itself, and have a value for each channel in any weights.
_CHANNELWISE = (
    "BatchNorm", "Scale", "Bias", "ReLU", "ReLU6", "PReLU", "ELU", "Sigmoid", "TanH", "AbsVal",
    "Power", "Pooling", "Dropout", "Flatten",
)  # fmt: skip


def fold_batch_norm(model: Model) -> Operated:
    """Folds BatchNorm, Scale and Bias into the layer before them."""
    with operating(model) as operation:
        gone: list[int] = []
        for step in operation.net.steps:
            if chain := followers(operation.net, step):
                operation.set_weights(step.param.name, folded_weights(step, chain))
                operation.set(step, f"{_block(step)}.bias_term", None)
                gone += [i for each in chain if (i := each.report.definition.index) is not None]
        if not gone:
            raise NetbrewError("No BatchNorm or Scale follows a layer that could take it in.")
        for index in sorted(gone, reverse=True):
            operation.text.delete_layer(index)
        return operation.finish(f"Folded away {plural(len(gone), 'layer')}.")


def bake_preprocessing(model: Model, takes: Literal["BGR", "RGB"] = "BGR") -> Operated:
    """The deploy net, taking pixels from 0 to 255 in the order `takes`."""
    if model.preprocessing is None:
        raise NetbrewError(f"{unknown_preprocessing(model)} State the mean and the scale first.")
    model.preprocessing.require_pictures()
    with operating(model, deployed=True) as operation:
        steps, (name, _) = model.preprocessing, model_input(operation.model)
        source = operation.net.steps[operation.net.inputs[0].source.position]
        order = slice(None, None, 1 if takes == steps.channel_order else -1)
        zero = steps.values(np.zeros(steps.shape, np.uint8))  # the mean, scaled and negated
        if steps.scale == 1 and not zero.any() and takes == steps.channel_order:
            raise NetbrewError("The net already takes such pixels.")
        mean, readers = -zero.astype(np.float64) / (steps.scale or 1), operation.readers(source)
        is_apart = bool(zero.any()) and not all(_takes_mean(each, mean) for each in readers)
        for step in readers:
            _bake(operation, step, steps.scale, np.zeros_like(mean) if is_apart else mean, order)
        operation.set(source, "name", RAW_INPUTS[takes])
        summary = f"The net now takes {takes} pixels from 0 to 255."
        if is_apart:
            _subtract_first(operation, name, readers, mean[order])
            summary += " The mean has a Bias layer, since the first layer cannot hold it exactly."
        trials = [
            ({name: (each[name] / (steps.scale or 1) + mean)[:, order]}, operation.net.run(each))
            for each in operation.trials()
        ]
        raw = replace(steps.raw(), channel_order=takes)
        return measured(operation.changed_model(preprocessing=raw), summary, trials)


def _takes_mean(step: Step, mean: Array) -> bool:
    """Padding stands for the mean before baking, and for black after it."""
    own = step.param.convolution_param
    is_padded = any(own.pad) or own.pad_h or own.pad_w
    return step.report.is_a("InnerProduct") or not (is_padded or np.ptp(mean, axis=(1, 2)).any())


def _bake(operation: Operation, step: Step, scale: float, mean: Array, order: slice) -> None:
    if not _is_plain(operation, step):
        raise step.refusal("The input must go straight into a Convolution or an InnerProduct.")
    weights, *bias = (each.astype(np.float64) for each in step.weights)
    maps = weights.reshape(len(weights), len(mean), -1) * scale
    means = mean.reshape(len(mean), -1)
    shift = (maps * (means if step.report.is_a("InnerProduct") else means[:, :1])).sum(axis=(1, 2))
    values = [maps[:, order].reshape(weights.shape)]
    if bias or shift.any():
        values.append((bias[0] if bias else 0) - shift)
        operation.set(step, f"{_block(step)}.bias_term", None)
    operation.set_weights(step.param.name, values)


def _subtract_first(operation: Operation, blob: str, readers: list[Step], mean: Array) -> None:
    text = operation.text
    taken = {n for layer in text.definition().layers for n in (layer.param.name, *layer.param.top)}
    name, is_image = unique_name("centred", taken), bool(np.ptp(mean, axis=(1, 2)).any())
    for step in readers:
        operation.set(step, "bottom[0]", name)
    fields = (
        f"name: {quote(name)}", 'type: "Bias"', f"bottom: {quote(blob)}", f"top: {quote(name)}",
        "param { lr_mult: 0 decay_mult: 0 }", f"bias_param {{ num_axes: {3 if is_image else 1} }}",
    )  # fmt: skip
    place = max(
        n
        for n, layer in enumerate(text.definition().layers)
        if is_source(layer.param) and blob in layer.param.top
    )
    text.insert_layers(place + 1, "layer {\n" + "".join(f"  {each}\n" for each in fields) + "}\n")
    operation.set_weights(name, [-mean if is_image else -mean[:, 0, 0]])


def drop_dead_channels(model: Model) -> Operated:
    """Drops those that add nothing to the next layers: by their weights, or on all the samples
    that are tried, where the model has data."""
    with operating(model) as operation:
        net = operation.net
        paths = {
            s: path for s in net.steps if _is_plain(operation, s) and (path := _path(operation, s))
        }
        peaks: dict[Step, Floats] = {}
        for inputs in operation.trials(_WATCHED):
            net.run(inputs)
            for head, (_, readers) in paths.items():
                for reader in readers:
                    values = np.abs(net.net.blobs[reader.param.bottom[0]].data)
                    own = values.reshape(len(values), len(head.weights[0]), -1).max(axis=(0, 2))
                    peaks[head] = np.maximum(peaks.get(head, own), own)
        weights, count = {step: list(step.weights) for step in net.steps}, 0
        for head, (between, readers) in paths.items():
            kept = _living(operation, head, readers, peaks[head])
            if kept.all():
                continue
            count += int((~kept).sum())
            operation.set(head, f"{_block(head)}.num_output", int(kept.sum()))
            for step in (head, *between):
                weights[step] = [w[kept] if w.shape[:1] == kept.shape else w for w in weights[step]]
            for step in readers:
                old = weights[step][0]
                maps = old.reshape(len(old), len(kept), -1)[:, kept]
                weights[step][0] = maps.reshape(len(old), -1, *old.shape[2:])
            for step in (each for each in (head, *between, *readers) if weights[each]):
                operation.set_weights(step.param.name, weights[step])
        if not count:
            raise NetbrewError("No channel is dead.")
        return operation.finish(f"Dropped {plural(count, 'dead channel')}.")


def _path(operation: Operation, head: Step) -> tuple[list[Step], list[Step]] | None:
    """The layers that its channels pass, and those that mix them. None if they go elsewhere too."""
    between, readers, waiting = [], [], [head]
    while waiting:
        following = operation.readers(step := waiting.pop())
        if not following or len(step.tops) > 1:
            return None
        for each in following:
            if _is_plain(operation, each):
                readers.append(each)
            elif each.report.is_a(*_CHANNELWISE) and len(each.bottoms) == 1:
                if any(weights.ndim > 1 for weights in each.weights):
                    return None
                between.append(each)
                waiting.append(each)
            else:
                return None
    return between, readers


def _living(operation: Operation, head: Step, readers: list[Step], peaks: Floats) -> Array:
    def is_small(values: Array) -> Array:
        return np.asarray(values <= _NOTHING * values.max())

    taken = [np.abs(w := s.weights[0]).reshape(len(w), len(peaks), -1).max((0, 2)) for s in readers]
    is_silent, data = is_small(peaks), operation.model.deploy.data_layer
    if data is None or not data.sample_count:  # to be silent on noise proves nothing
        own = (
            folded_weights(head, chain)[0]
            if (chain := followers(operation.net, head))
            else head.weights[0]
        )
        is_silent &= is_small(np.abs(own).reshape(len(own), -1).max(axis=1))
    kept = ~(is_silent | np.all(list(map(is_small, taken)), axis=0))
    kept[0] |= not kept.any()
    return np.asarray(kept)


def _is_plain(operation: Operation, step: Step) -> bool:
    """Whether its weights are outputs × inputs, and are its own."""
    convolution, product = step.param.convolution_param, step.param.inner_product_param
    is_dense = step.param.type == "Convolution" and convolution.group == convolution.axis == 1
    is_dense |= step.report.is_a("InnerProduct") and product.axis == 1 and not product.transpose
    return is_dense and len(step.bottoms) == 1 and not shares_weights(operation.net, step)


def _block(step: Step) -> str:
    return "inner_product_param" if step.report.is_a("InnerProduct") else "convolution_param"
