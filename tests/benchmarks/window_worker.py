"""The real window, or the same run without one, taking requests as lines of JSON."""

import itertools
import json
import os
import queue
import sys
import threading
import time

ITERATIONS = 1_000_000
LEAD_IN = 50  # iterations left untimed after each pause, while the window redraws everything


def answer(value):
    print(json.dumps(value), flush=True)


def without_window():
    from netbrew.jit import set_threads
    from netbrew.project.templates import from_template
    from netbrew.training.events import Iterated
    from netbrew.training.plan import Plan
    from netbrew.training.run import Run

    project = from_template("lenet")
    project.solver.set_field(None, "max_iter", ITERATIONS)
    run = Run(Plan(project.solver.solver_definition(), project.net.definition()))
    iterated = (event for event in run.events() if isinstance(event, Iterated))
    for request in map(json.loads, sys.stdin):
        set_threads(request["threads"])
        first = last = next(itertools.islice(iterated, LEAD_IN, None))
        while last.iteration < first.iteration + request["iterations"]:
            last = next(iterated)
        answer({"seconds": last.seconds - first.seconds})
    run.close()


class Driver:
    """Each request is a generator, advanced by a timer that also measures the event loop."""

    TICK = 0.025  # a faster one would itself slow the run

    def __init__(self, window):
        from PySide6.QtCore import Qt, QTimer

        self.window, self.iterated, self.delays, self.captures = window, [], [], 0
        self._requests, self._task, self._due = queue.SimpleQueue(), iter(()), 0.0
        window.training.events.connect(self._follow)
        window.inspector.session.changed.connect(self._count_capture)
        self._timer = QTimer(window, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start(0)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in sys.stdin:
            self._requests.put(json.loads(line))
        self._requests.put({"do": "close"})
        time.sleep(10)
        print("The window did not close.", file=sys.stderr)
        os._exit(1)

    def _follow(self, events):
        self.iterated += [each for each in events if type(each).__name__ == "Iterated"]

    def _count_capture(self):
        self.captures += 1

    def _tick(self):
        self.delays.append(time.perf_counter() - self._due)
        if next(self._task, "done") == "done" and not self._requests.empty():
            request = self._requests.get()
            self._task = getattr(self, request.pop("do"))(**request)
            next(self._task, None)
        self._due = time.perf_counter() + self.TICK
        self._timer.start(round(1000 * self.TICK))

    def _until(self, condition):
        while not condition():
            yield

    def usable(self):
        """The time at which the window is on screen and its event loop keeps up."""
        yield from self._until(lambda: self.window.windowHandle().isExposed())
        yield
        yield from self._until(lambda: self.delays[-1] < 0.05)
        answer(time.time())

    def first_point(self, threads):
        from netbrew_app.training import preferences

        preferences.threads = lambda *_: threads
        with self.window.workspace.edit("Train for longer"):
            self.window.workspace.solver.set_field(None, "max_iter", ITERATIONS)
        start = time.perf_counter()
        self.window.training.train()
        yield from self._until(lambda: self.iterated)
        yield  # the curve is painted before the next tick
        answer(time.perf_counter() - start)
        self.window.training.pause()

    def watch(self, layer):
        layers = self.window.workspace.definition.layers
        self.window.workspace.select([each.index for each in layers if each.param.name == layer])
        for panel in ("curves", "inspector"):
            self.window.show_panel(panel)
        yield
        answer(all(map(self.window.is_panel_visible, ("curves", "inspector"))))

    def train(self, iterations, threads):
        import psutil

        training = self.window.training
        yield from self._until(lambda: training.state.name == "PAUSED")
        self.iterated, self.delays = [], []
        training.train()
        yield from self._until(lambda: len(self.iterated) > LEAD_IN or not training.active)
        self.iterated, self.captures = [], 0
        busy, start = time.thread_time(), time.perf_counter()
        yield from self._until(lambda: len(self.iterated) > iterations or not training.active)
        found = {
            "seconds": self.iterated[iterations].seconds - self.iterated[0].seconds,
            "iteration": self.iterated[-1].iteration,
            "busy": (time.thread_time() - busy) / (time.perf_counter() - start),
            "delays": list(self.delays),
            "captures": self.captures,
            "bytes": psutil.Process().memory_info().rss,
        }
        training.pause()
        yield from self._until(lambda: training.state.name == "PAUSED")
        answer(found)

    def close(self):
        self.window.training.stop()
        yield from self._until(lambda: not self.window.training.active)
        self.window.workspace.undo_stack.undo()  # so that it asks nothing
        self.window.close()


def with_window():
    from netbrew_app import assemble, launch

    class Driven(assemble.Workbench):
        def __init__(self):
            super().__init__()
            self.driver = Driver(self)

    assemble.Workbench = Driven
    launch.launch()


if __name__ == "__main__":
    with_window() if sys.argv[1] == "window" else without_window()
