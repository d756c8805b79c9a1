"""The inspector as people use it: in the whole window, on runs and on nets that stand still."""

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from netbrew.inspection.layer_key import LayerKey
from netbrew.model.model import Model
from netbrew.training.commands import Stride
from netbrew_app.inspector.export import save
from netbrew_app.inspector.input_dialog import InputDialog
from netbrew_app.shell.window import Mode
from netbrew_app.shell.workspace import LayerTop
from netbrew_app.training.controller import State
from tests.app.inspector.helpers import PATIENCE, choose, click, hover, load, look_at, press, settle
from tests.engine.inspection.helpers import LAYERS, NET, SOLVER, make_solver

DEPLOY = """
layer { name: "in" type: "Input" top: "x" input_param { shape { dim: 1 dim: 1 dim: 2 dim: 4 } } }
layer { name: "pool" type: "Pooling" bottom: "x" top: "y"
  pooling_param { kernel_size: 2 stride: 2 } }
layer { name: "prob" type: "Softmax" bottom: "y" top: "prob" softmax_param { axis: -1 } }
"""
EXPLOSIVE = """
layer { name: "data" type: "DummyData" top: "x" dummy_data_param {
  shape { dim: 4 dim: 8 } data_filler { type: "gaussian" } } }
layer { name: "ip" type: "InnerProduct" bottom: "x" top: "y" inner_product_param { num_output: 8 } }
layer { name: "loss" type: "EuclideanLoss" bottom: "y" bottom: "x" top: "loss" }
"""
TESTED = "test_iter: 1 test_interval: 1000 "


@pytest.fixture
def small(make_window):
    window = make_window()
    window.set_mode(Mode.INSPECT)
    load(window, NET, SOLVER + TESTED)
    return window


def wait_for(qtbot, window, state):
    qtbot.waitUntil(lambda: window.training.state is state, timeout=PATIENCE)


def finish(qtbot, window):
    with qtbot.waitSignal(window.training.ended, timeout=PATIENCE):
        window.training.train()
    wait_for(qtbot, window, State.IDLE)
    QApplication.processEvents()  # the last capture travels apart from the run's events
    return settle(qtbot, window)


def train_on(qtbot, window):
    window.workspace.solver.set_field(None, "max_iter", 10**8)
    window.training.train()
    wait_for(qtbot, window, State.RUNNING)


def halt(qtbot, window, go_on):
    """The run's event and its capture travel apart, so this waits for both."""
    session = window.inspector.session
    with qtbot.waitSignal(window.training.paused, timeout=PATIENCE) as paused:
        go_on()
    pause = paused.args[0]
    place = pause.iteration, pause.step if pause.layer else None
    qtbot.waitUntil(
        lambda: (
            bool(session.record) and (session.record.iteration, session.record.progress) == place
        ),
        timeout=PATIENCE,
    )
    return settle(qtbot, window)


def step(qtbot, window, name):
    return halt(qtbot, window, window.inspector.debugger.steps[Stride[name]].trigger)


def engine(window, read):
    return window.training.call(read).result(timeout=120)


def on_screen(panel, pane=0):
    return panel.view.panes[pane].view.picture.shown


def test_after_a_run_any_node_shows_the_engines_blobs(qtbot, small):
    finish(qtbot, small)
    panel = look_at(qtbot, small, "branch")
    panel.header.number.setValue(2)
    settle(qtbot, small)
    assert panel.header.caption.text() == "Iteration 5" and panel.header.label.text() == "label 1"
    assert np.array_equal(on_screen(panel), engine(small, lambda s: s.net.blobs["branch"].data[2]))
    press(panel.view.switches["blob"].buttons["Diff"])
    assert np.array_equal(on_screen(panel), engine(small, lambda s: s.net.blobs["branch"].diff[2]))
    choose(panel.view, "Weights")
    gradient = on_screen(panel)
    press(panel.view.switches["param"].buttons["Update"])
    assert np.array_equal(on_screen(panel), engine(small, lambda s: s.net.params["branch"][0].diff))
    assert not np.allclose(gradient, on_screen(panel))
    press(panel.view.switches["param"].buttons["Value"])
    look_at(qtbot, small, "relu")
    assert on_screen(panel).min() < 0
    assert np.array_equal(on_screen(panel, 1), np.maximum(on_screen(panel), 0))


def test_opening_the_panels_shows_no_stray_window(qtbot, make_window):
    window, shown = make_window(), []

    class Spy(QObject):
        def eventFilter(self, watched, event):
            if event.type() == QEvent.Type.Show and watched.isWindowType():
                shown.append(watched.objectName())
            return False

    spy = Spy()
    QApplication.instance().installEventFilter(spy)
    for key in ("structure", "health", "inspector"):
        window.show_panel(key)
    QApplication.instance().removeEventFilter(spy)
    assert shown == []


def test_the_panel_fits_the_narrowest_dock(qtbot, small):
    widths = [small.inspector.panel.minimumSizeHint().width()]
    for name in ("pool", "relu", "conv"):
        widths.append(look_at(qtbot, small, name).minimumSizeHint().width())
    choose(small.inspector.panel.view, "Weights")
    widths.append(settle(qtbot, small).minimumSizeHint().width())
    assert max(widths) <= 390


def test_a_wire_shows_its_blob_and_a_test_layer_its_phase(qtbot, small):
    panel = finish(qtbot, small)
    small.workspace.select(blob=LayerTop(0, 1))
    settle(qtbot, small)
    assert panel.view.chooser.currentText().startswith("Output label")
    look_at(qtbot, small, "accuracy")
    assert "TEST phase" in panel.header.caption.text() and 0 <= on_screen(panel) <= 1


def test_pictures_follow_a_run_and_hold_still_for_a_question(qtbot, small):
    panel, session = look_at(qtbot, small, "conv"), small.inspector.session
    train_on(qtbot, small)
    qtbot.waitUntil(
        lambda: bool(session.capture and session.capture.record.iteration), timeout=PATIENCE
    )
    assert panel.header.caption.text().endswith("live")
    qtbot.waitUntil(lambda: len(small.canvas.marks.thumbnails) >= 9, timeout=PATIENCE)
    click(panel.view.panes[0].mosaic, (0, 1, 2, 3))
    held = session.capture
    qtbot.waitUntil(lambda: session.record.iteration > held.record.iteration, timeout=PATIENCE)
    qtbot.waitUntil(panel.card.saliency.isVisible, timeout=PATIENCE)
    assert session.capture is held
    total = sum(term.value for term in panel.card.terms.terms)
    assert total == pytest.approx(held.layer.tops[0].data[0, 1, 2, 3], abs=1e-4)
    box = panel.header.image.outlines[0].box
    assert (box.rows, box.columns) == (range(2, 5), range(3, 6))
    press(panel.card.close_button)
    assert session.capture.record.iteration > held.record.iteration


def test_a_paused_run_shows_its_last_iteration(qtbot, small):
    look_at(qtbot, small, "conv")
    train_on(qtbot, small)
    qtbot.waitUntil(lambda: engine(small, lambda solver: solver.iter) > 20, timeout=PATIENCE)
    small.training.pause()
    wait_for(qtbot, small, State.PAUSED)
    last = engine(small, lambda solver: solver.iter - 1)
    qtbot.waitUntil(lambda: small.inspector.session.record.iteration == last, timeout=PATIENCE)
    panel = look_at(qtbot, small, "scores")
    assert np.array_equal(on_screen(panel), engine(small, lambda s: s.net.blobs["scores"].data[0]))


def test_a_pinned_sample_stays_while_its_activations_change(qtbot, small):
    panel, session = look_at(qtbot, small, "scores"), small.inspector.session
    image = session.capture.record.inputs["data"][0]
    press(panel.header.pin)
    settle(qtbot, small)
    before = on_screen(panel)
    finish(qtbot, small)
    assert np.array_equal(session.capture.record.inputs["data"], image[None])
    assert session.capture.record.iteration == 5 and not np.array_equal(on_screen(panel), before)


def test_two_views_side_by_side_come_from_one_pass(qtbot, small):
    look_at(qtbot, small, "branch")
    small.inspector.actions["pin view"].trigger()
    panel = look_at(qtbot, small, "scores")
    finish(qtbot, small)
    pinned = panel.pinned_view.panes[0].mosaic
    assert pinned.isVisible() and panel.view.layer.info.key.name == "scores"
    assert np.array_equal(
        pinned.picture.values, engine(small, lambda s: s.net.blobs["branch"].data)
    )
    press(panel.unpin_button)
    assert not pinned.isVisible()


def test_a_clicked_gradient_is_checked(qtbot, small):
    panel = look_at(qtbot, small, "scores")
    press(panel.view.switches["blob"].buttons["Diff"])
    click(panel.view.panes[0].bars, (0, 1))
    settle(qtbot, small)
    assert panel.card.heading.text().startswith("∂loss / ∂scores(0, 1) = −")
    assert panel.card.verdict.text() == "The two agree."


def test_a_run_that_was_stepped_paused_and_inspected_ends_with_the_same_bits(qtbot, small):
    alone = make_solver(settings=TESTED)
    alone.step(6)
    debugger, marks = small.inspector.debugger, small.canvas.marks
    for name in LAYERS[:5]:
        panel = step(qtbot, small, "FORWARD")
        assert panel.header.caption.text() == f"Iteration 0 · after {name} forward"
        assert panel.header.heading.text() == name
        assert marks.current is not None and not marks.is_backward
    look_at(qtbot, small, "scores")
    assert "not reached" in panel.view.panes[0].hint.label.text()
    step(qtbot, small, "BACKWARD")
    step(qtbot, small, "BACKWARD")
    assert "after scores backward" in panel.header.caption.text() and marks.is_backward
    assert panel.view.chooser.currentText().startswith("Input pool")  # the diff that it made
    click(panel.view.panes[0].mosaic, (0, 1, 2, 2))
    settle(qtbot, small)
    step(qtbot, small, "UPDATE")
    look_at(qtbot, small, "pool")
    debugger.break_action.trigger()
    assert len(marks.breakpoints) == 1
    for _ in range(4):
        halt(qtbot, small, small.training.train)
        assert "after pool" in panel.header.caption.text()
        click(panel.view.pooling.output, (0, 0, 1, 1))
        settle(qtbot, small)
        assert panel.card.answer is not None
    debugger.break_action.trigger()
    press(panel.header.pin)
    small.show_panel("health")
    small.show_panel("structure")
    finish(qtbot, small)

    def state(solver):
        blobs = [each.blob for each in solver.net.parameters] + list(solver.history)
        return solver.iter, b"".join(blob.data.tobytes() for blob in blobs)

    assert engine(small, state) == state(alone)


def test_the_debugger_halts_at_the_first_non_finite_value(qtbot, small):
    load(small, NET.replace('type: "ReLU"', 'type: "Log"'), SOLVER)
    small.inspector.debugger.non_finite_action.trigger()
    panel = halt(qtbot, small, small.training.train)
    assert panel.header.heading.text() == "relu"
    assert [pane.statistics.figures["non-finite"] == "0" for pane in panel.view.panes] == [
        True,
        False,
    ]


def test_after_divergence_the_failing_pass_and_its_culprit_are_shown(qtbot, small):
    load(small, EXPLOSIVE, SOLVER.replace("max_iter: 6", "max_iter: 999").replace("0.01", "5"))
    panel = finish(qtbot, small)
    assert not small.training.model.trained and small.workspace.selection.layer is not None
    layer = panel.view.layer
    assert f'"{layer.info.key.name}"' in small.banner.message
    assert all(np.isfinite(copy.data).all() for copy in (*layer.bottoms, *layer.params))


def test_typed_values_are_pushed_and_stepped_through_a_deploy_net(qtbot, small):
    load(small, DEPLOY)
    panel = look_at(qtbot, small, "pool")
    press(panel.header.own_input)
    dialog = small.findChild(InputDialog)
    dialog.text.setPlainText("1 2 3")
    press(dialog.push)
    assert dialog.isVisible() and "8 values" in dialog.message.text()
    dialog.text.setPlainText("1 2 3 4\n8 7 6 5")
    press(dialog.push)
    settle(qtbot, small)
    assert panel.view.pooling.output.picture.shown.tolist() == [[8, 6]]
    small.activateWindow()
    qtbot.waitUntil(small.isActiveWindow)
    for modifier in [Qt.KeyboardModifier.NoModifier] * 2 + [Qt.KeyboardModifier.ShiftModifier] * 2:
        qtbot.keyClick(small, Qt.Key.Key_F10, modifier)
        settle(qtbot, small)
    assert "after pool backward" in panel.header.caption.text() and not small.training.active
    assert np.flatnonzero(panel.view.pooling.input.picture.shown).tolist() == [4, 6]
    assert "gradients of prob(0, 0, 0, 0)" in panel.header.caption.text()


def test_a_given_input_gets_the_test_nets_answer(qtbot, small):
    image = np.random.default_rng(0).normal(size=(3, 9, 9)).astype(np.float32)
    finish(qtbot, small)
    small.inspector.show_input({"data": image}, "cat.png", ["ant", "bee", "cat"])
    panel = look_at(qtbot, small, "scores")
    assert panel.header.caption.text().startswith("cat.png")
    assert panel.view.panes[0].bars.names == ["ant", "bee", "cat"]

    def test_pass(solver):
        net = solver.test_nets[0]
        net.blobs["data"].data[...] = image
        net.executor.forward(1)
        return net.blobs["scores"].data[0].copy()

    np.testing.assert_allclose(on_screen(panel), engine(small, test_pass), rtol=1e-4, atol=1e-5)


def test_edits_show_until_there_is_a_run_and_then_on_request(qtbot, small):
    panel, session = look_at(qtbot, small, "scores"), small.inspector.session
    with small.workspace.edit("Widen"):
        small.workspace.net.set_field("scores", "inner_product_param.num_output", 7)
    qtbot.waitUntil(lambda: on_screen(panel).size == 7, timeout=PATIENCE)
    finish(qtbot, small)
    with small.workspace.edit("Rename"):
        small.workspace.net.set_field("scores", "name", "<b>new")
    look_at(qtbot, small, "<b>new")
    assert panel.hint.label.text() == 'The trained net has no layer "<b>new".'
    press(panel.hint.button)
    settle(qtbot, small)
    assert session.capture.layer.info.key == LayerKey("<b>new")


def test_a_snapshot_shows_its_own_weights_and_the_run_can_be_returned_to(qtbot, small, tmp_path):
    earlier = make_solver()
    earlier.step(2)
    earlier.net.save(tmp_path / "early.caffemodel")
    finish(qtbot, small)
    panel = look_at(qtbot, small, "scores")
    choose(panel.view, "Weights")
    small.training.set_model(
        Model(small.workspace.definition, tmp_path / "early.caffemodel", title="early")
    )
    settle(qtbot, small)
    assert panel.header.caption.text() == "early"
    assert np.array_equal(on_screen(panel), earlier.net.params["scores"][0].data)
    small.training.return_to_run()
    assert settle(qtbot, small).header.caption.text() == "Iteration 5"


def test_a_broken_net_shows_what_can_run_and_says_why_the_rest_cannot(qtbot, small):
    load(small, DEPLOY.replace('bottom: "y"', 'bottom: "nothing"'))
    assert look_at(qtbot, small, "pool").view.pooling.isVisible()
    hint = look_at(qtbot, small, "prob").hint
    assert hint.isVisible() and '"nothing"' in hint.label.text()


def test_python_layers_wait_for_permission(qtbot, small, tmp_path, monkeypatch):
    (tmp_path / "spy.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    python = """layer { name: "p" type: "Python" bottom: "y" top: "p"
      python_param { module: "spy" layer: "Spy" } }"""
    load(small, DEPLOY + python)
    assert look_at(qtbot, small, "pool").hint.button.text() == "Allow…"


def test_what_is_shown_can_be_saved(qtbot, small, tmp_path):
    panel = look_at(qtbot, small, "branch")
    for name in ("a.npy", "a.csv", "a.png"):
        save(small, panel.view, tmp_path / name)
        qtbot.waitUntil((tmp_path / name).exists, timeout=PATIENCE)
    assert np.array_equal(np.load(tmp_path / "a.npy")[0], on_screen(panel))
    assert QImage(str(tmp_path / "a.png")).width() > 400


def test_the_structure_opens_its_arrays(qtbot, small):
    finish(qtbot, small)
    small.show_panel("structure")
    panel = small.panel("structure")
    qtbot.waitUntil(lambda: panel.tree.topLevelItemCount() == 5, timeout=PATIENCE)
    item = panel.tree.invisibleRootItem()
    for name in ("net_", "layers_", "pool", "max_idx_"):
        children = map(item.child, range(item.childCount()))
        item = next(c for c in children if name in (c.text(0), c.text(1).partition(" ")[0]))
        item.setExpanded(True)
    panel.tree.setCurrentItem(item)
    qtbot.waitUntil(lambda: panel.pane.shown.values is not None, timeout=PATIENCE)
    mask = engine(small, lambda solver: solver.net.layer_dict["pool"].mask)
    hover(panel.pane.mosaic, (0, 1, 2, 3))
    assert panel.read_out.text().endswith(f"= {mask[0, 1, 2, 3]}")


def test_a_queued_run_inherits_no_readings(qtbot, small):
    first = small.training.gate.editor_job()
    load(small, NET.replace("num_output: 4", "num_output: 5"), SOLVER.replace("iter: 6", "iter: 3"))
    with qtbot.waitSignals([small.training.ended] * 2, timeout=PATIENCE):
        for job in (first, small.training.gate.editor_job()):
            small.training.start(job)
    record = small.inspector.health.record
    qtbot.waitUntil(
        lambda: [each.iteration for each in record.readings] == [0, 1, 2], timeout=PATIENCE
    )


def test_the_health_view_names_a_planted_fault_and_colours_the_graph(qtbot, small):
    dying = NET.replace("bias_term: true", "bias_term: true bias_filler { value: -50 }")
    load(small, dying, SOLVER.replace("max_iter: 6", "max_iter: 20"))
    finish(qtbot, small)
    small.show_panel("health")
    panel = small.panel("health")
    assert panel.verdict.text().startswith("ReLUs are dead. 4 of relu's 4 channels")
    press(panel.measures.buttons["Dead"])
    panel.colour_box.setChecked(True)
    assert [text for _, text in small.canvas.marks.tints.values()] == ["100%"]
    assert panel.curves[0].yData.tolist() == [1] * len(small.inspector.health.record.readings)
    panel.colour_box.setChecked(False)
    assert not small.canvas.marks.tints


def test_a_step_is_not_taken_from_the_picture_of_the_net_before(qtbot, small):
    load(small, DEPLOY)
    look_at(qtbot, small, "pool")
    with small.workspace.edit("Shorten"):
        small.workspace.net.text = DEPLOY.partition('layer { name: "pool"')[0]
    small.inspector.debugger.step(Stride.BACKWARD)
    assert small.inspector.session.progress is None


def test_a_run_stopped_before_its_first_iteration_leaves_the_edited_net(qtbot, small):
    panel = look_at(qtbot, small, "conv")
    with qtbot.waitSignal(small.training.ended, timeout=PATIENCE):
        small.training.train()
        small.training.stop()
    qtbot.waitUntil(panel.view.isVisible, timeout=PATIENCE)
    assert not panel.hint.isVisible()
