"""Runs every test sample through a model, exactly once."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from netbrew.analysis.heads import Head
from netbrew.analysis.net import analyse
from netbrew.blob import Shape
from netbrew.data.importing.formats import open_reader
from netbrew.data.importing.reader import ImportOptions
from netbrew.data.origins import origin_of
from netbrew.errors import NetbrewError, Problem, errors_among
from netbrew.evaluation.deployed import evaluate_deployed, evaluate_overlays
from netbrew.evaluation.supplied import Spool, SuppliedData, spooled, unsuited
from netbrew.inference.forward_pass import ForwardPass
from netbrew.layers.data.base import DataLayer
from netbrew.layers.registry import is_a
from netbrew.model.model import Model
from netbrew.model.preparation import answer_of, model_input
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import TEST, LayerParameter
from netbrew.prototxt.definition import LayerDefinition, NetDefinition
from netbrew.tasks.base import Batch, Evaluation, Progress, Task
from netbrew.tasks.classification import ClassificationTask
from netbrew.tasks.drawing import DrawingTask
from netbrew.tasks.registry import task_of_net
from netbrew.util.wording import unique_name

_BATCH = 16  # for data from outside, where the net allows it


def evaluate(model: Model, progress: Progress = lambda *_: None) -> Evaluation:
    """On the data of its TEST phase."""
    reports = analyse(model.net, TEST).layers
    if not any(isinstance(report.layer, DataLayer) for report in reports):
        raise NetbrewError(
            "The net has no data layer in its TEST phase. Give it a data set.", file=model.net.path
        )
    task = model.task
    if (
        isinstance(task, DrawingTask)
        and task.needs_deploy_net
        and (data := model.deploy.data_layer)
    ):
        return evaluate_deployed(model, task, data, progress)
    with closing(model.open_net()) as net:
        return evaluate_net(net, progress)


def evaluate_net(net: Net, progress: Progress = lambda *_: None) -> Evaluation:
    """Crops are central and nothing is mirrored, so the result does not depend on chance."""
    data = next((layer for layer in net.layers if isinstance(layer, DataLayer)), None)
    if data is None:
        raise NetbrewError("The net has no data layer in its TEST phase. Give it a data set.")
    return _score(net, net.layers.index(data), data, progress)


def evaluate_on(
    model: Model, source: Path, progress: Progress = lambda *_: None, decimal: str | None = None
) -> tuple[Evaluation, list[Problem]]:
    """On all of anything that an import takes, with warnings about what did not match.

    The result's `data` can name its samples, but not read them again.
    """
    model.prepare()  # so that a broken model is refused before the data is read
    answer, task = answer_of(model), model.task
    if isinstance(task, DrawingTask):
        reader = open_reader(source, ImportOptions())
        if isinstance(reader, task.reader):
            with io.BytesIO() as file:
                result, said = evaluate_overlays(model, task, reader, Spool(source, file), progress)
            return result, [problem.located(file=source) for problem in said]
        if _self_comparing_net(model) is None:
            raise unsuited(model, reader)
    with spooled(model, source, progress, decimal) as (spool, labelling):
        is_deploy_net = model.deploy.data_layer is None and not answer.record.targets
        if is_deploy_net and labelling.class_names and answer.is_vector and answer.shape[0] > 1:
            task = ClassificationTask()  # even if it ends before the Softmax
        definition = _self_comparing_net(model)
        if definition is None:
            spool.truths = task.truths(labelling, answer)
            definition = _comparing_net(model, task, np.shape(spool.truths.values[0]))
        with closing(model.open_net(definition)) as net:
            place = next(n for n, node in enumerate(net.nodes) if node.layer.is_source)
            size = net.nodes[place].top[0].shape[0]
            result = _score(
                net, place, SuppliedData(net.layers[place], spool, model, size), progress
            )
    problems = [*spool.problems(), *(spool.truths.problems if spool.truths else ())]
    return result, [problem.located(file=source) for problem in problems]


def _self_comparing_net(model: Model) -> NetDefinition | None:
    """The TEST net behind an Input, if it needs no labels, as an autoencoder does not."""
    analysis = analyse(model.net, TEST, sample_shape=model.sample_shape)
    sources = [report for report in analysis.layers if report.is_source]
    if len(sources) != 1 or task_of_net(analysis) is None or sources[0].top_shapes[0] is None:
        return None
    readers = (
        each for source, each in analysis.readers.items() if source.position == 0 < source.top
    )
    if any(not reader.is_a("Silence") for each in readers for reader in each):
        return None
    feed = _input({sources[0].param.top[0]: sources[0].top_shapes[0]})
    kept = (r.definition for r in analysis.layers if not (r.is_source or r.is_a("Silence")))
    return NetDefinition(model.deploy.definition.header, (feed, *kept), model.net.path)


def _comparing_net(model: Model, task: Task, truth: Shape) -> NetDefinition:
    """The deploy net, with an input for the truth and a loss that stands for the comparison."""
    deploy, answer = model.deploy, answer_of(model)
    name, batch = model_input(model)
    layers = [each for each in deploy.definition.layers if not is_a(each.param.type, "Input")]
    taken = {text for each in layers for text in (each.param.name, *each.param.top)} | {name}
    label = unique_name("label", taken)
    loss = LayerParameter(name=unique_name("loss", taken), type=task.loss_type)
    loss.bottom[:] = answer.name, label
    last = next(each for each in reversed(layers) if answer.name in each.param.top)
    if task.loss_type == "SoftmaxWithLoss" and is_a(last.param.type, "Sigmoid"):
        loss.type = "SigmoidCrossEntropyLoss" if answer.shape == (1,) else loss.type
        loss.bottom[0] = last.param.bottom[0]
        layers.remove(last)

    def with_batch(size: int) -> NetDefinition:
        feed = _input({name: (size, *model.input_shape), label: (size, *truth)})
        return replace(deploy.definition, layers=(feed, *layers, LayerDefinition(loss)))

    larger = analyse(with_batch(_BATCH), TEST)
    is_free = not errors_among(larger.problems) and larger.shapes[loss.bottom[0]][0] == _BATCH
    return with_batch(_BATCH if is_free else batch)


def _input(shapes: dict[str, Shape]) -> LayerDefinition:
    param = LayerParameter(name="supplied data", type="Input", top=shapes)
    for shape in shapes.values():
        param.input_param.shape.add(dim=shape)
    return LayerDefinition(param)


def _score(net: Net, place: int, data: DataLayer, progress: Progress) -> Evaluation:
    found = task_of_net(net.analysis)
    if found is None:
        raise NetbrewError(
            "The net has nothing to evaluate: it needs a loss or Accuracy layer in its TEST phase "
            "that compares each sample with one label, or with target values."
        )
    task, head = found
    with np.errstate(all="ignore"):
        result = task.evaluate(data, head, _batches(net, place, data, head, progress))
    return replace(result, task=task.name)


def _batches(
    net: Net, place: int, data: DataLayer, head: Head, progress: Progress
) -> Iterator[Batch]:
    end = next(n for n, node in enumerate(net.nodes) if node.definition is head.report.definition)
    # The loss checks the labels, but data from outside may have classes that the net lacks.
    stop = end if isinstance(data, SuppliedData) else end + 1
    layers = ForwardPass(net.nodes[place + 1 : stop])
    count, size = data.source.count, data.batch_size
    for start in range(0, count, size):
        progress(start, count)
        indexes = np.arange(start, start + size) % count  # the last batch is filled from the first
        net.executor.forward(0, place)
        for blob, values in zip(net.nodes[place].top, data.samples(indexes), strict=True):
            blob.reshape(*values.shape)
            blob.data = values
        layers.run()
        scores, truths = (blob.data for blob in net.nodes[end].bottom[:2])
        if (spoiled := np.flatnonzero(np.isnan(scores))).size:
            index = int(indexes[spoiled[0] * size // scores.size])
            raise NetbrewError(
                f"The net's answer is NaN for {origin_of(data.source, index)}. Check that sample, "
                "and that the data is scaled as it was in training."
            )
        yield Batch(indexes[: count - start], size, scores, truths)
