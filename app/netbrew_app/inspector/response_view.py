"""The samples that excite a channel most, and Grad-CAM: views that run the net further."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QSizePolicy, QVBoxLayout, QWidget

from netbrew.errors import NetbrewError
from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.pass_record import PassRecord
from netbrew.inspection.replay import Replayer
from netbrew.inspection.responses import (
    ClassMap,
    Response,
    Responses,
    grad_cam,
    strongest_responses,
)
from netbrew.util.wording import format_number, plural
from netbrew_app.inspector import painting
from netbrew_app.inspector.colour_scale import ColourScale, to_image
from netbrew_app.widgets.background import Latest, Task
from netbrew_app.widgets.labels import plain_label, set_role

_CAPTION, _GAP = 17, 12
_CENTRE = Qt.AlignmentFlag.AlignCenter


def input_image(record: PassRecord, sample: int = 0) -> QImage:
    """For a record whose image has four axes. Channels other than three are averaged."""
    planes = record.inputs[record.image_name or ""][sample]
    planes = planes if len(planes) == 3 else planes.mean(axis=0)
    scale = ColourScale.fitting(planes, photo=True)
    return to_image(scale.colour_pixels(*planes) if planes.ndim == 3 else scale.pixels(planes))


def _fitted(source: QRectF, room: QRectF) -> QRectF:
    size = source.size().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio)
    rect = QRectF(QPointF(), size)
    rect.moveCenter(room.center())
    return rect


class _BackgroundView(QWidget):
    """With a thread and a net of its own, so that a long search holds up no other picture."""

    def __init__(self, pictures: QWidget) -> None:
        super().__init__()
        self.worker = Latest(self)
        self.caption = plain_label(wrap=True, role="muted")
        self._replayer = Replayer(self.worker.checkpoint)
        self._question: object = None
        self._record: PassRecord | None = None
        pictures.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.addWidget(self.caption)
        self._layout.addWidget(pictures, 1)
        self.worker.failed.connect(self._fail)

    def _is_due(self, question: object, record: PassRecord, follows: bool) -> bool:
        """A new question is worked out at once, and a newer pass if the view `follows` them."""
        newer = follows and record is not self._record and not self.worker.is_busy
        if question == self._question and not newer:
            return False
        self._question, self._record = question, record
        return True

    def _say(self, text: str, role: str = "muted") -> None:
        self.caption.setText(text)
        set_role(self.caption, role)

    def _fail(self, error: NetbrewError) -> None:
        self._say(str(error), "warning")

    def stop(self) -> None:
        """Cancels the work and lets go of the net."""
        if self._question is not None:
            self.worker.cancel()
            self._question = self._record = None
            self._replayer = Replayer(self.worker.checkpoint)


class Gallery(QWidget):
    """Each sample with the receptive field outlined, and beside it that field enlarged."""

    chosen = Signal(object)  # a Response

    def __init__(self) -> None:
        super().__init__()
        self.responses: Sequence[Response] = ()
        self._images: list[QImage] = []
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_responses(self, responses: Sequence[Response]) -> None:
        self.responses = responses
        self._images = [input_image(each.sample) for each in responses]
        self.update()

    def tiles(self) -> list[QRectF]:
        count = max(len(self.responses), 1)

        def side(across: int) -> float:
            down = math.ceil(count / across)
            return min((self.width() / across - _GAP) / 2, self.height() / down - _CAPTION - 6, 160)

        across = max(range(1, count + 1), key=side)
        width, height = 2 * side(across), side(across) + _CAPTION
        left = (self.width() - across * (width + _GAP) + _GAP) / 2
        places = (divmod(number, across) for number in range(len(self.responses)))
        return [
            QRectF(left + x * (width + _GAP), y * (height + 6), width, height) for y, x in places
        ]

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        for response, tile in zip(self.responses, self.tiles(), strict=True):
            if tile.contains(event.position()):
                self.chosen.emit(response)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setFont(painting.sized(self.font(), 11))
            for response, image, tile in zip(
                self.responses, self._images, self.tiles(), strict=True
            ):
                self._draw(painter, response, image, tile)

    def _draw(self, painter: QPainter, response: Response, image: QImage, tile: QRectF) -> None:
        half, whole = tile.width() / 2, QRectF(image.rect())
        left = _fitted(whole, QRectF(tile.x(), tile.y() + 2, half - 2, half - 2))
        painter.drawImage(left, image)
        if (box := response.field) is not None and box.area:
            field = QRectF(box.columns.start, box.rows.start, len(box.columns), len(box.rows))
            right = _fitted(field, QRectF(tile.x() + half + 2, tile.y() + 2, half - 2, half - 2))
            painter.drawImage(right, image, field)
            zoom = left.width() / image.width()
            outline = QRectF(left.topLeft() + field.topLeft() * zoom, field.size() * zoom)
            painting.draw_outline(painter, outline, painting.WINDOW)
        text, label = format_number(response.value, 3), response.sample.label(0)
        if label is not None:
            text += f" · {response.sample.class_name(label) or f'label {format_number(label)}'}"
        text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(2 * half))
        painter.setPen(painting.text_colour(0.8))
        painter.drawText(QRectF(tile.x(), tile.y() + half, 2 * half, _CAPTION), _CENTRE, text)


class ResponsesView(_BackgroundView):
    def __init__(self) -> None:
        gallery = Gallery()
        super().__init__(gallery)
        self.gallery = gallery
        self.worker.progressed.connect(self._show_progress)

    def show_channel(self, record: PassRecord, layer: LayerKey, channel: int, live: bool) -> None:
        """A search takes too long to repeat for each pass of a run."""
        if not self._is_due((layer, channel), record, follows=not live):
            return
        replayer = self._replayer

        def search(task: Task) -> Responses:
            return strongest_responses(replayer, record, layer, channel, progress=task.report)

        self._show_progress(0)
        self.gallery.show_responses(())
        self.worker.request(search, lambda found: self._show(found, channel, record.title))

    def _show_progress(self, searched: float) -> None:
        if self.worker.is_busy or not searched:
            self._say(f"Searching the data… {plural(int(searched), 'sample')} so far.")

    def _show(self, found: Responses, channel: int, title: str) -> None:
        self.gallery.show_responses(found.strongest)
        self._say(
            f"{title}: where channel {channel} is largest in {plural(found.searched, 'sample')}, "
            "with the pixels that it saw there. Click one to look inside the net with it."
        )


class HeatMap(QWidget):
    """The input, and beside it the same under the map."""

    def __init__(self) -> None:
        super().__init__()
        self._images: tuple[QImage, QImage] | None = None

    def show_map(self, image: QImage, found: ClassMap) -> None:
        evidence = np.nan_to_num(found.evidence, posinf=0)
        self._images = image, to_image(ColourScale(0, evidence.max() or 1).pixels(evidence))
        self.update()

    def clear(self) -> None:
        self._images = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._images is None:
            return
        image, heat = self._images
        first = QRectF(0, 0, (self.width() - _GAP) / 2, self.height())
        second = first.translated(first.width() + _GAP, 0)
        if self.height() > self.width():
            first = QRectF(0, 0, self.width(), (self.height() - _GAP) / 2)
            second = first.translated(0, first.height() + _GAP)
        first, second = (_fitted(QRectF(image.rect()), room) for room in (first, second))
        with QPainter(self) as painter:
            painter.drawImage(first, image)
            painter.drawImage(second, image)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setOpacity(0.72)
            painter.drawImage(second, heat)


class GradCamView(_BackgroundView):
    def __init__(self) -> None:
        heat_map = HeatMap()
        super().__init__(heat_map)
        self.heat_map = heat_map
        self.found: ClassMap | None = None
        self._arguments: tuple[PassRecord, LayerKey, int] | None = None
        self._names: list[str] = []
        self.classes = QComboBox()
        self.classes.setAccessibleName("Class")
        self.classes.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.classes.addItem("For the predicted class")
        self.classes.activated.connect(self._choose_class)
        self.classes.setMaximumWidth(300)
        self._layout.insertWidget(0, self.classes)

    def show_sample(self, record: PassRecord, layer: LayerKey, sample: int) -> None:
        self._arguments = record, layer, sample
        row, replayer = self.classes.currentIndex(), self._replayer
        if self._is_due((layer, sample, row), record, follows=True):
            label = row - 1 if row else None
            self.worker.request(
                lambda _: grad_cam(replayer, record, sample, layer, label),
                lambda found: self._show(found, record, layer, sample),
            )

    def _choose_class(self) -> None:
        if self._arguments is not None:
            self.show_sample(*self._arguments)

    def _fail(self, error: NetbrewError) -> None:
        super()._fail(error)
        self.heat_map.clear()

    def _show(self, found: ClassMap, record: PassRecord, layer: LayerKey, sample: int) -> None:
        self.found, count = found, len(found.scores)
        named = len(record.class_names) == count
        names = list(record.class_names) if named else [f"class {n}" for n in range(count)]
        if names != self._names:
            self._names = names
            with QSignalBlocker(self.classes):
                row = self.classes.currentIndex()
                self.classes.clear()
                self.classes.addItems([f"For {name}" for name in ("the predicted class", *names)])
                self.classes.setCurrentIndex(min(row, count))
        self.heat_map.show_map(input_image(record, sample), found)
        name, score = names[found.label], format_number(found.scores[found.label], 3)
        if not found.evidence.any():
            self._say(f'No place in {layer.name} raises the score of "{name}", {score}.')
        else:
            self._say(
                f'Yellow marks the places in {layer.name} that raise the score of "{name}", '
                f"{score}. Each channel is weighted by the mean gradient of that score."
            )
        if self._arguments is not None:  # a newer pass may have come meanwhile
            self.show_sample(*self._arguments)
