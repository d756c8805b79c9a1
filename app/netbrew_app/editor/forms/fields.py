"""Turns the fields of a message into the items of a form, and what is typed into edits."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

from netbrew.errors import NetbrewError, Problem
from netbrew.proto.caffe_pb2 import FillerParameter
from netbrew.prototxt import paths, schema, values
from netbrew.prototxt.document import Document
from netbrew.prototxt.file_fields import Holds, holds
from netbrew.util.wording import parse_number, parse_whole_number, split_values
from netbrew_app.editor.fixes import SEVERITY_ORDER
from netbrew_app.editor.forms.item import FormItem
from netbrew_app.shell.workspace import Workspace

UNSET = "(not set)"
MOST_ITEMS = 32  # of one repeated field; the text has the rest

_LIST_DEFAULTS = {"pad": "0", "stride": "1", "dilation": "1", "offset": "0"}
_RARE_IN_FILLERS = ("sparse", "variance_norm")


@dataclass(frozen=True)
class Fields:
    """A layer, the net's own fields, or the solver, as they are at one moment."""

    workspace: Workspace
    document: Document
    index: int | None
    message: Any
    problems: Sequence[Problem]
    gesture: Callable[[], Hashable]  # edits with the same answer are one undo step

    def get(self, path: str) -> Any:
        """None if the file does not give it."""
        return value_in(self.message, path)

    def set(self, path: str, value: object) -> None:
        verb = "Clear" if value is None else "Set"
        with self.workspace.edit(f"{verb} {path.rpartition('.')[2]}", self.gesture()):
            self.document.set_field(self.index, path, value)

    def spec(self, path: str) -> Field:
        found = schema.field_at(self.message.DESCRIPTOR, path)
        assert found is not None, path
        return found

    def severity(self, path: str) -> str:
        found = [
            problem.severity
            for problem in self.problems
            if problem.field and (problem.field == path or problem.field.startswith(path + "["))
        ]
        return min(found, key=SEVERITY_ORDER.__getitem__, default="")

    def foreign_at_top(self) -> list[str]:
        """The names of the net's or solver's own fields that Caffe does not have."""
        names = (node.name for node in self.document.scope(None).node.children or ())
        known = self.message.DESCRIPTOR.fields_by_name
        return [name for name in dict.fromkeys(names) if name not in known]

    def all_items(self, fields: Iterable[str]) -> list[FormItem]:
        return [item for path in fields for item in self.items(path)]

    def items(self, path: str, label: str = "", depth: int = 0) -> Iterator[FormItem]:
        """The rows for one field: several for a block or a list of blocks."""
        spec, label = self.spec(path), label or path.rpartition(".")[2]
        is_whole_list = spec.is_repeated and not path.endswith("]")
        kind = spec.message_type.name if spec.message_type else ""
        if is_whole_list and (kind or spec.type == Field.TYPE_STRING):
            yield from self._list(path, label, depth)
        elif kind == "BlobShape":
            row = self.item(f"{path}.dim", label, depth)
            yield replace(row, tip=_tip(path, spec, ""), default="such as 1 × 3 × 32 × 32")
        elif kind == "FillerParameter":
            yield from self._filler(path, label, depth)
        elif spec.message_type is not None:
            reset = partial(self.set, path, None) if self.get(path) is not None else None
            yield FormItem(path, "label", label, tip=_tip(path, spec, ""), depth=depth, reset=reset)
            for inner in spec.message_type.fields:
                yield from self.items(f"{path}.{inner.name}", depth=depth + 1)
        else:
            yield self.item(path, label, depth)

    def item(self, path: str, label: str = "", depth: int = 0) -> FormItem:
        """The row for a plain value, or for a list of numbers."""
        spec, value = self.spec(path), self.get(path)
        default = _shown(spec.default_value, spec) if spec.has_default_value else ""
        if spec.is_repeated:
            default = _LIST_DEFAULTS.get(spec.name, "")
        text = "" if value is None else _shown(value, spec)
        item = FormItem(
            path,
            "text",
            label or spec.name,
            text,
            partial(self._commit, path),
            default,
            tip=_tip(path, spec, default),
            depth=depth,
            is_changed=value is not None and text != default,
            reset=None if value is None else partial(self.set, path, None),
            severity=self.severity(path),
        )
        choices = dict(schema.choices(spec))
        if spec.type == Field.TYPE_BOOL and not spec.is_repeated:
            if default:
                return replace(item, kind="check", value=text or default)
            choices = {"true": "", "false": ""}
        if choices:
            choices = choices if default else {UNSET: "", **choices}
            return replace(item, kind="choice", value=text or default or UNSET, choices=choices)
        if (held := holds(path)) not in (None, Holds.OUTPUT):
            return replace(item, browse="file" if held is Holds.FILE else "folder")
        return item

    def rare_filler_items(self, fields: Iterable[str]) -> Iterator[FormItem]:
        """The rows that `items` leaves out of the fillers among these fields."""
        for path in fields:
            if isinstance(filler := self.get(path), FillerParameter):
                for name in schema.FILLER_FIELDS.get(filler.type, ()):
                    if name in _RARE_IN_FILLERS and self.get(f"{path}.{name}") is None:
                        yield self.item(f"{path}.{name}")

    def _list(self, path: str, label: str, depth: int) -> Iterator[FormItem]:
        spec, count = self.spec(path), len(self.get(path) or ())
        blank: object = {} if spec.message_type else ""
        yield FormItem(
            path,
            "label",
            label,
            tip=_tip(path, spec, ""),
            depth=depth,
            add=partial(self.set, f"{path}[{count}]", blank),
            severity=self.severity(path) if not count else "",
        )
        for position in range(min(count, MOST_ITEMS)):
            each = f"{path}[{position}]"
            first, *rest = self.items(each, f"{spec.name}[{position}]", depth + 1)
            yield replace(first, reset=partial(self.set, each, None), removes=True)
            yield from rest

    def _filler(self, path: str, label: str, depth: int) -> Iterator[FormItem]:
        filler, row = self.get(path), self.item(f"{path}.type", label, depth)
        row = replace(row, tip=_tip(path, self.spec(path), ""))
        row = replace(row, severity=row.severity or self.severity(path))
        if filler is None:  # what a missing filler means depends on the layer
            yield replace(row, value=UNSET, choices={UNSET: "", **row.choices})
            return
        yield replace(row, reset=partial(self.set, path, None))
        used = schema.FILLER_FIELDS.get(filler.type, ())
        for spec in filler.DESCRIPTOR.fields[1:]:
            is_usual = spec.name in used and spec.name not in _RARE_IN_FILLERS
            if is_usual or filler.HasField(spec.name):
                yield self.item(f"{path}.{spec.name}", depth=depth + 1)

    def _commit(self, path: str, text: str) -> None:
        spec = self.spec(path)
        if text == UNSET or not text.strip():
            is_entry = path.endswith("]")  # which must keep its place
            self.set(path, "" if is_entry else None)
        elif spec.type == Field.TYPE_STRING:
            self.set(path, text)
        elif spec.is_repeated:
            self.set(path, [_number(word, spec) for word in _words(text, spec)])
        else:
            self.set(path, _number(text.strip(), spec))


def value_in(message: Any, path: str) -> Any:
    """None if the file does not give it."""
    found = message
    for name, position in paths.split(path):
        if found.DESCRIPTOR.fields_by_name[name].is_repeated:
            items = getattr(found, name)
            if len(items) <= (position or 0):
                return None
            found = list(items) if position is None else items[position]
        elif found.HasField(name):
            found = getattr(found, name)
        else:
            return None
    return found


def _shown(value: Any, spec: Field) -> str:
    if isinstance(value, list):
        return (" × " if spec.name == "dim" else ", ").join(_shown(v, spec) for v in value)
    if spec.enum_type is not None:
        return str(spec.enum_type.values_by_number[value].name)
    if isinstance(value, bool):
        return str(value).lower()
    return values.format_float(value) if isinstance(value, float) else str(value)


def _tip(path: str, spec: Field, default: str) -> str:
    return "\n".join(filter(None, [path, schema.describe(spec), default and f"Default: {default}"]))


def _words(text: str, spec: Field) -> list[str]:
    is_whole = spec.type not in values.FLOAT_TYPES
    return split_values(re.sub("[×x*]", " ", text) if is_whole else text, whole=is_whole)


def _number(word: str, spec: Field) -> object:
    """Takes what people type and prototxt would not: 10,000, 1e4, 0,5, 1/255, 007."""
    if re.search("[0-9]", word) and spec.enum_type is None and "x" not in word:
        is_float = spec.type in values.FLOAT_TYPES
        word = repr(parse_number(word.removesuffix("f")) if is_float else parse_whole_number(word))
    try:
        return values.parse_word(word, spec)
    except values.BadValue as bad:
        if bad.meant is None:
            raise NetbrewError(str(bad)) from None
        return bad.meant


def parse_sizes(text: str, example: str) -> tuple[int, ...]:
    words = split_values(re.sub("[×x*]", " ", text), whole=True)
    if not 0 < len(words) <= 8 or not all(re.fullmatch(r"[1-9][0-9]{0,8}", w) for w in words):
        raise NetbrewError(f"Give whole sizes above 0, such as {example}.")
    return tuple(map(int, words))
