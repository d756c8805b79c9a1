"""The sample that is being looked at: its image, its label, and the pass that it is from."""

from __future__ import annotations

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QSpinBox, QToolButton, QWidget

from netbrew.inspection.indices import Index
from netbrew.inspection.pass_record import PassRecord
from netbrew.inspection.statistics import thinned
from netbrew.util.wording import format_number
from netbrew_app.inspector.array_pane import read_out
from netbrew_app.inspector.colour_scale import ColourScale
from netbrew_app.inspector.mosaic import MosaicView
from netbrew_app.inspector.picture import Picture
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import ElidedLabel


def show_input(view: MosaicView, record: PassRecord, sample: int) -> bool:
    """Whether the record has an input that makes a picture."""
    values = None if record.image_name is None else record.inputs[record.image_name]
    if values is None or values.ndim < 3 or not values.size:
        return False
    picture = Picture.of(values, sample, colour=True)
    view.show_picture(picture, ColourScale.fitting(thinned(picture.shown, 20_000), photo=True))
    return not picture.is_vector


def index_box(prefix: str, tip: str) -> QSpinBox:
    box = QSpinBox(prefix=prefix)
    box.setWrapping(True)
    box.setToolTip(tip)
    box.setAccessibleName(tip)
    return box


class SampleHeader(QWidget):
    read = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.image = MosaicView()
        self.image.setFixedSize(60, 60)
        self.image.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.image.hovered.connect(self._read)
        self.number = index_box("sample ", "Sample of the batch")
        self.pin = icon_button(
            "pin-outline", "Pin this sample, to watch it while the net learns", checkable=True
        )
        self.heading, self.caption = ElidedLabel(role="heading"), ElidedLabel(role="muted")
        self.label = ElidedLabel()
        self.own_input = QToolButton()  # in the label's place, where the input is made up
        self.own_input.setStyleSheet("QToolButton { color: palette(link); padding: 0; }")
        self.own_input.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.more = icon_button("dots-horizontal", "More")
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setHorizontalSpacing(8)
        layout.setVerticalSpacing(0)
        layout.addWidget(self.image, 0, 0, 3, 1)
        layout.addWidget(self.heading, 0, 1)
        layout.addWidget(self.label, 1, 1)
        layout.addWidget(self.own_input, 1, 1, Qt.AlignmentFlag.AlignLeft)
        layout.addWidget(self.caption, 2, 1, 1, 4)
        for column, widget in enumerate((self.number, self.pin, self.more), 2):
            layout.addWidget(widget, 0, column, 2, 1)
        layout.setColumnStretch(1, 1)

    def show_sample(self, record: PassRecord, sample: int, pinned: bool) -> None:
        self.image.setVisible(show_input(self.image, record, sample))
        label = record.label(sample)
        name = "" if label is None else record.class_name(label)
        number = "" if label is None else f"label {format_number(label)}"
        self.label.setText(f"{name}, {number}" if name else number)
        self.label.setVisible(not record.made_up)
        self.own_input.setVisible(record.made_up)
        self.pin.setChecked(pinned)
        self.number.setVisible(record.batch_size > 1)
        with QSignalBlocker(self.number):
            if record.batch_size > 1 and self.number.maximum() != record.batch_size - 1:
                self.number.setMaximum(record.batch_size - 1)
            if record.batch_size > 1 and self.number.value() != sample:
                self.number.setValue(sample)

    def _read(self, index: Index | None) -> None:
        self.read.emit("" if index is None else read_out("input", self.image.picture.values, index))
