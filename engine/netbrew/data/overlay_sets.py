"""Stores pictures with masks, boxes or target pictures, each in the form that Caffe users know."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from netbrew.data import writing
from netbrew.data.annotated import annotated_datum, label_map_text
from netbrew.data.datum import make_datum
from netbrew.data.images import Pixels, png_bytes
from netbrew.data.source import Array

Samples = Iterable[tuple[Pixels, Array]]


def write_masks(folder: Path, part: str, samples: Samples) -> None:
    """PNG files in the folder `part`, and SegNet's list of them."""
    (folder / part).mkdir()
    lines = []
    for number, (picture, mask) in enumerate(samples):
        names = f"{part}/{number:06}.png", f"{part}/{number:06}_mask.png"
        for name, pixels in zip(names, (picture, mask), strict=True):
            (folder / name).write_bytes(png_bytes(pixels))
        lines.append(" ".join(names) + "\n")
    (folder / f"{part}.txt").write_bytes("".join(lines).encode())


def write_boxes(folder: Path, part: str, samples: Samples) -> None:
    """SSD's database."""
    records = (annotated_datum(make_datum(picture), objects) for picture, objects in samples)
    writing.write_lmdb(folder / f"{part}_lmdb", (each.SerializeToString() for each in records))


def write_label_map(folder: Path, names: Sequence[str]) -> None:
    (folder / writing.LABEL_MAP_FILE).write_bytes(label_map_text(names).encode(errors="replace"))


def write_targets(folder: Path, part: str, samples: Samples, final: Path) -> None:
    """HDF5, already scaled, since an HDF5Data layer cannot scale."""
    scale = np.float32(writing.PIXEL_SCALE)
    scaled = ((picture * scale, target * scale) for picture, target in samples)
    writing.write_hdf5(folder, part, scaled, final)


def noised(picture: Pixels, deviation: float, random: np.random.Generator) -> Pixels:
    noisy = picture + deviation * random.standard_normal(picture.shape, np.float32)
    return np.asarray(noisy.round().clip(0, 255), np.uint8)
