import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QFileDialog

from netbrew.training.metrics import Series
from netbrew.util.wording import round_ticks
from netbrew_app.curves.axes import log_ticks
from netbrew_app.curves.traces import Axis, Trace
from tests.app.training.helpers import choose
from tests.engine.training.helpers import NET

LEFT = Qt.MouseButton.LeftButton


def drawn_loss(panel):
    return next(
        each for each in panel.charts.charts[0].lines if not each.trace.is_test
    ).raw.getData()


def test_the_plot_shows_the_runs_numbers_along_each_axis(bench, qtbot):
    entry, panel = bench.train(), bench.panel("curves")
    stored = entry.folder.curves()["train", "loss"]
    assert [chart.title for chart in panel.charts.charts] == ["loss", "accuracy"]
    assert drawn_loss(panel)[1] == pytest.approx(stored.values)
    qtbot.mouseClick(panel.axis.buttons["Epoch"], LEFT)
    assert drawn_loss(panel)[0] == pytest.approx(np.arange(40) * 5 / 18)
    qtbot.mouseClick(panel.axis.buttons["Time"], LEFT)
    assert drawn_loss(panel)[0] == pytest.approx(stored.seconds, abs=1e-3)
    qtbot.mouseClick(panel.log, LEFT)
    assert drawn_loss(panel)[1] == pytest.approx(np.log10(stored.values))
    qtbot.mouseClick(panel.rate, LEFT)
    assert panel.charts.charts[2].title == "learning rate"


def test_the_crosshair_reads_values_and_a_mark_offers_its_snapshot(bench, qtbot):
    entry, panel = bench.open(snapshot=20).train(), bench.panel("curves")
    viewport = panel.charts.view.viewport()

    def is_read_out():  # the mark moves until the charts have been laid out
        qtbot.mouseMove(viewport, panel.charts.mark_position(entry, 20) - QPoint(0, 50))
        loss = entry.curves["train", "loss"].values[20]
        return f"{loss:.4g} at 20" in panel.charts.readout.text()

    bench.until(is_read_out)
    mark = panel.charts.mark_position(entry, 20)
    qtbot.mouseClick(viewport, LEFT, pos=mark)
    menu = QApplication.activePopupWidget()
    choose(menu, "Inspect")
    menu.close()
    assert bench.training.model.file.name == "snapshot_iter_20.caffemodel"
    assert bench.window.mode.value == "Inspect"


def test_the_curves_are_saved_as_csv_png_and_svg(make_bench, tmp_path, monkeypatch):
    bench = make_bench().open(NET.replace('top: "accuracy"', 'top: "=<b>&"'))
    entry, panel = bench.train(), bench.panel("curves")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "out"), ""))
    for kind in ("CSV", "PNG", "SVG"):
        choose(panel.more.menu(), kind)
    bench.until((tmp_path / "out.csv").exists)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert len(rows) == sum(map(len, entry.curves.values()))
    assert {row["name"] for row in rows} == {"loss", "learning_rate", "'=<b>&"}
    with Image.open(tmp_path / "out.png") as picture:
        assert picture.width == 2 * panel.charts.width() and len(picture.getcolors(10**6)) > 50
    texts = {each.strip() for each in ElementTree.parse(tmp_path / "out.svg").getroot().itertext()}
    assert {"small-1", "loss", "=<b>&", "iteration"} <= texts


def test_a_long_curve_is_thinned_but_keeps_its_spikes():
    count, series = 1_000_000, Series()
    values = np.random.default_rng(0).random(count)
    values[[123_457, 900_001]] = 9, -9
    series.extend(np.stack([np.arange(count), np.zeros(count), values], axis=1))
    trace = Trace(None, ("train", "loss"), series, Axis.ITERATION)
    x, y = trace.outline(0, count, 500)
    assert len(x) == len(y) <= 1001 and (y.max(), y.min()) == (9, -9)
    assert list(trace.outline(10, 12, 500)[1]) == list(values[9:13])
    means = trace.means(np.array([0, 500]), 100)
    assert means == pytest.approx([values[0], values[401:501].mean()])


def test_ticks_are_few_and_round():
    assert round_ticks(-80, 2080, 6) == [0, 500, 1000, 1500, 2000]
    assert 10 ** np.array(log_ticks(-1.6, 0.4, 6)) == pytest.approx([0.05, 0.1, 0.2, 0.5, 1, 2])
    assert log_ticks(-30, 30, 5) == [-24, -12, 0, 12, 24]
