import json

import pytest
from PySide6.QtCore import Qt

from netbrew.training.commands import Stop
from netbrew_app.training.sweep_dialog import SweepDialog
from tests.app.training.helpers import choose
from tests.engine.training.helpers import after, record, weights_of, write_project


def table_of(panel):
    table = panel.table
    columns = range(table.columnCount())
    rows = map(table.topLevelItem, range(table.topLevelItemCount()))
    return [{table.headerItem().text(c): row.text(c) for c in columns} for row in rows]


def sweep(bench, target, field, values, seeds=""):
    dialog = SweepDialog(bench.runs.sweeps)
    dialog.open()
    (row,) = dialog.rows
    row.owner.setCurrentText(target)
    row.field.setCurrentText(field)
    row.values.setText(values)
    dialog.seeds.setText(seeds)
    dialog.queue.click()
    bench.until(lambda: not dialog.isVisible() or dialog.note.property("role") == "error")
    return dialog


def test_a_sweep_runs_in_turn_and_its_runs_are_there_after_a_restart(make_bench):
    bench = make_bench().open(random_seed=None, max_iter=10)
    sweep(bench, "conv", "convolution_param.num_output", "2, 3")
    bench.finish()
    assert len(bench.library.shown) == 2
    assert len({entry.folder.record.seed for entry in bench.library.entries}) == 1
    assert not bench.window.isWindowModified()

    later = make_bench().open(random_seed=None, max_iter=10)
    panel = later.panel("runs")
    later.until(lambda: len(table_of(panel)) == 2)
    assert [(row["Run"], row["Status"], row["conv num_output"]) for row in table_of(panel)] == [
        ("small-2", "Finished", "3"),
        ("small-1", "Finished", "2"),
    ]
    panel.use.click()
    assert later.training.model.title == "small-2 at 10"
    panel.table.topLevelItem(1).setCheckState(0, Qt.CheckState.Checked)
    later.until(lambda: len(later.library.shown) == 2)
    lines = later.panel("curves").charts.charts[1].lines
    assert len({line.course.opts["pen"].color().name() for line in lines}) == 2


@pytest.mark.parametrize(
    ("target", "field", "values", "cause"),
    [
        ("Solver", "base_lr", "0.1 fast", "fast"),
        ("conv", "convolution_param.kernel_size", "3 99", "99"),
    ],
)
def test_a_sweep_with_one_bad_value_starts_nothing(bench, target, field, values, cause):
    assert cause in sweep(bench, target, field, values).note.text()
    assert not bench.training.active


def test_a_branch_goes_on_from_a_snapshot_with_the_editors_solver(bench):
    parent = bench.open(snapshot=20).train()
    with bench.workspace.edit("Slow down"):
        bench.workspace.solver.set_field(None, "base_lr", 0.001)
    bench.runs.branch(parent, next(each for each in parent.snapshots if each.iteration == 20))
    branch = bench.finish()
    losses = branch.curves["train", "loss"]
    assert (losses.iterations[0], losses.values[0]) == (
        20,
        parent.curves["train", "loss"].values[20],
    )
    assert branch.curves["train", "learning_rate"].values[0] == pytest.approx(0.001)
    assert branch.folder.record.origin == "small-1 at 20" and parent.shown


def test_a_crashed_runs_folder_opens_with_its_net_and_curves_and_resumes(make_bench):
    bench = make_bench()
    solver = write_project(bench.folder)
    unbroken = record(solver)[2]
    folder = record(solver, after(14, Stop()))[0]
    stored = json.loads((folder.path / "run.json").read_text())
    (folder.path / "run.json").write_text(
        json.dumps(stored | {"status": "running", "iteration": 0})
    )
    bench.window.project.open(folder.path)
    bench.until(lambda: "cut short at iteration 15" in bench.window.banner.message)
    assert bench.workspace.definition.header.name == "Small" and bench.workspace.net.path is None
    assert not [each for each in bench.workspace.problems if each.severity != "note"]
    assert len(bench.library.shown[0].curves["train", "loss"]) == 15
    bench.window.banner.buttons["Resume"].click()
    bench.finish()
    assert bench.training.call(weights_of).result(60) == unbroken


def test_a_folder_that_is_no_run_and_no_project_gets_a_message(bench):
    (bench.folder / "empty").mkdir()
    bench.window.project.open(bench.folder / "empty")
    bench.until(lambda: "not a project" in bench.window.banner.message)


def test_deleting_a_run_asks_first(bench, answers):
    entry, panel = bench.train(), bench.panel("runs")
    answers.will("Cancel", "Delete")
    choose(panel.more.menu(), "Delete")
    assert entry.folder.path.exists()
    choose(panel.more.menu(), "Delete")
    assert not entry.folder.path.exists() and not table_of(panel)


def test_a_run_of_a_newer_release_is_not_left_out_in_silence(make_bench):
    bench = make_bench()
    (bench.folder / "runs" / "later-1").mkdir(parents=True)
    (bench.folder / "runs" / "later-1" / "run.json").write_text('{"version": 99}')
    panel = bench.open().panel("runs")
    bench.until(lambda: "Upgrade Netbrew" in panel.description.text())


def test_a_run_made_elsewhere_appears_when_the_panel_is_shown(bench):
    bench.panel("log")
    record(write_project(bench.folder, max_iter=1))
    panel = bench.panel("runs")
    bench.until(lambda: [row["Status"] for row in table_of(panel)] == ["Finished"])
