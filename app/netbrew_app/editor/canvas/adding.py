"""Bringing new layers into the net: from the palette, from the clipboard, or as copies."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from netbrew.diagram.graph import HEAD_HEIGHT, GraphNode, Port, Wire
from netbrew.diagram.layered import ROW_GAP, Point
from netbrew.errors import NetbrewError
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.links import OPEN, LayerSlot
from netbrew.prototxt.rewiring import Rewiring
from netbrew.prototxt.snippets import as_snippet
from netbrew_app.editor.canvas.edits import Edits
from netbrew_app.editor.canvas.placing import arranged
from netbrew_app.editor.canvas.scene import end_of, ends_of
from netbrew_app.editor.palette.catalog import PaletteEntry, as_text

_Added = tuple[list[int], list[GraphNode]]  # the indexes of new layers, and their nodes


class Adder:
    def __init__(self, edits: Edits) -> None:
        self._edits, self._workspace = edits, edits.workspace

    def add(
        self,
        entry: PaletteEntry,
        at: Point | None = None,
        source: Port | None = None,
        targets: Sequence[Port] = (),
        title: str = "",
    ) -> None:
        """Adds the entry with its middle `at`, reading `source` and read by `targets`.

        Without `at` it goes under its source, and the net keeps its automatic layout.
        """
        if not self._can_add(entry.snippet):
            return
        source = source if entry.has_bottom else None
        corner = None if at is None else (at[0], at[1] - HEAD_HEIGHT / 2)
        if at is None and self._workspace.positions and source is not None:
            corner = (source.at[0] - source.offset, source.at[1] + ROW_GAP)

        def add(rewiring: Rewiring) -> list[int]:
            text = entry.snippet or _new_text(entry, rewiring, source)
            readers = [end.layer for target in targets for end in ends_of(target)]
            handles = rewiring.add(text, min(readers) if source and readers else None)
            self._wire(rewiring, entry, handles, source, targets)
            return handles

        push = at is None and bool(targets)
        self._bring(title or f"Add {entry.title}", entry.snippet, add, corner, push=push)

    def insert(self, entry: PaletteEntry, wire: Wire) -> None:
        """A layer that ends a net, such as a loss, branches off instead."""
        self.add(entry, None, wire.source, [wire.target] if entry.passes_data_on else [])

    def append(self, entry: PaletteEntry, top: Port, title: str = "") -> None:
        """Between a top and all of its readers."""
        readers = [wire.target for wire in top.wires] if entry.passes_data_on else []
        self.add(entry, None, top, readers, title)

    def paste_after(self, text: str, top: Port, title: str) -> None:
        """Into the chain: the layers read `top`, and its readers read them."""
        try:
            entry = PaletteEntry(title, "", snippet=as_snippet(text))
            if not entry.has_bottom:
                raise NetbrewError("These layers begin with a data layer, which reads no blob.")
        except NetbrewError as error:
            self._workspace.refused.emit(error)
            return
        self.append(entry, top, title)

    def paste(self, text: str, at: Point, title: str = "Paste") -> None:
        if self._can_add(text):
            self._bring(title, text, lambda rewiring: rewiring.add(text), at)

    def _bring(
        self,
        title: str,
        text: str,
        add: Callable[[Rewiring], list[int]],
        at: Point | None,
        *,
        push: bool = False,
    ) -> None:
        """`add` gives the new layers' handles. `text`, if there is any, tells how many they are."""
        phase = self._workspace.phase

        def work(rewiring: Rewiring) -> _Added:
            indexes = list(map(rewiring.index, add(rewiring)))
            return indexes, [] if at is None else arranged(rewiring.definition, indexes, phase)

        def arrange(added: _Added) -> None:
            if at is not None:
                self._edits.placer.place_new(added[1], at, push=push)
            self._workspace.select_after_edit(added[0])

        size = text.count("type")
        self._edits.perform(title, size, work, arrange, lambda added: self._select(added[0]))

    def _can_add(self, text: str = "") -> bool:
        if not self._edits.is_editable():
            return False
        if self._workspace.net.is_legacy and not text.lstrip().startswith("layers"):
            self._edits.offer(
                'This net is in Caffe\'s old "layers" format, in which new layers cannot be '
                "written. Upgrading keeps its meaning and its comments, and can be undone.",
                "Upgrade",
                self._upgrade,
                "warning",
            )
            return False
        return True

    def _upgrade(self) -> None:
        with self._workspace.attempt("Upgrade"):
            self._workspace.net.upgrade()

    def _wire(
        self,
        rewiring: Rewiring,
        entry: PaletteEntry,
        handles: list[int],
        source: Port | None,
        targets: Sequence[Port],
    ) -> None:
        inlets = [
            LayerSlot(handle, slot)
            for handle in handles
            for slot, name in enumerate(rewiring.links.bottoms[rewiring.index(handle)])
            if name == OPEN
        ] or [LayerSlot(handles[0], 0)]
        for target in targets:
            is_label = target.role == "label" and not entry.has_bottom
            slot = min(int(is_label), len(rewiring.links.tops[rewiring.index(handles[-1])]) - 1)
            for end in ends_of(target):
                rewiring.connect(LayerSlot(handles[-1], slot), end)
        if source is None:
            return
        for inlet in inlets:
            rewiring.connect(end_of(source), inlet)
        if not entry.passes_data_on:
            for handle in handles:
                _connect_label(rewiring, handle)
        is_only_reader = len(targets) == len(source.wires)
        if (
            entry.prefers_in_place
            and len(inlets) == 1
            and is_only_reader
            and _may_overwrite(rewiring, source)
        ):
            rewiring.set_in_place(handles[0], True)

    def _select(self, indexes: list[int]) -> None:
        workspace = self._workspace
        if indexes and not any(map(workspace.analysis.report_at, indexes)):
            workspace.phase = TEST if workspace.phase == TRAIN else TRAIN
        if indexes:
            workspace.select(filter(workspace.analysis.report_at, indexes))


def _new_text(entry: PaletteEntry, rewiring: Rewiring, source: Port | None) -> str:
    shape = source.shape if source else None
    layers = entry.layers(rewiring.links, shape[1] if shape and len(shape) > 2 else None)
    if source is not None and len(rewiring.links.stand_ins(end_of(source))) == 1:
        maker = source.report if source.node.group else source.node.head
        for layer in layers:  # it can only be in the phases that its source is in
            layer.include.extend(maker.param.include)
    return as_text(layers)


def _may_overwrite(rewiring: Rewiring, top: Port) -> bool:
    """Not a data layer's top, nor a view of another blob, nor one that another phase reads."""
    maker, end = (top.report if top.node.group else top.node.head).layer, end_of(top)
    if not top.node.bottoms or len(top.node.tops) > 1 or (maker and maker.tops_share_data):
        return False
    return len(rewiring.links.readers[LayerSlot(rewiring.index(end.layer), end.slot)]) == 1


def _connect_label(rewiring: Rewiring, handle: int) -> None:
    """A loss that is added to a wire gets the net's labels too."""
    links = rewiring.links
    kind = layer_types().get(links.params[rewiring.index(handle)].type)
    if kind is None or kind.bottom_ports.required[1:] != ("label",):
        return
    for index, tops in links.tops.items():
        if len(tops) > 1 and not links.bottoms[index] and links.meet(index, rewiring.index(handle)):
            rewiring.connect(LayerSlot(rewiring.handle(index), 1), LayerSlot(handle, 1))
            return
