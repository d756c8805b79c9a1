"""What must be settled with the user before a run starts: errors, and Python layers."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from netbrew.analysis.net import analyse
from netbrew.analysis.solver_nets import plan_nets, weight_names
from netbrew.errors import NetbrewError, errors_among
from netbrew.project.default_solver import default_solver
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.prototxt.definition import NetDefinition
from netbrew.training.folder import RunFolder, StoredSnapshot
from netbrew.training.job import Job
from netbrew.util.files import locate
from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets.dialogs import ask, confirm


class Gate:
    """Each method gives None, having told the user why, if the run is not to start."""

    def __init__(self, window: MainWindow) -> None:
        self._window, self._workspace = window, window.workspace
        self._trusted: set[tuple[Path | None, str]] = set()
        self.loaded_weights: Path | None = None  # offered as a start, once
        # Set while the loaded weights need a copy under new names before a run can take them.
        self.copy_weights: Callable[[], None] | None = None
        self._declined: Path | None = None

    def editor_job(self, fine_tune: bool | None = None) -> Job | None:
        """`fine_tune` says whether to start from the loaded weights; None asks."""
        space = self._workspace
        if not space.solver.text.strip() and not errors_among(space.net_problems):
            if not analyse(space.definition, TRAIN).under_loss:
                self._window.notify(
                    "The net has no loss, so there is nothing to learn. Add a data layer and a "
                    "loss layer such as SoftmaxWithLoss.",
                    "error",
                )
                return None
            with space.edit("Add a Solver"):
                space.solver.text = default_solver(space.definition).text
        if errors := errors_among(space.problems):
            self._window.show_panel("problems")
            space.reveal(errors[0])
            count = (
                f"There are {len(errors)} errors; the first is" if errors[1:] else "The error is"
            )
            layer, line = errors[0].layer, errors[0].line
            place = f'in "{layer}"' if layer else f"at line {line}" if line else "this"
            self._window.notify(
                f"Training cannot start. {count} {place}: {errors[0].message}", "error"
            )
            return None
        if not self._settle_weights(fine_tune):
            return None
        return self.cleared(space.project.job())

    def _settle_weights(self, fine_tune: bool | None) -> bool:
        """The choice goes into the solver, where it can be seen, undone and saved."""
        path, space = self.loaded_weights, self._workspace
        if path is None or fine_tune is False:
            return True
        solver = space.solver.solver_definition()
        is_named = any(locate(name, solver.folder) == path for name in weight_names(solver))
        if is_named and self.copy_weights is None:
            return True
        if fine_tune is None and not is_named:
            if self._declined == path:
                return True
            question = f'Start from the weights in "{path.name}", or from random ones?'
            answer = ask(
                self._window, "Train", question, {"Fine-tune": True, "From Scratch": False}
            )
            if not answer:
                self._declined = None if answer is None else path
                return answer is not None
        if self.copy_weights is not None:
            self.copy_weights()
            return False
        beside = solver.folder is not None and path.is_relative_to(solver.folder)
        name = path.relative_to(solver.folder) if beside and solver.folder else path
        with space.edit("Start from Loaded Weights"):
            space.solver.set_field(None, "weights", [name])
        return True

    def resuming_job(self, folder: RunFolder) -> Job | None:
        try:
            folder = RunFolder.open(folder.path)  # another window may have taken it up
            if not folder.resumable:
                raise NetbrewError(f'The run "{folder.name}" is {folder.record.status}.')
            return self.cleared(Job(folder.plan(), folder))
        except NetbrewError as error:
            self._window.notify(error)
            return None

    def branching_job(self, folder: RunFolder, snapshot: StoredSnapshot) -> Job | None:
        """The editor's net and solver, going on from the snapshot."""
        job = self.editor_job(fine_tune=False)
        if job is None:
            return None
        if job.plan.solver.param.max_iter <= snapshot.iteration:
            self._window.show_panel("solver")
            self._window.notify(
                f"A branch trains with the solver in the editor. Raise its max_iter above "
                f"{snapshot.iteration:,} first.",
                "warning",
            )
            return None
        # The editor's rate is meant as it stands, whatever was changed in the other run.
        plan = replace(
            job.plan, resume=snapshot.state, earlier=(), rate_scales={snapshot.iteration: 1.0}
        )
        return Job(plan, job.source, f"{folder.name} at {snapshot.iteration:,}")

    def cleared(self, job: Job) -> Job | None:
        nets = []
        with suppress(NetbrewError):  # the run will report it
            nets = [each.definition for each in plan_nets(job.plan.solver, job.plan.net)]
        if not all(map(self.python_allowed, nets)):
            return None
        return replace(job, plan=replace(job.plan, allow_python=any(map(_python_code, nets))))

    def python_allowed(self, net: NetDefinition, may_ask: bool = True) -> bool:
        """An answer of yes holds for those modules in that folder until the window closes."""
        unknown = _python_code(net) - self._trusted
        if unknown and may_ask:
            modules = ", ".join(sorted(f'"{module}"' for _, module in unknown))
            question = (
                f"This net has Python layers, which run the code in {modules}. That code can do "
                "whatever you can do on this computer, so allow it only if you trust its source."
            )
            if confirm(self._window, "Run Python Layers?", question, "Allow"):
                self._trusted |= unknown
        return unknown <= self._trusted


def _python_code(net: NetDefinition) -> set[tuple[Path | None, str]]:
    params = (layer.param for layer in net.layers)
    return {(net.folder, param.python_param.module) for param in params if param.type == "Python"}
