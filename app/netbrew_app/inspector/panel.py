"""The inspector's panel: the sample, the selected layer, and an answer or a pinned view."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QStackedLayout, QVBoxLayout, QWidget

from netbrew.errors import Problem
from netbrew.inspection.capture import Capture
from netbrew.inspection.explain.answer import objective_name
from netbrew.inspection.overrides import Overrides
from netbrew.inspection.pass_record import TopDiff
from netbrew.inspection.responses import Response
from netbrew.inspection.value_ref import DATA, DIFF
from netbrew.proto.caffe_pb2 import TEST
from netbrew_app.inspector.answer_card import AnswerCard
from netbrew_app.inspector.answering import Answering
from netbrew_app.inspector.layer_view import LayerView
from netbrew_app.inspector.overlay_strip import OverlayStrip
from netbrew_app.inspector.sample_header import SampleHeader
from netbrew_app.inspector.session import Session
from netbrew_app.inspector.subjects import Pick, Subject, subject_for
from netbrew_app.training.controller import State
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import ElidedLabel, EmptyHint, set_role
from netbrew_app.widgets.theme import theme

_ABREAST_FROM = 700  # pixels of width
_CARD_WIDTH = 420  # beside the pictures: enough for a line of the reference loop
_TIP = "Scroll to zoom. Click a value to have it explained."


def direction_for(panel: QWidget) -> QBoxLayout.Direction:
    """Side by side where there is room, and otherwise one above the other."""
    abreast = panel.width() >= _ABREAST_FROM + _CARD_WIDTH * (theme.text_scale - 1)
    return QBoxLayout.Direction.LeftToRight if abreast else QBoxLayout.Direction.TopToBottom


def _brief(problem: Problem) -> str:
    return str(replace(problem, file=Path(problem.file.name)) if problem.file else problem)


class InspectorPanel(QWidget):
    def __init__(self, session: Session, debugger_bar: QWidget) -> None:
        super().__init__()
        self.session = session
        self.header = SampleHeader()
        self.overlays = OverlayStrip(session)
        self.view, self.pinned_view = LayerView(), LayerView()
        self.card = AnswerCard()
        self.answering = Answering(session, self.card)
        self.hint = EmptyHint("", slot=self._take_offer)
        self.read_out = ElidedLabel(_TIP, "muted")
        self.pinned_title = ElidedLabel(role="heading")
        self.unpin_button = icon_button("close", "Close the pinned view", self.unpin_view)
        self._offer: Callable[[], object] = session.reload
        self._lay_out(debugger_bar)
        for source in (self.header, self.view, self.pinned_view, self.card):
            source.read.connect(self._read)
        for view in (self.view, self.pinned_view):
            view.picked.connect(self._ask)
            view.sample_chosen.connect(self.header.number.setValue)
            view.responses.gallery.chosen.connect(self._pin_response)
            view.turned.connect(self.close_card)
            view.turned.connect(self.redraw)
        self.card.dismissed.connect(self.dismiss)
        self.answering.answered.connect(self._outline_field)
        self.answering.arriving.connect(self._turn_to)
        self.answering.arrived.connect(self.view.mark)
        for keys, slot in (("Esc", self.dismiss), ("Alt+Left", self.answering.go_back)):
            shortcut = QShortcut(QKeySequence(keys), self, slot)
            shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self.header.number.valueChanged.connect(self._choose_sample)
        self.header.pin.clicked.connect(self.toggle_sample_pin)
        session.changed.connect(self.redraw)
        session.workspace.loaded.connect(self.dismiss)
        theme.changed.connect(self._arrange)
        self.redraw()

    def _lay_out(self, debugger_bar: QWidget) -> None:
        self._pinned = QWidget()
        title = QHBoxLayout()
        title.addWidget(self.pinned_title, 1)
        title.addWidget(self.unpin_button)
        column = QVBoxLayout(self._pinned)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(title)
        column.addWidget(self.pinned_view, 1)
        self._pages = QStackedLayout()
        self._body = QBoxLayout(QBoxLayout.Direction.TopToBottom)
        self._body.setSpacing(10)
        self._body.addLayout(self._pages, 5)
        self._body.addWidget(self._pinned, 5)
        self._body.addWidget(self.card, 5)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 8, 10, 4)
        layout.addWidget(self.header)
        layout.addWidget(self.overlays)
        layout.addLayout(self._body, 1)
        layout.addWidget(self.read_out)
        layout.addWidget(debugger_bar)
        self._pages.addWidget(self.hint)
        self._pages.addWidget(self.view)
        self._pinned.hide()
        self.card.hide()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        """Where an answer must go below the pictures, it gets most of the height."""
        direction = direction_for(self)
        stacked = direction == QBoxLayout.Direction.TopToBottom
        self._body.setDirection(direction)
        self.overlays.make_way(not self.card.isHidden())
        self.view.set_compact(stacked and not self.card.isHidden())
        self.card.setMinimumWidth(0 if stacked else round(_CARD_WIDTH * theme.text_scale))
        self._body.setStretchFactor(self.card, 12 if stacked else 4)

    # Showing

    @property
    def sample(self) -> int:
        capture = self.session.capture
        return min(self.session.request.sample, capture.record.batch_size - 1) if capture else 0

    def redraw(self) -> None:
        session = self.session
        capture, request = session.capture, session.request
        if capture is not None and capture.request.layer != request.layer:
            self.header.caption.setText("Running the net…")  # what is on screen stays until then
            return
        self.header.setVisible(capture is not None)
        self.overlays.show_sample(capture.record if capture else None, self.sample)
        layer = None if capture is None else capture.layer
        if capture is not None:
            self.header.show_sample(capture.record, self.sample, session.given is not None)
            self.header.own_input.setText(
                "Type values…" if session.shows_edited else "Choose an image…"
            )
            self.header.heading.setText("" if request.layer is None else request.layer.name)
            self.header.caption.setText(self._caption(capture))
        self.view.live = self.pinned_view.live = session.is_live
        if capture is not None and layer is not None:
            self.view.show_layer(capture, layer, self.sample)
            self._pages.setCurrentWidget(self.view)
        else:
            self._show_hint()
        self.read_out.setVisible(layer is not None and bool(self.view.places))
        beside = capture.layers.get(request.beside) if capture and request.beside else None
        self._pinned.setVisible(bool(beside) and self.card.isHidden())
        if capture and beside:
            self.pinned_title.setText(f"Pinned: {beside.info.key.name}")
            self.pinned_view.show_layer(capture, beside, self.sample)

    def _caption(self, capture: Capture) -> str:
        session, record = self.session, capture.record
        parts = [record.title] if session.given is None else [session.given.title, record.title]
        if record.made_up:
            parts.append("made-up input")
        if record.progress is not None and record.progress.index is not None:
            last = capture.wiring[record.progress.index].key.name
            parts.append(f"after {last} {record.progress.stage.value}")
        if record.setup.phase == TEST and record.iteration is not None:
            parts.append("TEST phase")
        if isinstance(capture.goal, TopDiff):
            parts.append(f"backward from {capture.goal.layer.name}")
        elif capture.goal is not None and self.view.part == DIFF:
            parts.append(f"gradients of {objective_name(capture)}")
        if session.is_live:
            parts.append("live")
        elif session.training.state is State.RUNNING and not self.card.isHidden():
            parts.append("held")
        return " · ".join(parts)

    def _show_hint(self) -> None:
        session, button = self.session, ""
        capture, wanted = session.capture, session.request.layer
        if session.error is not None:
            text = f"This net cannot run yet.\n\n{_brief(session.error.problems[0])}"
            if not session.training.python_allowed(session.definition, False):
                text, button = (
                    "This net has Python layers, which run only with your permission.",
                    "Allow…",
                )
                self._offer = self._ask_permission
            elif session.given is not None:
                button, self._offer = "Use the Net's Own Input", partial(session.give, None)
        elif not session.definition.layers:
            text = "Add some layers, and click one to look inside it."
        elif wanted is None:
            text = "Click a layer or a wire in the graph to look inside it."
        elif session.shows_run and session.record is None:
            text = "Waiting for the run's first iteration…"
        elif capture is None or capture.request != session.request:
            text = "Running the net…"
        elif capture.record.blocking_problem is not None:
            text = f"Only part of this net can run.\n\n{_brief(capture.record.blocking_problem)}"
        elif session.shows_edited or session.given is not None:
            text = f'This pass does not go through "{wanted.name}".'
        else:
            text = f'The trained net has no layer "{wanted.name}".'
            button, self._offer = "Show the Edited Net", partial(session.prefer_edited, True)
        self.hint.set_text(text)
        self.hint.button.setText(button)
        self.hint.button.setVisible(bool(button))
        self._pages.setCurrentWidget(self.hint)

    def _take_offer(self) -> None:
        self._offer()

    def _ask_permission(self) -> None:
        if self.session.training.python_allowed(self.session.definition, True):
            self.session.reload()

    def _read(self, text: str) -> None:
        self.read_out.setText(text or _TIP)
        set_role(self.read_out, "" if text else "muted")

    # Samples and pinned views

    def _choose_sample(self, sample: int) -> None:
        self.close_card()
        self.session.set_request(replace(self.session.request, sample=sample))
        self.redraw()

    def toggle_sample_pin(self) -> None:
        session = self.session
        capture, sample = session.capture, self.sample
        self.close_card()
        if session.given is not None:
            session.give(None)
        elif capture is not None:
            session.give(Overrides(capture.record.sample(sample), "Pinned sample"))

    def _pin_response(self, response: Response) -> None:
        weights = self.session.given.weights if self.session.given else {}
        self.view.prefer(Subject("top"), DATA)
        self.session.give(Overrides(response.sample.inputs, "Pinned sample", weights=weights))

    def pin_view(self) -> None:
        self.close_card()
        self.pinned_view.prefer(self.view.subject, self.view.part)
        self.session.set_request(replace(self.session.request, beside=self.session.request.layer))

    def unpin_view(self) -> None:
        self.session.set_request(replace(self.session.request, beside=None))
        self.redraw()

    # Answers

    def _ask(self, pick: Pick) -> None:
        self.card.show()
        self._arrange()
        self.answering.ask(pick)

    def _outline_field(self) -> None:
        self.header.image.set_outlines(self.card.field.outlines)

    def _turn_to(self, pick: Pick) -> None:
        place = pick.place
        self.view.prefer(subject_for(pick.layer, place.side, place.number), place.part)

    def close_card(self) -> None:
        self.card.hide()
        self._arrange()
        self.header.image.set_outlines([])
        self._read("")
        for pane in (*self.view.panes, *self.pinned_view.panes):
            pane.choose(None)
        self.answering.cancel()
        self.session.set_held(False)

    def dismiss(self) -> None:
        self.close_card()
        self.view.forget_pick()
        self.pinned_view.forget_pick()
