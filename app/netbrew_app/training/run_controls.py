"""Train, Pause, Step and Stop, and the other commands for the run in progress."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QInputDialog

from netbrew.errors import NetbrewError
from netbrew.training import commands, events
from netbrew.training.commands import Stride
from netbrew.training.events import Event
from netbrew.util.wording import parse_number
from netbrew_app.shell.window import MainWindow, Mode
from netbrew_app.training.controller import State, TrainingController
from netbrew_app.training.mid_run_edits import MidRunEdits


class RunControls(QObject):
    def __init__(self, window: MainWindow, training: TrainingController) -> None:
        super().__init__(window)
        self._window, self._training = window, training
        self._rate = 0.0
        tool = partial(window.add_action, "Train", toolbar=True, section="controls")
        self.train = tool("&Train", training.train, shortcut="F5", icon="play")
        self.pause = tool("&Pause", training.pause, shortcut="F6", icon="pause")
        self.step = tool(
            "Step",
            partial(training.advance, Stride.ITERATION),
            shortcut="F7",
            icon="skip-next",
            tip="Do one iteration and pause",
        )
        self.stop = tool(
            "&Stop", training.stop, shortcut="Shift+F5", icon="stop", tip="Stop, with a snapshot"
        )
        live = partial(window.add_action, "Train", section="live")
        self.rate = live("Change the Learning &Rate…", self._ask_rate, shortcut="Ctrl+R")
        self.snapshot = live("Take a S&napshot", partial(training.send, commands.Snapshot()))
        training.state_changed.connect(self._enable)
        training.requested.connect(self._make_room)
        training.events.connect(self._follow)
        self._enable(State.IDLE)
        MidRunEdits(window, training)

    def _enable(self, state: State) -> None:
        is_others = self._training.active and self._training.is_elsewhere
        self.train.setEnabled(is_others or state in (State.IDLE, State.PAUSED))
        self.train.setText("&Continue" if state is State.PAUSED and not is_others else "&Train")
        self.pause.setEnabled(state in (State.STARTING, State.RUNNING))
        self.step.setEnabled(state is not State.STOPPING and not is_others)
        self.stop.setEnabled(state not in (State.IDLE, State.STOPPING))
        for action in (self.rate, self.snapshot):
            action.setEnabled(state in (State.RUNNING, State.PAUSED) and not is_others)

    def _make_room(self) -> None:
        window = self._window
        if window.mode is Mode.DESIGN:
            window.set_mode(Mode.TRAIN)
        if window.mode is Mode.TRAIN and not any(
            map(window.is_panel_visible, ("runs", "log", "health"))
        ):
            window.show_panel("curves")

    def _follow(self, batch: list[Event]) -> None:
        for event in batch:
            if isinstance(event, events.Iterated | events.RateChanged):
                self._rate = event.rate
            elif isinstance(event, events.WeightsLoaded):
                self._window.notify(f"{event.path.name}: {event.report}")
            elif isinstance(event, events.Noted):
                known = {each.message for each in self._window.workspace.problems}
                if event.problem.severity == "warning" and event.problem.message not in known:
                    self._window.notify(str(event.problem), "warning")

    def _ask_rate(self) -> None:
        question = "New learning rate (the rest of the schedule is scaled with it):"
        text, accepted = QInputDialog.getText(
            self._window, "Learning Rate", question, text=f"{self._rate:.4g}"
        )
        if not accepted:
            return
        try:
            rate = parse_number(text)
        except NetbrewError as error:
            self._window.notify(str(error), "warning")
            return
        if rate >= 0:
            self._training.send(commands.SetRate(rate))
        else:
            self._window.notify(f'"{text}" is not a rate. Give a number such as 0.001.', "warning")
