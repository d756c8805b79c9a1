"""Cuts a file into pieces that end with a top-level block, and reads each piece on its own.

A piece that an edit did not touch is not read again, and a mistake stays inside its piece.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from netbrew.proto.caffe_pb2 import LayerParameter, NetParameter, V1LayerParameter
from netbrew.prototxt import legacy, syntax, values
from netbrew.prototxt.binding import Binder, Finding, Rename
from netbrew.prototxt.syntax import Node

LAYER_NAMES = ("layer", "layers")
_ENDS = ("\r", "\n")

# Everything up to the next bracket that is not in a string or comment.
_BRACKET = re.compile(
    rf"""(?:[^{{}}<>\[\]"'\\\#{syntax.CURLY_QUOTES}]++|{syntax.STRING}|{syntax.COMMENT}"""
    rf"""|{syntax.ESCAPED_QUOTE}|["'\\{syntax.CURLY_QUOTES}])*+([{{}}<>\[\]])"""
)
_LAYER_OPENING = re.compile(r"(?m)(?:^|(?<=\r))[ \t]*(layers?)\s*:?\s*[{<]")


def cut(text: str, likely_next: Mapping[str, str]) -> Iterator[str]:
    """Pieces that add up to `text`.

    `likely_next` leads from a piece to the whole block that followed it in an earlier version of
    the text. Where that is still there and ends its line, it need not be scanned.
    """
    start, piece = 0, ""
    while start < len(text):
        guess = likely_next.get(piece)
        if guess and text.startswith(guess, start) and text.startswith(_ENDS, start + len(guess)):
            pieces: Iterable[str] = [guess]
        elif end := _end_of_block(text, start):
            pieces = _cut_at_layers(text[start:end], is_closed=True)
        else:
            pieces = _cut_at_layers(text[start:], is_closed=False)
        for piece in pieces:
            yield piece
            start += len(piece)


def _end_of_block(text: str, position: int) -> int | None:
    depth = 0
    while found := _BRACKET.match(text, position):
        position = found.end()
        depth += 1 if found[1] in "{<[" else -1
        if depth <= 0:
            return position + text.startswith((",", ";"), position)
    return None


def _cut_at_layers(piece: str, *, is_closed: bool) -> Iterator[str]:
    """A layer that opens inside another shows that a brace is missing before it."""
    start = 0
    first = _BRACKET.match(piece) if piece.count("layer") > 1 else None
    openings = list(_LAYER_OPENING.finditer(piece)) if first else []
    if first and openings and openings[0].end() == first.end():  # and not a solver's inline net
        if is_closed:  # then a deeper one may well be a fork's field of that name
            margin = openings[0].start(1) - openings[0].start()
            openings = [each for each in openings if each.start(1) - each.start() <= margin]
        for outer, inner in itertools.pairwise(openings):
            if (outer[1], inner[1]) != ("layers", "layer"):  # which is how V0 looks
                yield piece[start : inner.start()]
                start = inner.start()
    yield piece[start:]


@dataclass(frozen=True, eq=False)
class LayerBlock:
    node: Node
    param: LayerParameter
    foreign: tuple[str, ...]
    findings: tuple[Finding, ...]


class Piece:
    def __init__(self, text: str) -> None:
        self.text = text
        self.line_count = syntax.count_lines(text)
        self.tree = syntax.parse(text)
        self.nodes = self.tree.root.children or []

    @cached_property
    def is_one_block(self) -> bool:
        """Sound text that ends in a brace was cut there because that closed its first block."""
        return (
            not self.tree.error
            and bool(self.nodes)
            and self.nodes[-1].end == len(self.text)
            and self.text.endswith("}")
        )

    @cached_property
    def layers(self) -> list[LayerBlock]:
        return [read_layer(node) for node in self.nodes if is_layer(node)]

    @cached_property
    def others(self) -> list[Node]:
        return [node for node in self.nodes if not is_layer(node)]


def is_layer(node: Node) -> bool:
    return node.name in LAYER_NAMES and node.children is not None


def read_layer(node: Node) -> LayerBlock:
    binder = Binder()
    if node.name == "layers":
        param = _read_v1(node, binder)
    else:
        param = LayerParameter()
        binder.fill(param, node.children or [])
        _notice_v1_type(node, param, binder)
    legacy.freeze_statistics(param)
    return LayerBlock(node, param, tuple(binder.foreign), tuple(binder.findings))


def read_header(nodes: list[Node]) -> tuple[NetParameter, list[Finding]]:
    header, binder = NetParameter(), Binder()
    binder.fill(header, nodes)
    return header, binder.findings


def _read_v1(node: Node, binder: Binder) -> LayerParameter:
    old = V1LayerParameter()
    binder.fill(old, node.children or [])
    param = legacy.layer_from_v1(old)
    written = next(iter(node.named("type")), None)
    if written is not None and not old.HasField("type"):
        word = values.text_of(written).encode("utf-8", "replace").decode()
        param.type = legacy.V1_TYPES.get(word, word)  # a fork's, which the analysis will name
        if written.is_quoted:
            message = (
                'A "layers" block is the old format, whose types are bare words such as '
                'CONVOLUTION. With a type in quotes, the block must be called "layer".'
            )
            fix = ('Call it "layer"', Rename("layer"))
            binder.findings[:] = [Finding("error", message, written.start, "", fix)]
    return param


def _notice_v1_type(node: Node, param: LayerParameter, binder: Binder) -> None:
    """`layer { type: CONVOLUTION }` needs the new name, and not only quotes."""
    modern = legacy.V1_TYPES.get(param.type)
    if modern and not node.named("type")[0].is_quoted:
        param.type = modern
        message = f'In a "layer" block the type is text in quotes. Write "{modern}".'
        binder.findings[:] = [
            Finding("error", message, found.offset, "type", (f'Write "{modern}"', modern))
            if found.field == "type"
            else found
            for found in binder.findings
        ]
