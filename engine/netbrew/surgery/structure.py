"""Operations on a net's wiring and shapes."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from netbrew.analysis.net import analyse
from netbrew.analysis.report import ReportTop
from netbrew.blob import Floats, Shape, format_shape
from netbrew.data.interpolation import resize
from netbrew.errors import NetbrewError, errors_among
from netbrew.export.graph import Step
from netbrew.model.model import Model
from netbrew.model.preparation import model_input
from netbrew.proto.caffe_pb2 import TEST
from netbrew.surgery.operation import Operated, Operation, measured, operating
from netbrew.util.wording import listed, plural


def cut_at(model: Model, blob: str) -> Operated:
    """The deploy net up to that blob, which becomes its only output."""
    with operating(model, deployed=True) as operation:
        net = operation.net
        tops = [top for step in net.steps for top in step.tops if top.blob == blob]
        if not tops or tops[-1] in net.inputs:
            raise NetbrewError(
                f'No layer on the way to the outputs makes "{blob}". Choose another.'
            )
        kept = net.analysis.ancestors([tops[-1].source])
        gone = [step for step in net.steps if step.report.position not in kept]
        if not gone:
            raise NetbrewError(f'The net already ends at "{blob}".')
        for step in reversed(gone):
            assert step.report.definition.index is not None
            operation.text.remove_layer(step.report.definition.index)
        cut, trials = operation.changed_model().replace(class_names=None), []
        for inputs in operation.trials():
            net.run(inputs)
            outputs = [net.net.blobs[name].data.copy() for name in cut.deploy.outputs]
            trials.append(({name: inputs[name] for name in cut.deploy.inputs}, outputs))
        return measured(cut, f'Cut off {plural(len(gone), "layer")} after "{blob}".', trials)


def undo_in_place(model: Model) -> Operated:
    """Gives each layer a top of its own, so that every step can be looked at or dumped."""
    with operating(model) as operation:
        layers = operation.text.definition().layers
        shared = [e.index for e in layers if e.param.top and e.param.top[:1] == e.param.bottom[:1]]
        if not shared:
            raise NetbrewError("No layer works in place.")
        for index in shared:
            assert index is not None
            operation.text.set_in_place(index, False)
        return operation.finish(f"Gave {plural(len(shared), 'layer')} a top of their own.")


def to_convolution(model: Model, *layers: str) -> Operated:
    """Those InnerProduct layers, or all of them, as convolutions that cover their bottoms."""
    with operating(model) as operation:
        products = [step for step in operation.net.steps if step.report.is_a("InnerProduct")]
        steps = [operation.step_named(name) for name in layers] or products
        if not steps:
            raise NetbrewError("The net has no InnerProduct layer.")
        for step in sorted(steps, key=lambda each: each.report.position):
            _convolve(operation, step)
        names = listed((step.param.name for step in steps), quoted=True)
        return operation.finish(f"Made {names} convolutional.")


def _convolve(operation: Operation, step: Step) -> None:
    own, report = step.param.inner_product_param, None
    if step.report.is_a("InnerProduct") and own.axis == 1:
        analysis = analyse(
            operation.text.definition(), TEST, sample_shape=operation.model.sample_shape
        )
        report = analysis.report_at(step.report.definition.index)
    if report is None:
        raise step.refusal("Only an InnerProduct with axis 1 can become a convolution.")
    shape = report.bottom_shapes[0] or ()
    if (before := analysis.producer(report)) and before.is_a("Flatten"):
        shape = before.bottom_shapes[0] or ()
        operation.set(step, "bottom[0]", before.param.bottom[0])
        if len(analysis.readers[ReportTop(before.position, 0)]) == 1:  # it stays, and does nothing
            operation.text.set_field(before.definition.index, "flatten_param.axis", -1)
            operation.set(step, "bottom[0]", before.param.top[0])
    if len(shape) != 4:
        raise step.refusal(
            f"Its bottom is {format_shape(shape)}, and a convolution needs four axes. Convert "
            "the InnerProduct before it too."
        )
    weights, *bias = step.weights
    weights = weights.T if own.transpose else weights
    operation.set_weights(step.param.name, [weights.reshape(-1, *shape[1:]), *bias])
    square = shape[2] == shape[3]
    kernel = {"kernel_size": [shape[2]]} if square else {"kernel_h": shape[2], "kernel_w": shape[3]}
    operation.set(step, "type", "Convolution")
    operation.set(step, "inner_product_param", None)
    settings = {"num_output": own.num_output, **kernel, "bias_term": None if bias else False}
    for name in ("weight_filler", "bias_filler"):
        settings |= {f"{name}.{f.name}": value for f, value in getattr(own, name).ListFields()}
    for name, value in settings.items():
        operation.set(step, f"convolution_param.{name}", value)


def resize_input(model: Model, height: int, width: int) -> Operated:
    """A pooling over the whole map stays so, and an InnerProduct's weights are resampled."""
    with operating(model, deployed=True) as operation:
        (name, batch), old = model_input(operation.model), operation.model.input_shape
        if len(old) != 3 or min(height, width) < 1 or old[1:] == (height, width):
            raise NetbrewError(
                f"The input is {format_shape(old)}. Give a net that takes pictures another "
                "height and width."
            )
        source = operation.net.steps[operation.net.inputs[0].source.position]
        operation.set(source, "input_param.shape[0].dim", [batch, old[0], height, width])
        for step in filter(_pools_all, operation.net.steps):
            for field in ("kernel_size", "kernel_h", "kernel_w", "stride", "stride_h", "stride_w"):
                operation.set(step, f"pooling_param.{field}", None)
            operation.set(step, "pooling_param.global_pooling", True)
        resampled = _resample_products(operation)
        steps, size = operation.model.preprocessing, (height, width)
        if steps is not None:
            mean = (
                None if steps.mean_image is None else resize(steps.cropped(steps.mean_image), *size)
            )
            steps = replace(steps, shape=(old[0], *size), crop_size=0, mean_image=mean)
        trials = []
        for inputs in operation.trials():
            # A net that takes any size is asked the same as before; another sees it resized.
            fed = _resized(inputs[name], size) if resampled else inputs[name]
            trials.append(({name: fed}, operation.net.run(inputs)))
        summary = f"The input is now {format_shape(size)}."
        if resampled:
            summary += f" Resampled the weights of {listed(resampled, quoted=True)}; train on."
        return measured(operation.changed_model(preprocessing=steps), summary, trials)


def _pools_all(step: Step) -> bool:
    own = step.param.pooling_param
    kernel = (own.kernel_h or own.kernel_size, own.kernel_w or own.kernel_size)
    is_padded = own.pad or own.pad_h or own.pad_w
    return step.report.is_a("Pooling") and not is_padded and kernel == step.shapes[0][2:]


def _resample_products(operation: Operation) -> list[str]:
    analysis, names = analyse(operation.text.definition()), []
    if errors := errors_among(analysis.problems):
        raise NetbrewError(errors)
    for step, report in zip(operation.net.steps, analysis.layers, strict=False):
        if [each.shape for each in report.learnables] == [each.shape for each in step.weights]:
            continue
        before, now = step.report, report
        if (flat := analysis.producer(report)) and flat.is_a("Flatten"):
            before, now = operation.net.analysis.layers[flat.position], flat
        old, new = before.bottom_shapes[0] or (), now.bottom_shapes[0] or ()
        if not report.is_a("InnerProduct") or len(old) != 4:
            raise step.refusal("Its weights depend on the input's size. Cut the net before it.")
        is_turned = step.param.inner_product_param.transpose
        weights, *bias = step.weights
        maps = _resized((weights.T if is_turned else weights).reshape(-1, *old[1:]), new[2:])
        rows = maps.reshape(len(maps), -1) * (math.prod(old[2:]) / math.prod(new[2:]))
        operation.set_weights(step.param.name, [rows.T if is_turned else rows, *bias])
        names.append(step.param.name)
    return names


def _resized(batch: Floats, size: Shape) -> Floats:
    planes = resize(batch.reshape(-1, *batch.shape[2:]), *size)
    return np.asarray(planes.reshape(*batch.shape[:2], *size), np.float32)
