"""One version of a file's text, with its fields located and its meaning worked out on demand."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from netbrew.errors import FieldChange, Fix, NetbrewError, Problem
from netbrew.proto.caffe_pb2 import NetParameter, SolverParameter
from netbrew.prototxt import blocks, first_format, legacy, paths, syntax
from netbrew.prototxt.binding import Binder, Finding
from netbrew.prototxt.blocks import LayerBlock, Piece
from netbrew.prototxt.definition import LayerDefinition, NetDefinition, SolverDefinition
from netbrew.prototxt.syntax import Node
from netbrew.util.text import MAX_FILE_SIZE

Kind = Literal["net", "solver"]

MAX_LAYERS = 20_000
MAX_PROBLEMS = 200
INLINE_NETS = ("net_param", "train_net_param", "test_net_param")
_SOLVER_ONLY = set(SolverParameter.DESCRIPTOR.fields_by_name) - set(
    NetParameter.DESCRIPTOR.fields_by_name
)


@dataclass(slots=True)  # not frozen, which would slow down each edit
class Scope:
    """A block, and the stretch of text that its offsets count from."""

    node: Node
    text: str
    offset: int = 0
    line: int = 1

    def line_at(self, offset: int) -> int:
        return self.line + syntax.count_lines(self.text, 0, offset)

    def line_of(self, field: str | None) -> int | None:
        try:
            steps = paths.as_written(self.node, paths.split(field)) if field else []
        except NetbrewError:
            steps = []
        node = [self.node, *paths.follow(self.node, steps)][-1]
        if not node.name:
            return None  # the file as a whole
        return self.line_at(node.value_start if node.listed else node.start)


class Source:
    def __init__(self, text: str, previous: Source | None = None) -> None:
        self.text = text
        self.refusal: Problem | None = None
        self.pieces: list[tuple[Piece, int, int]] = []  # each with its offset and first line
        self._known: dict[str, Piece] = {}
        pieces = blocks.cut(text, previous._successors() if previous else {})
        texts = [] if len(text) > MAX_FILE_SIZE else list(itertools.islice(pieces, MAX_LAYERS + 1))
        if len(text) > MAX_FILE_SIZE or len(texts) > MAX_LAYERS:
            self.refusal = Problem(
                "error",
                f"Netbrew reads up to {MAX_LAYERS:,} layers and {MAX_FILE_SIZE >> 20} MB of text, "
                "and this is more. Check that it is the file you meant.",
            )
            return
        earlier = previous._known if previous else {}
        offset, line = 0, 1
        for part in texts:
            piece = self._known[part] = earlier.get(part) or self._known.get(part) or Piece(part)
            self.pieces.append((piece, offset, line))
            offset, line = offset + len(part), line + piece.line_count

    def _successors(self) -> dict[str, str]:
        pairs = itertools.pairwise(piece for piece, _, _ in self.pieces)
        return {before.text: after.text for before, after in pairs if after.is_one_block}

    @cached_property
    def parses(self) -> bool:
        return not self.refusal and not any(piece.tree.error for piece, _, _ in self.pieces)

    @cached_property
    def kind(self) -> Kind:
        names = {node.name for piece, _, _ in self.pieces for node in piece.nodes}
        first = next((piece.nodes[0].name for piece, _, _ in self.pieces if piece.nodes), "")
        has_layers = not names.isdisjoint(blocks.LAYER_NAMES)
        is_solver = first in _SOLVER_ONLY or (bool(names & _SOLVER_ONLY) and not has_layers)
        return "solver" if is_solver and (first != "type" or not has_layers) else "net"

    @cached_property
    def layers(self) -> list[tuple[LayerBlock, Scope]]:
        return [
            (block, Scope(block.node, piece.text, offset, line))
            for piece, offset, line in self.pieces
            for block in piece.layers
        ]

    @cached_property
    def top(self) -> Scope:
        """The whole file as one block. Its layers are there, but without their fields."""
        nodes: list[Node] = []
        for piece, offset, _ in self.pieces:
            lists: dict[Node, Node] = {}
            for node in piece.nodes:
                if blocks.is_layer(node):
                    ends = (node.start + offset, node.value_start + offset, node.end + offset)
                    nodes.append(Node(node.name, *ends, children=[]))
                else:
                    nodes.append(_shifted(node, offset, lists))
        return Scope(Node("", 0, -1, len(self.text), children=nodes), self.text)

    def _header(self) -> Scope:
        """`top` without the layers, which is much quicker to make."""
        nodes: list[Node] = []
        for piece, offset, _ in self.pieces:
            if piece.others:
                lists: dict[Node, Node] = {}
                nodes += (_shifted(node, offset, lists) for node in piece.others)
        return Scope(Node("", 0, -1, len(self.text), children=nodes), self.text)

    def net(self, path: Path | None) -> NetDefinition:
        net = _assemble(self._header(), self.layers, path)
        if self.kind == "solver":
            wrong = "This is a solver, not a net. Give the net file that it names."
            return NetDefinition(NetParameter(), (), path, (Problem("error", wrong, path),))
        return replace(net, problems=self._with_syntax(net.problems, path), text=self.text)

    def solver(self, path: Path | None) -> SolverDefinition:
        top, param, binder = self.top, SolverParameter(), Binder()
        nodes = top.node.children or []
        if self.kind == "net" and self.layers:
            wrong = (
                "This is a net, not a solver. Give a solver file that names it in its net field."
            )
            return SolverDefinition(param, path, (Problem("error", wrong, path),))
        binder.fill(param, nodes)
        legacy.modernise_solver(param)
        if param.HasField("solver_type"):
            message = "solver_type is the old spelling of type, and both are given. Keep one."
            offset = top.node.named("solver_type")[0].start
            fix = ("Remove solver_type", None)
            binder.findings.append(Finding("error", message, offset, "solver_type", fix))
        inline = []
        for name in INLINE_NETS:
            for position, node in enumerate(top.node.named(name)):
                key = f"{name}[{position}]" if name == "test_net_param" else name
                inline.append((key, _inline_net(replace(top, node=node), path)))
        own = [  # each inline net reports its own
            found for found in binder.findings if not _is_inside_net(found.field or "")
        ]
        problems = self._with_syntax(_problems(own, top, path), path)
        return SolverDefinition(param, path, problems, top.line_of, tuple(inline))

    def _with_syntax(self, others: Iterable[Problem], path: Path | None) -> tuple[Problem, ...]:
        problems = [replace(self.refusal, file=path)] if self.refusal else []
        echoes: set[int] = set()  # lines where a syntax error explains whatever else looks wrong
        index, has_warned = 0, False
        for piece, _, line in self.pieces:
            error, space = piece.tree.error, piece.tree.odd_space
            if error:
                at = line + syntax.count_lines(piece.text, 0, error.offset)
                problem = Problem("error", error.message, path, at)
                if piece.layers and error.offset >= piece.layers[-1].node.start:
                    name = piece.layers[-1].param.name or None
                    problem = problem.located(layer=name, layer_index=index + len(piece.layers) - 1)
                problems.append(problem)
                echoes.update(range(line + 1, line + piece.line_count + 1), [at])
            elif space and not has_warned:
                at = line + syntax.count_lines(piece.text, 0, space.offset)
                problems.append(Problem("warning", space.message, path, at))
                has_warned = True
            index += len(piece.layers)
        problems += [problem for problem in others if problem.line not in echoes]
        problems.sort(key=lambda problem: problem.severity != "error")
        return tuple(sorted(problems[:MAX_PROBLEMS], key=lambda problem: problem.line or 0))


def _is_inside_net(field: str) -> bool:
    return "." in field and field.startswith(INLINE_NETS)


def _shifted(node: Node, by: int, lists: dict[Node, Node]) -> Node:
    listed = node.listed
    if listed is not None:
        listed = lists[listed] = lists.get(listed) or _shifted(listed, by, lists)
    children = node.children and [_shifted(child, by, lists) for child in node.children]
    return Node(
        node.name,
        node.start + by,
        node.value_start + by,
        node.end + by,
        node.pieces,
        children,
        listed,
    )


def _inline_net(scope: Scope, path: Path | None) -> NetDefinition:
    nodes = filter(blocks.is_layer, scope.node.children or [])
    net = _assemble(scope, [(blocks.read_layer(n), replace(scope, node=n)) for n in nodes], path)
    # A fix addresses the layers of a net file, which these are not.
    return replace(net, problems=tuple(replace(problem, fix=None) for problem in net.problems))


def _assemble(
    top: Scope, placed: list[tuple[LayerBlock, Scope]], path: Path | None
) -> NetDefinition:
    nodes = [node for node in top.node.children or [] if not blocks.is_layer(node)]
    header, findings = blocks.read_header(nodes)
    problems = list(_problems(findings, top, path))
    layers = []
    if header.input:
        layers.append(LayerDefinition(legacy.input_layer(header), None, partial(_input_line, top)))
    if mistake := legacy.input_mistake(header):
        field, message = mistake
        problems.append(Problem("error", message, path, top.line_of(field), field=field))
    for name in ("input", "input_dim", "input_shape"):
        header.ClearField(name)
    for index, (block, scope) in enumerate(placed):
        layers.append(LayerDefinition(block.param, index, scope.line_of, block.foreign))
        if block.findings:
            problems += _problems(block.findings, scope, path, index, block.param.name or None)
    old = [(block, scope) for block, scope in placed if block.node.name == "layers"]
    if 0 < len(old) < len(placed) and not any(block.findings for block, _ in old):
        problems.append(Problem("error", legacy.MIXED_REFUSAL, path, old[0][1].line_of(None)))
    return NetDefinition(header, tuple(first_format.without_padding(layers)), path, tuple(problems))


def _input_line(top: Scope, field: str | None) -> int | None:
    is_shape = (field or "").startswith("input_param")
    shape_line = is_shape and (top.line_of("input_shape") or top.line_of("input_dim"))
    return shape_line or top.line_of("input")


def _problems(
    findings: Iterable[Finding],
    scope: Scope,
    path: Path | None,
    index: int | None = None,
    layer: str | None = None,
) -> Iterator[Problem]:
    for found in itertools.islice(sorted(findings, key=lambda f: f.severity), MAX_PROBLEMS):
        fix = None
        if found.fix is not None and found.field is not None:
            fix = Fix(found.fix[0], (FieldChange(index, found.field, found.fix[1]),))
        line = scope.line_at(found.offset)
        yield Problem(
            found.severity, found.message, path, line, layer, index, found.field or None, fix
        )
