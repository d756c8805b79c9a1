"""A pooling layer's input, mask and output for one channel, linked, with one window close up."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QVBoxLayout, QWidget

from netbrew.blob import format_shape
from netbrew.inspection.capture import LayerCapture
from netbrew.inspection.explain.terms import Grid
from netbrew.inspection.indices import Array, Index, index_at
from netbrew.inspection.pooling import Box, Cell
from netbrew.proto.caffe_pb2 import PoolingParameter
from netbrew_app.inspector.array_pane import read_out
from netbrew_app.inspector.colour_scale import ColourScale, Ramp
from netbrew_app.inspector.distribution import ColourBar
from netbrew_app.inspector.grids import GridRow
from netbrew_app.inspector.mosaic import MosaicView, Outline
from netbrew_app.inspector.picture import Picture
from netbrew_app.inspector.pooled_plane import PooledPlane
from netbrew_app.widgets.labels import ElidedLabel, plain_label
from netbrew_app.widgets.theme import theme

_THREE_ABREAST_FROM = 560  # pixels of width


class TitledPlane(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.view = ElidedLabel(role="muted"), MosaicView()
        self.title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(1)
        layout.addWidget(self.title)
        layout.addWidget(self.view, 1)


class PoolingView(QWidget):
    read = Signal(str)
    picked = Signal(str, object)  # "bottom" or "top", and an Index

    def __init__(self) -> None:
        super().__init__()
        self._panes = TitledPlane(), TitledPlane(), TitledPlane()
        self.input, self.middle, self.output = (pane.view for pane in self._panes)
        self.colour_bar, self.close_up, self.wins = ColourBar(), GridRow(), GridRow()
        self.story = plain_label(wrap=True)
        self.story.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter)
        self.wins.setToolTip(
            "How often each place in the window wins, in this channel of the batch, ties aside.\n"
            "The mask shades each winner like its place here, and a tie in blue."
        )
        self._plane: PooledPlane | None = None
        self._arguments: tuple[LayerCapture, int, int, bool] | None = None
        self._backward = self._compact = False
        self._chosen: tuple[MosaicView, Cell] | None = None
        self._grid = QGridLayout()
        self._grid.setSpacing(6)
        self._details = QWidget()
        details = QHBoxLayout(self._details)
        details.setContentsMargins(0, 0, 0, 0)
        details.setSpacing(20)
        details.addWidget(self.close_up, 3)
        details.addWidget(self.wins, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(self._grid, 1)
        layout.addWidget(self.colour_bar)
        layout.addWidget(self._details)
        layout.addWidget(self.story)
        views = self.input, self.middle, self.output
        for view in views:
            view.hovered.connect(self._point)
            view.picked.connect(partial(self._pick, views.index(view)))
            for other in views:
                view.zoomed.connect(other.set_zoom)
        theme.changed.connect(self._redraw)
        self._arrange()

    def show_layer(self, layer: LayerCapture, sample: int, channel: int, backward: bool) -> None:
        """The layer must have run forward, and for `backward`, backward too."""
        if self._plane is not None and self._plane.geometry != layer.pooling:
            self._chosen = None
        self._arguments = layer, sample, channel, backward
        self._redraw()

    def choose(self, side: str, index: Index | None) -> None:
        view = self.input if side == "bottom" else self.output
        self._chosen = None if index is None else (view, (index[-2], index[-1]))
        self._point()

    def set_compact(self, compact: bool) -> None:
        """Only the three planes."""
        self._compact = compact
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        wide = self.width() >= _THREE_ABREAST_FROM
        places = [(0, 0, 2, 1), (0, 1, 1, 1), (1, 1, 1, 1)]
        abreast = wide or self.height() < 380
        if abreast:
            places = [(0, column, 2, 1) for column in range(3)]
        for pane, place in zip(self._panes, places, strict=True):
            self._grid.addWidget(pane, *place)
        for column, stretch in enumerate((4, 3, 3) if abreast else (2, 1, 0)):
            self._grid.setColumnStretch(column, stretch)
        roomy = self.height() >= 400
        for strip in (self.close_up, self.wins):
            strip.setFixedHeight(110 if wide and roomy else 92 if roomy else 76)
        self.colour_bar.setVisible(self.height() >= 300 and not self._compact)
        for part in (self._details, self.story):
            part.setVisible(not self._compact)
        self.story.setFixedHeight(self.fontMetrics().lineSpacing() * (2 if wide else 3) + 2)

    def _redraw(self) -> None:
        if self._arguments is None:
            return
        layer, sample, channel, self._backward = self._arguments
        plane = self._plane = PooledPlane.of(layer, sample, channel)
        geometry, at = plane.geometry, (sample, channel)
        bottom, top = (
            copy.diff if self._backward else copy.data for copy in (layer.bottoms[0], layer.tops[0])
        )
        assert bottom is not None and top is not None
        scale = ColourScale.fitting(bottom[at], top[at], signed=self._backward)
        winners = None if plane.mask is None else geometry.winners(plane.mask)
        self.input.padding = geometry.pad
        self.input.show_picture(Picture.of_plane(bottom, at), scale, winners)
        self.output.show_picture(Picture.of_plane(top, at), scale)
        self.colour_bar.non_finite = not (
            np.isfinite(bottom[at]).all() and np.isfinite(top[at]).all()
        )
        self.colour_bar.show_scale(scale)
        self._show_middle(layer, plane, at)
        self._panes[1].setVisible(plane.averages or layer.mask is not None)
        diff = " diff" if self._backward else ""
        titles = f"Input{diff}", "Divisor" if layer.mask is None else "Mask", f"Output{diff}"
        for pane, title in zip(self._panes, titles, strict=True):
            pane.title.setText(f"{title}  {format_shape(pane.view.picture.plane)}")
        if self.middle.tinted is not None and self.middle.tinted.any():
            self._panes[1].title.setText(f"Mask, {self.middle.tinted.mean():.0%} ties")
        self._point(quietly=True)

    def _show_middle(self, layer: LayerCapture, plane: PooledPlane, at: Cell) -> None:
        """A mask is shaded by where in its window the winner lies, and the wins are the legend."""
        geometry = plane.geometry
        self.wins.setVisible(layer.mask is not None)
        self.middle.tinted = None
        if layer.mask is None:
            divisors = geometry.divisors()
            self.middle.show_picture(Picture.of_plane(divisors), shades(divisors))
            return
        places = np.arange(math.prod(geometry.kernel)).reshape(geometry.kernel)
        tones = Picture.of_plane(geometry.places(layer.mask[at]))
        mask, bottom, top = layer.mask[:, at[1]], layer.bottoms[0].data, layer.tops[0].data
        if plane.method == PoolingParameter.MAX and bottom is not None and top is not None:
            ties = geometry.maxima(bottom[:, at[1]], top[:, at[1]], plane.tolerance) > 1
            self.middle.tinted, mask = ties[at[0]], np.where(ties, -1, mask)
        self.middle.show_picture(Picture.of_plane(layer.mask, at), shades(places), tones=tones)
        shares = (100 * geometry.win_shares(mask)).round()
        self.wins.show_grids([Grid("% of wins", shares, tones=places)], [shades(places)])

    def _pick(self, pane: int, index: Index) -> None:
        assert self._arguments is not None
        side, place = "top" if pane else "bottom", (*self._arguments[1:3], *index[-2:])
        self.choose(side, place)
        self.picked.emit(side, place)

    def _point(self, _index: object = None, *, quietly: bool = False) -> None:
        """Tells of the cell under the cursor, or else the chosen one, or else the strongest."""
        plane = self._plane
        if plane is None:
            return
        views = self.input, self.middle, self.output
        view = next((view for view in views if view.pointed is not None), None)
        if view is not None and (index := view.pointed) is not None:
            cell = index[-2], index[-1]
            middle = "divisor" if plane.mask is None else "mask"
            name = middle if view is self.middle else "diff" if self._backward else "data"
            self.read.emit(read_out(name, view.picture.values, index))
        else:
            strongest = np.nan_to_num(np.abs(self.output.picture.shown)).argmax()
            row, column = index_at(strongest, plane.geometry.output)
            view, cell = self._chosen or (self.output, (row, column))
            if not quietly:
                self.read.emit("")
        if view is self.input:
            self._tell_of_input(plane, cell)
        else:
            self.story.setText(plane.about_output(cell, self._backward))
            self._outline(plane, [cell], [])

    def _tell_of_input(self, plane: PooledPlane, cell: Cell) -> None:
        self.story.setText(plane.about_input(cell, self._backward))
        fed = plane.fed_by(cell)
        self._outline(plane, fed, [] if fed else plane.geometry.covering(cell))

    def _outline(self, plane: PooledPlane, outputs: list[Cell], lost: list[Cell]) -> None:
        cells = [(cell, cell in lost) for cell in outputs + lost]
        self.input.set_outlines([Outline(plane.geometry.window(c), dashed=d) for c, d in cells])
        for view in (self.middle, self.output):
            view.set_outlines([Outline(Box.around(cell), dashed=dashed) for cell, dashed in cells])
        grids = plane.grids(cells[0][0], self._backward) if cells else []
        scales = [self.input.scale] * len(grids)
        if self._backward and grids:
            scales[0] = ColourScale.fitting(plane.bottom, photo=True)
        self.close_up.show_grids(grids, scales)


def shades(values: Array) -> ColourScale:
    """Grey, since the colour bar is not about these numbers."""
    return ColourScale(0, float(max(values.max(), 1)), Ramp.SLATE)
