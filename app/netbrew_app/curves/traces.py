"""From a run's series to the few points that a plot needs, however long the run is."""

from __future__ import annotations

import enum
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from netbrew.training.metrics import Key, Series
from netbrew_app.training.library import ListedRun

Numbers = NDArray[np.float64]
_SMOOTH_POINTS = 240


class Axis(enum.Enum):
    ITERATION = "Iteration"
    EPOCH = "Epoch"
    TIME = "Time"


@dataclass(eq=False)
class Trace:
    """One series of one run, along one axis."""

    entry: ListedRun
    key: Key
    series: Series
    axis: Axis
    _sums: Numbers | None = None

    @property
    def is_test(self) -> bool:
        return self.key[0] != "train"

    @property
    def span(self) -> tuple[float, float]:
        return self._along[0] * self._scale, self._along[-1] * self._scale

    def nearest(self, x: float) -> int:
        along, place = self._along, x / self._scale
        right = min(int(np.searchsorted(along, place)), len(along) - 1)
        return right - 1 if right and place - along[right - 1] < along[right] - place else right

    def x_at(self, index: int) -> float:
        return float(self._along[index] * self._scale)

    def x_of_iteration(self, iteration: int) -> float:
        if self.axis is not Axis.TIME:
            return iteration * self._scale
        index = min(int(np.searchsorted(self.series.iterations, iteration)), len(self.series) - 1)
        return self.x_at(index)

    def outline(self, left: float, right: float, columns: int) -> tuple[Numbers, Numbers]:
        """The points in view; of too many, each column's extremes, so that no spike is lost."""
        start, stop = self._visible(left, right)
        x, y = self._along[start:stop], self.series.values[start:stop]
        if len(x) <= 2 * columns:
            return x * self._scale, y
        edges = np.linspace(0, len(x), columns, endpoint=False).astype(np.intp)
        extremes = np.stack([np.fmin.reduceat(y, edges), np.fmax.reduceat(y, edges)], axis=1)
        extremes[1::2] = extremes[1::2, ::-1]  # down one column and up the next: less to draw
        return np.append(x[edges].repeat(2), x[-1]) * self._scale, np.append(extremes, y[-1])

    def smoothed(self, left: float, right: float, window: int) -> tuple[Numbers, Numbers]:
        start, stop = self._visible(left, right)
        indexes = np.linspace(start, stop - 1, min(stop - start, _SMOOTH_POINTS)).astype(np.intp)
        window = max(window, (stop - start) // _SMOOTH_POINTS)
        return self._along[indexes] * self._scale, self.means(indexes, window)

    def means(self, indexes: NDArray[np.intp], window: int) -> Numbers:
        """Of the points up to each. The window opens slowly, so as not to lag the first fall."""
        values = self.series.values
        if self._sums is None or len(self._sums) != len(values) + 1:
            self._sums = np.concatenate([[0], np.cumsum(np.where(np.isfinite(values), values, 0))])
        first, end = indexes - np.minimum(window - 1, indexes // 4), indexes + 1
        return (self._sums[end] - self._sums[first]) / (end - first)

    def _visible(self, left: float, right: float) -> tuple[int, int]:
        start, stop = np.searchsorted(self._along, [left / self._scale, right / self._scale])
        return max(int(start) - 1, 0), min(int(stop) + 1, len(self.series))

    @property
    def _along(self) -> Numbers:
        return self.series.seconds if self.axis is Axis.TIME else self.series.iterations

    @property
    def _scale(self) -> float:
        if self.axis is not Axis.EPOCH:
            return 1.0
        record = self.entry.folder.record
        known = record.epoch_size > 0 and record.batch_size > 0
        return record.batch_size / record.epoch_size if known else 1.0
