"""Layers that were taken out of a net to go into a chain, and those that the user has saved.

A snippet takes its input at every empty bottom, and its last layer gives its output.
"""

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from netbrew.errors import NetbrewError
from netbrew.prototxt.bulk import rewrite_layers
from netbrew.prototxt.links import OPEN, LayerSlot, Links
from netbrew.prototxt.text_document import TextDocument
from netbrew.util import files, home

_LONGEST_NAME = 60
_SUFFIX = ".prototxt"


def read_layers(text: str) -> TextDocument:
    """Refuses a text that is not whole layers."""
    layers = TextDocument(text, "net")
    if not layers.parses or not layers.definition().layers:
        raise NetbrewError("This text holds no layers. Give whole layer { … } blocks.")
    layers.upgrade_inputs()
    return layers


def as_snippet(text: str) -> str:
    """Empties the bottoms that read the first blob from outside. Others, such as labels, stay."""
    layers = read_layers(text)
    links = Links(layers.definition())
    outside = [
        (LayerSlot(index, slot), name)
        for index, names in links.bottoms.items()
        for slot, name in enumerate(names)
        if not links.sources[LayerSlot(index, slot)]
    ]
    inlets = [end for end, name in outside if name == outside[0][1]]

    def rewrite(index: int, block: str) -> str:
        layer = TextDocument(block, "net")
        for inlet in inlets:
            if inlet.layer == index:
                layer.set_field(0, f"bottom[{inlet.slot}]", OPEN)
        return layer.text

    rewrite_layers(layers, [inlet.layer for inlet in inlets], rewrite)
    return layers.text


def blocks_folder() -> Path:
    """A plain prototxt file for each block, so that they can be handed around."""
    return home.settings_folder() / "blocks"


def saved_blocks() -> dict[str, Path]:
    with suppress(OSError):
        paths = sorted(blocks_folder().glob(f"*{_SUFFIX}"))
        return {unquote(path.name.removesuffix(_SUFFIX)): path for path in paths}
    return {}


def save_block(name: str, text: str) -> None:
    """Replaces a block of that name."""
    if not 0 < len(name.strip()) <= _LONGEST_NAME:
        raise NetbrewError(f"Give the block a name of up to {_LONGEST_NAME} characters.")
    block = read_layers(as_snippet(text))
    block.upgrade()
    stem = "".join(each if each.isalnum() else quote(each, safe=" +()–") for each in name.strip())
    with suppress(OSError):  # writing there next gives the reason
        blocks_folder().mkdir(parents=True, exist_ok=True)
    block.save(saved_blocks().get(name.strip(), blocks_folder() / f"{stem}{_SUFFIX}"))


def delete_block(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise NetbrewError(f"It cannot be deleted: {files.reason(error)}", file=path) from error
