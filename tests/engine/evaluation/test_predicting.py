"""Tables, tensors and unknown preprocessing, through Model.predict and `netbrew predict`."""

import csv
import io
import json

import numpy as np
import pytest

from netbrew import Model, NetbrewError
from netbrew_app.cli import main
from tests.engine.data.helpers import build, layer_text, save_image
from tests.engine.evaluation.helpers import (
    colour_model,
    head,
    price_model,
    save_model,
    side_model,
    unit_range_model,
)


def rows_of(text, **dialect):
    return list(csv.DictReader(io.StringIO(text), **dialect))


def test_a_table_model_and_its_export_speak_in_the_tables_units(tmp_path):
    _, net, _, weights = price_model(tmp_path)
    assert main(["export", net, "--weights", weights, "--to=deploy", f"--out={tmp_path}/d"]) == 0
    exported = Model(tmp_path / "d/deploy.prototxt", tmp_path / "d/weights.caffemodel")
    for model in (Model(net, weights), exported):
        for row in ({"place": "Town", "area": 200, "note": "?"}, ["200", "town"], [200, 0, 1]):
            assert model.predict(row).top(1) == [("price", pytest.approx(1650))]
        for row, cause in [
            ({"area": 1}, 'no value for "place"'),
            ([1, "city"], '"farm" or "town"'),
            (["big", "farm"], 'area: "big" is not a number'),
        ]:
            with pytest.raises(NetbrewError, match=cause):
                model.predict(row)


def test_a_csv_comes_back_with_its_answers_and_its_own_marks(tmp_path, capsys):
    options = price_model(tmp_path)
    (tmp_path / "new.csv").write_text("id;place;area\n=a;farm;100,5\nb;town;\nc;town;-10\n")
    assert main(["predict", *options, str(tmp_path / "new.csv")]) == 1
    out, err = capsys.readouterr()
    first, lacking, last = rows_of(out, delimiter=";")
    assert float(first["predicted price"].replace(",", ".")) == pytest.approx(1301.5)
    assert (first["id"], last["area"], lacking["predicted price"]) == ("'=a", "-10", "")
    assert "new.csv:3" in err and '"area"' in lacking["error"]


@pytest.mark.parametrize("text", ["y,x\n0,100\n0,900\n", "100,0\n900,0\n", "X\tY\n100\t0\n900\t0"])
def test_columns_go_by_name_or_else_by_place(tmp_path, capsys, text):
    options = side_model(tmp_path)
    (tmp_path / "predictions.csv").write_text(text)
    assert main(["predict", *options, f"{tmp_path}/predictions.csv", f"--out={tmp_path}"]) == 0
    assert (tmp_path / "predictions.csv").read_text() == text
    written = (tmp_path / "predictions_2.csv").read_text().replace("\t", ",")
    assert [row["prediction"] for row in rows_of(written)] == ["west", "east"]


def test_a_tensor_goes_in_as_it_is_and_every_output_comes_out(tmp_path, capsys):
    text = layer_text("Input", "input_param { shape { dim: [1, 3, 2, 4] } }", ["data"])
    text += head(2).rpartition("layer")[0]
    text += 'layer { name: "map" type: "AbsVal" bottom: "data" top: "a/map" }'
    options = save_model(tmp_path, text, 1)
    np.save(tmp_path / "two.npy", np.arange(-24, 24).reshape(2, 3, 2, 4))
    assert main(["predict", *options, f"{tmp_path}/two.npy", "--json", f"--out={tmp_path}/o"]) == 0
    lines = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [each["outputs"]["fc"]["values"] for each in lines] == [[-300] * 2, [276] * 2]
    assert np.load(tmp_path / "o/two_1.a_map.npy").ravel().tolist() == list(range(24))
    np.save(tmp_path / "last.npy", np.zeros((2, 4, 3)))
    assert main(["predict", *options, f"{tmp_path}/last.npy"]) == 1
    assert "channels first" in capsys.readouterr().err


def test_the_scale_of_hdf5_pictures_is_never_assumed(tmp_path, capsys):
    options = unit_range_model(tmp_path)
    dark = save_image(tmp_path / "dark.png", np.full((4, 4, 3), 40, np.uint8))
    with pytest.raises(NetbrewError, match="does not say"):
        Model(*options[1::2]).predict(dark)
    assert main(["predict", *options, str(dark)]) == 0
    assert "from 0 to 1, as pixels times 1/255" in capsys.readouterr().err
    assert main(["predict", *options, "--scale=1/255", str(dark)]) == 0
    out, err = capsys.readouterr()
    assert "dark.png: 0 (1.0000)" in out and not err
    assert main(["export", *options[1:], "--to=deploy", f"--out={tmp_path}/d"]) == 0
    assert "left out" in capsys.readouterr().err
    assert not (tmp_path / "d/preprocessing.json").exists()


@pytest.mark.parametrize("command", ["predict", "test", "evaluate", "export"])
def test_each_command_reports_what_does_not_fit(tmp_path, capsys, command):
    options = colour_model(tmp_path)
    arguments = {
        "predict": [*options, str(tmp_path / "photos")],
        "test": [*options, "--iterations=1"],
        "evaluate": options,
        "export": [*options[1:], "--to=deploy", f"--out={tmp_path}/d"],
    }[command]
    text = (tmp_path / "net.prototxt").read_text()
    norm = 'layer { name: "norm" type: "BatchNorm" bottom: "fc" top: "normal" }'
    gain = 'layer { name: "gain" type: "Scale" bottom: "fc" top: "more" }'
    net = build(tmp_path, text + norm + gain)
    net.save(tmp_path / "w.caffemodel")
    (tmp_path / "net.prototxt").write_text(text + norm)
    (tmp_path / "set/labels.txt").write_text("a\nb\nc\nd\n")
    assert main([command, *arguments]) == 0
    err = capsys.readouterr().err
    assert all(part in err for part in ('"gain" are in the file', 'blob of "norm"', "4 names"))
    net.params["fc"][0].data = np.nan
    net.save(tmp_path / "w.caffemodel")
    net.close()
    assert main([command, *arguments]) == 1
    assert "NaN or infinity" in "".join(capsys.readouterr())
