"""A small form for a model that does not say how its inputs were prepared."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QFormLayout, QHBoxLayout, QLineEdit, QWidget

from netbrew.data.fitting import FITS
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.text_files import read_class_names
from netbrew.data.typed_preprocessing import parse_scale, with_mean
from netbrew_app.widgets.buttons import Segmented, icon_button


class PreprocessingForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.fit = Segmented({fit.title(): fit for fit in FITS})
        self.order = Segmented({"BGR": "BGR", "RGB": "RGB"})
        self.mean = QLineEdit()
        self.scale = QLineEdit(placeholderText="1, or such as 1/255")
        self.names = QLineEdit(placeholderText="a file with a name on each line")
        form = self._form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Fit", self.fit)
        form.addRow("Channels", self.order)
        form.addRow("Mean", self._with_chooser(self.mean, "mean file", "*.binaryproto *.npy"))
        form.addRow("Scale", self.scale)
        form.addRow("Classes", self._with_chooser(self.names, "file of class names", "*.txt"))
        for switch in (self.fit, self.order):
            switch.chosen.connect(self.changed)
        for field, name in ((self.mean, "Mean"), (self.scale, "Scale"), (self.names, "Classes")):
            field.setAccessibleName(name)
            field.editingFinished.connect(self.changed)

    def suit(self, channels: int) -> None:
        self._form.setRowVisible(self.order, channels > 1)
        example = "104, 117, 123" if channels > 1 else "128"
        self.mean.setPlaceholderText(f"none; such as {example}; or a file")

    def applied_to(self, base: Preprocessing) -> Preprocessing:
        own = replace(
            base,
            resize=self.fit.value,
            channel_order=self.order.value,
            scale=parse_scale(self.scale.text().strip() or "1"),
        )
        return with_mean(own, self.mean.text())

    def class_names(self) -> list[str] | None:
        name = self.names.text().strip()
        return read_class_names(Path(name)) if name else None

    def _with_chooser(self, field: QLineEdit, what: str, patterns: str) -> QHBoxLayout:
        def choose() -> None:
            kinds = f"{what.capitalize()} ({patterns});;All files (*)"
            if path := QFileDialog.getOpenFileName(self, f"Choose a {what}", "", kinds)[0]:
                field.setText(path)
                self.changed.emit()

        row = QHBoxLayout()
        row.addWidget(field, 1)
        row.addWidget(icon_button("folder-open-outline", f"Choose a {what}", choose))
        return row
