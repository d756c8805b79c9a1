"""Shows how one value came about, or how its gradient stands up to a finite difference."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from netbrew.inspection.indices import Array, Index
from netbrew_app.inspector import painting
from netbrew_app.inspector.answers import Answer, Row, heading
from netbrew_app.inspector.array_pane import read_out
from netbrew_app.inspector.colour_scale import ColourScale
from netbrew_app.inspector.grids import GridRow
from netbrew_app.inspector.mosaic import MosaicView, Outline
from netbrew_app.inspector.picture import Picture
from netbrew_app.inspector.sample_header import show_input
from netbrew_app.inspector.subjects import Pick
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import ElidedLabel, plain_label, set_role
from netbrew_app.widgets.theme import theme

_ROW = 18
_MIDDLE = Qt.AlignmentFlag.AlignVCenter


class Ledger(QWidget):
    """Rows of arithmetic, with the results lined up on the right."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Row] = ()

    def show_rows(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.setFixedHeight(_ROW * len(rows))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setFont(painting.sized(self.font(), 12))
            metrics = painter.fontMetrics()
            values = max((metrics.horizontalAdvance(row[2]) for row in self.rows), default=0) + 8
            for number, (label, working, value) in enumerate(self.rows):
                line = QRectF(0, number * _ROW, self.width(), _ROW)
                if label == "sum":
                    painter.fillRect(QRectF(0, line.y(), self.width(), 1), theme.color("border"))
                painter.setPen(theme.color("text"))
                painter.drawText(line, _MIDDLE | Qt.AlignmentFlag.AlignLeft, label)
                painter.drawText(line, _MIDDLE | Qt.AlignmentFlag.AlignRight, value)
                line.adjust(metrics.horizontalAdvance(label) + 8 * bool(label), 0, -values, 0)
                text = f"{working}  =" if working else ""
                text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(line.width()))
                painter.setPen(theme.color("muted" if label else "text"))
                painter.drawText(line, _MIDDLE | Qt.AlignmentFlag.AlignRight, text)


class AnswerCard(QFrame):
    read = Signal(str)
    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.pick: Pick | None = None
        self.answer: Answer | None = None
        self.heading = ElidedLabel(role="heading")
        self.close_button = icon_button("close", "Close, and go back to the latest pass (Esc)")
        self.close_button.clicked.connect(self.dismissed)
        self.formula, self.note = plain_label(wrap=True), plain_label(wrap=True)
        self.grids, self.ledger = GridRow(), Ledger()
        self.field, self.saliency = MosaicView(), MosaicView()
        self.field.hovered.connect(self._read_field)
        self.saliency.hovered.connect(self._read_saliency)
        self._maps = QWidget()
        maps = QGridLayout(self._maps)
        maps.setContentsMargins(0, 0, 0, 0)
        maps.setVerticalSpacing(1)
        for column, (view, title, tip) in enumerate(
            (
                (self.field, "Receptive field", "The pixels that can affect this value"),
                (self.saliency, "Saliency", "The gradient of this value at each pixel"),
            )
        ):
            label = plain_label(title, "muted")
            label.setToolTip(tip)
            view.setFixedHeight(116)
            maps.addWidget(label, 0, column, Qt.AlignmentFlag.AlignHCenter)
            maps.addWidget(view, 1, column)
            maps.setColumnStretch(column, 1)
        self._lay_out()

    def _lay_out(self) -> None:
        body = QWidget()
        column = QVBoxLayout(body)
        column.setContentsMargins(0, 0, 6, 0)
        for widget in (self.formula, self.grids, self.ledger, self.note, self._maps):
            column.addWidget(widget)
        column.addStretch(1)
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setWidget(body)
        top = QHBoxLayout()
        top.addWidget(self.heading, 1)
        top.addWidget(self.close_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 4, 4, 6)
        layout.setSpacing(2)
        layout.addLayout(top)
        layout.addWidget(self._scroll, 1)

    def ask(self, pick: Pick) -> None:
        self.pick = pick
        self.heading.setText(heading(pick))
        self.show_answer(Answer(note="Working it out…"))
        self.answer = None

    def show_answer(self, answer: Answer) -> None:
        assert self.pick is not None
        self.answer = answer
        for label, text in ((self.formula, answer.formula), (self.note, answer.note)):
            label.setText(text)
            label.setVisible(bool(text))
        set_role(self.note, answer.tone)
        self.grids.setVisible(bool(answer.grids))
        rows = max((grid.values.shape[0] for grid in answer.grids), default=0)
        self.grids.setFixedHeight(20 + min(rows * 34, 125))
        self.grids.show_grids(answer.grids)
        self.ledger.show_rows(answer.rows)
        mapped = answer.unit is not None and answer.field is not None
        record = self.pick.capture.record
        self._maps.setVisible(mapped and show_input(self.field, record, self._sample))
        self.field.set_outlines([] if answer.field is None else [Outline(answer.field, None)])
        self.saliency.hide()

    def needed_height(self) -> int:
        """To show the whole answer without scrolling."""
        body, layout = self._scroll.widget(), self.layout()
        assert body is not None and layout is not None
        around = layout.contentsMargins().top() + layout.contentsMargins().bottom() + 6
        inside = max(body.heightForWidth(self.width() - 24), body.minimumSizeHint().height())
        return inside + self.close_button.height() + around

    @property
    def wants_saliency(self) -> bool:
        return not self._maps.isHidden()

    def show_saliency(self, gradients: Array | None) -> None:
        if gradients is None:
            return
        if gradients.ndim >= 4:  # at each pixel, the channel that matters most
            strongest = abs(gradients).argmax(axis=1, keepdims=True)
            gradients = np.take_along_axis(gradients, strongest, axis=1)
        picture = Picture.of(gradients, self._sample)
        self.saliency.show_picture(picture, ColourScale.fitting(picture.shown, signed=True))
        self.saliency.show()

    @property
    def _sample(self) -> int:
        assert self.pick is not None
        return self.pick.index[0] if self.pick.index else 0

    def _read_field(self, index: Index | None) -> None:
        self.read.emit("" if index is None else read_out("input", self.field.picture.values, index))

    def _read_saliency(self, index: Index | None) -> None:
        values = self.saliency.picture.values
        self.read.emit("" if index is None else read_out("saliency", values, index))
