"""Edits of groups and notes. Each is one undo step, and leaves the prototxt alone."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QPointF

from netbrew.diagram.annotations import Group
from netbrew.diagram.repeats import group_of, repeated_groups
from netbrew_app.editor.canvas.camera import Camera
from netbrew_app.editor.canvas.edits import Edits
from netbrew_app.editor.canvas.notes import note_at
from netbrew_app.editor.canvas.scene import indexes_of


class Annotator:
    def __init__(self, edits: Edits, camera: Camera) -> None:
        self._edits, self._camera = edits, camera
        self._scene, self._workspace = edits.scene, edits.workspace

    def group_selection(self) -> Group | None:
        nodes = self._scene.selected_nodes()
        reports = sorted((r for node in nodes for r in node.reports), key=lambda r: r.position)
        if not reports or not self._edits.is_editable():
            return None
        group = group_of(self._workspace.analysis, reports)
        with self._regrouping("Group", [group]):
            self._workspace.annotations = self._workspace.annotations.with_group(group)
        if group not in self._workspace.annotations.groups:
            return None
        self._workspace.select(indexes_of(reports))
        self._explain_if_open(group)
        return group

    def group_repeats(self) -> bool:
        """Whether there were any."""
        if not self._edits.is_editable():
            return False
        found = repeated_groups(self._workspace.analysis)
        if not found:
            self._edits.refuse(
                "No block of this net repeats. Select layers and group them instead."
            )
            return False
        with self._regrouping("Group Repeated Blocks", found):
            annotations = self._workspace.annotations.with_groups_that_fit(found)
            members = {group.layers for group in found}
            alike = {group for group in annotations.groups if group.layers in members}
            self._workspace.annotations = annotations.with_changed_groups(alike, collapsed=True)
        return True

    def ungroup(self, groups: Collection[Group]) -> None:
        with self._regrouping("Ungroup", groups):
            self._workspace.annotations = self._workspace.annotations.without_groups(groups)

    def set_collapsed(self, groups: Collection[Group], collapsed: bool) -> None:
        with self._regrouping("Collapse" if collapsed else "Expand", groups):
            self._change(groups, collapsed=collapsed)
        if collapsed and len(groups) == 1:
            self._explain_if_open(*groups)

    def uncover(self, layer: int | None) -> None:
        """Opens the groups that hide a layer."""
        key, groups = self._scene.keys.get(layer), self._workspace.annotations.groups
        if hiding := [group for group in groups if group.collapsed and key in group.layers]:
            self.set_collapsed(hiding, False)

    def rename(self, group: Group, name: str) -> None:
        if name:
            with self._workspace.attempt("Rename Group"):
                self._change([group], name=name)

    def put_note(self, number: int, corner: QPointF, text: str, title: str = "Write Note") -> None:
        """A note without text is removed."""
        note = note_at(text, corner, self._scene.graph, self._scene.keys) if text else None
        self._camera.is_framing = False  # it must stay where it was put
        with self._workspace.attempt(title if text else "Delete Note"):
            self._workspace.annotations = self._workspace.annotations.with_note(number, note)

    def _change(self, groups: Collection[Group], **changes: object) -> None:
        annotations = self._workspace.annotations
        self._workspace.annotations = annotations.with_changed_groups(set(groups), **changes)

    @contextmanager
    def _regrouping(self, title: str, groups: Collection[Group]) -> Iterator[None]:
        """The first of these groups' layers stays at its height on the screen."""
        members = frozenset[str]().union(*(group.layers for group in groups))
        first = next((i for i in self._scene.graph.node_of if self._scene.keys[i] in members), None)
        camera = self._camera
        centre, scale, top = camera.centre, camera.scale, self._top_of(first)
        with self._workspace.attempt(title):
            yield
            self._edits.placer.follow_groups()
        if not (camera.is_framing and camera.area.contains(self._scene.bounds)):
            camera.look_at(centre + QPointF(0, self._top_of(first) - top), scale)

    def _top_of(self, layer: int | None) -> float:
        node = self._scene.graph.node_of.get(layer)
        return node.y if node else 0

    def _explain_if_open(self, group: Group) -> None:
        if any(frame.group.layers == group.layers for frame in self._scene.frames):
            self._edits.refuse(
                f'"{group.name}" stays open, because data leaves it and comes back in. To collapse '
                "it, group the layers in between too."
            )
