import pytest

from netbrew_app.training.controller import State
from netbrew_app.training.run_actions import RunActions
from netbrew_app.weights.fine_tuning import FineTuning
from tests.engine.training.helpers import write_project

PATIENCE = 120_000  # ms; the kernels may have to be compiled first


class Bench:
    """A window with the small project open."""

    def __init__(self, window, qtbot, folder):
        self.window, self.qtbot, self.folder = window, qtbot, folder
        self.training, self.workspace = window.training, window.workspace
        self.runs, self.tuning = window.findChild(RunActions), window.findChild(FineTuning)
        self.library = self.runs.library

    def open(self, *net, **changes):
        self.window.project.open(write_project(self.folder, *net, **changes))
        return self

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def press(self, keys):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)
        self.qtbot.keySequence(self.window, keys)

    def finish(self):
        self.until(lambda: self.training.state is State.IDLE)
        return self.library.find(self.training.folder.path) if self.training.folder else None

    def train(self):
        self.press("F5")
        return self.finish()

    def step(self, count):
        goal = count + self.training.active * self.training.pace.iteration
        for _ in range(count):
            self.press("F7")
        self.until(
            lambda: self.training.state is State.PAUSED and self.training.pace.iteration == goal
        )

    def panel(self, key):
        self.window.show_panel(key)
        return self.window.panel(key)


@pytest.fixture
def make_bench(make_window, qtbot, tmp_path):
    return lambda: Bench(make_window(), qtbot, tmp_path / "project")


@pytest.fixture
def bench(make_bench):
    return make_bench().open()
