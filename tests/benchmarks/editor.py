"""How fast the whole window opens, edits and pans a deep net, and how that grows with depth.

    python -m tests.benchmarks.editor [NET...]

NET is a file, or a number of residual blocks; by default ResNet-152 from ../shared/zoo, 75 and
750. Each time runs until the window has been painted.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from PySide6.QtCore import QEventLoop, QPointF
from PySide6.QtWidgets import QApplication

from netbrew import Document
from netbrew.diagram import layered
from netbrew_app.assemble import Workbench
from netbrew_app.editor.palette.blocks import residual_block
from netbrew_app.editor.palette.catalog import entries
from netbrew_app.launch import collect_rarely

COLUMNS = ("Layers", "Open", "Set a field", "Insert", "Undo", "Pan a frame", "Pan, all in view")
RESNET = Path(__file__).parents[3] / "shared/zoo/resnet/ResNet-152-deploy.prototxt"


def residual_net(blocks):
    """Nine layers for each block."""
    text = 'layer { name: "res0" type: "Input" top: "res0" '
    text += "input_param { shape { dim: 1 dim: 16 dim: 8 dim: 8 } } }\n"
    for n in range(blocks):
        text += residual_block(f"res{n + 1}", 16).replace('bottom: ""', f'bottom: "res{n}"')
    return text


def milliseconds(action, repeats):
    times = []
    for turn in range(repeats):
        start = time.thread_time()
        action(turn)
        QApplication.processEvents()
        times.append(1000 * (time.thread_time() - start))
    return statistics.median(times)


def measure(window, path):
    workspace, canvas = window.workspace, window.canvas.canvas

    def open_it(_):
        layered.lay_out.cache_clear()
        layered._lay_out_section.cache_clear()
        window.project.open(path)
        while workspace.net.path != path:  # a large file is read in the background
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def set_field(turn):
        with workspace.edit("Set"):
            workspace.net.set_field(middle, "convolution_param.weight_filler.std", turn + 1)

    def insert(turn):
        wires = canvas.scene.graph.wires
        canvas.adder.insert(entries()["LRN"], wires[len(wires) // 2 + turn])

    def pan(turn):
        canvas.camera.pan(QPointF(0, 3 if turn % 2 else -3))

    opening = milliseconds(open_it, 1)
    row, repeats = [workspace.net.layer_count, opening], 7 if opening < 1000 else 3
    layers = [
        each.index for each in workspace.definition.layers if each.param.type == "Convolution"
    ]
    middle = layers[len(layers) // 2]
    workspace.select([middle])
    row += [milliseconds(set_field, repeats), milliseconds(insert, repeats)]
    assert workspace.undo_stack.count() == 2 * repeats
    row += [milliseconds(lambda _: workspace.undo_stack.undo(), repeats), milliseconds(pan, 30)]
    window.canvas.commands.fit()
    row.append(milliseconds(pan, 10))
    workspace.undo_stack.setIndex(0)  # so that there is nothing to save
    return row


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NETBREW_HOME"] = folder
        application = QApplication([])
        window = Workbench()
        window.project.new("lenet")
        window.showNormal()
        window.resize(1366, 768)
        application.processEvents()
        collect_rarely()
        print("| Net, with times in ms |", " | ".join(COLUMNS), "|")
        print("| --- " * (len(COLUMNS) + 1) + "|")
        for net in sys.argv[1:] or [str(RESNET)] * RESNET.exists() + ["75", "750"]:
            path = Path(net).absolute()
            if net.isdecimal():
                path = Path(folder) / f"{net} residual blocks.prototxt"
                Document(residual_net(int(net))).save(path)
            row = measure(window, path)
            print(f"| {path.stem} |", " | ".join(f"{value:,.0f}" for value in row), "|", flush=True)
        window.close()


if __name__ == "__main__":
    main()
