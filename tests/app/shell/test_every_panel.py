"""Every panel in every arrangement, on the nets that are awkward for them."""

import pytest
from PySide6.QtWidgets import QApplication

from netbrew_app.shell.window import Mode
from tests.app.editor.panel_helpers import load

NETS = {
    "empty": "",
    "broken": 'layer { name: "a" type: "ReLU"\nlayer { {',
    "fork": 'layer { name: "a" type: "VideoData" top: "x" data_param { source: "gone" } }',
    "odd names": f"""
        layer {{ name: "<h1>in" type: "Input" top: "数据{"_long" * 40}"
          input_param {{ shape {{ dim: 2 dim: 1 dim: 6 dim: 6 }} }} }}
        layer {{ name: "a\\"b{"_long" * 40}" type: "Pooling" bottom: "数据{"_long" * 40}" top: "<i>"
          pooling_param {{ kernel_size: 2 stride: 2 }} }}
    """,
}


@pytest.mark.parametrize(
    "net", [pytest.param(net, marks=() if net == "odd names" else pytest.mark.slow) for net in NETS]
)
def test_panels_fit_their_docks_on_a_small_laptop(window, net):
    load(window, NETS[net])
    window.workspace.select(range(window.workspace.net.layer_count))
    too_wide = []
    for mode in (Mode.DESIGN, Mode.TRAIN):
        window.set_mode(mode)
        for key, panel in window.panels.panels.items():
            window.show_panel(key, focus=True)
            QApplication.processEvents()
            assert QApplication.focusWidget() is not None, key
            if panel.content.width() > panel.viewport().width():
                too_wide.append((mode.value, key, panel.content.width()))
    assert too_wide == []
