"""What the canvas's menu items do with the selection."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QPointF, QRectF, Signal
from PySide6.QtWidgets import QApplication

from netbrew.blob import format_shape
from netbrew.diagram.graph import HEAD_HEIGHT, Port, Wire, category_of
from netbrew.errors import NetbrewError
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.snippets import save_block, saved_blocks
from netbrew_app.editor.canvas.name_field import NameField
from netbrew_app.editor.canvas.view import Canvas
from netbrew_app.editor.palette.catalog import PaletteEntry, entries, own_blocks
from netbrew_app.editor.palette.chooser import Choice, Chooser
from netbrew_app.widgets.dialogs import confirm


class Commands(QObject):
    block_saved = Signal()

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas, self._scene, self._edits = canvas, canvas.scene, canvas.edits
        self._workspace = canvas.scene.workspace
        self.chooser = Chooser(canvas)
        self.name_field = NameField(canvas)
        canvas.layer_wanted.connect(self.search_to_add)
        self._scene.rebuilt.connect(self.chooser.dismiss)  # both hold parts of the old graph
        self._scene.rebuilt.connect(self.name_field.dismiss)

    # Adding

    def add(self, entry: PaletteEntry) -> None:
        """On the selected wire or after the selected layer; else on its own, in view."""
        wires, top = self._scene.selected_wires(), self._selected_top()
        if entry.has_bottom and len(wires) == 1:
            self._canvas.adder.insert(entry, wires[0])
        elif entry.has_bottom and top is not None:
            self._canvas.adder.append(entry, top)
        elif self._scene.graph.nodes:
            at = self._canvas.cursor_place()
            self._canvas.adder.add(entry, (at.x(), at.y()))
        else:
            self._canvas.adder.add(entry)

    def search_to_add(self, at: QPointF | None = None, link: Port | Wire | None = None) -> None:
        if not self._edits.is_editable():
            return
        adder, offered, prompt = (
            self._canvas.adder,
            [*entries().values(), *own_blocks()],
            "Add a layer",
        )
        place = None if at is None else (at.x(), at.y())
        if isinstance(link, Wire):
            offered = [entry for entry in offered if entry.has_bottom]
            add, prompt = partial(adder.insert, wire=link), f"Insert on {link.source.name}"
        elif link is not None and link.is_top:
            offered = [entry for entry in offered if entry.has_bottom]
            add, prompt = partial(adder.add, at=place, source=link), f"Add a reader of {link.name}"
        elif link is not None:
            offered = [entry for entry in offered if entry.has_top]
            add = partial(adder.add, at=place, targets=[link])
            prompt = f"Add a source for {link.report.name}"
        elif at is not None:
            add = partial(adder.add, at=place)
        else:
            add, top = partial(self.add), self._selected_top()
            if top is not None:
                offered.sort(key=lambda entry: not entry.has_bottom)
                prompt = f"Add a layer after {top.report.name}"
        choices = [
            Choice(
                e.title, partial(add, e), e.fork or e.group, e.category, e.summary, e.other_names
            )
            for e in offered
        ]
        self._ask(prompt, choices, at)

    def connect_bottom(self) -> None:
        """Asks which bottom, if there are several, and then for the blob."""
        for node in self._scene.selected_nodes()[-1:]:
            ports = node.bottoms + ([node.spare] if node.spare else [])
            ports.sort(key=lambda port: bool(port.wires) or port is node.spare)
            choices = [
                Choice(
                    f"{port.slot + 1}. {port.role or 'bottom'}",
                    partial(self._choose_source, port),
                    port.name or "not connected",
                    category_of(node.head),
                )
                for port in ports
            ]
            if len(ports) == 1:
                self._choose_source(ports[0])
            elif ports:
                self._ask(f"Which bottom of {node.title}?", choices)
            else:
                self._edits.refuse(f'"{node.title}" takes no bottoms.')

    def disconnect_bottoms(self) -> None:
        wires = [w for n in self._scene.selected_nodes() for p in n.bottoms for w in p.wires]
        is_wire = self._workspace.selection.blob is not None
        self._edits.disconnect(self._scene.selected_wires() if is_wire else wires)

    # The clipboard

    def copy(self) -> None:
        if self._edits.is_editable():
            QApplication.clipboard().setText(self._selected_text())

    def cut(self) -> None:
        self.copy()
        self._edits.delete(self._scene.selected_layers())

    def paste(self) -> None:
        at = self._canvas.cursor_place()
        self._canvas.adder.paste(QApplication.clipboard().text(), (at.x(), at.y()))

    def duplicate(self) -> None:
        if (nodes := self._scene.selected_nodes()) and self._edits.is_editable():
            first = min(nodes, key=lambda node: node.y)
            at = (first.x + first.width / 2, first.y)  # taken, so the copy goes beside it
            self._canvas.adder.paste(self._selected_text(), at, "Duplicate")

    def paste_after(self) -> None:
        if top := self._selected_top():
            self._canvas.adder.paste_after(QApplication.clipboard().text(), top, "Paste")

    def duplicate_after(self) -> None:
        if (top := self._selected_top()) and self._edits.is_editable():
            self._canvas.adder.paste_after(self._selected_text(), top, "Duplicate")

    def save_block(self) -> None:
        """Asks for a name, and puts the selected layers into the palette."""
        if (nodes := self._scene.selected_nodes()) and self._edits.is_editable():
            group, save = self._scene.selected_group(), partial(self._save, self._selected_text())
            self.ask_name(group.name if group else "My block", QRectF(*nodes[-1].box), save)
            self.name_field.setModified(True)  # so that Enter takes the name as it stands

    def _save(self, text: str, name: str) -> None:
        question = f'The palette has a block named "{name}" already. Replace it?'
        if name in saved_blocks() and not confirm(self._canvas, "Save Block", question, "Replace"):
            return
        try:
            save_block(name, text)
        except NetbrewError as error:
            self._edits.window.notify(error)
            return
        self.block_saved.emit()
        self._edits.window.notify(f'"{name}" is in the palette, under Your Blocks.', "success")

    # Changing what is selected

    def delete(self, *, heal: bool = True) -> None:
        blob = self._workspace.selection.blob
        if self._scene.chosen_note is not None:
            number, self._scene.chosen_note = self._scene.chosen_note, None
            self._canvas.annotator.put_note(number, QPointF(), "")
        elif blob is None:
            self._edits.delete(self._scene.selected_layers(), heal=heal)
        else:
            self._edits.disconnect(self._scene.selected_wires())

    def rename(self) -> None:
        index = self._workspace.selection.layer
        layer, node = self._workspace.layer(index), self._scene.graph.node_of.get(index)
        if self._workspace.selection.blob is not None:
            self.rename_blob()
        elif node and (group := self._scene.selected_group()):
            tabs = (frame.tab for frame in self._scene.frames if frame.group == group)
            rename = partial(self._canvas.annotator.rename, group)
            self.ask_name(group.name, QRectF(*next(tabs, node.box)), rename)
        elif index is not None and layer and node and self._edits.is_editable():
            rename = partial(self._edits.rename_layer, index)
            self.ask_name(layer.param.name, QRectF(*node.box), rename)

    def ask_name(self, name: str, over: QRectF, accept: Callable[[str], object]) -> None:
        self._canvas.camera.reveal(over, readable=True)
        middle = QPointF(over.center().x(), over.top() + min(HEAD_HEIGHT, over.height()) / 2)
        self.name_field.open(name, self._canvas.camera.to_view(middle), accept)

    def toggle_bypass(self) -> None:
        self._edits.toggle_bypass(self._workspace.selection.layers)

    def rename_blob(self) -> None:
        if (top := self._selected_top()) and self._edits.is_editable():
            self._canvas.camera.reveal(QRectF(*top.node.box), readable=True)
            middle = self._canvas.camera.to_view(QPointF(*top.at)) + QPointF(0, 14)
            self.name_field.open(top.name, middle, partial(self._edits.rename_blob, top.name))

    def toggle_in_place(self) -> None:
        if (index := self._workspace.selection.layer) is not None:
            self._edits.toggle_in_place(index)

    def add_top(self) -> None:
        for node in self._scene.selected_nodes()[-1:]:
            self._edits.add_top(node)

    # Getting around

    def select_all(self) -> None:
        indexes = (report.definition.index for report in self._workspace.analysis.layers)
        self._workspace.select(index for index in indexes if index is not None)

    def find(self) -> None:
        choices = []
        for layer in self._workspace.definition.layers:
            param, kind = layer.param, layer_types().get(layer.param.type)
            show = partial(self.show_layer, layer.index, select=True)
            category = kind.category if kind else None
            choices.append(Choice(param.name, show, param.type, category, " ".join(param.top)))
        self._ask("Find a layer by name, type or top", choices)

    def show_layer(self, index: int | None, *, select: bool = False) -> None:
        workspace = self._workspace
        other = TEST if workspace.phase == TRAIN else TRAIN
        if select and index not in self._scene.graph.node_of:
            workspace.phase = (
                other if workspace.analysis_of(other).report_at(index) else workspace.phase
            )
        if select and index is not None:
            self._canvas.annotator.uncover(index)
            workspace.select([index])
        if node := self._scene.graph.node_of.get(index):
            self._canvas.camera.reveal(QRectF(*node.box), readable=select)

    def fit(self) -> None:
        self._canvas.camera.fit(self._scene.bounds)

    def lay_out(self) -> None:
        self._edits.lay_out()
        self._canvas.frame_net()

    def _selected_top(self) -> Port | None:
        nodes = self._scene.selected_nodes()
        last = max(nodes, key=lambda node: node.reports[-1].position, default=None)
        return self._scene.selected_top() or (
            last.tops[-1 if last.group else 0] if last and last.tops else None
        )

    def _selected_text(self) -> str:
        blocks = map(self._workspace.net.layer_text, self._scene.selected_layers())
        return "".join(f"{block}\n" for block in blocks)

    def _choose_source(self, bottom: Port) -> None:
        choices = [
            Choice(
                top.name,
                partial(self._edits.connect, top, bottom),
                "" if top.shape is None else format_shape(top.shape),
                category_of(node.head),
                node.head.name,
            )
            for node in self._scene.graph.nodes
            if node is not bottom.node
            for top in node.tops
        ]
        self._ask(f"Connect {bottom.report.name} to the blob…", choices)

    def _ask(self, prompt: str, choices: list[Choice], at: QPointF | None = None) -> None:
        camera, nodes = self._canvas.camera, self._scene.selected_nodes()
        if at is None and nodes:
            at = QPointF(nodes[-1].x + nodes[-1].width + 40, nodes[-1].y + HEAD_HEIGHT / 2)
        if at is None or not camera.area.contains(at):
            at = self._canvas.cursor_place()
        self.chooser.open(prompt, choices, camera.to_view(at).toPoint())
