"""What the browser and the evaluation show of each sample."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from netbrew.data.dataset import DataSet, ImportRecord
from netbrew.data.images import is_picture
from netbrew.data.origins import origin_of, short_origin
from netbrew.data.overlay import Overlay
from netbrew.data.source import Array, Indexes, Source
from netbrew.tasks.base import Task
from netbrew.tasks.classification import Classification
from netbrew.tasks.registry import drawing_task
from netbrew.tasks.regression import Regression
from netbrew.util.wording import format_amount
from netbrew_app.data.sample_view import Samples, Tile, column_names
from netbrew_app.widgets.pictures import to_image

# From a sample's index and stored parts: its captions, a line for its tooltip, and if it is wrong.
Describe = Callable[[int, list[Array]], tuple[tuple[str, ...], str, bool]]


def stored_samples(source: Source, names: list[str] | None, indexes: Indexes) -> Samples:
    if task := drawing_task(DataSet(source)):
        return drawn_samples(source, task, names, indexes, source.sample)
    record = ImportRecord.beside(source.path) or ImportRecord()

    def describe(_index: int, parts: list[Array]) -> tuple[tuple[str, ...], str, bool]:
        label = record.in_own_units(parts[1].ravel()) if parts[1:] else np.zeros(0)
        if names and label.size == 1 and label[0] in range(len(names)):
            return (names[int(label[0])],), f"label {int(label[0])}: {names[int(label[0])]}", False
        text = "; ".join(map(format_amount, label[:8])) + (" …" if label.size > 8 else "")
        return (text,), text, False

    return _samples(source, indexes, (", ".join(record.targets) or "Label",), describe)


def drawn_samples(
    source: Source,
    task: Task,
    names: list[str] | None,
    indexes: Indexes,
    parts_of: Callable[[int], list[Array]],
) -> Samples:
    """Each picture bare, and beside it with its truth."""

    def tile(index: int) -> Tile:
        parts = parts_of(index)
        truth = task.stored_overlay(parts, names or ()) or Overlay()
        tip = f"{', '.join(map(truth.name, truth.labels()))}\n{origin_of(source, index)}".strip()
        caption = short_origin(source, index)
        return Tile(to_image(parts[0]), (caption,), tip, overlays=(Overlay(), truth))

    return Samples(indexes, tile, ("From",), pictures_across=2)


def classified_samples(result: Classification, indexes: Indexes) -> Samples:
    def describe(index: int, _parts: list[Array]) -> tuple[tuple[str, ...], str, bool]:
        truth, guess = (result.class_names[each[index]] for each in (result.labels, result.guesses))
        sure = f"{result.confidences[index]:.1%}"
        tip = f"{truth}, taken for {guess} with {sure}; loss {result.losses[index]:.3g}"
        origin = short_origin(result.data.source, index)
        return (origin, truth, f"→ {guess}"), tip, result.labels[index] != result.guesses[index]

    return _samples(result.data.source, indexes, ("From", "Label", "Taken for"), describe)


def fitted_samples(result: Regression, column: int) -> Samples:
    """From the largest error in this output down."""
    targets, predictions = result.targets[:, column], result.predictions[:, column]

    def describe(index: int, _parts: list[Array]) -> tuple[tuple[str, ...], str, bool]:
        target, prediction = format_amount(targets[index]), format_amount(predictions[index])
        origin = short_origin(result.data.source, index)
        return (origin, target, prediction), f"target {target}, predicted {prediction}", False

    order = np.argsort(-np.nan_to_num(np.abs(predictions - targets), nan=np.inf), kind="stable")
    return _samples(result.data.source, order, ("From", "Target", "Predicted"), describe)


def _samples(
    source: Source, indexes: Indexes, headings: tuple[str, ...], describe: Describe
) -> Samples:
    shape, record = source.shapes[0], ImportRecord.beside(source.path) or ImportRecord()
    columns = (
        None
        if is_picture(shape, any_channels=True)
        else column_names(record.columns, math.prod(shape))
    )

    def tile(index: int) -> Tile:
        parts = source.sample(index)
        captions, tip, is_wrong = describe(index, parts)
        row = parts[0].ravel()
        if len(record.column_means) == row.size:  # as the table had it, less the rounding's dust
            deviations = np.array(record.column_deviations)
            row = row * deviations + record.column_means
            row[np.abs(row) < 1e-6 * (deviations + np.abs(record.column_means))] = 0
        content = to_image(parts[0]) if columns is None else row
        return Tile(content, captions, f"{tip}\n{origin_of(source, index)}".strip(), is_wrong)

    return Samples(indexes, tile, headings, columns)
