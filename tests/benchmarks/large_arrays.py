"""How long the window is held up when the inspector opens and zooms a very large array."""

import statistics
import time

import numpy as np
from PySide6.QtCore import QEventLoop, QPointF, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from netbrew_app.inspector.array_pane import ArrayPane, Shown

ARRAYS = {"64×224×224 blob": ((1, 64, 224, 224), 0), "4096×9216 weights": ((4096, 9216), None)}


def measure(shape, sample):
    """Milliseconds: to the first picture, to the statistics, the longest stall, and for a zoom."""
    values = np.random.default_rng(0).standard_normal(shape, np.float32)
    pane = ArrayPane()
    pane.resize(820, 520)
    pane.show()
    QTest.qWaitForWindowExposed(pane)
    ticks = [time.perf_counter()]
    pane.show_array(Shown("data", values, sample=sample))
    pane.repaint()
    drawn = time.perf_counter()
    loop, timer = QEventLoop(), QTimer(interval=2)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.timeout.connect(lambda: pane.statistics.figures and loop.quit())
    timer.start()
    loop.exec()
    timer.stop()
    zooms = []
    for _ in range(20):
        began = time.perf_counter()
        pane.mosaic.zoom_by(1.4, QPointF(300, 200))
        pane.mosaic.repaint()
        zooms.append(time.perf_counter() - began)
    pane.close()
    seconds = drawn - ticks[0], ticks[-1] - ticks[0], max(np.diff(ticks)), max(zooms)
    return [1000 * each for each in seconds]


def main():
    application = QApplication([])  # noqa: F841
    print("| Array | First picture | Statistics | Longest stall | Slowest zoom step |")
    print("| --- | --- | --- | --- | --- |")
    for name, (shape, sample) in ARRAYS.items():
        runs = [measure(shape, sample) for _ in range(3)]
        cells = (f"{statistics.median(column):.0f} ms" for column in zip(*runs, strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
