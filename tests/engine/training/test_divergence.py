from pathlib import Path

import h5py
import numpy as np
import pytest

from netbrew.training.commands import Call, Resume, SetBreakpoints
from netbrew.training.events import Iterated, Noted, Outcome, Paused, Started
from tests.engine.training.helpers import NET, after, only, train, write_project

RELU = 'layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" }'
REGRESSION = """
layer { name: "table" type: "HDF5Data" top: "x" top: "y"
  hdf5_data_param { source: "table.txt" batch_size: 2 } }
layer { name: "hidden" type: "InnerProduct" bottom: "x" top: "hidden"
  inner_product_param { num_output: 4 weight_filler { type: "xavier" } } }
layer { name: "relu" type: "ReLU" bottom: "hidden" top: "hidden" }
layer { name: "guess" type: "InnerProduct" bottom: "hidden" top: "guess"
  inner_product_param { num_output: 1 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "EuclideanLoss" bottom: "guess" bottom: "y" top: "loss" }
"""


def regression(solver, spoil=lambda x, y: None, **changes):
    x = np.random.default_rng(0).random((80, 3), np.float32)
    y = x.sum(1, keepdims=True)
    spoil(x, y)
    with h5py.File(solver.parent / "table.h5", "w") as file:
        file["x"], file["y"] = x, y
    (solver.parent / "table.txt").write_text("table.h5\n")
    return write_project(solver.parent, REGRESSION, test_iter=None, test_interval=None, **changes)


def verdict(seen):
    assert seen[-1].outcome is Outcome.DIVERGED
    assert not list(Path().glob("*.caffemodel"))
    return seen[-1].problems[0]


def test_too_high_a_rate(solver):
    seen, weights = train(regression(solver, base_lr=1e6))
    assert np.isfinite(np.frombuffer(weights, np.float32)).all()  # those of the pass that failed
    problem = verdict(seen)
    assert f"iteration {len(only(Iterated, seen))}" in problem.message
    assert "base_lr" in problem.message and "unscaled" not in problem.message


def test_bad_data_is_blamed_even_if_a_relu_hides_it(solver):
    seen, _ = train(regression(solver, lambda x, y: x[15].fill(np.nan)))
    problem = verdict(seen)
    assert problem.layer == "table"
    assert "iteration 7" in problem.message and "data itself" in problem.message


@pytest.mark.parametrize("top", ["conv", "logged"])
def test_the_logarithm_of_a_negative_number(solver, top):
    log = f'layer {{ name: "log" type: "Log" bottom: "conv" top: "{top}" }}'
    head, tail = NET.split(RELU)
    seen, _ = train(write_project(solver.parent, head + log + tail.replace('"conv"', f'"{top}"')))
    problem = verdict(seen)
    assert problem.layer == "log"
    assert "iteration 0" in problem.message and "logarithm" in problem.message
    assert "base_lr" not in problem.message


@pytest.mark.parametrize("max_iter", [40, 8])
def test_a_loss_stuck_at_its_cap(solver, max_iter):
    def overconfident(solver):
        solver.net.params["scores"][1].data[3] = 1e6  # a class that no sample has

    net = NET.replace("num_output: 3", "num_output: 4")
    write_project(solver.parent, net, max_iter=max_iter, snapshot=6)
    problem = verdict(train(solver, after(2, Call(overconfident)))[0])
    assert problem.layer == "loss"
    assert "87.3365" in problem.message and "iteration 3 on" in problem.message


def test_a_spike_only_warns(solver):
    seen, _ = train(regression(solver, lambda x, y: y[50].fill(60), base_lr=0.001))
    assert seen[-1].outcome is Outcome.FINISHED
    (spike,) = (note.problem for note in only(Noted, seen) if "jumped" in note.problem.message)
    assert "iteration 25" in spike.message


def test_the_non_finite_breakpoint_halts_at_the_layer(solver):
    def react(event):
        if isinstance(event, Started):
            return [SetBreakpoints(non_finite=True)]
        return [Resume()] * isinstance(event, Paused)

    seen, _ = train(regression(solver, lambda x, y: x[15].fill(np.inf)), react)
    (pause,) = only(Paused, seen)
    assert (pause.iteration, pause.layer) == (7, "table")
    assert verdict(seen).layer == "table"


def test_most_samples_at_the_cap_warn_and_then_stop(solver):
    def certain_of_one_class(solver):
        solver.net.params["scores"][1].data[0] = 1e6

    net = NET.replace("batch_size: 5", "batch_size: 18")
    seen, _ = train(
        write_project(solver.parent, net, max_iter=200, base_lr=1e-6),
        after(2, Call(certain_of_one_class)),
    )
    assert any("stuck" in note.problem.message for note in only(Noted, seen))
    assert "iteration 3 on, most samples" in verdict(seen).message
    assert len(only(Iterated, seen)) == 102
