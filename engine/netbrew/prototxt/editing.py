"""Turns "set this field to that value" into patches, checking both against the schema."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import Message

from netbrew.prototxt import legacy, patching, paths, values
from netbrew.prototxt.binding import Rename
from netbrew.prototxt.patching import NewField, Patch, Style
from netbrew.prototxt.paths import PathStep
from netbrew.prototxt.source import Scope
from netbrew.prototxt.syntax import Node
from netbrew.prototxt.values import BadValue, Raw


def next_patch(
    scope: Scope, schema: Descriptor, steps: list[PathStep], value: object, style: Style
) -> Patch:
    """The patch that writes one value, with any blocks around it that are missing."""
    text, trail = scope.text, paths.follow(scope.node, steps)
    if isinstance(value, Rename):
        node = [scope.node, *trail][-1]
        if len(trail) < len(steps):
            raise BadValue(f'There is no field "{steps[-1].name}" to rename.')
        return Patch(node.start, node.start + len(node.name), value.name)
    specs = specs_along(schema, steps, len(steps) if isinstance(value, Raw) else len(trail))
    if len(trail) == len(steps):
        node = trail[-1]
        if specs[-1] is None and isinstance(value, str) and node.pieces and not node.is_quoted:
            value = Raw(value) if value.isidentifier() else value  # a fork's enum
        return patching.replace_value(text, node, _spelling(value, specs[-1]), style)
    parent = [scope.node, *trail][-1]
    if parent.children is None:
        raise BadValue(f"{parent.name} holds a plain value in this file, not a block. Remove it.")
    missing = list(zip(steps, specs, strict=True))[len(trail) :]
    entries = _entries(missing, value, len(parent.named(missing[0][0].name)))
    patches = [patching.insert(text, parent, entry, style) for entry in entries]
    return Patch(patches[0].start, patches[0].end, "".join(patch.text for patch in patches))


def _entries(
    missing: list[tuple[PathStep, Field | None]], value: object, present: int
) -> list[NewField]:
    (name, position), spec = missing[0]
    gap = (position or 0) - present
    filler: str | list[NewField] | None = [] if spec and spec.message_type else None
    if name in ("blobs_lr", "weight_decay"):
        filler = "1"
    if gap > 0 and (filler is None or gap > 64):
        raise BadValue(f"{name} has {present} values, so {name}[{position}] cannot be set yet.")
    inner = _entries(missing[1:], value, 0) if missing[1:] else _spelling(value, spec)
    return [*[NewField(name, filler or [])] * gap, NewField(name, inner)]


def specs_along(schema: Descriptor, steps: list[PathStep], trusted: int) -> list[Field | None]:
    """None stands for a fork's field, which must start within the first `trusted` steps."""
    specs: list[Field | None] = []
    inside: Any = schema
    for number, (name, position) in enumerate(steps):
        spec = inside.fields_by_name.get(name) if inside else None
        if spec is None and specs and specs[-1] is not None and inside is None:
            raise BadValue(f"{steps[number - 1].name} is a plain value, and has no fields.")
        if spec is None and inside and number >= trusted:
            meant = values.closest(name, inside.fields_by_name)
            advice = f'Did you mean "{meant}"?' if meant else "Check its path."
            if inside.name == "V1LayerParameter" and not meant:
                advice = "If it is a newer field, upgrade the net first."
            raise BadValue(f'There is no field "{name}" in {inside.name}. {advice}')
        if spec is not None and position and not spec.is_repeated and number >= trusted:
            raise BadValue(f"{name} takes one value, so it has no [{position}].")
        specs.append(spec)
        inside = spec.message_type if spec else None
    return specs


def value_at(message: Any, steps: list[PathStep]) -> Any:
    """In plain Python: a list for a repeated field, a dict for a block, a name for an enum."""
    specs = specs_along(message.DESCRIPTOR, steps, 0)
    found = message
    for number, (name, position) in enumerate(steps):
        spec, found = specs[number], getattr(found, name)
        assert spec is not None
        if spec.is_repeated and (position is not None or number + 1 < len(steps)):
            if (position or 0) >= len(found):
                raise BadValue(f"{name} has {len(found)} values, so there is no [{position or 0}].")
            found = found[position or 0]
    return _plain(found, specs[-1])


def _plain(value: Any, spec: Any) -> Any:
    if isinstance(value, Message):
        return {field.name: _plain(item, field) for field, item in value.ListFields()}
    if is_list(value):
        return [_plain(item, spec) for item in value]
    if spec.enum_type is not None:
        return spec.enum_type.values_by_number[value].name
    return float(values.format_float(value)) if spec.type == Field.TYPE_FLOAT else value


def is_list(value: object) -> bool:
    is_single = isinstance(value, str | bytes | Mapping) or getattr(value, "shape", None) == ()
    return isinstance(value, Iterable) and not is_single


def _spelling(value: object, spec: Field | None) -> str | list[NewField]:
    is_block = isinstance(value, Message | Mapping)
    if spec is not None and is_block != bool(spec.message_type) and not isinstance(value, Raw):
        wanted = "a block: name a field in it, or give a dict" if spec.message_type else "one value"
        raise BadValue(f"{spec.name} is {wanted}.")
    if isinstance(value, Message):
        value = {field.name: item for field, item in value.ListFields()}
    if not isinstance(value, Mapping):
        return values.format_scalar(value, spec)
    entries = []
    for name, inner in value.items():
        steps = paths.split(name)
        if steps != [PathStep(name)]:
            raise BadValue(f'"{name}" is a path. The keys of a dict are plain field names.')
        inside: Any = spec and spec.message_type
        child = specs_along(inside, steps, isinstance(inner, Raw))[0] if inside else None
        entries += [
            NewField(name, _spelling(v, child)) for v in (inner if is_list(inner) else [inner])
        ]
    return entries


def in_old_words(
    block: Node, wanted: list[PathStep], written: list[PathStep], value: object
) -> object:
    """The value as the older field, which `written` leads to, spells it."""
    if isinstance(value, Raw | Rename) or not written:
        return value
    if written[-1].name == "ceil_mode":
        return value if written == wanted else value in ("CEIL", 0)
    if written == [PathStep("solver_type")] and written != wanted:
        return str(value).upper()
    if block.name == "layers" and written == [PathStep("type")] and isinstance(value, str):
        return next((old for old, new in legacy.V1_TYPES.items() if new == value), value)
    return value
