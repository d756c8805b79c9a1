"""Draws a collapsed group as one node, and an open one as a frame around its nodes."""

from __future__ import annotations

import graphlib
import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from netbrew.analysis.report import LayerReport
from netbrew.diagram.annotations import Group
from netbrew.diagram.graph import Box, GraphNode, NetGraph, Port, measure

Keys = Mapping[int | None, str]

_FRAME_MARGIN = (12.0, 5.0)
_TAB_HEIGHT, _TAB_LETTER, _WIDEST_TAB = 20.0, 6.6, 220.0


@dataclass(eq=False)
class Frame:
    """An open group. Its name is on a tab at the right, clear of the wires and their shapes."""

    group: Group
    nodes: list[GraphNode]
    inner: list[Frame] = field(default_factory=list)
    box: Box = (0, 0, 0, 0)

    @property
    def tab(self) -> Box:
        x, y, width, _ = self.box
        return (
            x + width,
            y + 6,
            min(34 + _TAB_LETTER * len(self.group.name), _WIDEST_TAB),
            _TAB_HEIGHT,
        )

    @property
    def reports(self) -> list[LayerReport]:
        return [report for node in self.nodes for report in node.reports]


def collapse(graph: NetGraph, groups: Sequence[Group], keys: Keys) -> None:
    """For a graph that has not been arranged yet.

    A group stays open if data leaves it and comes back in, since no one node could show that.
    """
    closed = sorted((each for each in groups if each.collapsed), key=lambda each: len(each.layers))
    while closed:
        outermost = {key: group for group in closed for key in group.layers}
        homes = {node: outermost.get(keys[node.layer], node) for node in graph.nodes}
        try:
            order = _in_order(graph, homes)
        except graphlib.CycleError as cycle:
            looped = max(
                (each for each in cycle.args[1] if isinstance(each, Group)),
                key=lambda each: len(each.layers),
            )
            closed = [each for each in closed if each != looped]
        else:
            _merge(graph, homes, order)
            return


def frames_of(graph: NetGraph, groups: Iterable[Group], keys: Keys) -> list[Frame]:
    """Of the open groups that can be seen, the innermost first."""
    by_key = {keys[index]: node for index, node in graph.node_of.items()}
    frames: list[Frame] = []
    outermost: dict[GraphNode, Frame] = {}
    for group in sorted(groups, key=lambda each: len(each.layers)):
        nodes = [
            node
            for node in {by_key[key] for key in group.layers if key in by_key}
            if (
                node.group.layers < group.layers if node.group else keys[node.layer] in group.layers
            )
        ]
        if nodes:
            nodes.sort(key=lambda node: node.head.position)
            inner = dict.fromkeys(outermost[node] for node in nodes if node in outermost)
            frames.append(Frame(group, nodes, list(inner)))
            outermost.update(dict.fromkeys(nodes, frames[-1]))
    fit_frames(frames)
    return frames


def fit_frames(frames: Iterable[Frame]) -> None:
    """Puts them around their nodes again, after those have moved."""
    across, down = _FRAME_MARGIN
    for frame in frames:
        inside = set(frame.nodes)
        boxes = [node.box for node in frame.nodes]
        boxes += [box for inner in frame.inner for box in (inner.box, inner.tab)]
        wires = (wire for node in inside for port in node.tops for wire in port.wires)
        boxes += [(*at, 0, 0) for wire in wires if wire.target.node in inside for at in wire.lane]
        x, y, width, height = around(boxes)
        frame.box = x - across, y - down, width + 2 * across, height + 2 * down


def around(boxes: Sequence[Box]) -> Box:
    left, top = min(box[0] for box in boxes), min(box[1] for box in boxes)
    right = max(x + width for x, _, width, _ in boxes)
    bottom = max(y + height for _, y, _, height in boxes)
    return left, top, right - left, bottom - top


_Home = Group | GraphNode


def _in_order(graph: NetGraph, homes: Mapping[GraphNode, _Home]) -> list[_Home]:
    """Each after those that it reads, and otherwise as in the file."""
    found = list(dict.fromkeys(homes.values()))
    numbers = {home: number for number, home in enumerate(found)}
    sorter = graphlib.TopologicalSorter[_Home](dict.fromkeys(found, ()))
    for wire in graph.wires:
        source, target = homes[wire.source.node], homes[wire.target.node]
        if source is not target:
            sorter.add(target, source)
    sorter.prepare()
    order: list[_Home] = []
    ready: list[int] = []
    while sorter.is_active():
        for home in sorter.get_ready():
            heapq.heappush(ready, numbers[home])
        order.append(found[heapq.heappop(ready)])
        sorter.done(order[-1])
    return order


def _merge(graph: NetGraph, homes: Mapping[GraphNode, _Home], order: list[_Home]) -> None:
    nodes = {home: GraphNode([], group=home) if isinstance(home, Group) else home for home in order}
    merged = {node: nodes[home] for node, home in homes.items() if home is not node}
    inlets: dict[tuple[GraphNode, Port], Port] = {}
    hidden = set()
    for member, whole in merged.items():
        whole.reports += member.reports
        for port in member.bottoms:
            wire = next(iter(port.wires), None)
            if wire is not None and merged.get(wire.source.node) is whole:
                hidden.add(wire)
            elif wire is None or inlets.setdefault((whole, wire.source), port) is port:
                whole.bottoms.append(port)
            else:
                inlets[whole, wire.source].hidden.append(port)
                hidden.add(wire)
    for node in graph.nodes:
        for port in node.tops:
            shown = [wire for wire in port.wires if wire not in hidden]
            if node in merged and (shown or not port.wires):
                merged[node].tops.append(port)
            port.wires = shown
    for whole in dict.fromkeys(merged.values()):
        whole.reports.sort(key=lambda report: report.position)
        graph.node_of.update({report.definition.index: whole for report in whole.reports})
        for port in whole.bottoms + whole.tops:
            port.node = whole
        measure(whole)
    graph.nodes = list(nodes.values())
    graph.wires = [wire for wire in graph.wires if wire not in hidden]
