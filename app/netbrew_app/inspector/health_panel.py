"""Each layer's vital signs: their latest values, one of them over time, and what is wrong."""

from __future__ import annotations

import math
from itertools import zip_longest

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPen, QPixmap, QResizeEvent, QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QHeaderView,
    QStackedLayout,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from netbrew.inspection.wiring import LayerKey
from netbrew_app.inspector.health_monitor import MEASURES, HealthMonitor, Measure
from netbrew_app.inspector.naming import layer_indexes, layer_keys
from netbrew_app.theme import theme
from netbrew_app.widgets.buttons import Segmented
from netbrew_app.widgets.labels import EmptyHint, plain_label, set_role
from netbrew_app.workspace import Workspace

_MOST_CURVES = 12  # beside the selected layer's
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class HealthPanel(QWidget):
    def __init__(self, monitor: HealthMonitor, workspace: Workspace) -> None:
        import pyqtgraph

        super().__init__()
        self._monitor, self._workspace = monitor, workspace
        self._keys: list[LayerKey] = []
        self.verdict = plain_label(wrap=True)
        self.measures = Segmented(measure.title for measure in MEASURES)
        self.colour_box = QCheckBox("Colour graph")
        self.table = QTreeWidget(rootIsDecorated=False, uniformRowHeights=True)
        self.table.setHeaderLabels(["Layer", *(measure.title for measure in MEASURES)])
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, measure in enumerate(MEASURES, 1):
            self.table.setColumnWidth(column, 70 if measure.logarithmic else 46)
            self.table.headerItem().setToolTip(column, measure.tip)
            self.table.headerItem().setTextAlignment(column, Qt.AlignmentFlag.AlignRight)
            self.measures.buttons[measure.title].setToolTip(measure.tip)
        theme.configure_plots()
        self.plot = pyqtgraph.PlotWidget(enableMenu=False)
        self.plot.hideButtons()
        self.plot.setMouseEnabled(False, False)
        self.plot.getAxis("left").setStyle(maxTickLevel=0)
        self.curves = [self.plot.plot(connect="finite") for _ in range(_MOST_CURVES + 1)]
        self._lay_out()
        self.measures.chosen.connect(self._choose)
        self.colour_box.toggled.connect(self._choose)
        self.table.itemSelectionChanged.connect(self._select_row)
        for signal in (monitor.changed, workspace.selection_changed, theme.changed):
            signal.connect(self.redraw)

    def _lay_out(self) -> None:
        controls = QHBoxLayout()
        controls.addWidget(self.measures)
        controls.addStretch()
        controls.addWidget(self.colour_box)
        chart = QVBoxLayout()
        chart.addLayout(controls)
        chart.addWidget(self.plot, 1)
        body = QHBoxLayout()
        body.setSpacing(10)
        body.addWidget(self.table, 1)
        body.addLayout(chart, 1)
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(10, 6, 10, 4)
        column.addWidget(self.verdict)
        column.addLayout(body, 1)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(EmptyHint("Press Train, and each layer's vital signs appear here."))
        self._pages.addWidget(page)

    @property
    def measure(self) -> Measure:
        return next(each for each in MEASURES if each.title == self.measures.current)

    def showEvent(self, event: QShowEvent) -> None:
        self.redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.table.setVisible(self.width() >= 760)

    def _choose(self) -> None:
        self._monitor.colour_by(self.measure if self.colour_box.isChecked() else None)

    def _select_row(self) -> None:
        indexes = layer_indexes(self._workspace)
        for item in self.table.selectedItems():
            key = self._keys[self.table.indexOfTopLevelItem(item)]
            if key in indexes:
                self._workspace.select([indexes[key]])

    def redraw(self) -> None:
        if not self.isVisible():
            return
        readings, findings = self._monitor.record.readings, self._monitor.findings
        self._pages.setCurrentIndex(bool(readings))
        if not readings:
            return
        lines = [f"{each.fault.value}. {each.evidence} {each.suggestion}" for each in findings]
        self.verdict.setText(
            "\n".join(lines)
            or "No sign of vanishing gradients, dead ReLUs, divergence or overfitting."
        )
        set_role(self.verdict, "warning" if findings else "muted")
        index = self._workspace.selection.layer
        selected = None if index is None else layer_keys(self._workspace).get(index)
        colours = self._draw_curves(selected)
        self._fill_table(selected, colours)

    def _fill_table(self, selected: LayerKey | None, colours: dict[LayerKey, QColor]) -> None:
        layers = self._monitor.record.readings[-1].layers
        with QSignalBlocker(self.table):
            if list(layers) != self._keys:
                self._keys = list(layers)
                self.table.clear()
                self.table.addTopLevelItems([QTreeWidgetItem([key.name]) for key in layers])
            for row, (key, health) in enumerate(layers.items()):
                item = self.table.topLevelItem(row)
                assert item is not None
                item.setSelected(key == selected)
                item.setData(0, Qt.ItemDataRole.DecorationRole, _swatch(colours.get(key)))
                for column, measure in enumerate(MEASURES, 1):
                    value = measure.of(health)
                    item.setText(column, "" if value is None else measure.text(value))
                    item.setTextAlignment(column, _RIGHT)

    def _draw_curves(self, selected: LayerKey | None) -> dict[LayerKey, QColor]:
        readings, measure = self._monitor.record.readings, self.measure
        layers = readings[-1].layers
        keys = [key for key, health in layers.items() if measure.of(health) is not None]
        if len(keys) > _MOST_CURVES:
            keys = [key for key in keys if layers[key].learns] or keys
            keys = keys[:: math.ceil(len(keys) / _MOST_CURVES)]
        keys += [selected] if selected in layers and selected not in keys and selected else []
        self.plot.setBackground(theme.color("base"))
        for side in ("left", "bottom"):
            self.plot.getAxis(side).setPen(theme.color("border"))
            self.plot.getAxis(side).setTextPen(theme.color("muted"))
        self.plot.setLogMode(y=measure.logarithmic)
        iterations = [reading.iteration for reading in readings]
        colours = {key: theme.series(number) for number, key in enumerate(keys)}
        for curve, key in zip_longest(self.curves, keys):
            if key is None:
                curve.setData([], [])
                continue
            values = np.array([measure.of(reading.layers[key]) for reading in readings], float)
            values[~np.isfinite(values) | (measure.logarithmic & (values <= 0))] = np.nan
            pen = QPen(colours[key], 3 if key == selected else 1)
            pen.setCosmetic(True)
            curve.setData(
                *((iterations, values) if np.isfinite(values).any() else ([], [])), pen=pen
            )
        return colours


def _swatch(colour: QColor | None) -> QPixmap:
    swatch = QPixmap(10, 3)
    swatch.fill(colour or Qt.GlobalColor.transparent)
    return swatch
