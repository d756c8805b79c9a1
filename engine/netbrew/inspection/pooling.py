"""Where a pooling layer's windows lie, who wins them, and where their gradients go."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from netbrew.inspection.indices import Array
from netbrew.layers.pooling_geometry import PoolAxis

Cell = tuple[int, int]  # row and column within one plane

# Of a sample's largest value. A convolution rounds by up to this much, and not alike in every cell.
_TIE_TOLERANCE = 2e-5


def tie_tolerance(sample: Array) -> float:
    """How close two of the sample's values must be for rounding to decide which is larger."""
    largest = np.abs(sample).max(initial=0, where=np.isfinite(sample))
    return _TIE_TOLERANCE * float(largest)


@dataclass(frozen=True)
class Box:
    """Rows and columns of a plane. They may reach outside it, into the padding."""

    rows: range
    columns: range

    @classmethod
    def around(cls, cell: Cell) -> Box:
        return cls(range(cell[0], cell[0] + 1), range(cell[1], cell[1] + 1))

    def clipped(self, height: int, width: int) -> Box:
        return Box(_clip(self.rows, 0, height), _clip(self.columns, 0, width))

    def cells(self) -> list[Cell]:
        return [(row, column) for row in self.rows for column in self.columns]

    def __contains__(self, cell: Cell) -> bool:
        return cell[0] in self.rows and cell[1] in self.columns

    @property
    def area(self) -> int:
        return len(self.rows) * len(self.columns)


def _clip(span: range, start: int, stop: int) -> range:
    return range(max(span.start, start), min(span.stop, stop))


@dataclass(frozen=True)
class PoolGeometry:
    """Its properties are pairs: along the height, then along the width."""

    axes: tuple[PoolAxis, PoolAxis]

    @property
    def input(self) -> Cell:
        return self.axes[0].size, self.axes[1].size

    @property
    def output(self) -> Cell:
        return self.axes[0].pooled, self.axes[1].pooled

    @property
    def kernel(self) -> Cell:
        return self.axes[0].kernel, self.axes[1].kernel

    @property
    def pad(self) -> Cell:
        return self.axes[0].pad, self.axes[1].pad

    def window(self, output: Cell) -> Box:
        """With its padding, but without what overhangs even that."""
        return Box(self._span(0, output[0]), self._span(1, output[1]))

    def inside(self, output: Cell) -> Box:
        """The window's real cells."""
        return self.window(output).clipped(*self.input)

    def divisor(self, output: Cell) -> int:
        """What average pooling divides by: Caffe counts padding, but not overhang."""
        return self.window(output).area

    def divisors(self) -> NDArray[np.int64]:
        rows, columns = (
            [len(self._span(axis, place)) for place in range(self.output[axis])] for axis in (0, 1)
        )
        return np.outer(rows, columns)

    def covering(self, cell: Cell) -> list[Cell]:
        """The outputs whose windows hold an input cell."""
        rows, columns = (
            [place for place in range(self.output[axis]) if cell[axis] in self._span(axis, place)]
            for axis in (0, 1)
        )
        return [(row, column) for row in rows for column in columns]

    def winner(self, mask: Array, output: Cell) -> Cell | None:
        """`mask` is one plane's, here and below."""
        stored = int(mask[output])
        return None if stored < 0 else divmod(stored, self.input[1])

    def won_by(self, mask: Array, cell: Cell) -> list[Cell]:
        return [output for output in self.covering(cell) if self.winner(mask, output) == cell]

    def winners(self, mask: Array) -> NDArray[np.bool_]:
        """For a mask with any leading axes: which input cells won at least one window."""
        stored = mask.reshape(-1, self.output[0] * self.output[1]).astype(np.intp)
        area = self.input[0] * self.input[1]
        won = np.zeros((len(stored), area + 1), np.bool_)  # the spare column takes the -1s
        np.put_along_axis(won, stored, True, axis=1)
        return won[:, :area].reshape(*mask.shape[:-2], *self.input)

    def places(self, mask: Array) -> NDArray[np.intp]:
        """Each winner's position in its window, counted row by row; -1 where there is none."""
        rows, columns = np.divmod(mask.astype(np.intp), self.input[1])
        tops, lefts = (np.array([axis.start(n) for n in range(axis.pooled)]) for axis in self.axes)
        rows, columns = rows - tops[:, None], columns - lefts
        return np.where(mask >= 0, rows * self.kernel[1] + columns, -1)

    def maxima(self, planes: Array, tops: Array, tolerance: float) -> NDArray[np.intp]:
        """How many cells of each window are within `tolerance` of its output. Over 1 is a tie."""
        count = np.zeros(tops.shape, np.intp)
        starts = [np.array([axis.start(n) for n in range(axis.pooled)]) for axis in self.axes]
        # Only the real cells, of which a window with a huge padding has few.
        spans = [min(axis.kernel, axis.size) for axis in self.axes]
        if math.prod(spans) > math.prod(self.output):  # as in global pooling: loop over the fewer
            for row, column in np.ndindex(self.output):
                box = self.inside((row, column))
                cells = planes[
                    ..., box.rows.start : box.rows.stop, box.columns.start : box.columns.stop
                ]
                least = tops[..., row, column, None, None] - tolerance
                count[..., row, column] = (cells >= least).sum(axis=(-2, -1))
            return count
        for tap in np.ndindex(*spans):
            rows, columns = (np.maximum(start, 0) + n for start, n in zip(starts, tap, strict=True))
            inside = np.outer(
                rows < np.minimum(starts[0] + self.kernel[0], self.input[0]),
                columns < np.minimum(starts[1] + self.kernel[1], self.input[1]),
            )
            cells = planes.take(rows, -2, mode="clip").take(columns, -1, mode="clip")
            count += inside & (cells >= tops - tolerance)
        return count

    def win_shares(self, mask: Array) -> NDArray[np.float64]:
        """For each position in the window, the share of windows that it wins."""
        places = self.places(mask)[mask >= 0]
        wins = np.bincount(places, minlength=self.kernel[0] * self.kernel[1])
        return wins.reshape(self.kernel) / max(places.size, 1)

    def _span(self, axis: int, place: int) -> range:
        start = self.axes[axis].start(place)
        return range(start, start + self.axes[axis].span(place))
