"""Edits of a net's graph, carried out as edits of names and of the order of layers."""

from __future__ import annotations

import re
from collections.abc import Iterable

from netbrew.errors import NetbrewError, errors_among
from netbrew.prototxt import patching
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.links import INPUTS, OPEN, LayerSlot, Links
from netbrew.prototxt.naming import uniquely_named
from netbrew.prototxt.patching import Patch
from netbrew.prototxt.snippets import read_layers
from netbrew.prototxt.text_document import TextDocument
from netbrew.util.wording import unique_name

# Lists that hold one value for each bottom, with the value for a new bottom.
_PER_BOTTOM = {"propagate_down": True, "eltwise_param.coeff": 1}
_BLANKS = re.compile(r"\s*[,;]?\s*")


class Rewiring:
    """Its methods take a layer's handle: its index when the rewiring began, wherever it is now.

    Two things stay true. A layer comes after those that it reads. And a layer that works in
    place is the only reader of what it overwrites, as Caffe demands.
    """

    def __init__(self, document: TextDocument) -> None:
        if not document.parses:
            first = errors_among(document.definition().problems)[0]
            message = "The text has a syntax error. Correct that first."
            raise NetbrewError(message, file=document.path, line=first.line)
        self._document = document
        self._handles = list(range(document.layer_count))
        self._next_handle = document.layer_count
        self._known = (document.source, Links(document.definition(), document._links))
        document._links = self._known[1]

    @property
    def links(self) -> Links:
        """By today's indexes, not by handles."""
        if self._known[0] is not self._document.source:
            self._known = (
                self._document.source,
                Links(self._document.definition(), self._known[1]),
            )
        return self._known[1]

    @property
    def definition(self) -> NetDefinition:
        return self._document.definition()

    def index(self, handle: int) -> int:
        return INPUTS if handle == INPUTS else self._handles.index(handle)

    def handle(self, index: int) -> int:
        return INPUTS if index == INPUTS else self._handles[index]

    def add(self, text: str, index: int | None = None) -> list[int]:
        """Adds the layers in `text` under unique names, and gives their handles."""
        new = read_layers(text)
        blocks = uniquely_named(new, self.links)
        if index is None:  # data layers belong at the top, with their like
            index = self._document.layer_count
            if not any(layer.param.bottom for layer in new.definition().layers) and all(
                layer.param.type.endswith(("Data", "Input")) for layer in new.definition().layers
            ):
                index = next((i for i, names in self.links.bottoms.items() if names), index)
        self._document.insert_layers(index, "\n".join(blocks))
        handles = list(range(self._next_handle, self._next_handle + len(blocks)))
        self._next_handle += len(blocks)
        self._handles[index:index] = handles
        return handles

    def connect(self, top: LayerSlot, bottom: LayerSlot) -> None:
        source, reader = self._top(top), self._now(bottom)
        links = self.links
        present = links.bottoms[reader.layer][reader.slot : reader.slot + 1]
        if present == [links.tops[source.layer][source.slot]] and source in links.sources[reader]:
            return
        self._check_connection(source, reader)
        if links.is_in_place(reader):
            self._step_out(reader)
        for rival in self.links.overwriters(source):
            if self._can_step_out(rival):
                self._step_out(rival)
        name = self.links.tops[source.layer][source.slot]
        self._put_after(self._writers(source, reader.layer), reader.layer)
        self._write_bottom(self._now(bottom), name)

    def disconnect(self, bottom: LayerSlot, *, close_gap: bool = False) -> None:
        reader = self._bottom(bottom)
        in_place = [
            LayerSlot(reader.layer, slot) for slot in range(len(self.links.tops[reader.layer]))
        ]
        for end in filter(self.links.is_in_place, in_place):
            if end == reader or (close_gap and end.slot > reader.slot):
                self._step_out(end)
        self._document.set_field(reader.layer, f"bottom[{reader.slot}]", OPEN)
        names = self.links.bottoms[reader.layer]
        doomed = [reader.slot] if close_gap else []
        kept = [slot for slot in range(len(names)) if slot not in doomed]
        while kept and names[kept[-1]] == OPEN:
            doomed.append(kept.pop())
        for slot in sorted(doomed, reverse=True):
            for field in ("bottom", *self._per_bottom_lists(reader.layer)):
                self._document.clear_field(reader.layer, f"{field}[{slot}]")

    def splice(self, inlets: Iterable[LayerSlot], outlet: LayerSlot, bottom: LayerSlot) -> None:
        """Reroutes what `bottom` reads into `inlets`, and has it read `outlet` instead."""
        sources = self.links.sources[self._bottom(bottom)]
        if not sources:
            raise self._refusal(self.index(bottom.layer), "That bottom is not connected.")
        last = max(sources)
        top = LayerSlot(self.handle(last.layer), last.slot)
        self.connect(outlet, bottom)
        for inlet in inlets:
            self.connect(top, inlet)

    def delete(self, handles: Iterable[int], *, heal: bool = True) -> None:
        """With `heal`, whatever read a layer's first top reads its first bottom instead."""
        unread: set[int] = set()  # these need no rewiring, and so can go together
        for index in sorted(set(map(self.index, handles)), reverse=True):
            tops = [LayerSlot(index, slot) for slot in range(len(self.links.tops[index]))]
            tops = [top for top in tops if not (heal and self.links.is_in_place(top))]
            if any(end.layer not in unread for top in tops for end in self.links.namesakes(top)[1]):
                self._remove(unread)
                unread = set()
                for top in reversed(tops):
                    self._release(top, heal=heal)
            unread.add(index)
        self._remove(unread)

    def set_in_place(self, handle: int, in_place: bool) -> None:
        links, end = self.links, LayerSlot(self.index(handle), 0)
        if links.is_in_place(end) == in_place:
            return
        if not in_place:
            self._step_out(end)
            return
        if not links.sources[end] or not links.tops[end.layer]:
            raise self._refusal(
                end.layer, "To work in place it needs a top and a connected bottom."
            )
        name = links.bottoms[end.layer][0]
        for source in links.sources[end]:
            for rival in sorted(links.readers[source] - {end}):
                if links.meet(rival.layer, end.layer):
                    raise self._refusal(
                        end.layer,
                        f'It cannot overwrite "{name}", which "{links.params[rival.layer].name}" '
                        "reads too.",
                    )
        tops, bottoms = links.namesakes(end)
        if any(top != end and not links.is_in_place(top) for top in tops):
            raise self._refusal(end.layer, "A layer of another phase makes the same top.")
        self._rename(tops, bottoms, name)

    def rename_layer(self, handle: int, name: str) -> None:
        """Its namesakes in other phases go along, since they share weights by name."""
        links, index = self.links, self.index(handle)
        old = links.params[index].name
        if name == old:
            return
        renamed = [
            other
            for other, param in links.params.items()
            if other == index or (param.name == old and not links.meet(other, index))
        ]
        for other, param in links.params.items():
            if param.name == name and any(links.meet(other, each) for each in renamed):
                raise self._refusal(index, f'Another layer is named "{name}". Choose another name.')
        if not name:
            raise self._refusal(index, "A layer needs a name.")
        for other in renamed:
            self._document.set_field(other, "name", name)

    def rename_blob(self, old: str, name: str) -> None:
        tops, bottoms = (
            self._mentions(old, ends) for ends in (self.links.tops, self.links.bottoms)
        )
        if old == OPEN or not (tops or bottoms):
            raise NetbrewError(f'There is no blob named "{old}". Check its name.')
        if name == OPEN:
            raise NetbrewError("A blob needs a name.")
        if name != old and self._mentions(name, self.links.tops):
            raise NetbrewError(f'Another blob is named "{name}". Choose another name.')
        self._rename(tops, bottoms, name)

    def _now(self, end: LayerSlot) -> LayerSlot:
        return LayerSlot(self.index(end.layer), end.slot)

    def _top(self, end: LayerSlot) -> LayerSlot:
        return self._existing(self._now(end), self.links.tops, "top")

    def _bottom(self, end: LayerSlot) -> LayerSlot:
        return self._existing(self._now(end), self.links.bottoms, "bottom")

    def _existing(self, end: LayerSlot, names: dict[int, list[str]], noun: str) -> LayerSlot:
        if not 0 <= end.slot < len(names[end.layer]):
            raise self._refusal(end.layer, f"It has no {noun} {end.slot}; they count from 0.")
        return end

    def _refusal(self, index: int, message: str) -> NetbrewError:
        return NetbrewError(message, layer=self.links.params[index].name)

    @staticmethod
    def _mentions(name: str, ends: dict[int, list[str]]) -> list[LayerSlot]:
        return [
            LayerSlot(index, slot)
            for index, names in ends.items()
            for slot, each in enumerate(names)
            if each == name
        ]

    def _check_connection(self, source: LayerSlot, reader: LayerSlot) -> None:
        links = self.links
        giver = links.params[source.layer].name
        if not 0 <= reader.slot <= len(links.bottoms[reader.layer]) + 8:
            raise self._refusal(reader.layer, f"It has no bottom {reader.slot}.")
        if source.layer == reader.layer:
            raise self._refusal(reader.layer, "A layer cannot read its own top.")
        stand_ins = {end.layer for end in links.stand_ins(source)}
        if not any(links.meet(index, reader.layer) for index in stand_ins):
            raise self._refusal(reader.layer, f'It is never in the same phase as "{giver}".')
        if max(stand_ins) >= reader.layer and stand_ins & links.downstream(reader.layer):
            message = f'"{giver}" depends on this layer, so that wire would close a loop.'
            raise self._refusal(reader.layer, message)

    def _writers(self, source: LayerSlot, reader: int) -> set[int]:
        """The layers that must have run before `reader` may take the blob of `source`."""
        links = self.links
        ends = list(links.stand_ins(source))
        for end in ends:  # it grows: layers of one phase that could not step out of place
            ends += links.overwriters(end)
        return {end.layer for end in ends if links.meet(end.layer, reader)}

    def _put_after(self, writers: set[int], reader: int) -> None:
        """Moves whichever are fewer: what the writers need up, or what needs the reader down."""
        last = max(writers)
        if last < reader:
            return
        rising = sorted(index for index in self.links.upstream(writers) if index >= reader)
        sinking = sorted(index for index in self.links.downstream(reader) if index <= last)
        if reader in rising:
            raise self._refusal(reader, "That wire would close a loop in another phase.")
        if len(rising) <= len(sinking):
            moves = [(index, reader + count) for count, index in enumerate(rising)]
        else:
            moves = [(index, last - count) for count, index in enumerate(reversed(sinking))]
        for index, to in moves:
            self._document.move_layer(index, to)
            self._handles.insert(to, self._handles.pop(index))

    def _write_bottom(self, reader: LayerSlot, name: str) -> None:
        lists = self._per_bottom_lists(reader.layer)
        for slot in range(len(self.links.bottoms[reader.layer]), reader.slot + 1):
            for field in lists:
                self._document.set_field(reader.layer, f"{field}[{slot}]", _PER_BOTTOM[field])
            if slot < reader.slot:
                self._document.set_field(reader.layer, f"bottom[{slot}]", OPEN)
        self._document.set_field(reader.layer, f"bottom[{reader.slot}]", name)

    def _per_bottom_lists(self, index: int) -> list[str]:
        param = self.links.params[index]
        lengths = (len(param.propagate_down), len(param.eltwise_param.coeff))
        return [f for f, n in zip(_PER_BOTTOM, lengths, strict=True) if n == len(param.bottom) > 0]

    def _can_step_out(self, end: LayerSlot) -> bool:
        """Not if it is in one phase only, and its readers count on the name in the other."""
        return end not in self.links.namesakes(end)[1]

    def _step_out(self, end: LayerSlot) -> None:
        """Gives a layer that works in place a top of its own."""
        if not self._can_step_out(end):
            raise self._refusal(
                end.layer,
                "It is left out of some phases, which only works in place. Remove its include or "
                "exclude rule first.",
            )
        links = self.links
        blobs = {n for ends in (links.tops, links.bottoms) for each in ends.values() for n in each}
        name = unique_name(links.params[end.layer].name or "top", blobs)
        self._rename(*links.namesakes(end), name)

    def _release(self, top: LayerSlot, *, heal: bool) -> None:
        """Finds the readers of a top that is about to go another source, or none."""
        links = self.links
        if links.is_in_place(top) and not self._can_step_out(top):
            return
        # Readers that another phase still serves keep their bottom.
        orphans = [end for end in links.readers[top] if links.sources[end] == {top}]
        if heal and top.slot == 0 and links.sources[top] and orphans:
            self._bypass(top, orphans)
        else:
            for orphan in sorted(orphans, reverse=True):
                self.disconnect(LayerSlot(self.handle(orphan.layer), orphan.slot))

    def _remove(self, indexes: set[int]) -> None:
        """Of layers in a row, all but the last go in one patch, since each edit reads the file."""
        document, patches, last_in_row = self._document, [], []
        for index in sorted(indexes):
            if index + 1 in indexes and not document.scope(index).node.listed:
                start, end = document.layer_span(index)
                spare = _BLANKS.match(document.text, end)
                patches.append(Patch(start, spare.end() if spare else end, ""))
            else:
                last_in_row.append(index - len(patches))
        document.text = patching.apply(document.text, patches)
        for index in reversed(last_in_row):
            document.remove_layer(index)
        self._handles = [each for index, each in enumerate(self._handles) if index not in indexes]

    def _bypass(self, top: LayerSlot, readers: list[LayerSlot]) -> None:
        links = self.links
        is_shared = any(links.readers[source] != {top} for source in links.sources[top])
        for reader in readers:
            if is_shared and links.is_in_place(reader):
                self._step_out(reader)
        tops, bottoms = self.links.namesakes(top)
        self._rename(tops - {top}, bottoms, links.bottoms[top.layer][0])

    def _rename(self, tops: Iterable[LayerSlot], bottoms: Iterable[LayerSlot], name: str) -> None:
        for field, ends in (("top", tops), ("bottom", bottoms)):
            for index, slot in sorted(ends):
                if index == INPUTS:
                    self._document.set_field(None, f"input[{slot}]", name)
                else:
                    self._document.set_field(index, f"{field}[{slot}]", name)
