"""Frames a second while a run's loss curve is dragged, for a short curve and a million points.

Run with `python -m tests.benchmarks.long_curve`.
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from netbrew.training.metrics import HEADER
from netbrew.training.run_json import Record
from netbrew_app.assemble import Workbench
from netbrew_app.training.run_actions import RunActions


def write_run(folder, count):
    folder.mkdir()
    Record("finished", net_name="LeNet", iteration=count, max_iter=count).write(folder / "run.json")
    losses = np.random.default_rng(0).gamma(9, 1 / 9, count) * (0.1 + np.geomspace(2, 0.01, count))
    rows = (f"{i},{i / 100:.3f},train,loss,{loss:.9g}\n" for i, loss in enumerate(losses.tolist()))
    (folder / "metrics.csv").write_bytes(HEADER + "".join(rows).encode())


def open_run(window, folder):
    """Seconds until its curve is there, and the longest that the window stood still meanwhile."""
    library = window.findChild(RunActions).library
    began, stall = time.perf_counter(), 0
    window.project.open(folder)
    while [entry.folder.path for entry in library.shown] != [folder]:
        before = time.perf_counter()
        time.sleep(0.002)
        QApplication.processEvents()
        stall = max(stall, time.perf_counter() - before)
    return time.perf_counter() - began, stall


def drag(window):
    charts = window.panel("curves").charts
    charts.follow()
    viewport, frames = charts.view.viewport(), []
    start = QPoint(200, viewport.height() // 2)
    QTest.mousePress(viewport, Qt.MouseButton.LeftButton, pos=start)
    for frame in range(60):
        time.sleep(0.012)  # pyqtgraph drops mouse moves that come faster than 100 a second
        began = time.perf_counter()
        QTest.mouseMove(viewport, start + QPoint(10 + frame, 0))
        QApplication.processEvents()
        QApplication.processEvents()
        frames.append(time.perf_counter() - began)
    QTest.mouseRelease(viewport, Qt.MouseButton.LeftButton, pos=start)
    assert not charts.following, "the drag did not pan"
    return statistics.median(frames), max(frames)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["NETBREW_HOME"] = scratch
        application = QApplication([])
        window = Workbench()
        window.project.new("lenet")
        window.showNormal()
        window.resize(1366, 768)
        window.show_panel("curves")
        QTest.qWait(500)
        print("points     opens in  longest stall  median frame  slowest frame")
        for number, count in enumerate((2_000, 1_000_000), 1):
            folder = Path(scratch, f"lenet-{number}")
            write_run(folder, count)
            opening, stall = open_run(window, folder)
            QTest.qWait(500)
            median, slowest = drag(window)
            times = (f"{1000 * seconds:10.1f} ms" for seconds in (stall, median, slowest))
            print(f"{count:9,}  {opening:6.2f} s ", *times)
        window.close()
        application.processEvents()


if __name__ == "__main__":
    main()
