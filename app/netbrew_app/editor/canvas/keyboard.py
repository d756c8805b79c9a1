"""Getting around the graph without a mouse."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QKeyEvent

from netbrew.diagram.graph import GraphNode
from netbrew_app.editor.canvas.scene import NodePart

if TYPE_CHECKING:
    from netbrew_app.editor.canvas.view import Canvas

_ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
_NUDGE = 12


def handle(canvas: Canvas, event: QKeyEvent) -> bool:
    """Whether the key meant anything."""
    key, scene = event.key(), canvas.scene
    parts = [
        NodePart(node, report) for node in scene.graph.nodes for report in node.visible_reports
    ]
    selected = scene.workspace.selection.layer
    current = next(
        (
            part
            for part in parts
            if selected in part.layers or (selected is None and not part.layers)
        ),
        None,
    )
    extends = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
    if key == Qt.Key.Key_Escape:
        scene.workspace.select()
    elif key in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
        direction = 1 if key == Qt.Key.Key_PageDown else -1
        canvas.camera.pan(QPointF(0, 0.8 * canvas.height() * direction))
    elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and current is not None:
        canvas.opened.emit(current)
    elif key in (Qt.Key.Key_Home, Qt.Key.Key_End) and parts:
        _go_to(canvas, parts[0 if key == Qt.Key.Key_Home else -1], extends)
    elif key in _ARROWS and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
        dx, dy = (_NUDGE * step for step in _ARROWS[key])
        if nodes := scene.selected_nodes():
            canvas.edits.move({node: (node.x + dx, node.y + dy) for node in nodes}, merge="nudge")
    elif key in _ARROWS and parts:
        is_first = current is None or not scene.selected_nodes()
        part = (
            parts[0] if current is None or is_first else _neighbour(current, *_ARROWS[key], parts)
        )
        _go_to(canvas, part, extends)
    else:
        return False
    return True


def _go_to(canvas: Canvas, part: NodePart, extends: bool) -> None:
    workspace, own = canvas.scene.workspace, part.layers
    if extends and own:
        workspace.select([*(each for each in workspace.selection.layers if each not in own), *own])
    else:
        canvas.scene.select_part(part)
    canvas.camera.reveal(QRectF(*part.node.box), readable=True)


def _neighbour(part: NodePart, dx: int, dy: int, parts: list[NodePart]) -> NodePart:
    """Up and down go through a node's own layers first, and then along its wires."""
    node = part.node
    place = node.visible_reports.index(part.report) + dy
    if dy and 0 <= place < len(node.visible_reports):
        return NodePart(node, node.visible_reports[place])
    wires = [w for port in (node.tops if dy > 0 else node.bottoms) for w in port.wires if dy]
    linked = [(w.target if dy > 0 else w.source).node for w in wires if not w.is_stub]

    def offset(other: GraphNode) -> tuple[float, float]:
        """Along the arrow, and across it."""
        x, y = other.x + (other.width - node.width) / 2 - node.x, other.y - node.y
        return x * dx + y * dy, abs(x * dy + y * dx)

    ahead = linked or [each.node for each in parts if offset(each.node)[0] > 1]
    nearest = min(ahead, key=lambda n: abs(offset(n)[0]) + 3 * offset(n)[1], default=None)
    return (
        part if nearest is None else NodePart(nearest, nearest.visible_reports[-1 if dy < 0 else 0])
    )
