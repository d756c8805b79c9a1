"""Puts the parts of the window together."""

import importlib
import importlib.util
import inspect
from typing import Any

from netbrew_app.window import MainWindow

_PARTS = (
    "editor.canvas", "editor.text", "editor.forms", "editor.reports", "project", "training",
    "inspector", "data", "export", "help",
)  # fmt: skip


class Workbench(MainWindow):
    """The whole window. Each part's controller is an attribute: `canvas`, `training`, ..."""

    project: Any
    training: Any

    def __init__(self) -> None:
        super().__init__()
        parts: dict[str, Any] = {"window": self}
        for part in _PARTS:
            try:
                module = importlib.import_module(f"netbrew_app.{part}.install")
            except ModuleNotFoundError as error:
                if not f"netbrew_app.{part}.install".startswith(str(error.name)):
                    raise
                continue
            wanted = inspect.signature(module.install).parameters
            name = part.rpartition(".")[2]
            parts[name] = module.install(**{key: parts.get(key) for key in wanted})
            setattr(self, name, parts[name])
        if "training" in parts:
            self.project.run_opened.connect(self.training.open_run)
            self.project.weights_opened.connect(self.training.open_weights)
