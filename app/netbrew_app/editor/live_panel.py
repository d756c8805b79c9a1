"""A panel that follows the workspace, and does no work while it is out of sight."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from netbrew_app.shell.workspace import Workspace


class LivePanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._is_stale = True

    def invalidate(self) -> None:
        """Connect to this whichever signals call for a `refresh`."""
        self._is_stale = not self.isVisible()
        if not self._is_stale:
            self.refresh()

    def refresh(self) -> None:
        raise NotImplementedError

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._is_stale = False
            self.refresh()
