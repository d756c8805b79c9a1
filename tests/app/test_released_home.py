"""formats/v1/home is what 0.1.0 left in /home/user. It must always open: never write it again.

The project `fashion` was saved from a template, so it names the samples by their paths there.
"""

import json
import shutil
from pathlib import Path

import pytest

from netbrew.data.dataset import open_dataset
from netbrew.training.folder import RunFolder
from netbrew_app.training import preferences
from netbrew_app.widgets import settings
from netbrew_app.widgets.theme import theme

STORED = Path(__file__).parents[1] / "formats" / "v1" / "home"
POSITIONS = {"scores": (120, 240), "data#2": (-80, 0)}
LOSSES = [2.289467, 2.289169, 2.249544, 2.143384, 2.008999, 1.900474, 1.810763, 1.753433]


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(STORED / "fashion", tmp_path / "fashion")


def test_the_run_has_its_record_curves_and_snapshot(project):
    run = RunFolder.open(project / "runs" / "softmax-regression-1")
    record = run.record
    assert (record.status, record.iteration, record.max_iter) == ("stopped", 4, 8)
    assert (record.net_name, record.seed, record.batch_size) == ("Softmax regression", 1, 64)
    assert list(run.curves()["train", "loss"].values) == pytest.approx(LOSSES[:4])
    assert list(run.curves()["test", "accuracy"].values) == pytest.approx([0.145])
    assert [snapshot.iteration for snapshot in run.snapshots()] == [4]


def test_the_project_opens_with_its_solver_and_positions(project, make_window):
    window = make_window()
    window.project.open(project / "softmax.prototxt")
    assert window.workspace.positions == POSITIONS
    assert window.workspace.solver.path == project / "softmax_solver.prototxt"
    assert window.workspace.solver.get_field(None, "max_iter") == 8


def test_imported_pictures_and_tables():
    shapes, houses = open_dataset(STORED / "shapes"), open_dataset(STORED / "houses")
    assert (shapes.train.count, shapes.test.count, shapes.shape) == (8, 2, (3, 4, 4))
    assert (shapes.class_names, shapes.import_record.fit) == (["bars", "dots"], "pad")
    assert (houses.train.count, houses.test.count) == (8, 2)
    assert (houses.import_record.columns, houses.import_record.targets) == (
        ("area", "rooms"),
        ("price",),
    )
    assert (houses.import_record.column_means, houses.import_record.target_means) == (
        (80.625, 2.375),
        (188,),
    )


def test_unsaved_work_is_recovered(netbrew_home, make_window):
    shutil.copytree(STORED / "recovery", netbrew_home / "recovery")
    stored = json.loads(next((STORED / "recovery").iterdir()).read_text())
    window = make_window()
    assert window.project.offer_recovery()
    window.banner.buttons["Recover"].click()
    space = window.workspace
    assert space.net.get_field("scores", "inner_product_param.num_output") == 12
    assert (space.solver.text, space.positions) == (stored["solver"]["text"], POSITIONS)
    assert window.isWindowModified()


def test_settings(netbrew_home, make_window, request):
    shutil.copytree(STORED / "settings", netbrew_home / "settings")
    request.addfinalizer(lambda: theme.apply(dark=False))
    window = make_window()
    assert settings.get("theme/dark", False) and settings.get("curves/smoothing", 0) == 6
    assert (preferences.threads(), preferences.kept_snapshots()) == (1, 7)
    assert settings.get("export/format", "") == "torch"
    assert window.project.recent() == [Path("/home/user/fashion/softmax.prototxt")]
    window.show_panel("log")  # which was moved to the right
    log = window.panel("log")
    assert log.mapTo(window, log.rect().topLeft()).x() > window.width() / 2
