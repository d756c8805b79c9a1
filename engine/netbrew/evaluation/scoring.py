"""Scores of several models side by side, where one that is broken stops no other."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from netbrew.errors import NetbrewError, Problem, errors_among
from netbrew.evaluation.evaluate import evaluate, evaluate_on
from netbrew.model.model import Model
from netbrew.model.review import review
from netbrew.project.project import Project
from netbrew.tasks.base import Progress
from netbrew.util.tables import Rows


@dataclass(frozen=True)
class Score:
    project: str
    task: str = ""
    samples: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    weights: str = ""  # the model's title
    problems: Sequence[Problem] = ()  # warnings and notes
    error: str = ""


def best_model_in(path: Path, allow_python: bool = False) -> Model:
    """Of anything that opens as a project."""
    project = Project.open(path)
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
    source: Path | None = None,
    progress: Progress = lambda *_: None,
    decimal: str | None = None,
) -> Score:
    """On all of `source`, or else on the model's own test data."""
    problems: list[Problem] = []
    try:
        with closing(open_model()) as model:
            if source is None:
                result = evaluate(model, progress)
            else:
                result, problems = evaluate_on(model, source, progress, decimal)
            problems = [*review(model), *problems, *result.problems()]
    except NetbrewError as error:
        return Score(name, error=str(error))
    except MemoryError:
        return Score(name, error="Memory ran out. Use a smaller batch or net.")
    except Exception as error:  # even a fault of ours must not cost the other projects their rows
        logging.getLogger(__name__).debug("Scoring %s failed", name, exc_info=True)
        return Score(name, error=f"A fault in Netbrew: {error!r}")
    return Score(name, result.task, len(result.losses), result.metrics(), model.title, problems)


def score_rows(scores: Sequence[Score]) -> Rows:
    names = list(dict.fromkeys(name for each in scores for name in each.metrics))
    yield "project", *names, "error"
    for each in scores:
        yield each.project, *map(each.metrics.get, names), each.error
