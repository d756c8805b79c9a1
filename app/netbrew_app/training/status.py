"""The run's place in the status bar: progress, speed and time left, and the current model."""

from __future__ import annotations

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from netbrew.training import events
from netbrew.training.events import Event, Outcome
from netbrew.training.pace import format_duration
from netbrew_app.training.controller import State, TrainingController
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import ElidedLabel, plain_label

_REFRESH_MS = 500


class RunStatus(QWidget):
    def __init__(self, training: TrainingController) -> None:
        super().__init__()
        self._training = training
        self._testing = False
        self._pause: events.Paused | None = None
        self._ending: tuple[str, str] = ("", "")
        self.progress, self.detail = plain_label(), ElidedLabel(role="muted")
        self.bar = QProgressBar(textVisible=False, maximum=1000)
        self.bar.setFixedSize(130, 6)
        self.model = ElidedLabel(role="note")
        self.model.setToolTip("The weights that are inspected, evaluated and exported")
        self.leave_model = icon_button(
            "close", "Go back to the run or the best weights", training.return_to_run
        )
        self.leave_model.setFixedSize(20, 20)
        # The same with the button as without, so that the window's layout does not jump.
        self.setFixedHeight(max(20, self.fontMetrics().height()))
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(10)
        for widget in (self.progress, self.bar):
            row.addWidget(widget)
        row.addWidget(self.detail, 1)
        for part in (self.model, self.leave_model):
            row.addWidget(part)
        self._timer = QTimer(self, singleShot=True, interval=_REFRESH_MS)
        self._timer.timeout.connect(self._show)
        training.events.connect(self._follow)
        training.state_changed.connect(self._show)
        training.model_changed.connect(self._show)
        self._show()

    def _follow(self, batch: list[Event]) -> None:
        self._testing = isinstance(batch[-1], events.Testing)
        for event in batch:
            if isinstance(event, events.Paused):
                self._pause = event
            elif isinstance(event, events.Ended):
                self._ending = self._describe_end(event)
        if self._training.state is State.PAUSED:
            self._show()
        elif not self._timer.isActive():
            self._timer.start()

    def _show(self) -> None:
        training, pace = self._training, self._training.pace
        place = f"iteration {pace.iteration:,} of {pace.max_iter:,}"
        main, detail = {
            State.IDLE: self._ending if training.worker else ("", ""),
            State.STARTING: ("Starting…", ""),
            State.RUNNING: (place.capitalize(), self._describe_pace()),
            State.PAUSED: (f"Paused at {place}", self._describe_pause()),
            State.STOPPING: ("Stopping…", ""),
        }[training.state]
        if training.waiting:
            detail += f", {len(training.waiting)} more queued"
        if main and training.is_elsewhere:
            main = f"{training.project_name[:30]}: {main}"
        self.progress.setText(main)
        self.detail.setText(detail)
        self.bar.setVisible(training.active)
        self.bar.setValue(1000 * pace.iteration // max(pace.max_iter, 1))
        model = training.model
        name = "none yet" if model is None else model.title
        if model is not None and model.live:
            name += ", in training" if training.active else ", as the run left it"
        self.model.setText(f"Model: {name}")
        self.leave_model.setVisible(training.current.is_picked)

    def _describe_pace(self) -> str:
        pace = self._training.pace
        if not pace.measured:
            return "testing" if self._testing else ""
        speed = pace.samples_per_second
        shown = f"{float(f'{speed:.3g}'):,.0f}" if speed >= 10 else f"{speed:.2g}"
        return f"{shown} samples/s, {format_duration(pace.seconds_left)} left"

    def _describe_pause(self) -> str:
        pause = self._pause
        if pause is None or pause.step is None:
            return ""
        done = (
            f"the {pause.step.stage.value} pass of {pause.layer}" if pause.layer else "the update"
        )
        return pause.reason or f"after {done}"

    def _describe_end(self, event: events.Ended) -> tuple[str, str]:
        folder = self._training.folder
        if folder is None:
            return "The run did not start", ""
        best = folder.record.best
        if event.outcome is Outcome.FINISHED:
            duration = format_duration(folder.record.seconds)
            main = f"Finished {event.iteration:,} iterations in {duration}"
        else:
            main = f"{event.outcome.value.capitalize()} at iteration {folder.record.iteration:,}"
        if best is None or event.outcome is Outcome.DIVERGED:
            return main, ""
        return main, f"best test {best.name} {best.value:.4g} at {best.iteration:,}"
