"""A prototxt file that can be edited as a graph."""

from collections.abc import Iterator
from contextlib import contextmanager

from netbrew.errors import NetbrewError
from netbrew.prototxt.links import INPUTS, LayerSlot
from netbrew.prototxt.rewiring import Rewiring
from netbrew.prototxt.text_document import TextDocument


class Document(TextDocument):
    """A net or solver file. An edit changes only the text that it must, or else nothing.

    A layer is given by its name or, where names repeat, by its index in the file. Graph edits
    move layers as needed to keep each after those that it reads, so indexes may change.
    """

    def add_layers(self, text: str) -> list[str]:
        """Adds the `layer { … }` blocks in `text` and gives their names, which are made unique."""
        with self._rewiring() as rewiring:
            handles = rewiring.add(text)
            return [rewiring.links.params[rewiring.index(handle)].name for handle in handles]

    def duplicate_layers(self, *layers: str | int) -> list[str]:
        """Adds copies, wired to each other like the originals, and gives their names."""
        indexes = sorted(set(map(self.index_of, layers)))
        return self.add_layers("\n".join(map(self.layer_text, indexes)))

    def delete_layer(self, layer: str | int, *, heal: bool = True) -> None:
        """With `heal`, whatever read the layer's first top reads its first bottom instead."""
        with self._rewiring() as rewiring:
            rewiring.delete([self.index_of(layer)], heal=heal)

    def connect(
        self, source: str | int, layer: str | int, *, top: int = 0, bottom: int = 0
    ) -> None:
        """Has a bottom of `layer` read a top of the layer `source`.

        `source` may also be a blob's name, and `bottom` one past the last to add a bottom.
        """
        with self._rewiring() as rewiring:
            rewiring.connect(
                self._source(rewiring, source, top), LayerSlot(self.index_of(layer), bottom)
            )

    def disconnect(self, layer: str | int, bottom: int = 0) -> None:
        """Where later bottoms follow, `bottom: ""` stays behind to keep them in their places."""
        with self._rewiring() as rewiring:
            rewiring.disconnect(LayerSlot(self.index_of(layer), bottom))

    def insert_before(self, layer: str | int, reader: str | int, *, bottom: int = 0) -> None:
        """Puts `layer`, which is in the net already, on the wire into a bottom of `reader`."""
        with self._rewiring() as rewiring:
            first = LayerSlot(self.index_of(layer), 0)
            rewiring.splice([first], first, LayerSlot(self.index_of(reader), bottom))

    def set_in_place(self, layer: str | int, in_place: bool = True) -> None:
        """Has the layer overwrite its first bottom, or gives it a top of its own."""
        with self._rewiring() as rewiring:
            rewiring.set_in_place(self.index_of(layer), in_place)

    def rename_layer(self, layer: str | int, name: str) -> None:
        """Layers of the same name in other phases are renamed too."""
        with self._rewiring() as rewiring:
            named = [
                i for i, param in rewiring.links.params.items() if i >= 0 and param.name == layer
            ]
            is_pair = len(named) == 2 and not rewiring.links.meet(*named)
            rewiring.rename_layer(named[0] if is_pair else self.index_of(layer), name)

    def rename_blob(self, blob: str, name: str) -> None:
        """Renames it in every top, bottom and `input` field."""
        with self._rewiring() as rewiring:
            rewiring.rename_blob(blob, name)

    @contextmanager
    def _rewiring(self) -> Iterator[Rewiring]:
        if self.kind != "net":
            raise NetbrewError("This is a solver, and only a net has layers.", file=self.path)
        with self.all_or_nothing():
            yield Rewiring(self)

    def _source(self, rewiring: Rewiring, source: str | int, top: int) -> LayerSlot:
        if isinstance(source, str):
            links = rewiring.links
            named = [i for i, param in links.params.items() if param.name == source and i != INPUTS]
            if len(named) == 1 or (len(named) == 2 and not links.meet(*named)):
                return LayerSlot(named[0], top)
            for index, tops in reversed(links.tops.items()):
                if source in tops:
                    return LayerSlot(index, tops.index(source))
        return LayerSlot(self.index_of(source), top)
