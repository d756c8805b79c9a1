import os
import threading

import numpy as np
import pytest

from netbrew import jit as runtime
from netbrew.errors import NetbrewError
from netbrew.jit import (
    FloatPtr,
    IntPtr,
    Replay,
    Scratch,
    Shared,
    Tape,
    afterwards,
    kernel,
    set_threads,
    share,
    thread_count,
    usable_cores,
)
from tests.engine.kernels.helpers import divided_among, run_python


@kernel
def count_visits(part: int, parts: int, visits: IntPtr, count: int):
    start, end = share(count, part, parts)
    for i in range(start, end):
        visits[i] += 1


@kernel
def shift(part: int, parts: int, source: IntPtr, room: IntPtr, target: IntPtr, count: int):
    """Each part reads what others wrote in the launch before, by way of its own scratch."""
    start, end = share(count, part, parts)
    for i in range(start, end):
        room[i - start] = source[(i + count // 2) % count] + 1
    for i in range(start, end):
        target[i] = room[i - start]


@kernel
def times(part: int, parts: int, x: FloatPtr, factor: float):
    x[part] *= factor


def shifts(values, rounds, parts):
    count = values.size
    with Tape().recording() as tape:
        for _ in range(rounds):
            shift[parts](values, Scratch(count), Shared(count), count)
            shift[parts](Shared(count), Scratch(count), values, count)
    return tape


@pytest.mark.parametrize("threads", [1, 2, 5, 16])
@pytest.mark.parametrize("parts", [1, 2, 3, 16, 100])
def test_every_part_runs_once_and_launches_do_not_overlap(threads, parts):
    visits, values = np.zeros(77, np.int64), np.arange(1000)
    with divided_among(threads):
        count_visits[parts](visits, visits.size)
        shifts(values, 200, parts).play()
    assert (visits == 1).all()
    np.testing.assert_array_equal(values, np.arange(1000) + 400)


def test_a_tape_runs_nothing_until_played_and_then_checks():
    visits, seen = np.zeros(5, np.int64), []
    with Tape().recording() as tape:
        count_visits(visits, visits.size)
        afterwards(lambda: seen.append(visits.sum()))
    assert not visits.any() and not seen
    tape.play()
    tape.play()
    assert seen == [5, 10]


def test_a_replay_records_again_for_a_new_key_or_thread_count():
    recorded = []
    replay = Replay()
    for threads, key in [(2, "a"), (2, "a"), (2, "b"), (3, "b")]:
        with divided_among(threads):
            replay.play(lambda: recorded.append(thread_count()), key)
    assert recorded == [2, 2, 3]


def test_shared_memory_keeps_its_contents_when_it_grows():
    values = np.arange(10)
    shift(values, Scratch(10), Shared(10), 10)
    shift(Shared(3_000_000), Scratch(10), values, 10)
    np.testing.assert_array_equal(values, np.arange(10) + 2)


def test_python_threads_can_launch_at_once():
    arrays = [np.arange(1000) * number for number in range(4)]

    def work(values):
        tape = shifts(values, 20, 3)
        for _ in range(50):
            tape.play()

    workers = [threading.Thread(target=work, args=(values,)) for values in arrays]
    with divided_among(3):
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    for number, values in enumerate(arrays):
        np.testing.assert_array_equal(values, np.arange(1000) * number + 2000)


def test_denormals_are_flushed_in_kernels_only():
    x = np.full(16, 1e-30, np.float32)
    with divided_among(4):
        times[16](x, 1e-10)
    assert not x.any()
    assert np.float32(1e-30) * np.float32(1e-10) > 0


@pytest.mark.parametrize("array", [np.zeros(4), np.zeros(8, np.float32)[::2], [1.0]])
def test_an_array_that_a_kernel_would_misread_is_refused(array):
    with pytest.raises(TypeError, match="contiguous array of float32"):
        times[1](array, 2)


def test_thread_counts():
    assert thread_count() == usable_cores() >= 1
    with pytest.raises(NetbrewError, match="1 to 256"):
        set_threads(-1)


@pytest.mark.parametrize(("quota", "cores"), [("150000 100000", 2), ("max 100000", 256), ("", 256)])
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, quota, cores):
    monkeypatch.setattr(runtime.threads, "_QUOTA", tmp_path / "cpu.max")
    (tmp_path / "cpu.max").write_text(quota)
    assert runtime.threads._granted_cores() == cores


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_workers_sleep_retire_and_return_after_a_fork():
    code = """
        import os, time, numpy as np, psutil
        from netbrew import jit
        from netbrew.kernels import elementwise

        def works(threads):
            jit.set_threads(threads)
            values = np.ones(200_000, np.float32)
            elementwise.clear(values)
            return not values.any()

        def soon(condition):
            return any(condition() or time.sleep(0.05) for _ in range(600))

        process = psutil.Process()
        before = process.num_threads()
        assert works(6) and works(3)
        assert soon(lambda: process.num_threads() == before + 2)
        assert soon(lambda: process.cpu_percent(0.1) == 0)
        if (child := os.fork()) == 0:
            os._exit(0 if works(3) and psutil.Process().num_threads() == 3 else 1)
        assert os.waitpid(child, 0)[1] == 0 and works(3)
    """
    run_python(code)
