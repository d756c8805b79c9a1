"""A project's page of instructions, in Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from netbrew.util import files
from netbrew.util.text import read_text

INSTRUCTIONS_FILE = "INSTRUCTIONS.md"
_LONGEST = 200_000  # bytes
_HINTS_OFF = re.compile(r"<!--\s*hints\s*:\s*off\s*-->\s*", re.IGNORECASE)


def read_instructions(folder: Path) -> str:
    """Empty if it has none."""
    found = (
        p for p in folder.glob("[iI]*.[mM][dD]") if p.name.lower() == INSTRUCTIONS_FILE.lower()
    )
    if (path := next(found, None)) is None:
        return ""
    files.read_bytes(path, _LONGEST)
    return read_text(path)[0]


def shows_hints(instructions: str) -> bool:
    """A teacher switches off the warnings and diagnoses that would give an exercise away."""
    return not _HINTS_OFF.search(instructions)


def page_of(instructions: str) -> str:
    return _HINTS_OFF.sub("", instructions)


def with_hints(page: str, shown: bool) -> str:
    return page if shown else f"<!-- hints: off -->\n{page}"


def pictures_in(instructions: str, folder: Path) -> Iterator[Path]:
    """Those that it shows and that lie within the folder, relative to that."""
    for name in re.findall(r"!\[[^\]\n]*\]\(([^)\s]+)", instructions):
        if (folder / name).resolve().is_relative_to(folder.resolve()) and (folder / name).is_file():
            yield (folder / name).resolve().relative_to(folder.resolve())
