"""What is wrong with a user's files, said in a form that can be shown, sorted and fixed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

Severity = Literal["error", "warning", "note"]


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
        return "\n".join(map(str, self.problems))


class BadValueError(NetbrewError, ValueError):
    """pycaffe raises ValueError for these, and scripts catch that."""


class BadTypeError(NetbrewError, TypeError):
    """And TypeError for these."""


class UnknownNameError(NetbrewError, KeyError, ValueError):
    """And KeyError for a blob that the net lacks, and ValueError for a layer."""


def errors_among(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]
