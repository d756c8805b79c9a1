import shutil

import pytest
from PySide6.QtCore import Qt

from netbrew.training import estimate
from netbrew.util import home
from tests.app.dropping import drop
from tests.benchmarks import drawn_sets
from tests.engine.starters.helpers import random_resnet

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def wait(qtbot, monkeypatch):
    monkeypatch.setattr(estimate, "_MEASURED_SECONDS", 0.01)
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)


def planned(wait, window, source):
    drop(window.panel("graph"), source)
    wait(lambda: window.data.dialog and window.data.dialog.draft)
    return window.data.dialog


def create_and_train(qtbot, wait, window, iterations):
    qtbot.mouseClick(window.data.dialog.import_button, LEFT)
    wait(lambda: "Train" in window.banner.buttons)
    assert not window.project.saver.is_modified
    with window.workspace.edit("Shorten"):
        for field in ("max_iter", "test_interval"):
            window.workspace.solver.set_field(None, field, iterations)
    qtbot.mouseClick(window.banner.buttons["Train"], LEFT)
    wait(lambda: window.training.model and not window.training.active)


def drafts():
    return list(home.data_folder().glob(".draft-*"))


def test_from_the_drop_to_a_prediction(qtbot, wait, window, answers, tmp_path):
    photos = drawn_sets.colours(tmp_path / "fruit", 12, (24, 24))
    (photos / "red" / "broken.png").write_text("not a picture")
    dialog = planned(wait, window, photos)
    assert all(each in dialog.plan.text for each in ("this computer", "3 classes", "broken.png"))
    qtbot.mouseClick(dialog.augmentation.button_for("live"), LEFT)
    wait(lambda: "Stock Caffe cannot read" in dialog.plan.text)
    qtbot.mouseClick(dialog.augmentation.button_for("stored"), LEFT)
    wait(dialog.import_button.isEnabled)  # and Create need not wait for the plan
    create_and_train(qtbot, wait, window, 60)
    assert window.workspace.project.folder == home.projects_folder() / "fruit"
    assert window.workspace.project.name == "fruit" and not drafts()
    drop(window.panel("graph"), photos / "green" / "0.png")
    wait(lambda: window.is_panel_visible("predict") and window.panel("predict").prediction)
    assert window.panel("predict").prediction.top(1)[0][0] == "green"

    window.show_panel("data")
    browser = window.panel("data")
    wait(lambda: len(browser.samples.indexes) == 29 and browser.samples.model.tile(0))
    original = browser.samples.model.tile(0).content
    qtbot.mouseClick(browser.part.buttons["Augmented"], LEFT)
    assert len(browser.samples.indexes) > 1000
    answers.will("Augment")
    qtbot.mouseClick(browser.augment_button, LEFT)
    wait(lambda: len(browser.samples.indexes) == 29 and browser.samples.model.tile(0))
    assert "Stock Caffe cannot" in answers.asked[0] and "augment {" in window.workspace.net.text
    assert (original.width(), browser.samples.model.tile(0).content.width()) == (24, 23)


def test_a_refusal_is_shown_and_cancelling_leaves_nothing(qtbot, wait, window, tmp_path):
    drop(window.panel("graph"), drawn_sets.shapes(tmp_path / "one", 1, 4, (12, 12), 0))
    wait(lambda: window.data.dialog and "one class" in window.data.dialog.plan.text)
    dialog = window.data.dialog
    assert not dialog.import_button.isEnabled()
    dialog.set_source(drawn_sets.prices(tmp_path / "houses", 40))
    wait(lambda: dialog.draft)
    dialog.out.setText(str(tmp_path))
    qtbot.mouseClick(dialog.import_button, LEFT)
    wait(lambda: "never overwrites" in dialog.status.text())
    assert dialog.draft.task.name == "regression" and drafts()
    qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    wait(lambda: not drafts())
    assert window.workspace.project.folder is None


@pytest.mark.slow
def test_resnet_from_a_folder_and_then_unfrozen(qtbot, wait, window, tmp_path):
    dialog = planned(wait, window, drawn_sets.shapes(tmp_path / "in", 2, 4, (20, 20), 0, "L"))
    qtbot.mouseClick(dialog.start.button_for(True), LEFT)
    wait(lambda: dialog.form.height_box.value() == 128)
    dialog.form.height_box.setValue(32)
    dialog.form.width_box.setValue(32)
    dialog.use_weights_in(random_resnet(tmp_path / "weights"))
    wait(lambda: "3×32×32" in dialog.plan.text and str(tmp_path / "weights") in dialog.plan.text)
    create_and_train(qtbot, wait, window, 2)
    assert window.workspace.problems == []
    wait(lambda: "Unfreeze and Train" in window.banner.buttons)
    qtbot.mouseClick(window.banner.buttons["Unfreeze and Train"], LEFT)
    wait(lambda: len(window.workspace.project.runs()) == 2 and not window.training.active)
    assert "with_head" in window.workspace.solver.text
    shutil.rmtree(tmp_path / "weights")
