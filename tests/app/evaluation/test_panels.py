import csv

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFileDialog

from netbrew import Model
from netbrew.data.preprocessing import Preprocessing
from netbrew.tasks.registry import TASKS
from netbrew.training.commands import Stride
from netbrew_app.evaluation.sketch_pad import SketchPad
from netbrew_app.evaluation.views.table import VIEWS
from tests.engine.data.helpers import save_image
from tests.engine.evaluation.helpers import colour_model, price_model, side_model, unit_range_model

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def wait(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)


@pytest.fixture
def show(make_window, wait, tmp_path):
    """Opens the folder that `make` fills, and gives a panel."""
    window = make_window()

    def show(make, key="predict"):
        (folder := tmp_path / make.__name__).mkdir()
        make(folder)
        window.project.open(folder / "net.prototxt")
        window.show_panel(key)
        panel = window.panel(key)
        wait(lambda: panel.ready if key == "predict" else panel.result)
        return panel, folder

    show.window = window
    return show


@pytest.fixture
def saved(monkeypatch, tmp_path, wait):
    """The rows of the table that `press` saves."""

    def saved(press):
        path = tmp_path / "saved.csv"
        path.unlink(missing_ok=True)
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
        press()
        wait(path.exists)
        return list(csv.reader(path.read_text().splitlines()))

    return saved


def test_every_task_has_its_views():
    assert VIEWS.keys() == {task.name for task in TASKS}


def test_an_evaluation_is_saved(show, saved):
    panel, _ = show(colour_model, "evaluation")
    metrics, predictions, matrix = (saved(each.trigger) for each in panel.save_menu.actions())
    assert metrics[1:] == [["samples", "5"], ["accuracy", "1"]]
    assert predictions[1][0].endswith(".png in photos") and len(predictions) == 6
    assert matrix[0] == ["label", "blue", "green", "red", "recall", "precision"]
    assert sum(int(matrix[n][n]) for n in (1, 2, 3)) == 5


def test_a_mistake_is_shown_with_its_row(show):
    panel, folder = show(price_model, "evaluation")
    samples = panel.view.samples.model.samples
    origin, target, _ = samples.tile(0).captions
    row = (folder / "houses.csv").read_text().splitlines()[int(origin.removeprefix("line ")) - 1]
    assert row.endswith(target.replace(",", ""))


def test_a_folder_is_predicted_file_by_file(show, wait, saved):
    panel, folder = show(colour_model)
    (folder / "photos/red/9.png").write_text("no picture")
    panel.open(folder / "photos")
    wait(lambda: panel.prediction)
    panel.list.selectRow(5)
    wait(lambda: panel.answer.bars.bars()[0][0] == "red")
    rows = saved(panel.save.click)[1:]
    assert [row[1] for row in rows] == ["blue", "blue", "green", "green", "red", "red", ""]
    assert "cannot be read" in rows[-1][-1]


def test_a_row_is_typed_in_its_own_units_and_a_table_comes_back(show, wait, saved, qtbot):
    panel, folder = show(price_model)
    area, place = panel.row.editors
    area.selectAll()
    qtbot.keyClicks(area, "200,5")
    qtbot.keyClick(place, Qt.Key.Key_T)
    wait(lambda: panel.answer.bars.bars() == [("price", "1,651.5")])
    qtbot.keyClicks(area, "x")
    wait(lambda: "area" in panel.status.text() and panel.prediction is None)
    panel.open(folder / "houses.csv")
    wait(lambda: panel.prediction)
    titles, *rows = saved(panel.save.click)
    assert titles == ["area", "place", "price", "predicted price"] and len(rows) == 30
    assert all(float(row[3]) == pytest.approx(float(row[2])) for row in rows)


def test_the_boundary_lies_where_the_answers_change(show, wait, qtbot):
    panel, _ = show(side_model)
    wait(lambda: panel.map.answers is not None)
    plane, area = panel.map.plane, panel.map.area()
    west = (panel.map.answers.argmax(axis=2) == 1).mean()
    assert plane.low[0] + west * (plane.high - plane.low)[0] == pytest.approx(500, abs=12)
    assert ((plane.points[:, 0] < 500) == plane.truths).all()
    for place, side in ((area.topLeft() + QPoint(9, 9), "west"), (area.bottomRight(), "east")):
        qtbot.mouseClick(panel.map, LEFT, pos=place)
        wait(lambda side=side: panel.answer.bars.bars()[:1] == [(side, "100.0%")])


def test_the_boundary_follows_a_run(make_window, wait):
    window = make_window()
    window.project.new("spirals")
    window.training.advance(Stride.ITERATION)
    wait(lambda: window.is_panel_visible("predict"))
    boundary = window.panel("predict").map
    wait(lambda: boundary.answers is not None)
    first = boundary.answers
    window.training.advance(Stride.ITERATION)
    wait(lambda: not np.array_equal(boundary.answers, first))


def test_an_unknown_scale_is_asked_for_and_then_belongs_to_that_model(show, wait, qtbot, tmp_path):
    panel, _ = show(unit_range_model)
    training = show.window.training
    panel.open(save_image(tmp_path / "red.png", np.full((4, 4, 3), (200, 0, 0), np.uint8)))
    assert "from 0 to 1" in panel.status.text() and panel.form.isVisible()
    assert training.model.preprocessing is None and panel.prediction is None
    qtbot.mouseClick(panel.form.suggestion, LEFT)
    wait(lambda: panel.prediction)
    assert panel.answer.bars.bars()[0][0] == "0" and training.model.preprocessing.scale == 1 / 255
    qtbot.mouseClick(panel.form.order.buttons["RGB"], LEFT)
    wait(lambda: panel.prediction and panel.prediction.received[0].any())
    assert panel.picture.received.image.pixelColor(0, 0) == QColor("red")
    show.window.export.open()
    dialog = show.window.export.dialog
    dialog.formats.setCurrentRow(0)
    dialog.destination.setText(str(tmp_path / "out"))
    dialog.export_button.click()
    wait(lambda: dialog.task is None)
    dialog.reject()
    written = Preprocessing.read(tmp_path / "out/preprocessing.json")
    assert (written.scale, written.channel_order) == (1 / 255, "RGB")
    training.set_model(Model(training.model.net, training.model.file))
    wait(lambda: panel.ready)
    assert not panel.form.scale.text() and panel.form.order.value == "BGR"


def test_a_sketch_is_centred_by_its_mass(qtbot):
    qtbot.addWidget(pad := SketchPad())
    pad.resize(100, 100)
    qtbot.mousePress(pad, LEFT, pos=QPoint(20, 15))
    qtbot.mouseMove(pad, QPoint(75, 15))
    qtbot.mouseRelease(pad, LEFT, pos=QPoint(45, 90))
    ink = Preprocessing((1, 28, 28)).pixels(pad.sketch())[0]
    centre = [np.average(np.arange(28), weights=ink.sum(axis)) for axis in (0, 1)]
    assert centre == pytest.approx([13.5, 13.5], abs=0.2)
