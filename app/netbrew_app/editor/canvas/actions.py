"""The canvas's commands in the menu bar, in its context menus and on its own small toolbar."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QPointF, QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QMenu, QToolButton, QVBoxLayout

from netbrew.diagram.graph import Port, Wire, kind_of
from netbrew.diagram.grouping import Frame
from netbrew_app.editor.canvas.commands import Commands
from netbrew_app.editor.canvas.group_commands import GroupCommands
from netbrew_app.editor.canvas.notes import NoteCard
from netbrew_app.editor.canvas.scene import Hit, NodePart, indexes_of
from netbrew_app.editor.canvas.view import Canvas
from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets import settings

_FOR_A_LAYER = (
    *("add", "connect", "disconnect", "", "rename", "rename_blob", "in_place", "add_top"),
    *("bypass", "", "group", "toggle_group", "save_block", "note", ""),
    *("cut", "copy", "paste_after", "duplicate", "duplicate_after", "delete", "delete_only"),
)
_FOR_A_GROUP = (
    *("toggle_group", "rename", "ungroup", "group", "save_block", "note", "", "add", "bypass", ""),
    *("cut", "copy", "paste_after", "duplicate", "duplicate_after", "delete"),
)
_FOR_A_WIRE = ("add", "paste_after", "rename_blob", "disconnect")
_FOR_THE_CANVAS = (
    "paste",
    "select_all",
    "",
    "group_repeats",
    "expand_all",
    "collapse_all",
    "",
    "find",
    "lay_out",
    "fit",
)
_ON_THE_TOOLBAR = ("add", "find", "group_repeats", "lay_out", "fit")


class Actions(QObject):
    def __init__(
        self, window: MainWindow, canvas: Canvas, commands: Commands, groups: GroupCommands
    ) -> None:
        super().__init__(canvas)
        self._window, self._canvas, self._commands = window, canvas, commands
        self._groups = groups
        self.named: dict[str, QAction] = {}
        self.of_other_parts: list[QAction] = []  # for a layer's context menu
        self.menu = QMenu(canvas)
        self._add_edit_actions()
        self._add_layer_actions()
        self._add_group_actions()
        self._add_view_actions()
        self._add_toolbar()
        canvas.menu_wanted.connect(self._open_menu)
        canvas.scene.rebuilt.connect(self._enable)
        canvas.scene.note_chosen.connect(self._enable)
        window.workspace.selection_changed.connect(self._enable)
        self._enable()

    def _add(
        self,
        menu: str,
        section: str,
        name: str,
        text: str,
        slot: Callable[[], object],
        keys: str = "",
        icon: str | None = None,
    ) -> None:
        action = self.named[name] = self._window.add_action(
            menu, text, slot, shortcut=keys.split(), icon=icon, section=section
        )
        if menu != "View" and name != "find":  # Delete in a table of runs must not delete a layer
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            self._canvas.addAction(action)

    def _add_edit_actions(self) -> None:
        commands = self._commands
        add = partial(self._add, "Edit", "clipboard")
        add("cut", "Cu&t Layers", commands.cut, "Ctrl+X", "content-cut")
        add("copy", "&Copy Layers", commands.copy, "Ctrl+C", "content-copy")
        add("paste", "&Paste Layers", commands.paste, "Ctrl+V", "content-paste")
        add("paste_after", "Paste &Into the Chain", commands.paste_after, "Ctrl+Shift+V")
        add("duplicate", "Dup&licate", commands.duplicate, "Ctrl+D")
        add(
            "duplicate_after", "Duplicate Into the C&hain", commands.duplicate_after, "Ctrl+Shift+D"
        )
        add("delete", "&Delete", commands.delete, "Del Backspace", "trash-can-outline")
        leave_gap = partial(commands.delete, heal=False)
        add("delete_only", "Delete &Without Rewiring", leave_gap, "Shift+Del")
        add = partial(self._add, "Edit", "selection")
        add("select_all", "Select &All Layers", commands.select_all, "Ctrl+A")
        add("find", "&Find Layer…", commands.find, "Ctrl+F", "magnify")

    def _add_layer_actions(self) -> None:
        commands = self._commands
        add = partial(self._add, "Layer", "wiring")
        add("add", "&Add Layer…", commands.search_to_add, "Tab Shift+A", "plus")
        add("connect", "&Connect Bottom…", commands.connect_bottom, "C")
        add("disconnect", "&Disconnect", commands.disconnect_bottoms, "Shift+C")
        add("add_top", "Add &Top", commands.add_top, "T")
        add = partial(self._add, "Layer", "naming")
        add("rename", "&Rename…", commands.rename, "F2")
        add("rename_blob", "Rename &Blob…", commands.rename_blob, "Shift+F2")
        add("in_place", "Work &In Place", commands.toggle_in_place, "I")
        self.named["in_place"].setCheckable(True)
        self.named["in_place"].triggered.connect(self._enable)  # it may have been refused
        add("bypass", "B&ypass", commands.toggle_bypass, "B")
        self.named["bypass"].setCheckable(True)
        self.named["bypass"].triggered.connect(self._enable)

    def _add_group_actions(self) -> None:
        groups, add = self._groups, partial(self._add, "Layer", "groups")
        add("group", "&Group", self._canvas.annotator.group_selection, "Ctrl+G")
        add("ungroup", "Ungr&oup", groups.ungroup, "Ctrl+Shift+G")
        add("toggle_group", "&Expand or Collapse Group", groups.toggle, "G")
        add(
            "group_repeats",
            "Group Re&peated Blocks",
            groups.group_repeats,
            "Shift+G",
            "layers-triple-outline",
        )
        add("expand_all", "E&xpand All Groups", partial(groups.set_all_collapsed, False))
        add("collapse_all", "Co&llapse All Groups", partial(groups.set_all_collapsed, True))
        add("ungroup_all", "Re&move All Groups", groups.ungroup_all)
        add = partial(self._add, "Layer", "extras")
        add("save_block", "&Save as a Block…", self._commands.save_block)
        add("note", "Add &Note", groups.add_note, "N", "note-text-outline")

    def _add_view_actions(self) -> None:
        commands, camera = self._commands, self._canvas.camera
        add = partial(self._add, "View", "graph")
        add("zoom_in", "Zoom I&n", partial(camera.zoom, 1.25), "Ctrl++ Ctrl+=")
        add("zoom_out", "Zoom &Out", partial(camera.zoom, 0.8), "Ctrl+-")
        add("fit", "&Fit Whole Net", commands.fit, "Ctrl+0", "fit-to-screen-outline")
        add("lay_out", "La&y Out Automatically", commands.lay_out, "Ctrl+L", "sitemap-outline")
        add("minimap", "&Minimap", self._switch_minimap)
        self._canvas.minimap.is_wanted = settings.get("canvas/minimap", True)
        self.named["minimap"].setCheckable(True)
        self.named["minimap"].setChecked(self._canvas.minimap.is_wanted)

    def _add_toolbar(self) -> None:
        bar = QFrame()
        bar.setProperty("role", "card")
        bar.setCursor(Qt.CursorShape.ArrowCursor)
        bar.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        column = QVBoxLayout(bar)
        column.setContentsMargins(2, 2, 2, 2)
        column.setSpacing(0)
        for name in _ON_THE_TOOLBAR:
            button = QToolButton()
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.setIconSize(QSize(17, 17))
            button.setDefaultAction(self.named[name])
            column.addWidget(button)
        corner = QVBoxLayout(self._canvas)
        corner.setContentsMargins(10, 10, 10, 10)
        corner.addWidget(bar, alignment=Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom)

    def _switch_minimap(self) -> None:
        self._canvas.minimap.is_wanted = self.named["minimap"].isChecked()
        self._canvas.minimap.follow()
        settings.put("canvas/minimap", self._canvas.minimap.is_wanted)

    def _enable(self) -> None:
        scene, selection = self._canvas.scene, self._window.workspace.selection
        nodes, is_wire = scene.selected_nodes(), selection.blob is not None
        has_layers = bool(selection.layers) and not is_wire
        report = scene.workspace.analysis.report_at(selection.layer) if has_layers else None
        kind = kind_of(report) if report else None
        wires = scene.selected_wires()
        is_wired = wires if is_wire else any(port.wires for node in nodes for port in node.bottoms)
        is_head = report is not None and report is nodes[-1].head and not nodes[-1].group
        groups, has_top = scene.workspace.annotations.groups, any(node.tops for node in nodes)
        for name, possible in {
            **dict.fromkeys(("cut", "copy", "duplicate", "delete_only"), has_layers),
            **dict.fromkeys(("bypass", "save_block"), has_layers),
            **dict.fromkeys(("ungroup", "toggle_group"), self._groups.current_group()),
            "group": has_layers and len(selection.layers) > 1 and not scene.selected_group(),
            "expand_all": any(group.collapsed for group in groups),
            "collapse_all": not all(group.collapsed for group in groups),
            "ungroup_all": groups,
            "paste_after": has_top,
            "duplicate_after": has_layers and has_top,
            "delete": has_layers or wires or scene.chosen_note is not None,
            "connect": is_head,
            "disconnect": is_wired,
            "add_top": report
            and is_head
            and (not kind or kind.top_ports.allows(len(report.param.top) + 1)),
            "rename": nodes,
            "rename_blob": nodes and nodes[-1].tops,
            "in_place": report and (not kind or kind.in_place or report.is_in_place()),
        }.items():
            self.named[name].setEnabled(bool(possible))
        self.named["in_place"].setChecked(report is not None and report.is_in_place())
        is_bypassed = has_layers and scene.bypassed.keys() >= set(selection.layers)
        self.named["bypass"].setChecked(is_bypassed)

    def _open_menu(self, at: QPointF, hit: Hit) -> None:
        scene, selection = self._canvas.scene, self._window.workspace.selection
        names: tuple[str, ...] = _FOR_A_WIRE
        self.menu.clear()
        if isinstance(hit, Port) and not hit.is_top:
            hit = hit.wires[0] if hit.wires else NodePart(hit.node, hit.report)
        if isinstance(hit, NodePart):
            if selection.blob or hit.report.definition.index not in selection.layers:
                scene.select_part(hit)
            names = _FOR_A_GROUP if hit.node.group else _FOR_A_LAYER
        elif isinstance(hit, Frame):
            scene.workspace.select(indexes_of(hit.reports))
            names = _FOR_A_GROUP
        elif isinstance(hit, NoteCard):
            scene.choose_note(hit)
            self.menu.addAction("&Edit Note", partial(self._groups.open, hit))
            names = ("delete",)
        elif isinstance(hit, Wire):
            scene.select_blob(hit.source, hit)
        elif hit is not None:
            scene.select_blob(hit)
        else:
            add_here = self.menu.addAction(self.named["add"].icon(), "&Add Layer Here…")
            add_here.triggered.connect(lambda: self._commands.search_to_add(at))
            note_here = self.menu.addAction(self.named["note"].icon(), "Add &Note Here")
            note_here.triggered.connect(lambda: self._groups.add_note(at))
            names = _FOR_THE_CANVAS
        for name in names:
            if not name:
                self.menu.addSeparator()
            elif self.named[name].isEnabled():
                self.menu.addAction(self.named[name])
        if isinstance(hit, NodePart | Frame):
            self.menu.addSeparator()
            self.menu.addActions(self.of_other_parts)
        self.menu.popup(self._canvas.mapToGlobal(self._canvas.camera.to_view(at).toPoint()))
