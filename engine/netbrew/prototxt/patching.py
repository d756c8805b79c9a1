"""The smallest changes of text that add, change or remove a field, in the file's own style."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from netbrew.prototxt import syntax
from netbrew.prototxt.syntax import Node

_NEWLINE = re.compile(r"\r\n|\r|\n")
_INDENT = re.compile(r"\{[ \t]*(?:#[^\r\n]*)?[\r\n]+([ \t]+)\w")
_SEPARATOR = re.compile(r"[ \t]*[,;]?[ \t]*")

# A field that is new to a block goes before these, so that blocks read in the customary order.
_HEAD = ("name", "type", "bottom", "top")


class Patch(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class NewField:
    """A field to write: a scalar as it is spelled, or a block of further fields."""

    name: str
    value: str | Sequence[NewField]


@dataclass(frozen=True)
class Style:
    newline: str = "\n"
    indent: str = "  "

    @classmethod
    def of(cls, text: str) -> Style:
        newline, indent = _NEWLINE.search(text), _INDENT.search(text)
        return cls(newline[0] if newline else "\n", indent[1] if indent else "  ")

    def adapt(self, text: str) -> str:
        """Text that is indented by two spaces a level, in this style."""
        lines = _NEWLINE.split(text)
        if Style.of(text).indent == "  ":
            depths = [(len(line) - len(line.lstrip(" "))) // 2 for line in lines]
            lines = [self.indent * n + line[2 * n :] for n, line in zip(depths, lines, strict=True)]
        return self.newline.join(lines)

    def field(self, entry: NewField, margin: str | None) -> str:
        """`margin` is the indentation of the field's line, or None to keep to one line."""
        value = self.value(entry.value, margin)
        return entry.name + (" " if value.startswith("{") else ": ") + value

    def value(self, value: str | Sequence[NewField], margin: str | None) -> str:
        if isinstance(value, str):
            return value
        if margin is None or all(entry.name == "dim" for entry in value):
            return " ".join(["{", *(self.field(entry, None) for entry in value), "}"])
        inner = margin + self.indent
        lines = ["{", *(inner + self.field(entry, inner) for entry in value), margin + "}"]
        return self.newline.join(lines)


def apply(text: str, patches: Iterable[Patch], offset: int = 0) -> str:
    """The patches must not overlap, and count from `offset`."""
    parts, position = [], 0
    for start, end, new in sorted(patches, key=lambda patch: patch[:2]):
        parts += [text[position : start + offset], new]
        position = end + offset
    return "".join([*parts, text[position:]])


def replace_value(text: str, node: Node, value: str | Sequence[NewField], style: Style) -> Patch:
    is_inline = not syntax.count_lines(text, node.start, node.end) and node.children is not None
    new = style.value(value, None if is_inline else syntax.indent_at(text, node.start))
    if not new.startswith("{") and ":" not in text[node.start : node.value_start]:
        return Patch(node.start + len(node.name), node.end, ": " + new)
    return Patch(node.value_start, node.end, new)


def insert(text: str, parent: Node, entry: NewField, style: Style) -> Patch:
    children = parent.children or []
    same = parent.named(entry.name)
    if same and same[-1].listed:
        return Patch(same[-1].end, same[-1].end, ", " + style.value(entry.value, None))
    before = same or _predecessors(parent, entry)
    if before:
        return insert_after(text, before[-1], entry, style)
    if children:
        first = children[0]
        if not syntax.starts_line(text, first.start):
            return Patch(first.start, first.start, style.field(entry, None) + " ")
        margin = syntax.indent_at(text, first.start)
        return Patch(first.start, first.start, style.field(entry, margin) + style.newline + margin)
    if not parent.name:  # an empty file
        lead = style.newline if text and text[-1] not in "\r\n" else ""
        return Patch(len(text), len(text), lead + style.field(entry, "") + style.newline)
    if not syntax.count_lines(text, parent.value_start, parent.end):
        return Patch(parent.value_start + 1, parent.end - 1, f" {style.field(entry, None)} ")
    margin = syntax.indent_at(text, parent.start) + style.indent
    at = syntax.line_end(text, parent.value_start)
    return Patch(at, at, style.newline + margin + style.field(entry, margin))


def insert_after(text: str, node: Node, entry: NewField, style: Style) -> Patch:
    start, end = _with_separator(text, node.listed or node)
    if not syntax.starts_line(text, start):
        return Patch(end, end, " " + style.field(entry, None))
    margin = syntax.indent_at(text, start)
    at = syntax.line_end(text, end) if _ends_line(text, end) else end
    return Patch(at, at, style.newline + margin + style.field(entry, margin))


def _predecessors(parent: Node, entry: NewField) -> list[Node]:
    children = parent.children or []
    if parent.name in ("layer", "layers") or not parent.name:
        if entry.name == "name" or (parent.name and entry.name in _HEAD):
            earlier = _HEAD[: _HEAD.index(entry.name)]
            tops = parent.named("top") if entry.name == "bottom" else []
            stop = children.index(tops[0]) if tops else None
            return [child for child in children[:stop] if child.name in earlier]
        layers = [n for n, child in enumerate(children) if child.name in ("layer", "layers")]
        return children[: layers[0]] if layers and not parent.name else children
    if isinstance(entry.value, str):  # scalars before blocks such as fillers
        return [child for child in children if child.children is None] or children
    return children


def remove(text: str, parent: Node, node: Node) -> Patch:
    """Takes the field's line with it, unless a comment or another field is there."""
    if node.listed:
        items = [child for child in parent.children or [] if child.listed is node.listed]
        position = items.index(node)
        if position:
            return Patch(items[position - 1].end, node.end, "")
        if len(items) > 1:
            return Patch(node.value_start, items[1].value_start, "")
    start, end = _with_separator(text, node.listed or node)
    if not syntax.starts_line(text, start):
        return Patch(len(text[:start].rstrip(" \t")), end, "")
    stop = syntax.line_end(text, end)
    if text[end:stop].strip():
        return Patch(start, stop - len(text[end:stop].lstrip(" \t")), "")
    return Patch(syntax.line_start(text, start), after_line(text, stop), "")


def after_line(text: str, offset: int) -> int:
    """Where the next line starts."""
    found = _NEWLINE.search(text, offset)
    return found.end() if found else len(text)


def with_comments(text: str, node: Node, offset: int) -> tuple[int, int]:
    """A block's whole lines, with the comment lines that stand directly above it."""
    start, end = (at + offset for at in _with_separator(text, node, offset))
    if syntax.starts_line(text, start):
        own = start = syntax.line_start(text, start)
        while start > offset:
            above = syntax.line_start(text, start - (2 if text.endswith("\r\n", 0, start) else 1))
            if not text[above:start].lstrip().startswith("#"):
                break
            start = above
        if start == 0:
            start = own  # that is the file's heading
        if _ends_line(text, end):
            end = after_line(text, end)
    return start, end


def _with_separator(text: str, node: Node, offset: int = 0) -> tuple[int, int]:
    found = _SEPARATOR.match(text, node.end + offset)
    return node.start, node.end + (len(found[0].rstrip()) if found else 0)


def _ends_line(text: str, offset: int) -> bool:
    return text[offset : syntax.line_end(text, offset)].lstrip()[:1] in ("", "#")
