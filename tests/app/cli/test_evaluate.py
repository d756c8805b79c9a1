import csv
import json
import shutil

import numpy as np
import pytest

from netbrew import Model
from netbrew.evaluation.evaluate import evaluate
from netbrew.project.project import Project
from netbrew.util.tables import csv_text
from netbrew_app.cli import main
from tests.engine.data.helpers import colour_folders, make_lmdb, save_image, tinted
from tests.engine.evaluation.helpers import (
    colour_model,
    head,
    lmdb,
    price_model,
    save_model,
    side_model,
    unit_range_model,
)
from tests.engine.training.helpers import write_project


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        assert main(["evaluate", "--json", *map(str, words)]) == status
        out, run.err = capsys.readouterr()
        return list(map(json.loads, out.splitlines()))

    return run


def exported(options, folder):
    main(["export", *options[1:], "--to=deploy", f"--out={folder}"])
    return ["--model", folder / "deploy.prototxt", "--weights", folder / "weights.caffemodel"]


def test_projects_and_runs_get_a_row_each_and_a_broken_one_stops_no_other(tmp_path, run):
    folder = Project.open(write_project(tmp_path / "good")).train()
    write_project(tmp_path / "untrained")
    shutil.copytree(tmp_path / "good", tmp_path / "broken")
    for file in (tmp_path / "broken").rglob("*.caffemodel"):
        file.write_bytes(file.read_bytes()[:50])
    names = [tmp_path / name for name in ("broken", "gone", "untrained", "good")] + [folder.path]
    found = run(*names, "--csv", tmp_path / "all.csv", status=1)
    assert ["error" in each for each in found] == [True, True, True, False, False]
    assert "Train the project" in found[2]["error"] and found[3]["project"] == str(names[3])
    for each in found[3:]:
        assert (each["task"], each["samples"]) == ("classification", 9)
        assert each["metrics"] == {"accuracy": 1}
    with (tmp_path / "all.csv").open() as file:
        rows = list(csv.reader(file))
    assert rows[0] == ["project", "accuracy", "error"] and rows[4] == [str(names[3]), "1", ""]
    assert rows[1][1:] == ["", found[0]["error"]]


def test_other_pictures_are_matched_to_the_classes_by_name(tmp_path, run, capsys):
    options = colour_model(tmp_path)
    deploy = exported(options, tmp_path / "d")
    capsys.readouterr()
    others = colour_folders(tmp_path / "others", 3, (40, 25))
    shutil.rmtree(others / "blue")
    (others / "red").rename(others / "Red")
    save_image(others / "amber" / "a.png", tinted("red"))
    (others / "green" / "broken.png").write_text("no picture")
    main(["dataset", str(others), f"--out={tmp_path}/stored"])
    capsys.readouterr()
    for model, source in ((deploy, tmp_path / "stored"), (options, others)):
        (found,) = run(*model, "--data", source)
        assert (found["samples"], found["metrics"]) == (7, {"accuracy": 6 / 7})
        assert 'no class "amber"' in run.err
    assert "broken.png" in run.err
    for name in ("green", "Red"):
        shutil.rmtree(others / name)
    assert "matched by name" in run(*options, "--data", others, status=1)[0]["error"]


def test_another_table_goes_through_the_models_own_columns(tmp_path, run, capsys):
    options = price_model(tmp_path)
    deploy = exported(options, tmp_path / "d")
    capsys.readouterr()
    (tmp_path / "more.csv").write_text("price;place;area\n1053,5;town;0,5\n4048;town;1000\n")
    for model in (options, deploy):
        (found,) = run(*model, "--data", tmp_path / "more.csv")
        assert found["task"] == "regression" and found["metrics"]["r2"] > 0.99
        assert found["metrics"]["rmse"] == pytest.approx(2, abs=0.01)
    (found,) = run(*options, "--data", tmp_path / "set")
    assert found["samples"] == 30 and found["metrics"]["rmse"] < 0.01


def test_the_label_of_another_table_is_the_column_with_the_models_classes(tmp_path, run):
    (tmp_path / "more.csv").write_text("truth,x,y,who\nwest,1,0,ann\nwest,900,0,bo\n")
    (found,) = run(*side_model(tmp_path), "--data", tmp_path / "more.csv")
    assert found["metrics"] == {"accuracy": 0.5}


def test_stored_numbers_go_in_as_they_are_and_pixels_get_a_warning(tmp_path, run):
    options = unit_range_model(tmp_path)
    assert run(*options, "--data", tmp_path / "train.h5")[0]["metrics"] == {"accuracy": 1}
    assert not run.err
    for name, level in (("0", 40), ("1", 220)):
        save_image(tmp_path / "new" / name / "a.png", np.full((4, 4, 3), level, np.uint8))
    run(*options, "--data", tmp_path / "new")
    assert "--scale" in run.err and 'answers "1" to every sample' in run.err
    assert run(*options, "--data", tmp_path / "new", "--scale=1/255")[0]["metrics"]["accuracy"] == 1


def test_a_model_without_names_is_matched_by_the_sources_own_numbers(tmp_path, run):
    options = colour_model(tmp_path)
    shutil.copytree(tmp_path / "set", tmp_path / "named")
    (tmp_path / "set/labels.txt").unlink()
    assert run(*options, "--data", tmp_path / "named")[0]["metrics"] == {"accuracy": 1}
    assert "labels.txt" in run(*options, "--data", tmp_path / "photos", status=1)[0]["error"]


def test_an_autoencoder_needs_no_labels(tmp_path, run):
    make_lmdb(tmp_path / "db", 5, (1, 2, 3))
    options = save_model(tmp_path, lmdb() + head(6, "EuclideanLoss", "data"), np.eye(6) / 2)
    assert run(*options, "--data", tmp_path / "db") == run(*options)


def test_the_saved_predictions_name_each_samples_own_file_or_row(tmp_path):
    for name, make in (("a", colour_model), ("b", price_model)):
        (tmp_path / name).mkdir()
        tables = evaluate(Model(*make(tmp_path / name)[1::2])).tables()
        rows = list(csv.DictReader(csv_text(tables["predictions"]()).splitlines()))
        for row in rows:
            if name == "a":
                assert row["sample"].startswith(row["label"]) and ".png in photos" in row["sample"]
            else:
                line = int(row["sample"].split()[1])
                original = (tmp_path / "b/houses.csv").read_text().splitlines()[line - 1]
                assert float(row["price"]) == pytest.approx(float(original.split(",")[2]))
        assert len(rows) == {"a": 5, "b": 6}[name]
