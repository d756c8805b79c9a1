"""A sweep: one run for each listed value of a solver's or a layer's field."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit

from netbrew.analysis.solver import check_solver
from netbrew.errors import NetbrewError, errors_among
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import LayerParameter, Phase, SolverParameter
from netbrew.prototxt import schema
from netbrew.prototxt.text_document import TextDocument
from netbrew.training.job import Job, job_for
from netbrew.util.seeding import next_seed
from netbrew.util.wording import plural
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets.labels import plain_label, set_role

_MOST_RUNS = 100
_SOLVER_FIRST = ("base_lr", "momentum", "weight_decay", "type", "lr_policy", "random_seed")


def sweep_jobs(
    net: TextDocument, solver: TextDocument, layer: int | None, field: str, values: Sequence[str]
) -> list[Job]:
    """All get one seed, so that only the field differs. Refuses them all if one cannot run."""
    if not 0 < len(values) <= _MOST_RUNS:
        raise NetbrewError(f"List from 1 to {_MOST_RUNS} values, such as 0.1, 0.01, 0.001.")
    jobs, seed = [], next_seed()
    for value in values:
        copies = TextDocument(net.text, "net"), TextDocument(solver.text, "solver")
        copies[0].path, copies[1].path = net.path, solver.path
        try:
            copies[layer is None].set_field(layer, field, value)
            job = job_for(*copies)
            if errors := errors_among(check_solver(job.plan.solver, job.plan.net)):
                raise NetbrewError(errors)
        except NetbrewError as error:
            cause = replace(error.problems[0], file=None, line=None)
            raise NetbrewError(f"With {field}: {value}, {cause}") from error
        seeded = job.plan.solver.param.random_seed >= 0
        jobs.append(job if seeded else replace(job, plan=replace(job.plan, seed=seed)))
    return jobs


def split_values(text: str) -> list[str]:
    """Where semicolons part the values, a comma is a decimal one."""
    if ";" in text:
        return [value.strip().replace(",", ".") for value in text.split(";") if value.strip()]
    return [value for value in re.split(r"[,\s]+", text) if value]


class SweepDialog(QDialog):
    def __init__(self, window: MainWindow, training: TrainingController) -> None:
        super().__init__(window)
        self.setWindowTitle("Sweep")
        self.setMinimumWidth(440)
        self._workspace, self._training = window.workspace, training
        self.target, self.field, self.values = QComboBox(), QComboBox(), QLineEdit()
        self.field.setEditable(True)
        self.values.setPlaceholderText("0.1, 0.01, 0.001")
        self.target.addItem("Solver", None)
        for layer in self._workspace.definition.layers:
            phases = "".join(f", {Phase.Name(rule.phase)}" for rule in layer.param.include[:1])
            if layer.index is not None:
                self.target.addItem(f"{layer.param.name} ({layer.param.type}{phases})", layer.index)
        self.target.setCurrentIndex(max(self.target.findData(self._workspace.selection.layer), 0))
        self.note = plain_label(wrap=True)
        self.note.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.queue = buttons.addButton("Queue", QDialogButtonBox.ButtonRole.AcceptRole)
        self.queue.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.setContentsMargins(18, 18, 18, 14)
        form.setSpacing(10)
        form.addRow("&Of", self.target)
        form.addRow("&Field", self.field)
        form.addRow("&Values", self.values)
        form.addRow(self.note)
        form.addRow(buttons)
        self.target.currentIndexChanged.connect(self._list_fields)
        self.field.currentTextChanged.connect(self._describe)
        self.values.textChanged.connect(self._describe)
        self._list_fields()
        self.values.setFocus()

    def accept(self) -> None:
        space, field = self._workspace, self.field.currentText().strip()
        values = split_values(self.values.text())
        try:
            jobs = sweep_jobs(space.net, space.solver, self.target.currentData(), field, values)
        except NetbrewError as error:
            self.note.setText(str(error))
            set_role(self.note, "error")
            return
        super().accept()
        self._training.start_all(jobs)

    def _list_fields(self) -> None:
        layer = self.target.currentData()
        if layer is None:
            fields = [*_SOLVER_FIRST, *_paths(SolverParameter.DESCRIPTOR, depth=0)]
        else:
            definition = self._workspace.layer(layer)
            kind = layer_types().get(definition.param.type) if definition else None
            blocks = LayerParameter.DESCRIPTOR.fields_by_name
            fields = [f for f in kind.common_fields if not f.endswith("filler")] if kind else []
            for block in kind.param_fields if kind else ():
                fields += [f"{block}.{path}" for path in _paths(blocks[block].message_type)]
            fields += ["param[0].lr_mult", "param[0].decay_mult", "loss_weight"]
        self.field.clear()
        self.field.addItems(list(dict.fromkeys(fields)))

    def _describe(self) -> None:
        message: Any = SolverParameter if self.target.currentData() is None else LayerParameter
        try:
            field = schema.field_at(message.DESCRIPTOR, self.field.currentText().strip())
        except NetbrewError:
            field = None
        words = ", ".join(schema.choices(field)) if field else ""
        self.values.setPlaceholderText(words or "Separated by commas")
        self.note.setText(schema.describe(field) if field else "Choose a field.")
        set_role(self.note, "muted")
        count = len(split_values(self.values.text()))
        self.queue.setText(f"Queue {plural(count, 'Run')}" if count else "Queue")
        self.queue.setEnabled(bool(count and field))


def _paths(message: Any, depth: int = 1) -> Iterator[str]:
    for field in sorted(message.fields, key=lambda field: field.name):
        if field.message_type is None:
            yield field.name
        elif depth and not field.is_repeated:
            yield from (f"{field.name}.{path}" for path in _paths(field.message_type, depth - 1))
