"""Asks which fields a sweep varies, over which values and seeds, and where it runs."""

from __future__ import annotations

from collections import Counter
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QLayout,
    QLineEdit,
    QPushButton,
    QVBoxLayout,
)

from netbrew.errors import NetbrewError
from netbrew.prototxt import schema
from netbrew.prototxt.definition import LayerDefinition, NetDefinition
from netbrew.sweep.fields import Target, names_of, usual_fields
from netbrew.sweep.grid import Grid, count_runs, parse_seeds, queue_sweep
from netbrew.training.folder import RunFolder
from netbrew.util.wording import plural
from netbrew_app.training.sweeps import Sweeps
from netbrew_app.widgets import settings
from netbrew_app.widgets.background import Latest
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import plain_label, set_role

_MOST_FIELDS = 6
_TRUST = "The net and its data are sent to this cluster. Use only one that you trust."


class FieldRow(QObject):
    """One field of the grid with its values."""

    changed = Signal()

    def __init__(self, dialog: QDialog, net: NetDefinition, selected: int | None) -> None:
        super().__init__(dialog)
        self._net = net
        self.owner, self.field, self.values = QComboBox(), QComboBox(), QLineEdit()
        self.remove = icon_button("close", "Do not vary this field")
        self.widgets = (self.owner, self.field, self.values, self.remove)
        for box, name, width in ((self.owner, "Of", 150), (self.field, "Field", 240)):
            box.setAccessibleName(name)
            box.setFixedWidth(width)
        self.values.setAccessibleName("Values")
        self.values.setMinimumWidth(180)
        self.field.setEditable(True)
        self._layers: dict[str, LayerDefinition] = {}
        counts = Counter(layer.param.name for layer in net.layers)
        for layer in net.layers:
            for name in names_of(layer)[: counts[layer.param.name]]:
                self._layers.setdefault(name, layer)
        self.owner.addItem("Solver", None)
        for name, layer in self._layers.items():
            self.owner.addItem(name, name)
            if layer.index == selected and self.owner.currentIndex() == 0:
                self.owner.setCurrentIndex(self.owner.count() - 1)
        self._list_fields()
        self.owner.currentIndexChanged.connect(self._list_fields)
        self.field.currentTextChanged.connect(self.changed)
        self.values.textChanged.connect(self.changed)

    def target(self) -> Target:
        owner, field = self.owner.currentData(), self.field.currentText().strip()
        return Target.named(field if owner is None else f"{owner}.{field}", self._net)

    def _list_fields(self) -> None:
        self.field.clear()
        self.field.addItems(usual_fields(self._layers.get(self.owner.currentData())))


class SweepDialog(QDialog):
    def __init__(self, sweeps: Sweeps) -> None:
        super().__init__(sweeps.window)
        self.setWindowTitle("Sweep")
        self._sweeps, self._workspace = sweeps, sweeps.window.workspace
        self._queueing = Latest(self)
        self.rows: list[FieldRow] = []
        self.add = QPushButton("&Add a Field", autoDefault=False)
        self.add.clicked.connect(lambda: self.add_row())
        self.seeds = QLineEdit(placeholderText="1, 2, 3 repeats each setting, to show its spread")
        self.scheduler = QLineEdit(settings.get("sweep/scheduler", ""))
        self.scheduler.setPlaceholderText("This computer, or a Dask address: tcp://host:8786")
        self.note = plain_label(wrap=True)
        self.note.setFixedHeight(3 * self.fontMetrics().lineSpacing())
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.queue = buttons.addButton("Start", QDialogButtonBox.ButtonRole.AcceptRole)
        self.queue.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._grid = QGridLayout()
        for column, title in enumerate(("Of", "Field", "Values")):
            self._grid.addWidget(plain_label(title, "muted"), 0, column)
        self._lay_out(buttons)
        self.seeds.textChanged.connect(lambda: self._describe(None))
        self.scheduler.textChanged.connect(lambda: self._describe(None))
        self.add_row(self._workspace.selection.layer)

    def _lay_out(self, buttons: QDialogButtonBox) -> None:
        below = QGridLayout()
        below.addWidget(self.add, 0, 0, 1, 2)
        for line, (title, edit) in enumerate((("&Seeds", self.seeds), ("&Run on", self.scheduler))):
            label = plain_label(title)
            label.setBuddy(edit)
            below.addWidget(label, line + 1, 0)
            below.addWidget(edit, line + 1, 1, 1, 2)
        below.setColumnStretch(2, 1)
        column = QVBoxLayout(self)
        column.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        column.setContentsMargins(18, 16, 18, 14)
        column.setSpacing(10)
        column.addLayout(self._grid)
        column.addLayout(below)
        column.addWidget(self.note)
        column.addWidget(buttons)

    def add_row(self, layer: int | None = None) -> FieldRow:
        row, line = FieldRow(self, self._workspace.definition, layer), self._grid.rowCount()
        if layer is None:
            row.field.setCurrentIndex(sum(not each.owner.currentIndex() for each in self.rows))
        self.rows.append(row)
        for column, widget in enumerate(row.widgets):
            self._grid.addWidget(widget, line, column)
        order = [widget for each in self.rows for widget in each.widgets]
        for first, second in pairwise([*order, self.add, self.seeds, self.scheduler]):
            self.setTabOrder(first, second)
        row.changed.connect(partial(self._describe, row))
        row.remove.clicked.connect(partial(self._remove, row))
        row.values.setFocus()
        self._describe(row)
        return row

    def accept(self) -> None:
        project, address = self._workspace.project, self.scheduler.text().strip()
        grid, seeds = self._read()
        self.queue.setEnabled(False)
        self._say("Checking each setting…", "muted")
        self._queueing.request(
            lambda task: queue_sweep(project, grid, seeds, task.report),
            partial(self._start, address),
            self._refuse,
        )

    def reject(self) -> None:
        self._queueing.cancel()
        super().reject()

    def _start(self, address: str, runs: list[RunFolder]) -> None:
        settings.put("sweep/scheduler", address)
        super().accept()
        self._sweeps.train(runs, address)

    def _refuse(self, error: NetbrewError) -> None:
        self._say(str(error), "error")
        self.queue.setEnabled(True)

    def _remove(self, row: FieldRow) -> None:
        self.rows.remove(row)
        for widget in row.widgets:
            widget.hide()
            widget.deleteLater()
        self._describe(None)

    def _read(self) -> tuple[Grid, list[int]]:
        grid: dict[Target, tuple[str, ...]] = {}
        for row in (row for row in self.rows if row.values.text().strip()):
            if (target := row.target()) in grid:
                raise NetbrewError(f"{target.name} is there twice. List its values in one row.")
            grid[target] = target.values_in(row.values.text())
        return grid, parse_seeds(self.seeds.text())

    def _describe(self, row: FieldRow | None) -> None:
        self.add.setEnabled(len(self.rows) < _MOST_FIELDS)
        for each in self.rows:
            each.remove.setEnabled(len(self.rows) > 1)
        count = 0
        try:
            note = _TRUST if self.scheduler.text().strip() else ""
            if row is not None:
                spec = row.target().spec
                note = schema.describe(spec)
                words = ", ".join(schema.choices(spec))
                row.values.setPlaceholderText(words or "Separated by commas")
            grid, seeds = self._read()
            count = count_runs(grid, seeds) if grid or seeds else 0
            self._say(note, "muted")
        except NetbrewError as error:
            self._say(str(error), "error")
        self.queue.setText(f"Start {plural(count, 'Run')}" if count else "Start")
        self.queue.setEnabled(count > 0)

    def _say(self, text: str, role: str) -> None:
        self.note.setText(text)
        set_role(self.note, role)
