"""Our own small JSON files, each of which states its format and version."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from netbrew.errors import NetbrewError
from netbrew.util import files

T = TypeVar("T")

_LIMIT = 256 << 20


def record_text(kind: str, version: int, fields: Mapping[str, Any]) -> str:
    """A field on each line, however long its value."""
    whole = {"format": f"netbrew-{kind}", "version": version, **fields}
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in whole.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def read_record(path: Path, kind: str, version: int, make: Callable[[dict[str, Any]], T]) -> T:
    """`make` turns the fields into an object, and may fail in any plain way on bad ones."""
    content = files.read_bytes(path, _LIMIT)
    try:
        fields = json.loads(content)
        if fields["format"] != f"netbrew-{kind}":
            raise ValueError("another format")
        if fields["version"] > version:
            raise NetbrewError(
                f"This {kind} file is of version {fields['version']}, from a newer Netbrew. "
                "Upgrade Netbrew to read it.",
                file=path,
            )
        return make(fields)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise NetbrewError(
            f"This is not a {kind} file of Netbrew's, or it is damaged. Make it again.", file=path
        ) from error
