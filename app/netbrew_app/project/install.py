"""The File menu."""

from functools import partial

from PySide6.QtWidgets import QMenu

from netbrew.project.templates import TEMPLATES
from netbrew_app.project.controller import ProjectController
from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets import settings
from netbrew_app.widgets.labels import plain_menu_text


def install(window: MainWindow) -> ProjectController:
    project = ProjectController(window)
    opening = partial(window.add_action, "File", section="open")
    saving = partial(window.add_action, "File", section="save")

    opening("&New", project.new, shortcut="Ctrl+N", icon="file-outline", toolbar=True)
    templates = window.add_menu("File", "New from &Template", section="open")
    for key, title in TEMPLATES.items():
        templates.addAction(title).triggered.connect(lambda _=False, key=key: project.new(key))
    opening(
        "&Open…",
        project.choose_and_open,
        shortcut="Ctrl+O",
        icon="folder-open-outline",
        toolbar=True,
    )
    recent = window.add_menu("File", "Open &Recent", section="open")
    recent.aboutToShow.connect(lambda: _list_recent(recent, project))
    opening("Reco&ver Unsaved Work", lambda: _recover(window, project))
    saving(
        "&Save", project.saver.save, shortcut="Ctrl+S", icon="content-save-outline", toolbar=True
    )
    saving("Save &As…", project.saver.save_as, shortcut="Ctrl+Shift+S")
    return project


def _list_recent(menu: QMenu, project: ProjectController) -> None:
    menu.clear()
    paths = project.recent()
    for path in paths:
        action = menu.addAction(plain_menu_text(f"{path.name}  —  {path.parent}"))
        action.triggered.connect(lambda _=False, path=path: project.open(path))
    menu.addSeparator()
    clear = menu.addAction("Clear the List" if paths else "No Recent Files")
    clear.setEnabled(bool(paths))
    clear.triggered.connect(lambda: settings.put("project/recent", None))


def _recover(window: MainWindow, project: ProjectController) -> None:
    if not project.offer_recovery():
        window.notify("There is no unsaved work to recover.")
