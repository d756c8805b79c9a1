"""The picture in docs/export.md."""

import tempfile
from pathlib import Path

from camera import shoot, studio, wait_until

with studio("batchnorm_cnn") as window, tempfile.TemporaryDirectory(prefix="models") as folder:
    with window.workspace.edit("Shorten"):
        window.workspace.solver.set_field(None, "max_iter", 100)
    window.training.train()
    wait_until(lambda: not window.training.active)
    window.export.open()
    dialog = window.export.dialog
    dialog.destination.setText(str(Path(folder, "fashion.onnx")))
    dialog.fold.setChecked(True)
    dialog.export_button.click()
    wait_until(lambda: dialog.task is None)
    dialog.destination.setText("models/fashion.onnx")
    shoot(dialog, "export")
