"""The one kind of undo step: all that can be edited, as it was before and after."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from PySide6.QtGui import QUndoCommand

from netbrew.diagram.annotations import Annotations
from netbrew.project.sidecar import Positions


@dataclass(frozen=True)
class Contents:
    net: str
    solver: str
    positions: Positions
    annotations: Annotations


class UndoStep(QUndoCommand):
    def __init__(
        self,
        restore: Callable[[Contents], None],
        title: str,
        before: Contents,
        after: Contents,
        merge: Hashable,
    ) -> None:
        super().__init__(title)
        self._restore = restore
        self.before, self.after, self.merge = before, after, merge
        self._is_new = True

    def id(self) -> int:
        return -1 if self.merge is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, UndoStep) or other.merge != self.merge:
            return False
        self.after = other.after
        self.setObsolete(self.after == self.before)
        return True

    def undo(self) -> None:
        self._restore(self.before)

    def redo(self) -> None:
        if not self._is_new:  # a new edit has been made already
            self._restore(self.after)
        self._is_new = False
