"""Where nodes go when they are moved, added or pasted.

A net is laid out afresh after every edit until the user places a node. From then on each node
stays where it is, until the user asks for a new layout.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from netbrew.analysis.net import analyse
from netbrew.data.source import postponing_slow_reads
from netbrew.diagram.arranging import arrange, free_place
from netbrew.diagram.graph import GraphNode, NetGraph
from netbrew.diagram.grouping import around, collapse
from netbrew.diagram.layered import ROW_GAP, Point
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.identity import layer_keys
from netbrew_app.editor.canvas.scene import Scene


def arranged(net: NetDefinition, layers: Collection[int], phase: int) -> list[GraphNode]:
    """The nodes of new layers, laid out among themselves."""
    new = set(layers)
    # Their sources come along, which is enough to see what folds and how the rest is ranked.
    read = {name for each in net.layers if each.index in new for name in each.param.bottom}
    near = [e for e in net.layers if e.index in new or not read.isdisjoint(e.param.top)]
    with postponing_slow_reads():  # no shape is needed
        graph = NetGraph(analyse(replace(net, layers=tuple(near), problems=()), phase))
    arrange(graph)
    return [node for node in graph.nodes if node.layer in new]


class Placer:
    """Its methods are for use inside an edit, while the scene still shows the net as it was."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._workspace = scene, scene.workspace

    def pin(self, moved: Mapping[GraphNode, Point] | None = None) -> None:
        for node in self._scene.graph.nodes:
            x, y = (moved or {}).get(node, (node.x, node.y))
            self._workspace.positions[self._scene.keys[node.layer]] = (round(x), round(y))

    def squeeze_in(self, node: GraphNode, top_middle: Point) -> None:
        x, y = top_middle
        self.pin(self._making_room(y, node) | {node: (x - node.width / 2, y)})

    def place_new(self, nodes: list[GraphNode], top_middle: Point, *, push: bool = False) -> None:
        """Puts `arranged` nodes down together. With `push`, the nodes below make room for them."""
        workspace = self._workspace
        if not nodes:  # they are all folded into a node that is there already
            return
        left, top = min(node.x for node in nodes), min(node.y for node in nodes)
        group = GraphNode(
            [],
            width=max(node.x + node.width for node in nodes) - left,
            height=max(node.y + node.height for node in nodes) - top,
        )
        x, y = top_middle[0] - group.width / 2, top_middle[1]
        self.pin(self._making_room(y, group) if push else None)
        if not push:
            x, y = free_place(group, self._scene.graph.nodes, (x, y))
        keys = layer_keys(workspace.net.definition())
        for node in nodes:
            place = (round(x + node.x - left), round(y + node.y - top))
            workspace.positions[keys[node.layer]] = place

    def follow_groups(self) -> None:
        """Makes room for a group that opens, or closes the gap where one collapses."""
        workspace, scene = self._workspace, self._scene
        if not workspace.positions:
            return
        graph = NetGraph(workspace.analysis)
        collapse(graph, workspace.annotations.groups, scene.keys)
        arrange(graph)
        old, new = ({tuple(node.reports): node for node in g.nodes} for g in (scene.graph, graph))
        gone = [node for reports, node in old.items() if reports not in new]
        come = [node for reports, node in new.items() if reports not in old]
        if min(len(gone), len(come)) > 1:  # all over the net, so no place is worth keeping
            workspace.positions = {}
        elif gone:
            x, y, width, height = around([node.box for node in gone])
            left, top, new_width, new_height = around([node.box for node in come])
            below = [node for node in old.values() if node.y >= y + height]
            self.pin({node: (node.x, node.y + new_height - height) for node in below})
            for node in come:
                place = node.x - left + x + (width - new_width) / 2, node.y - top + y
                workspace.positions[scene.keys[node.layer]] = round(place[0]), round(place[1])

    def _making_room(self, top: float, newcomer: GraphNode) -> dict[GraphNode, Point]:
        nodes = self._scene.graph.nodes
        below = [node for node in nodes if node is not newcomer and node.y + node.height > top]
        drop = top + newcomer.height + ROW_GAP - min((node.y for node in below), default=0)
        return {node: (node.x, node.y + max(drop, 0)) for node in below}
