"""Adds the commands for a class. Their dialogs are imported when they are first used."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog

from netbrew.project.lessons import LESSONS, start_lesson
from netbrew.util import files
from netbrew_app.classroom.instructions import InstructionsDock
from netbrew_app.project.controller import ProjectController
from netbrew_app.project.saving import last_folder
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets.background import Task


def install(
    window: MainWindow, project: ProjectController, training: TrainingController
) -> InstructionsDock:
    instructions = InstructionsDock(window)

    def pack() -> None:
        from netbrew_app.classroom.pack_dialog import PackDialog

        dialog = PackDialog(window)
        dialog.accepted.connect(instructions.refresh)
        dialog.open()

    def mark() -> None:
        from netbrew_app.classroom.hand_ins import HandInsDialog

        HandInsDialog(window, project).show()

    def learn(key: str) -> None:
        window.run_task("Preparing the lesson", lambda _: start_lesson(key), project.open)

    add = partial(window.add_action, "File", section="export")
    add("&Pack as One File…", pack)
    add("&Write a Report…", partial(_save_report, window, training))
    add("Mark &Hand-ins…", mark)
    lessons = window.add_menu("Help", "&Lessons")
    for key, title in LESSONS.items():
        lessons.addAction(title, partial(learn, key))
    return instructions


def _save_report(window: MainWindow, training: TrainingController) -> None:
    project = window.workspace.project
    start = (project.folder or last_folder()) / "report.html"
    chosen, _ = QFileDialog.getSaveFileName(window, "Save a Report", str(start), "HTML (*.html)")
    if not chosen:
        return
    allowed = training.python_allowed(window.workspace.definition)

    def work(task: Task) -> None:
        from netbrew.report.page import report_html

        page = report_html(project, task.report, allow_python=allowed)
        files.write_bytes(chosen, page.encode(errors="replace"))

    offers = {"Open It": partial(QDesktopServices.openUrl, QUrl.fromLocalFile(chosen))}
    said = f'The report is in "{Path(chosen).name}".'
    window.run_task("Writing the report", work, lambda _: window.notify(said, "success", offers))
