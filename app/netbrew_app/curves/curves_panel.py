"""The curves of the runs on show, with the controls for reading and saving them."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QMenu,
    QSlider,
    QStackedLayout,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from netbrew.training.folder import StoredSnapshot
from netbrew_app.curves.charts import Charts
from netbrew_app.curves.curve_files import FORMATS, choose_and_save
from netbrew_app.curves.legend import Legend
from netbrew_app.curves.run_list import RunList
from netbrew_app.curves.traces import Axis
from netbrew_app.training.library import ListedRun
from netbrew_app.training.run_actions import RunActions
from netbrew_app.widgets import settings
from netbrew_app.widgets.buttons import Segmented, icon_button
from netbrew_app.widgets.labels import EmptyHint, plain_label, plain_menu_text, plain_tooltip
from netbrew_app.widgets.theme import theme

# Painting holds the interpreter, which the run needs between its kernels.
_REDRAW_MS, _LATER_REDRAW_MS = 400, 1000
_EARLY_ITERATIONS = 300  # while the curve changes most
_HINT = "Loss and accuracy are drawn here as the net learns."
_WINDOWS = (1, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 5000)  # iterations


class CurvesPanel(QWidget):
    def __init__(self, runs: RunActions) -> None:
        super().__init__()
        self._runs, self._library = runs, runs.library
        self.charts, self.legend = Charts(self._library), Legend(self._library)
        self.hint = EmptyHint(_HINT, "Train (F5)", runs.training.train)
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(0, 4, 0, 0)
        column.setSpacing(0)
        column.addLayout(self._controls())
        self.runs = RunList(self._library)
        beside = QHBoxLayout()
        beside.addWidget(self.runs)
        beside.addWidget(self.charts, 1)
        column.addLayout(beside, 1)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.hint)
        self._pages.addWidget(page)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._catch_up)
        self._stale = self._marks_stale = False
        self._library.changed.connect(self._changed)
        self._library.grew.connect(self._grew)
        runs.training.started.connect(self._started)
        runs.training.state_changed.connect(self.refresh)
        theme.changed.connect(self.refresh)
        self.charts.snapshot_clicked.connect(self._offer)
        self._smooth(self.smoothing.value())

    def refresh(self) -> None:
        self._stale = self._marks_stale = True
        self._catch_up()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _controls(self) -> QHBoxLayout:
        self.axis = Segmented({axis.value: axis for axis in Axis})
        self.axis.setToolTip("What runs along the bottom. Time is in seconds.")
        self.axis.chosen.connect(self._choose_axis)
        self.smoothing = QSlider(Qt.Orientation.Horizontal)
        self.smoothing.setRange(0, len(_WINDOWS) - 1)
        self.smoothing.setPageStep(2)
        self.smoothing.setFixedWidth(64)
        self.smoothing.setAccessibleName("Smoothing")
        self.smoothing.setValue(settings.get("curves/smoothing", 4))
        self.smoothing.valueChanged.connect(self._smooth)
        self.log = icon_button("math-log", "Logarithmic scale", self._switch, checkable=True)
        self.rate = icon_button(
            "speedometer", "Show the learning rate", self._switch, checkable=True
        )
        self.more = icon_button("dots-horizontal", "Choose what to plot, or save the curves")
        self.more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.more.setMenu(QMenu(self))
        self.more.menu().aboutToShow.connect(self._fill_menu)
        row = QHBoxLayout()
        row.setContentsMargins(12, 0, 6, 0)
        row.setSpacing(4)
        row.addWidget(self.legend, 1)
        row.addWidget(plain_label("Smooth", "muted"))
        row.addWidget(self.smoothing)
        row.addSpacing(8)
        for widget in (self.axis, self.log, self.rate, self.more):
            row.addWidget(widget)
        return row

    def _fill_menu(self) -> None:
        menu = self.more.menu()
        menu.clear()
        metrics = self.charts.metrics()
        for name in metrics if len(metrics) > 1 else ():
            action = menu.addAction(f"Plot {plain_menu_text(name)}", partial(self._plot, name))
            action.setCheckable(True)
            action.setChecked(any(chart.title == name for chart in self.charts.charts))
        menu.addAction("&Fit to the Runs\tDouble-click", self.charts.follow)
        menu.addSeparator()
        for kind in FORMATS:
            save = partial(choose_and_save, self._runs, self.charts, self.legend, kind)
            menu.addAction(f"Save as &{kind.upper()}…", save)

    def _plot(self, metric: str) -> None:
        self.charts.second = metric
        self.refresh()

    def _choose_axis(self, axis: Axis) -> None:
        self.charts.axis, self.charts.following = axis, True
        self.refresh()

    def _smooth(self, position: int) -> None:
        window = self.charts.smoothing = _WINDOWS[position]
        tip = f"The mean of {window:,} iterations" if position else "No smoothing"
        self.smoothing.setToolTip(plain_tooltip(tip))
        if position != settings.get("curves/smoothing", 4):
            settings.put("curves/smoothing", position)
        self.refresh()

    def _switch(self) -> None:
        self.charts.log, self.charts.shows_rate = self.log.isChecked(), self.rate.isChecked()
        self.refresh()

    def _started(self) -> None:
        self.charts.following = True

    def _changed(self) -> None:
        self._marks_stale = True
        self._grew() if self._library.live else self.refresh()

    @property
    def _has_loss(self) -> bool:
        """Of the run in progress, whose first point is worth drawing at once."""
        traces = (line.trace for chart in self.charts.charts[:1] for line in chart.lines)
        return any(trace.entry is self._library.live and not trace.is_test for trace in traces)

    def _grew(self) -> None:
        self._stale = True
        if not self._timer.isActive() or not self._has_loss:
            self._catch_up()

    def _catch_up(self) -> None:
        if not (self._stale and self.isVisible()):
            return
        shown = self._library.shown
        active = self._runs.training.active
        has_choice = len(self._library.entries) > 1
        self._pages.setCurrentIndex(has_choice or any(entry.curves for entry in shown))
        self.runs.setVisible(has_choice)
        self.hint.set_text("Waiting for the first iteration…" if active else _HINT)
        self.hint.button.setVisible(not active)
        epochs = bool(shown) and all(entry.folder.record.epoch_size for entry in shown)
        self.axis.button_for(Axis.EPOCH).setEnabled(epochs)
        if self.charts.axis is Axis.EPOCH and not epochs:
            self.axis.set_value(Axis.ITERATION)
            self.charts.axis = Axis.ITERATION
        self.charts.refresh(self._marks_stale)
        if self._marks_stale:
            self.legend.update()
            self.runs.refresh()
        self._stale = self._marks_stale = False
        early = self._runs.training.pace.iteration < _EARLY_ITERATIONS
        self._timer.start(_REDRAW_MS if early else _LATER_REDRAW_MS)

    def _offer(self, marks: list[tuple[ListedRun, StoredSnapshot]], at: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for entry, snapshot in marks:
            own = menu.addMenu(plain_menu_text(entry.folder.name)) if len(marks) > 1 else menu
            self._runs.fill_snapshot_menu(own, entry, snapshot)
        menu.popup(at)
