from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from netbrew.prototxt.document import Document


def shown(window, key):
    window.show_panel(key)
    return window.panel(key)


def load(window, net, solver=""):
    window.workspace.load(Document(net, "net"), Document(solver, "solver"))


def select(window, name):
    window.workspace.select([window.workspace.net.index_of(name)])


def layer(window, name):
    return window.workspace.layer(window.workspace.net.index_of(name)).param


def fill(row, text, *, enter=True):
    row.line.setFocus()
    row.line.selectAll()
    QTest.keyClicks(row.line, text) if text else QTest.keyClick(row.line, Qt.Key.Key_Delete)
    if enter:
        QTest.keyClick(row.line, Qt.Key.Key_Return)


def choose(row, text):
    combo = row.combo
    combo.showPopup()
    combo.view().setCurrentIndex(combo.model().index(combo.findText(text), 0))
    QTest.keyClick(combo.view(), Qt.Key.Key_Return)


def click(widget):
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton)


def press(widget, key, control=False):
    modifiers = Qt.KeyboardModifier
    QTest.keyClick(widget, key, modifiers.ControlModifier if control else modifiers.NoModifier)


FORK = """\
layer {
  name: "prior"
  type: "AnchorBox"
  bottom: "pool"
  top: "prior"
  anchor_box_param {
    variance: 0.1
    variance: 0.2
    code_type: CORNER
    nms_param { file: "a.txt" }
  }
}
"""
