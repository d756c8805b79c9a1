"""A regression's predictions against its targets, one output at a time."""

import math

from PySide6.QtWidgets import QComboBox

from netbrew.tasks.regression import Regression
from netbrew.util.wording import format_amount
from netbrew_app.data import tiles
from netbrew_app.evaluation.views.base import ResultView
from netbrew_app.evaluation.views.fit_plot import FitPlot


class RegressionView(ResultView):
    _result: Regression

    def __init__(self) -> None:
        super().__init__()
        self.plot, self.output = FitPlot(), QComboBox()
        self.output.setAccessibleName("Output")
        self.lay_out(self.plot, summary_tools=(self.output,))
        self.plot.chosen.connect(self.chosen)
        self.output.activated.connect(self._show_output)

    def show_result(self, result: Regression) -> None:
        self._result = result
        self.output.clear()
        self.output.addItems(result.names)
        self.output.setVisible(len(result.names) > 1)
        self._show_output(0)

    def _show_output(self, column: int) -> None:
        result = self._result
        explained = result.explained(column)
        fit = "" if math.isnan(explained) else f", R² {explained:.3f}"
        self.set_summary(f"RMS error {format_amount(result.error(column), 4)}{fit}")
        self.plot.show_points(result.targets[:, column], result.predictions[:, column])
        caption = f"{result.names[column]} of {len(result.losses):,} test samples, worst first"
        self.show_samples(caption, tiles.fitted_samples(result, column))
