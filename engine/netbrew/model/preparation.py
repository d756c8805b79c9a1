"""What is known of how a model's inputs were prepared, and of what its answer means."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from netbrew.analysis.net import analyse
from netbrew.blob import Floats
from netbrew.data.dataset import ImportRecord
from netbrew.data.images import is_picture
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.source import Array, Indexes, spread_indexes
from netbrew.data.table_inputs import Field, decode_row, fields_of
from netbrew.errors import NetbrewError
from netbrew.layers.data.base import DataLayer
from netbrew.layers.data.images import ImageLayer
from netbrew.layers.registry import is_a
from netbrew.model.deploy_net import DeployNet
from netbrew.tasks.base import Output

if TYPE_CHECKING:
    from netbrew.model.model import Model

_SURVEYED = 32  # samples


def recorded_preprocessing(deploy: DeployNet) -> Preprocessing | None:
    """None for stored numbers that no import made: nothing says what was done to them."""
    data = deploy.data_layer
    if data is not None and not (data.import_record.columns or data.import_record.scale != 1):
        if not isinstance(data, ImageLayer):
            return None
        if data.sample_count and data.raw_sample(0)[0].dtype != np.uint8:
            return None
    return deploy.preprocessing()


def working_preprocessing(model: Model) -> Preprocessing:
    """The model's own; or where that is unknown, only what its data layer does, if anything,
    or the scale that its weights show."""
    known = model.preprocessing or model.deploy.preprocessing()
    return known or Preprocessing(model.input_shape, scale=1 / 255 if saw_fractions(model) else 1)


def saw_fractions(model: Model) -> bool:
    """Whether its weights show that it was trained on pixels from 0 to 1."""
    return is_picture(model.input_shape) and 0.1 < (model.input_mean or 0) < 0.9


def training_range(model: Model) -> tuple[float, float] | None:
    """Of the values that the net received from some of its data. None without the data."""
    data = model.deploy.data_layer
    if data is None or not data.sample_count:
        return None
    values = data.samples(spread_indexes(data.sample_count, _SURVEYED))[0]
    return float(values.min()), float(values.max())


def likely_scale(model: Model) -> str | None:
    """For a person to confirm, where the stored pictures lie between 0 and 1."""
    span = training_range(model) if working_preprocessing(model).scale == 1 else None
    return "1/255" if span is not None and 0 <= span[0] < span[1] <= 1 else None


def input_fields(model: Model) -> list[Field]:
    """A table's columns, numbered if nothing names them. None for pictures and other tensors."""
    steps = working_preprocessing(model)
    if steps.columns:
        return fields_of(steps.columns)
    if math.prod(steps.shape[1:]) > 1:
        return []
    return [Field(f"column {number + 1}") for number in range(math.prod(steps.shape))]


def import_record_of(model: Model) -> ImportRecord:
    """That of its data, or as much of it as an export has kept."""
    if model.deploy.data_layer is not None:
        return model.deploy.data_layer.import_record
    steps = model.preprocessing
    if steps is None:
        return ImportRecord()
    return ImportRecord(
        columns=steps.columns,
        targets=steps.targets,
        target_means=steps.target_means,
        target_deviations=steps.target_deviations,
    )


def answer_of(model: Model, outputs: Mapping[str, Floats] | None = None) -> Output:
    """The last output of probabilities or boxes, or else the last. `outputs` are one sample's."""
    deploy = model.deploy
    makers = {top: each.param.type for each in deploy.definition.layers for top in each.param.top}
    likely = [name for name in deploy.outputs if is_a(makers[name], "Softmax", "DetectionOutput")]
    name = (likely or deploy.outputs)[-1]
    if outputs is not None:
        shape = outputs[name].shape
    else:
        shape = analyse(deploy.definition).shapes.get(name, ())[1:]
    known = model.class_names, import_record_of(model), model.input_shape, model.preprocessing
    return Output(name, shape, makers[name], *known)


def model_input(model: Model) -> tuple[str, int]:
    """The name and the batch size of its only input."""
    if len(model.deploy.inputs) != 1:
        raise NetbrewError(
            f"The net has {len(model.deploy.inputs)} inputs, and a sample fills only one. "
            "Feed it from a script instead, with Model.forward.",
            file=model.net.path,
        )
    ((name, shape),) = model.deploy.inputs.items()
    return name, shape[0]


def stored_rows(data: DataLayer, indexes: Indexes) -> Array:
    """Those samples of a table, in its own units."""
    rows, record = np.reshape(data.source.read(indexes)[0], (len(indexes), -1)), data.import_record
    return rows * record.column_deviations + record.column_means if record.column_means else rows


def usual_row(model: Model) -> list[float | str]:
    """A value for each of `input_fields`, to start a form with."""
    data, steps = model.deploy.data_layer, working_preprocessing(model)
    if data is not None and data.sample_count:
        row = stored_rows(data, np.zeros(1, np.int64))
    else:
        row = np.zeros(steps.shape) if steps.mean_image is None else steps.mean_image
    return decode_row(input_fields(model), row)
