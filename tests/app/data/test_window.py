import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from netbrew import TEST, Net
from netbrew.data.importing.importer import import_dataset
from netbrew.data.samples import ensure_sample
from netbrew.layers.activations import softmax
from netbrew.util import home
from netbrew_app.data import import_dialog
from tests.app.dropping import drop
from tests.engine.data.helpers import COLOURS, colour_folders, layer_text, make_lmdb

LEFT = Qt.MouseButton.LeftButton
PATIENCE = 120_000


@pytest.fixture
def wait(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)


def canvas(window):
    return window.panel("graph")


def click_item(qtbot, view, index):
    qtbot.mouseClick(view.viewport(), LEFT, pos=view.visualRect(index).center())


def ready_dialog(wait, window, source, out):
    drop(canvas(window), source)
    wait(lambda: window.data.dialog)
    window.data.dialog.purpose.button_for(False).click()
    wait(window.data.dialog.import_button.isEnabled)
    window.data.dialog.out.setText(str(out))
    return window.data.dialog


def train(wait, window, iterations, **fields):
    with window.workspace.edit("Shorten"):
        for name, value in {"max_iter": iterations, "test_interval": iterations, **fields}.items():
            window.workspace.solver.set_field(None, name, value)
    window.training.train()
    wait(lambda: window.training.model and not window.training.active)


def shown(window, key):
    window.show_panel(key)
    return window.panel(key)


def test_from_a_folder_of_images_to_a_right_prediction(qtbot, wait, window, answers, tmp_path):
    photos = colour_folders(tmp_path / "photos", 20, (40, 30))
    (photos / "red" / "broken.png").write_text("not a picture")
    original = window.workspace.net.text, window.workspace.solver.text
    dialog = ready_dialog(wait, window, photos, tmp_path / "set")
    assert (dialog.form.height_box.value(), dialog.form.width_box.value()) == (35, 35)
    dialog.form.height_box.setValue(20)
    dialog.form.width_box.setValue(20)
    qtbot.mouseClick(dialog.form.fit.buttons["Crop"], LEFT)
    wait(dialog.import_button.isEnabled)
    answers.will("Use the Data Set", "Only What Is Needed")
    qtbot.mouseClick(dialog.import_button, LEFT)
    wait(lambda: window.workspace.analysis.shapes["scores"] == (48, 3))
    assert "broken.png" in answers.asked[0] and "3 outputs" in answers.asked[1]
    window.workspace.undo_stack.undo()
    assert (window.workspace.net.text, window.workspace.solver.text) == original
    window.workspace.undo_stack.redo()

    train(wait, window, 12)
    evaluation = shown(window, "evaluation")
    wait(lambda: evaluation.result)
    assert evaluation.result.confusion.tolist() == (4 * np.eye(3)).tolist()
    assert evaluation.view.matrix.cell(2, 2).data() == "4"
    click_item(qtbot, evaluation.view.matrix, evaluation.view.matrix.cell(2, 2))
    assert evaluation.result.labels[evaluation.view.samples.indexes].tolist() == [2] * 4

    def test_pass(solver):
        tops = solver.test_nets[0].forward(blobs=["data", "scores"])
        return tops["data"].copy(), softmax(tops["scores"])

    inputs, probabilities = window.training.call(test_pass).result()
    steps = evaluation.result.data.preprocessing()
    by_input = {steps.values(steps.pixels(f)).tobytes(): f for f in photos.glob("*/[0-9]*.png")}
    file = by_input[inputs[5].tobytes()]
    drop(canvas(window), file)
    wait(lambda: window.is_panel_visible("predict") and window.panel("predict").prediction)
    panel = window.panel("predict")
    assert panel.answer.bars.bars()[0][0] == file.parent.name
    assert panel.prediction.names == list(COLOURS)
    assert 0.4 < probabilities[5].max() < 0.99999  # so that the comparison means something
    assert np.allclose(panel.prediction.output, probabilities[5], atol=1e-6)

    qtbot.mouseClick(panel.inspect_button, LEFT)
    wait(lambda: shows_input(window, inputs[5]))
    samples = evaluation.view.samples
    click_item(qtbot, samples.grid, samples.model.index(1, 0))
    wait(lambda: shows_input(window, inputs[samples.indexes[1]]))


def shows_input(window, values):
    capture = window.inspector.session.capture
    found = capture and capture.record.inputs.get("data")
    return found is not None and np.array_equal(found[0], values)


def test_cancelling_stops_the_import_and_then_closes(qtbot, wait, window, tmp_path, monkeypatch):
    started, go_on = threading.Event(), threading.Event()

    def held_import(source, out, options, progress):
        def hold(stage, done, total):
            if stage == "Writing":
                started.set()
                go_on.wait(120)
            progress(stage, done, total)

        return import_dataset(source, out, options, hold)

    monkeypatch.setattr(import_dialog, "import_dataset", held_import)
    dialog = ready_dialog(wait, window, colour_folders(tmp_path / "photos", 2), tmp_path / "set")
    qtbot.mouseClick(dialog.import_button, LEFT)
    wait(started.is_set)
    qtbot.mouseClick(dialog.cancel_button, LEFT)
    go_on.set()
    wait(lambda: [entry.name for entry in tmp_path.iterdir()] == ["photos"])
    assert dialog.isVisible() and dialog.import_button.isEnabled()
    qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert not dialog.isVisible() and not window.workspace.undo_stack.canUndo()


def test_an_ambiguous_table_becomes_a_regression(qtbot, wait, window, answers, tmp_path):
    rows = "".join(f"{1 + n % 7},{n:03};{20 + 3 * (n % 7)},{n:03}\n" for n in range(1, 60))
    (tmp_path / "t.csv").write_text("size;price\n" + rows)
    window.data.import_data()
    drop(window.data.dialog, tmp_path / "t.csv")
    wait(lambda: window.data.dialog and "ambiguous" in window.data.dialog.status.text())
    dialog = window.data.dialog
    assert dialog.out.text() == str(home.data_folder() / "t")
    dialog.out.setText(str(tmp_path / "set"))
    qtbot.mouseClick(dialog.form.decimal.buttons["Comma"], LEFT)
    wait(dialog.import_button.isEnabled)
    answers.will("Change These Too")
    qtbot.mouseClick(dialog.import_button, LEFT)
    offer = "Make a New Project Instead"
    wait(lambda: offer in window.banner.buttons)  # LeNet cannot convolve a row
    qtbot.mouseClick(window.banner.buttons[offer], LEFT)
    wait(window.data.dialog.import_button.isEnabled)
    qtbot.mouseClick(window.data.dialog.import_button, LEFT)
    wait(lambda: "prediction" in window.workspace.analysis.shapes)
    train(wait, window, 200)
    evaluation = shown(window, "evaluation")
    wait(lambda: evaluation.result)
    x, y = evaluation.view.plot.points.getData()
    assert len(x) == 12 and 20 <= x.min() < x.max() < 39 and np.abs(x - y).max() < 2
    panel = shown(window, "predict")
    wait(lambda: panel.prediction)
    assert panel.prediction.names == ["price"] and panel.row.fields[0].name == "size"


def test_the_browser_counts_and_filters_classes(qtbot, wait, window, answers, tmp_path):
    make_lmdb(tmp_path / "train_lmdb", 12, (3, 20, 20), labels=[0, 2, 2] * 4)
    (tmp_path / "labels.txt").write_text("<b>ant\nbee\ncat\n")
    answers.will("Only the Data")
    drop(canvas(window), tmp_path / "train_lmdb")
    wait(lambda: "no test part" in window.banner.message)
    browser = shown(window, "data")
    wait(lambda: browser.classes.count() == 4)
    assert browser.classes.bars()[1:] == [("<b>ant", "4"), ("bee", "0"), ("cat", "8")]
    click_item(qtbot, browser.classes, browser.classes.model().index(1, 0))
    assert browser.samples.indexes.tolist() == [0, 3, 6, 9]
    wait(lambda: browser.samples.model.tile(3))
    assert browser.samples.model.tile(3).captions == ("<b>ant",)
    assert window.workspace.analysis.shapes["scores"][1] == 10


def test_missing_data_can_be_located_or_replaced(qtbot, wait, window, tmp_path):
    text = layer_text("Data", 'data_param { source: "a/test_lmdb" backend: LMDB batch_size: 2 }')
    (tmp_path / "net.prototxt").write_text(text)
    window.project.open(tmp_path / "net.prototxt")
    wait(lambda: "Use Digits" in window.banner.buttons)
    qtbot.mouseClick(window.banner.buttons["Use Digits"], LEFT)
    wait(lambda: "mnist_digits/train_lmdb" in window.workspace.net.text)
    window.workspace.undo_stack.undo()
    window.data.locate(ensure_sample("fashion_mnist"))
    wait(lambda: window.workspace.analysis.shapes.get("data") == (2, 1, 28, 28))
    assert "fashion_mnist/test_lmdb" in window.workspace.net.text


def test_a_sketch_is_recognised_wherever_it_is_drawn(qtbot, wait, window):
    window.project.new("lenet_digits")
    panel = shown(window, "predict")
    assert "Train the net" in panel.hint.label.text()
    train(wait, window, 80, test_iter=[1])
    wait(lambda: shown(window, "predict").picture.pad.isVisible())
    corner = panel.picture.pad.square().topLeft()
    turns = np.linspace(0, 2 * np.pi, 16)
    points = [corner + QPoint(int(40 + 20 * np.sin(t)), int(40 + 28 * np.cos(t))) for t in turns]
    qtbot.mousePress(panel.picture.pad, LEFT, pos=points[0])
    for point in points:
        qtbot.mouseMove(panel.picture.pad, point)
    qtbot.mouseRelease(panel.picture.pad, LEFT, pos=points[-1])
    wait(lambda: panel.prediction)
    assert panel.answer.bars.bars()[0][0] == "0" and panel.prediction.received[0, 0, 0] == 0
    qtbot.mouseClick(panel.invert, LEFT, pos=QPoint(6, panel.invert.height() // 2))
    wait(lambda: panel.prediction.received[0, 0, 0] > 0.9)
    qtbot.mouseClick(panel.clear_button, LEFT)
    assert panel.prediction is None and not panel.inspect_button.isEnabled()


def test_a_foreign_model_gets_a_form(qtbot, wait, window, tmp_path):
    shape = "input_param { shape { dim: 1 dim: 3 dim: 4 dim: 4 } }"
    scores = 'bottom: "data" inner_product_param { num_output: 2 }'
    text = layer_text("Input", shape, ["data"]) + layer_text(
        "InnerProduct", scores, ["out"]
    ).replace("feed", "fc")
    (tmp_path / "deploy.prototxt").write_text(text)
    Net(tmp_path / "deploy.prototxt", TEST).save(tmp_path / "w.caffemodel")
    window.project.open(tmp_path / "deploy.prototxt")
    window.training.open_weights(tmp_path / "w.caffemodel")
    wait(lambda: window.training.model)
    drop(canvas(window), colour_folders(tmp_path, 1) / "red" / "0.png")
    wait(lambda: window.is_panel_visible("predict") and window.panel("predict").prediction)
    panel = window.panel("predict")
    raw = panel.prediction.received
    qtbot.mouseClick(panel.form.order.buttons["RGB"], LEFT)
    qtbot.keyClicks(panel.form.scale, "1/2\r")
    wait(lambda: panel.prediction and np.array_equal(panel.prediction.received, raw[::-1] / 2))
    qtbot.keyClicks(panel.form.mean, "1, 2\r")
    assert "2 mean values" in panel.status.text() and panel.prediction is None


@pytest.mark.parametrize(("kind", "is_offered"), [("Data", True), ("VideoData", False)])
def test_other_data_is_offered_only_to_a_layer_that_can_read_it(window, tmp_path, kind, is_offered):
    path = tmp_path / "net.prototxt"
    path.write_text(f'layer {{ type: "{kind}" top: "x" data_param {{ source: "gone" }} }}')
    window.project.open(path)
    assert ("Use Digits" in window.banner.buttons) == is_offered


def test_training_without_the_data_offers_some(wait, window):
    with window.workspace.edit("Lose the data"):
        window.workspace.net.set_field(0, "data_param.source", "gone")
    window.training.train()
    wait(lambda: "Use Digits" in window.banner.buttons)
