"""Finds a net's missing data files again, in a folder that the user points to."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from netbrew.prototxt.definition import NetDefinition
from netbrew.util.files import locate

_FIELDS = (
    ("data_param", "source"),
    ("image_data_param", "source"),
    ("image_data_param", "root_folder"),
    ("hdf5_data_param", "source"),
    ("transform_param", "mean_file"),
)
_DEPTH = 3


@dataclass(frozen=True)
class Missing:
    layer_index: int
    field: str
    written: str


def missing_paths(net: NetDefinition) -> list[Missing]:
    return [
        Missing(layer.index, f"{block}.{name}", written)
        for layer in net.layers
        for block, name in _FIELDS
        if layer.index is not None
        and (written := getattr(getattr(layer.param, block), name))
        and locate(written, net.folder) is None
    ]


def find_again(
    missing: list[Missing], folder: Path, check_in: Callable[[], object]
) -> dict[Missing, Path]:
    """By name, in and just below `folder`, or beside it if it is one of them."""
    found: dict[Missing, Path] = {}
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
