"""Gives a graph's nodes their places, and its wires a way between them."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Mapping

from netbrew.diagram.graph import GraphNode, NetGraph, Wire
from netbrew.diagram.layered import ROW_GAP, Point, lay_out
from netbrew.diagram.ranking import Edge, clear_side_branches, rank

_LONGEST_DATA_WIRE = 2  # in rows; labels would otherwise run the whole length of the net
_LONGEST_GATHERED = 4
_LONGEST_WIRE = 60
_CLEARANCE = 16.0


def arrange(graph: NetGraph, pinned: Mapping[int | None, Point] | None = None) -> None:
    """`pinned` holds the top left corners that the user chose, by layer index."""
    numbers = {node: number for number, node in enumerate(graph.nodes)}
    edges = {
        wire: Edge(
            numbers[wire.source.node],
            numbers[wire.target.node],
            wire.source.offset,
            wire.target.offset,
        )
        for wire in graph.wires
    }
    rows = _rows(graph, edges)
    drawn = [wire for wire in graph.wires if not wire.is_stub]
    # Tags need room above a node, and to its sides.
    sizes = [(n.width + 2 * _overhang(n), n.headroom + n.height) for n in graph.nodes]
    kept = tuple(edges[wire] for wire in drawn)
    rows = clear_side_branches(rows, kept, list(edges.values()))
    layout = lay_out(tuple(sizes), tuple(rows), kept)
    # The first node stays at the origin, so that the picture holds still while the net is edited.
    left = layout.corners[0][0] if graph.nodes else 0
    for node, (x, y) in zip(graph.nodes, layout.corners, strict=True):
        node.x, node.y = round(x + _overhang(node) - left), round(y + node.headroom)
    for wire, lane in zip(drawn, layout.lanes, strict=True):
        wire.lane = [(x - left, y) for x, y in lane]
    if pinned and any(node.layer in pinned for node in graph.nodes):
        _pin(graph, pinned)


def reroute(graph: NetGraph, wires: Iterable[Wire]) -> None:
    """Takes each wire straight to its target, or round the nodes that are in its way."""
    by_height = sorted(graph.nodes, key=lambda node: node.y)
    heights = [node.y for node in by_height]
    for wire in wires:
        wire.lane = []
        (x0, y0), (x1, y1) = wire.source.at, wire.target.at
        between = by_height[bisect.bisect(heights, y0) : bisect.bisect(heights, y1)]
        between = [node for node in between if node.y + node.height < y1]
        blocking = [node for node in between if _is_crossed(node, (x0, y0), (x1, y1))]
        if blocking and not wire.is_stub:
            sides = [_clear_lane(between, blocking, side) for side in (1, -1)]
            # Of two like detours, it takes the side that it starts on.
            x = min(sides, key=lambda x: 2 * abs(x - x0) + abs(x - x1))
            wire.lane = [(x, blocking[0].y), (x, max(node.y + node.height for node in blocking))]


def _clear_lane(nodes: list[GraphNode], blocking: list[GraphNode], side: int) -> float:
    """The nearest x beyond the blocking nodes, to the right or left, that misses all nodes."""

    def span(node: GraphNode) -> list[float]:
        return sorted([side * node.x, side * (node.x + node.width)])

    x = max(span(node)[1] for node in blocking) + _CLEARANCE
    for near, far in sorted(map(span, nodes)):
        if near - 4 < x < far + 4:
            x = far + _CLEARANCE
    return side * x


def free_place(node: GraphNode, others: Iterable[GraphNode], wanted: Point) -> Point:
    """The first place at or to the right of `wanted` where the node covers no other."""
    x, y = wanted
    level = [n for n in others if n is not node and -node.height - 8 < y - n.y < n.height + 8]
    for other in sorted(level, key=lambda n: n.x):
        if -node.width - 8 < x - other.x < other.width + 8:
            x = other.x + other.width + ROW_GAP
    return x, y


def _rows(graph: NetGraph, edges: dict[Wire, Edge]) -> list[int]:
    """Also decides which wires are stubs."""
    rows = rank(len(graph.nodes), list(edges.values()))
    for number, node in enumerate(graph.nodes):
        readers = [rows[edges[wire].target] for port in node.tops for wire in port.wires]
        if readers and not node.bottoms:
            rows[number] = min(readers) - 1
    for wire, edge in edges.items():
        longest = _LONGEST_WIRE if wire.source.node.bottoms else _LONGEST_DATA_WIRE
        wire.is_stub = rows[edge.target] - rows[edge.source] > longest
    for node in graph.nodes:  # a detector gathers its results from all over the net
        wires = [wire for port in node.bottoms for wire in port.wires]
        spans = {wire: rows[edges[wire].target] - rows[edges[wire].source] for wire in wires}
        if sum(span > _LONGEST_GATHERED for span in spans.values()) >= 3:
            for wire, span in spans.items():
                wire.is_stub = span > 1
    return rows


def _overhang(node: GraphNode) -> float:
    return 50 if node.headroom else 0


def _pin(graph: NetGraph, pinned: Mapping[int | None, Point]) -> None:
    automatic = {node: (node.x, node.y) for node in graph.nodes}
    placed = [node for node in graph.nodes if node.layer in pinned]
    for node in placed:
        node.x, node.y = pinned[node.layer]
    for node in graph.nodes:
        if node.layer not in pinned:
            # It keeps the place that the layout gives it beside its source.
            anchor = next((w.source.node for port in node.bottoms for w in port.wires), placed[0])
            (x, y), (anchor_x, anchor_y) = automatic[node], automatic[anchor]
            wanted = (anchor.x + x - anchor_x, anchor.y + y - anchor_y)
            node.x, node.y = free_place(node, placed, wanted)
            placed.append(node)
    shifts = {node: (node.x - x, node.y - y) for node, (x, y) in automatic.items()}
    bent = []
    for wire in graph.wires:
        dx, dy = shifts[wire.source.node]
        if wire.lane and shifts[wire.target.node] == (dx, dy):
            wire.lane = [(x + dx, y + dy) for x, y in wire.lane]
        else:
            bent.append(wire)
    reroute(graph, bent)


def _is_crossed(node: GraphNode, start: Point, end: Point) -> bool:
    shares = [(y - start[1]) / (end[1] - start[1]) for y in (node.y, node.y + node.height)]
    xs = [start[0] + (end[0] - start[0]) * t * t * (3 - 2 * t) for t in shares]
    return min(xs) < node.x + node.width + 4 and max(xs) > node.x - 4
