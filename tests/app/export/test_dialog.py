import threading

import numpy as np
import onnx
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLabel

from netbrew_app.export import jobs
from netbrew_app.export.jobs import FORMATS


def open_dialog(qtbot, window, key, destination):
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    qtbot.keyClick(window, Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
    dialog = window.export.dialog
    item = dialog.formats.item([each.key for each in FORMATS].index(key))
    place = dialog.formats.visualItemRect(item).center()
    qtbot.mouseClick(dialog.formats.viewport(), Qt.MouseButton.LeftButton, pos=place)
    dialog.destination.setText(str(destination))
    return dialog


def run(qtbot, dialog):
    qtbot.mouseClick(dialog.export_button, Qt.MouseButton.LeftButton)
    qtbot.waitUntil(lambda: dialog.task is None, timeout=120_000)
    return "\n".join(label.text() for label in dialog.outcome.findChildren(QLabel))


def test_the_weights_just_trained_go_into_a_checked_onnx_file(qtbot, window, tmp_path):
    with window.workspace.edit("Shorten"):
        window.workspace.solver.set_field(None, "max_iter", 3)
        window.workspace.solver.set_field(None, "test_iter", [1])
    with qtbot.waitSignal(window.training.ended, timeout=120_000):
        window.training.train()
    outcome = run(qtbot, open_dialog(qtbot, window, "onnx", tmp_path / "net"))
    assert "largest difference" in outcome and "untrained" not in outcome
    trained = window.training.model.weights()[0]
    stored = {each.name: each for each in onnx.load(tmp_path / "net.onnx").graph.initializer}
    exported = onnx.numpy_helper.to_array(stored[f"{trained.name}/weights"])
    np.testing.assert_array_equal(exported, trained.blobs[0].values)


@pytest.mark.parametrize(
    ("key", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_diagrams(qtbot, window, tmp_path, key, start):
    path = tmp_path / f"net.{key}"
    dialog = open_dialog(qtbot, window, key, path)
    assert not dialog.weights.isVisible()
    assert run(qtbot, dialog) == f"Wrote net.{key}."
    assert path.read_bytes().startswith(start)
    if key == "png":
        with Image.open(path) as picture:
            assert picture.height > picture.width and len(picture.getcolors(10**6)) > 100


def test_a_chosen_file_of_other_weights_is_refused(qtbot, window, tmp_path, monkeypatch):
    (tmp_path / "bad.caffemodel").write_text("not weights")
    chosen = (str(tmp_path / "bad.caffemodel"), "")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: chosen)
    dialog = open_dialog(qtbot, window, "deploy", tmp_path / "out")
    qtbot.keyClick(dialog.weights, Qt.Key.Key_End)
    assert dialog.weights.currentText() == "bad.caffemodel"
    assert "bad.caffemodel" in run(qtbot, dialog) and not (tmp_path / "out").exists()


def test_replacing_a_file_asks_first(qtbot, window, tmp_path, answers):
    path = tmp_path / "net.svg"
    path.write_text("mine")
    dialog = open_dialog(qtbot, window, "svg", path)
    answers.will("Cancel", "Replace")
    run(qtbot, dialog)
    assert path.read_text() == "mine"
    run(qtbot, dialog)
    assert path.read_text("utf-8").startswith("<?xml")


def test_closing_in_mid_export_cancels_and_writes_nothing(qtbot, window, tmp_path, monkeypatch):
    gate = threading.Event()
    monkeypatch.setattr(jobs, "svg_text", lambda *_: gate.wait(60) and "<svg/>")
    dialog = open_dialog(qtbot, window, "svg", tmp_path / "net.svg")
    qtbot.mouseClick(dialog.export_button, Qt.MouseButton.LeftButton)
    qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    gate.set()
    qtbot.waitUntil(lambda: window.export.dialog is None, timeout=60_000)
    assert not any(tmp_path.iterdir())


def test_a_cause_that_many_layers_share_is_given_once(qtbot, window, tmp_path):
    text = 'layer { name: "in" type: "Input" top: "0" input_param { shape { dim: 1 dim: 4 } } }\n'
    for n in range(3):
        text += f'layer {{ name: "p{n}" type: "Reorg" bottom: "{n}" top: "{n + 1}" }}\n'
    (tmp_path / "fork.prototxt").write_text(text)
    window.project.open(tmp_path / "fork.prototxt")
    outcome = run(qtbot, open_dialog(qtbot, window, "onnx", tmp_path / "net"))
    assert outcome.startswith('fork.prototxt:2: layer "p0"') and outcome.count("Reorg") == 1
    assert "2 more" in outcome


def test_a_folders_own_files_are_replaced_only_on_request(qtbot, window, tmp_path, answers):
    mine = tmp_path / "deploy.prototxt"
    mine.write_text("mine")
    dialog = open_dialog(qtbot, window, "deploy", tmp_path)
    answers.will("Cancel")
    run(qtbot, dialog)
    qtbot.waitUntil(lambda: not answers.planned)
    assert "deploy.prototxt" in answers.asked[0] and list(tmp_path.iterdir()) == [mine]
    answers.will("Replace")
    run(qtbot, dialog)
    qtbot.waitUntil(lambda: mine.read_text() != "mine" and dialog.task is None, timeout=60_000)
    assert run(qtbot, dialog).startswith("Wrote") and len(answers.asked) == 2
