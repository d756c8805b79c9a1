"""Works the canvas and the palette as a person does, with mouse and key events alone."""

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier


class Hand:
    """Events go to the window, so Qt routes them, with its own grabs, focus and shortcuts."""

    def __init__(self, window, controller):
        self.window, self.controller = window, controller
        self.canvas, self.workspace = controller.canvas, window.workspace
        self.handle = window.windowHandle()
        QApplication.processEvents()

    # Places, in the window's coordinates

    def node(self, name):
        nodes = self.canvas.scene.graph.nodes
        return next(node for node in nodes if name in [report.name for report in node.reports])

    def point(self, x, y):
        at = self.canvas.camera.to_view(QPointF(x, y)).toPoint()
        assert self.canvas.rect().contains(at), "that is out of view"
        return self.canvas.mapTo(self.window, at)

    def layer(self, name):
        box = next(box for report, box in self.node(name).parts() if report.name == name)
        return self.point(QRectF(*box).center().x() - 20, QRectF(*box).center().y())

    def top(self, name, slot=0):
        return self.point(*self.node(name).tops[slot].at)

    def bottom(self, name, slot=0):
        return self.point(*self.node(name).bottoms[slot].at)

    def wire(self, reader, slot=0, along=0.5):
        path = self.canvas.scene.path(self.node(reader).bottoms[slot].wires[0])
        return self.point(*path.pointAtPercent(along).toTuple())

    def spot(self, across=0.85, down=0.5):
        at = QPoint(int(self.canvas.width() * across), int(self.canvas.height() * down))
        return self.canvas.mapTo(self.window, at)

    def entry(self, title):
        rows = self.window.panel("palette").list
        item = rows.findItems(title, Qt.MatchFlag.MatchExactly)
        item = next(each for each in item if each.flags())
        rows.scrollToItem(item)
        return rows.viewport().mapTo(self.window, rows.visualItemRect(item).center())

    # Movements

    def click(self, at, button=LEFT, modifier=PLAIN):
        QTest.mouseMove(self.handle, at)
        QTest.mouseClick(self.handle, button, modifier, at)

    def double_click(self, at):
        QTest.mouseMove(self.handle, at)
        QTest.mouseDClick(self.handle, LEFT, PLAIN, at)

    def hold(self, start, end, button=LEFT, modifier=PLAIN):
        QTest.mouseMove(self.handle, start)
        QTest.mousePress(self.handle, button, modifier, start)
        for at in (start + QPoint(0, 12), (start + end) / 2, end):
            QTest.mouseMove(self.handle, at)
        self.canvas.repaint()

    def drag(self, start, end, button=LEFT, modifier=PLAIN, cancel=False):
        self.hold(start, end, button, modifier)
        if cancel:
            self.press("Esc")
        QTest.mouseRelease(self.handle, button, modifier, end)
        QApplication.processEvents()

    def press(self, *keys):
        for key in keys:
            QTest.keySequence(self.handle, key)

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)

    # What came of it

    def param(self, name):
        layers = self.workspace.definition.layers
        return next(layer.param for layer in layers if layer.param.name == name)

    def bottoms(self, name):
        return list(self.param(name).bottom)

    def names(self):
        return [report.name for report in self.workspace.analysis.layers]

    def selected(self):
        return {self.workspace.layer(index).param.name for index in self.workspace.selection.layers}

    def errors(self):
        return [str(problem) for problem in self.workspace.problems if problem.severity == "error"]
