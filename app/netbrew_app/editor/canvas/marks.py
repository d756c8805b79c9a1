"""What other parts of the window draw on the graph. Layers are given by index in the file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor, QImage

from netbrew.diagram.graph import GraphNode
from netbrew_app.editor.canvas.scene import Scene

Legend = tuple[str, Sequence[tuple[QColor, str]]]  # a title, and colours with their meanings
T = TypeVar("T")


class Marks(QObject):
    """They are kept by layer key, so that they stay on their layers when others are added."""

    changed = Signal()
    refreshed = Signal()  # only what the thumbnails show, not which there are or their sizes

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._scene = scene
        self.thumbnails: dict[str, QImage] = {}
        self.tints: dict[str, tuple[QColor, str]] = {}
        self.legend: Legend | None = None
        self.breakpoints: set[str] = set()
        self.current: str | None = None
        self.is_backward = False

    def set_thumbnails(self, images: Mapping[int | None, QImage]) -> None:
        old, self.thumbnails = self.thumbnails, self._by_key(images)
        before, now = (
            {k: image.size() for k, image in each.items()} for each in (old, self.thumbnails)
        )
        (self.refreshed if before == now else self.changed).emit()

    def thumbnail_of(self, node: GraphNode) -> QImage | None:
        """That of its last layer that has one."""
        keys = (self._scene.keys[report.definition.index] for report in reversed(node.reports))
        return next((self.thumbnails[key] for key in keys if key in self.thumbnails), None)

    def set_tints(
        self, tints: Mapping[int | None, tuple[QColor, str]], legend: Legend | None = None
    ) -> None:
        self.tints, self.legend = self._by_key(tints), legend if tints else None
        self.changed.emit()

    def set_breakpoints(self, layers: Iterable[int | None]) -> None:
        self.breakpoints = set(self._by_key(dict.fromkeys(layers)))
        self.changed.emit()

    def set_current(self, layer: int | None, backward: bool = False) -> None:
        self.current = None if layer is None else self._scene.keys.get(layer)
        self.is_backward = backward
        self.changed.emit()

    def clear(self) -> None:
        self.thumbnails, self.tints, self.breakpoints = {}, {}, set()
        self.legend = self.current = None
        self.changed.emit()

    def _by_key(self, values: Mapping[int | None, T]) -> dict[str, T]:
        keys = self._scene.keys
        return {keys[index]: value for index, value in values.items() if index in keys}
