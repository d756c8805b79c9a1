"""The window's one model: which it is, whose it is, and that every part agrees."""

import numpy as np
import pytest

from netbrew.net.weight_files import read_weights
from netbrew.training.commands import Stride
from netbrew_app.training.status import RunStatus
from netbrew_app.weights.weights_dialog import WeightsDialog
from tests.engine.training.helpers import NET, record, write_project


def export_dialog(bench):
    bench.window.export.open()
    return bench.window.export.dialog


def values(stored):
    return [layer.blobs[0].values.tolist() for layer in stored]


def test_the_best_weights_are_the_model_after_a_run_and_after_reopening(
    bench, make_bench, tmp_path
):
    with bench.window.workspace.edit("Test less often"):
        bench.window.workspace.solver.set_field(None, "test_interval", 15)
    folder = bench.train().folder
    best = folder.best_weights()
    assert best.iteration < folder.record.iteration  # so that the last would be others
    later = make_bench()
    later.window.project.open(bench.folder / "solver.prototxt")
    for number, each in enumerate((bench, later)):
        each.until(lambda each=each: each.training.model)
        title = f"small-1 at {best.iteration}"
        assert each.window.findChild(RunStatus).model.text() == f"Model: {title}"
        panel = each.panel("evaluation")
        each.until(lambda panel=panel: panel.result)
        assert panel.view.summary.text().endswith(title)
        dialog = export_dialog(each)
        assert dialog.weights.currentText() == title
        dialog.formats.setCurrentRow(0)
        dialog.destination.setText(str(out := tmp_path / str(number)))
        dialog.export_button.click()
        each.until(lambda dialog=dialog: dialog.task is None)
        assert values(read_weights(out / "weights.caffemodel")) == values(
            read_weights(best.weights)
        )
        dialog.reject()


def test_a_run_stays_out_of_the_project_that_is_opened_meanwhile(make_bench):
    bench = make_bench().open(max_iter=10**9)
    training, session = bench.training, bench.window.inspector.session
    bench.press("F5")
    bench.until(lambda: bench.window.canvas.marks.thumbnails)
    bench.window.project.new("resnet")
    assert training.active and training.model is None and not bench.window.canvas.marks.thumbnails
    dialog = export_dialog(bench)
    assert dialog.weights.currentText() == "None (untrained)"
    dialog.reject()
    bench.window.project.open(bench.folder / "solver.prototxt")
    assert training.model.live and training.model.title == "small-1"
    bench.window.project.new("softmax")
    bench.until(lambda: session.capture)
    bench.window.inspector.debugger.step(Stride.BACKWARD)  # through the softmax net, not the run
    assert session.progress is not None and training.folder.record.status == "running"
    training.stop()
    bench.finish()
    assert "conv" not in [each.key.name for each in session.capture.wiring]
    assert training.model is None


def test_train_offers_to_stop_another_projects_run(make_bench, answers, tmp_path):
    bench = make_bench().open(max_iter=10**9)
    bench.step(1)
    first = bench.training.folder
    bench.window.project.open(write_project(tmp_path / "other"))
    answers.will("Stop It and Train")
    assert bench.train().folder.record.status == "finished" and first.record.status == "stopped"
    assert bench.training.model.file.is_relative_to(tmp_path / "other")


@pytest.fixture
def loaded(make_bench, tmp_path):
    """Opens a net, and gives the bench with trained weights loaded and their report."""
    weights = record(write_project(tmp_path / "earlier"))[0].snapshots()[-1].weights

    def load(net=NET):
        bench = make_bench().open(net)
        bench.tuning.load(weights)
        bench.until(lambda: bench.training.model)
        return bench, bench.window.findChild(WeightsDialog), read_weights(weights)

    return load


def rename(bench, old, new):
    with bench.workspace.edit("Rename"):
        bench.workspace.net.set_field(old, "name", new)


def names_taken(bench):
    bench.until(lambda: bench.training.model.net is bench.workspace.definition)
    return [layer.name for layer in bench.training.model.weights()]


def test_weights_follow_a_rename_into_the_inspector_and_a_run(loaded):
    bench, dialog, stored = loaded()
    rename(bench, "conv", "first")
    rename(bench, "scores", "conv")
    assert names_taken(bench) == ["first", "conv"]
    assert values(bench.training.model.weights()) == values(stored)
    session = bench.window.inspector.session
    bench.window.show_panel("inspector")
    bench.until(lambda: session.capture and not session.is_outdated)
    shown = {key.name: blobs[0] for key, blobs in session.capture.record.weights.items()}
    assert np.array_equal(shown["first"], stored[0].blobs[0].values)
    dialog.fine_tune.click()
    bench.until(lambda: "Train from Them" in bench.window.banner.buttons)
    bench.window.banner.buttons["Train from Them"].click()
    assert bench.finish().curves["train", "loss"].values[0] < 0.5


def test_starting_afresh_drops_weights_through_undo_and_redo(loaded):
    bench, dialog, _ = loaded()
    assert not dialog.afresh.isEnabled()
    dialog.table.topLevelItem(1).setSelected(True)
    dialog.afresh.click()
    for _ in range(2):
        assert "scores_new" not in names_taken(bench)
        assert bench.training.model.title.endswith("without scores_new")
        bench.workspace.undo_stack.undo()
        assert names_taken(bench) == ["conv", "scores"]
        bench.workspace.undo_stack.redo()


def test_weights_are_used_up_to_a_layer_that_cannot_run(loaded):
    bench, dialog, stored = loaded(NET.replace('type: "Dropout"', 'type: "FromSomeFork"'))
    rows = map(dialog.table.topLevelItem, range(2))
    assert [row.text(1) for row in rows] == ["Taken", "Not used: cannot run"]
    assert '"drop"' in dialog.summary.text() and not dialog.fine_tune.isEnabled()
    session = bench.window.inspector.session
    bench.window.show_panel("inspector")
    bench.until(lambda: session.capture and not session.is_outdated)
    ((shown, _),) = session.capture.record.weights.values()
    assert np.array_equal(shown, stored[0].blobs[0].values)
