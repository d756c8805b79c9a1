"""The bundled data sets that are drawn on first use."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from netbrew.data import overlay_sets, writing
from netbrew.data.dataset import ImportRecord
from netbrew.data.drawn import SHAPES, Scene, scenes

_NOISE = 30  # grey levels


def draw_masks(folder: Path, final: Path) -> None:
    for part, drawn in _parts(48):
        overlay_sets.write_masks(folder, part, ((each.picture, each.mask) for each in drawn))
    writing.write_class_names(folder, SHAPES)
    ImportRecord().write(folder)


def draw_boxes(folder: Path, final: Path) -> None:
    for part, drawn in _parts(64):
        overlay_sets.write_boxes(folder, part, ((each.picture, each.objects) for each in drawn))
    overlay_sets.write_label_map(folder, SHAPES)
    writing.write_class_names(folder, SHAPES)
    ImportRecord().write(folder)


def draw_noisy(folder: Path, final: Path) -> None:
    random = np.random.default_rng(0)
    for part, drawn in _parts(32):
        pairs = ((overlay_sets.noised(e.picture, _NOISE, random), e.picture) for e in drawn)
        overlay_sets.write_targets(folder, part, pairs, final)
    ImportRecord(scale=writing.PIXEL_SCALE).write(folder)


def _parts(side: int) -> list[tuple[str, Iterator[Scene]]]:
    return [("train", scenes(600, side, side, 1)), ("test", scenes(100, side, side, 2))]
