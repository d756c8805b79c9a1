from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from netbrew.prototxt.document import Document

PATIENCE = 120_000  # ms; kernels may have to be compiled


def hover(view, index):
    point = QPointF(-5, -5) if index is None else view.centre_of(index)
    nothing = Qt.MouseButton.NoButton
    event = QMouseEvent(
        QEvent.Type.MouseMove,
        point,
        view.mapToGlobal(point),
        nothing,
        nothing,
        Qt.KeyboardModifier(0),
    )
    QApplication.sendEvent(view, event)


def click(view, index):
    QTest.mouseClick(view, Qt.MouseButton.LeftButton, pos=view.centre_of(index).toPoint())


def press(button):
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def choose(view, text):
    """Picks what a layer view shows, with the keyboard."""
    row = view.chooser.findText(text, Qt.MatchFlag.MatchStartsWith)
    assert row >= 0, text
    while (at := view.chooser.currentIndex()) != row:
        QTest.keyClick(view.chooser, Qt.Key.Key_Down if at < row else Qt.Key.Key_Up)


def load(window, net, solver=""):
    window.workspace.load(Document(net, "net"), Document(solver, "solver"))
    window.show_panel("inspector")


def settle(qtbot, window):
    """Waits until the inspector shows what was last asked for."""
    session = window.inspector.session

    def settled():
        current = session.capture is not None and session.capture.request == session.request
        return (current or session.error is not None) and not session.worker.is_busy

    qtbot.waitUntil(settled, timeout=PATIENCE)
    return window.inspector.panel


def look_at(qtbot, window, name):
    layers = window.workspace.definition.layers
    window.show_panel("inspector")
    window.workspace.select([next(layer.index for layer in layers if layer.param.name == name)])
    return settle(qtbot, window)
