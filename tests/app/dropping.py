from PySide6 import __version_info__
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication


def drop(target, path, at=None):
    """Drops a file on a widget or a window handle, as a file manager does."""
    mime, at = QMimeData(), at or QPointF(30, 30)
    mime.setUrls([QUrl.fromLocalFile(str(path))])
    rest = (Qt.DropAction.CopyAction, mime, Qt.MouseButton.LeftButton, Qt.KeyboardModifier(0))
    # Qt 6.12 warns of a QPoint here, and earlier ones take nothing else.
    entry = at if __version_info__ >= (6, 12) else at.toPoint()
    QApplication.sendEvent(target, QDragEnterEvent(entry, *rest))
    QApplication.sendEvent(target, QDropEvent(at, *rest))
