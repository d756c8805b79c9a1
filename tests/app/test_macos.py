"""macOS's keys, file-open events and .app, as far as another system can try them."""

import runpy
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from PIL import Image
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QTreeWidgetItemIterator

from netbrew_app.help.manual import Manual
from netbrew_app.help.shortcuts import ShortcutsDialog
from netbrew_app.widgets import keys
from tests.app.editor.panel_helpers import shown
from tests.engine.prototxt.helpers import NET

ROOT = Path(__file__).parents[2]
SYSTEM_KEYS = {
    "Ctrl+Space", "Ctrl+M", "Ctrl+H", "Ctrl+Alt+H", "Ctrl+`", "Ctrl+Tab", "F11", "Meta+Space",
    "Ctrl+Shift+3", "Ctrl+Shift+4", "Ctrl+Shift+5", "Ctrl+Shift+Q", "Ctrl+Alt+D", "Ctrl+Alt+Esc",
}  # fmt: skip
OPEN_FROM_THE_FINDER = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication, QMainWindow
from netbrew_app.cli import main

def run(application, run_event_loop=QApplication.exec):
    (window,) = (each for each in application.topLevelWidgets() if isinstance(each, QMainWindow))
    application.sendEvent(application, QFileOpenEvent(sys.argv[1]))
    timer = QTimer(interval=10, timeout=lambda: window.workspace.net.path and window.close())
    timer.start()
    run_event_loop()
    print(window.workspace.net.path)

QApplication.exec = run
main([])
"""


@pytest.fixture
def mac_window(monkeypatch, make_window):
    monkeypatch.setattr(keys, "IS_MAC", True)
    return make_window()


def test_no_shortcut_is_the_systems_or_is_used_twice(mac_window):
    actions = mac_window.findChildren(QAction)
    used = [key.toString() for action in actions for key in action.shortcuts()]
    assert not SYSTEM_KEYS & set(used)
    assert [used.count(key) for key in ("Meta+M", "Meta+`", "Alt+F10")] == [1, 1, 1]


def test_option_escape_suggests_fields(mac_window, qtbot):
    editor = shown(mac_window, "prototxt").net
    qtbot.keySequence(editor, QKeySequence("Alt+Esc"))
    assert editor.completion.isVisible() and "Option+Esc" in editor.placeholderText()


def test_help_names_a_macs_keys(mac_window):
    assert (
        keys.localised("Ctrl+Shift+E, Ctrl+M, Ctrl+Move, `` Ctrl+` ``, F11 or Ctrl-C; hold Ctrl")
        == "Cmd+Shift+E, Control+M, Cmd+Move, `` Control+` ``, Option+F10 or Ctrl-C; hold Cmd"
    )
    manual, dialog = Manual(mac_window), ShortcutsDialog(mac_window)
    manual.show_page("editor")
    assert "Cmd+D" in manual.browser.toPlainText() and "Ctrl" not in manual.browser.toPlainText()
    listed = {row.value().text(1) for row in QTreeWidgetItemIterator(dialog.tree)}
    assert {"Option+Esc", "Cmd+/"} <= listed
    assert "Cmd+T" in mac_window.phase_switch.toolTip()


@pytest.mark.slow
def test_a_file_opened_from_the_finder_reaches_the_window(tmp_path):
    (net := tmp_path / "net.prototxt").write_text(NET)
    command = [sys.executable, "-c", OPEN_FROM_THE_FINDER, net]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stdout.strip() == str(net), done.stderr


@pytest.mark.slow
def test_the_recipe_asks_for_an_app_with_an_icon_and_its_file_types(tmp_path, monkeypatch):
    import PyInstaller.utils.hooks as hooks

    for name in ("collect_data_files", "collect_submodules", "copy_metadata"):
        monkeypatch.setattr(hooks, name, lambda *_, **__: [])
    steps = {name: mock.Mock() for name in ("Analysis", "PYZ", "EXE", "COLLECT", "BUNDLE")}
    places = {"SPECPATH": ROOT / "packaging", "DISTPATH": tmp_path, "workpath": tmp_path}
    with mock.patch.object(sys, "platform", "darwin"):
        runpy.run_path(str(ROOT / "packaging" / "netbrew.spec"), steps | places)
    app = steps["BUNDLE"].call_args.kwargs
    assert app["name"] == "Netbrew.app" and not steps["EXE"].call_args.kwargs["console"]
    with Image.open(app["icon"]) as icon:
        assert icon.size == (1024, 1024) and icon.getbbox()
    kinds = app["info_plist"]["CFBundleDocumentTypes"]
    assert ["prototxt"] in [kind["CFBundleTypeExtensions"] for kind in kinds]
