"""What could be typed next, judged by the schema and the text before the cursor."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

from netbrew.layers.registry import layer_types, summary
from netbrew.proto.caffe_pb2 import NetParameter, SolverParameter
from netbrew.prototxt import schema, values
from netbrew.prototxt.source import Kind
from netbrew.prototxt.syntax import COMMENT, STRING

_STRUCTURE = re.compile(rf"{COMMENT}|{STRING}|\b(\w++)\s*+:?\s*+[{{<]|([}}>])")
_LAYER_START = re.compile(r"(?m)^layers?\s*:?\s*\{")
_VALUE = re.compile(r"""\b(\w+)\s*:\s*((?:["'][^"'#]*)|\w*)$""")
_NAME = re.compile(r"(?:^|[\s{<,;])([A-Za-z_]\w*|)$")
_TYPE = re.compile(r"""(?<!\w)type\s*:\s*["'](\w+)""")
_TOP = re.compile(r"""(?<!\w)(?:top|input)\s*:\s*["']([^"'\n]+)""")
_NEVER = ("blobs", "layers", "solver_type")


@dataclass(frozen=True)
class Suggestion:
    word: str
    insertion: str
    meaning: str = ""
    opens_block: bool = False


def suggest(before: str, kind: Kind) -> tuple[int, list[Suggestion]]:
    """How many of the last characters a suggestion replaces, and the suggestions."""
    line = before[before.rfind("\n") + 1 :][-400:]
    if "#" in re.sub(STRING, "", line):
        return 0, []
    message, block_text = _enclosing(before, kind)
    if message is None:
        return 0, []
    if found := _VALUE.search(line):
        typed, field = found[2], message.fields_by_name.get(found[1])
        options = _values(field, before) if field else []
    elif (found := _NAME.search(line)) and '"' not in re.sub(STRING, "", line):
        typed, options = found[1], _names(message, block_text)
    else:
        return 0, []
    part = typed.lstrip("\"'").lower()
    matching = [option for option in options if part in option.word.lower()]
    return len(typed), sorted(matching, key=lambda option: not option.word.lower().startswith(part))


def _enclosing(before: str, kind: Kind) -> tuple[Any, str]:
    """The message whose block is open (None for a fork's), and its text so far."""
    start = 0
    if kind == "net":  # from the last layer on, which is quick and forgives errors above it
        start = max((found.start() for found in _LAYER_START.finditer(before)), default=0)
    stack: list[tuple[Any, int]] = [
        ((NetParameter if kind == "net" else SolverParameter).DESCRIPTOR, 0)
    ]
    for found in _STRUCTURE.finditer(before, start):
        if found[1]:
            outer = stack[-1][0]
            field = outer and outer.fields_by_name.get(found[1])
            stack.append((field and field.message_type, found.end()))
        elif found[2] and len(stack) > 1:
            stack.pop()
    return stack[-1][0], before[stack[-1][1] :]


def _names(message: Any, block_text: str) -> list[Suggestion]:
    fields = [field for field in message.fields if field.name not in _NEVER]
    written = _TYPE.search(block_text) if message.name == "LayerParameter" else None
    if written and (kind := layer_types().get(written[1])):  # only the settings that it reads
        fields = [f for f in fields if f.name in kind.param_fields or not f.name.endswith("_param")]
    return [
        Suggestion(
            field.name,
            field.name + (" {" if field.message_type else ": "),
            schema.describe(field),
            field.message_type is not None,
        )
        for field in fields
    ]


def _values(field: Field, before: str) -> list[Suggestion]:
    words = dict(schema.choices(field))
    if field.type == Field.TYPE_BOOL:
        words = {"true": "", "false": ""}
    elif field.full_name == "caffe.LayerParameter.type":
        words = {name: summary(kind) for name, kind in layer_types().items()}
    elif field.name in ("bottom", "top"):  # the nearest first; a top may work in place
        finished = before[: before.rfind(":")]
        words = dict.fromkeys(reversed(_TOP.findall(finished)), "")
    is_text = field.type == Field.TYPE_STRING
    return [
        Suggestion(word, values.quote(word) if is_text else word, meaning)
        for word, meaning in words.items()
    ]


def meaning_at(before: str, name: str, kind: Kind) -> str:
    """What the field `name` means where it follows `before`."""
    message = _enclosing(before, kind)[0]
    field = message and message.fields_by_name.get(name)
    return schema.describe(field) if field else ""
