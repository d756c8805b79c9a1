"""One channel of a pooling layer, and what happens at one of its cells, in words and numbers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from netbrew.inspection.capture import LayerCapture
from netbrew.inspection.explain.sums import window_grid
from netbrew.inspection.explain.terms import Grid, worked
from netbrew.inspection.indices import Array
from netbrew.inspection.pooling import Cell, PoolGeometry, tie_tolerance
from netbrew.proto.caffe_pb2 import PoolingParameter
from netbrew.util.wording import format_number

_MOST_ADDENDS = 6


def place_name(cell: Cell) -> str:
    return f"({cell[0]},\N{NO-BREAK SPACE}{cell[1]})"


@dataclass(frozen=True, eq=False)
class PooledPlane:
    geometry: PoolGeometry
    method: int
    tolerance: float  # within which rounding decides the larger of two cells
    bottom: Array
    top: Array
    mask: Array | None
    bottom_diff: Array | None
    top_diff: Array | None

    @classmethod
    def of(cls, layer: LayerCapture, sample: int, channel: int) -> PooledPlane:
        """For a layer that has run forward."""
        bottom, top, at = layer.bottoms[0], layer.tops[0], (sample, channel)
        assert layer.pooling and bottom.data is not None and top.data is not None
        extras = (None if a is None else a[at] for a in (layer.mask, bottom.diff, top.diff))
        tolerance = tie_tolerance(bottom.data[sample])
        method = layer.param.pooling_param.pool
        return cls(layer.pooling, method, tolerance, bottom.data[at], top.data[at], *extras)

    @property
    def averages(self) -> bool:
        return self.method == PoolingParameter.AVE

    def winner(self, output: Cell) -> Cell | None:
        return None if self.mask is None else self.geometry.winner(self.mask, output)

    def tied(self, output: Cell) -> list[Cell]:
        """The window's maxima, if it has several, however rounding has ranked them."""
        if self.method != PoolingParameter.MAX:
            return []
        box, least = self.geometry.inside(output), self.top[output] - self.tolerance
        places = np.argwhere(
            self.bottom[box.rows.start : box.rows.stop, box.columns.start : box.columns.stop]
            >= least
        ).tolist()
        cells = [(box.rows[row], box.columns[column]) for row, column in places]
        return cells if len(cells) > 1 else []

    def fed_by(self, cell: Cell) -> list[Cell]:
        """The outputs that an input cell has a part in."""
        if self.mask is None:
            return self.geometry.covering(cell)
        return self.geometry.won_by(self.mask, cell)

    def share(self, output: Cell) -> float:
        """What an output sends back to each cell that had a part in it."""
        assert self.top_diff is not None
        divisor = max(self.geometry.divisor(output), 1) if self.averages else 1
        return float(self.top_diff[output]) / divisor

    def grids(self, output: Cell, backward: bool) -> list[Grid]:
        box = self.geometry.window(output)
        window = window_grid("window", self.bottom, box, self.winner(output))
        if not backward or self.top_diff is None:
            return [window, Grid("output", self.top[output].reshape(1, 1), operator="→")]
        sent = np.full(window.values.shape, self.share(output) if self.averages else 0.0)
        if window.winner is not None:
            sent[window.winner] = self.share(output)
        return [
            window,
            Grid("sent back", sent, window.padding, window.winner),
            Grid("output diff", self.top_diff[output].reshape(1, 1), operator="←"),
        ]

    def about_output(self, output: Cell, backward: bool) -> str:
        inside, window = self.geometry.inside(output), self.geometry.window(output)
        name, winner = f"Output {place_name(output)}", self.winner(output)
        if not inside.area:
            return f"{name} has a window wholly outside the input, and is 0."
        cells = self.bottom[np.ix_(inside.rows, inside.columns)]
        if self.averages:
            divisor = f"{window.area}{', padding included' if window.area > inside.area else ''}"
            if backward:
                share = format_number(self.share(output))
                return (
                    f"{name} divides its diff by {divisor}. Each cell of its window gets {share}."
                )
            total = float(cells.sum(dtype=np.float64))
            return f"{name} is its window's sum, {format_number(total)}, divided by {divisor}."
        if winner is None:
            weighted = self.mask is None
            return f"{name} {'weights each cell by its size' if weighted else 'has no winner'}."
        tied = self.tied(output)
        ties = len(tied)
        if tied and winner != tied[0]:
            sent = " It gets the whole diff." if backward else ""
            return (
                f"{name} is a tie: {ties} cells are equal but for rounding. A tie should go to the "
                f"first, {place_name(tied[0])}, but rounding picked {place_name(winner)}.{sent}"
            )
        if backward:
            why = "nudging them would not change it" if ties <= 1 else "a tie goes to the first"
            return (
                f"{name} sends its whole diff, {format_number(self.share(output))}, to its winner "
                f"{place_name(winner)}. The losers get nothing: {why}."
            )
        how = "its window's maximum" if ties <= 1 else f"the first of {ties} equal maxima in a tie"
        how = how if self.method == PoolingParameter.MAX else "a cell drawn by its size"
        row, column, width = *winner, self.geometry.input[1]
        return (
            f"{name} copies {how}, {format_number(self.bottom[winner])}, from "
            f"{place_name(winner)}. The mask stores where it was: {row} × {width} + {column} = "
            f"{row * width + column}."
        )

    def about_input(self, cell: Cell, backward: bool) -> str:
        name, fed = f"Input {place_name(cell)}", self.fed_by(cell)
        covering = len(self.geometry.covering(cell))
        if not fed:
            lost = "lost its window" if covering == 1 else f"lost all {covering} of its windows"
            if any(cell in self.tied(output) for output in self.geometry.covering(cell)):
                lost = "tied for the maximum but was not picked"
            outcome = "its diff is 0" if backward else "no output depends on it"
            return f"{name} {lost if covering else 'lies in no window'}, so {outcome}."
        verb = "lies in" if self.mask is None else "won"
        windows = f"the window of output {place_name(fed[0])}"
        told = f"{name} {verb} {windows if len(fed) == 1 else f'{len(fed)} windows'}"
        if not backward or self.bottom_diff is None:
            return f"{told}."
        total = format_number(self.bottom_diff[cell])
        if len(fed) == 1:
            part = "a share" if self.averages else "all"
            return f"{told}, so it gets {part} of that output's diff: {total}."
        addends = worked(" + ".join(["{}"] * len(fed)), *map(self.share, fed))
        shown = f"{addends} = " if len(fed) <= _MOST_ADDENDS else ""
        return f"{told}, and what they send back adds up: {shown}{total}."
