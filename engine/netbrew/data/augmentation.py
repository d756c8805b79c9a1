"""Random shifts, turns, zooms and colour changes, each a function of the seed and the draw."""

from __future__ import annotations

import numpy as np

from netbrew.blob import Floats
from netbrew.data.order import random_numbers
from netbrew.data.source import Array, Indexes
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import AugmentationParameter

LIMITS = {"shift": 0.5, "turn": 180, "zoom": 1, "colour": 1}
# Purposes of random numbers, clear of those of crops and mirroring. Each channel takes a tint.
_DOWN, _ACROSS, _TURN, _ZOOM, _BRIGHTNESS, _CONTRAST, _TINT = range(10, 17)
_VALUES_AT_ONCE = 1 << 17  # so that the temporary arrays stay in the cache


def check_augmentation(param: AugmentationParameter) -> None:
    for name, limit in LIMITS.items():
        if not 0 <= (amount := getattr(param, name)) <= limit:
            raise NetbrewError(
                f"{name} is {amount:g}. Use a value from 0 to {limit:g}.",
                field=f"transform_param.augment.{name}",
            )


def augmented(images: Array, param: AugmentationParameter, draws: Indexes, seed: int) -> Floats:
    """N×C×H×W pictures, changed at random. Bytes stay within 0 to 255."""
    values = images.astype(np.float32)
    step = max(_VALUES_AT_ONCE // values[0].size, 1)
    if param.shift or param.turn or param.zoom:
        maps = _motions(param, draws, seed, *images.shape[2:])
        for part in (slice(start, start + step) for start in range(0, len(values), step)):
            values[part] = _moved(values[part], maps[part])
    if param.colour:
        _recolour(values, param.colour, draws, seed)
        if images.dtype == np.uint8:
            np.clip(values, 0, 255, out=values)
    return values


def _spread(seed: int, draws: Indexes, purpose: int) -> Array:
    """From -1 to 1."""
    return random_numbers(seed, draws, purpose) / 2.0**61 - 1


def _motions(
    param: AugmentationParameter, draws: Indexes, seed: int, height: int, width: int
) -> Floats:
    """For each draw, the 2×3 matrix from a result's (row, column, 1) to its place in the source."""
    angle = np.radians(param.turn) * _spread(seed, draws, _TURN)
    size = (1 + param.zoom) ** _spread(seed, draws, _ZOOM)
    cos, sin = np.cos(angle) / size, np.sin(angle) / size
    linear = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
    shifts = np.stack([_spread(seed, draws, _DOWN), _spread(seed, draws, _ACROSS)], axis=1)
    sides = np.array([height, width])
    centre = (sides - 1) / 2
    offset = centre + param.shift * sides * shifts - linear @ centre
    return np.concatenate([linear, offset[:, :, None]], axis=2).astype(np.float32)


def _moved(values: Floats, maps: Floats) -> Floats:
    """Bilinear. The edge is drawn out into what the picture uncovers, which suits any ground."""
    count, channels, height, width = values.shape
    down, across = np.arange(height, dtype=np.float32)[:, None], np.arange(width, dtype=np.float32)
    cells, fractions = [], []
    for axis, side in enumerate((height, width)):
        by_row, by_column, offset = maps[:, axis].T[:, :, None, None]
        place = np.clip((by_row * down + offset) + by_column * across, 0, side - 1)
        cell = np.minimum(np.floor(place), max(side - 2, 0))
        cells.append(cell.astype(np.intp))
        fractions.append(place - cell)
    corner = cells[0] * width + cells[1] + np.arange(count)[:, None, None] * height * width
    planes = values.transpose(1, 0, 2, 3).reshape(channels, -1)
    right, below = min(width - 1, 1), min(height - 1, 1) * width
    upper, lower = (
        _between(planes.take(start, axis=1), planes.take(start + right, axis=1), fractions[1])
        for start in (corner, corner + below)
    )
    return _between(upper, lower, fractions[0]).transpose(1, 0, 2, 3)


def _between(start: Floats, end: Floats, fraction: Floats) -> Floats:
    """Overwrites `end`."""
    end -= start
    end *= fraction
    end += start
    return end


def _recolour(values: Floats, amount: float, draws: Indexes, seed: int) -> None:
    def factor(purpose: int, share: float = 1) -> Array:
        return (1 + share * amount) ** _spread(seed, draws, purpose)[:, None]

    channels, contrast = values.shape[1], factor(_CONTRAST)
    gain = factor(_BRIGHTNESS)
    if channels == 3:
        gain = gain * np.hstack([factor(_TINT + channel, 0.5) for channel in range(channels)])
    grey = values.mean(axis=(1, 2, 3))[:, None]
    values *= (gain * contrast).astype(np.float32)[:, :, None, None]
    values += (gain * grey * (1 - contrast)).astype(np.float32)[:, :, None, None]
