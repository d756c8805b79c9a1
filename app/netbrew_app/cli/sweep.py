"""`netbrew sweep`: a run for each combination of values and each seed, and a table of them."""

from __future__ import annotations

import argparse
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from netbrew.errors import NetbrewError, Problem
from netbrew.project.project import Project
from netbrew.sweep.fields import Target
from netbrew.sweep.grid import Grid, parse_seeds, queue_sweep, unfinished
from netbrew.sweep.summary import best_group, grouped
from netbrew.training import commands, events
from netbrew.training.folder import RunFolder
from netbrew.training.job import Job
from netbrew.training.plan import require_consent
from netbrew.training.run import Run
from netbrew.training.run_json import RUNNING, format_score
from netbrew.util.wording import plural
from netbrew_app.cli.common import Log, add_running_arguments, engine_log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--solver", type=Path, required=True, help="a solver's prototxt")
    parser.add_argument(
        "--vary",
        type=_variation,
        action="append",
        default=[],
        metavar="FIELD=A,B",
        help="a solver's field (base_lr) or a layer's (conv1.convolution_param.num_output) with "
        "its values; give it again for a grid",
    )
    parser.add_argument("--seeds", default="", metavar="1,2", help="each setting runs with each")
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="a Dask scheduler, whose workers train the runs with one thread each by default",
    )
    add_running_arguments(parser)
    parser.set_defaults(gpu=None)


def run(args: argparse.Namespace) -> int:
    if not args.vary and not args.seeds:
        raise NetbrewError("There is nothing to sweep. Give --vary FIELD=A,B or --seeds 1,2.")
    project = Project.open(args.solver)
    if project.warnings and not project.net.text:
        raise NetbrewError(project.warnings[0])
    if project.solver.path is None:
        raise NetbrewError("This is a net. --solver takes a solver.", file=args.solver)
    grid = _grid(project, args.vary)
    require_consent(project.job(allow_python=args.allow_python).plan)
    with engine_log(args) as log, _client(args.scheduler) as client:
        runs = queue_sweep(project, grid, parse_seeds(args.seeds))
        left = unfinished(runs)
        log.say(f"{plural(len(runs), 'run')} in {runs[0].path.parent}, {len(left)} left to train.")
        try:
            if client is None:
                _train_here(left, log, args.allow_python)
            else:
                _train_there(client, left, log, args)
        except KeyboardInterrupt:
            log.say("Stopped. The same command goes on from here.")
            raise
    runs = [RunFolder.open(run.path) for run in runs if run.path.exists()]
    print(_table(runs))
    return int(any(run.record.status == "failed" for run in runs))


def _variation(text: str) -> tuple[str, str]:
    field, equals, values = text.partition("=")
    if not (field.strip() and equals):
        raise argparse.ArgumentTypeError(f'write "{text}" as FIELD=A,B, like base_lr=0.1,0.01')
    return field.strip(), values


def _grid(project: Project, variations: list[tuple[str, str]]) -> Grid:
    grid: dict[Target, tuple[str, ...]] = {}
    for name, text in variations:
        target = Target.named(name, project.net.definition())
        listed = (*grid.get(target, ()), *target.values_in(text, commas_part=True))
        grid[target] = tuple(dict.fromkeys(listed))
    return grid


@contextmanager
def _client(address: str | None) -> Iterator[object]:
    if address is None:
        yield None
        return
    from netbrew.sweep.cluster import connect

    with closing(connect(address)) as client:
        yield client


def _train_here(runs: Sequence[RunFolder], log: Log, allow_python: bool) -> None:
    for number, queued in enumerate(runs):
        for folder in unfinished([queued]):  # another process may have taken it meanwhile

            def show(event: events.Event, number: int = number, run: RunFolder = folder) -> None:
                if isinstance(event, events.Iterated):
                    detail = f"{run.name} at {event.iteration + 1:,}, loss {event.loss:.4g}"
                    log.progress(number, len(runs), detail)
                elif isinstance(event, events.Noted) and event.problem.severity == "warning":
                    log.report([event.problem])

            job = Job(folder.plan(allow_python), folder)
            with closing(Run(job.plan)) as training, _stopping_cleanly(training):
                try:
                    job.perform(show, training)
                except NetbrewError as error:
                    log.report(error.problems)
                log.say(_news(folder))


@contextmanager
def _stopping_cleanly(training: Run) -> Iterator[None]:
    """Ctrl-C or a termination ends the sweep, once the run has a snapshot to go on from."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    earlier, caught = {number: signal.getsignal(number) for number in numbers}, []

    def stop(number: int, _frame: object) -> None:
        caught.append(number)
        training.send(commands.Stop())
        signal.signal(number, earlier[signal.Signals(number)])

    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    if caught:
        raise KeyboardInterrupt


def _train_there(
    client: object, runs: Sequence[RunFolder], log: Log, args: argparse.Namespace
) -> None:
    from netbrew.sweep.cluster import Status, train_on_cluster

    workers = None

    def show(status: Status) -> None:
        nonlocal workers
        if status.workers != workers and not status.workers:
            waiting = f"Waiting for a worker. Start one with: dask worker {args.scheduler}"
            log.report([Problem("note", waiting)])
        workers = status.workers
        for run in status.changed:
            log.say(_news(run))
        log.progress(status.done, status.total, plural(workers, "worker"))

    threads = 1 if args.threads is None else args.threads
    train_on_cluster(client, runs, show, threads=threads, allow_python=args.allow_python)


def _news(run: RunFolder) -> str:
    record = run.record
    settings = [
        *(f"{name} {value}" for name, value in record.varied.items()),
        f"seed {record.seed}",
    ]
    start = f"{run.name} ({', '.join(settings)})"
    if record.status == RUNNING:
        return f"{start} started on {record.worker}."
    best = f" Best: {format_score(record.best.name, record.best.value)}." if record.best else ""
    return (
        f"{start} {record.status} at iteration {record.iteration:,}.{best} {record.message}".strip()
    )


def _table(runs: Sequence[RunFolder]) -> str:
    groups = grouped(runs)
    if not groups:
        return ""
    best, measure = best_group(groups), next((g.measure for g in groups if g.measure), "test")
    rows = [["", *groups[0].varied, f"best {measure}", "runs"]]
    for group in groups:
        names = " ".join(run.name for run in group.runs)
        score = group.describe().removeprefix("loss ") or group.runs[0].record.status
        rows.append(["*" if group is best else "", *group.varied.values(), score, names])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
