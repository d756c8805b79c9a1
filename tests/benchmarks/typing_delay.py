"""Times a key, in the prototxt editor and in a form, until the whole window has been redrawn.

uv run python tests/benchmarks/typing_delay.py ResNet-152-deploy.prototxt
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from netbrew_app.assemble import Workbench
from netbrew_app.launch import collect_rarely


def milliseconds(widget, keys):
    times = []
    for key in keys:
        start = time.thread_time()
        QTest.keyClick(widget, key)
        QApplication.processEvents()
        times.append(1000 * (time.thread_time() - start))
    return f"median {statistics.median(times):4.0f} ms, slowest {max(times):4.0f} ms"


def measure(path):
    window = Workbench()
    collect_rarely()
    window.project.open(path)
    window.showNormal()
    window.resize(1366, 768)
    workspace = window.workspace
    QTest.qWaitForWindowExposed(window)
    while not workspace.definition.layers:  # a large file opens in the background
        QTest.qWait(20)
    first = next(each for each in workspace.definition.layers if each.param.type == "Convolution")
    workspace.select([first.index])
    print(f"{path.name}, {len(workspace.definition.layers)} layers")

    window.show_panel("prototxt")
    editor = window.panel("prototxt").net
    cursor = editor.document().find("num_output: ")
    cursor.setPosition(cursor.selectionEnd())
    editor.setTextCursor(cursor)
    editor.setFocus()
    QTest.qWait(500)
    print("text editor:        ", milliseconds(editor, ["1", Qt.Key.Key_Backspace] * 8))

    field = window.panel("properties").form.rows["convolution_param.num_output"].line
    field.setFocus()
    for panel in ("prototxt", "layers", "problems"):
        window.show_panel(panel)
        QTest.qWait(500)
        print(f"form, with {panel + ':':9}", milliseconds(field, [Qt.Key.Key_Up] * 16))
    workspace.undo_stack.setIndex(0)
    window.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", type=Path)
    with tempfile.TemporaryDirectory() as home:
        os.environ["NETBREW_HOME"] = home
        application = QApplication([])
        measure(parser.parse_args().net)
