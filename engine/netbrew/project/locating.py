"""Finds a net's missing data files again, in a folder that the user points to."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

from netbrew.data.moved import locate_data
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.file_fields import NamedFile, files_named

_DEPTH = 3


def missing_paths(net: NetDefinition) -> list[NamedFile]:
    return [each for each in files_named(net) if locate_data(each.written, net.folder) is None]


def find_again(
    missing: list[NamedFile], folder: Path, check_in: Callable[[], object]
) -> dict[NamedFile, Path]:
    """By name, in and just below `folder`, or beside it if it is one of them."""
    found: dict[NamedFile, Path] = {}
    names = {each: PureWindowsPath(each.written).name for each in missing}
    for parent, folders, files in os.walk(folder):
        check_in()
        places = [Path(parent, name) for name in {*folders, *files} & {*names.values()}]
        for each, name in names.items():
            if place := next((place for place in places if place.name == name), None):
                found.setdefault(each, place)
        if len(Path(parent).relative_to(folder).parts) >= _DEPTH or len(found) == len(missing):
            folders.clear()
    if folder.name in names.values():
        beside = {each: folder.parent / name for each, name in names.items()}
        found |= {each: place for each, place in beside.items() if place.exists()}
    return found
