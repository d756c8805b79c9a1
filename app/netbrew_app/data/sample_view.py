"""Any number of samples, as a grid of pictures or a table of rows, read as they come into view."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QRectF,
    QSize,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QFont, QFontMetrics, QImage, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QListView,
    QStackedWidget,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from netbrew.data.overlay import Overlay
from netbrew.data.source import Array, Indexes
from netbrew.errors import NetbrewError
from netbrew.util.wording import format_amount
from netbrew_app.widgets.background import Latest, Task
from netbrew_app.widgets.labels import plain_tooltip
from netbrew_app.widgets.overlays import Drawing
from netbrew_app.widgets.pictures import reduced
from netbrew_app.widgets.theme import theme

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_SIDE = 56  # of a picture
_MARGIN = 4
_KEPT = 2000  # samples
_READ_AT_ONCE = 48
_MOST_COLUMNS = 200
_MOST_ROWS = 200_000  # Qt lays out every item of a grid


@dataclass(frozen=True)
class Tile:
    content: QImage | Array | None  # a picture or a row of numbers; None if unreadable
    captions: tuple[str, ...]
    tip: str = ""
    is_wrong: bool = False  # whether the last caption is a mistake
    overlays: Sequence[Overlay] = ()  # the picture is shown once under each, side by side
    drawings: Sequence[Drawing] = ()  # what the view makes of the picture and those


@dataclass(frozen=True)
class Samples:
    """`tile` is called on another thread."""

    indexes: Indexes
    tile: Callable[[int], Tile]
    headings: tuple[str, ...] = ("Label",)  # one for each caption
    columns: Sequence[str] | None = None  # of the rows; None for pictures
    pictures_across: int = 1


def column_names(known: Sequence[str], count: int) -> list[str]:
    return list(known) if len(known) == count else list(map(str, range(min(count, _MOST_COLUMNS))))


class _Model(QAbstractTableModel):
    def __init__(self, parent: SampleView) -> None:
        super().__init__(parent)
        self.samples = Samples(np.zeros(0, np.int64), lambda _: Tile(None, ()))
        self._tiles: dict[int, Tile] = {}
        self._wanted: dict[int, None] = {}
        self._job = Latest(self)
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._read)
        self._job.ended.connect(self._read)

    def show(self, samples: Samples) -> None:
        self._job.cancel()
        self.beginResetModel()
        self.samples, self._tiles, self._wanted = samples, {}, {}
        self.endResetModel()

    def tile(self, row: int) -> Tile | None:
        if row not in self._tiles:
            self._wanted.pop(row, None)
            self._wanted[row] = None
            self._timer.start()
        return self._tiles.get(row)

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else min(len(self.samples.indexes), _MOST_ROWS)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.titles())

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Vertical or role not in (
            Role.DisplayRole,
            Role.ToolTipRole,
        ):
            return None
        title = self.titles()[section]
        return title if role == Role.DisplayRole else plain_tooltip(title)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        if role not in (Role.DisplayRole, Role.ToolTipRole, Role.ForegroundRole):
            return None
        tile, column = self.tile(index.row()), index.column() - len(self.samples.headings)
        if tile is None:
            return None
        if role == Role.ToolTipRole:
            return plain_tooltip(tile.tip)
        if role == Role.ForegroundRole:
            return theme.color("error") if tile.is_wrong and column == -1 else None
        if column < 0:
            return tile.captions[column]
        row = tile.content
        return (
            format_amount(row[column], 6)
            if isinstance(row, np.ndarray) and column < len(row)
            else ""
        )

    def titles(self) -> list[str]:
        return [*self.samples.headings, *(self.samples.columns or ())[:_MOST_COLUMNS]]

    def _read(self) -> None:
        if self._job.is_busy or not self._wanted:
            return
        # Those that were painted last are the ones in view; the view asks again for any others.
        rows, self._wanted = list(self._wanted)[-4 * _READ_AT_ONCE :][:_READ_AT_ONCE], {}
        samples = self.samples

        def work(task: Task) -> dict[int, Tile]:
            tiles = {}
            for row in rows:
                task.report()
                tiles[row] = _read_tile(samples, int(samples.indexes[row]))
            return tiles

        self._job.request(work, self._take)

    def _take(self, tiles: dict[int, Tile]) -> None:
        self._tiles.update(tiles)
        for row in list(self._tiles)[:-_KEPT]:
            del self._tiles[row]
        last = self.index(self.rowCount() - 1, self.columnCount() - 1)
        self.dataChanged.emit(self.index(0, 0), last, [Role.DisplayRole])


def _read_tile(samples: Samples, index: int) -> Tile:
    try:
        tile = samples.tile(index)
    except NetbrewError as error:
        return Tile(None, ("unreadable",) * len(samples.headings), str(error), is_wrong=True)
    content = tile.content
    if isinstance(content, QImage):
        content = reduced(content, QSize(2 * _SIDE * samples.pictures_across, 2 * _SIDE))
        overlays = [each.reduced(2 * _SIDE) for each in tile.overlays]
        drawings = [Drawing(content, each) for each in overlays] or [Drawing(content)]
        return replace(tile, content=content, overlays=overlays, drawings=drawings)
    return (
        tile if content is None else replace(tile, content=content.ravel()[:_MOST_COLUMNS].copy())
    )


def _smaller(font: QFont) -> QFont:
    smaller = QFont(font)
    if font.pointSizeF() > 0:
        smaller.setPointSizeF(font.pointSizeF() * 0.9)
    return smaller


class _TilePainter(QStyledItemDelegate):
    def __init__(self, model: _Model, grid: _Grid) -> None:
        super().__init__(grid)
        self._model, self._grid = model, grid

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        text = len(self._model.samples.headings) * QFontMetrics(_smaller(option.font)).height()
        return QSize(self._grid.cell_width(), _SIDE + text + 2 * _MARGIN + 2)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        tile, cell = self._model.tile(index.row()), option.rect
        painter.save()
        lit = QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver
        if option.state & lit:
            is_selected = option.state & QStyle.StateFlag.State_Selected
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.color("selection" if is_selected else "hover"))
            painter.drawRoundedRect(cell.adjusted(1, 0, -1, 0), 5, 5)
        area = QRect(cell.left(), cell.top() + _MARGIN, cell.width(), _SIDE)
        spare = (cell.width() - _SIDE * self._model.samples.pictures_across) // 2
        area.adjust(spare, 0, -spare, 0)
        painter.setFont(_smaller(option.font))
        metrics = painter.fontMetrics()
        if tile is not None and tile.drawings:
            pane = QRectF(area.x(), area.y(), area.width() / len(tile.drawings), area.height())
            gap = len(tile.drawings) > 1
            for drawing in tile.drawings:
                drawing.paint(painter, drawing.fitted_in(pane.adjusted(gap, 0, -gap, 0)))
                pane.translate(pane.width(), 0)
        else:
            painter.fillRect(area, theme.color("hover"))
        line = QRect(cell.left() + 2, area.bottom() + 3, cell.width() - 4, metrics.height())
        for place, caption in enumerate(tile.captions if tile else (), 1):
            is_mistake = tile is not None and tile.is_wrong and place == len(tile.captions)
            is_label = tile is not None and place == max(len(tile.captions) - 1, 1)
            painter.setPen(theme.color("error" if is_mistake else "text" if is_label else "muted"))
            shown = metrics.elidedText(caption, Qt.TextElideMode.ElideRight, line.width())
            painter.drawText(line, Qt.AlignmentFlag.AlignCenter, shown)
            line.translate(0, line.height())
        painter.restore()


class _Grid(QListView):
    """Its cells widen to share out the spare room."""

    def __init__(self, model: _Model) -> None:
        super().__init__()
        self._model = model
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setLayoutMode(QListView.LayoutMode.Batched)
        self.setBatchSize(2000)
        self.setItemDelegate(_TilePainter(model, self))
        self.setStyleSheet("QListView { background: transparent; }")
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)

    def cell_width(self) -> int:
        least = _SIDE * self._model.samples.pictures_across + 5 * _MARGIN
        extent = self.style().pixelMetric(QStyle.PixelMetric.PM_ScrollBarExtent)
        room = self.maximumViewportSize().width() - extent - 2  # Qt always keeps the bar's room
        return max(room // max(room // least, 1), least)


class SampleView(QStackedWidget):
    chosen = Signal(int)  # a sample's index, on a click or Enter

    def __init__(self) -> None:
        super().__init__()
        self.model = _Model(self)
        self.grid, self.table = _Grid(self.model), QTableView()
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.table.horizontalHeader().setHighlightSections(False)
        self.table.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.setShowGrid(False)
        self.table.setStyleSheet("QTableView { background: transparent; }")
        self.table.setAlternatingRowColors(True)
        self.table.setTabKeyNavigation(False)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        for view in (self.grid, self.table):
            view.setModel(self.model)
            view.setAccessibleName("Samples")
            view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
            view.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
            view.clicked.connect(self._choose)
            view.activated.connect(self._choose)
            self.addWidget(view)

    @property
    def indexes(self) -> Indexes:
        return self.model.samples.indexes

    def show_samples(self, samples: Samples) -> None:
        self.model.show(samples)
        self.setCurrentWidget(self.grid if samples.columns is None else self.table)
        for column, title in enumerate(self.model.titles()):
            width = self.fontMetrics().horizontalAdvance(title) + 20
            self.table.setColumnWidth(column, min(max(width, 84), 180))
        self.grid.scrollToTop()
        self.table.scrollToTop()

    def _choose(self, index: QModelIndex) -> None:
        self.chosen.emit(int(self.indexes[index.row()]))
