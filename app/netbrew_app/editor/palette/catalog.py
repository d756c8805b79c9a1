"""What the palette offers, and the text with which each entry joins a net."""

from __future__ import annotations

import functools
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from google.protobuf import text_format

from netbrew.data.samples import ensure_sample
from netbrew.errors import NetbrewError
from netbrew.layers.base import Category, Layer
from netbrew.layers.data.images import Data
from netbrew.layers.dropout import Dropout
from netbrew.layers.registry import layer_types, summary, traits
from netbrew.proto.caffe_pb2 import TEST, TRAIN, LayerParameter, NetParameter
from netbrew.prototxt.links import Links
from netbrew.prototxt.snippets import read_layers, saved_blocks
from netbrew.util.text import read_text
from netbrew.util.wording import listed, unique_name
from netbrew_app.editor.palette.blocks import BLOCKS, Block, layer_text

BLOCKS_GROUP, OWN_GROUP = "Blocks", "Your Blocks"
# What a first net is made of. These lead every search, and the palette.
ESSENTIALS = (
    *("Data", "Convolution", "Pooling", "ReLU", "InnerProduct", "Dropout", "SoftmaxWithLoss"),
    "Accuracy",
)


@dataclass(frozen=True)
class PaletteEntry:
    title: str
    summary: str
    kind: type[Layer] | None = None  # for a single layer
    block: Block | None = None
    snippet: str = ""  # the text of layers that were copied or saved
    file: Path | None = None  # of one of the user's own blocks

    @property
    def category(self) -> Category | None:
        return self.kind.category if self.kind else None

    @property
    def group(self) -> str:
        return self.kind.category.value if self.kind else OWN_GROUP if self.file else BLOCKS_GROUP

    @property
    def fork(self) -> str:
        return self.kind.fork if self.kind else ""

    @property
    def other_names(self) -> tuple[str, ...]:
        if self.kind is not None:  # its own, and not those of a type that it derives from
            return tuple(vars(self.kind).get("other_names", ()))
        return self.block.other_names if self.block else ()

    @property
    def has_bottom(self) -> bool:
        if self.snippet:
            return bool(self._params[0].bottom) or not traits(self._params[0].type).is_source
        return self.kind is None or self.kind.bottom_ports.allows(1) or self._needs_bottoms

    @property
    def has_top(self) -> bool:
        return self.kind is None or bool(self.kind.top_ports.role(0)) or self.kind.type == "Python"

    @property
    def passes_data_on(self) -> bool:
        """Whether it makes sense in the middle of a wire."""
        if self.snippet:
            last = self._params[-1]
            return (
                self.has_bottom and bool(last.top) and traits(last.type).category != Category.LOSS
            )
        is_end = self.category == Category.LOSS or (self.block and self.block.ends_net)
        return self.has_bottom and self.has_top and not is_end

    @property
    def prefers_in_place(self) -> bool:
        kind = traits(self._params[0].type) if self.snippet else self.kind
        is_usual = kind is not None and kind.category in (
            Category.ACTIVATION,
            Category.NORMALIZATION,
        )
        return bool(kind and kind.in_place and (is_usual or issubclass(kind, Dropout)))

    @property
    def _needs_bottoms(self) -> bool:
        return bool(self.kind and self.kind.bottom_ports.required)

    @functools.cached_property
    def _params(self) -> list[LayerParameter]:
        return [layer.param for layer in read_layers(self.snippet).definition().layers]

    def layers(self, net: Links, channels: int | None = None) -> list[LayerParameter]:
        """With working settings, and names that suit the net."""
        if self.block is not None:
            text = self.block.write(unique_name(f"{self.block.stem}1", net.names()), channels)
        else:
            assert self.kind is not None
            text = _starter(self.kind, net)
        layers = list(text_format.Parse(text, NetParameter()).layer)
        return _on_bundled_data(layers[0], net) if self.kind is Data else layers


@functools.cache
def entries() -> dict[str, PaletteEntry]:
    """By title, essentials first."""
    found = [PaletteEntry(name, summary(kind), kind) for name, kind in layer_types().items()]
    found += [PaletteEntry(each.title, each.write.__doc__ or "", block=each) for each in BLOCKS]
    order = {title: place for place, title in enumerate(ESSENTIALS)}
    return {e.title: e for e in sorted(found, key=lambda entry: order.get(entry.title, len(order)))}


def own_blocks() -> list[PaletteEntry]:
    """Read each time, since files may be put there. One that holds no layers is left out."""
    found = []
    for name, path in saved_blocks().items():
        with suppress(NetbrewError):
            text = read_text(path)[0]
            types = [layer.param.type for layer in read_layers(text).definition().layers]
            found.append(PaletteEntry(name, f"{listed(types, 8)}.", snippet=text, file=path))
    return found


def as_text(layers: list[LayerParameter]) -> str:
    return text_format.MessageToString(NetParameter(layer=layers), as_utf8=True)


def _starter(kind: type[Layer], net: Links) -> str:
    name = kind.name_stem or kind.type.lower()
    if kind.category == Category.DATA and not kind.bottom_ports.required:
        roles = kind.top_ports.required + kind.top_ports.optional
        return layer_text(name, kind.type, [], list(roles), kind.starter)
    name = unique_name(name if kind.category == Category.LOSS else f"{name}1", net.names())
    count = len(kind.top_ports.required) or int(kind.is_loss or kind.top_ports.allows(1))
    count = 2 if kind.type in ("Slice", "Split") else count  # with one top they would do nothing
    tops = [name] if count == 1 else [f"{name}_{number + 1}" for number in range(count)]
    return layer_text(name, kind.type, [], tops, kind.starter)


def _on_bundled_data(layer: LayerParameter, net: Links) -> list[LayerParameter]:
    """One for each phase; or, if just one phase has lost its data layer, one for that."""
    fed = set().union(*(net.states[i] for i, p in net.params.items() if p.type == "Data"))
    folder = ensure_sample("fashion_mnist")
    layers = []
    for phase in sorted({TRAIN, TEST} - fed or {TRAIN, TEST}):
        twin = LayerParameter()
        twin.CopyFrom(layer)
        twin.include.add(phase=phase)
        database = "train_lmdb" if phase == TRAIN else "test_lmdb"
        twin.data_param.source = (folder / database).as_posix()
        if phase == TEST:
            twin.data_param.batch_size = 100
        layers.append(twin)
    return layers
