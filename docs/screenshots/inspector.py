"""The pictures of docs/inspector.md and docs/tour.md."""

import numpy as np
from camera import pause, shoot, studio, wait_until
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from netbrew.inspection.indices import index_at
from netbrew.inspection.value_ref import DIFF
from netbrew_app.inspector.subjects import Subject
from netbrew_app.shell.window import Mode


def settle(window):
    pause(0.1)
    wait_until(lambda: not window.inspector.session.worker.is_busy)


def look_at(window, name):
    layers = window.workspace.definition.layers
    window.workspace.select([next(layer.index for layer in layers if layer.param.name == name)])
    settle(window)


def click(window, view, index):
    QTest.mouseClick(view, Qt.MouseButton.LeftButton, pos=view.centre_of(index).toPoint())
    settle(window)
    view.point_at(None)


def tour(window):
    panel = window.inspector.panel
    pooling = panel.view.pooling
    # Of the samples that the net is less sure about, one with gradients worth looking at.
    look_at(window, "pool1")
    diffs = abs(panel.view.layer.tops[0].diff)
    sample = int(np.argsort(diffs.sum(axis=(1, 2, 3)))[-3])
    panel.header.number.setValue(sample)
    look_at(window, "conv1")
    shoot(panel, "tour-convolution")

    look_at(window, "pool1")
    channel = int(panel.view.layer.tops[0].data[sample].sum(axis=(1, 2)).argmax())
    panel.view.channel.setValue(channel)
    inner = diffs[sample, channel, 3:-3, 3:-3]
    cell = tuple(3 + place for place in index_at(inner.argmax(), inner.shape))
    output = (sample, channel, *cell)
    pooling.choose("top", output)
    shoot(panel, "tour-forward")
    pooling.output.zoom_by(3.4, pooling.output.centre_of(output))
    shoot(panel, "tour-mask")
    pooling.output.zoom_by(0, pooling.output.centre_of(output))
    panel.view.switches["pooling"].buttons["Backward"].click()
    shoot(panel, "tour-backward")
    winner = divmod(int(panel.view.layer.mask[output]), 24)
    click(window, pooling.input, (sample, channel, *winner))
    shoot(panel, "tour-check")
    panel.view.switches["pooling"].buttons["Forward"].click()

    look_at(window, "conv1")
    click(window, panel.view.panes[0].mosaic, (sample, channel, *winner))
    shoot(window, "inspector")

    panel.dismiss()
    panel.view.prefer(Subject("param"), DIFF)
    panel.redraw()
    gradient = abs(panel.view.layer.params[0].diff)
    click(window, panel.view.panes[0].mosaic, index_at(gradient.argmax(), gradient.shape))
    shoot(panel, "inspector-gradient")


def main():
    with studio() as window:
        window.workspace.solver.set_field(None, "random_seed", 1)
        window.training.train()
        wait_until(lambda: window.training.model is not None and not window.training.active)
        window.banner.dismiss()
        window.show_panel("health")
        window.panel("health").measures.buttons["Gradient"].click()
        shoot(window.panel("health"), "health")
        window.set_mode(Mode.INSPECT)
        tour(window)


if __name__ == "__main__":
    main()
