import json
import subprocess

import numpy as np
import pytest

from netbrew.analysis.solver import analyse_solver
from netbrew.data.dataset import open_dataset
from netbrew.project.project import Project
from netbrew.training import estimate
from netbrew_app.cli import main
from tests import peers
from tests.benchmarks import drawn_sets


@pytest.fixture(autouse=True)
def quick_estimate(monkeypatch):
    monkeypatch.setattr(estimate, "_MEASURED_SECONDS", 0.01)


def made(source, out, *options):
    """A new project, which `check` has nothing to say about, moved to show that it may be."""
    assert main(["new", str(source), "--out", str(out.with_name("first")), *options]) == 0
    project = Project.open(out.with_name("first").rename(out))
    found = analyse_solver(project.solver.solver_definition(), project.net.definition())
    assert [str(each) for each in found.problems] == []
    return project


def shorten(project, iterations):
    for field in ("max_iter", "test_interval"):
        project.solver.set_field(None, field, iterations)
    project.save()


def metrics_after(project, iterations, capsys, monkeypatch):
    shorten(project, iterations)
    monkeypatch.chdir(project.folder)
    assert main(["train", "--solver", "solver.prototxt"]) == 0
    capsys.readouterr()
    assert main(["evaluate", ".", "--json"]) == 0
    return json.loads(capsys.readouterr().out)["metrics"]


def test_pictures_on_white_train_with_the_defaults(tmp_path, capsys, monkeypatch):
    project = made(drawn_sets.colours(tmp_path / "in", 15, (24, 20)), tmp_path / "out")
    said = capsys.readouterr().out
    assert "classification" in said and "on this computer" in said
    assert 'name: "first"' in project.net.text and "augment" not in project.net.text
    assert metrics_after(project, 60, capsys, monkeypatch) == {"accuracy": 1}


def test_a_regression_is_scored_in_its_own_units(tmp_path, capsys, monkeypatch):
    project = made(drawn_sets.prices(tmp_path / "in"), tmp_path / "out")
    metrics = metrics_after(project, 500, capsys, monkeypatch)
    assert metrics["r2"] > 0.9 and metrics["rmse"] > 5000


@pytest.mark.parametrize("name", ["prices", "ring", "dials"])
def test_an_imported_set_keeps_its_names_and_units(tmp_path, name):
    source = getattr(drawn_sets, name)(tmp_path / "in", 30)
    assert main(["dataset", str(source), "--out", str(tmp_path / "set"), "--standardize"]) == 0
    made(tmp_path / "set", tmp_path / "out")
    first, second = (open_dataset(tmp_path / each).import_record for each in ("set", "out/data"))
    assert (first.columns, first.targets, first.scale) == (
        second.columns,
        second.targets,
        second.scale,
    )
    for field in ("column_deviations", "target_means"):
        assert getattr(second, field) == pytest.approx(getattr(first, field), rel=1e-4)


def test_unnamed_columns_of_any_scale_are_standardised(tmp_path, capsys, monkeypatch):
    x = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    np.savez(tmp_path / "in.npz", x=x * [1e6, 1e-4] + [3e7, 0], y=(x**2).sum(axis=1) < 0.6)
    project = made(tmp_path / "in.npz", tmp_path / "out")
    assert metrics_after(project, 500, capsys, monkeypatch)["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((1, 1, 3), "u1"), ((2, 2), "u1"), ((5, 5), "u1"), ((4, 200, 3), "u1"), ((5, 9, 9), "f4")],
)
def test_odd_samples_get_a_net_that_fits(tmp_path, shape, dtype):
    x = np.random.default_rng(0).integers(0, 255, (7, *shape)).astype(dtype)
    np.savez(tmp_path / "in.npz", x=x, y=np.arange(7) % 2)
    project = made(tmp_path / "in.npz", tmp_path / "out")
    shorten(project, 3)
    assert project.train().record.status == "finished"


def test_live_augmentation_says_that_caffe_cannot_read_it(tmp_path, capsys):
    source = drawn_sets.colours(tmp_path / "in", 4, (12, 12))
    assert main(["new", str(source), "--out", str(tmp_path / "out"), "--augment", "live"]) == 0
    assert "Stock Caffe cannot read" in capsys.readouterr().err
    assert (tmp_path / "out" / "net.prototxt").read_text().count("augment {") == 1


def test_a_refusal_leaves_nothing_behind(tmp_path, capsys):
    one = drawn_sets.shapes(tmp_path / "one", 1, 4, (12, 12), 0)
    assert main(["new", str(one), "--out", str(tmp_path / "out")]) == 1
    assert 'one class, "circle"' in capsys.readouterr().err
    table = drawn_sets.ring(tmp_path / "table", 20)
    assert main(["new", str(table), "--out", str(tmp_path / "out"), "--from", "resnet18"]) == 1
    assert "takes ordinary pictures" in capsys.readouterr().err
    assert main(["new", str(table), "--out", str(one)]) == 1
    assert sorted(each.name for each in tmp_path.iterdir()) == ["one", "table.csv"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["colours", "ring", "prices", "dials"])
def test_stock_caffe_trains_it(tmp_path, name):
    caffe = peers.caffe_python().with_name("caffe")
    project = made(drawn_sets.SETS[name](tmp_path / "in"), tmp_path / "a folder")
    shorten(project, 10)
    command = [caffe, "train", "--solver", "solver.prototxt"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "loss = nan" not in done.stderr, done.stderr[-2000:]
    assert project.best_model().file.name == "trained_iter_10.caffemodel"
