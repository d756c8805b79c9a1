"""One phase of a net as nodes, ports and wires. Data flows from top to bottom of the picture."""

from __future__ import annotations

import itertools
import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from netbrew.analysis.report import LayerReport, NetAnalysis, ReportTop
from netbrew.blob import Shape
from netbrew.diagram.annotations import Group
from netbrew.diagram.layered import Point
from netbrew.errors import NetbrewError
from netbrew.layers.base import Category, Layer, LayerContext, Ports
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import LayerParameter
from netbrew.util.wording import format_count, plural

Box = tuple[float, float, float, float]  # x, y, width, height

HEAD_HEIGHT = 36.0
CHIP_HEIGHT = 17.0
_STUB_STEP = 15.0
_LABEL_DROP = 12.0
_CHIPS_IN_ROW = 3
_NARROWEST, _WIDEST = 200.0, 280.0
_LETTER_WIDTH = 7.6
_ANY_PORTS = Ports(optional=("",), unlimited=True)


@dataclass(eq=False)
class Port:
    node: GraphNode
    report: LayerReport  # of a top, the last layer in the node
    is_top: bool
    slot: int
    name: str  # of its blob; empty for a bottom that has none yet
    role: str
    shape: Shape | None = None
    offset: float = 0  # from the middle of the node
    wires: list[Wire] = field(default_factory=list)
    hidden: list[Port] = field(default_factory=list)  # a group's other bottoms on the same blob

    @property
    def layer(self) -> int | None:
        return self.report.definition.index

    @property
    def at(self) -> Point:
        node = self.node
        return node.x + node.width / 2 + self.offset, node.y + node.height * self.is_top


@dataclass(eq=False)
class Wire:
    source: Port
    target: Port
    is_stub: bool = False  # too long to draw: shown as a tag with the blob's name at its target
    lane: list[Point] = field(default_factory=list)  # points to pass, clear of other nodes

    def points(self) -> list[Point]:
        (x, y), ahead = self.source.at, [*self.lane, self.target.at]
        if self.target.node.headroom:  # it keeps clear of the tags there
            ahead.insert(-1, (ahead[-1][0], max(ahead[-1][1] - self.target.node.headroom, y)))
        # It first drops past the shape that is written beside its source.
        has_room = ahead[0][0] != x and ahead[0][1] - y > 2.5 * _LABEL_DROP
        return [(x, y), (x, y + _LABEL_DROP), *ahead] if has_room else [(x, y), *ahead]

    def curves(self) -> list[tuple[Point, Point, Point, Point]]:
        return curves_through(self.points())

    @property
    def stub_length(self) -> float:
        """Among many bottoms, each stub is longer than the last, so that their tags are a list."""
        bottoms = self.target.node.bottoms
        earlier = bottoms[: bottoms.index(self.target)]
        return 7 + _STUB_STEP * sum(wire.is_stub for port in earlier for wire in port.wires)


@dataclass(eq=False)
class GraphNode:
    """A layer, and after it the layers that only work in place on its top; or a collapsed group."""

    reports: list[LayerReport]
    bottoms: list[Port] = field(default_factory=list)
    tops: list[Port] = field(default_factory=list)
    spare: Port | None = None  # where a further bottom could be connected
    x: float = 0
    y: float = 0
    width: float = _NARROWEST
    height: float = HEAD_HEIGHT
    group: Group | None = None

    @property
    def head(self) -> LayerReport:
        return self.reports[0]

    @property
    def layer(self) -> int | None:
        return self.head.definition.index

    @property
    def title(self) -> str:
        return self.group.name if self.group else self.head.name

    @property
    def visible_reports(self) -> list[LayerReport]:
        """Those that have a box of their own. A group's stands for its output."""
        return self.reports[-1:] if self.group else self.reports

    @property
    def box(self) -> Box:
        return self.x, self.y, self.width, self.height

    @property
    def headroom(self) -> float:
        """What the tags of its stubs need above it, beyond the gap between rows."""
        stubs = sum(wire.is_stub for port in self.bottoms for wire in port.wires)
        return _STUB_STEP * stubs if stubs > 1 else 0

    @cached_property
    def subtitle(self) -> str:
        if self.group:
            return costs_of(self.reports)
        layer = self.head.layer or _as_if_wired(self.head)
        caption = layer.caption() if layer else ""
        return "  ".join(filter(None, [self.head.param.type, caption]))

    def parts(self) -> list[tuple[LayerReport, Box]]:
        """Where each of its layers is: the head, and under it rows of chips."""
        if self.group:
            return [(self.reports[-1], self.box)]
        parts = [(self.head, (self.x, self.y, self.width, HEAD_HEIGHT))]
        for row, first in enumerate(range(1, len(self.reports), _CHIPS_IN_ROW)):
            chips = self.reports[first : first + _CHIPS_IN_ROW]
            shares = [len(report.param.type) + 3 for report in chips]
            x, y = self.x, self.y + HEAD_HEIGHT + row * CHIP_HEIGHT
            for report, share in zip(chips, shares, strict=True):
                width = self.width * share / sum(shares)
                parts.append((report, (x, y, width, CHIP_HEIGHT)))
                x += width
        return parts


class NetGraph:
    """Nodes are in file order, and all at the origin until `arrange` has placed them."""

    def __init__(self, analysis: NetAnalysis) -> None:
        self.nodes: list[GraphNode] = []
        self.wires: list[Wire] = []
        self.node_of: dict[int | None, GraphNode] = {}  # by layer index, folded layers included
        homes: list[GraphNode] = []
        for report in analysis.layers:
            if source := _folds_into(report, analysis):
                node = homes[source.position]
                node.reports.append(report)
            else:
                node = GraphNode([report])
                self.nodes.append(node)
            homes.append(node)
            self.node_of[report.definition.index] = node
        for node in self.nodes:
            _add_ports(node)
            for port, source in zip(node.bottoms, node.head.sources, strict=False):
                if source is not None:
                    wire = Wire(homes[source.position].tops[source.top], port)
                    wire.source.wires.append(wire)
                    port.wires.append(wire)
                    self.wires.append(wire)
            measure(node)

    def bounds(self) -> Box:
        """Around all nodes, wires and lists of stubs, without the shapes written beside them."""
        points = [point for wire in self.wires for point in wire.lane]
        points += [
            (n.x + n.width * far, n.y + n.height * far) for n in self.nodes for far in (0, 1)
        ]
        points += [(node.x - 100, node.y - node.headroom) for node in self.nodes if node.headroom]
        xs, ys = zip(*points or [(0.0, 0.0)], strict=True)
        return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def costs_of(reports: list[LayerReport]) -> str:
    parameters = sum(report.param_count for report in reports)
    multiply_adds = sum(report.multiply_adds for report in reports)
    if not parameters and not multiply_adds:
        return plural(len(reports), "layer")
    return f"{format_count(parameters)} parameters · {format_count(multiply_adds)} multiply-adds"


def kind_of(report: LayerReport) -> type[Layer] | None:
    """None for a fork's layer."""
    return layer_types().get(report.param.type)


def category_of(report: LayerReport) -> Category | None:
    kind = kind_of(report)
    return kind.category if kind else None


def curves_through(points: list[Point]) -> list[tuple[Point, Point, Point, Point]]:
    """Cubic Béziers that leave and reach each point heading down."""
    curves = []
    for (x0, y0), (x1, y1) in itertools.pairwise(points):
        pull = (y1 - y0) / 2 if y1 > y0 + 8 else min(12 + (y0 - y1) / 2 + abs(x1 - x0) / 4, 90)
        curves.append(((x0, y0), (x0, y0 + pull), (x1, y1 - pull), (x1, y1)))
    return curves


def _as_if_wired(report: LayerReport) -> Layer | None:
    """A layer that only lacks bottoms, so that its settings can be shown before it has them."""
    kind, param = kind_of(report), LayerParameter()
    missing = kind.bottom_ports.required[len(report.param.bottom) :] if kind else ()
    if kind is not None and missing and kind.top_ports.allows(len(report.param.top)):
        param.CopyFrom(report.param)
        param.bottom.extend(missing)
        with suppress(NetbrewError):
            return kind(param, LayerContext())
    return None


def _folds_into(report: LayerReport, analysis: NetAnalysis) -> ReportTop | None:
    is_simple = len(report.param.bottom) == len(report.param.top) == 1 and report.is_in_place()
    source = report.sources[0] if is_simple else None
    if source is None or len(analysis.layers[source.position].param.top) > 1:
        return None
    return source if len(analysis.readers[source]) == 1 else None


def _add_ports(node: GraphNode) -> None:
    head, last, kind = node.head, node.reports[-1], kind_of(node.head)
    bottoms, tops = (kind.bottom_ports, kind.top_ports) if kind else (_ANY_PORTS, _ANY_PORTS)
    names = list(head.param.bottom)
    # A layer that joins blobs, as Concat does, shows a place for the second.
    joins = kind is not None and bottoms.unlimited and tops.required and not tops.unlimited
    names += [""] * (max(len(bottoms.required), 2 if joins else 0) - len(names))
    node.bottoms = [
        Port(node, head, False, slot, name, bottoms.role(slot)) for slot, name in enumerate(names)
    ]
    node.tops = [
        Port(node, last, True, slot, name, tops.role(slot), last.top_shapes[slot])
        for slot, name in enumerate(last.param.top)
    ]
    # A second bottom of a Convolution would need a second top, too.
    if bottoms.allows(len(names) + 1) and not (kind and tops.unlimited and bottoms.unlimited):
        node.spare = Port(node, head, False, len(names), "", bottoms.role(len(names)))


def measure(node: GraphNode) -> None:
    for_name = min(len(node.title) * _LETTER_WIDTH + 36, _WIDEST)
    for_name = _WIDEST if node.group else for_name
    for_ports = max(16 * (len(node.bottoms) + 2), 100 * len(node.tops) if len(node.tops) > 2 else 0)
    node.width = math.ceil(max(_NARROWEST, for_name, for_ports) / 20) * 20
    chips = len(node.visible_reports) - 1
    node.height = HEAD_HEIGHT + CHIP_HEIGHT * math.ceil(chips / _CHIPS_IN_ROW)
    for ports in (node.bottoms, node.tops):
        for place, port in enumerate(ports):
            port.offset = node.width * ((place + 1) / (len(ports) + 1) - 0.5)
        # What a data layer gives besides its data keeps to the side, out of the main flow.
        if len(ports) == 2 and _is_side_input(ports[1]) and not _is_side_input(ports[0]):
            ports[0].offset, ports[1].offset = 0, node.width / 2 - 36
    if node.spare is not None and node.bottoms:
        node.spare.offset = node.width / 2 - 10


def _is_side_input(port: Port) -> bool:
    if port.is_top:
        return port.slot > 0 and not port.node.bottoms
    feeders = [wire.source for wire in port.wires if not wire.source.node.bottoms]
    return port.role.startswith("label") or any(port.slot > 0 for _ in feeders)
