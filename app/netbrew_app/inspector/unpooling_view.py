"""From a pooling's winner, along its mask, to the place that an Upsample fills; and back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPen, QPolygonF, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from netbrew.inspection.capture import LayerCapture
from netbrew.inspection.indices import Index, index_at
from netbrew.inspection.pooling import Box, Cell
from netbrew_app.inspector import painting
from netbrew_app.inspector.array_pane import read_out
from netbrew_app.inspector.colour_scale import ColourScale
from netbrew_app.inspector.distribution import ColourBar
from netbrew_app.inspector.mosaic import MosaicView, Outline
from netbrew_app.inspector.picture import Picture
from netbrew_app.inspector.pooling_view import TitledPlane, shades
from netbrew_app.inspector.unpooled_plane import UnpooledPlane
from netbrew_app.widgets.labels import plain_label
from netbrew_app.widgets.theme import theme

_ARROW_HEAD = 9  # pixels


class End(NamedTuple):
    view: MosaicView
    cell: Cell


class Arrow(NamedTuple):
    start: End
    end: End
    dashed: bool  # it carries a place, and no value


class _Arrows(QWidget):
    """Lies over the planes."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.arrows: Sequence[Arrow] = ()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def _point(self, end: End) -> QPointF | None:
        """None for a cell that zooming has moved out of sight."""
        centre = end.view.tiling().rect(0, Box.around(end.cell)).center()
        if not end.view.rect().contains(centre.toPoint()):
            return None
        return self.mapFromGlobal(end.view.mapToGlobal(centre))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for arrow in self.arrows:
                start, end = self._point(arrow.start), self._point(arrow.end)
                if start is not None and end is not None:
                    _draw_arrow(painter, QLineF(start, end), arrow)


def _draw_arrow(painter: QPainter, line: QLineF, arrow: Arrow) -> None:
    """From one cell's edge to the other's, which leaves their numbers readable."""
    first, last = (each.view.tiling().across.cell / 2 + 2 for each in arrow[:2])
    length = max(line.length(), first + last + 1)
    start, tip = line.pointAt(first / length), line.pointAt(1 - last / length)
    barbs = (QLineF.fromPolar(_ARROW_HEAD, line.angle() + turn).p2() for turn in (155, 205))
    head = QPolygonF([tip, *(tip + barb for barb in barbs)])
    for colour, width in ((theme.color("window"), 4.0), (painting.WINDOW, 1.8)):
        pen = QPen(colour, width)
        painter.setPen(pen)
        painter.setBrush(colour)
        painter.drawPolygon(head)
        if arrow.dashed:
            pen.setDashPattern([7 / width, 7 / width])
        painter.setPen(pen)
        painter.drawLine(start, tip)


class UnpoolingView(QWidget):
    read = Signal(str)
    picked = Signal(str, object)  # "bottom" or "top" of the selected layer, and an Index

    def __init__(self) -> None:
        super().__init__()
        self._panes = [TitledPlane() for _ in range(4)]
        self._views = [pane.view for pane in self._panes]
        self.encoder, self.masks, self.input, self.output = self._views
        self.colour_bar, self.story = ColourBar(), plain_label(wrap=True)
        self.story.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter)
        self._plane: UnpooledPlane | None = None
        self._arguments: tuple[LayerCapture | None, LayerCapture, Cell, bool] | None = None
        self._sides: dict[str, MosaicView] = {}  # the planes of the selected layer
        self._chosen: End | None = None
        self._compact = False
        self._grid = QGridLayout()
        self._grid.setSpacing(6)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(self._grid, 1)
        layout.addWidget(self.colour_bar)
        layout.addWidget(self.story)
        self._arrange()
        self.wire = _Arrows(self)
        for view in self._views:
            view.hovered.connect(self._point)
            view.picked.connect(partial(self._pick, self._views.index(view)))
            view.zoomed.connect(self.wire.update)
            for other in self._views:
                view.zoomed.connect(other.set_zoom)
        theme.changed.connect(self._redraw)

    def show_layers(
        self,
        pooling: LayerCapture | None,
        upsample: LayerCapture,
        at: Cell,
        backward: bool,
        *,
        own: LayerCapture,
    ) -> None:
        """`at` is a sample and a channel, and `own` the selected one of the two layers."""
        if self._plane is not None and self._plane.large.shape != upsample.tops[0].shape[2:]:
            self._chosen = None
        if pooling is not None and pooling.bottoms[0].data is None:
            pooling = None
        self._sides = {"bottom": self.input, "top": self.output}
        if own.index != upsample.index:
            self._sides = {"bottom": self.encoder, "top": self.masks}
        self._arguments = pooling, upsample, at, backward
        self._redraw()

    def choose(self, side: str, index: Index | None) -> None:
        self._chosen = None if index is None else End(self._sides[side], (index[-2], index[-1]))
        self._point()

    def set_compact(self, compact: bool) -> None:
        """Only the planes."""
        self._compact = compact
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()
        self.wire.setGeometry(self.rect())

    def _arrange(self) -> None:
        """The large planes flank the small ones; in a tall view, each half has a row."""
        is_wide = self.width() > 1.5 * self.height()
        places = [(0, 0, 2, 1), (0, 1, 1, 1), (1, 1, 1, 1), (0, 2, 2, 1)]
        if not is_wide:
            places = [(0, 0, 1, 1), (0, 1, 1, 1), (1, 1, 1, 1), (1, 0, 1, 1)]
        for pane, place in zip(self._panes, places, strict=True):
            self._grid.addWidget(pane, *place)
        first = 0 if is_wide and self._panes[0].isHidden() else 3
        for column, stretch in enumerate((first, 2, 3 if is_wide else 0)):
            self._grid.setColumnStretch(column, stretch)
        self.colour_bar.setVisible(self.height() >= 300 and not self._compact)
        self.story.setVisible(not self._compact)
        lines = 2 if self.width() >= 560 else 3
        self.story.setFixedHeight(self.fontMetrics().lineSpacing() * lines + 2)

    def _redraw(self) -> None:
        if self._arguments is None:
            return
        pooling, upsample, at, backward = self._arguments
        copies = upsample.bottoms[0], upsample.tops[0]
        small, large = (copy.diff if backward else copy.data for copy in copies)
        assert small is not None and large is not None
        stored = upsample.bottoms[1].data
        assert stored is not None
        mask = np.nan_to_num(stored).astype(np.int32)
        maker = (pooling.info.key.name, pooling.bottoms[0].shape[3]) if pooling else ("", 0)
        plane = self._plane = UnpooledPlane(mask[at], small[at], large[at], backward, *maker)
        scale = ColourScale.fitting(small[at], large[at], signed=backward)
        self.input.show_picture(Picture.of_plane(small, at), scale)
        self.output.show_picture(Picture.of_plane(large, at), scale, plane.filled())
        self.colour_bar.non_finite = not np.isfinite(large[at]).all()
        self.colour_bar.show_scale(scale)
        tones = mask[at]
        if pooling and (geometry := pooling.pooling) and pooling.bottoms[0].data is not None:
            values, tones = pooling.bottoms[0].data, geometry.places(mask[at])
            own_scale, winners = ColourScale.fitting(values[at]), geometry.winners(mask[at])
            self.encoder.padding = geometry.pad
            self.encoder.show_picture(Picture.of_plane(values, at), own_scale, winners)
        self.masks.show_picture(
            Picture.of_plane(mask, at), shades(tones), tones=Picture.of_plane(tones)
        )
        diff = " diff" if backward else ""
        titles = f"Winners in {plane.pooling}", "Mask", f"Input{diff}", f"Output{diff}"
        for pane, title in zip(self._panes, titles, strict=True):
            pane.title.setText(title)
        self._panes[0].setVisible(pooling is not None)
        self._arrange()
        self._point(quietly=True)

    def _pick(self, pane: int, index: Index) -> None:
        assert self._arguments is not None
        view = self._views[pane]
        self._chosen = End(view, (index[-2], index[-1]))
        self._point()
        for side, own in self._sides.items():
            if own is view:
                self.picked.emit(side, (*self._arguments[2], *index[-2:]))

    def _point(self, _index: object = None, *, quietly: bool = False) -> None:
        """Follows the cell under the cursor, or else the chosen one, or else the strongest."""
        plane = self._plane
        if plane is None:
            return
        view = next((view for view in self._views if view.pointed is not None), None)
        if view is not None and (index := view.pointed) is not None:
            cell = index[-2], index[-1]
            is_diff = plane.backward and view is not self.encoder
            name = "mask" if view is self.masks else "diff" if is_diff else "data"
            self.read.emit(read_out(name, view.picture.values, index))
        else:
            row, column = index_at(np.nan_to_num(np.abs(plane.small)).argmax(), plane.small.shape)
            view, cell = self._chosen or (self.input, (row, column))
            if not quietly:
                self.read.emit("")
        found: Cell | None = cell
        if view in (self.encoder, self.output):
            found = plane.cell_for(cell, view.picture.plane[1])
        if found is None:
            tell = plane.about_loser if view is self.encoder else plane.about_empty
            self.story.setText(tell(cell))
        else:
            self.story.setText(plane.about_cell(found))
        self._follow(plane, found)

    def _follow(self, plane: UnpooledPlane, cell: Cell | None) -> None:
        assert self._arguments is not None
        boxes: dict[MosaicView, Box] = {}
        arrows = []
        if cell is not None:
            mask, value = End(self.masks, cell), End(self.input, cell)
            boxes = dict.fromkeys((self.masks, self.input), Box.around(cell))
            pooling, winner, place = self._arguments[0], plane.winner(cell), plane.place(cell)
            if pooling and pooling.pooling and winner:
                boxes[self.encoder] = pooling.pooling.window(cell)
                arrows.append(Arrow(End(self.encoder, winner), mask, dashed=True))
            if place is not None:
                boxes[self.output], filled = Box.around(place), End(self.output, place)
                start, end = (filled, value) if plane.backward else (value, filled)
                arrows += [Arrow(mask, filled, dashed=True), Arrow(start, end, dashed=False)]
        for view in self._views:
            view.set_outlines([Outline(boxes[view])] if view in boxes else [])
        self.wire.arrows = arrows
        self.wire.raise_()
        self.wire.update()
