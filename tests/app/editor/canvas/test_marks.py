from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QApplication

from netbrew_app.editor.canvas import view
from netbrew_app.editor.canvas.node_painting import is_runnable, thumbnail_box
from netbrew_app.editor.canvas.scene import NodePart
from netbrew_app.editor.canvas.tooltips import describe


def filled(color):
    image = QImage(64, 32, QImage.Format.Format_RGB32)
    image.fill(QColor(color))
    return image


def on_screen(hand, at):
    QApplication.processEvents()
    picture = hand.window.screen().grabWindow(hand.window.winId()).toImage()
    return picture.pixelColor(hand.point(at.x(), at.y()))


def test_a_thumbnail_is_refreshed_without_painting_the_rest(hand, monkeypatch):
    middle = thumbnail_box(hand.node("pool"), filled("red")).center()
    hand.controller.set_thumbnails({3: filled("red")})
    assert on_screen(hand, middle) == QColor("red")
    monkeypatch.delattr(view, "paint_scene")
    hand.controller.set_thumbnails({3: filled("blue")})
    assert on_screen(hand, middle) == QColor("blue")


def test_marks_stay_on_their_layers_when_others_go(hand):
    hand.controller.set_tints({3: (QColor("red"), "9 ms")}, ("Time", [(QColor("red"), "slow")]))
    hand.controller.set_breakpoints({4})
    hand.controller.set_current(4, backward=True)
    hand.click(hand.layer("relu"))
    hand.press("Del")
    pool, fc = (QRectF(*hand.node(name).box) for name in ("pool", "fc"))
    tinted = on_screen(hand, pool.bottomRight() - QPointF(20, 6))
    dot = on_screen(hand, QPointF(fc.left() + 3, fc.center().y()))
    assert all(color.red() > color.blue() + 80 for color in (tinted, dot))


def test_frozen_and_foreign_layers_are_told_apart(hand):
    with hand.workspace.edit("Freeze"):
        hand.workspace.net.set_field("conv", "param", [{"lr_mult": 0}, {"lr_mult": 0}])
        hand.workspace.net.set_field("fc", "param", [{"lr_mult": 0}])
        hand.workspace.net.set_field("pool", "type", "ROIAlign")
    heads = [node.head for node in hand.canvas.scene.graph.nodes]
    assert [head.name for head in heads if head.is_frozen] == ["conv"]
    assert [head.name for head in heads if not is_runnable(head)] == ["pool"]
    assert "40 parameters, frozen" in describe(NodePart(hand.node("conv"), heads[1]))
    hand.canvas.repaint()
