"""Runs belong to a project, saved or not, and the window comes back to it."""

import pytest

from tests.engine.training.helpers import NET, write_project


@pytest.fixture
def unsaved(make_bench):
    bench = make_bench()
    bench.window.project.new("softmax")
    with bench.workspace.edit("Shorten"):
        bench.workspace.solver.set_field(None, "max_iter", 4)
        bench.workspace.solver.set_field(None, "test_interval", 2)
        bench.workspace.solver.set_field(None, "test_iter", [1])
    return bench


def listed(bench):
    return [(entry.folder.path.parent, entry.folder.number) for entry in bench.library.entries]


def test_runs_from_before_the_first_save_follow_the_project(unsaved, make_bench, tmp_path):
    unsaved.train()
    unsaved.step(1)  # the second is in progress
    assert unsaved.window.project.saver.save_to(tmp_path / "mine" / "a.prototxt")
    unsaved.train()
    unsaved.train()
    expected = [(tmp_path / "mine" / "runs", number) for number in (1, 2, 3)]
    unsaved.until(lambda: listed(unsaved) == expected)

    later = make_bench()
    later.window.project.restore_last()
    later.until(lambda: listed(later) == expected)
    assert later.workspace.net.path == tmp_path / "mine" / "a.prototxt"
    later.window.project.new("softmax")
    assert (listed(later), later.workspace.project.runs()) == ([], [])


def test_an_unsaved_project_with_a_run_comes_back_too(unsaved, make_bench):
    run = unsaved.train().folder.path
    later = make_bench()
    later.window.project.restore_last()
    later.until(lambda: later.library.find(run))
    assert later.workspace.solver.get_field(None, "max_iter") == 4
    assert later.workspace.project.best_model().file.is_relative_to(run)


def test_a_last_project_that_is_gone_gives_way_to_the_template(bench, make_bench):
    (bench.folder / "solver.prototxt").unlink()
    later = make_bench()
    later.window.project.restore_last()
    assert later.workspace.project.name == "LeNet"


def test_the_folder_that_the_window_started_in_is_left_alone(make_bench, tmp_path, monkeypatch):
    write_project(tmp_path / "A")
    write_project(tmp_path / "B", NET.replace('"Small"', '"B"'))
    monkeypatch.chdir(tmp_path / "A")
    bench = make_bench()
    bench.window.project.open(tmp_path / "A" / ".." / "B" / "solver.prototxt")
    with bench.workspace.edit("Set"):
        bench.workspace.net.set_field("conv", "convolution_param.num_output", 7)
    assert bench.window.project.saver.save()
    assert (tmp_path / "A" / "net.prototxt").read_text() == NET
    assert "num_output: 7" in (tmp_path / "B" / "net.prototxt").read_text()
