"""Asks where a table of results should go, and writes it there."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from netbrew.util.tables import PLAIN, Dialect, Rows, write_csv
from netbrew_app.project.saving import last_folder
from netbrew_app.shell.window import MainWindow


def save_table(
    window: MainWindow, name: str, rows: Callable[[], Rows], dialect: Dialect = PLAIN
) -> None:
    start = (window.workspace.project.folder or last_folder()) / f"{name}.csv"
    chosen, _ = QFileDialog.getSaveFileName(window, "Save", str(start), "Tables (*.csv)")
    if chosen:
        window.run_task(
            f"Writing {Path(chosen).name}",
            lambda _: write_csv(chosen, rows(), dialect),
            lambda _: window.notify(f'Wrote "{Path(chosen).name}".', "success"),
        )
