"""The Predict panel's slow work, which runs in tasks."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PySide6.QtGui import QImage

from netbrew.data.fitting import fitted, picture_shape
from netbrew.data.images import is_picture
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.table_inputs import Field
from netbrew.errors import NetbrewError, Problem
from netbrew.evaluation.boundary import Plane, plane_of
from netbrew.model import preparation
from netbrew.model.model import Model
from netbrew.model.review import review, unknown_preprocessing
from netbrew.model.samples import Sample
from netbrew.tasks.base import Prediction
from netbrew_app.evaluation.sketch_pad import has_dark_ground
from netbrew_app.widgets.pictures import to_image

_PREVIEW = 400


@dataclass(frozen=True)
class Ready:
    """A model that is built, with what the panel needs to know of it."""

    model: Model
    task: str
    steps: Preprocessing
    warnings: list[Problem]
    fields: list[Field] = field(default_factory=list)
    usual_row: list[float | str] = field(default_factory=list)
    plane: Plane | None = None
    is_dark: bool = True
    unknown: str = ""  # what to say, if nothing records how its pictures are prepared
    likely_scale: str | None = None

    @classmethod
    def of(cls, model: Model) -> Ready:
        preparation.model_input(model)
        steps = preparation.working_preprocessing(model)
        is_unknown = model.preprocessing is None and steps.takes_pictures
        runnable = model.replace(preprocessing=steps) if is_unknown else model
        runnable.prepare()
        known = runnable, model.task.name, steps, review(model)
        if fields := preparation.input_fields(model):
            return cls(*known, fields, preparation.usual_row(model), plane_of(model))
        data, is_dark = model.deploy.data_layer, steps.shape[:1] == (1,)
        if steps.takes_pictures and data is not None and data.sample_count:
            is_dark = has_dark_ground(data.raw_sample(0)[0])
        if not is_unknown:
            return cls(*known, is_dark=is_dark)
        unknown, scale = unknown_preprocessing(model), preparation.likely_scale(model)
        return cls(*known, is_dark=is_dark, unknown=unknown, likely_scale=scale)


@dataclass(frozen=True)
class Outcome:
    prediction: Prediction
    received: QImage | None
    preview: QImage | None  # of a picture file


def predict(ready: Ready, sample: Sample | NetbrewError, inverts: bool) -> Outcome:
    if isinstance(sample, NetbrewError):
        raise sample
    steps, preview = ready.steps, _preview(sample) if isinstance(sample, Path) else None
    if inverts and isinstance(sample, Path | bytes):
        sample = steps.values(255 - steps.pixels(sample))
    prediction = ready.model.predict(sample)
    received = prediction.received
    if not is_picture(received.shape, any_channels=True):
        return Outcome(prediction, None, preview)
    in_bgr = received[::-1] if steps.channel_order == "RGB" else received
    return Outcome(prediction, to_image(in_bgr), preview)


def _preview(picture: Path) -> QImage | None:
    try:
        size = np.array(picture_shape(picture)[1:])
        height, width = np.maximum(size * min(_PREVIEW / size.max(), 1), 1).astype(int).tolist()
        return to_image(fitted(picture, (3, height, width), "squash"))
    except NetbrewError:  # the prediction says why
        return None
