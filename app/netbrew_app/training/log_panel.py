"""The log of the window's runs, in Caffe's words."""

from __future__ import annotations

import logging
from collections import deque
from datetime import datetime

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QShowEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from netbrew.training import events
from netbrew.training.events import Event
from netbrew.training.log import CaffeLog
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets.theme import theme

_MOST_LINES = 5000


class _Inbox(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: deque[str] = deque(maxlen=_MOST_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


class RunLog(QObject):
    """Keeps the latest lines, whether or not their panel has been made."""

    grew = Signal()

    def __init__(self, window: MainWindow, training: TrainingController) -> None:
        super().__init__(window)
        self.lines: deque[tuple[str, str]] = deque(maxlen=_MOST_LINES)  # colour role and text
        self.count = 0
        self._training = training
        self._caffe: tuple[object, CaffeLog] | None = None
        self._debug_info, self._inbox = logging.getLogger("netbrew.debug_info"), _Inbox()
        self._debug_info.setLevel(logging.INFO)
        self._debug_info.addHandler(self._inbox)
        training.events.connect(self._add)
        window.closing.connect(self._close)

    def _add(self, batch: list[Event]) -> None:
        worker, messages = self._training.worker, self._inbox.messages
        assert worker is not None
        if self._caffe is None or self._caffe[0] is not worker.job:
            self._caffe = worker.job, CaffeLog(worker.job.plan.solver.param)
        lines = [("muted", messages.popleft()) for _ in range(len(messages))]
        for event in batch:
            if isinstance(event, events.Started) and self._training.folder is not None:
                lines.append(("accent", f"Recording the run in {self._training.folder.path}"))
            elif isinstance(event, events.Noted):
                lines.append((event.problem.severity, f"{event.problem.severity}: {event.problem}"))
            elif isinstance(event, events.Ended):
                lines += [("error", f"error: {problem}") for problem in event.problems]
            lines += [("text", line) for line in self._caffe[1].lines(event)]
        if lines:
            self.lines.extend((role, f"{datetime.now():%H:%M:%S}  {text}") for role, text in lines)
            self.count += len(lines)
            self.grew.emit()

    def _close(self) -> None:
        self._debug_info.removeHandler(self._inbox)


class LogPanel(QPlainTextEdit):
    def __init__(self, log: RunLog) -> None:
        super().__init__(readOnly=True, maximumBlockCount=_MOST_LINES)
        self._log, self._count = log, 0
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFont(theme.monospace())
        self.setPlaceholderText("Press Train (F5), and the run's log appears here.")
        log.grew.connect(self._catch_up)
        theme.changed.connect(self._restyle)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._catch_up()

    def _restyle(self) -> None:
        self.setFont(theme.monospace())
        self.clear()
        self._count = 0
        self._catch_up()

    def _catch_up(self) -> None:
        fresh = self._log.count - self._count
        if not fresh or not self.isVisible():
            return
        self._count = self._log.count
        bar = self.verticalScrollBar()
        at_end = bar.value() == bar.maximum()
        cursor, style = QTextCursor(self.document()), QTextCharFormat()
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.beginEditBlock()
        for role, text in list(self._log.lines)[-fresh:]:
            style.setForeground(theme.color(role))
            cursor.insertText(text if cursor.atStart() else f"\n{text}", style)
        cursor.endEditBlock()
        if at_end:
            bar.setValue(bar.maximum())
