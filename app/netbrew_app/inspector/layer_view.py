"""One layer of a capture: the choice of what to show of it, and the pictures of that."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QStackedLayout, QVBoxLayout, QWidget

from netbrew.inspection.capture import Capture, LayerCapture, Side
from netbrew.inspection.indices import Index
from netbrew.layers.registry import traits
from netbrew_app.inspector.array_pane import ArrayPane, Shown
from netbrew_app.inspector.pooling_view import PoolingView
from netbrew_app.inspector.sample_header import index_box
from netbrew_app.inspector.subjects import (
    DATA,
    DIFF,
    UPDATE,
    Pick,
    Place,
    Subject,
    places_of,
    shown_at,
    subjects_of,
)
from netbrew_app.widgets.buttons import Segmented


class LayerView(QWidget):
    read = Signal(str)
    picked = Signal(object)  # a Pick
    turned = Signal()  # the user chose to see something else

    def __init__(self) -> None:
        super().__init__()
        self.subject, self.part = Subject("top"), DATA
        self.whole_batch = self.plain = False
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
        self.pooling = PoolingView()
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

    def _lay_out(self) -> None:
        controls = QHBoxLayout()
        controls.addWidget(self.chooser, 10)
        controls.addWidget(self.channel)
        controls.addStretch()
        for switch in self.switches.values():
            controls.addWidget(switch)
            switch.hide()  # all three together would widen the dock
        self._arrays = QWidget()
        row = QHBoxLayout(self._arrays)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(12)
        for pane in self.panes:
            row.addWidget(pane, 1)
        self._stack = QStackedLayout()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(controls)
        layout.addLayout(self._stack, 1)
        self._stack.addWidget(self._arrays)
        self._stack.addWidget(self.pooling)

    def prefer(self, subject: Subject | None, part: int | None = None) -> None:
        """For the next layer shown. With no subject, that layer's first."""
        self._wanted = subject
        self.part = self.part if part is None else part

    def show_layer(self, capture: Capture, layer: LayerCapture, sample: int) -> None:
        self._capture, self.layer, self._sample = capture, layer, sample
        subjects = subjects_of(layer)
        wanted = self._wanted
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
        switch = self.switches.get(kind, self.switches["blob"])
        switch.set_value(self.part)
        for other in self.switches.values():
            other.setVisible(other is switch)
        self.channel.setVisible(kind == "pooling")
        self.places = places_of(self.subject, self.part) if self._subjects else []
        arrays = [shown_at(capture, layer, place, self._sample) for place in self.places]
        missing = [shown for shown in arrays if shown.values is None or not shown.values.size]
        if kind == "pooling" and not missing:
            samples, channels = layer.tops[0].shape[:2]
            with QSignalBlocker(self.channel):
                self.channel.setMaximum(channels - 1)
            sample = min(self._sample, samples - 1)
            self.pooling.show_layer(layer, sample, self.channel.value(), self.part == DIFF)
            self._stack.setCurrentWidget(self.pooling)
            return
        if kind == "pooling" or len(missing) == len(arrays):
            arrays = missing[:1] or [Shown("", None, "This layer has no blobs.")]
        self.panes[1].setVisible(len(arrays) > 1)
        titles = ("Before", "After") if self.part == DATA else ("Input diff", "Output diff")
        if len(arrays) > 1:
            pairs = zip(arrays, titles, reversed(arrays), strict=True)
            arrays = [replace(shown, title=title, peer=peer.values) for shown, title, peer in pairs]
        for pane, shown in zip(self.panes, arrays, strict=False):
            if self.whole_batch:
                shown = replace(shown, sample=None)
            pane.show_array(replace(shown, colour=False, image=()) if self.plain else shown)
        self._stack.setCurrentWidget(self._arrays)

    def forget_pick(self) -> None:
        self.pooling.choose("top", None)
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
        self.forget_pick()
        self.panes[number].choose(index)
        self._pick(self.places[number], index)

    def _pick_in_pooling(self, side: Side, index: Index) -> None:
        self._pick(self.places[side == "top"], index)

    def _pick(self, place: Place, index: Index) -> None:
        assert self._capture is not None and self.layer is not None
        self.picked.emit(Pick(self._capture, self.layer, place, index))
