"""The canvas widget: it paints the scene, and turns the mouse into gestures.

It paints for itself rather than through QGraphicsView's items, so that an edit has no second
scene to keep in step: the graph is made anew, and only what is in view is drawn.
"""

from __future__ import annotations

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QFocusEvent,
    QHelpEvent,
    QImage,
    QInputDevice,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QRegion,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from netbrew.diagram.graph import GraphNode, Port, Wire
from netbrew.diagram.grouping import Frame
from netbrew_app.editor.canvas import gestures, keyboard
from netbrew_app.editor.canvas.adding import Adder
from netbrew_app.editor.canvas.annotating import Annotator
from netbrew_app.editor.canvas.camera import Camera
from netbrew_app.editor.canvas.edits import Edits
from netbrew_app.editor.canvas.marks import Marks
from netbrew_app.editor.canvas.minimap import Minimap
from netbrew_app.editor.canvas.node_painting import NodePainter, thumbnail_box
from netbrew_app.editor.canvas.notes import NoteCard
from netbrew_app.editor.canvas.painting import (
    paint_callout,
    paint_legend,
    paint_scene,
    thumbnails_in,
)
from netbrew_app.editor.canvas.scene import Hit, NodePart, Scene
from netbrew_app.editor.canvas.tooltips import describe
from netbrew_app.editor.palette.catalog import PaletteEntry
from netbrew_app.widgets.labels import plain_tooltip
from netbrew_app.widgets.theme import theme

_EMPTY_HINT = (
    "Drag layers here from the palette, or double-click to search for one.\n\n"
    "A first net: Data, Convolution, Pooling, InnerProduct, SoftmaxWithLoss.\n"
    "Wire each layer's lower port to the next one's upper port."
)
_BROKEN_HINT = "The prototxt has a syntax error, and the graph waits until it is corrected."
_EXTENDING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier


class Canvas(QWidget):
    layer_wanted = Signal(QPointF, object)  # where, and the Port or Wire to connect it to, if any
    menu_wanted = Signal(QPointF, object)  # where, and the Hit there
    opened = Signal(object)  # the NodePart, Frame or NoteCard that was double-clicked

    def __init__(self, scene: Scene, edits: Edits, marks: Marks) -> None:
        super().__init__()
        self.scene, self.edits, self.marks, self.adder = scene, edits, marks, Adder(edits)
        self.camera = Camera(self)
        self.annotator = Annotator(edits, self.camera)
        self.minimap = Minimap(self, scene, self.camera)
        self.gesture: gestures.Gesture | None = None
        self._is_dragging = self._is_space_down = False
        self._pressed_at = QPointF()
        self._mouse: QPointF | None = None
        self._hovered: Hit = None
        self._thumbnail_region = QRegion()
        self._edge_timer = QTimer(self, interval=16)
        self._edge_timer.timeout.connect(self._scroll_at_edge)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("Graph of the net")
        workspace = scene.workspace
        for signal in (
            scene.shifted,
            scene.note_chosen,
            marks.changed,
            self.camera.moved,
            theme.changed,
        ):
            signal.connect(self.update)
        marks.refreshed.connect(self._refresh_thumbnails)
        workspace.analysed.connect(self.update)
        workspace.selection_changed.connect(self._show_selection)
        workspace.loaded.connect(self._start_afresh)
        theme.changed.connect(self._follow_text_size)
        scene.rebuilt.connect(self._take_new_graph)

    @property
    def reach(self) -> float:
        """How near a port or wire the cursor must be, in the scene's units."""
        return min(8 / self.camera.scale, 12)

    def cursor_place(self) -> QPointF:
        """In the scene: where the mouse is, or else the middle of the view."""
        return self.camera.centre if self._mouse is None else self.camera.to_scene(self._mouse)

    def frame_net(self) -> None:
        if nodes := self.scene.graph.nodes:
            first = min(nodes, key=lambda node: node.y)
            self.camera.frame(self.scene.bounds, QPointF(first.x + first.width / 2, first.y))
        else:
            self.camera.look_at(QPointF(), 1.0)
            self.camera.is_framing = True

    def request_menu(self, at: QPointF) -> None:
        self.menu_wanted.emit(at, self.scene.hit(at, self.reach))

    # Gestures

    def carry(self, entry: PaletteEntry, on_screen: QPoint) -> None:
        """For the palette, which holds the mouse while one of its entries is dragged."""
        at = QPointF(self.mapFromGlobal(on_screen))
        if self.gesture is None:
            self.gesture = gestures.PlaceEntry(self, self.camera.to_scene(at), entry)
            self._is_dragging = True
        self._drag(at)

    def finish_gesture(self) -> None:
        was_dragging, gesture = self._is_dragging, self._end_gesture()
        if gesture is not None:
            gesture.finish() if was_dragging else gesture.click()

    def cancel_gesture(self) -> None:
        was_dragging, gesture = self._is_dragging, self._end_gesture()
        if gesture is not None and was_dragging:
            gesture.cancel()

    def _end_gesture(self) -> gestures.Gesture | None:
        gesture, self.gesture, self._is_dragging = self.gesture, None, False
        self._edge_timer.stop()
        self.unsetCursor()
        self.update()
        return gesture

    def _gesture_for(self, event: QMouseEvent) -> gestures.Gesture:
        at, button = self.camera.to_scene(event.position()), event.button()
        if button != Qt.MouseButton.LeftButton or self._is_space_down:
            return gestures.Pan(self, at, opens_menu=button == Qt.MouseButton.RightButton)
        extends = bool(event.modifiers() & _EXTENDING)
        hit = self.scene.hit(at, self.reach)
        if isinstance(hit, Port) and (hit.is_top or not hit.wires):
            return gestures.DrawWire(self, at, hit)
        if isinstance(hit, Port | Wire):
            return gestures.MoveWireEnd(self, at, hit if isinstance(hit, Wire) else hit.wires[0])
        if isinstance(hit, NodePart):
            return gestures.MoveNodes(self, at, hit, extends=extends)
        if isinstance(hit, Frame):
            return gestures.MoveFrame(self, at, hit)
        if isinstance(hit, NoteCard):
            return gestures.MoveNote(self, at, hit)
        return gestures.RubberBand(self, at, extends=extends)

    def _drag(self, at: QPointF) -> None:
        assert self.gesture is not None
        self.gesture.drag(self.camera.to_scene(at))
        self.update()

    def _scroll_at_edge(self) -> None:
        if self._mouse is not None and self.gesture is not None:
            x, y = self._mouse.x(), self._mouse.y()
            beyond = QPointF(
                min(x, 0) + max(x - self.width(), 0), min(y, 0) + max(y - self.height(), 0)
            )
            if not beyond.isNull():
                self.camera.pan(beyond / 4)
                self._drag(self._mouse)

    # Events

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.gesture is not None:  # a second button
            self.cancel_gesture()
            return
        self._pressed_at, self._hovered = event.position(), None
        self.edits.withdraw_complaints()
        self.gesture = self._gesture_for(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._mouse = event.position()
        if self.gesture is None:
            self._hover(self.scene.hit(self.cursor_place(), self.reach))
            return
        if not self._is_dragging:
            if (
                self._mouse - self._pressed_at
            ).manhattanLength() < QApplication.startDragDistance() / 2:
                return
            if self.gesture.edits_net and not self.edits.is_editable():
                self._end_gesture()
                return
            self._is_dragging = True
            if self.gesture.scrolls_at_edges:
                self._edge_timer.start()
        self._drag(self._mouse)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.finish_gesture()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        at = self.camera.to_scene(event.position())
        hit = self.scene.hit(at, self.reach)
        if event.button() != Qt.MouseButton.LeftButton or isinstance(hit, Port):
            self.mousePressEvent(event)
        elif isinstance(hit, NodePart | Frame | NoteCard):
            self.opened.emit(hit)
        else:
            self.layer_wanted.emit(at, hit)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """The right button also pans, so its menu waits for the release."""
        if event.reason() != QContextMenuEvent.Reason.Mouse:
            nodes = self.scene.selected_nodes()
            at = QRectF(*nodes[-1].box).center() if nodes else self.camera.centre
            report = self.scene.workspace.analysis.report_at(self.scene.workspace.selection.layer)
            self.menu_wanted.emit(at, NodePart(nodes[-1], report) if nodes and report else None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = QPointF(event.angleDelta())
        is_touchpad = event.deviceType() == QInputDevice.DeviceType.TouchPad
        scrolls = is_touchpad or bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if (scrolls or turn.x()) and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.camera.pan(-(QPointF(event.pixelDelta()) if event.pixelDelta() else turn))
        else:
            self.camera.zoom(1.2 ** (turn.y() / 120), self.camera.to_scene(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.gesture is not None:
            self.cancel_gesture()
        elif event.key() == Qt.Key.Key_Space:
            self._is_space_down = True
        elif self.gesture is not None or not keyboard.handle(self, event):
            super().keyPressEvent(event)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._is_space_down = False

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._is_space_down = False
        self.cancel_gesture()

    def leaveEvent(self, event: QEvent) -> None:
        if self.gesture is None:
            self._mouse = None
            self._hover(None)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            hit = self.scene.hit(self.camera.to_scene(QPointF(event.pos())), self.reach)
            QToolTip.showText(event.globalPos(), plain_tooltip(describe(hit)), self)
            return True
        if isinstance(event, QNativeGestureEvent):
            if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
                self.camera.zoom(1 + event.value(), self.camera.to_scene(event.position()))
            return True
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        camera, bounds = self.camera, self.scene.bounds
        showed_all = camera.area.contains(bounds)
        camera.size = self.size().toSizeF()
        if camera.is_framing or (showed_all and not camera.area.contains(bounds)):
            self.frame_net()
        camera.moved.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        gesture = self.gesture if self._is_dragging else None
        with QPainter(self) as painter:
            if event.region() == self._thumbnail_region:
                self._paint_thumbnails(painter)
                return
            painter.fillRect(self.rect(), theme.color("canvas"))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            parses = self.scene.workspace.net.parses
            if not self.scene.graph.nodes and parses and gesture is None:
                painter.setPen(theme.color("muted"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(20, 0, -20, 0), flags, _EMPTY_HINT)
            painter.setTransform(self.camera.transform)
            painter.setOpacity(1 if parses else 0.45)
            hidden = gesture.hidden_wires if gesture else ()
            paint_scene(painter, self.scene, self.marks, self.camera.area, self._hovered, hidden)
            painter.setOpacity(1)
            if gesture is not None:
                gesture.paint(painter)
            painter.resetTransform()
            if not parses:
                paint_callout(painter, QPointF(10, 10), _BROKEN_HINT, "warning", 220)
            elif self.marks.legend is not None:
                paint_legend(painter, self.marks.legend)

    # Thumbnails change all through a run, which must not be slowed by painting the rest

    def _thumbnails(self) -> dict[GraphNode, QImage]:
        return thumbnails_in(self.scene, self.marks, self.camera.area, self.camera.scale)

    def _refresh_thumbnails(self) -> None:
        region = QRegion()
        for node, image in self._thumbnails().items():
            region += self.camera.transform.mapRect(thumbnail_box(node, image)).toAlignedRect()
        is_overlaid = self.gesture or self.marks.legend or not self.scene.workspace.net.parses
        self._thumbnail_region = QRegion() if is_overlaid else region & self.rect()
        self.update(region)

    def _paint_thumbnails(self, painter: QPainter) -> None:
        painter.setTransform(self.camera.transform)
        node_painter = NodePainter(painter, self.scene, self.marks, detailed=True)
        for node, image in self._thumbnails().items():
            node_painter.paint_thumbnail(node, image)

    # Following the workspace

    def _hover(self, hit: Hit) -> None:
        if hit != self._hovered:
            self._hovered = hit
            is_port = isinstance(hit, Port)
            self.setCursor(Qt.CursorShape.CrossCursor if is_port else Qt.CursorShape.ArrowCursor)
            self.update()

    def _follow_text_size(self) -> None:
        if self.camera.is_framing:
            self.frame_net()

    def _start_afresh(self) -> None:
        self.scene.rebuild()
        self.marks.clear()
        self.frame_net()

    def _take_new_graph(self) -> None:
        self._hovered = None
        self._end_gesture()  # it holds nodes that are no more
        if self.scene.workspace.positions:
            self.camera.is_framing = False  # what the user has put down must stay under the cursor
        elif self.camera.is_framing:
            self.frame_net()

    def _show_selection(self) -> None:
        nodes = self.scene.selected_nodes()
        is_by_mouse = self._mouse is not None and self.hasFocus()
        if len(nodes) == 1 and not (is_by_mouse and self.scene.workspace.selection.blob):
            box = QRectF(*nodes[0].box)
            if not (is_by_mouse and self.camera.area.intersects(box)):
                self.camera.reveal(box)
        self.update()
