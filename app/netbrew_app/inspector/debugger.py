"""Stepping through a run, or through a replay of a net that is not training, and breakpoints."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QToolButton, QWidget

from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.replay import next_stop
from netbrew.solver.solver import Stage, Step
from netbrew.training.commands import Stride
from netbrew.training.events import Paused
from netbrew_app.inspector.session import Session
from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets.labels import plain_label

_STEPS = (
    (Stride.FORWARD, "Step &Forward", "F10", "arrow-down", "Run the next layer forward"),
    (Stride.BACKWARD, "Step &Backward", "Shift+F10", "arrow-up", "Run the next layer backward"),
    (Stride.UPDATE, "Step to the &Update", "F11", "update", "Run on to the update of the weights"),
)


class Debugger(QObject):
    moved = Signal()  # `layer` or `backward`
    breakpoints_changed = Signal()

    def __init__(self, window: MainWindow, session: Session) -> None:
        super().__init__(window)
        self._window, self._session, self._training = window, session, session.training
        self.layer: LayerKey | None = None  # the one that ran last
        self.backward = False
        self.breakpoints: set[str] = set()
        add = partial(window.add_action, "Inspect", section="debugger")
        self.steps = {
            stride: add(text, partial(self.step, stride), shortcut=keys, icon=icon, tip=tip)
            for stride, text, keys, icon, tip in _STEPS
        }
        add = partial(window.add_action, "Inspect", section="breakpoints")
        self.break_action = add(
            "Break&point on This Layer",
            self._toggle_breakpoint,
            shortcut="F9",
            icon="record-circle-outline",
            checkable=True,
            tip="Pause after this layer runs, forward or backward",
        )
        self.non_finite_action = add(
            "Break on the First &Non-finite Value", self._send_breakpoints, checkable=True
        )
        add("&Clear Breakpoints", self._clear_breakpoints)
        self._training.paused.connect(self._paused)
        self._training.resumed.connect(self._leave)
        self._training.ended.connect(self._leave)
        session.changed.connect(self._follow_replay)
        window.workspace.selection_changed.connect(self._enable)
        window.workspace.loaded.connect(self._clear_breakpoints)
        self._enable()

    @property
    def _steps_a_run(self) -> bool:
        """A net that could train but has not is stepped in a new run."""
        session, workspace = self._session, self._window.workspace
        if self._training.active:
            return session.shows_run
        analysis = workspace.analysis
        fed = all(not report.is_a("Input") for report in analysis.layers)
        trainable = fed and bool(analysis.under_loss) and bool(workspace.solver.text.strip())
        return trainable and session.shows_edited and session.given is None

    def step(self, stride: Stride) -> None:
        session = self._session
        self._window.show_panel("inspector")
        if self._steps_a_run:
            session.give(None)
            self._training.advance(stride)
        elif session.capture is not None and stride is Stride.UPDATE:
            session.replay_up_to(None)
            self._leave()
        elif session.capture is not None and not session.is_outdated:
            stage = Stage.FORWARD if stride is Stride.FORWARD else Stage.BACKWARD
            stop = next_stop(session.capture.wiring, session.progress, stage)
            if stop is not None and stop.index is not None:
                key = session.capture.wiring[stop.index].key
                session.replay_up_to(stop)
                self._stand_at(key, stop)

    def _paused(self, pause: Paused) -> None:
        wiring = self._session.watcher.wiring
        index = None if pause.step is None else pause.step.index
        self._stand_at(None if index is None else wiring[index].key, pause.step)

    def _stand_at(self, layer: LayerKey | None, step: Step | None) -> None:
        self.layer = layer
        self.backward = step is not None and step.stage is Stage.BACKWARD
        self.moved.emit()

    def _leave(self) -> None:
        if self.layer is not None:
            self._stand_at(None, None)

    def _follow_replay(self) -> None:
        if not self._training.is_active_here and self._session.progress is None:
            self._leave()
        self._enable()

    # Breakpoints

    @property
    def _selected(self) -> str | None:
        workspace = self._window.workspace
        index = workspace.selection.layer
        layer = None if index is None else workspace.layer(index)
        return None if layer is None else layer.param.name

    def _toggle_breakpoint(self) -> None:
        if self._selected is not None:
            self.breakpoints ^= {self._selected}
            self._send_breakpoints()

    def _clear_breakpoints(self) -> None:
        self.breakpoints.clear()
        self.non_finite_action.setChecked(False)
        self._send_breakpoints()

    def _send_breakpoints(self) -> None:
        non_finite = self.non_finite_action.isChecked()
        self._training.set_breakpoints(frozenset(self.breakpoints), non_finite)
        self._enable()
        self.breakpoints_changed.emit()

    def _enable(self) -> None:
        self.break_action.setEnabled(self._selected is not None)
        self.break_action.setChecked(self._selected in self.breakpoints)


class DebuggerBar(QWidget):
    def __init__(self, debugger: Debugger) -> None:
        super().__init__()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(plain_label("Step", "muted"))
        actions = [*debugger.steps.values(), debugger.break_action]
        for action, text in zip(
            actions, ("Forward", "Backward", "Update", "Breakpoint"), strict=True
        ):
            action.setIconText(text)
            button = QToolButton()
            button.setDefaultAction(action)
            button.setIconSize(QSize(16, 16))
            # Each has its key; with the focus, a stray space would pause a run.
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            if action is not debugger.break_action:
                button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            layout.addWidget(button)
        layout.insertStretch(layout.count() - 1)
