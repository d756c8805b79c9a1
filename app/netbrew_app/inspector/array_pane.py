"""One array: its picture, colour bar, histogram and statistics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QSpinBox, QStackedLayout, QVBoxLayout, QWidget

from netbrew.inspection.indices import Array, Index, flat_offset, format_index
from netbrew.inspection.statistics import Summary, summarise, thinned
from netbrew.util.wording import format_number
from netbrew_app.inspector import painting
from netbrew_app.inspector.bars import BarsView
from netbrew_app.inspector.colour_scale import ColourScale
from netbrew_app.inspector.distribution import ColourBar
from netbrew_app.inspector.mosaic import MosaicView
from netbrew_app.inspector.number_view import NumberView
from netbrew_app.inspector.picture import Picture, sliced_axes
from netbrew_app.inspector.value_view import ValueView
from netbrew_app.widgets.background import Latest
from netbrew_app.widgets.labels import ElidedLabel, EmptyHint
from netbrew_app.widgets.theme import theme

_SUMMARISED_AT_ONCE = 60_000  # values; more would hold up the window


@dataclass(frozen=True, eq=False)
class Shown:
    name: str
    values: Array | None
    absence: str = ""  # why there are no values
    title: str = ""
    sample: int | None = None  # None for all of the first axis
    names: Sequence[str] = ()  # of the classes, if the values might be scores
    truth: int | None = None
    signed: bool = False
    photo: bool = False
    colour: bool = False
    image: tuple[int, ...] = ()  # the shape of one sample of the net's input
    peer: Array | None = None  # an array beside it, to be compared by eye
    marks: Array | None = None  # for each value of the sample
    axis_names: tuple[str, str] = "n", "ch"  # of the first two


def read_out(name: str, values: Array, index: Index) -> str:
    axes = "(n, c, h, w) = " if len(index) == 4 else ""
    place = f"{axes}{format_index(index)}   offset {flat_offset(index, values.shape):,}   "
    return f"{place if index else ''}{name} = {format_number(values[index], 6)}"


def _shared_range(own: Summary, peer: Array | None, picture: Picture) -> tuple[float, float]:
    """Wide enough for the peer too, unless that would wash one of the two out."""
    if peer is not None and peer.shape == picture.values.shape:
        other = summarise(thinned(replace(picture, values=peer).shown, _SUMMARISED_AT_ONCE))
        reaches = [max(-each.minimum, each.maximum) for each in (own, other)]
        if max(reaches) <= 4 * min(reaches):
            return min(own.minimum, other.minimum), max(own.maximum, other.maximum)
    return own.minimum, own.maximum


class Statistics(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.figures: dict[str, str] = {}
        self.setFixedHeight(30)

    def show_summary(self, summary: Summary | None) -> None:
        self.figures = {}
        if summary is not None and summary.count:
            finite = summary.count > summary.non_finite
            numbers = summary.minimum, summary.maximum, summary.mean, summary.deviation
            for name, number in zip(("min", "max", "mean", "deviation"), numbers, strict=True):
                self.figures[name] = format_number(number, 3) if finite else "none"
            self.figures["zeros"] = f"{format_number(100 * summary.zeros / summary.count, 3)}%"
            self.figures["non-finite"] = f"{summary.non_finite:,}"
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setFixedHeight(30 if self.width() >= 340 else 64)

    def paintEvent(self, event: QPaintEvent) -> None:
        columns = 6 if self.height() < 60 else 3
        width = self.width() / columns
        with QPainter(self) as painter:
            for number, (name, text) in enumerate(self.figures.items()):
                cell = QRectF(number % columns * width, number // columns * 34, width, 29)
                painter.setFont(painting.sized(self.font(), 10))
                painter.setPen(theme.color("muted"))
                painter.drawText(cell, Qt.AlignmentFlag.AlignHCenter, name)
                painter.setFont(painting.sized(self.font(), 12))
                alarming = name == "non-finite" and text != "0"
                painter.setPen(theme.color("error" if alarming else "text"))
                below = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
                painter.drawText(cell, below, text)


class ArrayPane(QWidget):
    read = Signal(str)  # the value under the cursor, or ""
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.shown = Shown("", None)
        self.title = ElidedLabel(role="muted")
        self.title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.mosaic, self.bars, self.hint = MosaicView(), BarsView(), EmptyHint("")
        self.number = NumberView()
        self.mosaic.numbers_tiles = True
        self.compact = False  # without the histogram and statistics
        self.colour_bar, self.statistics = ColourBar(histogram_height=22), Statistics()
        self.slices: list[QSpinBox] = []
        self._worker = Latest(self)
        self._slice_row = QHBoxLayout()
        self._slice_row.addStretch()
        self._stack = QStackedLayout()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.title)
        layout.addLayout(self._slice_row)
        layout.addLayout(self._stack, 1)  # before its pages, or the first would open as a window
        for page in (self.hint, self.mosaic, self.bars, self.number):
            self._stack.addWidget(page)
        layout.addWidget(self.colour_bar)
        layout.addWidget(self.statistics)
        for view in (self.mosaic, self.bars, self.number):
            view.hovered.connect(self._read)
            view.picked.connect(self.picked)
        theme.changed.connect(self._redraw)

    @property
    def view(self) -> ValueView:
        page = self._stack.currentWidget()
        return page if isinstance(page, ValueView) else self.mosaic

    def show_array(self, shown: Shown) -> None:
        self.shown = shown
        self.title.setText(shown.title)
        self.title.setVisible(bool(shown.title))
        self._offer_slices(() if shown.values is None else shown.values.shape)
        self._redraw()

    def choose(self, index: Index | None) -> None:
        for view in (self.mosaic, self.bars, self.number):
            view.choose(index)

    def _offer_slices(self, shape: tuple[int, ...]) -> None:
        axes = sliced_axes(len(shape))
        while len(self.slices) < len(axes):
            box = QSpinBox(prefix=f"axis {axes[len(self.slices)]}:  ")
            box.valueChanged.connect(self._redraw)
            self._slice_row.insertWidget(len(self.slices), box)
            self.slices.append(box)
        for number, box in enumerate(self.slices):
            box.setVisible(number < len(axes))
            if number < len(axes):
                box.setMaximum(max(shape[axes[number]] - 1, 0))

    def _redraw(self) -> None:
        shown = self.shown
        values = shown.values
        self._worker.cancel()
        for footer in (self.colour_bar, self.statistics):
            footer.setVisible(values is not None and values.size > 1 and not self.compact)
        if values is None or not values.size:
            self.hint.set_text(shown.absence or "This blob holds no values.")
            self._stack.setCurrentWidget(self.hint)
            return
        slices = [box.value() for box in self.slices]
        picture = Picture.of(values, shown.sample, slices, colour=shown.colour, image=shown.image)
        if picture.shown.size <= _SUMMARISED_AT_ONCE:
            self._draw(picture, summarise(picture.shown))
            return
        self._worker.request(lambda _: summarise(picture.shown), partial(self._draw, picture))
        before = self.view.picture
        if before.shown.shape != picture.shown.shape or self._stack.currentWidget() is self.hint:
            self._draw(picture, None)

    def _draw(self, picture: Picture, summary: Summary | None) -> None:
        """Until there is a summary, some of the values set the colours."""
        shown = self.shown
        known = summary or summarise(thinned(picture.shown, _SUMMARISED_AT_ONCE // 4))
        grey = (shown.photo and not picture.is_vector) or picture.in_colour
        low, high = _shared_range(known, shown.peer, picture)
        scale = ColourScale.spanning(low, high, signed=shown.signed, photo=grey)
        if picture.shown.size == 1:
            self.number.show_picture(picture, scale)
            self._stack.setCurrentWidget(self.number)
        elif picture.is_vector:
            named = len(shown.names) == picture.shown.size and any(
                p is not None for p in picture.fixed
            )
            self.bars.names = shown.names if named else ()
            self.bars.truth = shown.truth if named else None
            self.bars.show_picture(picture, scale)
            self._stack.setCurrentWidget(self.bars)
        else:
            self.mosaic.axis_names = shown.axis_names
            marks = None if shown.sample is None else shown.marks
            self.mosaic.show_picture(picture, scale, None if picture.in_colour else marks)
            self._stack.setCurrentWidget(self.mosaic)
        self.colour_bar.non_finite = bool(known.non_finite)
        self.colour_bar.show_scale(scale, summary, coloured=self.view is self.mosaic)
        self.statistics.show_summary(summary)
        if self.view.pointed is not None:
            self._read(self.view.pointed)

    def _read(self, index: Index | None) -> None:
        picture = self.view.picture
        text = "" if index is None else read_out(self.shown.name, picture.values, index)
        if index is not None and picture.in_colour:
            spot = picture.spot_of(index) or (0, 0, 0)
            others = (picture.values[picture.index_of(spot, part)] for part in (1, 2))
            text += "".join(f", {format_number(value)}" for value in others)
        self.read.emit(text)
