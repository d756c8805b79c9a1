"""The window's one current Model, which belongs to the open project."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from netbrew.data.preprocessing import Preprocessing
from netbrew.errors import NetbrewError
from netbrew.model.model import Model
from netbrew.project.project import Project
from netbrew.training.events import Ended, Outcome
from netbrew.training.folder import RunFolder
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.preflight import Gate
from netbrew_app.widgets.background import Latest


class CurrentModel(QObject):
    """Unless the user picks another, it is the run in progress, then that run's best weights,
    and in a project just opened the project's best."""

    changed = Signal()
    loose_weights_found = Signal(Path)  # in a project with no runs; they may not fit its net

    def __init__(self, window: MainWindow, gate: Gate) -> None:
        super().__init__(window)
        self.model: Model | None = None
        self._window, self._workspace, self._gate = window, window.workspace, gate
        self._plain: Model | None = None  # without what the user has stated about it
        self._stated: dict[str, Any] = {}
        self._usual: Model | None = None  # the one to go back to
        self._of_solver: Model | None = None  # the one whose weights the run's solver holds
        self._search = Latest(self)
        self._search.failed.connect(self._show_failure)
        self._workspace.analysed.connect(self._follow_sample_shape)
        self._workspace.runs_moved.connect(self._follow_moves)

    @property
    def is_searching(self) -> bool:
        return self._search.is_busy

    @property
    def is_stated(self) -> bool:
        """Whether its preprocessing is the user's word."""
        return bool(self._stated)

    @property
    def is_picked(self) -> bool:
        return self._plain is not None and self._plain is not self._usual

    @property
    def is_in_solver(self) -> bool:
        """Whether the latest run's last pass shows these very weights."""
        return self._plain is not None and self._plain is self._of_solver

    # The user's choices

    def pick(self, model: Model | None) -> None:
        self._stated = {}
        self.update(model)

    def update(self, model: Model | None) -> None:
        """For the same weights in another form, of which what was stated still holds."""
        self._search.cancel()
        self._plain = model
        shape = self._workspace.sample_shape
        if model is not None and (self._stated or shape != model.sample_shape):
            model = model.replace(sample_shape=shape, **self._stated)
        if model is not self.model:
            self.model = model
            self.changed.emit()

    def state(self, preprocessing: Preprocessing, class_names: list[str] | None) -> None:
        """For a model that does not record them. Exports then carry them too."""
        self._stated = {"preprocessing": preprocessing, "class_names": class_names}
        self.update(self._plain)

    def allow_python(self) -> None:
        """Asks, if the model has Python layers that may not yet run."""
        plain = self._plain
        if plain is not None and not plain.allow_python and self._gate.python_allowed(plain.net):
            self._replace(plain, plain.replace(allow_python=True))

    def go_back(self) -> None:
        usual = self._usual
        if usual is not None and (usual.file is None or usual.file.exists()):
            self.pick(usual)
        else:
            self.find_best()

    def find_best(self) -> None:
        self._usual = self._of_solver = None
        self.pick(None)
        project = self._workspace.project
        self._search.request(lambda _: _best_of(project), self._take_best)

    # Runs

    def run_started(self, live: Model) -> None:
        self._usual = self._of_solver = live
        self.pick(live)

    def run_ended(self, live: Model, folder: RunFolder, event: Ended) -> None:
        """What a diverged or failed run left stays, since it shows what went wrong."""
        is_whole = event.outcome in (Outcome.FINISHED, Outcome.STOPPED)
        best = folder.best_weights() if is_whole else None
        result = live.replace(trained=event.outcome is not Outcome.DIVERGED and event.iteration > 0)
        if best is not None:
            try:
                result = folder.model(best, live.allow_python)
            except NetbrewError as error:
                self._show_failure(error)
        if best is not None and best.iteration != event.iteration:
            self._of_solver = None
        self._replace(live, result)

    def run_closed(self) -> None:
        self._of_solver = None
        if self._usual is not None and self._usual.live:
            self._usual = None
        if self.model is not None and self.model.live:
            self.pick(None)

    def _replace(self, old: Model, new: Model) -> None:
        self._usual = new if self._usual is old else self._usual
        self._of_solver = new if self._of_solver is old else self._of_solver
        if self._plain is old:
            self.update(new)

    def _take_best(self, found: Model | Path | None) -> None:
        if isinstance(found, Path):
            self.loose_weights_found.emit(found)
        elif found is not None:
            allowed = self._gate.python_allowed(found.net, False)
            self._usual = found.replace(allow_python=allowed)
            self.pick(self._usual)

    def _follow_sample_shape(self) -> None:
        if self.model is not None and self.model.sample_shape != self._workspace.sample_shape:
            self.update(self._plain)

    def _follow_moves(self) -> None:
        for model in {self._usual, self._plain}:
            if model is not None and model.file is not None:
                try:
                    self._replace(model, _moved(model, model.file, self._workspace.project))
                except NetbrewError as error:
                    self._show_failure(error)

    def _show_failure(self, error: NetbrewError) -> None:
        self._window.notify(f"The best weights cannot be used. {error}", "warning")


def _best_of(project: Project) -> Model | Path | None:
    model = project.best_model()
    if model is None or project.is_only_solver or any(r.best_weights() for r in project.runs()):
        return model
    return model.file


def _moved(model: Model, file: Path, project: Project) -> Model:
    for old, new in project.moved_runs.items():
        if file.is_relative_to(old):
            run = RunFolder.open(new)
            for stored in (run.best_weights(), *run.snapshots()):
                if stored is not None and stored.weights.name == file.name:
                    return run.model(stored, model.allow_python)
    return model
