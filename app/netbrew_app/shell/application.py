"""The process's one QApplication."""

import sys
from importlib import resources
from pathlib import Path

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from netbrew import __version__


class Application(QApplication):
    # macOS sends an event for a file that is opened from the Finder, and passes no argument.
    files_opened = Signal(list)

    def __init__(self) -> None:
        super().__init__(sys.argv[:1])
        self.setApplicationName("Netbrew")
        self.setApplicationVersion(__version__)
        self.setDesktopFileName("netbrew")
        self.setWindowIcon(QIcon(str(resources.files("netbrew_resources") / "netbrew.svg")))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self.files_opened.emit([Path(event.file())])
            return True
        return super().event(event)
