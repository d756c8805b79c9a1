"""Paints masks and boxes over pictures."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from netbrew.data.overlay import VOID, Box, Overlay
from netbrew_app.widgets.pictures import to_image

_OPACITY = 150  # of a mask, out of 255
_VOID_COLOUR = QColor(255, 255, 255, 170)
_SMALLEST_LABELLED = 90  # pixels across a picture whose boxes carry their names


class Drawing:
    """A picture and its overlay, made ready to paint. It can be made on any thread."""

    def __init__(self, picture: QImage | None, overlay: Overlay | None = None) -> None:
        self.overlay = overlay = overlay or Overlay()
        own = picture if overlay.picture is None else to_image(overlay.picture)
        self.picture = QImage() if own is None else own
        self.labels = overlay.labels()
        self._mask = _mask_image(overlay)

    def paint(self, painter: QPainter, target: QRectF) -> None:
        """`target` is where the whole picture goes. Enlarged pixels stay square."""
        painter.save()
        ratio = painter.device().devicePixelRatio()
        for image in (self.picture, self._mask) if self._mask else (self.picture,):
            shrinks = target.width() * ratio < image.width()
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, shrinks)
            painter.drawImage(target, image)
        for box in self.overlay.boxes:
            _paint_box(painter, target, box, self.overlay)
        painter.restore()

    def fitted_in(self, area: QRectF) -> QRectF:
        """Centred and in proportion."""
        size = self.picture.size().toSizeF()
        target = QRectF(QPointF(), size.scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio))
        target.moveCenter(area.center())
        return target


def class_color(overlay: Overlay, label: int) -> QColor:
    return QColor(*overlay.colour(label))


def _mask_image(overlay: Overlay) -> QImage | None:
    if overlay.mask is None:
        return None
    labels = range(int(overlay.mask.max(initial=0)) + 1)
    table = np.array([QColor(*overlay.colour(n), _OPACITY).rgba() for n in labels], np.uint32)
    table[VOID : VOID + 1] = _VOID_COLOUR.rgba()
    if overlay.has_background:
        table[0] = 0
    height, width = overlay.mask.shape
    content = table[overlay.mask].tobytes()
    return QImage(content, width, height, 4 * width, QImage.Format.Format_ARGB32).copy()


def _paint_box(painter: QPainter, target: QRectF, box: Box, overlay: Overlay) -> None:
    left, top, right, bottom = np.clip(box.corners, 0, 1).tolist()
    width, height = target.width(), target.height()
    frame = QRectF(left * width, top * height, (right - left) * width, (bottom - top) * height)
    frame.translate(target.topLeft())
    colour, is_labelled = class_color(overlay, box.label), width >= _SMALLEST_LABELLED
    style = Qt.PenStyle.DashLine if box.note else Qt.PenStyle.SolidLine
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(colour, 2 if is_labelled else 1, style))
    painter.drawRect(frame)
    if not is_labelled:
        return
    score = "" if box.score is None else f"{box.score:.0%}"
    text = " ".join(filter(None, (overlay.name(box.label), score, box.note)))
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, int(width) - 6)
    tag = QRectF(0, 0, metrics.horizontalAdvance(text) + 6, metrics.height())
    tag.moveLeft(max(min(frame.left() - 1, target.right() - tag.width()), target.left()))
    tag.moveTop(max(frame.top() - tag.height(), target.top()))
    painter.fillRect(tag, colour)
    painter.setPen(QColor("black" if colour.lightness() > 90 else "white"))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
