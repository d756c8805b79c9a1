"""What a task's views are, and the parts that they share."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from netbrew.blob import format_shape
from netbrew.data.images import is_picture
from netbrew.tasks.base import Prediction, describe_values
from netbrew.util.wording import format_amount
from netbrew_app.data.bar_list import BarList
from netbrew_app.data.sample_view import Samples, SampleView
from netbrew_app.evaluation.sketch_pad import PictureBox
from netbrew_app.widgets.labels import ElidedLabel, plain_label, plain_tooltip
from netbrew_app.widgets.pictures import to_image

_SHOWN = 5


class ResultView(QWidget):
    """An Evaluation: an overview on the left, if it has one, and samples on the right."""

    chosen = Signal(int)  # the index of a sample to inspect

    def __init__(self) -> None:
        super().__init__()
        self.summary, self.caption = ElidedLabel(role="heading"), ElidedLabel(role="muted")
        self.samples = SampleView()
        self.samples.setMinimumWidth(250)
        self.samples.chosen.connect(self.chosen)
        self._model_title = ""

    def lay_out(
        self,
        overview: QWidget | None,
        summary_tools: tuple[QWidget, ...] = (),
        sample_tools: tuple[QWidget, ...] = (),
    ) -> None:
        left, right, whole = QVBoxLayout(), QVBoxLayout(), QHBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(14)
        (right if overview is None else left).addLayout(heading(self.summary, *summary_tools))
        if overview is not None:
            left.addWidget(overview, 1)
            whole.addLayout(left)
        right.addLayout(heading(self.caption, *sample_tools))
        right.addWidget(self.samples, 1)
        whole.addLayout(right, 1)
        for column in (left, right):
            column.setSpacing(2)

    def present(self, result: Any, model_title: str) -> None:
        self._model_title = model_title
        self.show_result(result)

    def show_result(self, result: Any) -> None:
        """`result` is the task's own kind of Evaluation."""
        raise NotImplementedError

    def set_summary(self, text: str) -> None:
        """It names the model, since the editor may hold another net by now."""
        self.summary.setText(f"{text} · {self._model_title}")
        self.summary.setToolTip(plain_tooltip(self.summary.text()))

    def show_samples(self, caption: str, samples: Samples) -> None:
        self.caption.setText(caption)
        self.caption.setToolTip(plain_tooltip(f"{caption}\nClick a sample to inspect it."))
        self.samples.show_samples(samples)


class AnswerView(QWidget):
    """A Prediction: bars for a vector, a picture for a map, and a line for anything else."""

    def __init__(self) -> None:
        super().__init__()
        self.bars, self.picture = BarList("Prediction", padding=11), PictureBox("")
        self.bars.setSelectionMode(BarList.SelectionMode.NoSelection)
        self.text = plain_label(wrap=True)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for part in (self.bars, self.picture, self.text):
            column.addWidget(part)

    def show_prediction(self, prediction: Any, given: QImage | None) -> None:
        """`prediction` is the task's own kind, and `given` the input as the net received it."""
        is_map = is_picture(prediction.output.shape, any_channels=True)
        self.bars.setVisible(prediction.is_vector)
        self.picture.setVisible(is_map)
        others = [name for name in prediction.outputs if name != prediction.blob][:_SHOWN]
        lines = [f"{name}: {describe_values(prediction.outputs[name])}" for name in others]
        if is_map:
            self.picture.show_image(to_image(prediction.output))
            self.picture.setToolTip(f"The net's output, {format_shape(prediction.output.shape)}")
        elif prediction.is_vector:
            self._show_bars(prediction)
        else:
            lines.insert(0, prediction.summary())
        self.text.setText("\n".join(lines))
        self.text.setVisible(bool(lines))

    def _show_bars(self, prediction: Prediction) -> None:
        top = prediction.top(_SHOWN)
        if not prediction.is_probabilities and prediction.output.size <= 2 * _SHOWN:
            top = list(zip(prediction.names, prediction.output.tolist(), strict=True))
        if prediction.is_probabilities:
            self.bars.set_bars((name, f"{chance:.1%}", chance) for name, chance in top)
        else:
            self.bars.set_bars((name, format_amount(value), 0) for name, value in top)
        self.bars.setFixedHeight(len(top) * self.bars.sizeHintForRow(0) + 2)


def heading(label: QWidget, *others: QWidget) -> QHBoxLayout:
    label.setMinimumHeight(24)
    row = QHBoxLayout()
    row.addWidget(label, 1)
    for widget in others:
        widget.setMaximumHeight(26)
        row.addWidget(widget)
    return row
