"""The graph as a diagram, laid out as in the editor."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from xml.sax.saxutils import escape

from netbrew.analysis.report import LayerReport, NetAnalysis
from netbrew.blob import format_shape
from netbrew.diagram.arranging import arrange
from netbrew.diagram.graph import Box, GraphNode, NetGraph, Wire, category_of
from netbrew.diagram.layered import Point
from netbrew.errors import NetbrewError
from netbrew.layers.base import Category

# A line colour and a pale fill, from a set that stays distinct under colour blindness.
COLOURS = {
    Category.DATA: ("#009e73", "#e0f3ee"),
    Category.VISION: ("#0072b2", "#e0eef6"),
    Category.COMMON: ("#6f5bc4", "#eeebf8"),
    Category.ACTIVATION: ("#b98300", "#f7f0e0"),
    Category.NORMALIZATION: ("#b8589a", "#f6ebf3"),
    Category.RECURRENT: ("#3a9fd0", "#e7f3f9"),
    Category.UTILITY: ("#66707d", "#edeeef"),
    Category.LOSS: ("#d55e00", "#faece0"),
    None: ("#a3aab4", "#ffffff"),
}
_TEXT, _MUTED, WIRE = "#1e232b", "#5f6875", "#8791a0"
_MARGIN = 24
_LETTER_WIDTH = 0.6  # in font sizes; generous, as the reader's font is not known
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    size: float = 10
    anchor: str = "middle"
    colour: str = _MUTED
    bold: bool = False

    def reach(self) -> tuple[float, float]:
        width = len(self.text) * self.size * _LETTER_WIDTH
        left = self.x - width * {"start": 0, "middle": 0.5, "end": 1}[self.anchor]
        return left, left + width

    def __str__(self) -> str:
        weight = ' font-weight="bold"' if self.bold else ""
        return (
            f'<text x="{self.x:.1f}" y="{self.y:.1f}" font-size="{self.size:g}" '
            f'text-anchor="{self.anchor}" fill="{self.colour}"{weight}>{_plain(self.text)}</text>'
        )


def laid_out(
    analysis: NetAnalysis, pinned: Mapping[int | None, Point] | None = None
) -> tuple[NetGraph, list[Label], Box]:
    """With the frame that holds it all."""
    if not analysis.layers:
        raise NetbrewError("The net has no layers to draw. Add some.", file=analysis.net.path)
    graph = NetGraph(analysis)
    arrange(graph, pinned=pinned)
    labels = [label for node in graph.nodes for label in _labels(node)]
    x, y, width, height = graph.bounds()
    edges = [x, x + width, *(edge for label in labels for edge in label.reach())]
    left, top = min(edges) - _MARGIN, y - _MARGIN
    return graph, labels, (left, top, max(edges) + _MARGIN - left, height + 2 * _MARGIN + 10)


def svg_text(analysis: NetAnalysis, pinned: Mapping[int | None, Point] | None = None) -> str:
    """`pinned` has the places that the user gave to nodes, by layer index."""
    graph, labels, (left, top, width, height) = laid_out(analysis, pinned)
    frame = f'width="{width:.0f}" height="{height:.0f}"'
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        "<!-- Netbrew export -->",
        f'<svg xmlns="http://www.w3.org/2000/svg" {frame} '
        f'viewBox="{left:.0f} {top:.0f} {width:.0f} {height:.0f}" font-family="sans-serif">',
        f"<title>{_plain(analysis.net.header.name or 'Network')}</title>",
        f'<rect x="{left:.0f}" y="{top:.0f}" {frame} fill="#ffffff"/>',
        *map(_wire, graph.wires),
        *(_box(report, box) for node in graph.nodes for report, box in node.parts()[::-1]),
        *map(str, labels),
        "</svg>\n",
    ]
    return "\n".join(lines)


def _wire(wire: Wire) -> str:
    x, y = wire.target.at
    if wire.is_stub:
        path = "M{:.1f},{:.1f} v11 ".format(*wire.source.at)
        path += f"M{x:.1f},{y - wire.stub_length - 4:.1f} V{y:.1f}"
    else:
        curves = wire.curves()
        points = [" ".join(f"{px:.1f},{py:.1f}" for px, py in curve[1:]) for curve in curves]
        path = "M{:.1f},{:.1f} C".format(*curves[0][0]) + " C".join(points)
    return (
        f'<path d="{path}" fill="none" stroke="{WIRE}" stroke-width="1.4"/>'
        f'<path d="M{x:.1f},{y:.1f} l-3.5,-6 h7 z" fill="{WIRE}"/>'
    )


def _box(report: LayerReport, box: Box) -> str:
    line, fill = COLOURS[category_of(report)]
    return (
        '<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="4" '.format(*box)
        + f'fill="{fill}" stroke="{line}"><title>{_plain(report.name)}</title></rect>'
    )


def _labels(node: GraphNode) -> Iterator[Label]:
    middle = node.x + node.width / 2
    name = _elided(node.head.name, node.width, 12.5)
    yield Label(name, middle, node.y + 15.5, 12, colour=_TEXT, bold=True)
    yield Label(_elided(node.subtitle, node.width, 9.5), middle, node.y + 29)
    for report, (x, y, width, _) in node.parts()[1:]:
        yield Label(_elided(report.param.type, width, 9), x + width / 2, y + 12, colour=_TEXT)
    for port in node.tops:
        x, y = port.at
        shape = format_shape(port.shape) if port.shape else ""
        if any(wire.is_stub for wire in port.wires):  # the name is all that links its two ends
            yield Label(port.name, x + 6, y + 12, 9.5, "start")
        if shape:
            yield Label(shape, x - 6, y + 12, 9.5, "end")
    for port in node.bottoms:
        for wire in port.wires:
            if wire.is_stub:
                x, y = port.at
                side, anchor = (-6, "end") if node.headroom else (6, "start")
                yield Label(port.name, x + side, y - wire.stub_length + 2, 9.5, anchor)


def _elided(text: str, width: float, size: float) -> str:
    room = max(int((width - 6) / (size * _LETTER_WIDTH)), 2)
    return text if len(text) <= room else f"{text[: room - 1]}…"


def _plain(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text))
