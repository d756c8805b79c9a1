"""The properties panel: the selected layer's form, or the net's if none is selected."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from google.protobuf.message import Message
from PySide6.QtWidgets import QHBoxLayout, QLabel, QVBoxLayout

from netbrew.analysis.report import LayerReport
from netbrew.blob import format_shape
from netbrew.errors import NetbrewError, Problem, errors_among
from netbrew.layers.base import Category
from netbrew.layers.registry import layer_types, summary
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.bypassing import bypassed_types
from netbrew.prototxt.definition import LayerDefinition, NetDefinition
from netbrew.util.wording import format_bytes, format_count, plural
from netbrew_app.editor.fixes import upgrade_net
from netbrew_app.editor.forms.fields import Fields
from netbrew_app.editor.forms.footer import Footer
from netbrew_app.editor.forms.form import FieldForm
from netbrew_app.editor.forms.layer_items import LayerItems
from netbrew_app.editor.forms.net_items import RARE_FIELDS, net_items
from netbrew_app.editor.forms.rows import MARGIN
from netbrew_app.editor.forms.several_layers import SharedFields, SharedItems, type_item
from netbrew_app.editor.live_panel import LivePanel
from netbrew_app.shell.workspace import Workspace
from netbrew_app.widgets.labels import ElidedLabel, plain_label
from netbrew_app.widgets.theme import theme

BROKEN = "The text has a syntax error. Correct it in the Prototxt panel, or undo."
_UPGRADE_OFFER = (
    "This net is in Caffe's old (V1) format. It runs and can be edited as it is, but new layers "
    "need today's format. Upgrading keeps the comments, and can be undone."
)


class PropertiesPanel(LivePanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._chip = QLabel()
        self._chip.setFixedSize(10, 10)
        self.title = ElidedLabel(role="heading")
        self.summary = plain_label(role="muted", wrap=True)
        self.summary.setContentsMargins(MARGIN, 2, MARGIN, 4)
        self.form = FieldForm(self._folder)
        self.footer = Footer(workspace)
        self._shown: tuple[NetDefinition, LayerDefinition | None] | None = None
        self._subject = 0
        self._wanted_type = ""  # among several selected layers
        head = QHBoxLayout()
        head.setContentsMargins(MARGIN, 10, MARGIN, 0)
        head.setSpacing(7)
        head.addWidget(self._chip)
        head.addWidget(self.title, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(head)
        column.addWidget(self.summary)
        column.addWidget(self.form, 1)
        column.addWidget(self.footer)
        workspace.loaded.connect(self._forget)
        for signal in (workspace.analysed, workspace.selection_changed, self.form.fold_changed):
            signal.connect(self.invalidate)
        theme.changed.connect(self.invalidate)

    def refresh(self) -> None:
        if len(self.workspace.selection.layers) > 1:
            self._show_several()
        else:
            self._show_one()
        self.form.setEnabled(self.workspace.net.parses)
        if not self.workspace.net.parses:
            self.footer.offer(BROKEN)

    def _show_several(self) -> None:
        workspace, chosen = self.workspace, set(self.workspace.selection.layers)
        selected = [layer for layer in workspace.definition.layers if layer.index in chosen]
        reports = [each for each in workspace.analysis.layers if each.definition.index in chosen]
        types = [layer.param.type for layer in selected]
        weightiest = max(reports, key=lambda report: report.param_count, default=None)
        usual = weightiest.param.type if weightiest else types[0]
        name = self._wanted_type if self._wanted_type in types else usual
        layers = [layer for layer in selected if layer.param.type == name]
        # The one with the fewest weight blobs leads, so that each has all of the form's rows.
        alike = (report for report in reports if report.param.type == name)
        report = min(alike, key=lambda each: len(each.learnables), default=None)
        lead, kind = report.definition if report else layers[0], layer_types().get(name)
        self._shown = None
        self.form.begin((workspace.selection.layers, name))
        text = f"A change here goes to {plural(len(layers), f'selected {name} layer')}."
        self._show_head(plural(len(selected), "layer"), text, kind.category if kind else None)
        fields = SharedFields(
            workspace, workspace.net, lead.index, lead.param, [], self.form.gesture, layers
        )
        items = SharedItems(self.form, fields, lead, report)
        self.form.present(type_item(selected, name, self._choose_type) + items.main(), items.folded)
        problems = [problem for each in reports for problem in each.problems]
        self.footer.present("", _costs(reports), problems)

    def _choose_type(self, name: str) -> None:
        self._wanted_type = name
        self.refresh()

    def _show_one(self) -> None:
        workspace, index = self.workspace, self.workspace.selection.layer
        layer = None if index is None else workspace.layer(index)
        if not self._is_showing(layer):
            self._subject += 1
        self._shown = workspace.definition, layer
        self.form.begin(self._subject)
        if layer is None:
            self._show_net()
        else:
            self._show_layer(layer)

    def _folder(self) -> Path | None:
        return self.workspace.definition.folder

    def _fields(self, index: int | None, message: Message, problems: list[Problem]) -> Fields:
        return Fields(
            self.workspace, self.workspace.net, index, message, problems, self.form.gesture
        )

    def _forget(self) -> None:
        self._shown = None

    def _is_showing(self, layer: LayerDefinition | None) -> bool:
        """Whether this is the layer on show, which an edit may have moved or renamed."""
        if self._shown is None:
            return False
        net, shown = self._shown
        if layer is None or shown is None or net is self.workspace.definition:
            return layer is shown
        same_place = layer.index == shown.index and len(net.layers) == len(
            self.workspace.definition.layers
        )
        return same_place or layer.param.name == shown.param.name

    def _show_head(self, title: str, text: str, category: Category | None) -> None:
        self.title.setText(title)
        self.summary.setText(text)
        style = f"background: {theme.category(category).name()}; border-radius: 3px;"
        if style != self._chip.styleSheet():
            self._chip.setStyleSheet(style)

    def _show_net(self) -> None:
        workspace, analysis = self.workspace, self.workspace.analysis
        problems = [each for each in workspace.definition.problems if each.layer_index is None]
        fields = self._fields(None, workspace.definition.header, problems)
        verb = "Select a layer in the graph" if analysis.net.layers else "Add a layer"
        self._show_head("Net", f"{verb} to see its settings here.", Category.UTILITY)
        self.form.present(list(net_items(fields)), partial(fields.all_items, RARE_FIELDS))
        phase = "TRAIN" if workspace.phase == TRAIN else "TEST"
        count = len(analysis.layers)
        layers = f"{plural(count, 'layer')} in the {phase} phase"
        self.footer.present(layers, _costs(analysis.layers), problems)
        if workspace.net.is_legacy:
            self.footer.offer(_UPGRADE_OFFER, "Upgrade", partial(upgrade_net, workspace))

    def _show_layer(self, layer: LayerDefinition) -> None:
        workspace, kind = self.workspace, layer_types().get(layer.param.type)
        report = workspace.analysis.report_at(layer.index)
        if report is None:
            other = TEST if workspace.phase == TRAIN else TRAIN
            report = workspace.analysis_of(other).report_at(layer.index)
        found = [each for each in workspace.definition.problems if each.layer_index == layer.index]
        problems = sorted(report.problems if report else found, key=lambda each: each.line or 0)
        text = summary(kind) if kind else "Not one of Caffe's layers. It is kept, but cannot run."
        text = text if layer.param.type else "Give it a type, such as Convolution."
        title = layer.param.type or "No type"
        may_stand_in = report is not None and report.is_identity and workspace.net.parses
        if may_stand_in and (real := bypassed_types(workspace.net).get(layer.index or 0)):
            title = f"{real}, bypassed"
            text = "This stand-in passes the data on unchanged. Layer > Bypass restores the layer."
        self._show_head(title, text, kind.category if kind else None)
        fields = self._fields(layer.index, layer.param, problems)
        items = LayerItems(self.form, fields, layer, report)
        self.form.present(items.main(), items.folded)
        if report is None:
            self.footer.present("In neither phase, at the default level and stages.", "", problems)
        else:
            figures = "" if errors_among(problems) else _costs([report])
            self.footer.present(_formula(report), figures, problems)


def _formula(report: LayerReport) -> str:
    bottoms = [shape for shape in report.bottom_shapes if shape is not None]
    is_known = len(bottoms) == len(report.bottom_shapes) and None not in report.top_shapes
    if report.layer is not None and is_known:
        try:
            return report.layer.shape_formula(bottoms)
        except NetbrewError:
            pass  # it is among the layer's problems
    if all(shape is None for shape in (*report.bottom_shapes, *report.top_shapes)):
        return "Its shapes are not known yet."
    sides = [
        ", ".join("?" if shape is None else format_shape(shape) for shape in shapes)
        for shapes in (report.bottom_shapes, report.top_shapes)
    ]
    return " → ".join(filter(None, sides))


def _costs(reports: list[LayerReport]) -> str:
    parameters = sum(report.param_count for report in reports)
    multiply_adds = sum(report.multiply_adds for report in reports)
    memory = sum(report.memory for report in reports)
    parts = [
        parameters and f"{parameters:,} parameters",
        multiply_adds and f"{format_count(multiply_adds)} multiply-adds",
        memory and format_bytes(memory),
    ]
    return " · ".join(part.replace(" ", "\u00a0") for part in parts if part)
