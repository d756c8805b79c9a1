"""The SVG diagram as a PNG or a PDF. Safe off the GUI thread."""

import math

from PySide6.QtCore import QBuffer, QByteArray, QIODevice, QMarginsF, QRectF, QSizeF
from PySide6.QtGui import QImage, QImageWriter, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgRenderer

_LONGEST_SIDE = 32_000  # QPainter's coordinates end at 2**15
_MOST_PIXELS = 60e6
_LONGEST_PAGE = 14_400  # points: the most that PDF readers accept


def png_bytes(svg: str) -> bytes:
    """At twice the size, for print and sharp screens, unless the net is too long for that."""
    renderer = QSvgRenderer(QByteArray(svg.encode()))
    size = renderer.defaultSize()
    width, height = size.width(), size.height()
    zoom = min(2, _LONGEST_SIDE / max(width, height), math.sqrt(_MOST_PIXELS / (width * height)))
    image = QImage(size * zoom, QImage.Format.Format_RGB32)
    image.fill(0xFFFFFF)
    _paint(renderer, image)
    buffer = QBuffer()
    QImageWriter(buffer, QByteArray(b"png")).write(image)
    return bytes(buffer.data().data())


def pdf_bytes(svg: str) -> bytes:
    """One page of the diagram's own shape."""
    renderer = QSvgRenderer(QByteArray(svg.encode()))
    size = QSizeF(renderer.defaultSize())
    size *= min(0.75, _LONGEST_PAGE / max(size.width(), size.height()))
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setCreator("Netbrew")
    exact = QPageSize.SizeMatchPolicy.ExactMatch
    writer.setPageSize(QPageSize(size, QPageSize.Unit.Point, "", exact))
    writer.setPageMargins(QMarginsF())
    _paint(renderer, writer)
    return bytes(buffer.data().data())


def _paint(renderer: QSvgRenderer, device: QPaintDevice) -> None:
    with QPainter(device) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        renderer.render(painter, QRectF(0, 0, device.width(), device.height()))
