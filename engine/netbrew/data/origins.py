"""origins.json: the file or row that each sample of an imported data set came from."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from netbrew.data.source import Source, cached
from netbrew.errors import NetbrewError
from netbrew.util.records import read_record, write_record

ORIGINS_FILE = "origins.json"
_VERSION = 1


def write_origins(folder: Path, source: Path, parts: Mapping[str, Sequence[str]]) -> None:
    """`parts` has each stored sample's place in the source, under "train" and "test"."""
    fields = {"source": source.absolute().name, "parts": parts}
    write_record(folder / ORIGINS_FILE, "origins", _VERSION, fields)


def origin_of(source: Source, index: int) -> str:
    """Where the sample was before the import, or else where it is stored."""
    name, places = _recorded(source)
    return f"{places[index]} in {name}" if places and places[index] else source.describe(index)


def short_origin(source: Source, index: int) -> str:
    """Such as "cat12.jpg" or "line 52", for a caption."""
    places = _recorded(source)[1]
    place = places[index] if places and places[index] else source.describe(index)
    return re.split(r"[/\\]", re.split(r" \(line | of \S+_lmdb$", place)[0])[-1]


def _recorded(source: Source) -> tuple[str, list[str]]:
    path = source.path.parent / ORIGINS_FILE
    with suppress(NetbrewError):  # data that was not imported has no such file
        name, parts = cached([path], read_record, path, "origins", _VERSION, _from_fields)
        places = parts.get(source.path.stem.removesuffix("_lmdb"), [])
        if len(places) == source.count:
            return name, places
    return "", []


def _from_fields(fields: dict[str, Any]) -> tuple[str, dict[str, list[str]]]:
    return str(fields["source"]), {k: list(map(str, v)) for k, v in fields["parts"].items()}
