"""The main job: draw a net with the mouse, train it, and look inside."""

import itertools

import numpy as np
from PySide6.QtWidgets import QToolButton

from netbrew_app.training.controller import State
from tests.app.editor.canvas.mouse import Hand
from tests.app.inspector.helpers import PATIENCE, settle


def test_a_net_drawn_with_the_mouse_learns_and_shows_its_blobs_and_mask(make_window, qtbot):
    window = make_window()
    window.project.new(None)
    hand, training = Hand(window, window.canvas), window.training
    assert hand.names() == []

    def click_button(text):
        buttons = window.menus.toolbar.findChildren(QToolButton)
        button = next(each for each in buttons if each.defaultAction() and each.text() == text)
        hand.click(button.mapTo(window, button.rect().center()))

    titles = ["Data", "Convolution", "Pooling", "InnerProduct", "SoftmaxWithLoss"]
    for row, title in enumerate(titles):
        hand.drag(hand.entry(title), hand.spot(0.5, 0.12 + 0.18 * row))
    names = hand.names()
    for source, reader in itertools.pairwise(names):
        assert hand.errors()
        hand.drag(hand.top(source), hand.bottom(reader))
    hand.drag(hand.top("data", 1), hand.bottom("loss", 1))
    assert hand.workspace.problems == []

    def plotted_loss():
        charts = window.panel("curves").charts.charts
        lines = [line for chart in charts[:1] for line in chart.lines if not line.trace.is_test]
        return lines[0].raw.getData() if lines else ([], [])

    with window.workspace.edit("No early test"):  # so that the last weights are the best
        window.workspace.solver.set_field(None, "test_interval", 100_000)
        window.workspace.solver.set_field(None, "test_initialization", False)
    click_button("Train")
    qtbot.waitUntil(lambda: max(plotted_loss()[0], default=0) >= 150, timeout=PATIENCE)
    if training.active:
        click_button("Stop")
    qtbot.waitUntil(lambda: training.state == State.IDLE, timeout=PATIENCE)
    iterations, loss = plotted_loss()
    assert loss[iterations < 5].mean() > 2 and loss[iterations > 120].mean() < 1

    def blob(name):
        return training.call(lambda solver: solver.net.blobs[name].data.copy()).result(60)[0]

    hand.click(hand.wire("pool1"))
    shown = settle(qtbot, window).view.panes[0].view.picture.shown
    assert shown.any()
    np.testing.assert_array_equal(shown, blob("conv1"))

    hand.click(hand.layer("pool1"))
    pooling = settle(qtbot, window).view.pooling
    plane = pooling.input.picture.shown
    assert plane.any() and any(np.array_equal(plane, channel) for channel in blob("conv1"))
    windows, marks = (
        each.reshape(13, 2, 13, 2).swapaxes(1, 2).reshape(-1, 4)
        for each in (plane, pooling.input.marks)
    )
    assert (marks.sum(axis=1) == 1).all()
    np.testing.assert_array_equal(marks.argmax(axis=1), windows.argmax(axis=1))
