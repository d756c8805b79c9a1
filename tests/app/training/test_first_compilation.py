"""Stop and Close while a first run waits for the compiler."""

import threading

import pytest

from netbrew import jit
from netbrew.jit import FloatPtr, cache
from netbrew.layers.dropout import Dropout


@pytest.fixture
def compiling(bench, monkeypatch):
    """Starts a run, and holds it before a kernel that is in no cache until the event is set."""
    reached, go_on = threading.Event(), threading.Event()

    @jit.kernel
    def never_compiled(part: int, parts: int, values: FloatPtr) -> None:
        values[0] = 0

    def forward(layer, bottom, top):
        if threading.current_thread().name == "netbrew run":
            reached.set()
            go_on.wait(60)
            never_compiled(top[0].data)

    monkeypatch.setattr(Dropout, "forward", forward)
    bench.press("F5")
    bench.until(reached.is_set)
    yield go_on
    go_on.set()
    assert "never_compiled" not in cache.compiled


def test_stop_ends_the_run_without_compiling_more(bench, compiling):
    bench.press("Shift+F5")
    compiling.set()
    record = bench.finish().folder.record
    assert (record.status, record.iteration) == ("stopped", 0)


def test_the_window_goes_before_it_waits_for_the_run(bench, compiling, answers, monkeypatch):
    visible_while_waiting, join = [], threading.Thread.join

    def note_and_join(thread, *timeout):
        visible_while_waiting.append(bench.window.isVisible())
        compiling.set()
        join(thread, *timeout)

    monkeypatch.setattr(threading.Thread, "join", note_and_join)
    answers.will("Stop and Close")
    assert bench.window.close()
    assert set(visible_while_waiting) == {False}
