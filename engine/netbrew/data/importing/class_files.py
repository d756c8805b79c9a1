"""The files in which labelling tools keep the names of classes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from netbrew.data import text_files
from netbrew.data.annotated import is_label_map, read_label_map
from netbrew.data.importing.folders import listing
from netbrew.errors import NetbrewError
from netbrew.util.text import read_text

_NAMES = re.compile(
    r"_?(labels?|class(es)?|names|obj)([-_ ]?(names?|dict|colou?rs|map|list))?\.(txt|csv)"
    r"|.*\.(names|labels)",
    re.IGNORECASE,
)
_COLOUR = re.compile(r"(?<![\w.])(\d{1,3})[,;\s]+(\d{1,3})[,;\s]+(\d{1,3})(?![\w.])")
_NUMBERED = re.compile(r"(\d{1,5})[\s,;:]+(\S.*)")
_MOST_CLASSES = 100_000


def is_class_file(name: str) -> bool:
    return bool(_NAMES.fullmatch(name))


def class_names_in(folders: Iterable[Path]) -> list[str]:
    """By number, from the first file that has any."""
    for path in _files_in(folders):
        names = []
        if is_class_file(path.name) and not _colours(path):
            names = _listed_names(path)
        elif path.suffix.lower() in (".yaml", ".yml"):
            names = _yolo_names(path)
        elif is_label_map(path):
            names = read_label_map(path)
        if names:
            return names
    return []


def colour_names_in(folders: Iterable[Path]) -> dict[int, str]:
    """By 0xRRGGBB, from lines with a name and its red, green and blue."""
    tables = (_colours(path) for path in _files_in(folders) if is_class_file(path.name))
    return next(filter(None, tables), {})


def _files_in(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in dict.fromkeys(folders):
        yield from (folder / name for name in sorted(listing(folder)[1]))


def _colours(path: Path) -> dict[int, str]:
    found = {}
    for line in text_files.lines(path):
        if (match := _COLOUR.search(line)) and max(map(int, match.groups())) <= 255:
            name = f"{line[: match.start()]} {line[match.end() :]}".strip(' \t\n,;:"()')
            found[int.from_bytes(bytes(map(int, match.groups())))] = name
    return found


def _listed_names(path: Path) -> list[str]:
    names = text_files.read_class_names(path)
    numbered = [match for name in names if (match := _NUMBERED.fullmatch(name))]
    has_header = len(numbered) == len(names) - 1 and not _NUMBERED.fullmatch(names[0])
    if len(numbered) == len(names) or (has_header and path.suffix.lower() == ".csv"):
        return _by_number({int(match[1]): match[2] for match in numbered if int(match[1]) != 255})
    return [name for name in names if name != "__ignore__"]


def _yolo_names(path: Path) -> list[str]:
    import yaml

    try:
        settings = yaml.load(read_text(path)[0], yaml.BaseLoader)  # so that "no" stays a name
    except (yaml.YAMLError, RecursionError) as error:
        line = getattr(getattr(error, "problem_mark", None), "line", None)
        message = "This is not valid YAML, so the classes' names cannot be read. Correct it."
        raise NetbrewError(message, file=path, line=line and line + 1) from error
    names = settings.get("names") if isinstance(settings, dict) else None
    if isinstance(names, list):
        names = dict(enumerate(names))
    with suppress(ValueError, AttributeError):
        if names and all(isinstance(name, str) for name in names.values()):
            return _by_number({int(number): name for number, name in names.items()})
    return []


def _by_number(names: dict[int, str]) -> list[str]:
    count = min(max(names, default=-1) + 1, _MOST_CLASSES)
    return [names.get(number, str(number)) for number in range(count)]
