"""What the menu items for groups and notes do with the selection."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QObject, QPointF

from netbrew.diagram.annotations import Group
from netbrew.diagram.grouping import Frame
from netbrew_app.editor.canvas.notes import NoteCard, NoteField
from netbrew_app.editor.canvas.scene import Hit, NodePart
from netbrew_app.editor.canvas.view import Canvas


class GroupCommands(QObject):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas, self._scene, self._annotator = canvas, canvas.scene, canvas.annotator
        self._workspace = canvas.scene.workspace
        self.note_field = NoteField(canvas)
        self._workspace.changed.connect(self.note_field.dismiss)  # it holds a note's number

    def open(self, hit: Hit) -> bool:
        """For a double click or Enter. Whether it was on a group or a note."""
        if isinstance(hit, NoteCard):
            self._write(hit.number, hit.box.topLeft(), hit.note.text)
        elif isinstance(hit, Frame):
            self._annotator.set_collapsed([hit.group], True)
        elif isinstance(hit, NodePart) and hit.node.group:
            self._annotator.set_collapsed([hit.node.group], False)
            self._workspace.select()  # or the next drag would move all of it
        else:
            return False
        return True

    def current_group(self) -> Group | None:
        """The selected one, or else the innermost that can be seen around the selection."""
        nodes = self._scene.selected_nodes()
        around = [node.group for node in nodes if node.group and len(nodes) == 1]
        around += [
            frame.group for frame in self._scene.frames if nodes and set(nodes) <= set(frame.nodes)
        ]
        return self._scene.selected_group() or next(iter(around), None)

    def group_repeats(self) -> None:
        if self._annotator.group_repeats():
            self._canvas.frame_net()

    def ungroup(self) -> None:
        if group := self.current_group():
            self._annotator.ungroup([group])

    def toggle(self) -> None:
        if group := self.current_group():
            self._annotator.set_collapsed([group], not group.collapsed)

    def set_all_collapsed(self, collapsed: bool) -> None:
        self._annotator.set_collapsed(self._workspace.annotations.groups, collapsed)
        self._canvas.frame_net()

    def ungroup_all(self) -> None:
        self._annotator.ungroup(self._workspace.annotations.groups)
        self._canvas.frame_net()

    def add_note(self, at: QPointF | None = None) -> None:
        """Beside the selected node, or else under the mouse."""
        if at is None and (nodes := self._scene.selected_nodes()):
            at = QPointF(nodes[-1].x + nodes[-1].width + 40, nodes[-1].y)
        self._write(len(self._scene.notes), self._canvas.cursor_place() if at is None else at, "")

    def _write(self, number: int, corner: QPointF, text: str) -> None:
        accept = partial(self._annotator.put_note, number, corner)
        self.note_field.open(text, self._canvas.camera.to_view(corner), accept)
