"""The Help menu."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from netbrew_app.help.manual import Manual
from netbrew_app.help.shortcuts import ShortcutsDialog
from netbrew_app.shell.faults import versions
from netbrew_app.shell.window import MainWindow


def install(window: MainWindow) -> None:
    add = partial(window.add_action, "Help")
    add("&Manual", partial(_show_manual, window, "tutorial"), shortcut="F1")
    add("&Tour: One Image Through Pooling", partial(_show_manual, window, "tour"))
    add("&Keyboard Shortcuts", partial(_show_shortcuts, window), shortcut="Shift+F1")
    add("&About Netbrew", partial(_show_about, window), section="about")


def _show_manual(window: MainWindow, page: str) -> None:
    manual = window.findChild(Manual) or Manual(window)
    manual.show_page(page)
    manual.show()
    manual.raise_()
    manual.activateWindow()


def _show_shortcuts(window: MainWindow) -> None:
    dialog = ShortcutsDialog(window)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.show()


def _show_about(window: MainWindow) -> None:
    QMessageBox.about(
        window,
        "About Netbrew",
        f"A workbench for Caffe-format neural networks, under the MIT licence.\n\n{versions()}\n\n"
        "Qt and PySide6 are used under the LGPL. The samples are from Fashion-MNIST, by Zalando "
        "Research, and from MNIST, by Yann LeCun, Corinna Cortes and Christopher Burges.",
    )
