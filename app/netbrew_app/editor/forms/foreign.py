"""Rows for the fields of Caffe's forks, of which only the text is known."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from netbrew.errors import NetbrewError
from netbrew.prototxt import paths, values
from netbrew.prototxt.syntax import Node
from netbrew.prototxt.values import Raw
from netbrew_app.editor.forms.fields import MOST_ITEMS, Fields
from netbrew_app.editor.forms.item import FormItem

_TIP = "Caffe has no such field. It is kept in the file as it is written."
_WORD = re.compile(r"-?[\w.+-]+", re.ASCII)


def foreign_items(fields: Fields, foreign: Iterable[str]) -> Iterator[FormItem]:
    if not fields.document.parses:
        return
    block = fields.document.scope(fields.index).node
    for path in foreign:
        *around, last = paths.split(path)
        parent = [block, *paths.follow(block, around)][-1]
        yield from _items(fields, path, parent.named(last.name), 0)


def new_field_item(fields: Fields) -> FormItem:
    return FormItem(
        "new field",
        "text",
        "add a field",
        commit=partial(_add, fields),
        default="block.field: value",
        tip="Writes any field, a fork's too, exactly as you type it.",
        is_live=False,
    )


def _items(fields: Fields, path: str, nodes: list[Node], depth: int) -> Iterator[FormItem]:
    name = path.rpartition(".")[2]
    row = FormItem(path, "text", name, tip=f"{path}\n{_TIP}", depth=depth, removes=True)
    if len(nodes) > 1 and all(node.pieces and not node.is_quoted for node in nodes):
        text = ", ".join(map(values.text_of, nodes))
        commit = partial(_set_words, fields, path)
        yield replace(row, value=text, commit=commit, reset=partial(fields.set, path, None))
        return
    for position, node in enumerate(nodes[:MOST_ITEMS]):
        each = f"{path}[{position}]" if len(nodes) > 1 else path
        own = replace(row, key=each, reset=partial(fields.set, each, None))
        if node.children is None:
            write = _set_text if node.is_quoted else _set_words
            yield replace(own, value=values.text_of(node), commit=partial(write, fields, each))
        else:
            yield replace(own, kind="label")
            for inner in dict.fromkeys(child.name for child in node.children):
                yield from _items(fields, f"{each}.{inner}", node.named(inner), depth + 1)


def _set_text(fields: Fields, path: str, text: str) -> None:
    fields.set(path, Raw(values.quote(text)))


def _set_words(fields: Fields, path: str, text: str) -> None:
    words = text.replace(",", " ").split()
    if not all(map(_WORD.fullmatch, words)) or (path.endswith("]") and len(words) > 1):
        raise NetbrewError("Give a number or a bare word, or several with commas between them.")
    spelled = [Raw(word) for word in words]
    fields.set(path, spelled[0] if len(spelled) == 1 else spelled or None)


def _add(fields: Fields, text: str) -> None:
    path, _, value = (part.strip() for part in text.partition(":"))
    if text.strip():
        if not value:
            raise NetbrewError("Write the field's path, a colon and its value.")
        fields.set(path, Raw(value))
