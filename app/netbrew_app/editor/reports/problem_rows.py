"""Paints a problem as a row of a list: icon, place, the whole message, and its fix as a button."""

from __future__ import annotations

from dataclasses import dataclass

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from netbrew.errors import Problem
from netbrew_app.widgets.banner import SEVERITY_ICONS
from netbrew_app.widgets.theme import theme

Index = QModelIndex | QPersistentModelIndex

_PAD = 6
_ICON = 16
_LONGEST = 700


@dataclass(frozen=True)
class ListedProblem:
    problem: Problem
    subject: str  # the layer's name, "Net" or "Solver"
    place: str
    fix: str  # its title, or nothing


class ProblemRows(QStyledItemDelegate):
    """Painted and not made of widgets, as the list is rebuilt at each edit."""

    def __init__(self, view: QListView) -> None:
        super().__init__(view)
        self.entries: list[ListedProblem] = []
        self._view = view

    def button_area(self, entry: ListedProblem, row: QRect) -> QRect:
        if not entry.fix:
            return QRect()
        metrics = self._view.fontMetrics()
        width = min(metrics.horizontalAdvance(entry.fix) + 22, row.width() // 3)
        return QRect(row.right() - width - _PAD, row.top() + _PAD, width, metrics.height() + 8)

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        entry, metrics = self.entries[index.row()], self._view.fontMetrics()
        row = QRect(0, 0, self._view.viewport().width(), 10_000)
        area, text = self._text_area(entry, row), entry.problem.message[:_LONGEST]
        height = metrics.boundingRect(area, Qt.TextFlag.TextWordWrap, text).height()
        return QSize(row.width(), metrics.height() + height + 2 * _PAD)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, row, metrics = self.entries[index.row()], option.rect, self._view.fontMetrics()
        severity, area = entry.problem.severity, self._text_area(entry, row)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(row, theme.color("selection"))
        elif option.state & QStyle.StateFlag.State_MouseOver:
            painter.fillRect(row, theme.color("alternate"))
        icon = theme.icon(SEVERITY_ICONS[severity], severity)
        icon.paint(painter, QRect(row.left() + 10, area.top(), _ICON, metrics.height()))
        painter.setPen(theme.color("text"))
        below = area.adjusted(0, metrics.height(), 0, 0)
        painter.drawText(below, Qt.TextFlag.TextWordWrap, entry.problem.message[:_LONGEST])
        if entry.fix:
            self._paint_button(painter, entry.fix, self.button_area(entry, row))
        font = painter.font()
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(theme.color("text"))
        bold = painter.fontMetrics()
        subject = bold.elidedText(entry.subject, Qt.TextElideMode.ElideRight, area.width() // 2)
        painter.drawText(area, Qt.AlignmentFlag.AlignLeft, subject)
        painter.setFont(self._view.font())
        painter.setPen(theme.color("muted"))
        after = area.adjusted(bold.horizontalAdvance(subject) + 8, 0, 0, 0)
        painter.drawText(after, Qt.AlignmentFlag.AlignLeft, entry.place)
        painter.restore()

    def _paint_button(self, painter: QPainter, title: str, area: QRect) -> None:
        painter.setPen(theme.color("border"))
        painter.setBrush(theme.color("button"))
        painter.drawRoundedRect(QRectF(area).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
        painter.setPen(theme.color("accent"))
        shown = painter.fontMetrics().elidedText(
            title, Qt.TextElideMode.ElideRight, area.width() - 12
        )
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter, shown)

    def _text_area(self, entry: ListedProblem, row: QRect) -> QRect:
        taken = self.button_area(entry, row).width() + 3 * _PAD
        return row.adjusted(_ICON + 18, _PAD, -taken, 0)
