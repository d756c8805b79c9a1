"""A net or solver file whose edits change only the text that they must."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from netbrew.errors import Fix, NetbrewError, errors_among
from netbrew.proto.caffe_pb2 import LayerParameter, NetParameter, SolverParameter, V1LayerParameter
from netbrew.prototxt import blocks, editing, patching, paths, syntax, upgrading, values
from netbrew.prototxt.binding import Rename
from netbrew.prototxt.definition import NetDefinition, SolverDefinition
from netbrew.prototxt.links import Links
from netbrew.prototxt.patching import Patch, Style
from netbrew.prototxt.paths import PathStep
from netbrew.prototxt.source import Kind, Scope, Source
from netbrew.util import files
from netbrew.util.text import Encoding, read_text

# A layer's name, its place among the file's layer blocks, or None for the file's own fields.
LayerKey = str | int | None


class TextDocument:
    def __init__(self, text: str = "", kind: Kind | None = None) -> None:
        self.path: Path | None = None
        self.encoding = Encoding()
        self.source = Source(text)
        self._kind = kind
        self._links: Links | None = None  # of an earlier text, for the next rewiring to build on
        self._net: tuple[Source, NetDefinition] | None = None
        self._solver: tuple[Source, SolverDefinition] | None = None

    @classmethod
    def open(cls, path: files.StrPath) -> Self:
        """Any text opens, even if it does not parse, and saves as the same bytes."""
        text, encoding = read_text(path)
        document = cls(text)
        document.path, document.encoding = Path(path), encoding
        return document

    def save(self, path: files.StrPath | None = None) -> None:
        target = self.path if path is None else Path(path)
        if target is None:
            raise NetbrewError("This document has no file yet. Give a path to save it to.")
        files.write_bytes(target, self.to_bytes())
        self.path = target

    def to_bytes(self) -> bytes:
        return self.encoding.encode(self.text)

    @property
    def text(self) -> str:
        """With the file's own line ends."""
        return self.source.text

    @text.setter
    def text(self, text: str) -> None:
        if text != self.source.text:
            self.source = Source(text, self.source)

    @property
    def kind(self) -> Kind:
        return self._kind or self.source.kind

    @property
    def parses(self) -> bool:
        """Whether the syntax is sound. A wrong value or an unknown field does not count."""
        return self.source.parses

    def definition(self) -> NetDefinition:
        if not self._net or self._net[0] is not self.source or self._net[1].path != self.path:
            self._net = self.source, self.source.net(self.path)
        return self._net[1]

    def solver_definition(self) -> SolverDefinition:
        known = self._solver
        if not known or known[0] is not self.source or known[1].path != self.path:
            known = self._solver = self.source, self.source.solver(self.path)
        return known[1]

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Edits made inside are taken back if one of them fails."""
        before = self.source
        try:
            yield
        except BaseException:
            self.source = before
            raise

    # Fields

    def get_field(self, layer: LayerKey, field: str) -> Any:
        """The value of one of Caffe's fields, or its default, as `set_field` would take it."""
        self._require_syntax()
        if layer is not None:
            message: Any = self.source.layers[self.index_of(layer)][0].param
        elif self.kind == "solver":
            message = self.solver_definition().param
        else:
            message = blocks.read_header(self.source.top.node.children or [])[0]
        try:
            return editing.value_at(message, paths.split(field))
        except values.BadValue as bad:
            raise self._refusal(str(bad), field=field) from None

    def set_field(self, layer: LayerKey, field: str, value: object) -> None:
        """Sets a field such as "convolution_param.num_output" or "bottom[1]".

        A list sets all values of a repeated field, a dict or message sets a whole block, an enum
        takes its name, and None clears the field. Paths are today's, also in an old file.
        """
        if value is None:
            self.clear_field(layer, field)
            return
        with self._editing(layer, field) as (index, wanted):
            block = self.scope(index).node
            steps = paths.as_written(block, wanted)
            value = editing.in_old_words(block, wanted, steps, value)
            if steps and steps[-1].position is None and not isinstance(value, Rename):
                self._set_all(index, steps, value)
            else:
                self._set(index, steps, value)

    def clear_field(self, layer: LayerKey, field: str) -> None:
        """Removes one value, as in "top[1]", or all values of a field, as in "top"."""
        with self._editing(layer, field) as (index, wanted):
            steps = paths.as_written(self.scope(index).node, wanted)
            if not steps:
                raise values.BadValue("Name the field to clear.")
            *around, (name, position) = steps
            count = len(self._nodes(index, around, name))
            is_v1_rate = steps != wanted and name in ("blobs_lr", "weight_decay")
            if position is None:
                self._truncate(index, around, name, 0)
            elif is_v1_rate and position + 1 < count:
                self._set(index, steps, 1)  # so that the later values keep their places
            elif position < count:
                self._remove(index, steps)

    def apply(self, fix: Fix) -> None:
        with self.all_or_nothing():
            for change in fix.changes:
                self.set_field(change.layer_index, change.field, change.value)

    # Layers

    @property
    def layer_count(self) -> int:
        return len(self.source.layers)

    @property
    def layer_names(self) -> list[str]:
        return [block.param.name for block, _ in self.source.layers]

    def index_of(self, layer: str | int) -> int:
        if not isinstance(layer, str):
            if not 0 <= operator.index(layer) < self.layer_count:
                raise self._refusal(f"There is no layer {layer}: the net has {self.layer_count}.")
            return operator.index(layer)
        names = self.layer_names
        found = [index for index, name in enumerate(names) if name == layer]
        if len(found) > 1:
            numbers = " or ".join(map(str, found[:10]))
            raise self._refusal(f'Several layers are named "{layer}". Give its index: {numbers}.')
        if not found:
            meant = values.closest(layer, names)
            advice = f'Did you mean "{meant}"?' if meant else "Check its name."
            raise self._refusal(f'There is no layer named "{layer}". {advice}')
        return found[0]

    def scope(self, layer: LayerKey) -> Scope:
        """The fields of a layer, or of the file, as they are written."""
        return self.source.top if layer is None else self.source.layers[self.index_of(layer)][1]

    def layer_span(self, index: int) -> tuple[int, int]:
        """From `layer` to just after its closing brace, as offsets in `text`."""
        scope = self.scope(index)
        start = scope.node.value_start if scope.node.listed else scope.node.start
        return scope.offset + start, scope.offset + scope.node.end

    def layer_text(self, index: int) -> str:
        scope = self.scope(index)
        start, end = self.layer_span(index)
        return (f"{scope.node.name} " if scope.node.listed else "") + self.text[start:end]

    def layer_at(self, offset: int) -> int | None:
        for index, (block, scope) in enumerate(self.source.layers):
            if offset <= scope.offset + block.node.end:
                return index if offset >= scope.offset + block.node.start else None
        return None

    def insert_layers(self, index: int, text: str) -> None:
        """Puts the layer blocks in `text` before layer `index`, which may be `layer_count`."""
        new = Source(text)
        if not new.parses:
            raise NetbrewError(errors_among(new.net(None).problems))
        if not new.layers or any(piece.others for piece, _, _ in new.pieces):
            raise self._refusal("Only layer blocks can be inserted, and this text is not that.")
        if not self.is_legacy:
            snippet = TextDocument("", "net")
            snippet.source = new
            upgrading.upgrade_layers(snippet)
            text = snippet.text
        elif any(block.node.name == "layer" for block, _ in new.layers):
            raise self._refusal(
                'This net is in the old "layers" format. Upgrade it before adding layers.'
            )
        self._require_syntax()
        self._place(index, Style.of(self.text).adapt(text.strip()))

    def remove_layer(self, index: int) -> None:
        """Comments outside the block stay."""
        self._require_syntax()
        scope = self._standing_alone(index)
        start, end = self.layer_span(index)
        node = syntax.Node(scope.node.name, start, start, end)
        patch = patching.remove(self.text, node, node)
        self.text = patching.apply(self.text, [self._with_gap(patch)])

    def move_layer(self, index: int, to: int) -> None:
        """The layer ends up at index `to`, and takes the comment above it along."""
        self._require_syntax()
        if self.index_of(index) == self.index_of(to):
            return
        scope = self._standing_alone(index)
        start, end = patching.with_comments(self.text, scope.node, scope.offset)
        block = self.text[start:end].rstrip()
        with self.all_or_nothing():
            self.text = patching.apply(self.text, [self._with_gap(Patch(start, end, ""))])
            self._place(to, block)

    # Older formats

    @property
    def is_legacy(self) -> bool:
        """Whether there are V1 `layers` blocks, beside which today's layers cannot stand."""
        return any(block.node.name == "layers" for block, _ in self.source.layers)

    def upgrade(self) -> None:
        """Rewrites whatever is in an older format. The meaning and the comments stay."""
        self._require_syntax()
        with self.all_or_nothing():
            if self.kind == "solver":
                upgrading.upgrade_solver(self)
                return
            upgrading.upgrade_layers(self)
            upgrading.upgrade_inputs(self)

    def upgrade_inputs(self) -> None:
        """Turns the `input` fields, if there are any, into an Input layer at index 0."""
        with self.all_or_nothing():
            upgrading.upgrade_inputs(self)

    # The work behind the edits

    def _refusal(self, message: str, **place: Any) -> NetbrewError:
        return NetbrewError(message, file=self.path, **place)

    def _require_syntax(self) -> None:
        if not self.parses:
            is_net = self.kind == "net"
            problems = (self.definition() if is_net else self.solver_definition()).problems
            line = next((problem.line for problem in errors_among(problems)), None)
            raise self._refusal("The text has a syntax error. Correct that first.", line=line)

    @contextmanager
    def _editing(self, layer: LayerKey, field: str) -> Iterator[tuple[int | None, list[PathStep]]]:
        self._require_syntax()
        index = None if layer is None else self.index_of(layer)
        name = None if index is None else self.source.layers[index][0].param.name
        count = self.layer_count
        is_v0 = index is not None and self.scope(index).node.named("layer")
        if is_v0 and not field.startswith(("bottom", "top")):
            message = "This layer is in the format of 2013. Upgrade the net, and then edit it."
            raise self._refusal(message, layer=name, layer_index=index)
        with self.all_or_nothing():
            try:
                yield index, paths.split(field) if field else []
                if not self.parses or (index is not None and self.layer_count != count):
                    raise values.BadValue("That value would break the syntax of the file.")
            except values.BadValue as bad:
                raise self._refusal(str(bad), layer=name, layer_index=index, field=field) from None

    def _schema(self, index: int | None) -> Any:
        if index is None:
            return (SolverParameter if self.kind == "solver" else NetParameter).DESCRIPTOR
        is_old = self.scope(index).node.name == "layers"
        return (V1LayerParameter if is_old else LayerParameter).DESCRIPTOR

    def _nodes(self, index: int | None, around: list[PathStep], name: str) -> list[syntax.Node]:
        block = self.scope(index).node
        trail = paths.follow(block, around)
        return [block, *trail][-1].named(name) if len(trail) == len(around) else []

    def _set(self, index: int | None, steps: list[PathStep], value: object) -> None:
        if not steps and (index is None or not isinstance(value, Rename)):
            raise values.BadValue("Name the field to set.")
        if index is None and steps[0].name in ("layer", "layers"):
            raise values.BadValue("To set a layer's field, give the layer's name or index.")
        scope, style = self.scope(index), Style.of(self.text)
        patch = editing.next_patch(scope, self._schema(index), steps, value, style)
        self.text = patching.apply(self.text, [patch], scope.offset)

    def _set_all(self, index: int | None, steps: list[PathStep], value: Any) -> None:
        *around, (name, _) = steps
        items = list(value) if editing.is_list(value) else [value]
        for position, item in enumerate(items):
            self._set(index, [*around, PathStep(name, position)], item)
        self._truncate(index, around, name, len(items))

    def _truncate(self, index: int | None, around: list[PathStep], name: str, keep: int) -> None:
        for position in reversed(range(keep, len(self._nodes(index, around, name)))):
            self._remove(index, [*around, PathStep(name, position)])

    def _remove(self, index: int | None, steps: list[PathStep]) -> None:
        scope = self.scope(index)
        trail = [scope.node, *paths.follow(scope.node, steps)]
        # A block goes with its last field, unless it holds a comment or its place has a meaning.
        while len(trail) > 2 and trail[-2].children == [trail[-1]]:
            block, specs = trail[-2], editing.specs_along(self._schema(index), steps, len(steps))
            spec, is_last = specs[len(trail) - 3], trail[-3].named(block.name)[-1] is block
            is_needed = spec is None or (
                spec.is_repeated and not (block.name == "param" and is_last)
            )
            if is_needed or "#" in scope.text[block.start : block.end]:
                break
            trail.pop()
        patch = patching.remove(scope.text, trail[-2], trail[-1])
        self.text = patching.apply(self.text, [patch], scope.offset)

    def _standing_alone(self, index: int) -> Scope:
        scope = self.scope(index)
        if scope.node.listed:
            raise self._refusal(
                "These layers are written as one list in [brackets]. Write each as its own "
                "layer { … } block to add, move or remove them.",
                line=scope.line_of(None),
            )
        return scope

    def _gap(self) -> str:
        """A blank line, if the file keeps one between its layers."""
        if self.layer_count < 2:
            return ""
        between = self.text[self.layer_span(0)[1] : self.layer_span(1)[0]]
        is_blank = any(not line.strip() for line in (between + ".").splitlines()[1:])
        return Style.of(self.text).newline if is_blank else ""

    def _with_gap(self, patch: Patch) -> Patch:
        """Widens a removal so that it leaves one blank line where it would leave two."""
        newline = Style.of(self.text).newline
        is_blank_after = self.text.startswith(newline, patch.end) or patch.end == len(self.text)
        if is_blank_after and self.text.endswith(newline * 2, 0, patch.start):
            return patch._replace(start=patch.start - len(newline))
        return patch

    def _place(self, index: int, block: str) -> None:
        text, gap, newline = self.text, self._gap(), Style.of(self.text).newline
        if index == self.layer_count:
            lead = newline if text and text[-1] not in "\r\n" else ""
            gap = "" if text.endswith(newline * 2) else gap
            self.text = text + lead + gap + block + newline
        else:
            scope = self._standing_alone(index)
            at = patching.with_comments(text, scope.node, scope.offset)[0]
            self.text = text[:at] + block + newline + gap + text[at:]
