"""A run that is yet to start: what it does, and where it is recorded."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from netbrew.errors import NetbrewError
from netbrew.prototxt.text_document import TextDocument
from netbrew.training.copies import Sources, Text
from netbrew.training.events import Ended, Event, Outcome
from netbrew.training.folder import RunFolder
from netbrew.training.plan import Plan
from netbrew.training.recorder import Recorder
from netbrew.training.run import Run

KEPT_SNAPSHOTS = 5


@dataclass(frozen=True)
class Job:
    plan: Plan
    source: Sources | RunFolder  # the texts of a new run, or the folder of one to resume
    origin: str = ""

    def perform(
        self, on_event: Callable[[Event], object] | None = None, run: Run | None = None
    ) -> RunFolder:
        """Trains to the end on this thread. A run that diverges returns; one that fails raises.

        `run` is a `Run` of its plan, for a caller who wants to send it commands.
        """
        run = run or Run(self.plan)
        with closing(run):
            recorder = Recorder(run, self.source, KEPT_SNAPSHOTS, self.origin)
            with closing(recorder.events()) as stream:
                for event in stream:
                    if on_event is not None:
                        on_event(event)
                    if isinstance(event, Ended) and event.outcome is Outcome.FAILED:
                        raise NetbrewError(event.problems)
        assert recorder.folder is not None
        return recorder.folder


def job_for(net: TextDocument, solver: TextDocument, runs_folder: Path | None = None) -> Job:
    """From the texts as they are now, so that later edits do not reach the run."""
    solver_text = Text(solver.text, solver.path)
    definition = solver.solver_definition()
    if not net.layer_count:
        return Job(Plan(definition), Sources(solver_text, None, runs_folder))
    sources = Sources(solver_text, Text(net.text, net.path), runs_folder)
    return Job(Plan(definition, net.definition()), sources)
