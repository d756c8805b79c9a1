import pytest

from netbrew_app.training.controller import State


def edit(bench, document, layer, field, value):
    with bench.workspace.edit("Edit"):
        document.set_field(layer, field, value)
    return bench.window.banner


def test_a_new_base_lr_is_offered_to_a_paused_run_and_keeps_the_schedule(make_bench):
    bench = make_bench().open(stepsize=2, max_iter=5)
    bench.step(3)
    banner = edit(bench, bench.workspace.solver, None, "base_lr", 0.004)
    assert "applies to the next run" in banner.message
    banner.buttons["Apply Now"].click()
    rates = bench.train().curves["train", "learning_rate"]
    assert list(rates.iterations) == [0, 2, 3, 4]
    assert list(rates.values) == pytest.approx([0.02, 0.01, 0.002, 0.001])
    assert not banner.message


def test_another_edit_goes_on_in_a_branch(bench):
    bench.step(3)
    first = bench.training.folder
    edit(bench, bench.workspace.solver, None, "momentum", 0.5).buttons["Apply Now"].click()
    bench.until(lambda: bench.training.folder not in (first, None))
    second = bench.finish().folder
    assert (first.record.status, second.record.origin) == ("stopped", f"{first.name} at 3")
    assert second.plan().solver.param.momentum == 0.5 and second.record.iteration == 40


def test_an_edit_that_changes_the_weights_shapes_waits_for_the_next_run(bench):
    bench.step(1)
    banner = edit(bench, bench.workspace.net, "conv", "convolution_param.num_output", 9)
    assert "applies to the next run" in banner.message and not banner.buttons
    bench.workspace.undo_stack.undo()
    assert not banner.message and bench.training.state is State.PAUSED
