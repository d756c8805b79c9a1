"""Runs every test sample through a net, exactly once."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from netbrew.analysis.heads import Goal, Head, main_head, origin
from netbrew.data.dataset import Recipe
from netbrew.data.source import Array, Indexes
from netbrew.errors import NetbrewError
from netbrew.evaluation.results import Classification, Evaluation, Reconstruction, Regression
from netbrew.layers.data.base import DataLayer
from netbrew.net.net import Net
from netbrew.net.weights import WeightReport

Passes = Iterator[tuple[Indexes, Array, Array]]  # some samples, with their answers and truths

MOST_CLASSES = 4000  # the confusion matrix has the square of this
_MOST_OUTPUTS = 64  # of a regression, that are kept for plotting
_PICTURE_VALUES = 1 << 24


def evaluate(net: Net, progress: Callable[[int, int], None] = lambda *_: None) -> Evaluation:
    """Crops are central and nothing is mirrored, so the result does not depend on chance."""
    data = next((layer for layer in net.layers if isinstance(layer, DataLayer)), None)
    if data is None:
        raise NetbrewError("The net has no data layer in its TEST phase. Give it a data set.")
    head = main_head(net.analysis)
    if head is None:
        raise NetbrewError(
            "The net has nothing to evaluate: it needs a loss or Accuracy layer in its TEST phase "
            "that compares each sample with one label, or with target values."
        )
    passes = _passes(net, data, head, progress)
    with np.errstate(all="ignore"):
        if head.goal is Goal.CLASSES:
            return _classification(data, head, passes)
        if head.goal is Goal.PICTURES:
            return _reconstruction(data, head, passes)
        return _regression(data, passes)


def require_all_weights(report: WeightReport, file: Path | None) -> None:
    """A layer that kept its random start would give answers that only look real."""
    if report.missing:
        raise NetbrewError(
            f"There are no weights for {', '.join(report.missing[:5])}"
            f"{' and others' * bool(report.missing[5:])}, so the net's answers would be random. "
            "Train the net, or use weights that were trained with it.",
            file=file,
        )


def class_names(names: list[str] | None, count: int) -> list[str]:
    """One for each of a net's outputs, whatever labels.txt has."""
    known = (names or [])[:count]
    return known + [str(label) for label in range(len(known), count)]


def _passes(net: Net, data: DataLayer, head: Head, progress: Callable[[int, int], None]) -> Passes:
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
        if len(scores) != size:
            raise NetbrewError(
                f"The net gives {len(scores)} answers for a batch of {size}, so they cannot be "
                "traced to their samples. Evaluate a net with one answer for each sample."
            )
        fresh = min(size, count - start)
        answers = head.answers(scores.reshape(size, -1)[:fresh].astype(np.float64))
        yield indexes[:fresh], answers, truths.reshape(size, -1)[:fresh].astype(np.float64)


def _classification(data: DataLayer, head: Head, passes: Passes) -> Classification:
    count, classes = data.source.count, 0
    labels, guesses = np.zeros((2, count), np.int64)
    losses, confidences = np.zeros((2, count))
    for indexes, chances, truths in passes:
        rows, classes = np.arange(len(indexes)), chances.shape[1]
        if classes > MOST_CLASSES:
            raise NetbrewError(f"A confusion matrix shows at most {MOST_CLASSES:,} classes.")
        true = truths[:, 0].round() if head.is_binary else truths[:, 0]
        counted = (true >= 0) & (true < classes) & (true != _ignored_label(head))
        true = np.where(counted, true, 0).astype(np.int64)
        labels[indexes] = np.where(counted, true, -1)
        own = chances[rows, true].copy()
        losses[indexes] = np.where(counted, -np.log(np.maximum(own, np.finfo(np.float32).tiny)), 0)
        confidences[indexes] = chances.max(axis=1)
        chances[rows, true] = np.nextafter(
            own, -1
        )  # a tie counts against the label, as in Accuracy
        guesses[indexes] = chances.argmax(axis=1)
    names = class_names(data.class_names, classes)
    return Classification(data, losses, names, labels, guesses, confidences)


def _ignored_label(head: Head) -> int | None:
    param = head.report.param
    settings = param.accuracy_param if param.type == "Accuracy" else param.loss_param
    return settings.ignore_label if settings.HasField("ignore_label") else None


def _regression(data: DataLayer, passes: Passes) -> Regression:
    parts = [
        (
            ((answers - truths) ** 2).mean(axis=1),
            *(a[:, :_MOST_OUTPUTS].copy() for a in (answers, truths)),
        )
        for _, answers, truths in passes
    ]
    losses, predictions, targets = map(np.concatenate, zip(*parts, strict=True))
    recipe, outputs = Recipe.beside(data.source.path) or Recipe(), targets.shape[1]
    names = [f"output {number}" for number in range(outputs)]
    if len(recipe.targets) == outputs:
        names = list(recipe.targets)
        predictions, targets = map(recipe.in_own_units, (predictions, targets))
    return Regression(data, losses, names, predictions, targets)


def _reconstruction(data: DataLayer, head: Head, passes: Passes) -> Reconstruction:
    source = origin(head.analysis, head.report.sources[1])
    assert source is not None, "this is how the goal was found"
    shape = (head.analysis.layers[source.position].top_shapes[source.top] or ())[1:]
    losses = np.zeros(data.source.count)
    worst: list[tuple[float, int, Array]] = []
    for indexes, answers, truths in passes:
        losses[indexes] = np.nan_to_num(((answers - truths) ** 2).mean(axis=1), nan=np.inf)
        if truths.shape[1] != np.prod(shape):
            raise NetbrewError("The targets differ in size. Evaluate samples of one size.")
        for index, pair in zip(indexes.tolist(), np.stack([truths, answers], 1), strict=True):
            heapq.heappush(worst, (losses[index], index, pair.astype(np.float32)))
            if len(worst) > max(_PICTURE_VALUES // pair.size, 8):
                heapq.heappop(worst)
    pictures = {i: (pair[0].reshape(shape), pair[1].reshape(shape)) for _, i, pair in worst}
    return Reconstruction(data, losses, pictures)
