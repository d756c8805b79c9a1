import math

import pytest

from netbrew.analysis.learning_rate import learning_rate
from netbrew.analysis.solver import analyse_solver, check_solver
from netbrew.prototxt.reading import parse_net, parse_solver, read_solver
from tests.engine.nets import CLASSIFIER, LOSS, dense, layer


def dummy(width, rule=""):
    shapes = f"dummy_data_param {{ shape {{ dim: [4, {width}] }} shape {{ dim: 4 }} }}"
    return layer("data", "DummyData", "", "x label", f"{shapes} {rule}")


def normalized(global_stats):
    return layer(
        "bn", "BatchNorm", "x", "x", f"batch_norm_param {{ use_global_stats: {global_stats} }}"
    )


BODY = dense("scores", "x", 3) + LOSS
NET = dummy(3) + BODY
SOUND = {"base_lr": "0.01", "lr_policy": '"fixed"', "max_iter": "1000"}


def check(net=NET, **fields):
    text = "".join(f"{k}: {v}\n" for k, v in (SOUND | fields).items() if v is not None)
    return check_solver(parse_solver(text), parse_net(net))


def test_a_sound_solver_has_no_problems():
    assert check() == []
    assert check(lr_policy='"step"', gamma=0.1, stepsize=400, test_iter=2, test_interval=50) == []


@pytest.mark.parametrize(
    ("fields", "severity", "field"),
    [
        ({"lr_policy": None}, "error", "lr_policy"),
        ({"lr_policy": '"stpe"'}, "error", "lr_policy"),
        ({"lr_policy": '"step"', "gamma": 0.1}, "error", "stepsize"),
        ({"lr_policy": '"step"', "stepsize": 100}, "warning", "gamma"),
        ({"lr_policy": '"step"', "stepsize": 10, "gamma": 0.1}, "warning", "stepsize"),
        ({"lr_policy": '"exp"', "gamma": 2}, "warning", "gamma"),
        ({"lr_policy": '"multistep"', "gamma": 0.1, "stepvalue": [9, 3]}, "warning", "stepvalue"),
        ({"type": '"adam"'}, "error", "type"),
        ({"type": '"Adam"', "base_lr": 0.1}, "warning", "base_lr"),
        ({"type": '"Adam"', "momentum": 1}, "error", "momentum"),
        ({"type": '"AdaGrad"', "momentum": 0.9}, "error", "momentum"),
        ({"momentum": 9}, "warning", "momentum"),
        ({"base_lr": None}, "warning", "base_lr"),
        ({"base_lr": -1}, "error", "base_lr"),
        ({"base_lr": "nan"}, "error", "base_lr"),
        ({"iter_size": 0}, "error", "iter_size"),
        ({"max_iter": None}, "warning", "max_iter"),
        ({"test_iter": 5}, "error", "test_interval"),
        ({"clip_gradients": 0}, "warning", "clip_gradients"),
        ({"type": '"RMSProp"', "delta": 0}, "warning", "delta"),
        ({"type": '"AdaDelta"', "momentum": 0.95}, "warning", "base_lr"),
        ({"test_interval": 5}, "note", "test_interval"),
        ({"gamma": 0.1, "stepsize": 100}, "note", "lr_policy"),
        ({"solver_mode": "GPU"}, "note", "solver_mode"),
    ],
)
def test_setting_is_questioned(fields, severity, field):
    assert [(each.severity, each.field) for each in check(**fields)] == [(severity, field)]


@pytest.mark.parametrize(
    ("net", "words"),
    [
        (dummy(3) + dense("scores", "x", 3), "no loss"),
        (NET + dense("idle", "x", 2), "No loss depends on this layer"),
        (CLASSIFIER, "holds zeros"),
        (NET.replace('top: "loss"', 'top: "loss" loss_weight: 0'), "loss_weight is 0"),
        (NET.replace('top: "loss"', 'top: "loss" propagate_down: [false, false]'), "no layer can"),
        (
            dummy(3)
            + dense("scores", "x", 3)
            + layer("best", "ArgMax", "scores")
            + layer("loss", "EuclideanLoss", "best label"),
            "ArgMax has no gradient",
        ),
        (NET + dense("renamed", "x", 2, "include { phase: TEST }"), "never trained"),
        (dummy(3) + normalized("true") + BODY, "true in training"),
        (dummy(3) + normalized("false") + BODY, "false in testing"),
        (
            dummy(3, "include { phase: TRAIN }") + dummy(5, "include { phase: TEST }") + BODY,
            "in training but",
        ),
    ],
)
def test_net_is_questioned(net, words):
    (problem,) = check(net, test_iter=1, test_interval=10)
    assert words in problem.message


def test_frozen_statistics_are_expected_in_fine_tuning():
    assert check(dummy(3) + normalized("true") + BODY, weights='"trained.caffemodel"') == []


def test_each_test_iter_gets_a_net_in_its_own_state():
    staged = NET + dense("extra", "x", 2, 'include { stage: "b" }')
    text = 'test_iter: [1, 1] test_interval: 5 test_state { stage: "a" } test_state { stage: "b" }'
    nets = analyse_solver(parse_solver(text), parse_net(staged)).nets
    assert ["extra" in net.shapes for net in nets] == [False, False, True]


def test_a_net_beside_the_solver_is_suggested_and_never_assumed(tmp_path):
    (tmp_path / "net.prototxt").write_text(NET)
    (tmp_path / "solver.prototxt").write_text('net: "examples/net.prototxt"')
    found = check_solver(read_solver(tmp_path / "solver.prototxt"))
    (missing,) = (each for each in found if each.field == "net")
    assert (missing.line, missing.fix.changes[0].value) == (1, "net.prototxt")


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        ('lr_policy: "step" gamma: 0.5 stepsize: 4', 0.25),
        ('lr_policy: "multistep" gamma: 0.5 stepvalue: [2, 10, 11]', 0.25),
        ('lr_policy: "inv" gamma: 0.5 power: 2', 1 / 36),
        ('lr_policy: "poly" power: 0.5 max_iter: 5', 0),
        ('lr_policy: "sigmoid" gamma: -1000 stepsize: 20', 1),
        ('lr_policy: "exp" gamma: 1e38', math.inf),
    ],
)
def test_rate_at_iteration_ten(text, rate):
    assert learning_rate(parse_solver(f"base_lr: 1 {text}").param, 10) == pytest.approx(rate)
