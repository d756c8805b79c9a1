"""A plot's axis, with few ticks at round numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence

import pyqtgraph as pg

from netbrew.util.wording import round_ticks
from netbrew_app.widgets.theme import theme

_PIXELS_PER_TICK = {"left": 30, "bottom": 70}


def log_ticks(low: float, high: float, most: int) -> list[float]:
    """Takes and gives logarithms."""
    if high - low < 0.8:
        return [math.log10(tick) for tick in round_ticks(10**low, 10**high, most)]
    decades = range(math.floor(low), math.ceil(high) + 1)
    for digits in ((1, 2, 5), (1, 3)):
        places = (decade + math.log10(digit) for decade in decades for digit in digits)
        if len(ticks := [place for place in places if low <= place <= high]) <= most:
            return ticks
    every = math.ceil((high - low) / most)
    return [decade for decade in decades if low <= decade <= high and decade % every == 0]


class RoundAxis(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str) -> None:
        super().__init__(side, pen=theme.color("border"), textPen=theme.color("muted"))
        self.setStyle(tickLength=0, tickTextOffset=5, tickAlpha=150, hideOverlappingLabels=False)
        self.enableAutoSIPrefix(False)

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        most = max(int(size / _PIXELS_PER_TICK[self.orientation]), 2)
        return [(1.0, (log_ticks if self.logMode else round_ticks)(low, high, most))]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        if self.orientation == "bottom" and not self.logMode:
            return [f"{value:,.10g}" for value in values]
        return [f"{10.0**value if self.logMode else value:.4g}" for value in values]
