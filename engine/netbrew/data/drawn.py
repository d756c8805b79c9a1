"""Pictures of discs, squares and triangles with their masks and boxes, for the templates."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netbrew.blob import Floats
from netbrew.data import boxes
from netbrew.data.images import Pixels

SHAPES = ("background", "disc", "square", "triangle")
_SIDES = {2: 4, 3: 3}  # by class
_RADII = 0.13, 0.24  # in shares of the picture's shorter side
_MOST_SHAPES = 3


class Scene(NamedTuple):
    picture: Pixels  # 3×H×W
    mask: Pixels  # 1×H×W numbers of `SHAPES`
    objects: Floats  # a row for each shape, with the columns of `boxes`


def scenes(count: int, height: int, width: int, seed: int) -> Iterator[Scene]:
    """Each has one to three shapes that do not touch. Only its outline tells a shape's class."""
    random = np.random.default_rng(seed)
    sides = np.array([width, height])
    places = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1) + 0.5
    for _ in range(count):
        slopes = (places / sides - 0.5) @ random.uniform(-50, 50, (2, 3))
        picture = slopes + random.uniform(35, 85, 3)
        mask = np.zeros((height, width), np.uint8)
        rows: list[tuple[float, ...]] = []
        for centre, radius in _free_circles(sides, random):
            label = int(random.integers(1, len(SHAPES)))
            depth = _depth(places - centre, radius, _SIDES.get(label), random)
            colour = random.permutation([random.uniform(190, 255), *random.uniform(40, 255, 2)])
            picture += (depth[..., None] + 0.5).clip(0, 1) * (colour - picture)
            mask[depth > 0] = label
            inside = places[depth > 0]
            lows, highs = (inside.min(0) - 0.5) / sides, (inside.max(0) + 0.5) / sides
            rows.append((label, len(rows), *lows, *highs, 0))
        pixels = picture.round().clip(0, 255).astype(np.uint8).transpose(2, 0, 1)
        objects = np.array(rows, np.float32).reshape(-1, boxes.OBJECT_COLUMNS)
        yield Scene(np.ascontiguousarray(pixels), mask[None], objects)


def _free_circles(sides: Floats, random: np.random.Generator) -> list[tuple[Floats, float]]:
    found: list[tuple[Floats, float]] = []
    for radius in random.uniform(*_RADII, 2 * _MOST_SHAPES) * sides.min():
        centre = random.uniform(radius, sides - radius)
        if all(np.hypot(*(centre - other)) > radius + reach + 1 for other, reach in found):
            found.append((centre, radius))
    return found[:_MOST_SHAPES]


def _depth(
    offsets: Floats, radius: float, sides: int | None, random: np.random.Generator
) -> Floats:
    """How far each pixel lies within a disc, or a regular polygon that is turned at random."""
    if sides is None:
        return np.asarray(0.85 * radius - np.hypot(offsets[..., 0], offsets[..., 1]))
    angles = 2 * np.pi * (np.arange(sides) + random.random()) / sides
    reach = np.tensordot(np.stack([np.cos(angles), np.sin(angles)]), offsets, (0, 2)).max(axis=0)
    return np.asarray(radius * np.cos(np.pi / sides) - reach)
