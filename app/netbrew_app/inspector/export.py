"""Saving what the inspector shows."""

from __future__ import annotations

import re
from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtWidgets import QFileDialog, QWidget

from netbrew.inspection.saving import save_csv, save_npy
from netbrew.util import files
from netbrew_app.inspector.layer_view import LayerView
from netbrew_app.shell.window import MainWindow

_KINDS = {"NumPy array (*.npy)": ".npy", "Table (*.csv)": ".csv", "Picture (*.png)": ".png"}


def ask_and_save(window: MainWindow, view: LayerView) -> None:
    if view.layer is None or view.shown is None:
        return
    stem = re.sub(r"[^\w.-]+", "_", f"{view.layer.info.key.name}_{view.shown.name}")
    folder = window.workspace.definition.folder or Path.home()
    dialog = QFileDialog(window, "Save What Is Shown", str(folder / stem), ";;".join(_KINDS))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix("npy")
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(_KINDS[kind]))
    if dialog.exec():
        save(window, view, Path(dialog.selectedFiles()[0]))
    dialog.deleteLater()


def save(window: MainWindow, view: LayerView, path: Path) -> None:
    """A picture is saved as it is on screen, and an array whole, with all its samples."""
    shown, suffix = view.shown, path.suffix.lower()
    values = None if shown is None else shown.values
    if values is None:
        window.notify("There are no values to save yet.", "warning")
        return
    if suffix not in _KINDS.values():
        window.notify(f'"{path.name}" must end in .npy, .csv or .png.', "error")
        return
    picture = _png(view.pictures) if suffix == ".png" else None

    def write(_task: object) -> None:
        if picture is not None:
            files.write_bytes(path, picture)
        else:
            (save_csv if suffix == ".csv" else save_npy)(path, values)

    window.run_task("Saving", write, lambda _: window.notify(f"Saved {path.name}.", "success"))


def _png(widget: QWidget) -> bytes:
    buffer = QBuffer()
    widget.grab().save(buffer, "PNG")
    return bytes(buffer.data().data())
