"""What is wrong with a user's files, said in a form that can be shown, sorted and fixed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

Severity = Literal["error", "warning", "note"]

_LAYERS_NAMED = 5


@dataclass(frozen=True)
class FieldChange:
    """One field to set, or to clear if `value` is None."""

    layer_index: int | None  # None for a field of the net or solver itself
    field: str  # a path such as "convolution_param.kernel_size" or "bottom[1]"
    value: object


@dataclass(frozen=True)
class Fix:
    """Edits that cure a problem, offered only where the cure is clear."""

    title: str
    changes: tuple[FieldChange, ...]


@dataclass(frozen=True)
class Problem:
    """`message` gives the cause and what to do about it; the other fields say where."""

    severity: Severity
    message: str
    file: Path | None = None
    line: int | None = None  # from 1
    layer: str | None = None
    layer_index: int | None = None  # the layer's place in its file, since names may repeat
    field: str | None = None
    fix: Fix | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        if self.file is None and place:
            place = f"line {place}"
        layer = "" if self.layer is None else f'layer "{self.layer}"'
        return ": ".join(part for part in (place, layer, self.message) if part)

    def located(self, **place: Any) -> Problem:
        """A copy with those parts of its place filled in that it did not know yet."""
        return replace(self, **{k: v for k, v in place.items() if getattr(self, k) is None})


class NetbrewError(RuntimeError):
    """A deliberate refusal of the user's input. Any other exception is a fault of ours.

    A RuntimeError, because that is what pycaffe scripts catch.
    """

    def __init__(self, cause: str | Problem | Iterable[Problem], **place: Any) -> None:
        """`place` takes the fields of `Problem`: `file`, `line`, `layer`, `field`, `fix`."""
        if isinstance(cause, str):
            cause = Problem("error", cause)
        causes = [cause] if isinstance(cause, Problem) else cause
        self.problems = tuple(problem.located(**place) for problem in causes)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, condensed(self.problems)))


class BadValueError(NetbrewError, ValueError):
    """pycaffe raises ValueError for these, and scripts catch that."""


class BadTypeError(NetbrewError, TypeError):
    """And TypeError for these."""


class UnknownNameError(NetbrewError, KeyError, ValueError):
    """And KeyError for a blob that the net lacks, and ValueError for a layer."""


def errors_among(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]


def condensed(problems: Iterable[Problem]) -> list[Problem]:
    """For a list that people read: what several layers have alike is said once, at the first."""
    alike: dict[object, list[Problem]] = {}
    for problem in problems:
        gist = problem.severity, problem.file, problem.message
        alike.setdefault(problem if problem.layer is None else gist, []).append(problem)
    return [_for_all(*group) for group in alike.values()]


def _for_all(first: Problem, *others: Problem) -> Problem:
    layers = dict.fromkeys(each.layer for each in others if each.layer != first.layer)
    if not layers:
        return first
    named = ", ".join(f'"{name}"' for name in list(layers)[:_LAYERS_NAMED])
    more = f" and {len(layers) - _LAYERS_NAMED:,} more" if len(layers) > _LAYERS_NAMED else ""
    return replace(first, message=f"{first.message} The same goes for {named}{more}.")
