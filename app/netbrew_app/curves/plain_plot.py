"""A plot that stands still, for dialogs."""

from typing import Any

import pyqtgraph as pg

from netbrew_app.curves.axes import RoundAxis
from netbrew_app.widgets.theme import theme


def plain_plot(across: str, up: str) -> Any:
    theme.configure_plots()
    axes = {side: RoundAxis(side) for side in ("left", "bottom")}
    plot = pg.PlotWidget(background=theme.color("panel"), enableMenu=False, axisItems=axes)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    plot.setLabel("bottom", across)
    plot.setLabel("left", up)
    plot.getAxis("left").setGrid(150)
    plot.getAxis("left").setWidth(64)
    plot.getPlotItem().setContentsMargins(0, 10, 24, 0)
    return plot
