"""What a file is, going by its content."""

from __future__ import annotations

from pathlib import Path

from netbrew.util.files import StrPath

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def is_hdf5(path: StrPath) -> bool:
    try:
        with Path(path).open("rb") as file:
            head = file.read(520)
    except (OSError, ValueError):
        return False  # whoever reads it next says why it cannot be read
    return _HDF5_SIGNATURE in (head[:8], head[512:])  # MATLAB puts a block of its own first
