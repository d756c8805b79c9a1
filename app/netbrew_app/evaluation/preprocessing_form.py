"""A small form for a model that does not say how its inputs were prepared."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QFormLayout, QHBoxLayout, QLineEdit, QPushButton, QWidget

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
        self.suggestion = QPushButton()
        self.suggestion.clicked.connect(self._take_suggestion)
        self._base, self._likely_scale = Preprocessing((1,)), ""
        scale = QHBoxLayout()
        scale.addWidget(self.scale, 1)
        scale.addWidget(self.suggestion)
        form = self._form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Scale", scale)
        form.addRow("Fit", self.fit)
        form.addRow("Channels", self.order)
        form.addRow("Mean", self._with_chooser(self.mean, "mean file", "*.binaryproto *.npy"))
        form.addRow("Classes", self._with_chooser(self.names, "file of class names", "*.txt"))
        for switch in (self.fit, self.order):
            switch.chosen.connect(self.changed)
        for field, name in ((self.mean, "Mean"), (self.scale, "Scale"), (self.names, "Classes")):
            field.setAccessibleName(name)
            field.editingFinished.connect(partial(self._finish, field))

    def start_from(self, steps: Preprocessing, likely_scale: str | None) -> None:
        """For another model. `steps` are what its data layer does, if anything."""
        is_colour = steps.shape[:1] != (1,)
        self._base, self._likely_scale = steps, likely_scale or ""
        self._form.setRowVisible(self.order, is_colour)
        self.fit.set_value(steps.resize if steps.resize in FITS else FITS[0])
        self.order.set_value(steps.channel_order)
        example = "104, 117, 123" if is_colour else "128"
        self.mean.setPlaceholderText(f"none; such as {example}; or a file")
        self.mean.setText(", ".join(f"{value:g}" for value in steps.mean_values))
        self.scale.setText("" if steps.scale == 1 else f"{steps.scale:.9g}")
        self.names.clear()
        self.suggestion.setText(f"Use {likely_scale}")
        self.suggestion.setVisible(bool(likely_scale))

    def preprocessing(self) -> Preprocessing:
        own = replace(
            self._base,
            resize=self.fit.value,
            channel_order=self.order.value,
            scale=parse_scale(self.scale.text().strip() or "1"),
        )
        keeps_mean_image = own.mean_image is not None and not self.mean.text().strip()
        return own if keeps_mean_image else with_mean(own, self.mean.text())

    def _take_suggestion(self) -> None:
        self.scale.setText(self._likely_scale)
        self.changed.emit()

    def _finish(self, field: QLineEdit) -> None:
        """Merely to leave a field states nothing."""
        if field.isModified():
            field.setModified(False)
            self.changed.emit()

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
