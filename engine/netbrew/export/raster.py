"""The diagram of `svg.py` in pixels, for where there is no window to draw it."""

import io
import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from netbrew.analysis.report import NetAnalysis
from netbrew.diagram.graph import Wire, category_of
from netbrew.diagram.layered import Point
from netbrew.errors import NetbrewError
from netbrew.export.svg import COLOURS, WIRE, laid_out

_FORMATS = {"png": "PNG", "jpg": "JPEG", "jpeg": "JPEG", "pdf": "PDF"}
_MOST_PIXELS, _LONGEST_SIDE = 40e6, 60_000
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


def picture_bytes(analysis: NetAnalysis, kind: str) -> bytes:
    """`kind` is a file's suffix, without its dot."""
    if kind.lower() not in _FORMATS:
        raise NetbrewError(f'A diagram cannot be "{kind}". Use svg, {", ".join(_FORMATS)}.')
    graph, labels, (left, top, width, height) = laid_out(analysis)
    zoom = min(2, math.sqrt(_MOST_PIXELS / (width * height)), _LONGEST_SIDE / max(width, height))
    picture = Image.new("RGB", (round(width * zoom), round(height * zoom)), "white")
    pen = ImageDraw.Draw(picture)

    def at(x: float, y: float) -> Point:
        return (x - left) * zoom, (y - top) * zoom

    for wire in graph.wires:
        for line in _lines(wire):
            pen.line([at(*point) for point in line], WIRE, math.ceil(zoom))
        x, y = wire.target.at
        pen.polygon([at(x, y), at(x - 3.5, y - 6), at(x + 3.5, y - 6)], WIRE)
    for node in graph.nodes:
        for report, (x, y, across, down) in node.parts()[::-1]:
            edge, fill = COLOURS[category_of(report)]
            corners = at(x, y), at(x + across, y + down)
            pen.rounded_rectangle(corners, 4 * zoom, fill, edge, math.ceil(zoom))
    fonts = {size: ImageFont.load_default(size * zoom) for size in {each.size for each in labels}}
    for label in labels:
        text = " ".join(label.text.replace("×", "x").split())  # Pillow's own font has only ASCII
        pen.text(
            at(label.x, label.y), text, label.colour, fonts[label.size], _ANCHORS[label.anchor]
        )
    content = io.BytesIO()
    picture.save(content, _FORMATS[kind.lower()])
    return content.getvalue()


def _lines(wire: Wire) -> list[list[Point]]:
    if wire.is_stub:
        (x, y), (end_x, end_y) = wire.source.at, wire.target.at
        return [[(x, y), (x, y + 11)], [(end_x, end_y - wire.stub_length - 4), (end_x, end_y)]]
    t = np.linspace(0, 1, 20)[:, None]
    bezier = np.hstack([math.comb(3, n) * t**n * (1 - t) ** (3 - n) for n in range(4)])
    return [[(x, y) for x, y in bezier @ np.array(curve)] for curve in wire.curves()]
