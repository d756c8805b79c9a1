import re
import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import QPoint, Qt, QTimer, QUrl
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QMenu

from netbrew import NetbrewError
from netbrew_app.help.manual import PAGES, Manual, manual_folder
from netbrew_app.help.shortcuts import ShortcutsDialog
from netbrew_app.shell.faults import FaultReporter, log_file


@pytest.fixture
def reporter(window, monkeypatch):
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)  # put back afterwards
    return FaultReporter(window, window.project.autosave)


@pytest.mark.parametrize("on_thread", [False, True])
def test_a_fault_is_shown_and_logged_and_loses_no_work(
    window, reporter, qtbot, netbrew_home, on_thread
):
    def fail():
        raise KeyError("<b>oops</b>")

    reporter.take_over()
    with window.workspace.edit("Type"):
        window.workspace.net.text += "# unsaved"
    threading.Thread(target=fail).start() if on_thread else QTimer.singleShot(0, fail)
    qtbot.waitUntil(lambda: reporter.dialog is not None)
    reporter.dialog.copy_button.click()
    assert "KeyError: '<b>oops</b>'" in QApplication.clipboard().text()
    assert "KeyError" in log_file().read_text()
    assert "# unsaved" in next((netbrew_home / "recovery").glob("*.json")).read_text()


def test_a_deliberate_refusal_is_no_fault(window, reporter, qtbot):
    reporter.take_over()
    sys.excepthook(NetbrewError, NetbrewError("Do it otherwise."), None)
    qtbot.waitUntil(lambda: window.banner.message == "Do it otherwise.")
    assert reporter.dialog is None


def test_shortcuts_are_listed_and_searchable(window, qtbot):
    qtbot.keyClick(window, Qt.Key_F1, Qt.ShiftModifier)
    dialog = window.findChild(ShortcutsDialog)
    qtbot.keyClicks(dialog.search, "save as")
    rows = dialog.tree.findItems("Save", Qt.MatchStartsWith | Qt.MatchRecursive)
    assert [row.text(1) for row in rows if not row.isHidden()] == ["Ctrl+Shift+S"]


def test_no_two_actions_share_a_shortcut(window):
    keys = [key.toString() for action in window.findChildren(QAction) for key in action.shortcuts()]
    assert sorted(key for key in set(keys) if keys.count(key) > 1) == []


def test_the_manual_shows_every_page(window, qtbot):
    assert {path.stem for path in manual_folder().glob("*.md")} == set(PAGES)
    qtbot.keyClick(window, Qt.Key_F1)
    manual = window.findChild(Manual)
    for row, page in enumerate(PAGES):
        manual.contents.setCurrentRow(row)
        heading = (manual_folder() / f"{page}.md").read_text("utf-8").partition("\n")[0]
        assert manual.browser.toPlainText().startswith(heading.removeprefix("# "))


FAULTY_OVERRIDES = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QWidget
from netbrew_app import launch
from netbrew_app.shell.panels import LazyPanel
from netbrew_app.shell.faults import log_file

def resizeEvent(self, event):
    raise KeyError("resizing")

def add_a_late_class(show):
    def show_with_it(window):
        members = {"__module__": "netbrew_app.late", "resizeEvent": resizeEvent}
        window.add_status(type("Late", (QWidget,), members)())
        QTimer.singleShot(0, lambda: QApplication.exit(0))
        show(window)
    return show_with_it

from netbrew_app.assemble import Workbench
LazyPanel.showEvent = lambda self, event: 1 / 0
Workbench.show = add_a_late_class(Workbench.show)
launch.launch()
print(log_file().read_text(), flush=True)
import os; os._exit(0)
"""


def test_a_fault_in_an_override_of_qts_is_logged_and_does_not_crash():
    done = subprocess.run([sys.executable, "-c", FAULTY_OVERRIDES], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert "ZeroDivisionError" in done.stdout and "KeyError: 'resizing'" in done.stdout


@pytest.fixture
def manual(window, qtbot):
    qtbot.keyClick(window, Qt.Key_F1)
    return window.findChild(Manual)


def test_pictures_follow_the_width_of_the_page(manual, qtbot):
    view = manual.browser
    for width in (700, 1000):
        manual.resize(width, 600)
        qtbot.waitUntil(lambda: 0 < view.viewport().width() - _widest_picture(view) < 60)


def _widest_picture(view):
    return max(map(float, re.findall(r'<img [^>]*width="([\d.]+)"', view.toHtml())))


def test_a_link_goes_to_its_section(manual):
    view = manual.browser
    view.anchorClicked.emit(QUrl("runs.md#the-run-folder"))
    assert manual.contents.currentItem().text() == "Runs"
    assert view.cursorForPosition(QPoint(40, 12)).block().text() == "The run folder"
    view.anchorClicked.emit(QUrl("../tests/conformance/README.md"))
    assert manual.contents.currentItem().text() == "Runs"


def test_searching_the_manual_keeps_the_pages_that_have_the_words(manual, qtbot):
    qtbot.keyClicks(manual.search, "CEIL_MODE")
    kept = [page for row, page in enumerate(PAGES) if not manual.contents.isRowHidden(row)]
    assert "text-and-forms" in kept and "tutorial" not in kept
    assert manual.browser.textCursor().selectedText() == "ceil_mode"


def test_the_panels_own_keys_are_listed(window, qtbot):
    dialog = ShortcutsDialog(window)
    qtbot.keyClicks(dialog.search, "in the prototxt")
    rows = dialog.tree.findItems("", Qt.MatchContains | Qt.MatchRecursive)
    keys = [row.text(1) for row in rows if not row.isHidden()]
    assert "Ctrl+Space" in keys and "Ctrl+S" not in keys


def test_no_two_entries_of_a_menu_share_a_letter(window):
    for menu in (window.menuBar(), *window.findChildren(QMenu)):
        texts = " ".join(action.text() for action in menu.actions())
        letters = re.findall(r"&(\w)", texts.lower())
        assert len(letters) == len(set(letters)), texts
