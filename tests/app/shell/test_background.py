import threading

import pytest
from PySide6.QtCore import QObject

from netbrew.errors import NetbrewError
from netbrew_app.widgets.background import Latest, cancel_tasks, start_task


@pytest.fixture
def owner(qapp):
    return QObject()


def until_cancelled(task):
    while True:
        task.checkpoint()
        threading.Event().wait(0.002)


def test_a_request_replaces_only_its_own_kind_and_kinds_run_in_order(owner, qtbot):
    latest, results = Latest(owner), []
    latest.request(until_cancelled, results.append, kind="a")
    latest.request(lambda _: "old b", results.append, kind="b")
    latest.request(lambda _: "c", results.append, kind="c")
    latest.request(lambda _: "new b", results.append, kind="b")
    assert latest.has("a")
    with qtbot.waitSignal(latest.ended):
        latest.request(lambda _: "new a", results.append, kind="a")
    assert results == ["c", "new b", "new a"] and not latest.is_busy


def test_a_result_that_is_ready_but_cancelled_is_not_delivered(owner, qtbot):
    latest, results, returned = Latest(owner), [], threading.Event()
    latest.request(lambda _: returned.set(), results.append)
    returned.wait()
    with qtbot.waitSignal(latest.ended):
        latest.cancel()
    assert results == []


@pytest.mark.parametrize("error", [NetbrewError("no"), MemoryError()])
def test_bad_input_and_want_of_memory_are_messages(owner, qtbot, error):
    def fail(_):
        raise error

    latest = Latest(owner)
    with qtbot.waitSignal(latest.failed) as failure:
        latest.request(fail, print)
    assert isinstance(failure.args[0], NetbrewError)


def test_nothing_begins_under_a_closed_window(owner):
    running = start_task(owner, until_cancelled)
    assert cancel_tasks(owner) == [running]
    running.wait()
    assert not start_task(owner, until_cancelled).is_running
