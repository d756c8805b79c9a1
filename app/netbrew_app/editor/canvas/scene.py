"""The graph that the workspace's net makes right now, and what lies where in it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from PySide6.QtCore import QObject, QPointF, QRectF, Signal
from PySide6.QtGui import QPainterPath, QPainterPathStroker

from netbrew.analysis.report import LayerReport
from netbrew.diagram.annotations import Group
from netbrew.diagram.arranging import arrange, reroute
from netbrew.diagram.graph import GraphNode, NetGraph, Port, Wire, curves_through
from netbrew.diagram.grouping import Frame, collapse, fit_frames, frames_of
from netbrew.diagram.layered import Point
from netbrew.prototxt.bypassing import bypassed_types
from netbrew.prototxt.identity import layer_keys
from netbrew.prototxt.links import INPUTS, LayerSlot
from netbrew_app.editor.canvas.notes import NoteCard, cards_of
from netbrew_app.shell.workspace import LayerTop, Workspace


@dataclass(frozen=True)
class NodePart:
    """One layer of a node, or the whole of a collapsed group."""

    node: GraphNode
    report: LayerReport

    @property
    def layers(self) -> list[int]:
        return indexes_of(self.node.reports if self.node.group else [self.report])


Hit = Port | NodePart | Wire | Frame | NoteCard | None


def indexes_of(reports: Iterable[LayerReport]) -> list[int]:
    return [index for report in reports if (index := report.definition.index) is not None]


def ends_of(bottom: Port) -> list[LayerSlot]:
    """One port of a collapsed group stands for all of its layers that read that blob."""
    return [end_of(port) for port in (bottom, *bottom.hidden)]


def end_of(port: Port) -> LayerSlot:
    return LayerSlot(INPUTS if port.layer is None else port.layer, port.slot)


def path_through(points: list[Point]) -> QPainterPath:
    path = QPainterPath(QPointF(*points[0]))
    for _, first, second, end in curves_through(points):
        path.cubicTo(*first, *second, *end)
    return path


class Scene(QObject):
    rebuilt = Signal()  # every node, port and wire is a new object
    shifted = Signal()  # nodes are being dragged
    note_chosen = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace = workspace
        self.keys: dict[int | None, str] = {}
        self.graph = NetGraph(workspace.analysis)
        self.frames: list[Frame] = []
        self.notes: list[NoteCard] = []
        self.bypassed: dict[int, str] = {}  # the real type of each bypassed layer
        self.chosen_note: int | None = None
        self.bounds = QRectF()
        self._picked: LayerSlot | None = None  # the far end of the wire that was clicked
        self._paths: dict[Wire, QPainterPath] = {}
        self._built_from: object = None
        workspace.changed.connect(self._refresh)
        workspace.analysed.connect(self._refresh)
        workspace.selection_changed.connect(self._forget_pick)

    def rebuild(self) -> None:
        workspace = self.workspace
        groups = workspace.annotations.groups
        self._built_from = self._sources()
        self.keys = layer_keys(workspace.definition)
        self.graph = NetGraph(workspace.analysis)
        collapse(self.graph, groups, self.keys)
        arrange(self.graph, self.pinned())
        self.frames = frames_of(self.graph, groups, self.keys)
        self.notes = cards_of(workspace.annotations.notes, self.graph, self.keys)
        if workspace.net.parses:
            self.bypassed = bypassed_types(workspace.net)
        if self.chosen_note is not None and self.chosen_note >= len(self.notes):
            self.chosen_note = None
        self.bounds = QRectF(*self.graph.bounds())
        for frame in self.frames:
            self.bounds |= QRectF(*frame.box) | QRectF(*frame.tab)
        for card in self.notes:
            self.bounds |= card.box
        self._paths = {}
        self.rebuilt.emit()

    def places_of_layers(self) -> dict[int | None, Point]:
        """For a picture of every layer, which would not fit into the places of collapsed groups."""
        return {} if any(node.group for node in self.graph.nodes) else self.pinned()

    def pinned(self) -> dict[int | None, Point]:
        """The places that the user chose. A layer without one takes its other-phase twin's."""
        positions, analysis = self.workspace.positions, self.workspace.analysis
        pinned = {index: positions[key] for index, key in self.keys.items() if key in positions}
        absent = {
            layer.param.name: pinned[layer.index]
            for layer in self.workspace.definition.layers
            if layer.index in pinned and analysis.report_at(layer.index) is None
        }
        twins = {n.layer: absent[n.head.name] for n in self.graph.nodes if n.head.name in absent}
        return twins | pinned

    def shift(self, places: Mapping[GraphNode, Point]) -> None:
        """Shows nodes elsewhere until the next rebuild, without touching the document."""
        for node, place in places.items():
            node.x, node.y = place
        wires = {
            wire for node in places for port in node.bottoms + node.tops for wire in port.wires
        }
        reroute(self.graph, wires)
        fit_frames(self.frames)
        for wire in wires:
            self._paths.pop(wire, None)
        self.shifted.emit()

    def path(self, wire: Wire) -> QPainterPath:
        if wire not in self._paths:
            x, y = wire.target.at
            points = [(x, y - wire.stub_length - 9), (x, y)] if wire.is_stub else wire.points()
            self._paths[wire] = path_through(points)
        return self._paths[wire]

    # What is where

    def nodes_in(self, area: QRectF) -> list[GraphNode]:
        left, top, right, bottom = area.left(), area.top(), area.right(), area.bottom()
        return [
            node
            for node in self.graph.nodes
            if top - node.height <= node.y <= bottom and left - node.width <= node.x <= right
        ]

    def wires_near(self, area: QRectF) -> list[Wire]:
        top, bottom = area.top() - 200, area.bottom() + 200
        return [
            wire
            for wire in self.graph.wires
            if (wire.source.node.y <= bottom or wire.target.node.y <= bottom)
            and (wire.source.node.y >= top or wire.target.node.y >= top)
        ]

    def hit(self, at: QPointF, reach: float) -> Hit:
        card = next((card for card in reversed(self.notes) if card.box.contains(at)), None)
        tab = next((frame for frame in self.frames if QRectF(*frame.tab).contains(at)), None)
        return card or self.port_at(at, reach) or self.part_at(at) or tab or self.wire_at(at, reach)

    def port_at(self, at: QPointF, reach: float, *, tops: bool | None = None) -> Port | None:
        """With `tops` given, only ports of that side count, and a node's spare bottom too."""
        ports: list[Port] = []
        for node in self.nodes_in(_around(at, reach)):
            ports += node.tops if tops is not False else []
            ports += node.bottoms if tops is not True else []
            ports += [node.spare] if node.spare and (tops is False or not node.bottoms) else []
        nearest = min(ports, key=lambda port: math.dist(port.at, (at.x(), at.y())), default=None)
        return nearest if nearest and math.dist(nearest.at, (at.x(), at.y())) <= reach else None

    def part_at(self, at: QPointF) -> NodePart | None:
        for node in reversed(self.nodes_in(_around(at, 0))):
            for report, box in node.parts():
                if QRectF(*box).contains(at):
                    return NodePart(node, report)
        return None

    def wire_at(self, at: QPointF, reach: float) -> Wire | None:
        area = _around(at, reach)
        near = [
            wire
            for wire in self.wires_near(area)
            if self.path(wire).controlPointRect().adjusted(-1, -1, 1, 1).intersects(area)
        ]
        stroker = QPainterPathStroker()
        for width in (reach / 2, reach, reach * 2):  # the nearest wins
            stroker.setWidth(width)
            for wire in near:
                if stroker.createStroke(self.path(wire)).contains(at):
                    return wire
        return None

    # Selection

    def select_blob(self, top: Port, wire: Wire | None = None) -> None:
        self.workspace.select(blob=LayerTop(top.layer, top.slot))
        self._picked = end_of(wire.target) if wire else None

    def select_part(self, part: NodePart) -> None:
        if part.layers:
            self.workspace.select(part.layers)
        elif part.node.tops:
            self.select_blob(part.node.tops[0])

    def selected_top(self) -> Port | None:
        blob = self.workspace.selection.blob
        node = self.graph.node_of.get(blob.layer) if blob else None
        if blob is None or node is None:
            return None
        tops = (top for top in node.tops if top.layer == blob.layer or not node.group)
        return next((top for top in tops if top.slot == blob.top), None)

    def choose_note(self, card: NoteCard) -> None:
        self.workspace.select()
        self.chosen_note = card.number
        self.note_chosen.emit()

    def selected_group(self) -> Group | None:
        """The one that is selected as a whole, open or collapsed."""
        selection = self.workspace.selection
        chosen = set(() if selection.blob else selection.layers)
        shown = [(node.group, node.reports) for node in self.selected_nodes()[:1] if node.group]
        shown += [(frame.group, frame.reports) for frame in self.frames if len(chosen) > 1]
        return next((group for group, each in shown if set(indexes_of(each)) == chosen), None)

    def selected_wires(self) -> list[Wire]:
        top = self.selected_top()
        wires = top.wires if top else []
        return [wire for wire in wires if end_of(wire.target) == self._picked] or wires

    def selected_nodes(self) -> list[GraphNode]:
        """Those of which any layer is selected."""
        selection = self.workspace.selection
        indexes: Iterable[int | None] = selection.layers
        if selection.blob is not None:
            indexes = [selection.blob.layer]
        nodes = (self.graph.node_of.get(index) for index in indexes)
        return list(dict.fromkeys(node for node in nodes if node is not None))

    def selected_layers(self) -> list[int]:
        """In file order. A node's head takes the layers that are folded into it along."""
        chosen: set[int | None] = set(self.workspace.selection.layers)
        for node in self.selected_nodes():
            if node.layer in chosen and not node.group:
                chosen.update(report.definition.index for report in node.reports)
        return sorted(index for index in chosen if index is not None)

    def _forget_pick(self) -> None:
        self._picked = self.chosen_note = None

    def _sources(self) -> object:
        workspace = self.workspace
        return workspace.analysis, dict(workspace.positions), workspace.annotations

    def _refresh(self) -> None:
        if self._built_from != self._sources():
            self.rebuild()


def _around(at: QPointF, reach: float) -> QRectF:
    return QRectF(at.x() - reach, at.y() - reach, 2 * reach, 2 * reach)
