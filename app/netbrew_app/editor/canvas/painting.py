"""Draws the scene: wires, then nodes, then ports and labels."""

from __future__ import annotations

from collections.abc import Collection

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPainter, QPen

from netbrew.blob import format_shape
from netbrew.diagram.graph import GraphNode, Port, Wire
from netbrew_app.editor.canvas.lettering import CENTRE, fitted, font, write
from netbrew_app.editor.canvas.marks import Legend, Marks
from netbrew_app.editor.canvas.node_painting import NodePainter, worst_problem
from netbrew_app.editor.canvas.notes import paint_note
from netbrew_app.editor.canvas.scene import Hit, Scene, path_through
from netbrew_app.widgets.theme import blend, theme

_NAMES_FROM, _DETAILS_FROM = 0.28, 0.5  # the scales at which they can be read
_TAG_HEIGHT = 13


def paint_scene(
    painter: QPainter,
    scene: Scene,
    marks: Marks,
    area: QRectF,
    hovered: Hit = None,
    hidden: Collection[Wire] = (),
) -> None:
    """The painter has the scene's coordinates, of which `area` is in view."""
    scale = painter.transform().m11()
    nodes = scene.nodes_in(area.adjusted(-110, -30, 110, 30))
    wires = [wire for wire in scene.wires_near(area) if wire not in hidden]
    node_painter = NodePainter(painter, scene, marks, detailed=scale >= _DETAILS_FROM)
    for frame in reversed(scene.frames):
        if area.intersects(QRectF(*frame.box) | QRectF(*frame.tab)):
            node_painter.paint_frame(frame)
    if scale < _NAMES_FROM:
        painter.setPen(QPen(theme.color("wire"), 0))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for wire in wires:
            painter.drawPath(scene.path(wire))
        for node in nodes:
            node_painter.paint_small(node)
        return
    lit = set(scene.selected_wires()) | ({hovered} if isinstance(hovered, Wire) else set())
    _paint_wires(painter, scene, wires, lit, scale)
    for node in nodes:
        node_painter.paint(node)
    if scale >= _DETAILS_FROM:
        selected = scene.selected_top()
        for node in nodes:
            _paint_labels(painter, node, hidden)
            for port in node.bottoms + node.tops or filter(None, [node.spare]):
                paint_port(painter, port, is_lit=port is hovered or port is selected)
        _paint_problem(painter, scene, area)
    for card in scene.notes:
        paint_note(painter, card, is_chosen=card.number == scene.chosen_note)


def thumbnails_in(
    scene: Scene, marks: Marks, area: QRectF, scale: float
) -> dict[GraphNode, QImage]:
    nodes = scene.nodes_in(area) if scale >= _NAMES_FROM else []
    return {node: image for node in nodes if (image := marks.thumbnail_of(node))}


def paint_port(painter: QPainter, port: Port, *, is_lit: bool = False) -> None:
    color = theme.color("accent" if is_lit else "wire")
    if port.name and not port.wires and not port.is_top:
        color = theme.color("error")
    radius = 5 if is_lit else 3.2 if port.wires else 3.8
    painter.setPen(QPen(color, 1.4))
    painter.setBrush(color if port.wires else theme.color("node"))
    painter.drawEllipse(QPointF(*port.at), radius, radius)


def paint_callout(
    painter: QPainter,
    at: QPointF,
    text: str,
    role: str,
    width: float = 250,
    room: QRectF | None = None,
) -> None:
    """A few lines of text in a box whose top left corner is `at`, as far as `room` allows."""
    flags = Qt.TextFlag.TextWordWrap.value
    box = QFontMetricsF(font(11)).boundingRect(QRectF(0, 0, width, 200), flags, text[:400])
    box.moveTopLeft(at + QPointF(8, 5))
    if room is not None:
        box.moveLeft(max(min(box.left(), room.right() - box.width() - 12), room.left() + 12))
        if box.bottom() + 9 > room.bottom():
            box.moveTop(max(at.y() - box.height() - 36, room.top() + 9))
    painter.setPen(QPen(blend(theme.color("node"), theme.color(role), 0.6), 1))
    painter.setBrush(blend(theme.color("node"), theme.color(role), 0.1))
    painter.drawRoundedRect(box.adjusted(-8, -5, 8, 5), 5, 5)
    painter.setFont(font(11))
    painter.setPen(theme.color("text"))
    painter.drawText(box.adjusted(0, 0, 1, 1), flags, text[:400])


def paint_legend(painter: QPainter, legend: Legend) -> None:
    title, swatches = legend
    width = max(fitted(text, 11, True, 220)[1] + 18 for text in [title, *(t for _, t in swatches)])
    painter.setPen(theme.color("border"))
    painter.setBrush(theme.color("panel"))
    painter.drawRoundedRect(QRectF(10.5, 10.5, width + 18, 28 + 16 * len(swatches)), 6, 6)
    write(painter, QRectF(19, 15, width, 16), title, theme.color("text"), 11, bold=True)
    for row, (color, meaning) in enumerate(swatches):
        painter.fillRect(QRectF(19, 35 + 16 * row, 11, 11), blend(theme.color("node"), color, 0.6))
        write(painter, QRectF(36, 33 + 16 * row, width, 15), meaning, theme.color("muted"), 11)


def _paint_wires(
    painter: QPainter, scene: Scene, wires: list[Wire], lit: set[Wire], scale: float
) -> None:
    accent = theme.color("accent")
    plain = QPen(theme.color("wire"), max(1.4, 1 / scale))
    chosen = set(scene.selected_nodes()) if scene.selected_top() is None else set()
    for wire in wires:
        is_near = wire.source.node in chosen or wire.target.node in chosen
        if wire.is_stub and wire in lit:
            whole = path_through([wire.source.at, wire.target.at])
            painter.strokePath(whole, QPen(accent, 1.2, Qt.PenStyle.DashLine))
        pen = QPen(accent, 2.6) if wire in lit else QPen(accent, 1.6) if is_near else plain
        painter.strokePath(scene.path(wire), pen)


def _paint_labels(painter: QPainter, node: GraphNode, hidden: Collection[Wire]) -> None:
    muted = theme.color("muted")
    for port in node.tops:
        x, y = port.at
        # A blob that is named after its layer needs no name here.
        is_named = len(node.tops) > 1 and (port is not node.tops[0] or len(node.tops) > 2)
        shape = "" if port.shape is None else format_shape(port.shape)
        if len(node.tops) > 2:
            _label(painter, x - 5, y + 3, shape or port.name, muted, -1, 92)
        elif is_named:
            _label(painter, x + 6, y + 3, f"{port.name}  {shape}".strip(), muted, 1)
        elif shape:
            _label(painter, x - 7, y + 3, shape, muted, -1)
        far = [wire.target.report.name for wire in port.wires if wire.is_stub]
        if far and node.bottoms and len(node.tops) == 1:
            _label(painter, x + 7, y + 3, f"→ {', '.join(far)}", theme.color("text"), 1, 110)
    for port in node.bottoms:
        x, y = port.at
        wire = next((wire for wire in port.wires if wire not in hidden), None)
        room = 110 if len(node.bottoms) <= 2 else node.width / (len(node.bottoms) + 1)
        if wire is not None and wire.is_stub:
            _paint_stub_tag(painter, wire)
        elif wire is None and port.name and not port.wires:
            _label(painter, x + 6, y - 15, port.name, theme.color("error"), 1, room)
        elif wire is None and len(node.bottoms) > 1:
            _label(painter, x + 6, y - 15, port.role, muted, 1, room)


def _label(
    painter: QPainter, x: float, y: float, text: str, color: QColor, side: int, room: float = 150
) -> None:
    shown, width = fitted(text, 10, False, room)
    box = QRectF(x if side > 0 else x - width - 2, y, width + 2, 12)
    backing = theme.color("canvas")
    backing.setAlpha(215)
    painter.fillRect(box, backing)
    write(painter, box, shown, color, 10, CENTRE)


def _paint_stub_tag(painter: QPainter, wire: Wire) -> None:
    (x, y), node = wire.target.at, wire.target.node
    shown, width = fitted(wire.target.name, 10, False, 150)
    box = QRectF(x - width / 2 - 6, y - wire.stub_length - _TAG_HEIGHT, width + 12, _TAG_HEIGHT)
    if len(node.bottoms) > 1 and wire.target is not node.bottoms[-1]:
        box.moveRight(x + 7)  # clear of the next bottom's wire
    elif len(node.bottoms) > 1 and width > 60:
        box.moveLeft(x - 7)
    painter.setPen(QPen(theme.color("wire"), 1))
    painter.setBrush(theme.color("node"))
    painter.drawRoundedRect(box, _TAG_HEIGHT / 2, _TAG_HEIGHT / 2)
    write(painter, box, shown, theme.color("text"), 10, CENTRE)


def _paint_problem(painter: QPainter, scene: Scene, area: QRectF) -> None:
    """What is wrong with the selected layer, beside it, if that covers no other node."""
    selection = scene.workspace.selection
    if len(selection.layers) != 1 or selection.blob is not None:
        return
    report = scene.workspace.analysis.report_at(selection.layer)
    if report is None or (problem := worst_problem(report)) is None:
        return
    node = scene.graph.node_of[selection.layer]
    for x in (node.x + node.width + 14, node.x - 14 - 226):
        room = QRectF(x, node.y, 226, 70)
        if area.left() <= x <= area.right() - room.width() and not scene.nodes_in(room):
            paint_callout(painter, room.topLeft(), problem.message, problem.severity, 210)
            return
