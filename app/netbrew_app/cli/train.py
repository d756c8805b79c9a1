"""`netbrew train`: a run with Caffe's snapshots and log, recorded in a run folder."""

from __future__ import annotations

import argparse
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from netbrew.errors import NetbrewError
from netbrew.prototxt.text_document import TextDocument
from netbrew.training import commands, events
from netbrew.training.copies import Sources, Text
from netbrew.training.events import Event, Outcome
from netbrew.training.log import CaffeLog
from netbrew.training.pace import Pace
from netbrew.training.plan import Plan
from netbrew.training.recorder import Recorder
from netbrew.training.run import Run
from netbrew_app.cli.common import Log, add_engine_arguments, engine_log, paths

_EFFECTS = ("stop", "snapshot", "none")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--solver", type=Path, required=True, help="a solver's prototxt")
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--weights", type=paths, default=[], help="caffemodels to start from, separated by commas"
    )
    start.add_argument("--snapshot", type=Path, metavar="STATE", help="a solverstate to resume")
    add_engine_arguments(parser)
    for name, default in (("sigint", "stop"), ("sighup", "snapshot")):
        parser.add_argument(
            f"--{name}_effect",
            f"--{name}-effect",
            choices=_EFFECTS,
            default=default,
            help=f"what {name.upper()} does ({default}); stop writes a snapshot too",
        )


def run(args: argparse.Namespace) -> int:
    solver = _read_solver(args)
    plan = Plan(
        solver.solver_definition(),
        weights=tuple(args.weights),
        resume=args.snapshot,
        allow_python=args.allow_python,
        final_loss=True,
    )
    with engine_log(args) as log, closing(Run(plan)) as training, _signals(training, args):
        recorder = Recorder(training, Sources(Text(solver.text, solver.path)))
        reporter = _Reporter(log, plan)
        with closing(recorder.events()) as stream:
            for event in stream:
                reporter.show(event)
                if isinstance(event, events.Started) and recorder.folder is not None:
                    log.say(f"Recording the run in {recorder.folder.path}")
                if isinstance(event, events.Ended) and event.problems:
                    raise NetbrewError(event.problems)
    return 0


def _read_solver(args: argparse.Namespace) -> TextDocument:
    solver = TextDocument.open(args.solver)
    if solver.kind == "net" and solver.layer_count:
        raise NetbrewError(
            'This is a net. --solver takes a solver, which names its net with net: "...".',
            file=args.solver,
        )
    if solver.parses:
        if args.level is not None:
            solver.set_field(None, "train_state.level", args.level)
        if args.stage:
            stages = solver.solver_definition().param.train_state.stage
            solver.set_field(None, "train_state.stage", [*stages, *args.stage])
    return solver


@contextmanager
def _signals(training: Run, args: argparse.Namespace) -> Iterator[None]:
    """A second Ctrl-C ends the program at once; a termination stops it cleanly."""
    effects = {signal.SIGINT: args.sigint_effect, signal.SIGTERM: "stop"}
    if hasattr(signal, "SIGHUP"):
        effects[signal.SIGHUP] = args.sighup_effect
    if threading.current_thread() is not threading.main_thread():
        effects = {}

    def handle(number: int, _frame: object) -> None:
        effect = effects[signal.Signals(number)]
        if effect == "snapshot":
            training.send(commands.Snapshot())
        elif effect == "stop":
            training.send(commands.Stop())
            signal.signal(number, earlier[signal.Signals(number)])

    earlier = {number: signal.getsignal(number) for number in effects}
    for number in effects:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class _Reporter:
    def __init__(self, log: Log, plan: Plan) -> None:
        self._log, self._caffe = log, CaffeLog(plan.solver.param)
        self._pace = Pace()
        self._state: Path | None = None

    def show(self, event: Event) -> None:
        if isinstance(event, events.Noted):
            self._log.report([event.problem])
        elif self._log.on_terminal:
            self._show_on_terminal(event)
        else:
            for line in self._caffe.lines(event):
                self._log.say(line)

    def _show_on_terminal(self, event: Event) -> None:
        log, pace = self._log, self._pace
        pace.follow(event)
        match event:
            case events.WeightsLoaded(path, report):
                log.say(f"{path}: {report}")
            case events.Started() | events.Iterated():
                detail = f"loss {pace.loss:.4g}, {pace.samples_per_second:,.0f} samples/s"
                log.progress(pace.iteration, pace.max_iter, detail if pace.measured else "starting")
            case events.Tested(iteration, net_index, outputs):
                scores = ", ".join(f"{each.name} {each.value:.4g}" for each in outputs[:12])
                log.say(f"Test{f' #{net_index}' if net_index else ''} at {iteration:,}: {scores}")
            case events.Snapshotted(iteration, state):
                self._state = state
                log.say(f"Snapshot at {iteration:,}: {state}")
            case events.Ended(Outcome.FINISHED, iteration, seconds):
                log.say(f"Finished {iteration:,} iterations in {seconds:,.1f} s.")
            case events.Ended(Outcome.STOPPED, iteration):
                resume = f' Resume with --snapshot "{self._state}".' if self._state else ""
                log.say(f"Stopped at iteration {iteration:,}.{resume}")
