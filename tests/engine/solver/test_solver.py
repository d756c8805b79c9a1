import logging
import shutil
from pathlib import Path

import numpy as np
import pytest

import netbrew as caffe
from netbrew.solver.solver import Stage
from tests.engine.nets import CLASSIFIER, FEED, LOSS, dense, layer, solver, weights

NOISY = (
    FEED + dense("h", "x", 16) + layer("drop", "Dropout", "h", "h") + dense("scores", "h", 3) + LOSS
)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_walking_gives_the_bits_of_iterating():
    whole, stepped = (solver("momentum: 0.9 iter_size: 2", NOISY) for _ in range(2))
    for _ in range(3):
        whole.iterate()
        steps = list(stepped.walk())
    assert (weights(whole.net), whole.loss) == (weights(stepped.net), stepped.loss)
    assert [step.stage for step in steps[-3:]] == [Stage.BACKWARD, Stage.UPDATE, Stage.UPDATE]


@pytest.mark.parametrize("kind", ["SGD", "Adam"])
@pytest.mark.parametrize("form", ["BINARYPROTO", "HDF5"])
def test_a_moved_snapshot_resumes_to_the_same_bits_under_another_seed(kind, form):
    settings = f'type: "{kind}" momentum: 0.9 snapshot_format: {form} snapshot_prefix: "out/a"'
    unbroken = solver(settings, NOISY)
    unbroken.rate_scale = 0.1
    unbroken.step(3)
    name = unbroken.snapshot().name
    unbroken.step(3)
    shutil.move("out", "moved")
    resumed = solver(settings, NOISY, seed=2)
    resumed.step(1)
    resumed.restore(Path("moved", name))
    resumed.step(3)
    assert weights(resumed.net) == weights(unbroken.net)


def test_a_snapshot_of_another_solver_type_is_refused():
    state = solver('type: "Adam"').snapshot("a")
    with pytest.raises(caffe.NetbrewError, match="another net or solver type"):
        solver().restore(state)


@pytest.mark.parametrize("ending", [".solverstate", ".solverstate.netbrew", ".caffemodel"])
def test_a_cut_part_of_a_snapshot_is_named(ending):
    state, part = solver().snapshot("a"), Path(f"a_iter_0{ending}")
    part.write_bytes(part.read_bytes()[:41])
    with pytest.raises(caffe.NetbrewError) as refusal:
        solver().restore(state)
    assert refusal.value.problems[0].file.name == part.name


def test_a_newer_position_file_is_refused():
    state = solver().snapshot("a")
    with Path(f"{state}.netbrew").open("wb") as file:
        np.savez(file, version=2)
    with pytest.raises(caffe.NetbrewError, match="newer Netbrew"):
        solver().restore(state)


def test_solve_tests_logs_and_snapshots_without_printing(caplog, capsys):
    made = solver(
        'max_iter: 4 display: 2 snapshot: 3 snapshot_prefix: "s" test_iter: 1 test_interval: 4'
    )
    with caplog.at_level(logging.INFO, "netbrew"):
        made.solve()
    assert sorted(path.name for path in Path().glob("*.solverstate")) == [
        "s_iter_3.solverstate",
        "s_iter_4.solverstate",
    ]
    assert "Iteration 2, loss = " in caplog.text
    assert "Iteration 4, Testing net (#0)" in caplog.text
    assert capsys.readouterr().out == ""


def test_step_goes_on_past_max_iter_and_past_divergence():
    made = solver("max_iter: 1")
    made.net.blobs["x"].data[...] = np.inf
    made.step(5)
    assert (made.iter, made.finite) == (5, False)


def test_the_class_follows_the_file_and_a_subclass_overrides_it():
    Path("net.prototxt").write_text(CLASSIFIER)
    Path("s.prototxt").write_text(
        'net: "net.prototxt" type: "Adam" base_lr: 0.01 lr_policy: "fixed"'
    )
    assert isinstance(caffe.get_solver("s.prototxt"), caffe.AdamSolver)
    assert caffe.SGDSolver("s.prototxt").param.type == "SGD"


def test_debug_info_logs_magnitudes_on_displayed_iterations(caplog):
    made = solver("debug_info: true display: 2")
    with caplog.at_level(logging.INFO, "netbrew"):
        made.step(2)
    magnitude = np.abs(made.net.blobs["x"].data).mean(dtype=np.float64)
    assert caplog.text.count(f"[Forward] Layer input, top blob x data: {magnitude:g}") == 1
    assert caplog.text.count("[Backward] Layer hidden, param blob 0 diff") == 1


def test_a_test_uses_the_weights_that_the_net_was_given_to_share():
    trainer, donor = solver("test_iter: 1 test_interval: 9"), solver(seed=2).net
    trainer.net.share_with(donor)
    assert trainer.test()[0].value == donor.forward()["loss"]


def test_test_nets_count_towards_the_memory(monkeypatch):
    monkeypatch.setattr("netbrew.analysis.memory.free_memory", lambda: 3 * 10**6)
    shape = "input_param { shape { dim: 500000 } } include { phase: TEST }"
    net = CLASSIFIER + layer("big", "Input", body=shape)
    solver("test_iter: 1 test_interval: 9", net)
    with pytest.raises(caffe.NetbrewError, match='"big" in testing'):
        solver("test_iter: [1, 1] test_interval: 9", net)


@pytest.mark.parametrize("prefix", ["a\0b", "x" * 300, "a\0/b", "x" * 300 + "/"])
def test_an_impossible_snapshot_name_is_refused(tmp_path, monkeypatch, prefix):
    monkeypatch.chdir(tmp_path)
    trainer = solver()
    trainer.param.snapshot_prefix = prefix
    with pytest.raises(caffe.NetbrewError, match="written"):
        trainer.snapshot()


@pytest.mark.parametrize("walked", [False, True])
def test_a_hopeless_update_can_be_skipped(walked):
    trainer = solver()
    trainer.skips_hopeless_update = True
    trainer.net.blobs["x"].data[0, 0] = np.nan
    before = weights(trainer.net)
    list(trainer.walk()) if walked else trainer.iterate()
    assert (trainer.iter, weights(trainer.net)) == (1, before)
