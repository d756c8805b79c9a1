"""Saves the curves on show as numbers or as a picture."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QBuffer, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QFileDialog

from netbrew.errors import NetbrewError
from netbrew.training.metrics import Row
from netbrew.util import files
from netbrew.util.tables import as_cell
from netbrew_app.curves.charts import Charts
from netbrew_app.curves.legend import Legend
from netbrew_app.curves.traces import Axis
from netbrew_app.project.saving import last_folder
from netbrew_app.training.library import ListedRun
from netbrew_app.training.run_actions import RunActions
from netbrew_app.widgets.background import Task
from netbrew_app.widgets.theme import theme

FORMATS = ("csv", "png", "svg")
_BAND = 26  # pixels above the plots for the legend, and below them for the axis' name


def choose_and_save(runs: RunActions, charts: Charts, legend: Legend, kind: str) -> None:
    suffix, window = f".{kind}", runs.window
    suggested = str(last_folder() / f"curves{suffix}")
    chosen, _ = QFileDialog.getSaveFileName(
        window, "Save Curves", suggested, f"{kind.upper()} (*{suffix})"
    )
    if not chosen:
        return
    path = Path(chosen if Path(chosen).suffix else chosen + suffix)
    shown = runs.library.shown
    if kind == "csv":
        window.run_task("Saving the curves", lambda task: write_table(path, shown, task))
        return
    try:
        files.write_bytes(path, (as_png if kind == "png" else as_svg)(charts, legend))
    except NetbrewError as error:
        window.notify(error)


def write_table(path: Path, entries: Sequence[ListedRun], task: Task) -> None:
    """Every point, unsmoothed, in the columns of metrics.csv after the run's name."""
    with files.replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["run", *Row._fields])
        for number, entry in enumerate(entries):
            run = as_cell(entry.folder.name)
            for (phase, name), series in list((entry.curves or {}).items()):
                points = zip(series.iterations, series.seconds, series.values, strict=False)
                key = as_cell(phase), as_cell(name)
                for iteration, seconds, value in points:
                    task.report(number, len(entries))
                    table.writerow([run, int(iteration), f"{seconds:.3f}", *key, f"{value:.9g}"])


def as_png(charts: Charts, legend: Legend) -> bytes:
    image = QImage(_size(charts) * 2, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(2)
    with QPainter(image) as painter:
        _paint(painter, charts, legend)
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]  # the stubs ask for bytes
    return bytes(buffer.data().data())


def as_svg(charts: Charts, legend: Legend) -> bytes:
    buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setTitle("Training curves")
    generator.setResolution(charts.logicalDpiX())
    generator.setSize(_size(charts))
    generator.setViewBox(QRect(0, 0, generator.size().width(), generator.size().height()))
    with QPainter(generator) as painter:
        _paint(painter, charts, legend)
    return bytes(buffer.data().data())


def _size(charts: Charts) -> QSize:
    return charts.size() + QSize(0, 2 * _BAND)


def _paint(painter: QPainter, charts: Charts, legend: Legend) -> None:
    width, height = charts.width(), charts.height()
    painter.fillRect(QRectF(0, 0, width, height + 2 * _BAND), theme.color("panel"))
    legend.paint(painter, QRectF(12, 4, width - 24, _BAND - 4))
    painter.setPen(theme.color("muted"))
    name = "seconds" if charts.axis is Axis.TIME else charts.axis.value.lower()
    painter.drawText((width - charts.fontMetrics().horizontalAdvance(name)) // 2, height + 42, name)
    painter.setBrush(Qt.BrushStyle.NoBrush)  # or the curves would be filled with the legend's
    scene = charts.view.scene()
    stamped = [item for item in scene.items() if hasattr(item, "setExportMode")]
    for item in stamped:  # so that dots are drawn as shapes, not as cached pixels
        item.setExportMode(True, {"antialias": True})
    charts.set_density(painter.device().devicePixelRatio())
    scene.render(painter, QRectF(0, _BAND, width, height), QRectF(0, 0, width, height))
    charts.set_density(charts.devicePixelRatioF())
    for item in stamped:
        item.setExportMode(False)
