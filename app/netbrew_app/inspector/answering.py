"""Fills the answer card in the background, and follows its links through one held pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from netbrew.errors import NetbrewError
from netbrew.inspection.capture import Capture
from netbrew.inspection.explain.answer import Answer, answer
from netbrew.inspection.explain.neighbours import neighbours
from netbrew.inspection.gradient_check import check_gradient
from netbrew.inspection.value_ref import DIFF, ValueRef
from netbrew_app.inspector.answer_card import AnswerCard
from netbrew_app.inspector.session import Session
from netbrew_app.inspector.subjects import Pick, Place

_KINDS = ("answer", "neighbours", "check", "saliency", "follow")


class Answering(QObject):
    answered = Signal()
    arriving = Signal(object)  # the Pick that a link leads to, before its layer is shown
    arrived = Signal(object)  # and after

    def __init__(self, session: Session, card: AnswerCard) -> None:
        super().__init__(card)
        self._session, self._card = session, card
        self._trail: list[ValueRef] = []  # the numbers that led here
        card.followed.connect(self.follow)
        card.back_button.clicked.connect(self.go_back)

    def ask(self, pick: Pick) -> None:
        self._trail = []
        self._ask(pick)

    def follow(self, target: ValueRef) -> None:
        if self._card.pick is not None:
            self._go_to(target, [*self._trail, self._card.pick.ref])

    def go_back(self) -> None:
        if self._trail:
            self._go_to(self._trail[-1], self._trail[:-1])

    def cancel(self) -> None:
        self._trail = []
        self._session.worker.cancel(*_KINDS)

    def _request(self, kind: str, work: Callable[[], Any], done: Callable[[Any], None]) -> None:
        self._session.worker.request(lambda _: work(), done, self._card.show_refusal, kind=kind)

    def _ask(self, pick: Pick) -> None:
        self._session.worker.cancel(*_KINDS)
        self._card.ask(pick)
        self._card.back_button.setVisible(bool(self._trail))
        self._session.set_held(True)
        work = partial(answer, self._session.replayer, pick.capture, pick.layer, pick.ref)
        self._request("answer", work, partial(self._show, pick))

    def _show(self, pick: Pick, found: Answer) -> None:
        """The parts that need more passes through the net come one by one."""
        card, replayer, ref = self._card, self._session.replayer, pick.ref
        card.show_answer(found)
        self.answered.emit()
        if pick.capture.is_unrecorded:
            return
        about = replayer, pick.capture, pick.layer
        self._request(
            "neighbours", partial(neighbours, *about, ref), card.neighbours.show_neighbours
        )
        if ref.part == DIFF:
            work = partial(check_gradient, *about, ref.side, ref.number, ref.index)
            self._request("check", work, card.show_check)
        if found.unit is not None and card.wants_saliency:
            record = pick.capture.record
            self._request(
                "saliency", partial(replayer.saliency, record, found.unit), card.show_saliency
            )

    def _go_to(self, target: ValueRef, trail: list[ValueRef]) -> None:
        assert self._card.pick is not None
        capture, session = self._card.pick.capture, self._session
        record = replace(capture.record, top_diff=capture.goal)
        request = replace(session.request, layer=target.layer)
        if target.side != "param" and len(target.index) > 1:
            request = replace(request, sample=min(target.index[0], record.batch_size - 1))
        session.worker.cancel(*_KINDS)
        work = partial(session.replayer.capture, record, request)
        self._request("follow", work, partial(self._arrive, target, trail))

    def _arrive(self, target: ValueRef, trail: list[ValueRef], capture: Capture) -> None:
        layer = capture.layers[target.layer]
        if target.array_in(layer) is None:
            self._card.show_refusal(NetbrewError("The pass has not computed that number yet."))
            return
        self._trail = trail
        pick = Pick(capture, layer, Place(target.side, target.number, target.part), target.index)
        self.arriving.emit(pick)
        self._session.hold(capture)
        self.arrived.emit(pick)
        self._ask(pick)
