"""The views that the tasks which draw over pictures share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QVBoxLayout, QWidget

from netbrew.data.origins import origin_of, short_origin
from netbrew.data.overlay import Overlay
from netbrew.data.source import Array, Indexes
from netbrew.tasks.base import Evaluation, Prediction
from netbrew_app.data.sample_view import Samples, Tile
from netbrew_app.evaluation.views.base import AnswerView, ResultView, heading
from netbrew_app.widgets.background import Latest, Task
from netbrew_app.widgets.overlay_row import OverlayRow
from netbrew_app.widgets.overlays import Drawing
from netbrew_app.widgets.pictures import to_image

_ANSWER_HEIGHT = 260


class DrawnResultView(ResultView):
    """Beside its samples, the chosen one at full size, as `Evaluation.overlays` gives it."""

    result: Any

    def __init__(self) -> None:
        super().__init__()
        self.large = OverlayRow()
        self.shown: int | None = None  # the sample in `large`
        self._job = Latest(self)
        self.samples.setFixedWidth(160)
        self.samples.chosen.connect(self.show_large)

    def lay_out(
        self,
        overview: QWidget | None,
        summary_tools: tuple[QWidget, ...] = (),
        sample_tools: tuple[QWidget, ...] = (),
    ) -> None:
        """With one heading over all, so that the large pictures get the most room."""
        top, below, whole = heading(self.summary, *summary_tools), QHBoxLayout(), QVBoxLayout(self)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        top.addLayout(heading(self.caption, *sample_tools), 1)
        for part in (overview, self.samples) if overview else (self.samples,):
            below.addWidget(part)
        below.addWidget(self.large, 1)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(4)
        whole.addLayout(top)
        whole.addLayout(below, 1)

    def show_pictures(self, caption: str, indexes: Indexes, score: Callable[[int], str]) -> None:
        """Each with the last two of its overlays. The first sample is also shown large."""
        result: Evaluation = self.result
        overlays_of = self._overlays()

        def tile(index: int) -> Tile:
            picture, overlays = overlays_of(index)
            source, titles = result.data.source, list(overlays)[-2:]
            tip = f"{origin_of(source, index)}\n{' and '.join(titles).capitalize()}"
            captions = short_origin(source, index), score(index)
            return Tile(to_image(picture), captions, tip, overlays=[overlays[t] for t in titles])

        self.show_samples(caption, Samples(indexes, tile, ("From", "Score"), pictures_across=2))
        self.show_large(int(indexes[0]) if len(indexes) else None)

    def show_large(self, index: int | None) -> None:
        overlays_of, self.shown = self._overlays(), index
        if index is None:
            self._job.cancel()
            self.large.show_drawings({})
            return

        def work(_: Task) -> dict[str, Drawing]:
            picture, overlays = overlays_of(index)
            image = to_image(picture)
            return {title: Drawing(image, overlay) for title, overlay in overlays.items()}

        self._job.request(work, self.large.show_drawings, lambda _: self.large.show_drawings({}))

    def _overlays(self) -> Callable[[int], tuple[Array, dict[str, Overlay]]]:
        result: Evaluation = self.result
        return result.overlays


class DrawnAnswerView(AnswerView):
    """`Prediction.overlay` over the picture; or beside it, if it is a picture itself."""

    def __init__(self) -> None:
        super().__init__()
        self.large = OverlayRow()
        self.large.setFixedHeight(_ANSWER_HEIGHT)
        column = self.layout()
        assert isinstance(column, QBoxLayout)
        column.insertWidget(0, self.large)

    def show_prediction(self, prediction: Prediction, given: QImage | None) -> None:
        overlay = self._overlay_of(prediction)
        self.large.setVisible(overlay is not None)
        if overlay is None:
            super().show_prediction(prediction, given)
            return
        picture = given if prediction.picture is None else to_image(prediction.picture)
        overlays = {"Answer": overlay}
        if overlay.picture is not None:
            overlays = {"Input": Overlay(), "Output": overlay}
        self.large.show_drawings({t: Drawing(picture, each) for t, each in overlays.items()})
        self.bars.hide()
        self.picture.hide()
        self.text.setText(prediction.summary())
        self.text.show()

    def _overlay_of(self, prediction: Any) -> Overlay | None:
        found: Overlay | None = prediction.overlay()
        return found
