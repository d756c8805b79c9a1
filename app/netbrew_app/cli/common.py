"""The options and the log that `train`, `test` and `time` share."""

from __future__ import annotations

import argparse
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from netbrew.analysis.net import analyse
from netbrew.analysis.report import NetAnalysis
from netbrew.errors import NetbrewError, Problem, condensed, errors_among
from netbrew.jit import set_threads
from netbrew.jit.threads import MAX_THREADS
from netbrew.prototxt.reading import read_net
from netbrew.util.seeding import next_seed

_STYLES = {"error": "red", "warning": "yellow", "note": "dim"}


def add_engine_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--level", type=int, help="the level of a net with include rules")
    parser.add_argument("--stage", type=_names, default=[], help="its stages, separated by commas")
    add_running_arguments(parser)
    parser.add_argument("--gpu", metavar="IDS", help="accepted and ignored: all runs on the CPU")


def add_running_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=_threads, metavar="N", help="by default, one per core")
    parser.add_argument(
        "--allow-python", action="store_true", help="let the net's Python layers run their code"
    )


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, required=True, metavar="NET", help="a net's prototxt")
    parser.add_argument(
        "--iterations", type=_positive, default=50, metavar="N", help="batches to run (50)"
    )


def paths(text: str) -> list[Path]:
    """Separated by commas, unless the whole is one file's name."""
    return [Path(text)] if os.path.lexists(text) else [Path(name) for name in _names(text)]


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number above 0')
    return int(text)


def _threads(text: str) -> int:
    if not text.isdecimal() or int(text) > MAX_THREADS:
        raise argparse.ArgumentTypeError(f"give 1 to {MAX_THREADS}, or 0 for every core")
    return int(text)


def analyse_model(args: argparse.Namespace, phase: int) -> NetAnalysis:
    net = read_net(args.model)
    analysis = analyse(net, phase, level=args.level, stages=args.stage, seed=next_seed())
    if errors := errors_among(analysis.problems):
        raise NetbrewError(errors)
    if not analysis.layers:
        raise NetbrewError("The file has no layers in this phase. Give a net.", file=args.model)
    return analysis


class Log(logging.Handler):
    """Standard error, as in Caffe: lines with its prefix in a pipe, and a bar on a terminal."""

    def __init__(self) -> None:
        super().__init__()
        self.on_terminal = sys.stderr.isatty()
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._bar: Progress | None = None

    def say(self, line: str, severity: str = "") -> None:
        if self.on_terminal:
            self._console.print(Text(line, _STYLES.get(severity, "")))
        else:
            level = "W" if severity == "warning" else "I"
            prefix = f"{level}{datetime.now():%m%d %H:%M:%S.%f} {os.getpid():5} netbrew:0]"
            print(prefix, line, file=sys.stderr, flush=True)

    def report(self, problems: Iterable[Problem]) -> None:
        for problem in condensed(problems):
            self.say(f"{problem.severity}: {problem}", problem.severity)

    def emit(self, record: logging.LogRecord) -> None:
        self.say(record.getMessage(), "warning" if record.levelno >= logging.WARNING else "")

    def progress(self, done: int, total: int, detail: str = "") -> None:
        if not self.on_terminal:
            return
        if self._bar is None:
            self._bar = Progress(
                TextColumn("{task.completed:,} of {task.total:,}"),
                BarColumn(24),
                TimeRemainingColumn(compact=True),
                TextColumn("{task.description}", markup=False),
                console=self._console,
                transient=True,
                refresh_per_second=5,
            )
            self._bar.add_task(detail, total=total, completed=done)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, description=detail)

    def end_progress(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


@contextmanager
def engine_log(args: argparse.Namespace) -> Iterator[Log]:
    """Applies the engine's options, and gives the log."""
    set_threads(args.threads)
    try:
        with showing_log(Log(), logging.getLogger("netbrew.debug_info")) as log:
            if args.gpu:
                log.report([Problem("note", "Netbrew runs on the CPU, so --gpu is ignored.")])
            yield log
    finally:
        set_threads(None)


@contextmanager
def showing_log(log: Log, logger: logging.Logger) -> Iterator[Log]:
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(log)
    try:
        yield log
    finally:
        log.end_progress()
        logger.removeHandler(log)
        logger.setLevel(level)
