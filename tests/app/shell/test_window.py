import threading

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QAction, QTextDocumentFragment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QVBoxLayout, QWidget

from netbrew import NetbrewError
from netbrew.util import home
from netbrew_app.shell.window import MainWindow, Mode
from netbrew_app.widgets import settings
from netbrew_app.widgets.background import TaskProgress
from netbrew_app.widgets.labels import plain_tooltip
from netbrew_app.widgets.theme import theme
from tests.app.dropping import drop

KEYS = ("graph", "palette", "properties", "inspector", "curves", "prototxt")


@pytest.fixture
def make_shell(qtbot):
    def make():
        shell = MainWindow()
        shell.built = []
        for key in KEYS:
            shell.add_panel(key, key, lambda key=key: shell.built.append(key) or QLineEdit())
        qtbot.addWidget(shell)
        shell.showNormal()
        shell.resize(1366, 768)
        qtbot.waitExposed(shell)
        return shell

    return make


def shown(shell):
    return set(filter(shell.is_panel_visible, KEYS))


def test_panels_are_built_when_first_shown(make_shell):
    shell = make_shell()
    assert set(shell.built) == shown(shell) == {"graph", "palette", "properties", "prototxt"}
    shell.set_mode(Mode.TRAIN)
    assert shown(shell) == {"graph", "inspector", "curves"}
    assert sorted(shell.built) == sorted(KEYS)
    shell.set_mode(Mode.INSPECT)
    shell.show_panel("curves")
    assert shown(shell) == {"graph", "inspector", "curves"}


def test_the_arrangement_is_remembered_and_can_be_reset(make_shell):
    first = make_shell()
    first.panels.move_panel("prototxt", "right")
    first.panels.toggle_dock("left")
    first.close()
    second = make_shell()
    assert shown(second) == {"graph", "prototxt", "curves"}
    second.panels.reset()
    assert shown(second) == {"graph", "palette", "properties", "prototxt"}


def test_damaged_settings_are_ignored_and_newer_ones_left_alone(make_shell, qtbot):
    settings.put("window/design", {"left": "wide", "right": [7, "x"], "bottom": [0.3, "gone"]})
    settings.put("window/geometry", 12)
    assert {"graph", "palette", "properties"} <= shown(make_shell())
    file = home.settings_folder() / "netbrew.ini"
    file.write_text("[General]\nversion=99\nfuture=1\n")
    shell = make_shell()
    qtbot.waitUntil(lambda: "newer" in shell.banner.message)
    shell.close()
    assert file.read_text() == "[General]\nversion=99\nfuture=1\n"


def test_icons_follow_the_theme(make_shell):
    shell, icon = make_shell(), theme.icon("square")
    for is_dark in (True, False):
        shell.dark_action.trigger()
        assert theme.is_dark == settings.get("theme/dark", not is_dark) == is_dark
        assert icon.pixmap(32).toImage().pixelColor(16, 16) == theme.color("text")


def test_a_task_gives_its_result_or_its_refusal_and_can_be_cancelled(make_shell, qtbot):
    shell, results = make_shell(), []

    def refuse(task):
        raise NetbrewError("No <b>luck")

    def endless(task):
        while True:
            task.report(1, 2)
            threading.Event().wait(0.005)

    for work in (lambda task: 42, refuse):
        qtbot.waitSignal(shell.run_task("Work", work, results.append).ended).wait()
    assert (results, shell.banner.message) == ([42], "No <b>luck")
    task = shell.run_task("Endless", endless, results.append)
    with qtbot.waitSignal(task.cancelled):
        shell.findChildren(TaskProgress)[-1].cancel_button.click()
    shell.run_task("Endless", endless, results.append)
    assert shell.close() and results == [42]


def test_offers_wait_their_turn_and_a_complaint_goes_with_the_next_edit(make_shell):
    shell, taken = make_shell(), []
    shell.notify("First", offers={"Yes": lambda: taken.append(1)})
    shell.notify("Second", offers={"Yes": lambda: taken.append(2)})
    shell.notify(NetbrewError("Wrong"))
    graph = shell.panels.panels["graph"]
    corner = graph.mapFromGlobal(shell.banner.mapToGlobal(shell.banner.rect().topLeft()))
    assert shell.banner.message == "Wrong" and graph.rect().contains(corner)
    with shell.workspace.edit("Type"):
        shell.workspace.net.text = "# better"
    for _ in range(2):
        shell.banner.buttons["Yes"].click()
    assert taken == [2, 1] and not shell.banner.isVisible()


def test_the_keyboard_gets_into_each_dock_and_is_never_left_on_a_hidden_panel(make_shell, qtbot):
    shell = make_shell()
    shell.activateWindow()
    qtbot.waitUntil(shell.isActiveWindow)
    shell.show_panel("graph", focus=True)
    for key in ("properties", "prototxt", "palette"):
        for keys in ("Ctrl+`", "Tab"):
            QTest.keySequence(shell.windowHandle(), keys)
        assert shell.panel(key).hasFocus()
    shell.set_mode(Mode.TRAIN)
    assert shell.panel("graph").hasFocus()


def test_a_panel_scrolls_only_while_its_content_is_too_large(make_shell, qtbot):
    shell, content, child = make_shell(), QWidget(), QWidget()
    QVBoxLayout(content).addWidget(child)
    shell.add_panel("solver", "Solver", content)
    shell.show_panel("solver")
    bar = shell.panels.panels["solver"].horizontalScrollBar()
    for width in (900, 50):
        child.setMinimumWidth(width)
        qtbot.waitUntil(lambda width=width: bar.isVisible() == (width == 900))


def test_the_inspector_keeps_its_width_on_a_small_screen(make_shell):
    shell = make_shell()
    shell.resize(960, 540)
    QApplication.processEvents()
    shell.set_mode(Mode.TRAIN)
    assert shell.panels.docks["right"].width() >= 420


def test_a_guard_keeps_the_window_open(make_shell):
    shell, answers = make_shell(), [True, True, False]
    shell.add_close_guard(answers.pop)
    assert not shell.close() and shell.close()


def test_users_text_stays_text_in_a_tooltip():
    text = '<img src="x"> & <b>y'
    assert QTextDocumentFragment.fromHtml(plain_tooltip(text)).toPlainText() == text


def test_a_file_dropped_on_the_canvas_is_opened(window, tmp_path, qtbot):
    path = tmp_path / "dropped.prototxt"
    path.write_text('layer { name: "only" type: "ReLU" }')
    drop(window.windowHandle(), path, window.canvas.canvas.mapTo(window, QPointF(60, 60)))
    qtbot.waitUntil(lambda: window.workspace.net.path == path)


def test_no_two_menu_items_share_a_shortcut(window):
    actions = [a for a in window.findChildren(QAction) if a.parent() is window]
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert len(keys) > 30 and {key for key in keys if keys.count(key) > 1} == set()


def test_every_arrangement_fits_a_small_screen(window):
    for mode in Mode:
        window.set_mode(mode)
        assert window.minimumSizeHint().width() <= 683  # half of 1366, as at 200% scale
        assert window.minimumSizeHint().height() <= 384
