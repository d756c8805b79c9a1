"""A net's definition with Input layers standing in for its data, and no file read or written."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from netbrew.blob import Shape
from netbrew.inspection.pass_record import NetSetup
from netbrew.layers.registry import is_a, is_source
from netbrew.proto.caffe_pb2 import LayerParameter, NetParameter
from netbrew.prototxt.definition import LayerDefinition, NetDefinition


def fed_definition(setup: NetSetup, shapes: Mapping[str, Shape]) -> NetDefinition:
    """The setup's layers, fed by inputs of those shapes."""
    original, header = setup.definition, NetParameter()
    header.CopyFrom(original.header)
    picked = setup.picked_layers
    fed = {top for layer in picked if not layer.param.bottom for top in layer.param.top}
    layers = [LayerDefinition(_input(n, [n], shapes)) for n in shapes if n not in fed]
    known = set(shapes)
    for layer in picked:
        param = _stand_in(layer.param, shapes)
        # Without a label, say, the loss is left out.
        if param is not None and known.issuperset(param.bottom):
            known.update(param.top)
            layers.append(replace(layer, param=param))
    return NetDefinition(header, tuple(layers), original.path)


def lone_layer(
    param: LayerParameter, bottoms: Sequence[Shape], tops: int, path: Path | None
) -> NetDefinition:
    """A net of that layer alone, with an input for each bottom, and nothing in place or frozen."""
    shapes = {f"bottom{number}": shape for number, shape in enumerate(bottoms)}
    alone = LayerParameter()
    alone.CopyFrom(param)
    for name in ("include", "exclude", "loss_weight", "propagate_down", "param", "blobs"):
        alone.ClearField(name)
    alone.bottom[:] = list(shapes)
    alone.top[:] = [f"top{number}" for number in range(tops)]
    layers = [*(_input(name, [name], shapes) for name in shapes), alone]
    return NetDefinition(NetParameter(), tuple(map(LayerDefinition, layers)), path)


def _stand_in(param: LayerParameter, shapes: Mapping[str, Shape]) -> LayerParameter | None:
    """The layer without its phase rules, and reading and writing no file."""
    if is_source(param):
        tops = [top for top in param.top if top in shapes]
        return _input(param.name, tops, shapes) if tops else None
    if is_a(param.type, "HDF5Output"):
        return LayerParameter(name=param.name, type="Silence", bottom=param.bottom)
    copy = LayerParameter()
    copy.CopyFrom(param)
    copy.ClearField("include")
    copy.ClearField("exclude")
    return copy


def _input(name: str, tops: list[str], shapes: Mapping[str, Shape]) -> LayerParameter:
    param = LayerParameter(name=name, type="Input", top=tops)
    for top in tops:
        param.input_param.shape.add(dim=shapes[top])
    return param
