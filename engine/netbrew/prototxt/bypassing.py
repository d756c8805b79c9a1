"""Switches a layer off and on again, in a way that Caffe runs too.

A stand-in that passes its bottom on unchanged takes the layer's place, and holds the layer's text
as a comment. It is a ReLU with a slope of 1, since Caffe's other identities go wrong in place.
"""

import re
from collections.abc import Iterable

from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import LayerParameter
from netbrew.prototxt.bulk import rewrite_layers
from netbrew.prototxt.patching import Style
from netbrew.prototxt.text_document import TextDocument

SUFFIX = "_bypass"  # Caffe would try to load the layer's weights into a stand-in of its name

_MARK = "#|"
_KEPT_LINE = re.compile(rf"(?:^|(?<=[\r\n]))[ \t]*{re.escape(_MARK)} ?([^\r\n]*)")


def bypassed_types(document: TextDocument) -> dict[int, str]:
    """The real type of each bypassed layer, by its index."""
    if _MARK not in document.text:
        return {}
    kept = {index: _kept_in(document.layer_text(index)) for index in range(document.layer_count)}
    return {index: _param(layer).type for index, layer in kept.items() if layer is not None}


def bypass(document: TextDocument, indexes: Iterable[int]) -> None:
    """Leaves alone those that are bypassed already. No layer's index changes."""
    if document.is_legacy:
        raise NetbrewError('This net is in the old "layers" format. Upgrade it to bypass layers.')
    style = Style.of(document.text)
    rewrite_layers(document, indexes, lambda _, text: _stand_in(text, style))


def restore(document: TextDocument, indexes: Iterable[int]) -> None:
    """Each comes back with its stand-in's wires, which may have changed meanwhile."""

    def rewrite(_index: int, text: str) -> str:
        layer = _kept_in(text)
        if layer is None:
            return text
        stand_in = _param(TextDocument(text, "net"))
        for side in ("bottom", "top"):
            name = next(iter(getattr(stand_in, side)), "")
            if getattr(_param(layer), side)[:1] != [name]:
                layer.set_field(0, f"{side}[0]", name)
        if stand_in.name != _param(layer).name + SUFFIX:  # it was renamed, or is a copy
            layer.set_field(0, "name", stand_in.name.removesuffix(SUFFIX))
        return layer.text

    rewrite_layers(document, indexes, rewrite)


def _param(block: TextDocument) -> LayerParameter:
    return block.source.layers[0][0].param


def _stand_in(text: str, style: Style) -> str:
    if _kept_in(text) is not None:
        return text
    param = _param(TextDocument(text, "net"))
    if not param.bottom or len(param.top) != 1:
        message = "Only a layer with a bottom and one top can be bypassed."
        raise NetbrewError(message, layer=param.name)
    block = TextDocument('layer {\n  type: "ReLU"\n}', "net")
    block.set_field(0, "name", param.name + SUFFIX)
    block.set_field(0, "bottom", param.bottom[:1])
    block.set_field(0, "top", param.top[:1])
    block.set_field(0, "relu_param.negative_slope", 1)
    for rules in ("include", "exclude"):
        block.set_field(0, rules, list(getattr(param, rules)))
    kept = [f"{_MARK} {line}" for line in re.split(r"\r\n|\r|\n", text)]
    comment = ["# This passes the data on unchanged, in place of the bypassed layer:", *kept]
    lines = "".join(style.indent + line + style.newline for line in comment)
    return style.adapt(block.text).removesuffix("}") + lines + "}"


def _kept_in(text: str) -> TextDocument | None:
    """The layer in a stand-in's comment."""
    lines = _KEPT_LINE.findall(text) if _MARK in text else None
    if not lines:
        return None
    layer = TextDocument(Style.of(text).newline.join(lines), "net")
    return layer if layer.parses and layer.layer_count == 1 else None
