"""One layer of a capture: the choice of what to show of it, and the pictures of that."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QStackedLayout, QVBoxLayout, QWidget

from netbrew.inspection.capture import Capture, LayerCapture, Side
from netbrew.inspection.indices import Index
from netbrew.inspection.value_ref import DATA, DIFF, UPDATE
from netbrew.layers.registry import traits
from netbrew_app.inspector.array_pane import ArrayPane, Shown
from netbrew_app.inspector.pooling_view import PoolingView
from netbrew_app.inspector.response_view import GradCamView, ResponsesView
from netbrew_app.inspector.sample_header import index_box
from netbrew_app.inspector.subjects import (
    Pick,
    Place,
    Subject,
    made_diff,
    places_of,
    sample_costs,
    shown_at,
    subjects_of,
)
from netbrew_app.inspector.unpooling_view import UnpoolingView
from netbrew_app.widgets.buttons import Segmented
from netbrew_app.widgets.labels import plain_label


class LayerView(QWidget):
    read = Signal(str)
    picked = Signal(object)  # a Pick
    sample_chosen = Signal(int)
    turned = Signal()  # the user chose to see something else

    def __init__(self) -> None:
        super().__init__()
        self.subject, self.part = Subject("top"), DATA
        self.whole_batch = self.plain = False
        self.live = False  # whether a newer pass is about to come
        self._compact = False
        self.places: list[Place] = []  # those drawn
        self.layer: LayerCapture | None = None
        self._capture: Capture | None = None
        self._sample = 0
        self._subjects: dict[Subject, str] = {}
        self._wanted: Subject | None = None
        self.chooser = QComboBox()
        self.chooser.setAccessibleName("What to show")
        self.chooser.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.chooser.setMaximumWidth(300)
        self.channel = index_box("ch ", "Channel")
        self.switches = {
            "blob": Segmented(["Data", "Diff"]),
            "param": Segmented(["Value", "Gradient", "Update"]),
            "pooling": Segmented(["Forward", "Backward"]),
        }
        self.panes = ArrayPane(), ArrayPane()
        self.pooling, self.unpooling = PoolingView(), UnpoolingView()
        self.responses, self.grad_cam = ResponsesView(), GradCamView()
        self.backward_need = plain_label(role="muted", wrap=True)
        self._lay_out()
        self.chooser.activated.connect(self._choose_subject)
        self.channel.valueChanged.connect(self._turn)
        for switch in self.switches.values():
            switch.chosen.connect(self._choose_part)
        for number, pane in enumerate(self.panes):
            pane.read.connect(self.read)
            pane.picked.connect(partial(self._pick_in_pane, number))
            pane.mosaic.zoomed.connect(self.panes[1 - number].mosaic.set_zoom)
        self.pooling.read.connect(self.read)
        self.pooling.picked.connect(self._pick_in_pooling)
        self.unpooling.read.connect(self.read)
        self.unpooling.picked.connect(self._pick_in_pooling)

    def _lay_out(self) -> None:
        controls = QHBoxLayout()
        controls.addWidget(self.chooser, 10)
        controls.addWidget(self.channel)
        controls.addStretch()
        for switch in self.switches.values():
            controls.addWidget(switch)
            switch.hide()  # all three together would widen the dock
        self._arrays = QWidget()
        row = self._row = QHBoxLayout(self._arrays)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(12)
        for pane in self.panes:
            row.addWidget(pane, 1)
        self._stack = QStackedLayout()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(controls)
        layout.addLayout(self._stack, 1)
        layout.addWidget(self.backward_need)
        for page in (self._arrays, self.pooling, self.unpooling, self.responses, self.grad_cam):
            self._stack.addWidget(page)

    def set_compact(self, compact: bool) -> None:
        """Only the pictures, which leaves the height to an answer below them."""
        if compact != self._compact:
            self._compact = compact
            self.pooling.set_compact(compact)
            self.unpooling.set_compact(compact)
            for pane in self.panes:
                pane.compact = compact
            self.redraw()

    def prefer(self, subject: Subject | None, part: int | None = None) -> None:
        """For the next layer shown. With no subject, that layer's first."""
        self._wanted = subject
        self.part = self.part if part is None else part

    def show_layer(self, capture: Capture, layer: LayerCapture, sample: int) -> None:
        self._capture, self.layer, self._sample = capture, layer, sample
        subjects = subjects_of(capture, layer)
        wanted = made_diff(layer) if self._wanted == Subject("made diff") else self._wanted
        # On a made-up input, such a layer's weights say more than its outputs.
        if wanted is None and capture.record.made_up and traits(layer.info.type).is_linear:
            wanted = Subject("param")
        self.subject = wanted if wanted in subjects else next(iter(subjects), self.subject)
        if subjects != self._subjects:
            self._subjects = subjects
            self.chooser.clear()
            self.chooser.addItems(list(subjects.values()))
        self.chooser.setCurrentText(subjects.get(self.subject, ""))
        self.redraw()

    @property
    def pictures(self) -> QWidget:
        return self._stack.currentWidget() or self

    @property
    def shown(self) -> Shown | None:
        """The array on screen; where there are two, the output."""
        if self._capture is None or self.layer is None or not self.places:
            return None
        return shown_at(self._capture, self.layer, self.places[-1], self._sample)

    def redraw(self) -> None:
        capture, layer = self._capture, self.layer
        if capture is None or layer is None:
            return
        kind = self.subject.kind
        self.part = DIFF if self.part == UPDATE and kind != "param" else self.part
        switch = self.switches.get(
            "pooling" if kind == "unpooling" else kind, self.switches["blob"]
        )
        switch.set_value(self.part)
        for other in self.switches.values():
            other.setVisible(other is switch and kind not in ("responses", "grad-cam"))
        by_channel = kind in ("pooling", "unpooling", "responses")
        self.channel.setVisible(by_channel)
        if by_channel:
            with QSignalBlocker(self.channel):
                self.channel.setMaximum(layer.tops[0].shape[1] - 1)
        self.places = places_of(self.subject, self.part) if self._subjects else []
        self._show_backward_need(capture, layer)
        for view, own in ((self.responses, "responses"), (self.grad_cam, "grad-cam")):
            if kind != own:
                view.stop()
        if kind == "responses":
            key, channel = layer.info.key, self.channel.value()
            self.responses.show_channel(capture.record, key, channel, self.live)
            self._stack.setCurrentWidget(self.responses)
        elif kind == "grad-cam":
            self.grad_cam.show_sample(capture.record, layer.info.key, self._sample)
            self._stack.setCurrentWidget(self.grad_cam)
        else:
            self._show_arrays(capture, layer)

    def _show_backward_need(self, capture: Capture, layer: LayerCapture) -> None:
        need, name = layer.info.in_training, layer.info.key.name
        verb = "needs" if need.needed else "does not need"
        self.backward_need.setText(f"In training, {name} {verb} backward: {need.reason}.")
        wanted = self.part == DIFF and bool(self.places) and not self._compact
        self.backward_need.setVisible(wanted and capture.has_every_loss)

    def _show_arrays(self, capture: Capture, layer: LayerCapture) -> None:
        kind = self.subject.kind
        ends = capture.mask_ends(layer) if kind == "unpooling" else None
        drawn = ends[1] if ends else layer
        arrays = [shown_at(capture, drawn, place, self._sample) for place in self.places]
        missing = [shown for shown in arrays if shown.values is None or not shown.values.size]
        if kind in ("pooling", "unpooling") and not missing:
            at = min(self._sample, layer.tops[0].shape[0] - 1), self.channel.value()
            if ends:
                self.unpooling.show_layers(*ends, at, self.part == DIFF, own=layer)
            else:
                self.pooling.show_layer(layer, *at, self.part == DIFF)
            self._stack.setCurrentWidget(self.unpooling if ends else self.pooling)
            return
        if kind in ("pooling", "unpooling") or len(missing) == len(arrays):
            arrays = missing[:1] or [Shown("", None, "This layer has no blobs.")]
        titles = ("Before", "After") if self.part == DATA else ("Input diff", "Output diff")
        if len(arrays) > 1:
            pairs = zip(arrays, titles, reversed(arrays), strict=True)
            arrays = [replace(shown, title=title, peer=peer.values) for shown, title, peer in pairs]
        elif self.places == [Place("top", 0, DATA)] and (costs := sample_costs(layer)) is not None:
            arrays.append(Shown("cost", costs, title="Each sample's share. Click one to see it."))
        self.panes[1].setVisible(len(arrays) > 1)
        self._row.setStretch(1, 2 if len(arrays) > len(self.places) else 1)
        for pane, shown in zip(self.panes, arrays, strict=False):
            if self.whole_batch:
                shown = replace(shown, sample=None)
            pane.show_array(replace(shown, colour=False, image=()) if self.plain else shown)
        self._stack.setCurrentWidget(self._arrays)

    def mark(self, pick: Pick) -> None:
        """Outlines a value of the array on screen, as if it had been clicked."""
        self.forget_pick()
        if self.subject.kind in ("pooling", "unpooling"):
            with QSignalBlocker(self.channel):
                self.channel.setValue(pick.index[1])
            self.redraw()
            view = self.pooling if self.subject.kind == "pooling" else self.unpooling
            view.choose(pick.place.side, pick.index)
        elif pick.place in self.places:
            self.panes[self.places.index(pick.place)].choose(pick.index)

    def forget_pick(self) -> None:
        self.pooling.choose("top", None)
        self.unpooling.choose("top", None)
        for pane in self.panes:
            pane.choose(None)

    def _turn(self) -> None:
        self.turned.emit()
        self.redraw()

    def _choose_subject(self, row: int) -> None:
        self.subject = self._wanted = list(self._subjects)[row]
        self._turn()

    def _choose_part(self, part: int) -> None:
        self.part = part
        self._turn()

    def _pick_in_pane(self, number: int, index: Index) -> None:
        if number == len(self.places):  # among a loss's samples
            self.sample_chosen.emit(index[0])
            return
        self.forget_pick()
        self.panes[number].choose(index)
        self._pick(self.places[number], index)

    def _pick_in_pooling(self, side: Side, index: Index) -> None:
        self._pick(self.places[side == "top"], index)

    def _pick(self, place: Place, index: Index) -> None:
        assert self._capture is not None and self.layer is not None
        self.picked.emit(Pick(self._capture, self.layer, place, index))
