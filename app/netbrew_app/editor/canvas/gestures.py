"""One class for each thing that a drag can do. Nothing changes in the net until `finish`."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from netbrew.diagram.graph import HEAD_HEIGHT, GraphNode, Port, Wire, kind_of
from netbrew.diagram.grouping import Frame
from netbrew_app.editor.canvas.lettering import CENTRE, write
from netbrew_app.editor.canvas.node_painting import RADIUS
from netbrew_app.editor.canvas.notes import NoteCard
from netbrew_app.editor.canvas.painting import paint_callout, paint_port
from netbrew_app.editor.canvas.scene import NodePart, indexes_of, path_through
from netbrew_app.editor.palette.catalog import PaletteEntry
from netbrew_app.widgets.theme import blend, theme

if TYPE_CHECKING:
    from netbrew_app.editor.canvas.view import Canvas

_SNAP = 8.0


class Gesture:
    """Points are in the scene's coordinates. A press that never becomes a drag is a `click`."""

    edits_net = True
    scrolls_at_edges = True
    hidden_wires: Collection[Wire] = ()

    def __init__(self, canvas: Canvas, start: QPointF) -> None:
        self.canvas, self.scene = canvas, canvas.scene
        self.start = self.at = start

    def click(self) -> None:
        pass

    def drag(self, at: QPointF) -> None:
        self.at = at

    def finish(self) -> None:
        pass

    def cancel(self) -> None:
        pass

    def paint(self, painter: QPainter) -> None:
        pass


class Pan(Gesture):
    edits_net = scrolls_at_edges = False

    def __init__(self, canvas: Canvas, start: QPointF, *, opens_menu: bool = False) -> None:
        super().__init__(canvas, start)
        self._opens_menu = opens_menu
        self._centre = canvas.camera.centre

    def click(self) -> None:
        if self._opens_menu:
            self.canvas.request_menu(self.start)

    def drag(self, at: QPointF) -> None:
        self.canvas.setCursor(Qt.CursorShape.ClosedHandCursor)
        self.canvas.camera.look_at(self.canvas.camera.centre + self.start - at)

    def cancel(self) -> None:
        self.canvas.camera.look_at(self._centre)


class RubberBand(Gesture):
    edits_net = False

    def __init__(self, canvas: Canvas, start: QPointF, *, extends: bool) -> None:
        super().__init__(canvas, start)
        self._kept = self.scene.workspace.selection.layers if extends else ()

    def click(self) -> None:
        self.scene.chosen_note = None
        self.scene.workspace.select(self._kept)

    def finish(self) -> None:
        reports = (report for node in self._caught() for report in reversed(node.reports))
        self.scene.workspace.select([*self._kept, *indexes_of(reports)])

    def paint(self, painter: QPainter) -> None:
        wash = theme.color("accent")
        painter.setPen(QPen(wash, 0))
        wash.setAlpha(28)
        painter.setBrush(wash)
        painter.drawRect(QRectF(self.start, self.at).normalized())
        for node in self._caught():
            painter.drawRoundedRect(QRectF(*node.box), RADIUS, RADIUS)

    def _caught(self) -> list[GraphNode]:
        return self.scene.nodes_in(QRectF(self.start, self.at).normalized())


class MoveNodes(Gesture):
    """A single node without wires can also be dropped on a wire, to go into it."""

    def __init__(self, canvas: Canvas, start: QPointF, part: NodePart, *, extends: bool) -> None:
        super().__init__(canvas, start)
        self._part, self._extends = part, extends
        self._wire: Wire | None = None
        workspace = self.scene.workspace
        layers = () if workspace.selection.blob else workspace.selection.layers
        self._was_selected = bool(part.layers) and set(part.layers) <= set(layers)
        if not self._was_selected and extends and part.layers:
            workspace.select([*layers, *part.layers])
        elif not self._was_selected:
            self.scene.select_part(part)
        self._origins = {n: (n.x, n.y) for n in [part.node, *self.scene.selected_nodes()]}

    def click(self) -> None:
        workspace, own = self.scene.workspace, set(self._part.layers)
        if self._was_selected and self._extends:
            workspace.select(other for other in workspace.selection.layers if other not in own)
        elif self._was_selected:
            self.scene.select_part(self._part)

    def drag(self, at: QPointF) -> None:
        node, shift = self._part.node, at - self.start
        dx = shift.x() + self._pull_into_line(self._origins[node][0] + shift.x() - node.x)
        self.scene.shift({n: (x + dx, y + shift.y()) for n, (x, y) in self._origins.items()})
        is_loose = not node.group and not any(port.wires for port in node.bottoms + node.tops)
        if len(self._origins) == 1 and is_loose and node.tops and (node.bottoms or node.spare):
            self._wire = self.scene.wire_at(at, 2 * self.canvas.reach)

    def finish(self) -> None:
        node, places = self._part.node, {node: (node.x, node.y) for node in self._origins}
        self.scene.shift(self._origins)
        if self._wire is not None:
            self.canvas.edits.splice(node, self._wire)
        else:
            self.canvas.edits.move(places)

    def cancel(self) -> None:
        self.scene.rebuild()

    def paint(self, painter: QPainter) -> None:
        if self._wire is not None:
            painter.strokePath(self.scene.path(self._wire), QPen(theme.color("accent"), 4))

    def _pull_into_line(self, coming_shift: float) -> float:
        """The small nudge, if there is one, that would make one of the node's wires straight."""
        node = self._part.node
        nudges = [
            far.at[0] - port.at[0] - coming_shift
            for port in node.bottoms + node.tops
            for wire in port.wires
            if (far := wire.target if port.is_top else wire.source).node not in self._origins
        ]
        return min((nudge for nudge in nudges if abs(nudge) <= _SNAP), key=abs, default=0)


class MoveFrame(MoveNodes):
    """By its tab, an open group is selected and moved as a whole."""

    def __init__(self, canvas: Canvas, start: QPointF, frame: Frame) -> None:
        canvas.scene.workspace.select(indexes_of(frame.reports))
        first = frame.nodes[0]
        super().__init__(canvas, start, NodePart(first, first.head), extends=False)
        self._group = frame.group
        self._is_on_icon = start.x() < frame.tab[0] + frame.tab[3]

    def click(self) -> None:
        if self._is_on_icon:
            self.canvas.annotator.set_collapsed([self._group], True)


class MoveNote(Gesture):
    def __init__(self, canvas: Canvas, start: QPointF, card: NoteCard) -> None:
        super().__init__(canvas, start)
        self._card, self._origin = card, card.box.topLeft()
        self.scene.choose_note(card)

    def drag(self, at: QPointF) -> None:
        self._card.box.moveTopLeft(self._origin + at - self.start)

    def finish(self) -> None:
        card = self._card
        self.canvas.annotator.put_note(card.number, card.box.topLeft(), card.note.text, "Move Note")

    def cancel(self) -> None:
        self.scene.rebuild()


class DrawWire(Gesture):
    """From a port to one of the other kind. On empty canvas it ends in a new layer."""

    replacing: Wire | None = None

    def __init__(self, canvas: Canvas, start: QPointF, anchor: Port) -> None:
        super().__init__(canvas, start)
        self.anchor = anchor
        self.target: Port | None = None
        self.objection = ""

    def click(self) -> None:
        if self.anchor.is_top:
            self.scene.select_blob(self.anchor)
        else:
            self.scene.select_part(NodePart(self.anchor.node, self.anchor.report))

    def drag(self, at: QPointF) -> None:
        self.at, target = at, self._port_for(at)
        if target is not self.target:
            self.target, self.objection = target, ""
            if target is not None:
                self.objection = self.canvas.edits.objection(*self._ends(target), self.replacing)

    def finish(self) -> None:
        if self.target is not None:
            self.canvas.edits.connect(*self._ends(self.target), self.replacing)
        elif (part := self.scene.part_at(self.at)) is None:
            self._drop_on_canvas()
        elif part.node is not self.anchor.node:
            missing = "takes no bottoms" if self.anchor.is_top else "has no tops"
            self.canvas.edits.refuse(f'"{part.node.title}" {missing}.')

    def paint(self, painter: QPainter) -> None:
        loose = self.target.at if self.target else (self.at.x(), self.at.y())
        points = [self.anchor.at, loose] if self.anchor.is_top else [loose, self.anchor.at]
        color = theme.color("error" if self.objection else "accent")
        painter.strokePath(path_through(points), QPen(color, 2))
        if self.anchor.is_top:
            for node in self.scene.nodes_in(self.canvas.camera.area):
                if node.spare is not None and node is not self.anchor.node:
                    paint_port(painter, node.spare)
        if self.target is not None:
            paint_port(painter, self.target, is_lit=True)
        if self.objection:
            at, camera = self.canvas.camera.to_view(self.at) + QPointF(16, 16), self.canvas.camera
            painter.resetTransform()  # so that it can be read at any zoom
            painter.scale(theme.text_scale, theme.text_scale)
            room = QRectF(QPointF(), camera.size / theme.text_scale)
            paint_callout(painter, at / theme.text_scale, self.objection, "error", room=room)

    def _drop_on_canvas(self) -> None:
        self.canvas.layer_wanted.emit(self.at, self.anchor)

    def _ends(self, other: Port) -> tuple[Port, Port]:
        return (self.anchor, other) if self.anchor.is_top else (other, self.anchor)

    def _port_for(self, at: QPointF) -> Port | None:
        """The port under the cursor, or else the likeliest one of the node under it."""
        port = self.scene.port_at(at, 1.6 * self.canvas.reach, tops=not self.anchor.is_top)
        if port is None and (part := self.scene.part_at(at)):
            node, is_label = part.node, _is_label(self.anchor)
            ports = node.bottoms if self.anchor.is_top else node.tops
            free = [each for each in ports if each.is_top or not each.wires]
            fitting = [each for each in free if _is_label(each) == is_label]
            kind = kind_of(node.head)  # a full layer has a bottom replaced, unless it gathers many
            takes_more = self.anchor.is_top and (
                not ports or (kind and kind.bottom_ports.unlimited)
            )
            likely = fitting[:1] or free or ([node.spare] if takes_more and node.spare else ports)
            port = min(likely, key=lambda each: abs(each.at[0] - at.x()), default=None)
        return port if port and port.node is not self.anchor.node else None


class MoveWireEnd(DrawWire):
    """Takes a wire by its nearer end. Dropped on empty canvas, the wire is removed."""

    def __init__(self, canvas: Canvas, start: QPointF, wire: Wire) -> None:
        to_source, to_target = (
            math.dist(port.at, (start.x(), start.y())) for port in (wire.source, wire.target)
        )
        super().__init__(canvas, start, wire.source if to_target <= to_source else wire.target)
        self.replacing = self._wire = wire
        self.hidden_wires = [wire]

    def click(self) -> None:
        self.scene.select_blob(self._wire.source, self._wire)

    def _drop_on_canvas(self) -> None:
        self.canvas.edits.disconnect([self._wire])


class PlaceEntry(Gesture):
    """A layer or block on its way from the palette, to empty canvas, a wire or a node."""

    scrolls_at_edges = False  # it comes in over one

    def __init__(self, canvas: Canvas, start: QPointF, entry: PaletteEntry) -> None:
        super().__init__(canvas, start)
        self._entry = entry
        self._onto: Wire | Port | None = None

    def drag(self, at: QPointF) -> None:
        self.at, self._onto = at, None
        if self._entry.has_bottom and self.canvas.camera.area.contains(at):
            part = self.scene.part_at(at)
            self._onto = self.scene.wire_at(at, 2 * self.canvas.reach) if part is None else None
            if part is not None and part.node.tops:
                self._onto = part.node.tops[0]

    def finish(self) -> None:
        if not self.canvas.camera.area.contains(self.at):
            return
        self.canvas.setFocus()
        if isinstance(self._onto, Wire):
            self.canvas.adder.insert(self._entry, self._onto)
        elif self._onto is not None:
            self.canvas.adder.append(self._entry, self._onto)
        else:
            self.canvas.adder.add(self._entry, (self.at.x(), self.at.y()))

    def paint(self, painter: QPainter) -> None:
        color, title = theme.category(self._entry.category), self._entry.title
        box = QRectF(0, 0, 200, HEAD_HEIGHT)
        box.moveCenter(self.at)
        if isinstance(self._onto, Wire):
            painter.strokePath(self.scene.path(self._onto), QPen(theme.color("accent"), 4))
            title = f"{title} on this wire"
        elif self._onto is not None:
            paint_port(painter, self._onto, is_lit=True)
            title = f"{title} after {self._onto.report.name}"
        if self._onto is not None:
            box.moveLeft(self.at.x() + 18)  # out of the way of what it is aimed at
        painter.setOpacity(0.9)
        painter.setPen(QPen(color, 1.5))
        painter.setBrush(blend(theme.color("node"), color, 0.15))
        painter.drawRoundedRect(box, RADIUS, RADIUS)
        write(painter, box.adjusted(6, 0, -6, 0), title, theme.color("text"), 12, CENTRE, bold=True)
        painter.setOpacity(1)


def _is_label(port: Port) -> bool:
    return port.role == "label" or (port.is_top and port.name == "label")
