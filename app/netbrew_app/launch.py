"""Opens the window."""

import gc
import signal
import sys
from importlib import resources
from pathlib import Path

from netbrew import __version__
from netbrew_app.system_check import require_desktop


def launch(file: Path | None = None) -> int:
    require_desktop()  # before Qt is imported, which fails without its libraries
    gc.disable()  # starting up makes many objects and little garbage

    from PySide6.QtCore import QTimer
    from PySide6.QtGui import QIcon
    from PySide6.QtWidgets import QApplication

    from netbrew_app.assemble import Workbench
    from netbrew_app.shell.faults import FaultReporter
    from netbrew_app.shell.overrides import guard_overrides

    application = QApplication(sys.argv[:1])
    application.setApplicationName("Netbrew")
    application.setApplicationVersion(__version__)
    application.setDesktopFileName("netbrew")
    application.setWindowIcon(QIcon(str(resources.files("netbrew_resources") / "netbrew.svg")))

    guard_overrides()
    window = Workbench()
    FaultReporter(window, window.project.autosave).take_over()
    signal.signal(signal.SIGINT, lambda *_: window.close())
    if file is None:
        window.project.new("lenet")
    else:
        window.project.open(file)
    window.show()
    gc.freeze()  # or each full collection walks all of Qt's bindings, and typing stutters
    gc.enable()
    QTimer.singleShot(100, window, window.warming.task.start)
    window.project.offer_recovery()
    return application.exec()
