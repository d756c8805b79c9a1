"""`netbrew evaluate`: how good each project's best weights are."""

import argparse
import json
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from netbrew.data.dataset import is_dataset, open_dataset
from netbrew.errors import Problem
from netbrew.evaluation.scoring import (
    SECONDS_EACH,
    Marking,
    Score,
    projects_in,
    score,
    score_project,
    score_rows,
)
from netbrew.model.model import Model
from netbrew.util.tables import write_csv
from netbrew.util.wording import plural
from netbrew_app.cli import models
from netbrew_app.cli.common import Log
from netbrew_app.cli.dataset import find_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "projects",
        nargs="*",
        metavar="PROJECT",
        help="a project's folder, a run's folder, a .netbrew file or a folder of those",
    )
    parser.add_argument("--model", type=Path, metavar="NET", help="a net, in place of a project")
    parser.add_argument("--weights", type=Path, metavar="FILE", help="its caffemodel")
    parser.add_argument(
        "--data", metavar="SOURCE", help="score all of this, and not each model's own test data"
    )
    parser.add_argument("--json", action="store_true", help="print a JSON object for each project")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a row for each project")
    parser.add_argument(
        "--time-limit",
        type=models.count,
        metavar="SECONDS",
        help=f"for each project; {SECONDS_EACH} where there are several",
    )
    models.add_model_options(parser)
    parser.set_defaults(refuse=parser.error)


def run(args: argparse.Namespace) -> int:
    if bool(args.projects) == bool(args.model) or bool(args.model) != bool(args.weights):
        args.refuse("give either projects, or --model and --weights")
    source = find_source(args.data) if args.data else None
    names = [
        name if path == Path(name) else str(path)
        for name in args.projects
        for path in projects_in(Path(name))
    ]
    seconds = args.time_limit or (SECONDS_EACH if names[1:] else math.inf)
    marking = Marking(source, models.decimal_mark(args), args.allow_python, seconds)
    scores = []
    for name in names or [str(args.model)]:
        scores.append(result := replace(_score(name, marking, args), project=name))
        models.report(_of_project(name, result.problems) if args.projects else result.problems)
        print(_as_json(result) if args.json else _as_text(result), flush=True)
    if args.csv:
        write_csv(args.csv, score_rows(scores))
    return 1 if any(each.error for each in scores) else 0


def _score(name: str, marking: Marking, args: argparse.Namespace) -> Score:
    def adjusted(plain: Model) -> Model:
        model = models.with_options(plain, args)
        if marking.source is not None and _holds_pixels(marking.source):
            plain = plain.replace(sample_shape=model.sample_shape)
            models.report(_of_project(name, models.preprocessing_warnings(plain, args)))
        return model

    log = Log()
    try:
        if args.projects:
            return score_project(Path(name), marking, log.progress, adjusted)
        opener = partial(Model, args.model, args.weights, allow_python=args.allow_python)
        return score(name, lambda: adjusted(opener()), marking, log.progress)
    finally:
        log.end_progress()


def _holds_pixels(source: Path) -> bool:
    """Numbers in an HDF5 file go to the net as they are stored."""
    return not (is_dataset(source) and open_dataset(source).hdf5_names)


def _of_project(name: str, problems: Iterable[Problem]) -> list[Problem]:
    return [
        replace(each, file=Path(name), line=None, layer=None, message=str(each))
        for each in problems
    ]


def _as_json(result: Score) -> str:
    if result.error:
        return json.dumps({"project": result.project, "error": result.error})
    metrics = {name: v if math.isfinite(v) else None for name, v in result.metrics.items()}
    fields = {"project": result.project, "task": result.task, "samples": result.samples}
    return json.dumps({**fields, "metrics": metrics, "weights": result.weights})


def _as_text(result: Score) -> str:
    if result.error:
        return f"{result.project}: error: {result.error}"
    metrics = ", ".join(f"{name} {value:.4g}" for name, value in result.metrics.items())
    return f"{result.project}: {metrics} on {plural(result.samples, 'sample')} ({result.weights})"
