"""A detector's curves, misses and false alarms, and the boxes that it finds in a picture."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QSlider, QVBoxLayout, QWidget

from netbrew.data.overlay import Overlay
from netbrew.data.source import Array
from netbrew.tasks.base import Prediction
from netbrew.tasks.detection import LEAST_SCORE, Detected, Detections
from netbrew.util.wording import plural
from netbrew_app.data.bar_list import BarList
from netbrew_app.evaluation.views.drawn import DrawnAnswerView, DrawnResultView
from netbrew_app.widgets.labels import plain_label
from netbrew_app.widgets.overlays import class_color
from netbrew_app.widgets.theme import theme


class ScoreSlider(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(1, 99)
        self.slider.setAccessibleName("Least score")
        self.slider.setToolTip("Boxes with a lower score are left out.")
        self._label = plain_label("", "muted")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self._label)
        row.addWidget(self.slider, 1)
        self.slider.valueChanged.connect(self._announce)
        self.slider.setValue(round(100 * LEAST_SCORE))

    @property
    def least(self) -> float:
        return self.slider.value() / 100

    def _announce(self) -> None:
        self._label.setText(f"Score from {self.least:.2f}")
        self.changed.emit()


class CurvePlot(QWidget):
    """Precision over recall for each class, or for the chosen one."""

    def __init__(self) -> None:
        super().__init__()
        self.result: Detections | None = None
        self.chosen: int | None = None
        self.setAccessibleName("Precision over recall")
        self.setMinimumSize(130, 80)

    def paintEvent(self, event: QPaintEvent) -> None:
        line = self.fontMetrics().height()
        area = QRectF(self.rect()).adjusted(line + 2, 3, -3, -line - 2)
        with QPainter(self) as painter:
            painter.setPen(theme.color("disabled"))
            painter.drawRect(area)
            painter.setPen(theme.color("muted"))
            centre = Qt.AlignmentFlag.AlignCenter
            painter.drawText(
                QRectF(area.left(), area.bottom(), area.width(), line), centre, "recall"
            )
            painter.save()
            painter.rotate(-90)
            painter.drawText(QRectF(-area.bottom(), 0, area.height(), line), centre, "precision")
            painter.restore()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for label, (precision, recall) in self.result.curves.items() if self.result else ():
                if self.result and self.chosen in (None, label) and len(recall):
                    step = max(len(recall) // 2000, 1)
                    xs = area.left() + area.width() * np.append(0, recall[::step])
                    ys = area.bottom() - area.height() * np.append(precision[0], precision[::step])
                    painter.setPen(QPen(class_color(Overlay(self.result.class_names), label), 1.6))
                    painter.drawPolyline(QPolygonF(list(map(QPointF, xs.tolist(), ys.tolist()))))


class DetectionView(DrawnResultView):
    result: Detections

    def __init__(self) -> None:
        super().__init__()
        self.classes, self.plot = BarList("Average precision of each class"), CurvePlot()
        self.score, overview = ScoreSlider(), QWidget()
        column, row = QVBoxLayout(overview), QHBoxLayout()
        column.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.classes, 1)
        row.addWidget(self.plot, 1)
        column.addLayout(row, 1)
        column.addWidget(self.score)
        overview.setFixedWidth(310)
        self.lay_out(overview)
        self.score.changed.connect(self._show_mistakes)
        self.classes.currentRowChanged.connect(self._show_curves)

    def show_result(self, result: Detections) -> None:
        self.result = self.plot.result = result
        mean = result.metrics()["map"]
        self.set_summary(f"mAP {mean:.3f} over {len(result.losses):,} test pictures")
        bars = ((result.class_names[n], f"{ap:.3f}", ap) for n, ap in result.precisions.items())
        self.classes.set_bars([("All classes", f"{mean:.3f}", 0), *bars])
        self.classes.setCurrentRow(0)
        self._show_mistakes()

    def _show_curves(self, row: int) -> None:
        self.plot.chosen = list(self.result.precisions)[row - 1] if row > 0 else None
        self.plot.update()

    def _show_mistakes(self) -> None:
        errors = self.result.errors(self.score.least)
        misses, alarms = errors.sum(axis=0).tolist()
        self.show_pictures(
            f"{plural(misses, 'miss', 'misses')} and {plural(alarms, 'false alarm')}, worst first",
            np.argsort(-errors.sum(axis=1), kind="stable"),
            lambda index: "{} missed, {} false".format(*errors[index]),
        )

    def _overlays(self) -> Callable[[int], tuple[Array, dict[str, Overlay]]]:
        return partial(self.result.overlays, least=self.score.least)


class BoxesView(DrawnAnswerView):
    def __init__(self) -> None:
        super().__init__()
        self.score = ScoreSlider()
        self._last: tuple[Prediction, QImage | None] | None = None
        column = self.layout()
        assert isinstance(column, QBoxLayout)
        column.insertWidget(1, self.score)
        self.score.changed.connect(lambda: self._last and self.show_prediction(*self._last))

    def show_prediction(self, prediction: Prediction, given: QImage | None) -> None:
        self._last = prediction, given
        super().show_prediction(prediction, given)
        assert isinstance(prediction, Detected)
        self.text.setText(plural(len(prediction.boxes(self.score.least)), "box", "boxes"))

    def _overlay_of(self, prediction: Detected) -> Overlay:
        return prediction.overlay(self.score.least)
