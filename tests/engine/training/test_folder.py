import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from netbrew.errors import NetbrewError
from netbrew.training import events
from netbrew.training.commands import SetRate, Snapshot, Stop
from netbrew.training.comparison import differing, read_settings, short_name
from netbrew.training.events import Iterated, Noted, Outcome
from netbrew.training.folder import RunFolder
from netbrew.training.metrics import cut_back, read_curves
from netbrew.util import home
from tests.engine.training.helpers import NET, after, only, record, train, write_project

ROOT = Path(__file__).parents[3]
# Dies with no cleaning up, as after kill -9: at an iteration, or as a snapshot's file lands.
CRASH = """
import os, pathlib, sys
from netbrew.training.commands import SetRate
from tests.engine.training.helpers import after, record

replace = pathlib.Path.replace
def replace_or_die(scratch, target):
    if target.name == sys.argv[2]:
        os._exit(9)
    return replace(scratch, target)
pathlib.Path.replace = replace_or_die

def react(event):
    if sys.argv[2] == "iteration 27" and after(27, True)(event):
        os._exit(9)
    return after(23, SetRate(0.004))(event)
record(pathlib.Path(sys.argv[1]), react)
"""


def numbers(folder):
    curves = ((key, each) for key, each in folder.curves().items() if key[1] != "learning_rate")
    return {key: (list(each.iterations), list(each.values)) for key, each in curves}


def test_holds_the_run(solver):
    folder, seen, _ = record(solver)
    assert folder.path == solver.parent / "runs" / "small-1"
    with folder.metrics_file.open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["iteration", "seconds", "phase", "name", "value"]
    losses = [float(r["value"]) for r in rows if (r["phase"], r["name"]) == ("train", "loss")]
    assert losses == pytest.approx([step.loss for step in only(Iterated, seen)], rel=1e-8)
    assert {r["name"] for r in rows if r["phase"] == "test"} == {"loss", "accuracy"}
    stored = json.loads((folder.path / "run.json").read_text())
    assert (stored["version"], stored["status"], stored["iteration"]) == (2, "finished", 40)
    assert not list(Path().glob("*.caffemodel"))
    assert record(solver)[0].name == "small-2"


def test_keeps_the_best_snapshot_and_a_bounded_spread_of_others(solver):
    folder, _, _ = record(solver, lambda event: [Snapshot()] * isinstance(event, Iterated))
    kept = [snapshot.iteration for snapshot in folder.snapshots()]
    accuracy = folder.curves()["test", "accuracy"]
    assert folder.record.best.value == pytest.approx(accuracy.values[1:].max())
    assert folder.record.best.iteration in kept and 40 in kept
    assert len(set(kept) - {folder.record.best.iteration}) == 3
    assert len(list(folder.snapshot_folder.iterdir())) == 3 * len(kept)


def test_its_copies_train_alike_after_the_project_is_edited_and_moved(solver, tmp_path):
    _, _, weights = record(write_project(solver.parent, random_seed=None))
    (solver.parent / "net.prototxt").write_text("spoiled {")
    moved = shutil.move(solver.parent, tmp_path / "moved")
    assert train(Path(moved, "runs", "small-1", "solver.prototxt"))[1] == weights


def test_goes_to_the_users_folder_if_it_cannot_be_beside_the_solver(solver):
    (solver.parent / "runs").touch()
    folder, _, weights = record(solver)
    assert folder.path.parent == home.runs_folder()
    assert train(folder.path / "solver.prototxt")[1] == weights


def test_a_refused_run_leaves_nothing(solver):
    assert record(write_project(solver.parent, lr_policy='"none"'))[0] is None
    assert not (solver.parent / "runs").exists()


@pytest.mark.parametrize(
    "moment",
    [
        pytest.param("iteration 27", marks=pytest.mark.slow),
        "snapshot_iter_30.solverstate",
        pytest.param("snapshot_iter_30.caffemodel", marks=pytest.mark.slow),
        pytest.param("snapshot_iter_30.solverstate.netbrew", marks=pytest.mark.slow),
    ],
)
def test_a_killed_run_resumes_to_the_same_bits(solver, moment):
    write_project(solver.parent, snapshot=10)
    whole, _, unbroken = record(solver, after(23, SetRate(0.004)))
    command = [sys.executable, "-c", CRASH, str(solver), moment]
    assert subprocess.run(command, cwd=ROOT, timeout=300).returncode == 9
    folder = RunFolder.open(solver.parent / "runs" / "small-2")
    assert (folder.record.status, folder.snapshots()[-1].iteration) == ("crashed", 20)
    assert len(folder.curves()["train", "loss"]) >= 20
    assert record(folder)[2] == unbroken
    assert numbers(folder) == numbers(whole)
    assert not list(folder.path.rglob("*.part"))


def test_a_run_with_no_snapshot_starts_again_with_its_seed(solver):
    folder, _, weights = record(write_project(solver.parent, random_seed=None))
    shutil.rmtree(folder.snapshot_folder)
    assert record(folder)[2] == weights


def test_a_full_disk_warns_and_leaves_a_run_that_resumes(solver, monkeypatch):
    write_project(solver.parent, snapshot=10)
    whole, _, unbroken = record(solver)
    real_open = Path.open

    def open_on_full_disk(path, mode="r", *more, **named):
        if mode in ("wb", "ab"):
            with real_open(path, mode) as file:
                file.write(b"21,0.")
            raise OSError(28, "No space left on device")
        return real_open(path, mode, *more, **named)

    with monkeypatch.context() as patch:

        def fill(event):
            if after(21, True)(event):
                patch.setattr(Path, "open", open_on_full_disk)

        folder, seen, weights = record(solver, fill)
    assert any("no space" in note.problem.message for note in only(Noted, seen))
    assert (seen[-1].outcome, weights) == (Outcome.FAILED, unbroken)
    folder = RunFolder.open(folder.path)
    assert folder.resumable and folder.snapshots()[-1].iteration == 20
    assert record(folder)[2] == unbroken
    assert numbers(folder) == numbers(whole)


def test_time_goes_on_across_a_resume(solver):
    folder, _, _ = record(solver, after(14, Stop()))
    assert folder.record.status == "stopped"
    _, seen, _ = record(folder)
    assert only(events.Started, seen)[0].iteration == 15
    seconds = list(folder.curves()["train", "loss"].seconds)
    assert len(seconds) == 40 and seconds == sorted(seconds)


def test_torn_rows_are_skipped_and_cut(tmp_path):
    whole = b"iteration,seconds,phase,name,value\n0,0.5,train,loss,2\n"
    (path := tmp_path / "metrics.csv").write_bytes(whole + b"1,0.6,train,loss,1.2")
    assert list(read_curves(path)["train", "loss"].values) == [2]
    assert cut_back(path, 5) == 0.5
    assert path.read_bytes() == whole
    path.write_bytes(whole + b"\0\0,train,loss,\xff\n2,0.7,train,loss,1\r\n")
    assert list(read_curves(path)["train", "loss"].values) == [2, 1]


def test_a_name_is_no_formula_in_the_file_and_comes_back_whole(solver):
    net = NET.replace('top: "accuracy"', 'top: "=sum(1,2)"')
    folder, _, _ = record(write_project(solver.parent, net))
    assert '"\'=sum(1,2)"' in folder.metrics_file.read_text()
    assert ("test", "=sum(1,2)") in folder.curves()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"version": 99}', "Upgrade Netbrew"),
        ('{"version": 1, "seconds": "long"}', "damaged"),
        ('{"version": 1, "best": [1]}', "damaged"),
        ('{"version": 1, "rate_changes": [{"rate": 1}]}', "damaged"),
        ("[", "damaged"),
        ("[]", "damaged"),
    ],
)
def test_a_newer_or_damaged_record_is_refused(tmp_path, content, words):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(NetbrewError, match=words):
        RunFolder.open(tmp_path)


def test_runs_are_told_apart_by_the_settings_that_differ(solver):
    wider = NET.replace("num_output: 4", "num_output: 6")
    first = record(write_project(solver.parent, max_iter=1))[0]
    second = record(write_project(solver.parent, wider, max_iter=1, base_lr=0.1, random_seed=4))[0]
    settings = [read_settings(first), read_settings(second)]
    found = {short_name(key): [run[key] for run in settings] for key in differing(settings)}
    assert found == {"base_lr": ["0.02", "0.1"], "conv num_output": ["4", "6"]}


def test_a_snapshot_that_a_later_run_overwrote_is_disowned(solver):
    folder = record(solver, keep=None)[0]
    (snapshot,) = folder.snapshots()
    later = record(write_project(solver.parent, base_lr=0.01), keep=None)[0]
    assert later.snapshots() == [snapshot]
    assert not RunFolder.open(folder.path).snapshots()


V1_NET = """layers { name: "data" type: IMAGE_DATA top: "data" top: "label"
  image_data_param { source: "train.txt" batch_size: 3 scale: 0.004 } }
layers { name: "scores" type: INNER_PRODUCT bottom: "data" top: "scores"
  inner_product_param { num_output: 3 } }
layers { name: "loss" type: SOFTMAX_LOSS bottom: "scores" bottom: "label" top: "loss" }
"""


@pytest.mark.parametrize(
    ("net", "fields"),
    [
        (V1_NET, {}),
        (NET, {"net": None, "net_param": f"{{ {NET} }}"}),
        (NET, {"net": None, "train_net": '"net.prototxt"', "test_net": '"net.prototxt"'}),
    ],
    ids=["V1", "inline", "two nets"],
)
def test_every_way_of_naming_a_net_resumes_from_a_distant_folder(solver, net, fields):
    write_project(solver.parent, net, max_iter=4, **fields)
    solver.write_text(solver.read_text(), encoding="utf-16")
    (solver.parent / "runs").touch()
    unbroken = train(solver)[1]
    folder = record(solver, after(1, Stop()))[0]
    (solver.parent / "net.prototxt").unlink()
    assert record(RunFolder.open(folder.path))[2] == unbroken
