"""Runs in awkward folders, with damaged snapshots, and stopped before they have compiled."""

import os
import sys

import pytest

from netbrew import jit
from netbrew.data.dataset import open_dataset
from netbrew.jit import FloatPtr, cache
from netbrew.layers.dropout import Dropout
from netbrew.project.project import Project
from netbrew.project.templates import from_template
from netbrew.prototxt.reading import read_solver
from netbrew.training import commands, events
from netbrew.training.events import Outcome
from netbrew.training.plan import Plan
from netbrew.training.run import Run
from netbrew_app.cli import main
from tests.engine.training.helpers import after, drive, only, record, train, write_project

LATIN_1 = os.fsdecode(b"caf\xe9") if sys.platform == "linux" else "café"


@pytest.mark.parametrize("form", ["BINARYPROTO", "HDF5"])
def test_a_run_resumes_in_a_folder_whose_name_is_not_utf_8(tmp_path, monkeypatch, form):
    solver = write_project(tmp_path / LATIN_1, snapshot_format=form)
    monkeypatch.chdir(solver.parent)
    folder, seen, _ = record(solver, after(14, commands.Stop()))
    assert seen[-1].outcome is Outcome.STOPPED and not only(events.Noted, seen)
    assert record(folder)[2] == train(solver)[1]


def test_the_commands_work_with_names_that_are_not_utf_8(tmp_path, monkeypatch):
    folder = tmp_path / LATIN_1
    solver = write_project(folder, snapshot_prefix=None, snapshot=20)
    solver = solver.rename(folder / f"{LATIN_1}.prototxt")
    monkeypatch.chdir(tmp_path)
    stem = folder / f"{LATIN_1}_iter_20"
    net, weights = folder / "net.prototxt", ["--weights", f"{stem}.caffemodel"]
    for words in (
        ["train", "--solver", solver],
        ["train", "--solver", solver, "--snapshot", f"{stem}.solverstate"],
        ["dataset", folder / "train.txt", "--out", folder / "data"],
        ["export", net, *weights, "--to", "deploy", "--out", folder / "deploy"],
        ["export", net, *weights, "--to", "onnx", "--out", folder / "net.onnx"],
        ["predict", "--model", net, *weights, folder / "test0.png"],
    ):
        assert main(list(map(str, words))) == 0, words[0]


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("suffix", [".solverstate", ".caffemodel", ".solverstate.netbrew"])
def test_resume_falls_back_on_the_last_whole_snapshot(solver, suffix, kept):
    folder, *_ = record(solver, after(14, commands.Stop()))
    earlier, last = folder.snapshots()[-2:]
    cut = last.state.with_suffix(suffix)
    os.truncate(cut, int(cut.stat().st_size * kept))
    _, seen, weights = record(folder)
    (warning,) = (each.problem for each in only(events.Noted, seen))
    assert warning.file == cut and f"from iteration {earlier.iteration}" in warning.message
    assert weights == train(solver)[1]
    assert list(folder.curves()["train", "loss"].iterations) == list(range(40))


def test_resume_names_the_last_snapshot_if_none_is_whole(solver):
    folder, *_ = record(solver, after(14, commands.Stop()))
    snapshots = folder.snapshots()
    for each in snapshots:
        os.truncate(each.state, 9)
    ended = record(folder)[1][-1]
    assert ended.outcome is Outcome.FAILED and ended.problems[0].file == snapshots[-1].state


def test_the_command_names_the_snapshot_before_a_damaged_one(solver, capsys):
    write_project(solver.parent, snapshot=5, max_iter=15)
    assert main(["train", "--solver", str(solver)]) == 0
    os.truncate("small_iter_15.solverstate", 9)
    assert main(["train", "--solver", str(solver), "--snapshot", "small_iter_15.solverstate"]) == 1
    assert 'before it is "small_iter_10.solverstate"' in capsys.readouterr().err


def test_stop_does_not_wait_for_the_first_compilation(solver, monkeypatch):
    @jit.kernel
    def never_compiled(part: int, parts: int, values: FloatPtr) -> None:
        values[0] = 0

    def stop_then_compile(layer, bottom, top):
        run.send(commands.Stop())
        never_compiled(top[0].data)

    monkeypatch.setattr(Dropout, "forward", stop_then_compile)
    run = Run(Plan(read_solver(solver)))
    ended = drive(run)[0][-1]
    assert (ended.outcome, ended.iteration, ended.problems) == (Outcome.STOPPED, 0, ())
    assert "never_compiled" not in cache.compiled


def test_projects_are_saved_and_trained_in_such_a_folder(tmp_path):
    table, folder = tmp_path / "prices.csv", tmp_path / LATIN_1
    table.write_text("area,price\n" + "".join(f"{row},{2.5 * row}\n" for row in range(40)))
    assert main(["dataset", str(table), "--out", str(folder / "prices"), "--target", "price"]) == 0
    assert open_dataset(folder / "prices").train.count == 32
    from_template("softmax").save(folder / "fashion")
    project = Project.open(folder / "fashion")
    project.solver.set_field(None, "max_iter", 2)
    assert project.train().record.status == "finished"
