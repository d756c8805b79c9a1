"""Gives an analysed net its blobs: one node for each layer, with splits where a top fans out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from netbrew.analysis.report import LayerReport, NetAnalysis, ReportTop, place
from netbrew.blob import Blob
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.base import Layer
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import LayerParameter
from netbrew.prototxt.definition import LayerDefinition

UNNAMED_TOP = "(automatic)"  # Caffe's name for the top of a loss that names none


@dataclass(eq=False)
class Node:
    """A layer in its place in a net."""

    layer: Layer
    definition: LayerDefinition | None  # None for an inserted split
    file: Path | None
    bottom: list[Blob] = field(default_factory=list)
    top: list[Blob] = field(default_factory=list)
    bottom_names: list[str] = field(default_factory=list)
    top_names: list[str] = field(default_factory=list)
    producers: list[Node] = field(default_factory=list)  # one for each bottom
    need_backward: bool = False
    propagate_down: list[bool] = field(default_factory=list)

    @property
    def in_place(self) -> bool:
        return bool(self.top and self.bottom) and self.top[0] is self.bottom[0]

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Adds this layer's name and line to any refusal raised within."""
        try:
            yield
        except NetbrewError as error:
            raise self.blame(error) from error.__cause__
        except MemoryError as error:
            message = "There is not enough memory for this layer. Use a smaller batch or image."
            raise self.blame(NetbrewError(message)) from error

    def blame(self, error: NetbrewError) -> NetbrewError:
        definition = self.definition or LayerDefinition(self.layer.layer_param)
        problems = map(self._with_origin, error.problems)
        return NetbrewError(place(problem, definition, self.file) for problem in problems)

    def _with_origin(self, problem: Problem) -> Problem:
        """For a bad value in a bottom, such as a label, names the file that it was read from."""
        for index, origin in enumerate(self.producers):
            if problem.field == f"bottom[{index}]":
                while origin.producers and not origin.layer.blobs:
                    origin = origin.producers[0]
                if path := getattr(origin.layer, "source_path", None):
                    told = f'The values come from {path}, through layer "{origin.layer.name}".'
                    return replace(problem, message=f"{problem.message} {told}")
        return problem


def make_nodes(analysis: NetAnalysis, layers: list[Layer]) -> list[Node]:
    """`layers` has one for each of the analysis' reports. Nothing is set up or shaped yet."""
    nodes: list[Node] = []
    supply: dict[
        ReportTop, list[tuple[Node, int]]
    ] = {}  # a producer and top for each reader, in turn
    for report, layer in zip(analysis.layers, layers, strict=True):
        node = Node(layer, report.definition, report.file)
        for source in filter(None, report.sources):
            _attach(node, *supply[source].pop(0))
        layer.loss_weights = list(report.loss_weights)
        node.top_names = list(report.param.top) or [UNNAMED_TOP] * len(layer.loss_weights)
        node.top = [Blob() for _ in node.top_names]
        if _may_overwrite(report, node):
            node.top[0] = node.bottom[0]
        nodes.append(node)
        for top, weight in enumerate(report.loss_weights):
            source = ReportTop(report.position, top)
            uses = len(analysis.readers.get(source, ())) + (weight != 0)
            if uses > 1:
                nodes.append(split := _split(node, top, uses))
                supply[source] = [(split, index) for index in range(weight != 0, uses)]
            else:
                supply[source] = [(node, top)]
    return nodes


def _attach(node: Node, producer: Node, top: int) -> None:
    node.producers.append(producer)
    node.bottom.append(producer.top[top])
    node.bottom_names.append(producer.top_names[top])


def _may_overwrite(report: LayerReport, node: Node) -> bool:
    """Where working in place would spoil a value or a gradient, the top is a new blob."""
    return (
        report.is_in_place()
        and node.layer.in_place
        and node.layer.keeps_shape(report.bottom_shapes[0])
        and not node.producers[0].layer.tops_share_data
        and not report.loss_weights[0]
        and all(report.param.propagate_down)
    )


def _split(producer: Node, top: int, uses: int) -> Node:
    """Named as in Caffe. The producer's loss weight moves to the first copy."""
    blob = producer.top_names[top]
    name = f"{blob}_{producer.layer.name}_{top}_split"
    names = [f"{name}_{index}" for index in range(uses)]
    param = LayerParameter(name=name, type="Split", bottom=[blob], top=names)
    layer = layer_types()["Split"](param, producer.layer.context)
    layer.loss_weights = [producer.layer.loss_weights[top]] + [0.0] * (uses - 1)
    producer.layer.loss_weights[top] = 0.0
    split = Node(layer, None, producer.file, top=[Blob() for _ in names], top_names=names)
    _attach(split, producer, top)
    return split


def plan_backward(nodes: list[Node], force: bool) -> None:
    """A gradient is computed only between a blob that learns and a loss, unless forced."""
    learning: set[int] = set()  # blobs that depend on something that learns
    for node in nodes:
        wanted = node.layer.layer_param.propagate_down or [id(b) in learning for b in node.bottom]
        node.propagate_down = [
            (force or flag) and node.layer.differentiable(index)
            for index, flag in enumerate(wanted)
        ]
        node.need_backward = force or any(node.propagate_down + node.layer.param_propagate_down)
        if node.need_backward:
            learning.update(map(id, node.top))
    if force:
        return
    reached: set[int] = set()  # blobs whose diff a later layer will write
    for node in reversed(nodes):
        if not any(node.layer.loss_weights) and reached.isdisjoint(map(id, node.top)):
            node.need_backward = False
            node.propagate_down = [False] * len(node.bottom)
        reached.difference_update(map(id, node.top))
        reached.update(
            id(blob) for blob, flag in zip(node.bottom, node.propagate_down, strict=True) if flag
        )


def input_blob(nodes: Sequence[Node], name: str) -> Blob:
    """The first blob of that name, even where a later layer gave the name to another."""
    return next(node.top[node.top_names.index(name)] for node in nodes if name in node.top_names)
