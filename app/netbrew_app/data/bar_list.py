"""Named bars: how many samples each class has, or how likely each is."""

from __future__ import annotations

from collections.abc import Iterable

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from netbrew_app.data.sample_view import Index
from netbrew_app.widgets.labels import plain_tooltip
from netbrew_app.widgets.theme import blend, theme

_FIGURE, _SHARE = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1


class BarList(QListWidget):
    def __init__(self, name: str, padding: int = 4) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setStyleSheet("QListWidget { background: transparent; }")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_BarPainter(self, padding))

    def set_bars(self, bars: Iterable[tuple[str, str, float]]) -> None:
        """Each has a name, a figure and a length from 0 to 1."""
        self.clear()
        for name, figure, share in bars:
            item = QListWidgetItem(name, self)
            item.setData(_FIGURE, figure)
            item.setData(_SHARE, float(share))
            item.setToolTip(plain_tooltip(f"{name}: {figure}"))

    def bars(self) -> list[tuple[str, str]]:
        return [(item.text(), item.data(_FIGURE)) for item in map(self.item, range(self.count()))]


class _BarPainter(QStyledItemDelegate):
    def __init__(self, parent: BarList, padding: int) -> None:
        super().__init__(parent)
        self._padding = padding

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(80, option.fontMetrics.height() + self._padding)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row = QRectF(option.rect).adjusted(0, 1, 0, -1)
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        if is_selected:
            painter.setBrush(theme.color("hover"))
            painter.drawRoundedRect(row, 3, 3)
        painter.setBrush(
            blend(theme.color("panel"), theme.color("accent"), 0.4 if is_selected else 0.2)
        )
        length = row.width() * index.data(_SHARE)
        painter.drawRoundedRect(QRectF(row.left(), row.top(), length, row.height()), 3, 3)
        text, figure = row.adjusted(6, -1, -6, 1), index.data(_FIGURE)
        room = int(text.width()) - option.fontMetrics.horizontalAdvance(figure) - 8
        name = option.fontMetrics.elidedText(index.data(), Qt.TextElideMode.ElideRight, room)
        painter.setPen(theme.color("text"))
        painter.drawText(text, Qt.AlignmentFlag.AlignVCenter, name)
        painter.drawText(text, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, figure)
        painter.restore()
