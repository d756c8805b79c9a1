"""One plot of the curves panel: a quantity of every run on show."""

from __future__ import annotations

import html
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from netbrew.training.metrics import LOSS, RATE
from netbrew_app.curves.axes import RoundAxis
from netbrew_app.curves.traces import Axis, Numbers, Trace
from netbrew_app.training.library import colour_of, colour_of_tests
from netbrew_app.widgets.theme import blend, theme

_MOST_DOTS = 60
_FEWEST_SMOOTHED = 3
_HIGHEST_LOSS = 2.5  # of several runs' losses, in multiples of the highest first one
_TEST_STYLES = (Qt.PenStyle.DashLine, Qt.PenStyle.DotLine, Qt.PenStyle.DashDotLine)


class Line:
    """A trace's items: its own points, and either their smoothed course or a dot on each."""

    def __init__(self, trace: Trace, variant: int, alone: bool) -> None:
        self.trace = trace
        self.raw = pg.PlotCurveItem(connect="finite")
        self.course = pg.PlotCurveItem(connect="finite", antialias=True)
        colour = colour_of_tests(trace.entry, alone) if trace.is_test else colour_of(trace.entry)
        faint = blend(theme.color("panel"), colour, 0.3)
        style = _TEST_STYLES[variant % 3] if trace.is_test else Qt.PenStyle.SolidLine
        self.course.setPen(pg.mkPen(colour, style=style))
        self._pens = pg.mkPen(colour), pg.mkPen(faint)
        self.dots = pg.ScatterPlotItem(
            size=6, pen=pg.mkPen(colour, width=1.4), brush=theme.color("panel"), antialias=True
        )
        self.raw.setZValue(-1)
        self.course.setZValue(trace.is_test)
        self.dots.setZValue(2)
        self._drawn: tuple[object, Numbers] | None = None
        self.items = (self.raw, self.course, self.dots)

    def draw(self, left: float, right: float, columns: int, window: int, log: bool) -> Numbers:
        """Gives the heights that are drawn. Most lines have not changed since the last time."""
        is_rate = self.trace.key[1] == RATE
        state = (left, right, columns, window, log, len(self.trace.series), is_rate and self._end())
        if self._drawn is None or self._drawn[0] != state:
            self._drawn = state, self._redraw(left, right, columns, window, log)
        return self._drawn[1]

    def _redraw(self, left: float, right: float, columns: int, window: int, log: bool) -> Numbers:
        trace = self.trace
        x, y = trace.outline(left, right, columns)
        if trace.key[1] == RATE:  # it holds from each row to the next
            x, y = np.append(x.repeat(2)[1:], max(x[-1], self._end())), y.repeat(2)
        y = _heights(y, log)
        if trace.is_test or trace.key[1] == RATE:
            self.course.setData(x, y)
            dotted = np.isfinite(y) & (trace.is_test and len(x) <= _MOST_DOTS)
            self.dots.setData(x[dotted], y[dotted])
            return y
        points = self.points_in(window)
        self.raw.setData(x, y, pen=self._pens[points > 1], connect="finite")
        self.course.setVisible(points > 1)
        if points > 1:
            smooth_x, smooth_y = trace.smoothed(left, right, points)
            self.course.setData(smooth_x, _heights(smooth_y, log))
        if len(x) == 1 or len(self.dots.data):  # one point makes no line
            self.dots.setData(x[: len(x) == 1], y[: len(x) == 1])
        return y

    def set_density(self, ratio: float) -> None:
        """Plots' pens count the device's pixels, of which a fine screen has several to a point."""
        pen = self.course.opts["pen"]
        pen.setWidthF(1.6 * ratio)
        self.course.setPen(pen)

    def points_in(self, window: int) -> int:
        """Outputs other than the loss have a point only every `display` iterations."""
        iterations = self.trace.series.iterations
        spacing = (iterations[-1] - iterations[0]) / max(len(iterations) - 1, 1)
        return max(round(window / max(spacing, 1)), 1 if window == 1 else _FEWEST_SMOOTHED)

    def _end(self) -> float:
        trace = self.trace
        record = trace.entry.folder.record
        return record.seconds if trace.axis is Axis.TIME else trace.x_of_iteration(record.iteration)


class Chart:
    def __init__(self, title: str, traces: Sequence[Trace], alone: bool) -> None:
        self.title, self._alone, self._heading = title, alone, ""
        self.log = False
        axes = {side: RoundAxis(side) for side in ("left", "bottom")}
        self.plot: Any = pg.PlotItem(enableMenu=False, axisItems=axes)
        self.view: Any = self.plot.getViewBox()
        self.plot.hideButtons()
        self.plot.setTitle(" ", color=theme.color("muted"), size="9pt", justify="left")
        self.plot.titleLabel.setMaximumHeight(20)
        self.plot.layout.setRowFixedHeight(0, 20)
        self.view.setMouseEnabled(x=True, y=False)
        self.view.disableAutoRange()
        self.plot.getAxis("left").setWidth(50)
        self.plot.getAxis("left").setGrid(150)
        self.plot.getAxis("left").setZValue(self.view.zValue() - 1)  # the grid under the curves
        test_keys = list(dict.fromkeys(trace.key for trace in traces if trace.is_test))
        self.lines = [Line(t, test_keys.index(t.key) if t.is_test else 0, alone) for t in traces]
        for item in (item for line in self.lines for item in line.items):
            self.view.addItem(item, ignoreBounds=True)
        self.crosshair = pg.InfiniteLine(pen=theme.color("muted"))
        self.crosshair.hide()
        self.view.addItem(self.crosshair, ignoreBounds=True)

    def draw(self, window: int, log: bool) -> None:
        """Fits the height to what is in view."""
        if log != self.log:
            self.log = log
            self.plot.getAxis("left").setLogMode(log)
        left, right = self.view.viewRange()[0]
        columns = max(int(self.view.width()), 200)
        drawn = [line.draw(left, right, columns, window, log) for line in self.lines]
        self._head(window)
        heights = self._heights_to_fit(drawn)
        low, high = (heights.min(), heights.max()) if heights.size else (0.0, 1.0)
        high = high if low or high else 1.0  # a lone zero stands at the foot of the axis
        margin = (high - low) or abs(high)
        bottom, top = low - 0.13 * margin, high + 0.06 * margin
        # A change too small to see is not worth laying out the axis again.
        if not np.allclose(self.view.viewRange()[1], (bottom, top), rtol=0, atol=0.02 * margin):
            self.view.setYRange(bottom, top, padding=0)

    def _heights_to_fit(self, drawn: list[Numbers]) -> Numbers:
        """A run that has blown up leaves the plot at the top, so as not to flatten the others."""
        sound = [
            (line, heights)
            for line, heights in zip(self.lines, drawn, strict=True)
            if line.trace.entry.folder.record.status != "diverged"
        ]
        heights: Numbers = np.concatenate([np.empty(0), *([each for _, each in sound] or drawn)])
        heights = heights[np.isfinite(heights)]
        firsts = np.array(
            [line.trace.series.values[0] for line, _ in sound if line.trace.key[1] == LOSS]
        )
        if self._alone or not np.any(firsts > 0):
            return heights
        return np.minimum(
            heights, _heights(_HIGHEST_LOSS * np.nanmax(firsts, keepdims=True), self.log)
        )

    def _head(self, window: int) -> None:
        """The title, with the latest values if they are of one run."""
        parts = [html.escape(self.title[:24])]
        for line in sorted(self.lines[:2] if self._alone else (), key=lambda e: e.trace.is_test):
            trace, colour = line.trace, line.course.opts["pen"].color().name()
            value = trace.series.values[-1]
            if not trace.is_test and trace.key[1] != RATE and line.points_in(window) > 1:
                value = trace.means(np.array([len(trace.series) - 1]), line.points_in(window))[0]
            parts.append(f'<b style="color:{colour}">{value:.3g}</b>')
        if (heading := "&nbsp;&nbsp; ".join(parts)) != self._heading:
            self._heading = heading
            self.plot.titleLabel.setText(heading)

    @property
    def floor(self) -> float:
        """The height of the marks, below the lowest curve."""
        low, high = self.view.viewRange()[1]
        return float(low + 0.05 * (high - low))

    def readings(self, x: float, window: int) -> list[tuple[Trace, str]]:
        found = []
        for line in self.lines:
            trace = line.trace
            index = trace.nearest(x)
            if trace.key[1] == RATE:
                index -= bool(index and trace.x_at(index) > x)
            text = f"{trace.series.values[index]:.4g} at {trace.series.iterations[index]:,.0f}"
            if not trace.is_test and trace.key[1] != RATE and line.points_in(window) > 1:
                mean = trace.means(np.array([index]), line.points_in(window))[0]
                text += f", smoothed {mean:.4g}"
            found.append((trace, text))
        return found


def _heights(values: Numbers, log: bool) -> Numbers:
    with np.errstate(all="ignore"):
        heights = np.log10(values) if log else values
    return np.where(np.isfinite(heights), heights, math.nan)
