"""Rewrites Caffe's older spellings in a document's text, leaving comments where they are."""

from __future__ import annotations

import itertools
import re
from typing import TYPE_CHECKING

from google.protobuf import text_format

from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import NetParameter
from netbrew.prototxt import legacy, patching, paths, values
from netbrew.prototxt.binding import Rename
from netbrew.prototxt.patching import NewField, Patch, Style
from netbrew.prototxt.source import Scope
from netbrew.prototxt.values import Raw

if TYPE_CHECKING:
    from netbrew.prototxt.text_document import TextDocument

_STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(#[^\r\n]*)""")


def upgrade_layers(document: TextDocument) -> None:
    """Turns `layers` blocks into `layer` blocks."""
    _rewrite_first_format(document)
    _move_transforms(document)
    source = document.source
    style, patches = Style.of(source.text), []
    for block, scope in source.layers:
        if block.node.name == "layers":
            for start, end, text in _upgrade_layer(scope, block.param.type, style):
                patches.append(Patch(start + scope.offset, end + scope.offset, text))
    document.text = patching.apply(source.text, patches)


def _rewrite_first_format(document: TextDocument) -> None:
    """No field of a V0 layer keeps its place, so its comments are put above it."""
    source, patches = document.source, []
    meant = {layer.index: layer.param for layer in document.definition().layers}
    for index, (block, scope) in enumerate(source.layers):
        if block.node.name == "layers" and block.node.named("layer"):
            start, end = block.node.start, block.node.end
            lines = [text for text in _STRING_OR_COMMENT.findall(scope.text[start:end]) if text]
            if index in meant:  # which a padding layer is not
                message = NetParameter(layer=[meant[index]])
                lines += text_format.MessageToString(message, as_utf8=True).splitlines()
            newline = "\r\n" if "\r\n" in source.text else "\n"
            text = newline.join(lines) + ("" if index in meant or not lines else newline)
            patches.append(Patch(start + scope.offset, end + scope.offset, text))
    if patches:
        document.text = patching.apply(source.text, patches)


def _upgrade_layer(scope: Scope, type_name: str, style: Style) -> list[Patch]:
    node, text = scope.node, scope.text
    patches = [Patch(node.start, node.start + len(node.name), "layer")]
    patches += [Patch(t.value_start, t.end, values.quote(type_name)) for t in node.named("type")]
    lists = {new: node.named(old) for new, old in legacy.V1_PARAM_LISTS.items()}
    lists["name"] = [item for item in lists["name"] if item.children is None]
    old = sorted({i.listed or i for items in lists.values() for i in items}, key=lambda i: i.start)
    if not old:
        return patches
    specs = []
    for items in itertools.zip_longest(*lists.values()):
        pairs = [(name, item) for name, item in zip(lists, items, strict=True) if item]
        fields = [NewField(name, text[item.value_start : item.end]) for name, item in pairs]
        specs.append(style.field(NewField("param", fields), None))
    # The new blocks take the places of the old values one for one, so comments stay near.
    places = old[: len(specs)]
    specs[len(places) - 1 :] = [" ".join(specs[len(places) - 1 :])]
    patches += [Patch(item.start, item.end, spec) for item, spec in zip(places, specs, strict=True)]
    removed: list[Patch] = []
    for item in old[len(places) :]:
        patch = patching.remove(text, node, item)
        removed.append(patch._replace(start=max(patch.start, removed[-1].end if removed else 0)))
    return patches + removed


def _move_transforms(document: TextDocument) -> None:
    """For V1 layers, while they still are: afterwards these fields would be ignored."""
    for index, (block, scope) in enumerate(document.source.layers):
        home = legacy.TRANSFORM_HOMES.get(block.param.type) if block.node.name == "layers" else None
        for name in legacy.TRANSFORM_FIELDS:
            if home and paths.has(scope.node, home, name):
                node = scope.node.named(home)[0].named(name)[0]
                document.clear_field(index, f"{home}.{name}")
                spelling = Raw(scope.text[node.value_start : node.end])
                document.set_field(index, f"transform_param.{name}", spelling)


def upgrade_inputs(document: TextDocument) -> None:
    net = document.definition()
    if not net.layers or net.layers[0].index is not None:
        return
    fields = ("input", "input_dim", "input_shape")
    if mistakes := [problem for problem in net.problems if problem.field in fields]:
        raise NetbrewError(mistakes)
    layer = net.layers[0].param
    lines = ['name: "input"', 'type: "Input"', *(f"top: {values.quote(t)}" for t in layer.top)]
    if shapes := layer.input_param.shape:
        dims = (" ".join(f"dim: {size}" for size in shape.dim) for shape in shapes)
        lines += ["input_param {", *(f"  shape {{ {line} }}" for line in dims), "}"]
    document.insert_layers(0, "\n".join(["layer {", *(f"  {line}" for line in lines), "}"]))
    for name in fields:
        document.clear_field(None, name)


def upgrade_solver(document: TextDocument) -> None:
    top = document.source.top.node
    if paths.has(top, "solver_type") and not paths.has(top, "type"):
        name = document.solver_definition().param.type
        document.set_field(None, "solver_type", Rename("type"))
        document.set_field(None, "type", name)
