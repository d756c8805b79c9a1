"""Preprocessing as people type it, for a model that does not record its own."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from netbrew.blob import Floats, format_shape
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.transformer import read_mean
from netbrew.errors import NetbrewError
from netbrew.util.file_kinds import FileKind, refuse_other_kind
from netbrew.util.files import require
from netbrew.util.wording import parse_number, parse_numbers


def parse_scale(text: str) -> float:
    """A number, or a fraction such as 1/255."""
    try:
        return parse_number(text)
    except NetbrewError as error:
        raise NetbrewError(f"The scale {error}") from error


def with_mean(preprocessing: Preprocessing, text: str) -> Preprocessing:
    """`text` is empty, some numbers, or the path of a .binaryproto or .npy image."""
    if re.search(r"[^\W\d_eE]", text):  # letters, so not numbers
        return _with_mean_image(preprocessing, require(text.strip(), None, "mean file"))
    values = tuple(parse_numbers(text))
    return replace(preprocessing, mean_values=values, mean_image=None)


def _with_mean_image(preprocessing: Preprocessing, path: Path) -> Preprocessing:
    mean = _read_npy(path) if path.suffix.lower() == ".npy" else read_mean(path)
    channels, height, width = shape = preprocessing.input_shape
    # A larger mean is that of the images which the net's input was cropped from.
    is_cropped_from = len(mean) == channels and height == width and min(mean.shape[1:]) >= height
    if mean.shape != shape and not is_cropped_from:
        raise NetbrewError(
            f"The mean image is {format_shape(mean.shape)}, but the net's input is "
            f"{format_shape(shape)}. Use this net's own mean file, or a value for each channel.",
            file=path,
        )
    crop = 0 if mean.shape == shape else height
    return replace(preprocessing, shape=mean.shape, mean_values=(), mean_image=mean, crop_size=crop)


def _read_npy(path: Path) -> Floats:
    refuse_other_kind(path, FileKind.NUMPY)
    try:
        with path.open("rb") as file:
            mean = np.asarray(np.load(file, allow_pickle=False), np.float32)
        return mean.reshape((1, 1, 1, *mean.shape)[-3:])
    except (OSError, ValueError, EOFError, TypeError, MemoryError) as error:
        raise NetbrewError(
            "This is not a mean image saved by NumPy. Give an array of C×H×W numbers.", file=path
        ) from error
