"""Writing an inspected array to a file that other programs read."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from netbrew.inspection.indices import Array
from netbrew.util import files


def save_npy(path: Path, values: Array) -> None:
    with files.replacing(path) as scratch, scratch.open("wb") as file:
        np.save(file, values, allow_pickle=False)


def save_csv(path: Path, values: Array) -> None:
    """One line for each row along the last axis, in memory order, with every float32 digit."""
    rows = np.atleast_2d(values)
    with files.replacing(path) as scratch:
        np.savetxt(scratch, rows.reshape(-1, rows.shape[-1] or 1), fmt="%.9g", delimiter=",")
