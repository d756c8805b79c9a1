"""Channels side by side, or one matrix, which zoom down to single cells with their numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

from netbrew.inspection.indices import Array, Index
from netbrew.inspection.pooling import Box, Cell
from netbrew.util.wording import format_number
from netbrew_app.inspector import painting
from netbrew_app.inspector.colour_scale import ColourScale, Pixels, to_image
from netbrew_app.inspector.picture import Picture, Spot
from netbrew_app.inspector.tile_labels import LABEL_HEIGHT, ROW_LABEL_WIDTH, draw_tile_labels
from netbrew_app.inspector.tiling import Tiling, Track
from netbrew_app.inspector.value_view import ValueView

LARGEST_CELL = 72.0
_DOTS_FROM = 6  # pixels; in smaller cells the losers fade instead
_MOST_DOTS = 2000
_MARGIN = 2  # room for outlines
_LABELLED_FROM = 26  # pixels: the smallest tile with a number of its own


@dataclass(frozen=True)
class Outline:
    box: Box
    tile: int | None = 0  # None for every tile
    dashed: bool = False


@dataclass(frozen=True)
class Zoom:
    factor: float = 1.0
    centre: tuple[float, float] = (0.5, 0.5)  # across and down, as shares of the whole


class MosaicView(ValueView):
    zoomed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.zoom = Zoom()
        self.marks: Array | None = None  # of the shown part's shape
        self.outlines: Sequence[Outline] = ()
        self.padding: Cell = (0, 0)
        self.numbers_tiles = False
        self.axis_names = "", ""  # of the rows and columns of tiles, where those have a meaning
        self.tinted: Array | None = None  # cells drawn in blue, whatever their values
        self._drag: tuple[QPointF, Zoom] | None = None
        self._dragged = False
        self._tones: Picture | None = None
        self._cache: tuple[object, QImage] | None = None

    def show_picture(
        self,
        picture: Picture,
        scale: ColourScale,
        marks: Array | None = None,
        tones: Picture | None = None,
    ) -> None:
        """`tones` sets the colours in place of the values."""
        if (picture.tiles, picture.plane) != (self.picture.tiles, self.picture.plane):
            self.zoom = Zoom()
        self.marks, self._tones, self._cache = marks, tones, None
        super().show_picture(picture, scale)

    def set_outlines(self, outlines: Sequence[Outline]) -> None:
        self.outlines = outlines
        self.update()

    def set_zoom(self, zoom: Zoom) -> None:
        self.zoom = zoom
        self.update()

    # Geometry

    def tiling(self) -> Tiling:
        fitted, (above, left) = self._fitted()
        across = self._placed(
            fitted.across, self.width(), self.zoom.centre[0], self.padding[1], left
        )
        down = self._placed(fitted.down, self.height(), self.zoom.centre[1], self.padding[0], above)
        return Tiling(down, across, fitted.tiles)

    def _fitted(self) -> tuple[Tiling, Cell]:
        """With the room that is kept for the tiles' numbers, above and on the left."""
        picture, (rows, columns) = self.picture, self.picture.plane
        width = (self.width() - 2 * _MARGIN) * columns / (columns + 2 * self.padding[1])
        height = (self.height() - 2 * _MARGIN) * rows / (rows + 2 * self.padding[0])
        if self.numbers_tiles and picture.tiles > 1 and min(width, height) > 2 * ROW_LABEL_WIDTH:
            if picture.columns:
                tiling = Tiling.fitted(
                    picture, width - ROW_LABEL_WIDTH, height - LABEL_HEIGHT, LARGEST_CELL
                )
                return tiling, (LABEL_HEIGHT, ROW_LABEL_WIDTH)
            tiling = Tiling.fitted(
                picture, width, height - LABEL_HEIGHT, LARGEST_CELL, LABEL_HEIGHT + 2
            )
            if tiling.across.cell * columns >= _LABELLED_FROM:
                return tiling, (LABEL_HEIGHT, 0)
        return Tiling.fitted(picture, max(width, 1), max(height, 1), LARGEST_CELL), (0, 0)

    def _placed(self, track: Track, extent: int, centre: float, pad: int, lead: int) -> Track:
        factor = self.zoom.factor
        gap = max(track.gap, min(track.gap * min(factor, 3), 18))
        track = replace(track, cell=track.cell * factor, gap=gap)
        edge = _MARGIN + pad * track.cell
        if track.length + 2 * edge + lead <= extent:
            return replace(track, origin=(extent + lead - track.length) // 2)
        origin = max(extent / 2 - centre * track.length, extent - track.length - edge)
        return replace(track, origin=round(min(origin, edge + lead)))

    def spot_at(self, point: QPointF) -> Spot | None:
        return self.tiling().spot_at(point) if self.picture.tiles else None

    def centre_of(self, index: Index) -> QPointF:
        spot = self.picture.spot_of(index)
        return self.tiling().rect(spot[0], Box.around(spot[1:])).center() if spot else QPointF()

    def zoom_by(self, factor: float, anchor: QPointF) -> None:
        """What lies under `anchor` stays there."""
        if not self.picture.tiles:
            return
        before = self.tiling()
        most = max(LARGEST_CELL / self._fitted()[0].down.cell, 1)
        self.zoom = Zoom(min(max(self.zoom.factor * factor, 1), most))
        after = self.tiling()
        across = before.across.share_in(after.across, anchor.x())
        self._hold((across, before.down.share_in(after.down, anchor.y())), anchor)

    def _share(self, point: QPointF) -> tuple[float, float]:
        tiling = self.tiling()
        return (
            (point.x() - tiling.across.origin) / tiling.across.length,
            (point.y() - tiling.down.origin) / tiling.down.length,
        )

    def _hold(self, share: tuple[float, float], point: QPointF) -> None:
        """Pans until that share of the whole lies under `point`."""
        tiling = self.tiling()
        centre = (
            share[0] + (self.width() / 2 - point.x()) / tiling.across.length,
            share[1] + (self.height() / 2 - point.y()) / tiling.down.length,
        )
        self.set_zoom(Zoom(self.zoom.factor, centre))
        self.zoomed.emit(self.zoom)

    # Events

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.4 ** (event.angleDelta().y() / 120), event.position())
        self.point_at(self.spot_at(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._dragged = False
        if self.picture.tiles and self.zoom.factor > 1:
            self._drag = event.position(), replace(self.zoom, centre=self._share(event.position()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag and self.picture.tiles:
            distance = (event.position() - self._drag[0]).manhattanLength()
            self._dragged |= distance >= QApplication.startDragDistance()
            if self._dragged:
                self.setCursor(Qt.CursorShape.ClosedHandCursor)
                self._hold(self._drag[1].centre, event.position())
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag = None
        self.unsetCursor()
        if not self._dragged:
            super().mouseReleaseEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._dragged = True  # the first click has picked, and its answer has moved the picture

    def keyPressEvent(self, event: QKeyEvent) -> None:
        middle = QRectF(self.rect()).center()
        factor = {"+": 1.6, "=": 1.6, "-": 1 / 1.6, "0": 0.0}.get(event.text())
        if factor is not None:
            self.zoom_by(factor, middle if self.pointed is None else self.centre_of(self.pointed))
            return
        super().keyPressEvent(event)
        if event.isAccepted() and self.pointed is not None:
            point = self.centre_of(self.pointed)
            if not self.rect().contains(point.toPoint()):
                self._hold(self._share(point), middle)

    # Painting

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.picture.tiles:
            return
        tiling = self.tiling()
        ratio = self.devicePixelRatioF()
        key = (tiling, self.size(), ratio)
        if self._cache is None or self._cache[0] != key:
            self._cache = key, self._draw_cells(tiling, ratio)
        with QPainter(self) as painter:
            if any(self.padding):
                self._draw_padding(painter, tiling)
            painter.drawImage(0, 0, self._cache[1])
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for outline in self.outlines:
                for tile in range(tiling.tiles) if outline.tile is None else [outline.tile]:
                    rect = tiling.rect(tile, outline.box)
                    painting.draw_outline(painter, rect, painting.WINDOW, dashed=outline.dashed)
            chosen = None if self.chosen is None else self.picture.spot_of(self.chosen)
            for spot, colour in ((chosen, painting.WINDOW), (self._pointed, painting.POINTED)):
                if spot is not None:
                    rect = tiling.rect(spot[0], Box.around(spot[1:]))
                    painting.draw_outline(painter, rect, colour)

    def _draw_padding(self, painter: QPainter, tiling: Tiling) -> None:
        (rows, columns), (above, left) = self.picture.plane, self.padding
        padded = Box(range(-above, rows + above), range(-left, columns + left))
        painting.draw_padding(painter, tiling.rect(0, padded))

    def _draw_cells(self, tiling: Tiling, ratio: float) -> QImage:
        cell = tiling.down.cell
        dots = self._dots(tiling)
        size = math.ceil(self.width() * ratio), math.ceil(self.height() * ratio)
        bright = self.marks if dots is None else None
        pixels = tiling.render(
            self._tones or self.picture, self.scale, size, ratio, bright, self.tinted
        )
        image = to_image(pixels)
        image.setDevicePixelRatio(ratio)

        def backgrounds(centres: Array) -> Pixels:
            x, y = (centres * ratio).astype(int).clip(0, np.array(size) - 1).T
            return np.asarray(pixels[y, x])

        whole = self.picture.values.dtype.kind == "i"  # indices are short
        numbers_from = painting.NUMBERS_FROM * (1.5 if self.picture.in_colour else 1) - 5 * whole
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if dots is not None:
                painting.draw_winners(painter, dots, cell, backgrounds(dots))
            if cell >= numbers_from:
                spots, centres = tiling.visible_cells(self.width(), self.height())
                self._draw_numbers(painter, spots, centres, cell, backgrounds(centres))
            if self.numbers_tiles and tiling.tiles > 1:
                draw_tile_labels(painter, self, tiling, self._fitted()[1], self.axis_names)
        return image

    def _draw_numbers(
        self, painter: QPainter, spots: Array, centres: Array, cell: float, backgrounds: Pixels
    ) -> None:
        """A cell in colour has three, one above the other."""
        depth, (tile, row, column) = self.picture.depth, spots.T
        values = self.picture.shown.reshape(-1, depth, *self.picture.plane)[tile, :, row, column]
        line = cell / depth
        pen = painting.NumberPen(painter, self.font(), cell, line, values)
        corners = (centres - cell / 2).tolist()
        for parts, (x, y), colour in zip(
            values.tolist(), corners, backgrounds.tolist(), strict=True
        ):
            for number, value in enumerate(parts):
                pen.write(QRectF(x, y + number * line, cell, line), value, colour)
        if pen.factor != 1:
            painting.draw_badge(painter, self.rect(), f"numbers × {format_number(pen.factor)}")

    def _dots(self, tiling: Tiling) -> Array | None:
        """The centres of the marked cells on screen; None if they are too small or too many."""
        if self.marks is None or tiling.down.cell < _DOTS_FROM:
            return None
        spots, centres = tiling.visible_cells(self.width(), self.height())
        marked: Array = centres[self.marks.reshape(-1, *self.picture.plane)[tuple(spots.T)]]
        return marked if len(marked) <= _MOST_DOTS else None
