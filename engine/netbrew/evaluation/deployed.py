"""Scores masks, boxes and pictures as the deploy net gives them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from netbrew.analysis.net import analyse
from netbrew.data.importing.overlay_reader import OverlayReader
from netbrew.data.importing.picture_pairs import TargetReader
from netbrew.data.importing.reader import Item, Skipped
from netbrew.data.source import Array
from netbrew.data.table_inputs import find_name
from netbrew.errors import NetbrewError, Problem
from netbrew.evaluation.supplied import Spool, SuppliedData, require_samples
from netbrew.layers.data.base import DataLayer
from netbrew.model.framing import framed
from netbrew.model.model import Model
from netbrew.model.preparation import answer_of, working_preprocessing
from netbrew.tasks.base import Batch, Evaluation, Progress, Truths, names_for
from netbrew.tasks.drawing import DrawingTask
from netbrew.util.wording import listed


def evaluate_deployed(
    model: Model, task: DrawingTask, data: DataLayer, progress: Progress
) -> Evaluation:
    """On its own test data."""

    def batches(fixed: Model) -> Iterator[Batch]:
        for index in range(data.source.count):
            progress(index, data.source.count)
            received, truths = data.samples(indexes := np.array([index], np.int64))[:2]
            yield Batch(indexes, 1, fixed.predict(received[0]).output[None], truths)

    with closing(model.replace(weights=model.weights(), renamed={})) as fixed:  # a run goes on
        return replace(task.evaluate(data, None, batches(fixed)), task=task.name)


def evaluate_overlays(
    model: Model, task: DrawingTask, reader: OverlayReader, spool: Spool, progress: Progress
) -> tuple[Evaluation, list[Problem]]:
    """On all of a source, each picture as `predict` would take it. `spool` gets their names."""
    reader.survey(lambda _, done, total: progress(done, total))
    numbers, spool.truths = _matched_classes(model, reader.class_names or [])
    spool.skipped += reader.skipped
    model = model.replace(preprocessing=working_preprocessing(model))

    def batches() -> Iterator[Batch]:
        for done, item in enumerate(reader.found):
            progress(done, reader.count)
            try:
                answer, truth = _answer_and_truth(model, reader, item)
            except NetbrewError as error:
                spool.skipped.append(Skipped(item.where, error.problems[0].message))
                continue
            spool.add(np.zeros(0), item.where)
            top = task.as_top(task.renumbered(truth, numbers))
            yield Batch(np.array([spool.count - 1]), 1, answer[None], top)
        require_samples(spool)

    fed = analyse(model.deploy.definition).layers[0].layer
    assert fed is not None
    with closing(model):
        result = task.evaluate(SuppliedData(fed, spool, model, 1), None, batches())
    warnings = [Problem("warning", each) for each in reader.warnings]
    return replace(result, task=task.name), [*spool.problems(), *spool.truths.problems, *warnings]


def _answer_and_truth(model: Model, reader: OverlayReader, item: Item) -> tuple[Array, Array]:
    if not isinstance(reader, TargetReader):
        received, picture, placement = framed(model, reader.picture(item))
        truth = reader.truth(item, picture.shape[1:], received.shape, placement)
        return model.predict(received).output, truth
    steps = working_preprocessing(model)
    picture, target = reader.whole_pair(item, steps.shape[0], steps.bits)
    received, _, placement = framed(model, picture)
    answer = model.predict(received).output
    answer = placement.cut(answer if answer.ndim == 3 else answer.reshape(received.shape))
    return answer, replace(steps, crop_size=0).values(target)


def _matched_classes(model: Model, given: list[str]) -> tuple[Array, Truths]:
    """The model's number for each of the data's classes: by name, or else in order."""
    count = max(len(model.class_names or ()), len(given) if not model.class_names else 0)
    own = names_for(answer_of(model).class_names, count)
    places, problems = [find_name(name, own) for name in given], []
    if given and set(places[1:]) <= {None}:
        places = list(range(len(given)))
        message = "The data's classes have other names than the model's, so they go by number."
        problems.append(Problem("warning" if model.class_names else "note", message))
        own = [*own, *given[len(own) :]] if model.class_names else given
    if unknown := [name for name, place in zip(given, places, strict=True) if place is None]:
        names = listed(unknown, quoted=True, last="or")
        problems.append(Problem("warning", f"The model has no class {names}, and so misses it."))
    numbers = [
        len(own) + unknown.index(name) if place is None else place
        for name, place in zip(given, places, strict=True)
    ]
    return np.array(numbers, np.int64), Truths((), own + unknown, problems)
