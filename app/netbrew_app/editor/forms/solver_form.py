"""The solver panel: how long, how fast and by what rule the net is trained."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QStackedLayout, QVBoxLayout, QWidget

from netbrew.analysis.learning_rate import POLICIES
from netbrew.layers.data.base import DataLayer
from netbrew.project.default_solver import default_solver
from netbrew.proto.caffe_pb2 import TEST, TRAIN, SolverParameter
from netbrew.prototxt import schema
from netbrew.prototxt.source import INLINE_NETS
from netbrew_app.editor.forms.fields import Fields
from netbrew_app.editor.forms.footer import Footer
from netbrew_app.editor.forms.foreign import foreign_items, new_field_item
from netbrew_app.editor.forms.form import FieldForm
from netbrew_app.editor.forms.item import FormItem, heading
from netbrew_app.editor.forms.properties import BROKEN
from netbrew_app.editor.forms.schedule_plot import SchedulePlot
from netbrew_app.editor.live_panel import LivePanel
from netbrew_app.shell.workspace import Workspace
from netbrew_app.widgets.labels import EmptyHint

_TEXT_ONLY = (*INLINE_NETS, "solver_type")
_IN_ITERATIONS = ("max_iter", "stepsize", "test_interval", "snapshot")


class SolverPanel(LivePanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.form = FieldForm(self._folder)
        self.plot = SchedulePlot()
        self.footer = Footer(workspace, self.plot)
        self.hint = EmptyHint(
            "This net has no solver, which says how it is trained.", "Add a Solver", self._add
        )
        self._body = QWidget()
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self._body)
        self._pages.addWidget(self.hint)
        column = QVBoxLayout(self._body)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.form, 1)
        column.addWidget(self.footer)
        workspace.analysed.connect(self.invalidate)
        self.form.fold_changed.connect(self.invalidate)

    def refresh(self) -> None:
        workspace, document = self.workspace, self.workspace.solver
        self._pages.setCurrentWidget(self._body if document.text.strip() else self.hint)
        solver, problems = document.solver_definition().param, workspace.solver_problems
        fields = Fields(workspace, document, None, solver, problems, self.form.gesture)
        policy = [name for name in POLICIES.get(solver.lr_policy, ()) if name != "max_iter"]
        rule = schema.UPDATE_RULE_FIELDS.get(solver.type, ())
        sections = {
            "Learning": ["max_iter", "base_lr", "lr_policy", *policy],
            "Update rule": ["type", *rule, "weight_decay"],
            "Testing and saving": ["test_interval", "test_iter", "snapshot"],
        }
        usual = {name for names in sections.values() for name in names}.union(_TEXT_ONLY)
        others = [spec.name for spec in solver.DESCRIPTOR.fields if spec.name not in usual]
        self.form.begin(document)
        sections["Other"] = self.form.promote(others, lambda name: fields.get(name) is not None)
        items = []
        for title, names in sections.items():
            items += [heading(title), *self._annotated(fields, names)] if names else []
        if foreign := list(foreign_items(fields, fields.foreign_at_top())):
            items += [heading("Not in Caffe"), *foreign]
        folded = [name for name in others if name not in sections["Other"]]
        self.form.present(items, lambda: [*fields.all_items(folded), new_field_item(fields)])
        self.form.setEnabled(document.parses)
        self.plot.present(solver, self._iterations_per_epoch(solver))
        self.footer.present("", "", problems)
        if not document.parses:
            self.footer.offer(BROKEN)
        elif not self.plot.points and not problems:
            self.footer.offer("Give max_iter, base_lr and lr_policy to see the rate plotted here.")

    def _add(self) -> None:
        with self.workspace.attempt("Add a solver"):
            self.workspace.solver.text = default_solver(self.workspace.definition).text

    def _folder(self) -> Path | None:
        return self.workspace.solver.solver_definition().folder

    def _annotated(self, fields: Fields, names: list[str]) -> Iterator[FormItem]:
        solver = fields.message
        per_epoch = self._iterations_per_epoch(solver)
        for item in fields.all_items(names):
            if item.key in _IN_ITERATIONS and per_epoch and getattr(solver, item.key) > 0:
                item = replace(item, note=_epochs(getattr(solver, item.key) / per_epoch))
            elif item.key == "test_iter" and solver.test_iter:
                item = replace(item, note=self._coverage(solver.test_iter[0]))
            elif item.key in ("lr_policy", "type"):
                item = replace(item, commit=partial(_choose, fields, item))
            yield item

    def _data(self, phase: int) -> DataLayer | None:
        layers = (report.layer for report in self.workspace.analysis_of(phase).layers)
        return next((layer for layer in layers if isinstance(layer, DataLayer)), None)

    def _iterations_per_epoch(self, solver: SolverParameter) -> float | None:
        data = self._data(TRAIN)
        if data is None or not data.batch_size or not (count := data.sample_count):
            return None
        return count / (data.batch_size * max(solver.iter_size, 1))

    def _coverage(self, batches: int) -> str:
        data = self._data(TEST)
        if data is None or batches < 1:
            return ""
        seen, count = batches * data.batch_size, data.sample_count
        if seen == count:
            return f"all {seen:,} samples"
        return f"{seen:,} of {count:,}" if count else f"{seen:,} samples"


def _epochs(count: float) -> str:
    number = f"{count:,.0f}" if count >= 100 else f"{count:.3g}"
    return "1 epoch" if number == "1" else f"{number} epochs"


def _choose(fields: Fields, item: FormItem, choice: str) -> None:
    """Another policy or rule reads other fields, so those get values that work with it."""
    assert item.commit is not None
    solver = fields.message
    with fields.workspace.edit(f"Set {item.key}"):
        item.commit(choice)
        starters = _policy_starters if item.key == "lr_policy" else _rule_starters
        for name, value in starters(solver, choice).items():
            fields.set(name, value)


def _policy_starters(solver: SolverParameter, policy: str) -> dict[str, object]:
    length = max(solver.max_iter, 10)
    drop = solver.gamma if solver.lr_policy in ("step", "multistep") and solver.gamma else 0.1
    starters: dict[str, dict[str, object]] = {
        "step": {"gamma": drop, "stepsize": solver.stepsize or math.ceil(length * 0.4)},
        "multistep": {
            "gamma": drop,
            "stepvalue": solver.stepvalue or [length // 2, length * 3 // 4],
        },
        "exp": {"gamma": round(0.05 ** (1 / length), len(str(length)) + 1)},
        "inv": {"gamma": float(f"{5 / length:.1g}"), "power": 0.75},
        "poly": {"power": 1},
        "sigmoid": {"gamma": float(f"{-10 / length:.1g}"), "stepsize": length // 2},
    }
    chosen = starters.get(policy, {})
    unread = {name for names in POLICIES.values() for name in names} - {"max_iter", *chosen}
    return dict.fromkeys(sorted(unread)) | chosen


def _rule_starters(solver: SolverParameter, rule: str) -> dict[str, object]:
    starters: dict[str, object] = {}
    if "momentum" not in schema.UPDATE_RULE_FIELDS.get(rule, ()):
        starters["momentum"] = None
    elif not solver.momentum:
        starters["momentum"] = 0.9
    # AdaDelta finds its own step, so its rate is on another scale than those of the others.
    if rule == "AdaDelta":
        starters["base_lr"] = 1
    elif solver.type == "AdaDelta":
        starters["base_lr"] = 0.001 if rule in ("Adam", "RMSProp") else 0.01
    return starters
