"""Finds bundled and imported data that a net names by its full path on another computer."""

from __future__ import annotations

import os
from pathlib import Path, PureWindowsPath

from netbrew.data.samples import SAMPLES, ensure_sample
from netbrew.data.writing import IMPORT_RECORD_FILE
from netbrew.util import home
from netbrew.util.files import locate


def locate_data(name: str, folder: Path | None) -> Path | None:
    """`locate`, for a data source or a mean file."""
    return locate(name_here(name, folder), folder)


def name_here(name: str, folder: Path | None) -> str:
    """`name` itself, unless it is gone and the same data set is in the project or ships with us."""
    written = PureWindowsPath(name)  # which takes either slash
    if not written.anchor or len(written.parts) < 3 or os.path.exists(name):  # noqa: PTH110
        return name
    data_set, part = written.parts[-2:]
    is_from_home = written.parts[-3] == home.data_folder().name
    near = locate(f"{data_set}/{part}", folder) if folder else None
    if near and (is_from_home or is_imported(near)):
        return str(near)
    if is_from_home:
        place = ensure_sample(data_set) if data_set in SAMPLES else home.data_folder() / data_set
        if (place / part).exists():
            return str(place / part)
    return name


def is_imported(part: Path) -> bool:
    """Whether it lies in a data set of our own making, and not just beside another tool's file."""
    try:
        with (part.parent / IMPORT_RECORD_FILE).open("rb") as file:
            return b'"netbrew-dataset"' in file.read(200)
    except OSError:
        return False
