"""The Predict panel's input for a net that takes pictures."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from netbrew_app.evaluation.sketch_pad import PictureBox, SketchPad
from netbrew_app.widgets.labels import ElidedLabel


class PictureInput(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.pad, self.received = SketchPad(), PictureBox("")
        self.title = ElidedLabel(role="muted")
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(12)
        received_title = ElidedLabel("As the net receives it", "muted")
        pairs = (self.pad, self.title), (self.received, received_title)
        for column, (box, title) in enumerate(pairs):
            title.setAlignment(Qt.AlignmentFlag.AlignCenter)
            box.setFixedHeight(150)
            grid.addWidget(box, 0, column)
            grid.addWidget(title, 1, column)
            grid.setColumnStretch(column, 1)
        self.clear()

    def clear(self) -> None:
        self.pad.show_picture(None)
        self.received.show_image(None)
        self.title.setText("Picture or sketch")
