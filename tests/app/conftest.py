import pytest
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication, QMessageBox

from netbrew_app.assemble import Workbench
from netbrew_app.shell.overrides import guard_overrides


class Answers:
    """Presses the named button of each message box that appears, in turn, and keeps its text."""

    def __init__(self):
        self.planned, self.asked, self.unexpected = [], [], []
        self.timer = QTimer(interval=10)
        self.timer.timeout.connect(self._answer)

    def will(self, *buttons):
        self.planned += buttons
        self.timer.start()

    def _answer(self):
        box = QApplication.activeModalWidget()
        if not isinstance(box, QMessageBox):
            return
        self.asked.append(box.text())
        buttons = {button.text().replace("&", ""): button for button in box.buttons()}
        wanted = self.planned.pop(0) if self.planned else None
        if wanted in buttons:
            buttons[wanted].click()
        else:
            self.unexpected.append((box.text(), wanted, list(buttons)))
            box.close()


@pytest.fixture
def answers(qapp):
    """`answers.will("Discard")` before whatever asks; `answers.asked` has the questions."""
    answers = Answers()
    yield answers
    answers.timer.stop()
    assert not answers.unexpected and not answers.planned


@pytest.fixture
def make_window(qtbot):
    """Makes whole windows at 1366x768, and closes them without their questions."""
    guard_overrides()  # as `launch` does
    windows = []

    def make():
        window = Workbench()
        windows.append(window)
        window.showNormal()
        window.resize(1366, 768)
        qtbot.waitExposed(window)
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        return window

    yield make
    for window in windows:
        window._close_guards.clear()
        window.close()
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def window(make_window):
    """The window as it opens, with the LeNet template."""
    window = make_window()
    window.project.new("lenet")
    return window
