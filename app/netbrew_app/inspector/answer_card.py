"""Shows how one value, diff or update came about, with links to the numbers that made it."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from netbrew.errors import NetbrewError
from netbrew.inspection.explain.answer import Answer, heading, objective_name, saying
from netbrew.inspection.explain.terms import Term, worked
from netbrew.inspection.gradient_check import GradientCheck, Verdict
from netbrew.inspection.indices import Array, Index
from netbrew_app.inspector.array_pane import read_out
from netbrew_app.inspector.colour_scale import ColourScale
from netbrew_app.inspector.grids import GridRow
from netbrew_app.inspector.mosaic import MosaicView, Outline
from netbrew_app.inspector.picture import Picture
from netbrew_app.inspector.sample_header import show_input
from netbrew_app.inspector.subjects import Pick
from netbrew_app.inspector.term_table import LinkRows, LoopListing, TermTable
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.keys import localised
from netbrew_app.widgets.labels import ElidedLabel, plain_label, plain_tooltip, set_role

_VERDICT_ROLES = {
    Verdict.AGREES: "success",
    Verdict.ROUNDING: "success",
    Verdict.DISAGREES: "error",
}


class AnswerCard(QFrame):
    read = Signal(str)
    followed = Signal(object)  # the ValueRef of a link
    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.pick: Pick | None = None
        self.answer: Answer | None = None
        self.heading = ElidedLabel(role="heading")
        self.back_button = icon_button(
            "arrow-left", localised("Back to the last number (Alt+Left)")
        )
        self.close_button = icon_button("close", "Close, and go back to the latest pass (Esc)")
        self.close_button.clicked.connect(self.dismissed)
        self.formula, self.note, self.verdict = (plain_label(wrap=True) for _ in range(3))
        self.steps, self.terms, self.check, self.column = (TermTable() for _ in range(4))
        self.grids, self.neighbours, self.listing = GridRow(), LinkRows(), LoopListing()
        for text in (self.steps, self.terms, self.column, self.neighbours):
            text.followed.connect(self.followed)
        self.column_button = QToolButton()
        self.column_button.setText("im2col")
        self.column_button.setToolTip("Show the patch as a column of the im2col matrix")
        self.column_button.setStyleSheet("QToolButton { color: palette(link); padding: 0 6px; }")
        self.column_button.setCheckable(True)
        self.column_button.toggled.connect(self._show_terms)
        self.field, self.saliency = MosaicView(), MosaicView()
        self.field.hovered.connect(self._read_field)
        self.saliency.hovered.connect(self._read_saliency)
        self._maps = self._lay_out_maps()
        self._lay_out()

    def _lay_out_maps(self) -> QWidget:
        holder = QWidget()
        maps = QGridLayout(holder)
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
        return holder

    def _lay_out(self) -> None:
        body = QWidget()
        column = QVBoxLayout(body)
        column.setContentsMargins(0, 0, 6, 0)
        column.setSpacing(7)
        first = QHBoxLayout()
        first.addWidget(self.formula, 1)
        first.addWidget(self.column_button, 0, Qt.AlignmentFlag.AlignTop)
        column.addLayout(first)
        for widget in (
            *(self.grids, self.steps, self.terms, self.column, self.note, self.check, self.verdict),
            *(self.neighbours, self.listing, self._maps),
        ):
            column.addWidget(widget)
        column.addStretch(1)
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setWidget(body)
        top = QHBoxLayout()
        top.setSpacing(2)
        top.addWidget(self.back_button)
        top.addWidget(self.heading, 1)
        top.addWidget(self.close_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 4, 4, 6)
        layout.setSpacing(2)
        layout.addLayout(top)
        layout.addWidget(self._scroll, 1)

    def ask(self, pick: Pick) -> None:
        self.pick = pick
        text = heading(pick.capture, pick.layer, pick.ref)
        self.heading.setText(text)
        self.heading.setToolTip(plain_tooltip(text))
        self.show_answer(saying("Working it out…"))
        self.answer = None
        self.neighbours.show_neighbours(())
        self.check.show_terms(())
        self.verdict.hide()
        self._scroll.verticalScrollBar().setValue(0)

    def show_answer(self, answer: Answer) -> None:
        assert self.pick is not None
        self.answer, found = answer, answer.explanation
        self.note.setText(found.note)
        self.note.setVisible(bool(found.note))
        set_role(self.note, "muted")
        rows = max((grid.values.shape[0] for grid in found.grids), default=0)
        self.grids.setFixedHeight(20 + min(rows * 34, 125))
        self.grids.show_grids(found.grids)
        self.steps.show_terms(found.steps)
        self.column_button.setVisible(found.im2col is not None)
        self._show_terms()
        self.listing.show_loop(answer.loop)
        mapped = answer.unit is not None and answer.field is not None
        record = self.pick.capture.record
        self._maps.setVisible(mapped and show_input(self.field, record, self._sample))
        self.field.set_outlines([] if answer.field is None else [Outline(answer.field, None)])
        self.saliency.hide()

    def _show_terms(self) -> None:
        if self.answer is None:
            return
        found = self.answer.explanation
        unrolled = found.im2col if self.column_button.isChecked() else None
        self.formula.setText((unrolled or found).formula)
        self.formula.setVisible(bool(self.formula.text()))
        self.grids.setVisible(bool(found.grids) and unrolled is None)
        self.note.setVisible(bool(found.note) and unrolled is None)
        self.terms.show_terms(() if unrolled else found.terms, found.columns, add_up=True)
        columns = (unrolled or found).columns
        self.column.show_terms(unrolled.terms if unrolled else (), columns, add_up=True)

    def show_refusal(self, error: NetbrewError) -> None:
        """Under whatever could be worked out."""
        if self.answer is None:
            self.show_answer(saying(""))
        self._show_verdict(str(error), "warning")

    def show_check(self, result: tuple[GradientCheck, Verdict]) -> None:
        assert self.pick is not None
        check, verdict = result
        working = worked("{} ÷ (2 × {})", check.above - check.below, check.step)
        rows = [Term("finite difference", working, check.slope)]
        if verdict is Verdict.KINK:
            rows += [Term("slope below", "", check.left), Term("slope above", "", check.right)]
        self.check.show_terms(rows)
        name = objective_name(self.pick.capture)
        tip = f"The value is nudged by ±h, and the change in {name} is divided by 2h."
        self.check.setToolTip(plain_tooltip(tip))
        self._show_verdict(verdict.value, _VERDICT_ROLES.get(verdict, "warning"))

    def _show_verdict(self, text: str, role: str) -> None:
        self.verdict.setText(text)
        set_role(self.verdict, role)
        self.verdict.show()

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
