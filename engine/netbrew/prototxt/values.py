"""Scalars, from their spelling in a file to Python and back."""

from __future__ import annotations

import difflib
import math
import numbers
import re
import struct
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from google.protobuf import text_encoding, text_format
from google.protobuf.descriptor import FieldDescriptor as Field

from netbrew.prototxt.file_fields import FIELD_NAMES
from netbrew.prototxt.syntax import CURLY_QUOTES, Node, shorten

INTEGER_RANGES = {
    Field.TYPE_INT32: range(-(2**31), 2**31),
    Field.TYPE_UINT32: range(2**32),
    Field.TYPE_INT64: range(-(2**63), 2**63),
}
FLOAT_TYPES = (Field.TYPE_FLOAT, Field.TYPE_DOUBLE)

_PATH_ESCAPES = re.compile(r"""(?:[^\\]|\\[\\"']|\\[23][0-7][0-7])*""")
_ESCAPED = {ord(c): text_encoding.CEscape(c.encode(), False) for c in map(chr, range(32))}
_ESCAPED |= {ord('"'): '\\"', ord("\\"): "\\\\"}


@dataclass(frozen=True)
class Raw:
    """A value to write exactly as given: a fork's enum, say, or a whole `{ ... }` block."""

    text: str


class BadValue(ValueError):
    """`meant` is the value that was clearly intended, if there is one."""

    def __init__(self, message: str, meant: object = None) -> None:
        super().__init__(message)
        self.meant = meant


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice of which `word` looks like a slip of the fingers."""
    by_lower = {choice.lower(): choice for choice in choices}
    found = difflib.get_close_matches(word[:80].lower(), by_lower, 1, 0.8)
    return by_lower[found[0]] if found else None


def has_curly_quotes(node: Node) -> bool:
    return any(piece[0] in CURLY_QUOTES or piece[-1] in CURLY_QUOTES for piece in node.pieces)


def has_bare_backslashes(node: Node) -> bool:
    """Whether this is a Windows path, typed as it is and not escaped."""
    if node.name not in FIELD_NAMES or not any("\\" in piece for piece in node.pieces):
        return False
    body = "".join(piece[1:-1] for piece in node.pieces)
    return not _PATH_ESCAPES.fullmatch(body) or _unescape(body) is None


def text_of(node: Node) -> str:
    """A scalar without its quotes and escapes."""
    if not node.is_quoted:
        return "".join(node.pieces)
    body = "".join(piece[1:-1] for piece in node.pieces)
    if "\\" not in body or has_bare_backslashes(node):
        return body
    return _unescape(body) or body


def _unescape(body: str) -> str | None:
    if re.search(r"""\\[^abfnrtv\\'"0-7xuU]|\\[4-7][0-7]{2}""", body.replace("\\\\", "")):
        return None
    try:
        return text_encoding.CUnescape(body).decode("utf-8")
    except ValueError:
        return None


def read_scalar(node: Node, field: Field) -> Any:
    text = text_of(node)
    if field.type in (Field.TYPE_STRING, Field.TYPE_BYTES):
        if not node.is_quoted:
            raise BadValue(f'{field.name} is text, so write it in quotes: "{shorten(text)}".', text)
        return text.encode("utf-8", "replace").decode()  # drops lone surrogates
    value = parse_word(text, field)
    if node.is_quoted:
        raise BadValue(f"{field.name} takes no quotes. Write it as {shorten(text)}.", value)
    return value


def parse_word(word: str, field: Field) -> Any:
    """A number, a truth value or the name of an enum's value."""
    word = re.sub(r"^-\s+", "-", word)
    if field.enum_type is not None:
        return _parse_enum(word, field)
    if field.type == Field.TYPE_BOOL:
        with suppress(ValueError):
            return text_format.ParseBool(word)
        meant = {"true": True, "yes": True, "false": False, "no": False}.get(word.lower())
        raise BadValue(f"{field.name} must be true or false, not {_shown(word)}.", meant)
    number = None
    if "_" not in word and word.isascii() and len(word) < 400:
        if field.type in INTEGER_RANGES:
            with suppress(ValueError):
                return _in_range(text_format.ParseInteger(word, True, True), field, word)
        with suppress(ValueError):
            number = text_format.ParseFloat(word)
    if field.type in FLOAT_TYPES:
        if number is None:
            raise BadValue(f"{field.name} must be a number such as 0.01, not {_shown(word)}.")
        return number
    if number is None or not number.is_integer():
        raise BadValue(f"{field.name} must be a whole number, not {_shown(word)}.")
    allowed = INTEGER_RANGES[field.type]
    if int(number) not in allowed:
        raise BadValue(
            f"{field.name} must be from {allowed[0]:,} to {allowed[-1]:,}, not {_shown(word)}."
        )
    raise BadValue(f"{field.name} is a whole number. Write it as {int(number)}.", int(number))


def _in_range(number: int, field: Field, word: str) -> int:
    if number not in INTEGER_RANGES[field.type]:
        raise ValueError(word)
    return number


def _parse_enum(word: str, field: Field) -> str:
    assert field.enum_type is not None
    names = field.enum_type.values_by_name
    if word in names:
        return word
    if re.fullmatch(r"[0-9]{1,4}", word) and int(word) in field.enum_type.values_by_number:
        return str(field.enum_type.values_by_number[int(word)].name)
    meant = closest(word, names) or next((n for n in names if word.upper().startswith(n)), None)
    raise BadValue(f"{field.name} must be one of {', '.join(names)}, not {_shown(word)}.", meant)


def _shown(word: str) -> str:
    return f'"{shorten(word)}"'


def format_float(number: float) -> str:
    """The shortest spelling of the same float32, so that 0.01 does not read 0.00999999978."""
    if not math.isfinite(number) or abs(number) > 3.4e38:
        return repr(number)
    bits = struct.pack("f", number)
    for digits in range(1, 10):
        short = float(f"{number:.{digits}g}")
        if abs(short) <= 3.4e38 and struct.pack("f", short) == bits:
            return repr(short).removesuffix(".0")
    return repr(number)


def quote(text: str) -> str:
    return '"' + text.translate(_ESCAPED) + '"'


def format_scalar(value: object, field: Field | None) -> str:
    """How to write `value` in `field`, which is None for a fork's. Numbers may come as text."""
    if isinstance(value, Raw):
        return value.text
    if hasattr(value, "__fspath__"):
        value = str(value.__fspath__()).replace("\\", "/")
    elif getattr(value, "shape", None) == () and hasattr(value, "item"):  # a NumPy scalar
        value = value.item()
    if isinstance(value, str):
        if field is None or field.type in (Field.TYPE_STRING, Field.TYPE_BYTES):
            return quote(value)
        word = value.strip()
    elif isinstance(value, bool):
        word = str(value).lower()
    elif isinstance(value, numbers.Integral):
        word = str(value)
    elif isinstance(value, numbers.Real):
        number = float(value)
        is_count = field is not None and field.type in INTEGER_RANGES and number.is_integer()
        word = str(int(number)) if is_count else format_float(number)
    else:
        raise BadValue(f"A {type(value).__name__} cannot be written here. Give one plain value.")
    if field is None:
        return word
    if field.type in (Field.TYPE_STRING, Field.TYPE_BYTES):
        raise BadValue(f"{field.name} must be text, not {shorten(word)}.")
    parsed = parse_word(word, field)
    if isinstance(parsed, bool):
        return str(parsed).lower()
    return format_float(parsed) if isinstance(parsed, float) else str(parsed)
