"""A few small matrices with their numbers, in a row with operators between them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from netbrew.inspection.explain.terms import Grid
from netbrew.util.wording import format_number
from netbrew_app.inspector import painting
from netbrew_app.inspector.colour_scale import ColourScale, to_image

_TITLE, _OPERATOR, _LARGEST_CELL = 17, 14, 52
_CENTRE = Qt.AlignmentFlag.AlignCenter


class GridRow(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.grids: Sequence[Grid] = ()
        self._scales: Sequence[ColourScale] = ()

    def show_grids(self, grids: Sequence[Grid], scales: Sequence[ColourScale] = ()) -> None:
        """Without `scales`, each has one of its own."""
        self.grids = grids
        self._scales = scales or [ColourScale.fitting(grid.values, signed=True) for grid in grids]
        self.update()

    def _rects(self) -> list[QRectF]:
        if not self.grids or not all(grid.values.size for grid in self.grids):
            return []
        rows = max(grid.values.shape[0] for grid in self.grids)
        columns = sum(grid.values.shape[1] for grid in self.grids)
        spare = self.width() - _OPERATOR * (len(self.grids) - 1)
        cell = min(spare / columns, (self.height() - _TITLE - 2) / rows, _LARGEST_CELL)
        gap = _OPERATOR + min((spare - cell * columns) / len(self.grids), 22)
        left = (self.width() - cell * columns - gap * (len(self.grids) - 1)) / 2
        rects = []
        for grid in self.grids:
            height, width = (cell * side for side in grid.values.shape)
            rects.append(QRectF(left, _TITLE + (cell * rows - height) / 2, width, height))
            left += width + gap
        return rects

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            for grid, rect in zip(self.grids, self._rects(), strict=False):
                cell = rect.width() / grid.values.shape[1]
                row, column = (event.y() - rect.y()) // cell, (event.x() - rect.x()) // cell
                if 0 <= row < grid.values.shape[0] and 0 <= column < grid.values.shape[1]:
                    value = grid.values[int(row), int(column)]
                    QToolTip.showText(event.globalPos(), format_number(value, 7), self)
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            right = 0.0
            for grid, scale, rect in zip(self.grids, self._scales, self._rects(), strict=False):
                painter.setPen(painting.text_colour(0.65))
                painter.setFont(painting.sized(self.font(), 11))
                half = painter.fontMetrics().horizontalAdvance(grid.title) / 2 + 1
                middle = min(max(rect.center().x(), half), self.width() - half)
                painter.drawText(
                    QRectF(middle - half, 0, 2 * half, _TITLE - 3), _CENTRE, grid.title
                )
                painter.setFont(painting.sized(self.font(), 16))
                between = QRectF(right, rect.center().y() - 10, rect.x() - right, 20)
                painter.drawText(between, _CENTRE, grid.operator)
                self._draw_grid(painter, grid, scale, rect)
                right = rect.right()

    def _draw_grid(self, painter: QPainter, grid: Grid, scale: ColourScale, rect: QRectF) -> None:
        pixels = scale.pixels(grid.values if grid.tones is None else grid.tones)
        if grid.padding is not None and grid.padding.any():
            pixels[grid.padding] = 0
            painting.draw_padding(painter, rect)
        painter.drawImage(rect, to_image(pixels))
        painter.setPen(painting.text_colour(0.2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(rect.adjusted(0, 0, -1, -1))
        cell = rect.width() / grid.values.shape[1]

        def place(row: int, column: int) -> QRectF:
            return QRectF(rect.x() + column * cell, rect.y() + row * cell, cell, cell)

        if cell >= painting.NUMBERS_FROM - 3:
            pen = painting.NumberPen(painter, self.font(), cell, cell, grid.values)
            if pen.factor != 1:  # there is no room to name it
                pen = painting.NumberPen(painter, self.font(), cell, cell)
            for row, column in np.argwhere(pixels).tolist():
                value, colour = grid.values[row, column], int(pixels[row, column])
                pen.write(place(row, column), float(value), colour)
        if grid.winner is not None:
            painting.draw_outline(painter, place(*grid.winner), painting.WINDOW)
