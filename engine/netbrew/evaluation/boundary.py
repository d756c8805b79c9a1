"""The answers of a net with two inputs over their whole plane, which show its decision boundary."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from netbrew.data.source import Array, spread_indexes
from netbrew.model.model import Model
from netbrew.model.preparation import (
    answer_of,
    import_record_of,
    input_fields,
    model_input,
    stored_rows,
    usual_row,
    working_preprocessing,
)
from netbrew.tasks.classification import ClassificationTask

_MOST_POINTS = 600
_SIDE = 96
_MARGIN = 0.06  # of the samples' range


@dataclass(frozen=True, eq=False)
class Plane:
    """In the table's own units."""

    names: tuple[str, ...]
    low: Array
    high: Array
    points: Array  # some of the test samples, if the model has them
    truths: Array  # their labels, or their first targets
    has_classes: bool


def has_two_inputs(model: Model) -> bool:
    fields = input_fields(model)
    return len(fields) == 2 and not any(field.categories for field in fields)


def plane_of(model: Model) -> Plane | None:
    if not has_two_inputs(model) or not answer_of(model).is_vector:
        return None
    data, points, truths = model.deploy.data_layer, np.zeros((0, 2)), np.zeros(0)
    if data is not None and data.sample_count and data.source.shapes[1:]:
        indexes = spread_indexes(data.sample_count, _MOST_POINTS)
        labels = np.reshape(data.source.read(indexes)[1], (len(indexes), -1))
        points, truths = stored_rows(data, indexes), data.import_record.in_own_units(labels)[:, 0]
        is_finite = np.isfinite(points).all(axis=1) & np.isfinite(truths)
        points, truths = points[is_finite], truths[is_finite]
    if len(points):
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        reach = np.ptp(points, axis=0) * (0.5 + _MARGIN)
    else:
        deviation = working_preprocessing(model).deviation
        centre = np.array(usual_row(model))
        reach = 2.5 * (np.ones(2) if deviation is None else deviation.ravel())
    reach = np.where(reach > 0, reach, 1)
    names = tuple(field.name for field in input_fields(model))
    has_classes = model.task.name == ClassificationTask.name
    return Plane(names, centre - reach, centre + reach, points, truths, has_classes)


def answers_over(model: Model, plane: Plane, side: int = _SIDE) -> Array:
    """side × side × outputs, at the middles of the cells. The first row is the lowest."""
    steps, shares = working_preprocessing(model), (np.arange(side)[:, None] + 0.5) / side
    grid = np.stack(np.meshgrid(*(plane.low + shares * (plane.high - plane.low)).T), axis=-1)
    outputs = model.forward(**{model_input(model)[0]: steps.values(grid.reshape(-1, *steps.shape))})
    answers = np.nan_to_num(outputs[answer_of(model).name].reshape(side, side, -1))
    if not plane.has_classes:
        return import_record_of(model).in_own_units(answers)
    return np.concatenate([1 - answers, answers], axis=2) if answers.shape[2] == 1 else answers
