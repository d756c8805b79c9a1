"""One edit of many layers, at the cost of reading the file once rather than once for each."""

from collections.abc import Callable, Iterable

from netbrew.prototxt import patching
from netbrew.prototxt.patching import Patch
from netbrew.prototxt.text_document import TextDocument


def rewrite_layers(
    document: TextDocument, indexes: Iterable[int], rewrite: Callable[[int, str], str]
) -> None:
    """`rewrite` takes a layer's index and its block, and gives the block to put in its place."""
    patches = []
    for index in sorted(set(indexes)):
        start, end = document.layer_span(index)
        block = rewrite(index, document.layer_text(index))
        if (node := document.scope(index).node).listed:  # in a list, blocks have no name
            block = block.removeprefix(f"{node.name} ")
        patches.append(Patch(start, end, block))
    document.text = patching.apply(document.text, patches)


def set_in_layers(
    document: TextDocument, indexes: Iterable[int], field: str, value: object
) -> None:
    """`set_field` for each of them, or for none if one refuses."""

    def rewrite(_index: int, text: str) -> str:
        block = TextDocument(text, "net")
        block.set_field(0, field, value)
        return block.text

    rewrite_layers(document, indexes, rewrite)
