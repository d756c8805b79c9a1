import json
import shutil
import subprocess
from pathlib import Path

import pytest

from netbrew.data.hdf5_source import listed_files
from netbrew.data.importing.importer import import_dataset
from netbrew.errors import NetbrewError
from netbrew.evaluation.evaluate import evaluate
from netbrew.export.exporting import Request, export
from netbrew.project.adapting import adapt
from netbrew.project.locating import missing_paths
from netbrew.project.project import Project
from netbrew.project.templates import empty_project, from_template
from netbrew.project.use_dataset import use_dataset
from netbrew.prototxt.reading import parse_net
from tests import peers
from tests.engine.training.helpers import NET, record, write_project

RELEASED = Path(__file__).parents[2] / "formats" / "v1" / "home"


def regression(folder, slope=2):
    folder.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{n},{n % 7},{slope * n + n % 7}.5\n" for n in range(60))
    (folder / "prices.csv").write_text("a,b,price\n" + rows)
    dataset = import_dataset(folder / "prices.csv", folder / "prices").dataset
    project = from_template("softmax")
    use_dataset(project.net, dataset)
    adapt(project.net, project.solver, dataset)
    for field, value in {"max_iter": 100, "test_interval": 20, "base_lr": 0.001}.items():
        project.solver.set_field(None, field, value)
    return project


def another_home(monkeypatch, old, new):
    new.mkdir()
    (new / "cache").symlink_to(old / "cache")
    monkeypatch.setenv("NETBREW_HOME", str(new))


def texts_in(folder):
    named = (each for each in folder.rglob("*") if each.suffix in (".prototxt", ".json", ".txt"))
    return {each: each.read_text() for each in named if each.name != "origins.json"}


def test_a_project_is_made_trained_copied_and_used_elsewhere(tmp_path, netbrew_home, monkeypatch):
    project = regression(tmp_path / "imports")
    project.train()
    project.save(tmp_path / "mine")
    project.solver.set_field(None, "base_lr", 1e-6)
    project.train()
    before = evaluate(project.best_model()).metrics()
    assert before["r2"] > 0.99
    for file, text in texts_in(tmp_path / "mine").items():
        assert str(tmp_path.parent) not in text, file
    assert not project.draft.exists()

    copy = shutil.copytree(tmp_path / "mine", tmp_path / "far" / "ours", copy_function=shutil.copy)
    shutil.rmtree(tmp_path / "mine"), shutil.rmtree(tmp_path / "imports")
    another_home(monkeypatch, netbrew_home, tmp_path / "home")
    opened = Project.open(copy)
    assert [run.number for run in opened.runs()] == [1, 2]
    model = opened.best_model()
    assert model.file.is_relative_to(opened.runs()[0].path)
    assert evaluate(model).metrics() == before
    export(Request(model, "deploy", tmp_path / "deployed"))
    assert Project.open(tmp_path / "deployed").best_model().file.name == "weights.caffemodel"


@pytest.mark.slow
@pytest.mark.parametrize("make", [regression, lambda _: from_template("softmax")])
def test_caffe_trains_a_saved_project_that_was_moved(tmp_path, make):
    project = make(tmp_path / "imports")
    project.solver.set_field(None, "max_iter", 5)
    project.save(tmp_path / "mine")
    shutil.rmtree(tmp_path / "imports", ignore_errors=True)
    moved = (tmp_path / "mine").rename(tmp_path / "moved")
    command = [
        Path(peers.caffe_python()).with_name("caffe"),
        "train",
        "--solver",
        "solver.prototxt",
    ]
    subprocess.run(command, cwd=moved, check=True, capture_output=True)
    assert Project.open(moved).best_model().file == moved / "softmax_iter_5.caffemodel"


def test_a_copy_never_reads_the_originals_table(tmp_path):
    regression(tmp_path / "old", slope=2)
    regression(tmp_path / "new", slope=-3)
    shutil.copy(tmp_path / "old" / "prices" / "train.txt", tmp_path / "new" / "prices")
    assert listed_files(tmp_path / "new/prices/train.txt") == (tmp_path / "new/prices/train.h5",)


def test_a_released_project_finds_the_samples_and_takes_them_in_on_saving(tmp_path):
    project = Project.open(shutil.copytree(RELEASED / "fashion", tmp_path / "fashion"))
    assert "/home/user" in project.net.text and not missing_paths(project.net.definition())
    (run,) = project.runs()
    assert run.record.net_file == str(tmp_path / "fashion" / "softmax.prototxt")
    assert evaluate(project.best_model()).metrics()["accuracy"] > 0.2
    project.save()
    assert project.net.get_field(0, "data_param.source") == "fashion_mnist/train_lmdb"
    assert (tmp_path / "fashion" / "fashion_mnist" / "labels.txt").is_file()


def test_a_project_means_its_own_files_wherever_it_is_opened_from(tmp_path, monkeypatch):
    write_project(tmp_path / "A", NET.replace('"Small"', '"A"'))
    write_project(tmp_path / "B", NET.replace('"Small"', '"B"'), max_iter=10)
    (tmp_path / "A" / "train.txt").write_text("train0.png 0\n")
    monkeypatch.chdir(tmp_path / "A")
    project = Project.open("../B/solver.prototxt")
    assert (project.name, project.net.path) == ("B", tmp_path / "B" / "net.prototxt")
    assert project.train().record.epoch_size == 18


def test_the_command_lines_best_test_leaves_weights_but_no_extra_snapshot(tmp_path, monkeypatch):
    solver = write_project(tmp_path / "mine", test_interval=15)
    monkeypatch.chdir(solver.parent)
    run = record(solver, keep=None)[0]
    assert [each.name for each in solver.parent.glob("*.caffemodel")] == [
        "small_iter_40.caffemodel"
    ]
    assert run.record.best.iteration < 40
    copy = shutil.copytree(solver.parent, tmp_path / "copy", copy_function=shutil.copy)
    project = Project.open(copy)
    (best,) = (copy / "runs" / "small-1").glob("*.caffemodel")
    assert (
        project.best_model().file
        == best
        == project.runs()[0].best_weights_file(run.record.best.iteration)
    )
    assert project.runs()[0].snapshots()[0].weights == copy / "small_iter_40.caffemodel"
    assert Project.open(best.parent).best_model().file == best


def test_the_best_is_sought_only_among_runs_on_the_present_data(tmp_path):
    project = Project.open(write_project(tmp_path))
    first = project.train()
    (tmp_path / "hard.txt").write_text("test0.png 1\ntest0.png 2\n")
    project.net.set_field(1, "image_data_param.source", "hard.txt")
    second = project.train()
    assert second.record.best.value < first.record.best.value
    assert project.best_model().file.is_relative_to(second.path)


def test_nets_that_share_a_folder_keep_their_runs_apart(tmp_path):
    Project.open(write_project(tmp_path, max_iter=1)).train()
    other = empty_project()
    other.save(tmp_path / "other.prototxt")
    assert (other.name, other.runs(), other.best_model()) == ("other", [], None)


def test_saving_elsewhere_takes_the_users_own_small_data_and_the_runs_along(tmp_path):
    project = Project.open(write_project(tmp_path / "old", max_iter=10))
    project.train()
    before = texts_in(tmp_path / "old")
    project.gather(*project.files_for(tmp_path / "new"), None)
    project.save(tmp_path / "new")
    assert texts_in(tmp_path / "old") == before and not project.warnings
    shutil.rmtree(tmp_path / "old")
    (run,) = Project.open(tmp_path / "new").runs()
    assert json.loads((run.path / "run.json").read_text())["net_file"] == "../../net.prototxt"
    assert evaluate(project.best_model()).metrics()["accuracy"] > 0


def test_another_data_set_of_the_same_name_is_never_overwritten_or_mistaken(tmp_path):
    for name, slope in (("a", 2), ("b", -3)):
        regression(tmp_path / name, slope).save(tmp_path / "both" / f"{name}.prototxt")
    sources = [Project.open(tmp_path / "both" / f"{name}.prototxt").net for name in "ab"]
    assert [net.get_field(0, "hdf5_data_param.source") for net in sources] == [
        "prices/train.txt",
        "prices_2/train.txt",
    ]


def test_a_cancelled_save_leaves_no_half_of_a_data_set(tmp_path):
    def cancel(_copied):
        raise KeyboardInterrupt

    project = from_template("softmax")
    text = project.net.text
    with pytest.raises(KeyboardInterrupt):
        project.save(tmp_path / "mine", cancel)
    assert (list((tmp_path / "mine").iterdir()), project.net.text, project.path) == ([], text, None)


def test_a_folder_that_is_no_project_is_refused(tmp_path):
    with pytest.raises(NetbrewError, match="not a project"):
        Project.open(tmp_path)


def test_a_missing_infogain_matrix_is_listed():
    net = parse_net('layer { type: "InfogainLoss" infogain_loss_param { source: "gone" } }')
    assert [each.field for each in missing_paths(net)] == ["infogain_loss_param.source"]
