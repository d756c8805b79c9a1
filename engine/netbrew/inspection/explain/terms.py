"""The form that every explanation takes: terms that add up to the value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from netbrew.inspection.capture import BlobCopy, LayerCapture
from netbrew.inspection.indices import Array, Index, index_at
from netbrew.inspection.value_ref import Link
from netbrew.util.wording import format_number

MOST_TERMS = 6


@dataclass(frozen=True)
class Term:
    label: str
    working: str  # the arithmetic, with its numbers
    value: float
    links: tuple[Link, ...] = ()  # to its factors; shown in place of the label


@dataclass(frozen=True, eq=False)
class Grid:
    """A small matrix to draw with its numbers."""

    title: str
    values: Array
    padding: Array | None = None  # which cells lie outside the input
    winner: tuple[int, int] | None = None
    operator: str = ""  # what stands before it
    tones: Array | None = None  # what sets its colours, if not the values


@dataclass(frozen=True, eq=False)
class Explanation:
    formula: str
    terms: Sequence[Term]
    grids: Sequence[Grid] = ()
    note: str = ""
    steps: Sequence[Term] = ()  # results on the way to the terms, which are not added up
    columns: tuple[str, str] = ("", "")  # titles for the terms' labels and workings
    im2col: Explanation | None = None  # the same sum, as a matrix product makes it

    @property
    def total(self) -> float:
        return sum(term.value for term in self.terms)


@dataclass(frozen=True)
class Question:
    layer: LayerCapture
    top: int
    index: Index

    def bottom(self, number: int = 0) -> Array:
        return _data(self.layer.bottoms[number])

    def param(self, number: int) -> Array:
        return _data(self.layer.params[number])

    def line(self, axis: int) -> Array:
        """The bottom's values along one axis, through the same place."""
        others = self.index[:axis] + self.index[axis + 1 :]
        return np.asarray(np.moveaxis(self.bottom(), axis, -1)[others], np.float64)

    @property
    def bottoms(self) -> list[Array]:
        return [_data(copy) for copy in self.layer.bottoms]

    @property
    def x(self) -> np.float64:
        """The bottom's value at the same place."""
        return np.float64(self.bottom().reshape(self.layer.tops[self.top].shape)[self.index])

    @property
    def y(self) -> np.float64:
        return np.float64(_data(self.layer.tops[self.top])[self.index])


Rule = Callable[[Question], Explanation | None]


def _data(copy: BlobCopy) -> Array:
    assert copy.data is not None, "a layer that has run has its bottoms and parameters"
    return copy.data


def worked(template: str, *numbers: float) -> str:
    """Fills in numbers, the negative ones in brackets where an operator stands before them."""
    parts = template.split("{}")
    text = parts[0]
    for number, after in zip(numbers, parts[1:], strict=True):
        bare = not number < 0 or not text.rstrip().endswith(("×", "+", "−", "÷"))
        text += (format_number(number) if bare else f"({format_number(number)})") + after
    return text


def largest(
    values: Array,
    describe: Callable[[Index], tuple[str, str]],
    noun: str,
    links: Callable[[Index], tuple[Link, ...]] = lambda _index: (),
) -> list[Term]:
    """A term for each of the largest values, and one for all the rest."""
    flat = values.reshape(-1)
    order = np.arange(flat.size)
    if flat.size > MOST_TERMS + 1:
        order = np.argsort(-np.nan_to_num(np.abs(flat), nan=np.inf), kind="stable")[:MOST_TERMS]
    places = [index_at(at, values.shape) for at in order]
    terms = [Term(*describe(at), float(values[at]), links(at)) for at in places]
    if len(order) < flat.size:
        rest = float(np.delete(flat, order).sum())
        terms.append(Term(f"{flat.size - len(order):,} smaller {noun}", "", rest))
    return terms
