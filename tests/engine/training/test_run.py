import threading
from pathlib import Path
from unittest.mock import Mock

import pytest

from netbrew.prototxt.reading import read_solver
from netbrew.solver.solver import Stage
from netbrew.training import events
from netbrew.training.commands import (
    Advance,
    Call,
    Close,
    Pause,
    Resume,
    SetBreakpoints,
    SetRate,
    Stop,
    Stride,
)
from netbrew.training.events import Ended, Iterated, Noted, Outcome, Paused, Snapshotted
from netbrew.training.plan import Plan
from netbrew.training.run import Run
from tests.engine.training.helpers import NET, after, drive, only, train, write_project


def scores(seen):
    return {event.iteration: event.outputs for event in only(events.Tested, seen)}


def test_trains_tests_and_snapshots_in_caffes_order(solver):
    seen, _ = train(write_project(solver.parent, snapshot=20))
    started = only(events.Started, seen)[0]
    assert (started.batch_size, started.epoch_size, started.accuracies) == (5, 18, ("accuracy",))
    steps = only(Iterated, seen)
    assert [step.iteration for step in steps] == list(range(40))
    assert [step.iteration for step in steps if step.outputs] == [0, 10, 20, 30]
    assert (steps[24].rate, steps[25].rate) == pytest.approx((0.02, 0.01))
    assert steps[-1].loss < steps[0].loss / 4
    marks = [(type(e).__name__, e.iteration) for e in only(Snapshotted | events.Tested, seen)]
    assert marks[2:4] == [("Snapshotted", 20), ("Tested", 20)]
    assert marks[-2:] == [("Snapshotted", 40), ("Tested", 40)]
    assert seen[-1].outcome is Outcome.FINISHED
    assert not [e for e in only(Noted, seen) if e.problem.severity == "warning"]


@pytest.mark.parametrize("kind", ["SGD", pytest.param("Adam", marks=pytest.mark.slow)])
@pytest.mark.parametrize("stop_at", [Iterated, events.Testing, events.Tested])
def test_a_stopped_and_resumed_run_ends_bit_for_bit_like_an_unbroken_one(solver, kind, stop_at):
    write_project(solver.parent, type=f'"{kind}"', random_seed=None, iter_size=2)
    first, _ = train(solver, lambda e: [Stop()] * (type(e) is stop_at and e.iteration == 20))
    assert first[-1].outcome is Outcome.STOPPED
    second, resumed = train(solver, resume=only(Snapshotted, first)[-1].state)
    whole, unbroken = train(solver, seed=only(events.Started, first)[0].seed)
    assert resumed == unbroken
    assert scores(first) | scores(second) == scores(whole)


def test_the_debugger_halts_after_each_stride_and_changes_nothing(solver):
    strides = iter([Stride.FORWARD, Stride.BACKWARD, Stride.LAYER, Stride.UPDATE, Stride.ITERATION])

    def react(event):
        if isinstance(event, Paused):
            stride = next(strides, None)
            return [Advance(stride) if stride else Resume()]
        return after(2, Advance(Stride.FORWARD))(event)

    seen, weights = train(solver, react)
    assert [(e.iteration, e.step and e.step.stage, e.layer) for e in only(Paused, seen)] == [
        (3, Stage.FORWARD, "data"),
        (3, Stage.FORWARD, "conv"),
        (3, Stage.BACKWARD, "loss"),
        (3, Stage.BACKWARD, "scores"),
        (3, Stage.UPDATE, None),
        (5, None, None),
    ]
    assert weights == train(solver)[1]


def test_steps_asked_for_in_a_burst_are_all_taken(solver):
    def react(event):
        if isinstance(event, events.Started):
            return [Advance(Stride.ITERATION)] * 3
        return [Stop()] * (isinstance(event, Paused) and event.iteration == 3)

    assert train(solver, react)[0][-1].iteration == 3


def test_a_breakpoint_halts_in_both_directions_and_stop_makes_the_iteration_whole(solver):
    def react(event):
        if isinstance(event, Paused):
            return [Stop() if event.step.stage is Stage.BACKWARD else Resume()]
        return after(4, SetBreakpoints(frozenset({"scores"})))(event)

    seen, _ = train(solver, react)
    assert [(e.layer, e.layer_index) for e in only(Paused, seen)] == [("scores", 5)] * 2
    assert (seen[-1].outcome, only(Snapshotted, seen)[0].iteration) == (Outcome.STOPPED, 6)


def test_a_new_rate_scales_the_schedule_and_survives_a_resume(solver):
    def react(event):
        return after(9, SetRate(0.002))(event) or after(14, Stop())(event)

    first, _ = train(solver, react)
    second, _ = train(solver, resume=only(Snapshotted, first)[0].state)
    rates = [step.rate for step in only(Iterated, first + second)]
    assert [rates[i] for i in (9, 10, 24, 25)] == pytest.approx([0.02, 0.002, 0.002, 0.001])
    assert only(events.RateChanged, first)[0].iteration == 10


def test_a_watcher_sees_the_iteration_before_a_pause(solver):
    class Watcher:
        def __init__(self):
            self.walked, self.rests = set(), []

        def wants_steps(self, solver, last):
            self.iteration = solver.iter
            return last

        def on_step(self, solver, step):
            self.walked.add(self.iteration)

        def on_rest(self, solver):
            self.rests.append(solver.iter)

    run, watcher = Run(Plan(read_solver(solver))), Watcher()
    run.add_watcher(watcher)
    _, weights = drive(run, lambda e: [Resume()] if type(e) is Paused else after(4, Pause())(e))
    assert (watcher.walked, watcher.rests) == ({5, 39}, [6, 40])
    assert weights == train(solver)[1]


def test_calls_are_answered_while_paused_and_after_the_end(solver):
    run = Run(Plan(read_solver(solver)))
    ended = threading.Event()

    def work():
        list(run.events())
        ended.set()
        run.linger()
        run.close()

    def ask(function):
        run.send(call := Call(function))
        return call.future.result(60)

    run.send(Pause())
    thread = threading.Thread(target=work)
    thread.start()
    try:
        assert ask(lambda solver: solver.iter) == 0
        with pytest.raises(ZeroDivisionError):
            ask(lambda solver: 1 / solver.iter)
        run.send(Resume())
        assert ended.wait(60)
        assert ask(lambda solver: solver.iter) == 40
    finally:
        run.send(Close())
        thread.join()


def test_errors_end_a_run_before_it_starts(solver):
    write_project(solver.parent, NET.replace("kernel_size: 3", "kernel_size: 30"))
    seen, _ = train(solver)
    assert not only(events.Started, seen)
    assert (seen[-1].outcome, seen[-1].problems[0].layer) == (Outcome.FAILED, "conv")


def test_a_place_where_snapshots_cannot_go_is_refused_before_training(solver):
    Path("file").touch()
    seen, _ = train(write_project(solver.parent, snapshot_prefix='"file/small"'))
    assert not only(Iterated, seen)
    assert "snapshot_prefix" in only(Ended, seen)[0].problems[0].message


def test_weights_are_reported_and_a_file_that_gives_none_is_warned_of(solver):
    train(solver)
    weights = (Path("small_iter_40.caffemodel"),)
    renamed = NET.replace('name: "scores"', 'name: "fresh"')
    seen, _ = train(write_project(solver.parent, renamed, max_iter=1), weights=weights)
    report = only(events.WeightsLoaded, seen)[0].report
    assert (report.matched, report.missing, report.unused) == (["conv"], ["fresh"], ["scores"])
    write_project(solver.parent, renamed.replace('name: "conv"', 'name: "new"'), max_iter=1)
    seen, _ = train(solver, weights=weights)
    assert any("No layer took" in note.problem.message for note in only(Noted, seen))


def test_a_faulty_watcher_does_not_cost_the_run(solver):
    watcher = Mock(**{"on_step.side_effect": MemoryError})
    run = Run(Plan(read_solver(solver)))
    run.add_watcher(watcher)
    assert drive(run)[1] == train(solver)[1]
    assert watcher.on_step.call_count == len(run.watcher_faults) == 1
