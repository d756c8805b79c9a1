"""Runs every test sample through a model, exactly once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np

from netbrew.analysis.heads import Head
from netbrew.errors import NetbrewError
from netbrew.layers.data.base import DataLayer
from netbrew.model.model import Model
from netbrew.net.net import Net
from netbrew.tasks.base import Batch, Evaluation
from netbrew.tasks.registry import task_of_net

Progress = Callable[[int, int], None]


def evaluate(model: Model, progress: Progress = lambda *_: None) -> Evaluation:
    with closing(model.open_net()) as net:
        return evaluate_net(net, progress)


def evaluate_net(net: Net, progress: Progress = lambda *_: None) -> Evaluation:
    """Crops are central and nothing is mirrored, so the result does not depend on chance."""
    data = next((layer for layer in net.layers if isinstance(layer, DataLayer)), None)
    if data is None:
        raise NetbrewError("The net has no data layer in its TEST phase. Give it a data set.")
    found = task_of_net(net.analysis)
    if found is None:
        raise NetbrewError(
            "The net has nothing to evaluate: it needs a loss or Accuracy layer in its TEST phase "
            "that compares each sample with one label, or with target values."
        )
    task, head = found
    with np.errstate(all="ignore"):
        return task.evaluate(data, head, _batches(net, data, head, progress))


def _batches(net: Net, data: DataLayer, head: Head, progress: Progress) -> Iterator[Batch]:
    place = net.layers.index(data)
    end = next(n for n, node in enumerate(net.nodes) if node.definition is head.report.definition)
    count, size = data.source.count, data.batch_size
    for start in range(0, count, size):
        progress(start, count)
        indexes = np.arange(start, start + size) % count  # the last batch is filled from the first
        net.executor.forward(0, place)
        for blob, values in zip(net.nodes[place].top, data.samples(indexes), strict=True):
            blob.reshape(*values.shape)
            blob.data = values
        net.executor.forward(place + 1, end + 1)  # through the loss, which checks the labels
        scores, truths = (blob.data for blob in net.nodes[end].bottom[:2])
        yield Batch(indexes[: count - start], size, scores, truths)
