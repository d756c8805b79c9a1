"""What the screenshot scripts share. Run one with `uv run python docs/screenshots/NAME.py`."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from netbrew.util import home
from netbrew_app.assemble import Workbench
from netbrew_app.widgets.theme import theme

IMAGES = Path(__file__).parents[1] / "images"


@contextmanager
def studio(template: str = "lenet", *, dark: bool = False) -> Iterator[Workbench]:
    """A 1366x768 window with default settings, whatever the user's own are."""
    cache = home.cache_folder()
    cache.mkdir(parents=True, exist_ok=True)
    application = QApplication.instance() or QApplication([])
    with tempfile.TemporaryDirectory(prefix="netbrew") as folder:
        Path(folder, "cache").symlink_to(cache)
        os.environ["NETBREW_HOME"] = folder
        window = Workbench()
        theme.apply(dark=dark)
        window.project.new(template)
        window.showNormal()
        window.resize(1366, 768)
        pause()
        try:
            yield window
        finally:
            window._close_guards.clear()
            window.close()
            application.processEvents()
            del os.environ["NETBREW_HOME"]


def pause(seconds: float = 0.4) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def wait_until(condition: Callable[[], object], seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the window never got there")
        pause(0.05)


def shoot(widget: QWidget, name: str) -> None:
    """Saves docs/images/NAME.png."""
    pause()
    IMAGES.mkdir(exist_ok=True)
    path = IMAGES / f"{name}.png"
    widget.grab().save(str(path))
    with Image.open(path) as picture:
        picture.convert("RGB").save(path, optimize=True)
