"""Puts the inspector, the debugger and the structure and health panels into the window."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QToolButton

from netbrew.data.origins import origin_of
from netbrew.errors import NetbrewError
from netbrew.inspection.capture import Side
from netbrew.inspection.indices import Array
from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.overrides import Overrides, typeable_arrays, with_typed
from netbrew.inspection.value_ref import DATA, DIFF
from netbrew.layers.data.base import DataLayer
from netbrew.training.events import Ended, Outcome
from netbrew_app.editor.canvas.controller import CanvasController
from netbrew_app.inspector.debugger import Debugger, DebuggerBar
from netbrew_app.inspector.export import ask_and_save
from netbrew_app.inspector.graph_marks import GraphMarks
from netbrew_app.inspector.health_monitor import HealthMonitor
from netbrew_app.inspector.health_panel import HealthPanel
from netbrew_app.inspector.input_dialog import InputDialog
from netbrew_app.inspector.naming import layer_indexes, running_keys
from netbrew_app.inspector.panel import InspectorPanel
from netbrew_app.inspector.session import Session
from netbrew_app.inspector.structure_panel import StructurePanel
from netbrew_app.inspector.subjects import Pick, Subject
from netbrew_app.shell.window import MainWindow, Mode
from netbrew_app.training.controller import TrainingController


class Inspector(QObject):
    def __init__(
        self, window: MainWindow, canvas: CanvasController, training: TrainingController
    ) -> None:
        super().__init__(window)
        self._window, self._workspace = window, window.workspace
        self.session = Session(window.workspace, training, self)
        self.health = HealthMonitor(training, self)
        self.debugger = Debugger(window, self.session)
        self.marks = GraphMarks(canvas, self.session, self.debugger, self.health)
        self._followed: tuple[LayerKey | None, Subject | None] = None, None
        self._add_actions()
        window.add_panel("inspector", "Inspector", lambda: self.panel)
        window.add_panel("structure", "Structure", partial(StructurePanel, self.session))
        window.add_panel("health", "Health", partial(HealthPanel, self.health, self._workspace))
        window.panels_changed.connect(self._follow_panels)
        self._workspace.selection_changed.connect(self._follow_selection)
        self._workspace.analysed.connect(self._follow_selection)
        self._workspace.loaded.connect(self.health.clear)
        self.session.changed.connect(self._enable_actions)
        self.debugger.moved.connect(self._follow_debugger)
        training.ended.connect(self._show_culprit)
        self.health.changed.connect(self._count_diagnoses)
        self._enable_actions()
        self._follow_panels()

    @cached_property
    def panel(self) -> InspectorPanel:
        panel = InspectorPanel(self.session, DebuggerBar(self.debugger))
        menu = QMenu(panel)
        menu.addActions(list(self.actions.values()))
        panel.header.own_input.clicked.connect(self._ask_for_input)
        panel.answering.arrived.connect(self._select_linked)
        panel.header.more.setMenu(menu)
        panel.header.more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        return panel

    def show_input(
        self, inputs: Mapping[str, Array], title: str, class_names: Sequence[str] | None = None
    ) -> None:
        """Sends one sample through the TEST net with the current model's weights, and shows it.

        `inputs` gives an array with no batch axis for each input blob that is known.
        """
        batch = {name: np.array(values, np.float32)[None] for name, values in inputs.items()}
        self.panel.dismiss()
        self.session.give(Overrides(batch, title, class_names or ()))
        self._window.show_panel("inspector")

    def show_sample(self, layer: DataLayer, index: int) -> None:
        """`show_input` for one of a data layer's samples."""
        try:
            inputs = dict(zip(layer.layer_param.top, layer.sample(index), strict=False))
            self.show_input(inputs, origin_of(layer.source, index), layer.class_names)
        except NetbrewError as error:
            self._window.notify(error)

    def _add_actions(self) -> None:
        add = partial(self._window.add_action, "Inspect", section="view")
        self.actions = {
            "pin sample": add("Pin This &Sample", self._pin_sample, checkable=True, shortcut="F4"),
            "pin view": add("Pin This &View Beside the Next", self._pin_view, shortcut="Shift+F4"),
            "type": add("&Type Inputs, Weights or a Diff…", self.type_input, shortcut="Ctrl+K"),
            "batch": add("Show the &Whole Batch", self._restyle, checkable=True),
            "plain": add("Show Images as Plain &Arrays", self._restyle, checkable=True),
            "needs": add("Mark Layers That Need Bac&kward", self._mark_needs, checkable=True),
            "edited": add("Show the &Edited Net, Untrained", self._prefer_edited, checkable=True),
            "save": add(
                "Save W&hat Is Shown…", lambda: ask_and_save(self._window, self.panel.view)
            ),
        }

    def _enable_actions(self) -> None:
        session, actions = self.session, self.actions
        capture = session.capture if self._window.is_panel_visible("inspector") else None
        for name in ("pin sample", "type"):
            actions[name].setEnabled(capture is not None and bool(capture.record.inputs))
        for name in ("pin view", "batch", "plain", "save"):
            actions[name].setEnabled(capture is not None and capture.layer is not None)
        actions["pin sample"].setChecked(session.given is not None)
        actions["edited"].setChecked(session.shows_edited)
        actions["edited"].setEnabled(session.training.model is not None)

    def _pin_sample(self) -> None:
        self.panel.toggle_sample_pin()

    def _pin_view(self) -> None:
        self._window.set_mode(Mode.INSPECT)
        self.panel.pin_view()

    def _prefer_edited(self) -> None:
        self.panel.dismiss()
        self.session.prefer_edited(self.actions["edited"].isChecked())

    def _mark_needs(self) -> None:
        self.marks.show_backward_needs(self.actions["needs"].isChecked())

    def _restyle(self) -> None:
        for view in (self.panel.view, self.panel.pinned_view):
            view.whole_batch = self.actions["batch"].isChecked()
            view.plain = self.actions["plain"].isChecked()
            view.redraw()

    def type_input(self) -> None:
        """Opens at the weights or the diff, if that is what is on screen."""
        view = self.panel.view
        if view.subject.kind == "param":
            self._type_values("param", view.subject.number)
        else:
            self._type_values("top" if view.part == DIFF else "bottom", 0)

    def _type_values(self, side: Side, number: int) -> None:
        capture = self.session.capture
        if capture is None:
            return
        arrays = typeable_arrays(capture, self.panel.sample)
        places = [(array.side, array.number) for array in arrays]
        first = places.index((side, number)) if (side, number) in places else 0
        dialog = InputDialog(arrays, first, self._window)
        dialog.accepted.connect(lambda: self._push(with_typed(capture, arrays, self.session.given)))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _ask_for_input(self) -> None:
        if self.session.shows_edited:
            self._type_values("bottom", 0)
        else:  # which knows how to prepare an image, and sends it back here
            self._window.show_panel("predict", focus=True)

    def _push(self, typed: Overrides) -> None:
        self.panel.dismiss()
        self.session.give(typed)

    def _follow_panels(self) -> None:
        watching = any(map(self._window.is_panel_visible, ("inspector", "structure")))
        self.session.set_watching(watching)
        self._follow_selection()
        self._enable_actions()

    def _follow_selection(self) -> None:
        if not self._window.is_panel_visible("inspector"):
            return
        selection = self._workspace.selection
        keys = running_keys(self._workspace)
        chosen = selection.layers or selection.blob
        key = keys.get(selection.layer) if chosen else self._first_of_interest()
        subject = None if selection.blob is None else Subject("top", selection.blob.top)
        if (key, subject) != self._followed:
            self._followed = key, subject
            self.panel.dismiss()
            self.panel.view.prefer(subject)
        self.session.set_request(replace(self.session.request, layer=key))
        self.panel.redraw()

    def _first_of_interest(self) -> LayerKey | None:
        """With nothing selected: the layer shown last, or else the first that computes."""
        keys = running_keys(self._workspace)
        if self.session.request.layer in keys.values():
            return self.session.request.layer
        reports = self._workspace.analysis.layers
        first = next((report for report in reports if report.param.bottom), None)
        return None if first is None else keys[first.definition.index]

    def _follow_debugger(self) -> None:
        layer = self.debugger.layer
        index = None if layer is None else layer_indexes(self._workspace).get(layer)
        if index is not None:
            self.panel.dismiss()
            self.panel.view.part = DIFF if self.debugger.backward else DATA
            self._workspace.select([index])
            self.panel.view.prefer(Subject("made diff") if self.debugger.backward else None)
            self.panel.redraw()

    def _select_linked(self, pick: Pick) -> None:
        """Moves the graph's selection to where a link has led, and leaves the answer open."""
        key = pick.layer.info.key
        index = layer_indexes(self._workspace).get(key)
        self._followed = key, None
        self._workspace.select([] if index is None else [index])

    def _show_culprit(self, ended: Ended) -> None:
        blamed = ended.problems[0].layer if ended.outcome is Outcome.DIVERGED else None
        if self.session.training.is_elsewhere:
            return
        index = None if blamed is None else layer_indexes(self._workspace).get(LayerKey(blamed))
        if index is not None:
            self.panel.view.part = DATA
            self._workspace.select([index])

    def _count_diagnoses(self) -> None:
        count = len(self.health.diagnoses)
        self._window.panels.set_title("health", f"Health ({count})" if count else "Health")
