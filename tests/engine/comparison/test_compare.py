import json

import numpy as np
import pytest

from netbrew.comparison.blobs import compare_models, compare_with_dumps
from netbrew.comparison.dumps import Quantization
from netbrew.data.preprocessing import Preprocessing
from netbrew.export.exporting import Request, export
from netbrew.surgery import undo_in_place
from tests.engine.labelled_pictures import drawn, save
from tests.engine.small_models import CNN, saved_model
from tests.situations import netbrew_says

STEPS = Preprocessing((3, 14, 14), mean_values=(90, 110, 130), scale=0.02)


@pytest.fixture
def model(tmp_path):
    save(tmp_path / "a.png", drawn(1, (14, 14))[0].picture)
    return saved_model(tmp_path / "ours", preprocessing=STEPS)


def dumps_of(model, folder):
    export(Request(model, "deploy", folder / "out", tensors=True, sample=folder / "a.png"))
    return folder / "out/reference"


def spoil(params):
    params["stage/conv2"][0].data[1] *= 1.5


def swap(params):
    params["conv1"][0].data[...] = params["conv1"][0].data[:, ::-1]


def last(values):
    return np.moveaxis(values, 1, -1)


WRITERS = {
    "npy": lambda path, values: np.save(path.with_suffix(".npy"), values[0]),
    "last": lambda path, values: np.save(path.with_suffix(".npy"), last(values)),
    "raw": lambda path, values: last(values).tofile(path.with_suffix(".bin")),
    "half": lambda path, values: values.astype(np.float16).tofile(path.with_suffix(".raw")),
    "text": lambda path, values: np.savetxt(path.with_suffix(".txt"), values.ravel(), "%.4f"),
    "csv": lambda path, values: np.savetxt(
        path.with_suffix(".csv"), last(values).reshape(-1, values.shape[1]), delimiter=","
    ),
    "commas": lambda path, values: path.with_suffix(".txt").write_text(
        "\r\n".join(f"{v:.6f}".replace(".", ",") for v in values.ravel()), "utf-16"
    ),
    "bytes": lambda path, values: (
        (last(values) / 0.1 + 100).round().astype(np.uint8).tofile(path.with_suffix(".bin"))
    ),
}


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize(("change", "first"), [(None, None), ("spoil", "stage/conv2")])
def test_a_wrong_layer_is_found_in_any_form(model, tmp_path, form, change, first):
    def worse(params):
        params["stage/conv2"][0].data[...] *= -1

    theirs = saved_model(tmp_path / "theirs", change=change and worse, preprocessing=STEPS)
    (folder := tmp_path / "dumps").mkdir()
    for file in dumps_of(theirs, tmp_path).iterdir():
        WRITERS[form](folder / file.stem, np.load(file))
    result = compare_with_dumps(model, tmp_path / "a.png", folder, Quantization(0.1, 100))
    assert (result.first_difference and result.first_difference.blob) == first
    assert (len(result.blobs), result.cause) == (7, "")


@pytest.mark.parametrize(
    ("theirs", "first", "words"),
    [
        ({"change": spoil}, "stage/conv2", "None of the usual"),
        ({"change": swap}, "conv1", "swapped channels"),
        ({"preprocessing": Preprocessing((3, 14, 14), scale=0.02)}, "data", "missing mean on"),
        (
            {"preprocessing": Preprocessing((3, 14, 14), mean_values=(90, 110, 130))},
            "data",
            "missing scale",
        ),
        ({"text": CNN.replace("stride: 2", "stride: 2 round_mode: FLOOR")}, "pool1", "rounds"),
    ],
)
def test_the_usual_causes_are_named(model, tmp_path, theirs, first, words):
    other = saved_model(tmp_path / "theirs", **{"preprocessing": STEPS, **theirs})
    for result in (
        compare_models(model, tmp_path / "a.png", other),
        compare_with_dumps(model, tmp_path / "a.png", dumps_of(other, tmp_path)),
    ):
        assert result.first_difference.blob == first
        assert words in result.verdict()


def test_layers_in_place_or_not_make_no_difference(model, tmp_path):
    apart = undo_in_place(model).model
    assert compare_models(model, tmp_path / "a.png", apart).first_difference is None
    assert compare_models(apart, tmp_path / "a.png", model).first_difference is None
    assert (
        compare_with_dumps(model, tmp_path / "a.png", dumps_of(apart, tmp_path)).first_difference
        is None
    )


def test_the_command_says_it_in_json(model, tmp_path):
    other, reference = saved_model(tmp_path / "theirs", change=spoil), dumps_of(model, tmp_path)
    own = "--model", model.net.path, "--weights", model.file, "--input", reference / "data.npy"
    status, said = netbrew_says("compare", *own, "--dumps", reference, "--json")
    assert (status, json.loads(said)["first_difference"]) == (0, None)
    status, said = netbrew_says("compare", *own, "--with", other.net.path, other.file, "--json")
    assert (status, json.loads(said)["first_difference"]) == (1, "stage/conv2")
