"""How a node looks."""

from __future__ import annotations

import functools

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPainterPath, QPen

from netbrew.analysis.report import LayerReport
from netbrew.diagram.graph import HEAD_HEIGHT, GraphNode, category_of, kind_of
from netbrew.diagram.grouping import Frame
from netbrew.errors import Problem
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.util.wording import plural
from netbrew_app.editor.canvas.lettering import CENTRE, RIGHT, fitted, write
from netbrew_app.editor.canvas.marks import Marks
from netbrew_app.editor.canvas.scene import Scene
from netbrew_app.widgets.theme import blend, theme

RADIUS = 6.0
_HEAD_STRENGTH = 0.07  # of the category's colour
_THUMBNAIL_WIDTH = 52
_NOT_RUNNABLE = "not runnable"


def worst_problem(report: LayerReport) -> Problem | None:
    """Being from a fork is no mistake, and has a mark of its own."""
    serious = [p for p in report.problems if p.severity != "note" and not _is_about_fork(report, p)]
    return min(serious, key=lambda problem: problem.severity != "error", default=None)


def has_error(node: GraphNode) -> bool:
    return any(_has_error(report) for report in node.reports if report.problems)


def _has_error(report: LayerReport) -> bool:
    problem = worst_problem(report)
    return problem is not None and problem.severity == "error"


def _is_about_fork(report: LayerReport, problem: Problem) -> bool:
    is_unknown_type = problem.field == "type" and kind_of(report) is None
    return not problem.fix and (
        is_unknown_type or problem.field in report.definition.foreign_fields
    )


def is_runnable(report: LayerReport) -> bool:
    return kind_of(report) is not None and not report.definition.foreign_fields


def thumbnail_box(node: GraphNode, image: QImage) -> QRectF:
    size = image.size().toSizeF()
    size.scale(_THUMBNAIL_WIDTH, HEAD_HEIGHT - 8, Qt.AspectRatioMode.KeepAspectRatio)
    corner = QPointF(
        node.x + node.width - 5 - size.width(), node.y + (HEAD_HEIGHT - size.height()) / 2
    )
    return QRectF(corner, size)


@functools.cache
def _icon(name: str, role: str) -> QIcon:
    return theme.icon(name, role)


class NodePainter:
    def __init__(self, painter: QPainter, scene: Scene, marks: Marks, *, detailed: bool) -> None:
        self._painter, self._keys, self._marks, self._detailed = (
            painter,
            scene.keys,
            marks,
            detailed,
        )
        self._bypassed = scene.bypassed
        selection = scene.workspace.selection
        self._selected: set[int | None] = set(() if selection.blob else selection.layers)
        if selection.blob is not None and selection.blob.layer is None:
            self._selected = {None}
        self._paper, self._text = theme.color("node"), theme.color("text")
        self._muted, self._accent = theme.color("muted"), theme.color("accent")

    def paint_small(self, node: GraphNode) -> None:
        """For a view from afar: only its colour."""
        color = theme.category(category_of(node.head))
        if tint := self._marks.tints.get(self._key(node.head)):
            color = tint[0]
        if any(report.definition.index in self._selected for report in node.reports):
            color = self._text
        elif has_error(node):
            color = theme.color("error")
        self._painter.fillRect(QRectF(*node.box), color)

    def paint(self, node: GraphNode) -> None:
        if node.group:
            self._paint_group(node)
            return
        painter, box = self._painter, QRectF(*node.box)
        color = self._colour(node.head)
        outline = QPainterPath()
        outline.addRoundedRect(box, RADIUS, RADIUS)
        painter.fillPath(outline, self._fill(node.head, _HEAD_STRENGTH))
        parts = [(report, QRectF(*part)) for report, part in node.parts()]
        for report, part in parts[1:]:
            self._paint_chip(report, part, outline)
        self._fill_part(outline, QRectF(node.x, node.y, 5, HEAD_HEIGHT), color)
        self._paint_head(node, parts[0][1])

        pen = QPen(blend(self._paper, color, 0.55), 1)
        if not is_runnable(node.head):
            pen = QPen(theme.color("warning"), 1)
        if problem := worst_problem(node.head):
            pen = QPen(theme.color(problem.severity), 1.3)
        if node.layer in self._selected:
            pen = QPen(self._accent, 2.2)
        if not is_runnable(node.head) or node.layer in self._bypassed:
            pen.setStyle(Qt.PenStyle.DashLine)
        painter.strokePath(outline, pen)
        for report, part in parts:
            self._paint_signs(node, report, part)

    def paint_thumbnail(self, node: GraphNode, image: QImage) -> None:
        box = thumbnail_box(node, image)
        self._painter.fillRect(box, self._fill(node.head, _HEAD_STRENGTH))
        self._painter.drawImage(box, image)

    def paint_frame(self, frame: Frame) -> None:
        painter, tab = self._painter, QRectF(*frame.tab)
        layers = (report.definition.index for report in frame.reports)
        is_selected = self._selected.issuperset(layers)
        color = self._accent if is_selected else blend(theme.color("canvas"), self._muted, 0.45)
        wash = QColor(self._muted)
        wash.setAlpha(14)
        painter.setPen(QPen(color, 1))
        painter.setBrush(wash)
        painter.drawRoundedRect(QRectF(*frame.box), RADIUS + 2, RADIUS + 2)
        painter.setBrush(self._paper)
        painter.drawRoundedRect(tab, 3, 3)
        corner = tab.topLeft().toPoint()
        _icon("unfold-less-horizontal", "muted").paint(
            painter, corner.x() + 3, corner.y() + 3, 14, 14
        )
        write(painter, tab.adjusted(20, 0, -2, 0), frame.group.name, self._text, 11, bold=True)

    def _paint_group(self, node: GraphNode) -> None:
        """As a stack of cards."""
        painter, box = self._painter, QRectF(*node.box)
        color, fill = theme.category(category_of(node.head)), self._fill(node.head, _HEAD_STRENGTH)
        painter.setPen(QPen(blend(self._paper, color, 0.55), 1))
        painter.setBrush(fill)
        for depth in (2, 1):
            behind = box.adjusted(4 * depth, 2 * depth, 4 * depth, -2 * depth)
            painter.drawRoundedRect(behind, RADIUS, RADIUS)
        outline = QPainterPath()
        outline.addRoundedRect(box, RADIUS, RADIUS)
        painter.fillPath(outline, fill)
        self._fill_part(outline, QRectF(node.x, node.y, 5, HEAD_HEIGHT), color)
        self._paint_head(node, box)
        pen = QPen(blend(self._paper, color, 0.55), 1)
        if any(report.definition.index in self._selected for report in node.reports):
            pen = QPen(self._accent, 2.2)
        elif has_error(node):
            pen = QPen(theme.color("error"), 1.3)
        painter.strokePath(outline, pen)
        marked = {*self._marks.breakpoints, self._marks.current}
        signed = [each for each in node.reports if each.problems or self._key(each) in marked]
        for report in sorted(signed, key=_has_error)[-20:]:  # an error's badge ends up on top
            self._paint_signs(node, report, box)

    def _colour(self, report: LayerReport) -> QColor:
        is_bypassed = report.definition.index in self._bypassed
        return theme.category(None if is_bypassed else category_of(report))

    def _key(self, report: LayerReport) -> str:
        return self._keys[report.definition.index]

    def _fill(self, report: LayerReport, strength: float) -> QColor:
        if tint := self._marks.tints.get(self._key(report)):
            return blend(self._paper, tint[0], 0.45)
        share = 0 if self._marks.tints else strength
        return blend(self._paper, self._colour(report), share)

    def _fill_part(self, outline: QPainterPath, part: QRectF, color: QColor) -> None:
        self._painter.save()
        self._painter.setClipRect(part, Qt.ClipOperation.IntersectClip)
        self._painter.fillPath(outline, color)
        self._painter.restore()

    def _paint_head(self, node: GraphNode, box: QRectF) -> None:
        painter, head = self._painter, node.head
        room = box.adjusted(13, 3, -7, -3)
        if image := self._marks.thumbnail_of(node):
            self.paint_thumbnail(node, image)
            room.setRight(thumbnail_box(node, image).left() - 4)
        upper = QRectF(room.left(), room.top(), room.width(), 16)
        lower = QRectF(room.left(), room.top() + 16, room.width(), 14)
        if not self._detailed:
            write(painter, room, node.title, self._text, 17, bold=True)
            return
        tint = self._marks.tints.get(self._key(head))
        own_tag = plural(len(node.reports), "layer") if node.group else _tag(head)
        if tag := (tint[1] if tint else own_tag):
            write(painter, upper, tag, self._text if tint else self._muted, 9, RIGHT)
            upper.setRight(upper.right() - fitted(tag, 9, False, upper.width())[1] - 5)
        weighted = [each for each in node.reports if each.learnables] if node.group else [head]
        if weighted and all(each.is_frozen for each in weighted):
            _icon("snowflake", "accent").paint(
                painter, int(upper.right()) - 14, int(upper.top()) + 1, 14, 14
            )
            upper.setRight(upper.right() - 17)
        write(painter, upper, node.title or "(no name)", self._text, 12, bold=True)
        if not all(map(is_runnable, node.reports if node.group else [head])):
            write(painter, lower, _NOT_RUNNABLE, theme.color("warning"), 9, RIGHT)
            lower.setRight(lower.right() - fitted(_NOT_RUNNABLE, 9, False, 100)[1] - 5)
        subtitle = node.subtitle
        if not node.group and node.layer in self._bypassed:
            subtitle = f"{self._bypassed[node.layer]}, bypassed"
        if fitted(subtitle, 10, False, lower.width())[0] != subtitle:  # the settings say more
            subtitle = subtitle.removeprefix(head.param.type).strip() or subtitle
        write(painter, lower, subtitle, self._text if tint else self._muted)

    def _paint_chip(self, report: LayerReport, box: QRectF, outline: QPainterPath) -> None:
        painter = self._painter
        self._fill_part(outline, box.adjusted(0.5, 0.5, -0.5, 0), self._fill(report, 0.24))
        if self._detailed:
            label = (
                report.param.type
                + (" ❄" if report.is_frozen else "")
                + ("" if is_runnable(report) else " ⊘")
            )
            write(painter, box.adjusted(2, 0, -2, 0), label, self._text, 10, CENTRE)
        problem = worst_problem(report)
        if problem or report.definition.index in self._selected:
            is_selected = report.definition.index in self._selected
            color = theme.color(problem.severity) if problem and not is_selected else self._accent
            painter.setPen(QPen(color, 1.8))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(box.adjusted(1, 1, -1, -1), 4, 4)

    def _paint_signs(self, node: GraphNode, report: LayerReport, box: QRectF) -> None:
        painter, key = self._painter, self._key(report)
        if problem := worst_problem(report):
            badge = QRectF(box.right() - 9, box.top() - 6, 14, 14)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.color(problem.severity))
            painter.drawEllipse(badge)
            sign = "×" if problem.severity == "error" else "!"
            write(painter, badge, sign, theme.color("on_accent"), 11, CENTRE, bold=True)
        if key in self._marks.breakpoints:
            painter.setPen(QPen(self._paper, 1.5))
            painter.setBrush(theme.color("error"))
            painter.drawEllipse(QPointF(box.left() + 1, box.center().y()), 5.5, 5.5)
        if key == self._marks.current:
            color = theme.series(1) if self._marks.is_backward else theme.color("success")
            painter.setPen(QPen(color, 2.6))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(box.adjusted(-2, -2, 2, 2), RADIUS + 1, RADIUS + 1)
            word = "▲ backward" if self._marks.is_backward else "▼ forward"
            beside = QRectF(node.x - 100, box.top(), 90, box.height())
            write(painter, beside, word, color, 11, RIGHT, bold=True)


def _tag(report: LayerReport) -> str:
    phases = {rule.phase if rule.HasField("phase") else None for rule in report.param.include}
    if len(phases) == 1 and None not in phases:
        return "TRAIN" if TRAIN in phases else "TEST"
    return ""
