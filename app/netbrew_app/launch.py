"""Opens the window."""

import gc
import signal
from pathlib import Path

from netbrew.util.files import add_project_folder
from netbrew_app.system_check import require_desktop


def launch(file: Path | None = None) -> int:
    require_desktop()  # before Qt is imported, which fails without its libraries
    gc.disable()  # starting up makes many objects and little garbage

    from PySide6.QtCore import QTimer

    from netbrew_app.assemble import Workbench
    from netbrew_app.shell.application import Application
    from netbrew_app.shell.faults import FaultReporter
    from netbrew_app.shell.overrides import guard_overrides

    application = Application()
    guard_overrides()
    add_project_folder(None)  # where the window was started from means nothing to its user
    window = Workbench()
    FaultReporter(window, window.project.autosave).take_over()
    application.files_opened.connect(window.open_dropped)
    if file is None:
        window.project.restore_last()
    else:
        window.project.open(file)
    window.show()
    collect_rarely()
    QTimer.singleShot(100, window, window.warming.task.start)
    window.project.offer_recovery()
    # Through the event loop, so that the window is not closed from the middle of one of its slots.
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window, window.close))
    return application.exec()


def collect_rarely() -> None:
    """Collections make typing stutter: each edit makes objects for every layer of the net."""
    gc.freeze()  # Qt's bindings, which never become garbage
    gc.set_threshold(50_000)
    gc.enable()
