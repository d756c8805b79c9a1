"""Each mistake in README.md gets the response that its table asks for."""

import json
import re
import shutil
from pathlib import Path

import pytest

from netbrew_app.cli import main

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expect.json").read_text())
# What the table asks for beyond the words in expect.json.
ALSO = {
    "pool_rounds_up": ["round"],
    "loss_87": ["diverged", "iteration", "scale", "255|values up to"],
    "labels_from_one": ["0 to 6", "train.txt", "start at 0|from 0"],
    "sorted_list": ["sorted", "shuffle: true"],
    "no_filler": ["zero"],
    "inplace_overwrite": ["squash"],
    "mean_size": ["mean.binaryproto", "mean_value"],
    "finetune_new_classes": ["17×16", "3×16", "rename"],
    "curly_quotes": ["curly", "straight"],
}


@pytest.fixture
def attempt(tmp_path, monkeypatch, capsys):
    def attempt(name, *more):
        if not (tmp_path / name).exists():
            shutil.copytree(HERE / name, tmp_path / name)
        monkeypatch.chdir(tmp_path / name)
        case = EXPECTED[name]
        option = ["--solver"] if case["command"] == "train" else []
        status = main([case["command"], *option, case["file"], *more])
        # Without the log's prefix and the folder, whose digits and words would match by chance.
        text = re.sub(r"(?m)^[IW]\d{4} .*?\] ", "", "".join(capsys.readouterr()))
        return status, text.replace(str(tmp_path / name), "").lower()

    return attempt


@pytest.mark.parametrize("name", EXPECTED)
def test_gets_its_response(attempt, name):
    status, text = attempt(name)
    assert status == EXPECTED[name]["exit"], text
    for pattern in EXPECTED[name]["mentions"] + ALSO.get(name, []):
        assert re.search(pattern, text), text


def test_a_harmless_in_place_layer_is_accepted(attempt):
    assert '"thin_pool"' not in attempt("inplace_overwrite")[1]


def test_a_diverged_run_is_not_called_done(attempt):
    assert "optimization done" not in attempt("loss_87")[1]


def test_a_list_with_spaces_trains(attempt):
    losses = re.findall(r"iteration 60, loss = (\S+)", attempt("list_spaces")[1])
    assert float(losses[0]) < 0.05


def test_a_resumed_run_ends_like_an_unbroken_one(attempt):
    attempt("resume")
    unbroken = Path("run_iter_20.caffemodel").read_bytes()
    Path("run_iter_20.caffemodel").unlink()
    assert attempt("resume", "--snapshot", "run_iter_10.solverstate")[0] == 0
    assert Path("run_iter_20.caffemodel").read_bytes() == unbroken
