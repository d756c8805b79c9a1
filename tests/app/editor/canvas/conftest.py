import pytest

from netbrew import Document
from netbrew_app.editor.canvas.controller import CanvasController
from netbrew_app.shell.window import MainWindow
from tests.app.editor.canvas.mouse import Hand

NET = """\
name: "small"
layer {
  name: "data" type: "Input" top: "data" top: "label"
  input_param { shape { dim: 2 dim: 1 dim: 12 dim: 12 } shape { dim: 2 } }
}
# the first
layer {
  name: "conv" type: "Convolution" bottom: "data" top: "conv"
  convolution_param { num_output: 4 kernel_size: 3 weight_filler { type: "xavier" } }
}
layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" }
layer {
  name: "pool" type: "Pooling" bottom: "conv" top: "pool"
  pooling_param { pool: MAX kernel_size: 2 stride: 2 }
}
layer {
  name: "fc" type: "InnerProduct" bottom: "pool" top: "fc"
  inner_product_param { num_output: 10 weight_filler { type: "xavier" } }
}
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }
"""


@pytest.fixture
def hand(qtbot):
    """On a window that has only the canvas and the palette, with a small net."""
    window = MainWindow()
    qtbot.addWidget(window)
    controller = CanvasController(window)
    window.showNormal()
    window.resize(1200, 720)
    qtbot.waitExposed(window)
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    window.workspace.load(Document(NET))
    return Hand(window, controller)
