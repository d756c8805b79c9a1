"""Says that an edit does not reach the run in progress, and offers to apply it where it can."""

from __future__ import annotations

from dataclasses import dataclass

from PySide6.QtCore import QObject

from netbrew.errors import errors_among
from netbrew.proto.caffe_pb2 import TRAIN, LayerParameter, SolverParameter
from netbrew.training import commands
from netbrew.training.events import Ended, Outcome
from netbrew_app.shell.window import MainWindow
from netbrew_app.shell.workspace import Workspace
from netbrew_app.training.controller import TrainingController


@dataclass(frozen=True)
class _Setup:
    """What of the editor's texts decides a run: not their comments or their layout."""

    solver: SolverParameter
    layers: list[LayerParameter]
    weights: list[object]  # the names and shapes that a snapshot must fit

    @classmethod
    def of(cls, workspace: Workspace) -> _Setup:
        learners = (each for each in workspace.analysis_of(TRAIN).layers if each.learnables)
        return cls(
            workspace.solver.solver_definition().param,
            [layer.param for layer in workspace.definition.layers],
            [(each.name, [blob.shape for blob in each.learnables]) for each in learners],
        )

    def differs_only_in_rate(self, other: _Setup) -> bool:
        solver = SolverParameter()
        solver.CopyFrom(other.solver)
        solver.base_lr = self.solver.base_lr
        return solver == self.solver and self.layers == other.layers


class MidRunEdits(QObject):
    def __init__(self, window: MainWindow, training: TrainingController) -> None:
        super().__init__(window)
        self._window, self._workspace, self._training = window, window.workspace, training
        self._running: _Setup | None = None  # the editor's, when the run took it
        self._noticed: _Setup | None = None
        self._is_editors_run = self._branches_at_end = False
        self._message = ""
        training.requested.connect(self._on_requested)
        training.ended.connect(self._on_ended)
        self._workspace.loaded.connect(self._forget)
        self._workspace.analysed.connect(self._on_edit)

    def _on_requested(self) -> None:
        worker = self._training.worker
        self._running = self._noticed = _Setup.of(self._workspace)
        self._is_editors_run = (
            worker is not None
            and not self._training.waiting
            and worker.job.plan.solver.param == self._running.solver
        )

    def _on_edit(self) -> None:
        space, running = self._workspace, self._running
        if running is None or not (space.net.parses and space.solver.parses):
            return
        edited = _Setup.of(space)
        if edited == self._noticed:
            return
        self._noticed = edited
        self._window.banner.withdraw(self._message)
        if edited == running:
            return
        self._message = "This edit applies to the next run, not to the one in progress."
        offers = {}
        if self._is_editors_run and not errors_among(space.problems):
            if running.differs_only_in_rate(edited) and running.solver.base_lr > 0:
                self._message = (
                    f"A base_lr of {edited.solver.base_lr:.4g} applies to the next run, unless "
                    "you apply it to this one now."
                )
                offers = {"Apply Now": self._apply_rate}
            elif self._can_branch(running, edited):
                self._message += " A new run can go on with it from this iteration."
                offers = {"Apply Now": self._branch}
        self._window.banner.say(self._message, "note", offers, passing=False)

    def _can_branch(self, running: _Setup, edited: _Setup) -> bool:
        fits = running.weights == edited.weights and running.solver.type == edited.solver.type
        return fits and self._training.pace.iteration < edited.solver.max_iter

    def _apply_rate(self) -> None:
        self._running = _Setup.of(self._workspace)
        self._training.send(commands.SetRate(self._running.solver.base_lr, is_base=True))

    def _branch(self) -> None:
        self._branches_at_end = True
        self._training.stop()

    def _on_ended(self, event: Ended) -> None:
        training, branches = self._training, self._branches_at_end
        if not training.waiting:
            self._forget()
        if branches and event.outcome is Outcome.STOPPED and training.folder is not None:
            last = training.folder.snapshots()[-1:]  # none if it stopped before its first iteration
            gate = training.gate
            training.start(
                gate.branching_job(training.folder, *last) if last else gate.editor_job()
            )

    def _forget(self) -> None:
        self._running, self._branches_at_end = None, False
        self._window.banner.withdraw(self._message)
