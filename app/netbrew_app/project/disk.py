"""Notices when another program changes an open file."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from netbrew.errors import NetbrewError
from netbrew.util import files
from netbrew.util.text import MAX_FILE_SIZE


class DiskWatcher(QObject):
    """Polls, since notifications are lost on network drives and when a file is replaced."""

    changed = Signal(Path)
    removed = Signal(Path)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._known: dict[Path, bytes] = {}
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._timer = QTimer(self, interval=1000)
        self._timer.timeout.connect(self.poll)
        self._timer.start()

    def forget_all(self) -> None:
        self._known, self._stamps = {}, {}

    def remember(self, path: Path, content: bytes) -> None:
        """What the file held when it was last read or written here."""
        self._known[path], self._stamps[path] = content, (-1, -1)

    def content_of(self, path: Path | None) -> bytes | None:
        return None if path is None else self._known.get(path)

    def accept(self, path: Path | None, unless_after: datetime) -> None:
        """Takes the file for known, if it has not been written to since that time."""
        stamp = None if path is None else _stamp(path)
        if path is not None and stamp is not None and stamp[0] <= unless_after.timestamp() * 1e9:
            with suppress(NetbrewError):
                self.remember(path, files.read_bytes(path, MAX_FILE_SIZE))

    def differs(self, path: Path) -> bool:
        """Whether saving over the file would destroy something that was never shown here."""
        with suppress(NetbrewError):
            return files.read_bytes(path, MAX_FILE_SIZE) != self._known.get(path)
        return path.is_file()

    def poll(self) -> None:
        for path, before in list(self._stamps.items()):
            self._stamps[path] = now = _stamp(path)
            if now is None and before is not None:
                self.removed.emit(path)
            elif now != before and self.differs(path):
                self.changed.emit(path)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
