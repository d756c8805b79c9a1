"""A regression's predictions against its targets."""

from __future__ import annotations

from typing import Any

import numpy as np
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from netbrew.data.source import Array, spread_indexes
from netbrew.util.wording import format_amount
from netbrew_app.widgets.theme import theme

_MOST_POINTS = 3000


class FitPlot(QWidget):
    chosen = Signal(int)  # the index of a sample whose point was clicked

    def __init__(self) -> None:
        import pyqtgraph

        super().__init__()
        theme.configure_plots()
        self._plot = pyqtgraph.PlotWidget(enableMenu=False)
        self._plot.setLabels(bottom="target", left="predicted")
        self._plot.hideButtons()
        self._plot.getPlotItem().layout.setContentsMargins(2, 2, 8, 6)
        self._plot.setMouseEnabled(False, False)
        self._diagonal = pyqtgraph.InfiniteLine(angle=45)
        self.points = pyqtgraph.ScatterPlotItem(
            size=6, pen=None, hoverable=True, hoverSize=10, tip=_tip
        )
        self.points.sigClicked.connect(self._choose)
        self._plot.addItem(self._diagonal)
        self._plot.addItem(self.points)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._plot)
        theme.changed.connect(self._recolour)
        self._recolour()

    def sizeHint(self) -> QSize:
        return QSize(340, 200)

    def show_points(self, targets: Array, predictions: Array) -> None:
        """Of very many, an even share by the size of the error, the worst included."""
        usable = np.flatnonzero(np.isfinite(targets) & np.isfinite(predictions))
        order = usable[np.argsort(np.abs(predictions - targets)[usable])]
        shown = order[spread_indexes(len(order), _MOST_POINTS)]
        self.points.setData(x=targets[shown], y=predictions[shown], data=shown.tolist())
        if len(shown):
            both = np.concatenate([targets[shown], predictions[shown]])
            span = float(both.min()), float(both.max())
            self._plot.setRange(xRange=span, yRange=span, padding=0.06)
        self._recolour()

    def _choose(self, _item: object, points: Any, _event: object) -> None:
        if len(points):
            self.chosen.emit(points[0].data())

    def _recolour(self) -> None:
        self._plot.setBackground(theme.color("panel"))
        for side in ("left", "bottom"):
            axis = self._plot.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setPen(theme.color("border"))
            axis.setTextPen(theme.color("muted"))
        self._diagonal.setPen(theme.color("disabled"), style=Qt.PenStyle.DashLine)
        ink = theme.series(0)
        ink.setAlpha(150)
        self.points.setBrush(ink)


def _tip(x: float, y: float, data: int) -> str:
    return f"sample {data:,}: target {format_amount(x)}, predicted {format_amount(y)}"
