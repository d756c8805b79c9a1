import time

import pytest
from PySide6.QtWidgets import QInputDialog

from netbrew.net.net import Net
from netbrew.net.weight_files import read_weights
from netbrew.proto.caffe_pb2 import TEST
from netbrew.solver.solver import Solver
from netbrew.training.folder import RunFolder
from netbrew_app.training.controller import State
from netbrew_app.training.preferences import PreferencesDialog
from netbrew_app.training.status import RunStatus
from tests.engine.training.helpers import MODULE, NET, PYTHON_LAYER, train, weights_of


def test_f5_trains_and_the_result_is_the_current_model(bench, tmp_path):
    entry = bench.train()
    assert entry.folder.record.status == "finished"
    assert bench.window.findChild(RunStatus).progress.text().startswith("Finished 40 iterations")
    assert "Test net output #0: accuracy" in bench.panel("log").toPlainText()
    model, best = bench.training.model, entry.folder.record.best.iteration
    assert (model.title, model.live, model.trained) == (f"small-1 at {best}", False, True)
    model.save(tmp_path / "saved.caffemodel")
    net = Net.build(model.net, TEST)
    model.load_into(net)
    for file in (tmp_path / "saved.caffemodel", entry.folder.best_weights().weights):
        assert (read_weights(file)[0].blobs[0].values == net.params["conv"][0].data).all()


def test_stepping_stopping_editing_and_resuming_change_no_bit(bench, monkeypatch):
    monkeypatch.chdir(bench.folder)
    unbroken = train(bench.folder / "solver.prototxt")[1]
    bench.step(3)
    with bench.workspace.edit("Widen"):
        bench.workspace.net.set_field("conv", "convolution_param.num_output", 9)
    bench.step(2)
    bench.press("Shift+F5")
    entry = bench.finish()
    assert (entry.folder.record.status, entry.snapshots[-1].iteration) == ("stopped", 5)
    bench.panel("runs").resume.click()
    assert bench.finish() is entry
    assert bench.training.call(weights_of).result(60) == unbroken
    bench.until(lambda: list(entry.curves["train", "loss"].iterations) == list(range(40)))


def test_the_rate_can_be_changed_and_is_marked(bench, monkeypatch):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("0,005", True))
    bench.step(2)
    bench.press("Ctrl+R")
    entry = bench.train()
    rates = entry.curves["train", "learning_rate"]
    assert list(rates.iterations) == [0, 2, 25]
    assert list(rates.values) == pytest.approx([0.02, 0.005, 0.0025])
    items = bench.panel("curves").charts.charts[0].view.allChildren()
    assert [item.value() for item in items if getattr(item, "label", None)] == [2]


def test_train_goes_to_the_first_error(make_bench):
    bench = make_bench().open(NET.replace("kernel_size: 3", "kernel_size: 30"))
    bench.press("F5")
    assert not bench.training.active and bench.workspace.selection.layer == 2
    assert "cannot start" in bench.window.banner.message


def test_a_diverged_run_is_a_message_and_no_trained_model(make_bench):
    bench = make_bench().open(base_lr=1e30)
    assert bench.train().folder.record.status == "diverged"
    assert bench.window.banner.message.startswith("Training diverged")
    assert not bench.training.model.trained
    assert bench.training.folder.snapshots() == []


def test_a_fault_in_the_engine_leaves_the_window_and_the_document(bench, monkeypatch, qtbot):
    with monkeypatch.context() as patch, qtbot.captureExceptions() as faults:
        patch.setattr(Solver, "apply_update", lambda _: 1 / 0)
        assert bench.train().folder.record.status == "failed"
    assert [kind for kind, _, _ in faults] == [ZeroDivisionError]
    assert bench.workspace.net.text == NET
    assert bench.train().folder.record.status == "finished"


def test_python_layers_need_consent_once(make_bench, answers):
    bench = make_bench()
    bench.folder.mkdir()
    (bench.folder / "asking_layer.py").write_text(MODULE.replace(".touch()", ""))
    bench.open(NET + PYTHON_LAYER.replace("noisy", "asking"), max_iter=2)
    answers.will("Cancel", "Allow")
    assert bench.train() is None
    assert bench.train().folder.record.status == "finished"
    assert bench.train().folder.record.status == "finished"
    assert len(answers.asked) == 2 and "asking_layer" in answers.asked[0]


def test_closing_in_mid_run_asks_and_then_snapshots(make_bench, answers):
    bench = make_bench().open(max_iter=10**9)
    bench.press("F5")
    bench.until(lambda: bench.training.pace.iteration > 3)
    path = bench.training.folder.path
    answers.will("Cancel", "Stop and Close")
    assert not bench.window.close() and bench.training.state is State.RUNNING
    assert bench.window.close()
    folder = RunFolder.open(path)
    assert folder.record.status == "stopped"
    assert folder.snapshots()[-1].iteration == folder.record.iteration


def test_the_settings_reach_the_next_run(bench):
    dialog = PreferencesDialog(bench.window)
    dialog.threads.setValue(1)
    dialog.kept.setValue(1)
    dialog.accept()
    entry = bench.open(snapshot=5).train()
    assert entry.folder.record.threads == 1 and len(entry.snapshots) <= 2


def test_the_warm_up_shows_its_progress_and_ends_with_the_window(bench, monkeypatch):
    def warm_up(progress, cancelled):
        progress(1, 4)
        while not cancelled():
            time.sleep(0.005)
        left.append(True)

    monkeypatch.setattr("netbrew.kernels.warm_up.warm_up", warm_up)
    warming, left = bench.window.warming, []
    warming.task.start()
    bench.until(warming.isVisible)
    assert (warming.bar.value(), warming.bar.maximum()) == (1, 4)
    bench.window.close()
    assert left


@pytest.mark.slow
def test_the_first_f5_learns_fashion(make_bench):
    bench = make_bench()
    bench.window.project.new("lenet")
    bench.press("F5")
    bench.qtbot.waitUntil(lambda: not bench.training.active, timeout=900_000)
    curves = bench.training.folder.curves()
    assert curves["train", "loss"].values[-100:].mean() < curves["train", "loss"].values[0] / 5
    assert curves["test", "accuracy"].values[-1] >= 0.84
