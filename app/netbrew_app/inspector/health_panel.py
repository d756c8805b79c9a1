"""Each layer's health measures: their latest values, one of them over time, and what is wrong."""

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

from netbrew.inspection.indices import Array
from netbrew.inspection.layer_key import LayerKey
from netbrew_app.inspector.health_monitor import MEASURES, HealthMonitor, Measure
from netbrew_app.inspector.naming import layer_indexes, running_keys
from netbrew_app.shell.workspace import Workspace
from netbrew_app.widgets.buttons import Segmented
from netbrew_app.widgets.labels import EmptyHint, plain_label, set_role
from netbrew_app.widgets.theme import theme

_MOST_CURVES = 7  # beside the selected layer's: the theme has eight colours
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class HealthPanel(QWidget):
    def __init__(self, monitor: HealthMonitor, workspace: Workspace) -> None:
        import pyqtgraph

        super().__init__()
        self._monitor, self._workspace = monitor, workspace
        self._keys: list[LayerKey] = []
        self.verdict = plain_label(wrap=True)
        self.measures = Segmented({measure.title: measure for measure in MEASURES})
        self.colour_box = QCheckBox("Colour graph")
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        self.table.setHeaderLabels(["Layer", *(measure.title for measure in MEASURES)])
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, measure in enumerate(MEASURES, 1):
            width = self.fontMetrics().horizontalAdvance(max(measure.title, "0.000", key=len))
            self.table.setColumnWidth(column, width + (24 if measure.logarithmic else 14))
            self.table.headerItem().setToolTip(column, measure.tip)
            self.table.headerItem().setTextAlignment(column, _RIGHT)
            self.measures.button_for(measure).setToolTip(measure.tip)
        theme.configure_plots()
        self.plot = pyqtgraph.PlotWidget(enableMenu=False)
        self.plot.hideButtons()
        self.plot.setMouseEnabled(False, False)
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
        measure: Measure = self.measures.value
        return measure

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
        readings, diagnoses = self._monitor.record.readings, self._monitor.diagnoses
        self._pages.setCurrentIndex(bool(readings))
        if not readings:
            return
        lines = [f"{each.fault.value}. {each.evidence} {each.suggestion}" for each in diagnoses]
        lines += [] if self._workspace.project.shows_hints else ["Hints are off in this project."]
        self.verdict.setText(
            "\n".join(lines)
            or "No sign of vanishing gradients, dead ReLUs, divergence or overfitting."
        )
        set_role(self.verdict, "warning" if diagnoses else "muted")
        index = self._workspace.selection.layer
        selected = None if index is None else running_keys(self._workspace).get(index)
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
        if len(keys) > _MOST_CURVES:
            keys = [keys[round(at)] for at in np.linspace(0, len(keys) - 1, _MOST_CURVES)]
        if selected is not None and selected in layers and selected not in keys:
            keys.append(selected)
        self.plot.setBackground(theme.color("base"))
        for side in ("left", "bottom"):
            self.plot.getAxis(side).setPen(theme.color("border"))
            self.plot.getAxis(side).setTextPen(theme.color("muted"))
        iterations = np.array([reading.iteration for reading in readings])
        table = np.array([[measure.of(r.layers[key]) for r in readings] for key in keys], float)
        with np.errstate(all="ignore"):
            table = np.log10(table) if measure.logarithmic else table
        table[~np.isfinite(table)] = np.nan
        self._scale_axis(table[np.isfinite(table)], measure)
        colours = {key: theme.series(number) for number, key in enumerate(keys)}
        for curve, key, values in zip_longest(self.curves, keys, table):
            if key is None or np.isnan(values).all():
                curve.setData([], [])
            else:
                pen = QPen(colours[key], 3 if key == selected else 1)
                pen.setCosmetic(True)
                curve.setData(iterations, values, pen=pen)
        return colours

    def _scale_axis(self, values: Array, measure: Measure) -> None:
        """Whole powers of ten, few enough to read in a low panel."""
        low, high = (values.min(), values.max()) if values.size else (0, 1)
        if measure.logarithmic:
            powers = range(math.floor(low), math.floor(high) + 2)
            ticks = [(float(n), measure.text(10.0**n)) for n in powers[:: -(-len(powers) // 6)]]
            low, high = powers[0], powers[-1]
        else:
            low, high = 0, 1 if measure.field == "dead" else high or 1
            ticks = [(at, measure.text(at)) for at in (0, high / 2, high)]
        self.plot.getAxis("left").setTicks([ticks])
        self.plot.setYRange(low, high, padding=0.07)


def _swatch(colour: QColor | None) -> QPixmap:
    swatch = QPixmap(10, 3)
    swatch.fill(colour or Qt.GlobalColor.transparent)
    return swatch
