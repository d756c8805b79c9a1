"""Samples as images and numbers for the screen."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QImage, QPainter

from netbrew.blob import Shape
from netbrew.data.source import Array


def is_picture(shape: Shape) -> bool:
    return len(shape) == 3 and min(shape[1:]) > 1


def to_image(values: Array, limits: tuple[float, float] | None = None) -> QImage:
    """From C×H×W in BGR order. Floats are stretched between `limits`, or their own."""
    planes = values[2::-1] if len(values) in (3, 4) else values[:1].repeat(3, axis=0)
    if planes.dtype != np.uint8:
        planes = np.nan_to_num(planes.astype(np.float64), posinf=0, neginf=0)
        low, high = limits or (min(planes.min(), 0), planes.max())
        planes = ((planes - low) * (255 / ((high - low) or 1))).clip(0, 255).astype(np.uint8)
    _, height, width = planes.shape
    content = planes.transpose(1, 2, 0).tobytes()
    return QImage(content, width, height, 3 * width, QImage.Format.Format_RGB888).copy()


def reduced(image: QImage, size: QSize) -> QImage:
    if image.width() <= size.width() and image.height() <= size.height():
        return image
    smooth = Qt.TransformationMode.SmoothTransformation
    return image.scaled(size, Qt.AspectRatioMode.KeepAspectRatio, smooth)


def draw_fitted(painter: QPainter, area: QRect, image: QImage) -> QRect:
    """Centred and in proportion. Enlarged pixels stay square, as they are what a net sees."""
    target = QRect(
        area.topLeft(), image.size().scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio)
    )
    target.moveCenter(area.center())
    shrinks = target.width() * painter.device().devicePixelRatio() < image.width()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, shrinks)
    painter.drawImage(target, image)
    return target
