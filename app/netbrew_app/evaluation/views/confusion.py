"""The confusion matrix as a table, with each class's recall and precision beside it."""

from __future__ import annotations

import math
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QItemSelection, QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from netbrew.tasks.classification import Classification
from netbrew_app.data.sample_view import Index, Role
from netbrew_app.widgets.labels import plain_label, plain_tooltip
from netbrew_app.widgets.theme import blend, theme

_SCORES = ("Recall", "Precision")  # the first columns, so that they stay in view
_LONGEST_NAME = 16


class _Matrix(QAbstractTableModel):
    def __init__(self, result: Classification, parent: ConfusionView) -> None:
        super().__init__(parent)
        self._names, self._counts = result.class_names, result.confusion
        self._scores = result.recall, result.precision
        self._totals = self._counts.sum(axis=1)

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self._names)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(_SCORES) + len(self._names)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Vertical:
            name = self._names[section]
            short = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
            text = name if name == str(section) else f"{short}  {section}"
            tip = f"Samples whose label is {name}"
        elif section < len(_SCORES):
            text = _SCORES[section]
            tip = (
                "The share of a class's samples that the net found",
                "The share of the net's guesses of a class that were right",
            )[section]
        else:
            text = str(section - len(_SCORES))
            tip = f"Samples taken for {self._names[section - len(_SCORES)]}"
        return {Role.DisplayRole: text, Role.ToolTipRole: plain_tooltip(tip)}.get(Role(role))

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        label, guess = index.row(), index.column() - len(_SCORES)
        if guess < 0:
            score = self._scores[index.column()][label]
            text = "–" if math.isnan(score) else f"{score:.1%}"
            return text if role == Role.DisplayRole else None
        count = int(self._counts[label, guess])
        if role == Role.DisplayRole:
            return str(count or "")
        if role == Role.ToolTipRole:
            names = self._names
            return plain_tooltip(f"{count:,} of {names[label]} taken for {names[guess]}")
        if role == Role.BackgroundRole:
            strength = 0.6 * math.sqrt(count / max(self._totals[label], 1))
            ink = theme.color("accent") if label == guess else theme.series(1)
            return blend(
                theme.color("alternate"),
                ink,
                strength if label == guess else min(1.5 * strength, 0.6),
            )
        return None


class _CellPainter(QStyledItemDelegate):
    """Keeps a selected cell's colour, which says how full it is."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        painter.save()
        if (colour := index.data(Role.BackgroundRole)) is not None:
            painter.fillRect(option.rect.adjusted(0, 0, -1, -1), colour)
        painter.setPen(theme.color("text"))
        painter.drawText(option.rect, Qt.AlignmentFlag.AlignCenter, index.data())
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(theme.color("text"), 2, j=Qt.PenJoinStyle.MiterJoin))
            painter.drawRect(option.rect.adjusted(1, 1, -1, -1))
        painter.restore()


class ConfusionView(QTableView):
    """A row for each true class and a column for each guess."""

    # A label and a guess. From the score columns, one is -1, for "any other class".
    chosen = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Confusion matrix")
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setItemDelegate(_CellPainter(self))
        self.setStyleSheet(
            "QHeaderView::section { border: none; padding: 0 4px; }"
            "QTableView, QHeaderView, QTableCornerButton::section"
            " { background: transparent; border: none; }"
        )
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
            header.setMinimumSectionSize(8)
            header.setSectionsClickable(False)
        self._legend = plain_label("label \\ guess", "muted")
        self._legend.setParent(self)
        self._legend.setToolTip("Each row is a true class, and each column the net's guess")
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        self.verticalHeader().setDefaultAlignment(right)

    def show_result(self, result: Classification) -> None:
        old = self.model()
        self.setModel(_Matrix(result, self))
        if old is not None:
            old.deleteLater()
        metrics = self.fontMetrics()
        widest = max(int(result.confusion.max()), len(result.class_names), 100)
        self.horizontalHeader().setDefaultSectionSize(metrics.horizontalAdvance(str(widest)) + 10)
        for column, title in enumerate(_SCORES):
            self.setColumnWidth(column, metrics.horizontalAdvance(title) + 18)
        self._fit_rows()
        self.updateGeometry()

    def cell(self, label: int, guess: int) -> QModelIndex:
        return self.model().index(label, len(_SCORES) + guess)

    def sizeHint(self) -> QSize:
        columns = self.verticalHeader().sizeHint().width() + self.horizontalHeader().length()
        return QSize(columns + self.verticalScrollBar().sizeHint().width() + 2, 200)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_rows()

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        for index in selected.indexes()[:1]:
            row, column = index.row(), index.column()
            self.chosen.emit(*((row, -1), (-1, row), (row, column - len(_SCORES)))[min(column, 2)])

    def _fit_rows(self) -> None:
        if self.model() is not None:
            room = self.height() - self.horizontalHeader().sizeHint().height()
            height = max(room // max(self.model().rowCount(), 1), self.fontMetrics().height())
            self.verticalHeader().setDefaultSectionSize(min(height, 30))
            corner = self.horizontalHeader().sizeHint().height()
            self._legend.resize(self._legend.sizeHint().width(), corner)
            self.verticalHeader().setMinimumWidth(self._legend.width())
