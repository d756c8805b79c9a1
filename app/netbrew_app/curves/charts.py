"""The plots side by side, with one axis between them, a crosshair and the runs' marks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QVBoxLayout, QWidget

from netbrew.training.folder import StoredSnapshot
from netbrew.training.metrics import LOSS, RATE
from netbrew_app.curves.chart import Chart
from netbrew_app.curves.traces import Axis, Trace
from netbrew_app.training.library import Library, ListedRun, colour_of
from netbrew_app.widgets.labels import plain_label
from netbrew_app.widgets.theme import theme

_REACH = 9  # pixels within which a mark is under the mouse
_MOST_READINGS = 10


class Charts(QWidget):
    """Follows the runs until the user pans or zooms; a double click goes back to that."""

    snapshot_clicked = Signal(object, QPoint)

    def __init__(self, library: Library) -> None:
        super().__init__()
        theme.configure_plots()
        self.axis, self.smoothing = Axis.ITERATION, 1
        self.log = self.shows_rate = False
        self.second = ""  # the metric chosen for the second plot
        self.charts: list[Chart] = []
        self.following = True
        self._library = library
        self._content: object = None
        self._marks: list[tuple[ListedRun, StoredSnapshot, float]] = []
        self._mark_items: list[Any] = []
        self._dots: Any = None
        self.view: Any = pg.GraphicsLayoutWidget()
        self.view.ci.setContentsMargins(0, 0, 16, 2)
        self.view.ci.setSpacing(10)
        self.view.setFrameShape(QFrame.Shape.NoFrame)
        self.view.viewport().installEventFilter(self)
        self.view.scene().sigMouseMoved.connect(self._hover)
        self.view.scene().sigMouseClicked.connect(self._click)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.view)
        self.readout = plain_label()
        self._card = QFrame(self)
        self._card.setProperty("role", "card")
        self._card.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        inside = QVBoxLayout(self._card)
        inside.setContentsMargins(8, 5, 8, 5)
        inside.addWidget(self.readout)
        self._card.hide()

    def metrics(self) -> list[str]:
        """What the second plot can show, the runs' own measure of best first."""
        shown = self._library.shown
        best = [entry.folder.record.best.name for entry in shown if entry.folder.record.best]
        names = dict.fromkeys(name for entry in shown for _, name in entry.curves or ())
        return sorted((n for n in names if n not in (LOSS, RATE)), key=lambda n: n not in best)

    def refresh(self, marks: bool = True) -> None:
        metrics = self.metrics()
        second = self.second if self.second in metrics else next(iter(metrics), None)
        names = [LOSS, *filter(None, [second, RATE if self.shows_rate else None])]
        series = [(e, k, s) for e in self._library.shown for k, s in (e.curves or {}).items()]
        content = (names, series, self.axis, theme.is_dark)
        if content != self._content:
            self._content, marks = content, True
            self._build(names, [Trace(*each, self.axis) for each in series])
        if marks:
            self._build_marks()
        if self.following:
            self._fit()
        self._draw()

    def follow(self) -> None:
        self.following = True
        self.refresh()

    def set_density(self, ratio: float) -> None:
        for line in (line for chart in self.charts for line in chart.lines):
            line.set_density(ratio)

    def mark_position(self, entry: ListedRun, iteration: int) -> QPoint:
        """In the viewport."""
        x = next(x for e, mark, x in self._marks if e is entry and mark.iteration == iteration)
        chart = self.charts[0]
        point: QPoint = self.view.mapFromScene(chart.view.mapViewToScene(QPointF(x, chart.floor)))
        return point

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._hide_crosshair()
        elif isinstance(event, QMouseEvent) and event.type() == QEvent.Type.MouseButtonDblClick:
            self.follow()
        return False

    def _build(self, names: list[str], traces: list[Trace]) -> None:
        kept = self.charts[0].view.viewRange()[0] if self.charts else (0, 1)
        self.view.setBackground(theme.color("panel"))
        self.view.ci.clear()
        for chart in self.charts:
            chart.plot.deleteLater()
        self._mark_items, self.charts = [], []
        alone = len(self._library.shown) == 1
        for column, name in enumerate(names):
            title = "learning rate" if name == RATE else name
            chart = Chart(title, [trace for trace in traces if trace.key[1] == name], alone)
            chart.view.setXRange(*kept, padding=0)
            chart.view.sigRangeChangedManually.connect(self._panned)
            self.view.ci.addItem(chart.plot, 0, column)
            self.charts.append(chart)
        self.set_density(self.devicePixelRatioF())

    def _build_marks(self) -> None:
        view = self.charts[0].view
        for item in self._mark_items:
            view.removeItem(item)
        self._marks, self._mark_items, spots = [], [], []
        for trace in self._losses():
            entry, colour = trace.entry, colour_of(trace.entry)
            record = entry.folder.record
            for snapshot in entry.snapshots:
                x = trace.x_of_iteration(snapshot.iteration)
                is_best = record.best is not None and record.best.iteration == snapshot.iteration
                symbol, size = ("star", 14) if is_best else ("t1", 9)
                spots.append({"pos": (x, 0), "symbol": symbol, "size": size, "brush": colour})
                self._marks.append((entry, snapshot, x))
            for change in record.rate_changes:
                line = pg.InfiniteLine(
                    trace.x_of_iteration(change.iteration),
                    pen=pg.mkPen(colour, style=Qt.PenStyle.DotLine),
                    label=f"rate {change.rate:.3g}",
                    labelOpts={"position": 0.9, "color": colour},
                )
                self._mark_items.append(line)
        self._dots = pg.ScatterPlotItem(spots, pen=None, antialias=True)
        self._mark_items.append(self._dots)
        for item in self._mark_items:
            view.addItem(item, ignoreBounds=True)

    def _losses(self) -> Iterator[Trace]:
        return (line.trace for line in self.charts[0].lines if not line.trace.is_test)

    def _fit(self) -> None:
        ends = [end for chart in self.charts for line in chart.lines for end in line.trace.span]
        ends += [x for _, _, x in self._marks]
        low, high = min(ends, default=0.0), max(ends, default=0.0)
        for trace in self._losses():
            if trace.entry is self._library.live and self.axis is not Axis.TIME:
                # Room ahead for the run, but not so much that a long one starts as a sliver.
                goal = trace.x_of_iteration(trace.entry.folder.record.max_iter)
                ahead = trace.x_of_iteration(2000) + 1.25 * (high - low)
                high = max(high, min(goal, low + ahead))
        margin = 0.04 * ((high - low) or 1)
        wanted = [low - margin, high + margin]
        for chart in self.charts:
            if chart.view.viewRange()[0] != wanted:
                chart.view.setXRange(*wanted, padding=0)

    def _panned(self) -> None:
        self.following = False
        moved = next(chart for chart in self.charts if chart.view is self.sender())
        for chart in self.charts:
            chart.view.setXRange(*moved.view.viewRange()[0], padding=0)
        self._draw()

    def _draw(self) -> None:
        for chart in self.charts:
            is_share = chart is not self.charts[0] and "acc" in chart.title.lower()
            chart.draw(self.smoothing, self.log and not is_share)
        self._dots.setPos(0, self.charts[0].floor)

    def _marks_at(self, scene_point: QPointF) -> list[tuple[ListedRun, StoredSnapshot]]:
        """Each run's nearest, since those of several runs often lie on one another."""
        point = self.view.mapFromScene(scene_point)
        distances = [
            ((self.mark_position(entry, mark.iteration) - point).manhattanLength(), entry, mark)
            for entry, mark, _ in self._marks
        ]
        distances.sort(key=lambda each: -each[0])
        return list({entry: mark for far, entry, mark in distances if far <= _REACH}.items())

    def _hover(self, point: QPointF) -> None:
        chart = next((c for c in self.charts if c.view.sceneBoundingRect().contains(point)), None)
        if chart is None or not chart.lines:
            self._hide_crosshair()
            return
        x, marks = chart.view.mapSceneToView(point).x(), self._marks_at(point)
        for each in self.charts:
            each.crosshair.setPos(x)
            each.crosshair.setVisible(not marks)
        if not marks:
            several = len(self._library.shown) > 1
            lines = [
                f"{trace.entry.folder.title + '  ' if several else ''}{trace.key[0]}  {text}"
                for trace, text in chart.readings(x, self.smoothing)[:_MOST_READINGS]
            ]
        else:
            lines = [f"Snapshot of {run.folder.name} at {mark.iteration:,}" for run, mark in marks]
            lines.append("Click to inspect or branch")
        shapes = Qt.CursorShape
        self.view.viewport().setCursor(shapes.PointingHandCursor if marks else shapes.ArrowCursor)
        self.readout.setText("\n".join(lines))
        self._card.adjustSize()
        left, width = int(point.x()), self._card.width()
        self._card.move(left + 12 if left + 16 + width < self.width() else left - 12 - width, 22)
        self._card.show()

    def _hide_crosshair(self) -> None:
        self._card.hide()
        for chart in self.charts:
            chart.crosshair.hide()

    def _click(self, event: Any) -> None:
        if marks := self._marks_at(event.scenePos()):
            self.snapshot_clicked.emit(marks, event.screenPos().toPoint())
