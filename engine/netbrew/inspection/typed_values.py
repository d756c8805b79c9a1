"""Numbers that someone types or pastes for an input, a filter or a diff."""

from __future__ import annotations

import math
import re

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError
from netbrew.inspection.indices import Array
from netbrew.util.wording import parse_number, split_values

_NOT_FINITE = ("nan", "inf", "-inf")  # which a blob may hold, though no setting may

FILTERS = {
    "Sobel, vertical edges": np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]),
    "Sobel, horizontal edges": np.array([[-1, -2, -1], [0, 0, 0], [1, 2, 1]]),
    "Laplacian": np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]]),
    "Blur": np.array([[1, 2, 1], [2, 4, 2], [1, 2, 1]]) / 16,
    "Identity": np.array([[0, 0, 0], [0, 1, 0], [0, 0, 0]]),
}


def centred(kernel: Array, shape: Shape) -> Array:
    """In the middle of a plane of zeros that is at least as large."""
    spare = np.subtract(shape, kernel.shape)
    return np.pad(kernel, [(n // 2, n - n // 2) for n in spare]).astype(np.float32)


def parse_filter(text: str, shape: Shape) -> Array:
    """For one filter of (channels, height, width). One plane is used for every channel, and a
    3×3 kernel may stand in the middle of a larger one."""
    count = len(split_values(text, count=math.prod(shape)))
    if count == math.prod(shape[1:]):
        return np.broadcast_to(parse_values(text, shape[1:]), shape)
    if count == 9 != math.prod(shape) and min(shape[1:]) >= 3:
        return np.broadcast_to(centred(parse_values(text, (3, 3)), shape[1:]), shape)
    return parse_values(text, shape)


def format_values(values: Array) -> str:
    """A line for each row, and a blank line between planes."""
    rows = np.atleast_2d(values)
    planes = rows.reshape(-1, *rows.shape[-2:])
    return "\n\n".join("\n".join(" ".join(map(_short, row)) for row in plane) for plane in planes)


def _short(value: np.float32) -> str:
    return str(value).removesuffix(".0")


def parse_values(text: str, shape: Shape) -> Array:
    """For a blob of `shape`, from a list or a grid of numbers, with or without brackets."""
    numbers = []
    for word in split_values(text, count=math.prod(shape)):
        try:
            numbers.append(float(word) if word in _NOT_FINITE else parse_number(word))
        except NetbrewError as error:
            line = text.replace("−", "-").partition(word)[0].count("\n") + 1
            raise NetbrewError(error.problems, line=line) from None
    if len(numbers) != math.prod(shape):
        hint = " Write decimals with a point." if re.search(r"\d,\d", text) else ""
        raise NetbrewError(
            f"{format_shape(shape)} takes {math.prod(shape):,} values, and there are "
            f"{len(numbers):,}.{hint}"
        )
    with np.errstate(over="ignore"):
        return np.array(numbers).astype(np.float32).reshape(shape)
