"""Our own small JSON files, each of which states its format and version."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from netbrew.errors import NetbrewError
from netbrew.util import files

T = TypeVar("T")

_LIMIT = 256 << 20
_PLAIN_FAILURES = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)
_JSON_TYPES: dict[str, type | tuple[type, ...]] = {
    "str": str,
    "bool": bool,
    "int": int,
    "float": (int, float),
    "list": list,
    "dict": dict,
}


class NewerVersionError(NetbrewError):
    """A later release wrote the file, so it must be neither read nor overwritten."""


def record_text(kind: str, version: int, fields: Mapping[str, Any]) -> str:
    """A field on each line, however long its value."""
    whole = {"format": f"netbrew-{kind}", "version": version, **fields}
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in whole.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def write_record(path: files.StrPath, kind: str, version: int, fields: Mapping[str, Any]) -> None:
    files.write_bytes(path, record_text(kind, version, fields).encode())


def read_record(
    path: Path,
    kind: str,
    version: int,
    make: Callable[[dict[str, Any]], T],
    *,
    if_damaged: str = "Make it again.",
    limit: int = _LIMIT,
) -> T:
    """`make` turns the fields into an object, and may fail in any plain way on bad ones.

    It gets every version up to `version`, and finds which in `fields["version"]`.
    """
    content = files.read_bytes(path, limit)
    try:
        fields = json.loads(content)
        # The first runs, layouts and recovery files did not name their format.
        if fields.get("format", f"netbrew-{kind}") != f"netbrew-{kind}":
            raise ValueError("another format")
        if fields["version"] > version:
            raise NewerVersionError(
                f"This {kind} file is of version {fields['version']}, from a newer Netbrew. "
                "Upgrade Netbrew to read it.",
                file=path,
            )
        return make(fields)
    except _PLAIN_FAILURES as error:
        raise NetbrewError(
            f"This is not a {kind} file of Netbrew's, or it is damaged. {if_damaged}", file=path
        ) from error


def from_fields(kind: type[T], fields: Mapping[str, Any]) -> T:
    """A dataclass, with its plain fields' types checked. Unknown keys are skipped."""
    values = {}
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        if field.name in fields:
            value = values[field.name] = fields[field.name]
            declared = field.type.__name__ if isinstance(field.type, type) else str(field.type)
            if "|" not in declared and not isinstance(
                value, _JSON_TYPES.get(declared.partition("[")[0], object)
            ):
                raise TypeError(f'"{field.name}" cannot be {value!r:.40}')
    return kind(**values)
