"""Following the backward pass, typing values, and the views that run the net further."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from netbrew.inspection.indices import index_at
from netbrew.inspection.layer_key import LayerKey
from netbrew_app.inspector.input_dialog import InputDialog
from netbrew_app.inspector.painting import common_style
from netbrew_app.shell.window import Mode
from tests.app.inspector.helpers import PATIENCE, choose, click, hover, load, look_at, press, settle
from tests.engine.inspection.helpers import NET, SOLVER

FILTER = """
layer { name: "in" type: "Input" top: "x" input_param { shape { dim: 1 dim: 1 dim: 4 dim: 4 } } }
layer { name: "<i>conv" type: "Convolution" bottom: "x" top: "<b>y"
  convolution_param { num_output: 2 kernel_size: 3 } }
layer { name: "pool" type: "Pooling" bottom: "<b>y" top: "z" pooling_param { kernel_size: 2 } }
"""


@pytest.fixture
def small(make_window):
    window = make_window()
    window.set_mode(Mode.INSPECT)
    load(window, NET, SOLVER + "test_iter: 1 test_interval: 1000")
    return window


def follow_first(qtbot, window, text):
    """With the keyboard: Tab goes to a label's first link."""
    text.setFocus()
    QTest.keyClick(text, Qt.Key.Key_Tab)
    QTest.keyClick(text, Qt.Key.Key_Return)
    return settle(qtbot, window)


def test_links_lead_through_one_held_pass_of_a_live_run_and_back(qtbot, small):
    panel, session = look_at(qtbot, small, "branch"), small.inspector.session
    small.workspace.solver.set_field(None, "max_iter", 10**8)
    small.workspace.solver.set_field(None, "base_lr", 1e-6)
    small.training.train()
    qtbot.waitUntil(
        lambda: bool(session.capture and session.capture.record.updates), timeout=PATIENCE
    )
    choose(panel.view, "Weights")
    press(panel.view.switches["param"].buttons["Update"])
    click(panel.view.panes[0].mosaic, (1, 2, 1, 1))
    settle(qtbot, small)
    iteration, update = session.capture.record.iteration, panel.view.layer.params[0].update
    assert panel.card.formula.text().startswith("SGD")
    assert sum(term.value for term in panel.card.terms.terms) == pytest.approx(
        update[1, 2, 1, 1], abs=1e-4 * float(abs(update).max())
    )
    shown = []
    for _ in range(4):
        target = panel.card.terms.links[0].target
        follow_first(qtbot, small, panel.card.terms)
        assert panel.card.pick.ref == target and session.capture.record.iteration == iteration
        shown.append(panel.header.heading.text())
    assert shown == ["branch", "branch", "sum", "pool"]
    assert small.workspace.layer(small.workspace.selection.layer).param.name == "pool"
    assert panel.header.number.value() == target.index[0]
    assert panel.view.channel.value() == target.index[1]
    press(panel.card.back_button)
    settle(qtbot, small)
    assert panel.header.heading.text() == "sum" and panel.card.listing.isVisible()
    press(panel.card.close_button)
    qtbot.waitUntil(lambda: session.capture.record.iteration > iteration, timeout=PATIENCE)


def type_values(qtbot, window, row, fill):
    window.inspector.actions["type"].trigger()
    dialog = next(each for each in window.findChildren(InputDialog) if each.isVisible())
    dialog.chooser.activated.emit(row)
    fill(dialog)
    press(dialog.push)
    assert not dialog.isVisible(), dialog.message.text()
    return settle(qtbot, window)


def test_a_typed_sobel_kernel_and_top_diff_go_through_the_layer(qtbot, small):
    load(small, FILTER)
    look_at(qtbot, small, "<i>conv")
    type_values(qtbot, small, 0, lambda dialog: dialog.text.setPlainText("0 0 1 1\n" * 4))

    def sobel_as_filter_1(dialog):
        dialog.part.setValue(1)
        dialog.presets.activated.emit(0)

    type_values(qtbot, small, 1, sobel_as_filter_1)
    diff = "0 0 0 0  2 0 0 0"
    panel = type_values(qtbot, small, 3, lambda dialog: dialog.text.setPlainText(diff))
    layer = panel.view.layer
    assert layer.tops[0].data.ravel().tolist() == [0] * 4 + [4] * 4
    assert layer.bottoms[0].diff[0, 0, :3, :3].tolist() == [[-2, 0, 2], [-4, 0, 4], [-2, 0, 2]]
    choose(panel.view, "Input x")
    press(panel.view.switches["blob"].buttons["Diff"])
    click(panel.view.panes[0].mosaic, (0, 0, 1, 2))
    settle(qtbot, small)
    assert panel.card.terms.terms[0].working == "2 × 2"
    assert "&lt;b&gt;y" in panel.card.terms.text() and panel.card.verdict.text() == "The two agree."
    assert "the net has no loss" in panel.view.backward_need.text()


def test_the_pooling_view_calls_a_tie_that_rounding_decided(qtbot, small):
    pool = FILTER.replace('bottom: "<b>y"', 'bottom: "x"').replace("size: 2", "size: 2 stride: 2")
    load(small, pool)
    look_at(qtbot, small, "pool")
    values = "1 1.0000002 0 3\n1 1 0 0\n0 0 2 0\n0 5 0 0"
    view = type_values(qtbot, small, 0, lambda d: d.text.setPlainText(values)).view.pooling
    hover(view.output, (0, 0, 0, 0))
    assert "is a tie: 4 cells" in view.story.text()
    assert view.middle.tinted.tolist() == [[True, False], [False, False]]
    assert view.wins.grids[0].values.tolist() == [[33, 33], [0, 33]]


def test_a_channels_samples_can_be_pinned_and_grad_cam_follows_the_class(qtbot, small):
    view = look_at(qtbot, small, "branch").view
    choose(view, "Grad-CAM")
    qtbot.waitUntil(lambda: view.grad_cam.found is not None, timeout=PATIENCE)
    other = (view.grad_cam.found.label + 1) % 3
    for _ in range(other + 1):
        QTest.keyClick(view.grad_cam.classes, Qt.Key.Key_Down)
    qtbot.waitUntil(lambda: view.grad_cam.found.label == other, timeout=PATIENCE)
    load(small, FILTER)
    look_at(qtbot, small, "<i>conv")
    choose(view, "Samples that")
    gallery = view.responses.gallery
    qtbot.waitUntil(lambda: bool(gallery.responses), timeout=PATIENCE)
    image = gallery.responses[0].sample.inputs["x"]
    QTest.mouseClick(gallery, Qt.MouseButton.LeftButton, pos=gallery.tiles()[0].center().toPoint())
    settle(qtbot, small)
    assert np.array_equal(small.inspector.session.given.inputs["x"], image)
    assert view.chooser.currentText().startswith("Output")


def test_a_loss_is_a_number_beside_its_samples_and_stands_on_its_node(qtbot, small):
    panel = look_at(qtbot, small, "loss")
    number, shares = panel.view.panes
    assert number.view is number.number
    assert shares.shown.values.sum() == pytest.approx(number.shown.values.item(), rel=1e-5)
    click(shares.bars, (2,))
    assert settle(qtbot, small).sample == 2
    marks = small.canvas.marks
    qtbot.waitUntil(lambda: "loss" in marks.thumbnails, timeout=PATIENCE)
    assert small.inspector.session.capture.thumbnails[LayerKey("loss")] == number.shown.values
    small.training.train()
    qtbot.waitUntil(lambda: "accuracy" in marks.thumbnails, timeout=PATIENCE)
    small.inspector.actions["needs"].trigger()
    qtbot.waitUntil(lambda: "conv" in marks.tints, timeout=PATIENCE)
    assert (marks.tints["data"][1], marks.tints["conv"][1]) == ("skipped", "backward")


def test_in_a_narrow_panel_the_answer_gets_most_of_the_height(qtbot, small):
    small.set_mode(Mode.TRAIN)
    panel = look_at(qtbot, small, "pool")
    press(panel.view.switches["pooling"].buttons["Backward"])
    diff = abs(panel.view.layer.bottoms[0].diff[0, 0])
    click(panel.view.pooling.input, (0, 0, *index_at(diff.argmax(), diff.shape)))
    settle(qtbot, small)
    qtbot.waitUntil(lambda: panel.card.height() > panel.height() / 2)
    assert panel.view.pooling.input.height() > 80


@pytest.mark.parametrize(
    ("values", "room", "factor", "texts"),
    [
        ([0.31, -0.004, 0.1], 5, 1, ["0.31", "0.00", "0.10"]),
        ([0.31, -0.04], 4, 1, [".31", "−.04"]),
        ([0.0021, -0.00003], 5, 0.001, ["2.10", "−0.03"]),
        ([120.5, 3.25], 4, 1, ["120", "3"]),
    ],
)
def test_the_numbers_of_a_picture_share_one_format(values, room, factor, texts):
    style = common_style(np.array(values), room)
    assert style.factor == factor and list(map(style.text, values)) == texts


def test_opening_another_net_closes_the_answer_and_shows_that_net(qtbot, small):
    panel = look_at(qtbot, small, "conv")
    click(panel.view.panes[0].mosaic, (0, 1, 2, 3))
    settle(qtbot, small)
    load(small, NET.replace("num_output: 4", "num_output: 5"))
    assert panel.card.isHidden()
    assert look_at(qtbot, small, "conv").view.layer.tops[0].shape[1] == 5
