"""Scores of several models side by side, where one that is broken stops no other."""

from __future__ import annotations

import logging
import math
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from netbrew.analysis.net import analyse
from netbrew.data.importing.reader import natural_order
from netbrew.errors import NetbrewError, Problem, errors_among
from netbrew.evaluation.evaluate import evaluate, evaluate_on
from netbrew.model.model import Model
from netbrew.model.review import review
from netbrew.project.archive import is_archive, unpack
from netbrew.project.best import best_of
from netbrew.project.opening import texts_in
from netbrew.project.project import Project
from netbrew.proto.caffe_pb2 import TEST
from netbrew.tasks.base import Progress
from netbrew.training.metrics import Curves
from netbrew.util.tables import Rows

SECONDS_EACH = 300  # where several projects are scored
_QUICKEST = 2e10  # multiply-adds in a second


@dataclass(frozen=True)
class Marking:
    source: Path | None = None  # all of it is scored, in place of each model's own test data
    decimal: str | None = None
    allow_python: bool = False
    seconds: float = math.inf  # for each model


@dataclass(frozen=True)
class Score:
    project: str
    task: str = ""
    samples: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    weights: str = ""  # the model's title
    problems: Sequence[Problem] = ()  # warnings and notes
    error: str = ""
    curves: Curves = field(default_factory=Curves)  # of the run that the weights are from


def projects_in(path: Path) -> list[Path]:
    """The hand-ins in a folder of them, or else the path itself."""
    if not path.is_dir() or texts_in(path) or (path / "run.json").exists():
        return [path]
    found = [each for each in path.iterdir() if not each.name.startswith((".", "__MACOSX"))]
    found = [each for each in found if is_archive(each) or each.is_dir()]
    if not any(is_archive(each) or texts_in(each) for each in found):
        return [path]
    return sorted(found, key=lambda each: natural_order(each.name))


def score_project(
    path: Path,
    marking: Marking,
    progress: Progress = lambda *_: None,
    adjust: Callable[[Model], Model] = lambda model: model,
) -> Score:
    """By its best weights."""
    curves = Curves()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = (
            Path(scratch).resolve() / "project"
        )  # for a packed one, which leaves nothing behind

        def open_model() -> Model:
            project = Project.open(unpack(path, folder) if is_archive(path) else path)
            model = _best_model(project, path, marking.allow_python)
            if best := best_of(project.runs()):
                curves.update(best[0].curves())
            return adjust(model)

        result = score(str(path), open_model, marking, progress)
    return replace(result, error=result.error.replace(str(folder), str(path)), curves=curves)


def _best_model(project: Project, path: Path, allow_python: bool) -> Model:
    model = project.best_model(allow_python=allow_python)
    if model is None:
        if errors := errors_among(project.net.definition().problems):
            raise NetbrewError(errors[0])
        cause = project.warnings[0] if project.is_only_solver and project.warnings else ""
        raise NetbrewError(
            cause or "There are no weights here. Train the project first.", file=path
        )
    return model


def score(
    name: str,
    open_model: Callable[[], Model],
    marking: Marking,
    progress: Progress = lambda *_: None,
) -> Score:
    problems: list[Problem] = []
    deadline = time.monotonic() + marking.seconds

    def in_time(done: int, total: int) -> None:
        progress(done, total)
        if time.monotonic() > deadline:
            raise _too_slow(marking)

    try:
        with closing(open_model()) as model:
            layers = analyse(model.net, TEST, sample_shape=model.sample_shape).layers
            if sum(each.multiply_adds for each in layers) > _QUICKEST * marking.seconds:
                raise _too_slow(marking)  # one batch, which nothing could interrupt
            if marking.source is None:
                result = evaluate(model, in_time)
            else:
                result, problems = evaluate_on(model, marking.source, in_time, marking.decimal)
            problems = [*review(model), *problems, *result.problems()]
    except NetbrewError as error:
        return Score(name, error=str(error))
    except MemoryError:
        return Score(name, error="Memory ran out. Use a smaller batch or net.")
    except Exception as error:  # even a fault of ours must not cost the other projects their rows
        logging.getLogger(__name__).debug("Scoring %s failed", name, exc_info=True)
        return Score(name, error=f"A fault in Netbrew: {error!r}")
    return Score(name, result.task, len(result.losses), result.metrics(), model.title, problems)


def _too_slow(marking: Marking) -> NetbrewError:
    return NetbrewError(
        f"Scoring it takes more than the {marking.seconds:g} s that each project is given. Score "
        "it alone, or raise --time-limit."
    )


def score_rows(scores: Sequence[Score]) -> Rows:
    names = list(dict.fromkeys(name for each in scores for name in each.metrics))
    yield "project", *names, "error"
    for each in scores:
        yield each.project, *map(each.metrics.get, names), each.error
