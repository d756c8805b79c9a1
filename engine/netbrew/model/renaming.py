"""Keeps a caffemodel's weights with their layers while those are renamed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from netbrew.layers.registry import is_source
from netbrew.net.weight_files import StoredLayer
from netbrew.proto.caffe_pb2 import LayerParameter
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.identity import follow_layers


def under_new_names(stored: Sequence[StoredLayer], renamed: Mapping[str, str]) -> list[StoredLayer]:
    """`renamed` gives the name in the file of each layer that has another in the net."""
    new_names = {old: new for new, old in renamed.items()}
    return [
        replace(layer, name=new_names.get(layer.name, layer.name))
        for layer in stored
        if layer.name in new_names or layer.name not in renamed
    ]


def renames_between(old: NetDefinition, new: NetDefinition) -> dict[str, str]:
    """The new name of each layer that an edit renamed.

    Not if it also changed the layer or the data: that is how a classifier is replaced.
    """
    if _sources(old) != _sources(new):
        return {}
    before, after = ({each.index: each.param for each in net.layers} for net in (old, new))
    pairs = ((before[was], after[now]) for was, now in follow_layers(old, new).items())
    return {was.name: now.name for was, now in pairs if was.name != now.name and _alike(was, now)}


def _sources(net: NetDefinition) -> list[object]:
    return [_settings(layer.param) for layer in net.layers if is_source(layer.param)]


def _alike(first: LayerParameter, second: LayerParameter) -> bool:
    return _settings(first) == _settings(second)


def _settings(param: LayerParameter) -> list[object]:
    return [pair for pair in param.ListFields() if pair[0].name not in ("name", "bottom", "top")]
