"""Works the window's menus and its banner, by what they say."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QPushButton


def choose(window, text):
    (action,) = [
        each for each in window.findChildren(QAction) if each.text().replace("&", "") == text
    ]
    assert action.isEnabled()
    action.trigger()


def accept_offer(window, words):
    buttons = window.banner.findChildren(QPushButton)
    (button,) = [each for each in buttons if words in each.text() and each.isVisibleTo(window)]
    button.click()


def trained(qtbot, window, start=None):
    """Gives the run's end, once the current model has followed it."""
    with qtbot.waitSignal(window.training.ended, timeout=120_000) as ended:
        (start or window.training.train)()
    return ended.args[0]


def quick_project(window, template, iterations=20, **settings):
    window.project.new(template)
    with window.workspace.edit("Shorten"):
        for name, value in {"max_iter": iterations, "test_interval": 10, **settings}.items():
            window.workspace.solver.set_field(None, name, value)
    window.project.saver.mark_saved()
