"""How long a net trains, and the solver that says so.

The length follows from the net's arithmetic and not from a clock, so that the same data gives the
same project on every computer.
"""

from __future__ import annotations

import math

import numpy as np

from netbrew.analysis.report import NetAnalysis
from netbrew.data.dataset import DataSet
from netbrew.starters.base import Feed, Schedule
from netbrew.starters.text import Fields, Word, comment, field_lines
from netbrew.util.wording import plural

BUDGET = 3e12  # multiply-adds: one or two minutes on two slow cores
# What moving a value through a layer, updating a weight and starting an iteration cost in those.
_PER_VALUE, _PER_WEIGHT, _PER_ITERATION = 12, 40, 2e7
_TESTS = 20
_TESTS_SHARE = 0.25  # of the work of training, at most


def schedule_for(
    net: NetAnalysis,
    dataset: DataSet,
    feed: Feed,
    *,
    rate: float,
    decay: float,
    epochs: float,
    fewest: int,
    regularization: str = "L2",
    budget: float = BUDGET,
) -> Schedule:
    """So many `epochs` but at least `fewest` iterations, as far as the budget pays for them."""
    forward, whole = _work(net)
    wanted = max(epochs * dataset.train.count / feed.batch_size, fewest)
    iterations = max(min(wanted, budget / whole), 60)
    test_batches = math.ceil((dataset.test or dataset.train).count / feed.test_batch_size)
    one_test = test_batches * (
        forward * feed.test_batch_size / feed.batch_size + _PER_ITERATION / 4
    )
    tests = int(np.clip(_TESTS_SHARE * iterations * whole / one_test, 1, _TESTS))
    interval = _rounded(iterations / tests)
    tests = max(round(iterations / interval), 1)
    return Schedule(rate, interval * tests, interval, test_batches, decay, regularization)


def _work(net: NetAnalysis) -> tuple[float, float]:
    """Of a forward pass, and of a whole iteration."""
    forward, whole, learning = 0.0, _PER_ITERATION, False
    for report in net.layers:
        values = sum(math.prod(shape or ()) for shape in report.top_shapes)
        own = report.multiply_adds + _PER_VALUE * values
        learns = bool(report.learnables) and not report.is_frozen
        learning |= learns
        forward += own
        whole += (3 if learning else 1) * own + (_PER_WEIGHT * report.param_count if learns else 0)
    return forward, whole


def _rounded(number: float) -> int:
    """To a figure that a person would write."""
    unit = 5 * 10 ** max(math.floor(math.log10(number / 2)) - 1, 0) if number >= 10 else 1
    return int(max(round(number / unit), 1) * unit)


def solver_parts(schedule: Schedule) -> dict[str, Fields]:
    """The fields that a schedule sets, in groups under their comments."""
    scoring = {"eval_type": "detection", "ap_version": schedule.ap_version}
    return {
        "Each iteration learns from one batch.": {"max_iter": schedule.iterations},
        "Adam gives each weight a step of its own size, so one rate suits most data.": {
            "type": "Adam",
            "base_lr": schedule.rate,
            "momentum": 0.9,
            "momentum2": 0.99,
        },
        "The rate falls in a straight line to 0 at max_iter, so that the net settles.": {
            "lr_policy": "poly",
            "power": 1,
        },
        "Pulls the weights towards 0, against learning the samples by heart.": {
            "weight_decay": schedule.decay,
            "regularization_type": schedule.regularization,
        },
        "A test reads test_iter batches, which is each test sample once.": {
            "test_iter": [schedule.test_batches],
            "test_interval": schedule.test_interval,
            "test_initialization": False,
            **(scoring if schedule.ap_version else {}),
        },
    }


def solver_text(schedule: Schedule, weights: str | None = None) -> str:
    parts: dict[str, Fields] = {}
    if weights:
        about = "The weights to start from. Caffe 1.0 takes them with --weights, without this line."
        parts[about] = {"weights": weights}
    parts |= solver_parts(schedule)
    parts["The log, the name of the saved weights, and the seed that makes a run repeat."] = {
        "display": schedule.test_interval,
        "snapshot_prefix": "trained",
        "random_seed": 1,
        "solver_mode": Word("CPU"),
    }
    groups = ("\n".join([*comment(about), *field_lines(each)]) for about, each in parts.items())
    return "\n\n".join(groups) + "\n"


def describe_schedule(schedule: Schedule, dataset: DataSet, feed: Feed) -> str:
    epochs = schedule.iterations * feed.batch_size / dataset.train.count
    passes = plural(round(epochs), "epoch") if epochs >= 1 else f"{epochs:.0%} of an epoch"
    return (
        f"{schedule.iterations:,} batches of {feed.batch_size} ({passes}) with Adam at "
        f"{schedule.rate:g}, and a test after every {schedule.test_interval:,}."
    )
