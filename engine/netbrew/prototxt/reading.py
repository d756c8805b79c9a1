"""Nets and solvers from files, text and messages.

Only a file that cannot be read raises. Whatever else is wrong is in the result's `problems`.
"""

from __future__ import annotations

from pathlib import Path

from netbrew.errors import Problem
from netbrew.proto.caffe_pb2 import LayerParameter, NetParameter
from netbrew.prototxt import first_format, legacy
from netbrew.prototxt.definition import LayerDefinition, NetDefinition, SolverDefinition
from netbrew.prototxt.source import Kind, Source
from netbrew.util.files import StrPath
from netbrew.util.text import read_text


def read_net(path: StrPath) -> NetDefinition:
    return parse_net(read_text(path)[0], path)


def read_solver(path: StrPath) -> SolverDefinition:
    return parse_solver(read_text(path)[0], path)


def parse_net(text: str, path: StrPath | None = None) -> NetDefinition:
    return Source(text.removeprefix("\ufeff")).net(_as_path(path))


def parse_solver(text: str, path: StrPath | None = None) -> SolverDefinition:
    return Source(text.removeprefix("\ufeff")).solver(_as_path(path))


def kind_of(text: str) -> Kind:
    return Source(text).kind


def net_from_message(net: NetParameter, path: StrPath | None = None) -> NetDefinition:
    """The layers keep their `blobs`, and are shared with `net` where they need no upgrade."""
    file = _as_path(path)
    header = NetParameter()
    for spec, value in net.ListFields():
        if spec.name == "state":
            header.state.CopyFrom(value)
        elif not spec.is_repeated:
            setattr(header, spec.name, value)
    problems = []
    if net.layers and net.layer:
        problems.append(Problem("error", legacy.MIXED_REFUSAL, file))
    params = [*map(legacy.layer_from_v1, net.layers), *net.layer]
    layers = [LayerDefinition(_modern(param), index) for index, param in enumerate(params)]
    if net.input:
        layers.insert(0, LayerDefinition(legacy.input_layer(net)))
    return NetDefinition(header, tuple(first_format.without_padding(layers)), file, tuple(problems))


def _modern(param: LayerParameter) -> LayerParameter:
    if param.type != "BatchNorm":
        return param  # so that a large model's weights are not copied
    copy = LayerParameter()
    copy.CopyFrom(param)
    legacy.freeze_statistics(copy)
    return copy


def _as_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)
