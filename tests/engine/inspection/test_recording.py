import numpy as np
import pytest

from netbrew.inspection.capture import Request
from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.recording import CaptureWatcher, Throttle
from netbrew.solver.solver import Stage, Step
from tests.engine.inspection.helpers import LAYERS, NET, captured, make_solver, watch


def record(layer, solver=None, iterations=3):
    solver, captures = solver or make_solver(), []
    watcher = CaptureWatcher(captures.append)
    watcher.request = Request(LayerKey(layer))
    for _ in range(iterations):
        watch(solver, watcher)
    watcher.on_rest(solver)
    return solver, captures[-1]


def assert_same(one, other):
    for side in ("bottom", "top", "param"):
        for a, b in zip(one.side(side), other.side(side), strict=True):
            for part in ("data", "diff", "update"):
                np.testing.assert_array_equal(getattr(a, part), getattr(b, part), f"{side} {part}")
    np.testing.assert_array_equal(one.mask, other.mask)


def test_a_capture_is_a_copy_of_the_engines_blobs():
    solver, capture = record("scores")
    top, live = capture.layer.tops[0], solver.net.blobs["scores"]
    assert capture.record.iteration == 2
    assert np.array_equal(top.data, live.data) and np.array_equal(top.diff, live.diff)
    assert not np.shares_memory(top.data, live.data)


def test_an_in_place_layer_has_a_before_and_an_after():
    layer = record("relu")[1].layer
    before, after = layer.bottoms[0], layer.tops[0]
    assert layer.in_place and (before.data < 0).any()
    assert np.array_equal(after.data, np.maximum(before.data, 0))
    assert np.array_equal(before.diff, after.diff * (before.data > 0))
    assert after.diff[before.data < 0].any()


def test_the_gradient_and_the_update_are_apart():
    solver, capture = record("scores", iterations=1)
    layer = capture.layer
    weights = layer.params[0]
    expected = layer.tops[0].diff.T @ layer.bottoms[0].data.reshape(4, -1)
    np.testing.assert_allclose(weights.diff, expected, atol=1e-5)
    np.testing.assert_allclose(weights.update, 0.01 * (expected + 0.001 * weights.data), atol=1e-7)
    np.testing.assert_allclose(
        solver.net.params["scores"][0].data, weights.data - weights.update, atol=1e-7
    )


@pytest.mark.parametrize("settings", ["", "iter_size: 2"])
@pytest.mark.parametrize("layer", LAYERS)
def test_a_replay_gives_the_bits_of_a_layer_that_nobody_watched(layer, settings):
    watched = record(layer, make_solver(settings=settings))[1]
    unwatched = record("loss", make_solver(settings=settings))[1]
    assert_same(captured(unwatched.record, layer).layer, watched.layer)


def test_shared_weights_show_their_whole_gradient():
    twin = """layer { name: "twin" type: "InnerProduct" bottom: "pool" top: "twin" loss_weight: 1
      param { name: "w" } inner_product_param { num_output: 3 } }"""
    net = NET.replace('top: "scores"\n', 'top: "scores" param { name: "w" }\n') + twin
    first, second = (record(name, make_solver(net))[1].layer for name in ("scores", "twin"))
    assert np.array_equal(first.params[0].diff, second.params[0].diff)


def test_in_mid_iteration_nothing_stale_is_shown():
    solver, captures = make_solver(), []
    watcher = CaptureWatcher(captures.append)
    watcher.request = Request(LayerKey("relu"))
    watch(solver, watcher)
    stop = Step(Stage.FORWARD, solver.net.layers.index(solver.net.layer_dict["relu"]), True)
    for step in solver.walk():
        watcher.on_step(solver, step)
        if step == stop:
            break
    watcher.on_rest(solver)
    capture = captures[-1]
    assert capture.layer.tops[0].data is not None and capture.layer.tops[0].diff is None
    assert_same(captured(capture.record, "relu").layer, capture.layer)
    later = captured(capture.record, "scores").layer
    assert later.tops[0].data is None and later.params[0].update is None


def test_a_pass_that_nobody_watched_shows_only_what_it_left():
    solver, captures = make_solver(), []
    watcher = CaptureWatcher(captures.append)
    watch(solver, watcher)
    solver.step(3)
    watcher.on_rest(solver)
    assert captures[-1].is_unrecorded and captures[-1].record.iteration == 3
    for name in LAYERS:
        left, true = captures[-1].layers[LayerKey(name)], record(name, iterations=4)[1].layer
        for side in ("bottom", "top", "param"):
            for copy, expected in zip(left.side(side), true.side(side), strict=True):
                assert copy.data is None or np.array_equal(copy.data, expected.data), (name, side)
    assert captures[-1].layers[LayerKey("relu")].tops[0].data is not None


def test_a_gradient_that_training_skips_is_absent_rather_than_zero():
    layer = record("conv")[1].layer
    assert layer.bottoms[0].diff is None and not layer.bottoms[0].gets_diff


def test_costly_captures_come_more_seldom(monkeypatch):
    now = [100.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    throttle = Throttle(0.3, share=0.1)
    throttle.spent(0.001)
    now[0] += 0.4
    assert throttle.due
    throttle.spent(0.2)
    now[0] += 1.9
    assert not throttle.due
    now[0] += 0.2
    assert throttle.due
