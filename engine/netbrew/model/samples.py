"""From a picture, a table's row or a tensor to what a model's net receives."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from netbrew.blob import Floats, Shape, format_shape
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.source import Array
from netbrew.data.table_inputs import encode_row
from netbrew.errors import NetbrewError
from netbrew.model.preparation import input_fields, working_preprocessing
from netbrew.util.files import StrPath, require

if TYPE_CHECKING:
    from netbrew.model.model import Model

Sample = StrPath | bytes | ArrayLike | Mapping[str, object] | Sequence[object]


def received_for(model: Model, sample: Sample) -> Floats:
    if (picture := picture_file(sample)) is not None:
        known = known_preprocessing(model)
        return known.values(known.pixels(picture))
    if isinstance(sample, str | os.PathLike):
        return received_for(model, read_tensor(Path(sample)))
    steps = model.preprocessing
    if isinstance(sample, Mapping) or (steps is not None and steps.columns):
        return _row(model, sample)
    return _tensor(sample, model.input_shape)


def is_tensor(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def read_tensor(path: Path) -> Array:
    """Mapped, so that a file of many samples is read one at a time."""
    try:
        values = np.load(require(path, None, "tensor"), mmap_mode="r", allow_pickle=False)
        if isinstance(values, np.ndarray) and values.dtype.kind in "fiub":
            return values
    except (OSError, ValueError, EOFError):
        pass
    raise NetbrewError(
        "This is not a whole array of numbers. Save one with numpy.save; pickled objects could "
        "run code, and are never loaded.",
        file=path,
    )


def tensor_samples(model: Model, values: Array) -> Sequence[Array]:
    """One sample, or several along a first axis."""
    shape = model.input_shape
    is_rows = values.ndim == 2 and values.shape[1] == len(input_fields(model))
    is_batch = is_rows or values.ndim == len(shape) + 1 or _is_shaped(values.shape[1:], shape)
    return list(values) if is_batch and not _is_shaped(values.shape, shape) else [values]


def known_preprocessing(model: Model) -> Preprocessing:
    """That of a model which is to take picture files."""
    working_preprocessing(model).require_pictures()
    if model.preprocessing is None:
        raise NetbrewError(
            "The net does not say how its inputs were prepared. Give the sample as an array, "
            "with the mean, scale and channel order that the net was trained on.",
            file=model.net.path,
        )
    return model.preprocessing


def picture_file(sample: Sample) -> Path | bytes | None:
    if isinstance(sample, str | os.PathLike):
        return None if is_tensor(Path(sample)) else Path(sample)
    return sample if isinstance(sample, bytes) else None


def _row(model: Model, sample: Sample) -> Floats:
    steps, fields = working_preprocessing(model), input_fields(model)
    if not fields:
        raise NetbrewError(
            f"The net takes samples of {format_shape(model.input_shape)}, not rows of a table."
        )
    row = sample if isinstance(sample, Mapping) else np.asarray(sample, object).ravel().tolist()
    is_encoded = not isinstance(row, Mapping) and len(row) == math.prod(steps.shape) != len(fields)
    return steps.values(_tensor(row if is_encoded else encode_row(fields, row), steps.shape))


def _tensor(sample: object, shape: Shape) -> Floats:
    try:
        with np.errstate(over="ignore"):
            values = np.array(sample, np.float32)
    except (ValueError, TypeError):
        raise NetbrewError("The sample is not an array of numbers. Give one.") from None
    if not np.isfinite(values).all():
        raise NetbrewError("The sample holds NaN or infinite values. Replace them.")
    if _is_shaped(values.shape, shape):
        return values.reshape(shape)
    if values.ndim == len(shape) + 1 and len(values) == 1:
        values = values[0]
    if values.ndim == len(shape) > 2 and len(values) == shape[0] and math.prod(shape[1:]) > 1:
        return values  # of another size, which a net without an InnerProduct can take
    is_channels_last = values.shape == (*shape[1:], *shape[:1])
    cure = "Put the channels first" if is_channels_last else "Give one sample of that shape"
    raise NetbrewError(
        f"The sample is {format_shape(values.shape)}, and the net takes {format_shape(shape)}. "
        f"{cure}."
    )


def _is_shaped(given: Shape, wanted: Shape) -> bool:
    """Flat, or the same but for axes of 1."""
    sizes = [size for size in given if size != 1]
    return sizes in ([size for size in wanted if size != 1], [math.prod(wanted)])
