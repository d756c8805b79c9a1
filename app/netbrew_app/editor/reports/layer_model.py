"""Each layer's shape and costs, as the cells of a table."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from netbrew.analysis.report import LayerReport
from netbrew.blob import format_shape
from netbrew.util.wording import format_bytes, format_count, plural
from netbrew_app.widgets.labels import plain_tooltip
from netbrew_app.widgets.theme import theme

Index = QModelIndex | QPersistentModelIndex

COLUMNS = {
    "#": "The order in which the layers run.",
    "Layer": "",
    "Type": "",
    "Shape": "The shape of each top.",
    "Parameters": "Parameters: the values in its learnable blobs, BatchNorm's statistics included.",
    "Multiply-adds": "Multiply-adds in one forward pass over a whole batch.",
    "Memory": "The data of its new tops and its parameters. Training needs as much again.",
    "Receptive field": "Receptive field: how much of the input one cell of its top can see.",
}
_SHORT_TITLES = {"Parameters": "Params", "Multiply-adds": "Mult-adds", "Receptive field": "Field"}
FIRST_NUMBER = 4
_FILE_ORDER = (0, Qt.SortOrder.AscendingOrder)
_ROOT = QModelIndex()


class Cell(NamedTuple):
    text: str
    key: Any = 0  # to sort by
    tip: str = ""


class LayerRow:
    """Its cells are made when they are first needed, as most lines of a long net never are."""

    def __init__(self, index: int | None, make_cells: Callable[[], list[Cell]]) -> None:
        self.index = index  # the layer's place in its file
        self._make_cells = make_cells

    @cached_property
    def cells(self) -> list[Cell]:
        return self._make_cells()


def line_of(report: LayerReport) -> LayerRow:
    return LayerRow(report.definition.index, partial(_cells, report))


def _cells(report: LayerReport) -> list[Cell]:
    known = [shape for shape in report.top_shapes if shape is not None]
    shapes = ", ".join("?" if s is None else format_shape(s) for s in report.top_shapes)
    blobs = "\n".join(f"{each.role}: {format_shape(each.shape)}" for each in report.learnables)
    cells = [
        Cell(str(report.position + 1), report.position),
        Cell(report.name, report.name.casefold(), report.name),
        Cell(report.param.type, report.param.type.casefold()),
        Cell(shapes, sum(map(math.prod, known)), shapes),
        *_costs(report.param_count, report.multiply_adds, report.memory),
        _receptive_field(report),
    ]
    cells[FIRST_NUMBER] = cells[FIRST_NUMBER]._replace(tip=blobs)
    return cells


def total_of(reports: Sequence[LayerReport]) -> LayerRow:
    is_partial = any(None in report.top_shapes for report in reports)
    has_figures = any(report.memory for report in reports)
    costs = _costs(
        sum(report.param_count for report in reports),
        sum(report.multiply_adds for report in reports),
        sum(report.memory for report in reports),
    )
    count = Cell(plural(len(reports), "layer"))
    caveat = Cell(("at least" if has_figures else "not known") if is_partial else "")
    return LayerRow(None, lambda: [Cell(""), Cell("Total"), count, caveat, *costs, Cell("")])


def _costs(parameters: int, multiply_adds: int, memory: int) -> list[Cell]:
    return [
        Cell(f"{parameters:,}" if parameters else "", parameters),
        Cell(
            format_count(multiply_adds) if multiply_adds else "",
            multiply_adds,
            f"{multiply_adds:,}",
        ),
        Cell(format_bytes(memory) if memory else "", memory, f"{memory:,} bytes"),
    ]


def _receptive_field(report: LayerReport) -> Cell:
    windows = report.receptive_field
    if None in report.top_shapes or not report.top_shapes or not report.param.bottom:
        return Cell("")
    if windows is None:
        return Cell("all", math.inf)
    sizes = [math.ceil(window.size) for window in windows] or [1]
    steps = "×".join(f"{window.stride:g}" for window in windows)
    return Cell("×".join(map(str, sizes)), math.prod(sizes), steps and f"In steps of {steps}")


class LayerModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[LayerRow] = []
        self._in_file_order = self.lines
        self.is_narrow = False
        self._order = _FILE_ORDER

    def present(self, lines: list[LayerRow]) -> None:
        self.beginResetModel()
        self.lines = self._in_file_order = lines
        if self._order != _FILE_ORDER:
            column, is_descending = self._order[0], self._order[1] == Qt.SortOrder.DescendingOrder
            self.lines = sorted(lines, key=lambda e: e.cells[column].key, reverse=is_descending)
        self.endResetModel()

    def sort_next(self, column: int) -> None:
        """For a click on a heading: costs start with the dearest, and a second click reverses."""
        orders = [Qt.SortOrder.AscendingOrder, Qt.SortOrder.DescendingOrder]
        first, second = orders[::-1] if column >= FIRST_NUMBER - 1 else orders
        self._order = (column, second if self._order == (column, first) else first)
        self.present(self._in_file_order)

    def title(self, column: int) -> str:
        title = list(COLUMNS)[column]
        return _SHORT_TITLES.get(title, title) if self.is_narrow else title

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.lines)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(COLUMNS)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        reader = _READERS.get(role)
        return (
            reader(self.lines[index.row()].cells[index.column()], index.column())
            if reader
            else None
        )

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or role == Qt.ItemDataRole.ForegroundRole:
            return None
        title, tip = self.title(section), list(COLUMNS.values())[section]
        if section == self._order[0] and self._order != _FILE_ORDER:
            title += " ↑" if self._order[1] == Qt.SortOrder.AscendingOrder else " ↓"
        reader = _READERS.get(role)
        return reader(Cell(title, tip=tip), section) if reader else None


def _alignment(_cell: Cell, column: int) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignLeft if 0 < column < FIRST_NUMBER else Qt.AlignmentFlag.AlignRight
    return side | Qt.AlignmentFlag.AlignVCenter


_READERS: dict[int, Any] = {
    Qt.ItemDataRole.DisplayRole: lambda cell, _: cell.text,
    Qt.ItemDataRole.ToolTipRole: lambda cell, _: plain_tooltip(cell.tip) if cell.text else "",
    Qt.ItemDataRole.TextAlignmentRole: _alignment,
    Qt.ItemDataRole.ForegroundRole: lambda _, at: theme.color("muted") if at in (0, 2) else None,
}
