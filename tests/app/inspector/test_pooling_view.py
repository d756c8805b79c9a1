from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from netbrew.inspection.first_pass import first_pass
from netbrew.inspection.pooling import Box
from netbrew.proto.caffe_pb2 import TEST
from netbrew.prototxt.reading import parse_net
from netbrew_app.inspector.pooling_view import PoolingView
from tests.app.inspector.helpers import hover
from tests.engine.inspection.helpers import CASES, captured, load_case

MAXIMA = sorted(path.stem for path in CASES.glob("layer-pooling-max-*.prototxt"))


@pytest.fixture
def view(qtbot):
    view = PoolingView()
    qtbot.addWidget(view)
    view.resize(840, 480)
    view.show()
    return view


def dotted_cells(mosaic):
    """Read back from the pixels: the cells that differ when the marks are taken away."""
    outlines, marks = mosaic.outlines, mosaic.marks
    mosaic.set_outlines([])
    marked = mosaic.grab().toImage()
    mosaic.show_picture(mosaic.picture, mosaic.scale, np.zeros_like(marks))
    plain, tiling = mosaic.grab().toImage(), mosaic.tiling()
    mosaic.show_picture(mosaic.picture, mosaic.scale, marks)
    mosaic.set_outlines(outlines)
    rects = {cell: tiling.rect(0, Box.around(cell)).toRect() for cell in np.ndindex(marks.shape)}
    inner = {cell: rect.adjusted(1, 1, -1, -1) for cell, rect in rects.items()}
    return {cell for cell, rect in inner.items() if marked.copy(rect) != plain.copy(rect)}


@pytest.mark.parametrize("name", MAXIMA)
def test_the_drawn_mask_is_caffes(view, name):
    record, caffe = load_case(name)
    layer = captured(record, "subject").layer
    for at in np.ndindex(layer.mask.shape[:2]):
        view.show_layer(layer, *at, backward=False)
        drawn = view.middle.picture.shown
        if "out1/data/mask" in caffe:
            assert np.array_equal(drawn, caffe["out1/data/mask"][at])
        # Where Caffe's mask was not recorded, the way that it sent the gradients tells it.
        sent = np.bincount(drawn.ravel(), caffe["top1/diff/y"][at].ravel(), view.input.marks.size)
        np.testing.assert_allclose(sent, caffe["grad1/diff/x"][at].ravel(), atol=1e-5)
    QApplication.processEvents()
    width = view.input.picture.plane[1]
    assert dotted_cells(view.input) == {divmod(int(stored), width) for stored in drawn.ravel()}


def tiny(settings):
    """A 3x3 input whose centre is largest. The outputs' diffs are 1, 2, 3 and 4."""
    text = f"""input: "x" input_shape {{ dim: 1 dim: 1 dim: 3 dim: 3 }}
    layer {{ name: "pool" type: "Pooling" bottom: "x" top: "y" pooling_param {{ {settings} }} }}
    layer {{ name: "ip" type: "InnerProduct" bottom: "y" top: "z"
      inner_product_param {{ num_output: 1 }} }}"""
    record = first_pass(parse_net(text), TEST, "")
    ((key, (_, bias)),) = record.weights.items()
    inputs = {"x": np.array([[[[1, 2, 3], [4, 9, 5], [6, 7, 8]]]], np.float32)}
    weights = {key: [np.array([[1, 2, 3, 4]], np.float32), bias]}
    return captured(replace(record, inputs=inputs, weights=weights), "pool").layer


def test_an_output_shows_its_window_padding_winner_and_index(view):
    view.show_layer(tiny("kernel_size: 2 stride: 2 pad: 1"), 0, 0, backward=False)
    hover(view.output, (0, 0, 0, 1))
    assert [outline.box for outline in view.input.outlines] == [Box(range(-1, 1), range(1, 3))]
    window = view.close_up.grids[0]
    assert window.padding.tolist() == [[True, True], [False, False]] and window.winner == (1, 1)
    assert "0 × 3 + 2 = 2" in view.story.text()


def test_gradients_add_up_at_a_winner_and_a_loser_gets_none(view):
    view.show_layer(tiny("kernel_size: 2 stride: 1"), 0, 0, backward=True)
    assert view.input.picture.shown.tolist() == [[0, 0, 0], [0, 10, 0], [0, 0, 0]]
    hover(view.input, (0, 0, 1, 1))
    assert "1 + 2 + 3 + 4 = 10" in view.story.text() and len(view.output.outlines) == 4
    hover(view.input, (0, 0, 0, 1))
    assert "lost all 2 of its windows, so its diff is 0" in view.story.text()
    assert view.wins.grids[0].values.tolist() == [[25, 25], [25, 25]]


def test_average_pooling_shows_its_divisors(view):
    view.show_layer(tiny("pool: AVE kernel_size: 2 stride: 2"), 0, 0, backward=True)
    assert view.middle.picture.shown.tolist() == [[4, 2], [2, 1]]
    hover(view.output, (0, 0, 0, 1))
    assert view.story.text().endswith("by 2. Each cell of its window gets 1.")
