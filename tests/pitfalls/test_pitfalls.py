"""Each mistake in README.md gets the response that its table asks for."""

import re
from pathlib import Path

import pytest

from tests.situations import Situations

PITFALLS = Situations(Path(__file__).parent)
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
def attempt(tmp_path):
    return lambda name, *more: PITFALLS.attempt(name, tmp_path, *more)


@pytest.mark.parametrize("name", PITFALLS.expected)
def test_gets_its_response(tmp_path, name):
    PITFALLS.verify(name, tmp_path, ALSO.get(name, ()))


def test_a_harmless_in_place_layer_is_accepted(attempt):
    assert '"thin_pool"' not in attempt("inplace_overwrite")[1]


def test_a_diverged_run_is_not_called_done(attempt):
    assert "optimization done" not in attempt("loss_87")[1]


def test_a_list_with_spaces_trains(attempt):
    losses = re.findall(r"iteration 60, loss = (\S+)", attempt("list_spaces")[1])
    assert float(losses[0]) < 0.05


def test_a_resumed_run_ends_like_an_unbroken_one(attempt, tmp_path):
    attempt("resume")
    weights = tmp_path / "resume" / "run_iter_20.caffemodel"
    unbroken = weights.read_bytes()
    weights.unlink()
    assert attempt("resume", "--snapshot", "run_iter_10.solverstate")[0] == 0
    assert weights.read_bytes() == unbroken
