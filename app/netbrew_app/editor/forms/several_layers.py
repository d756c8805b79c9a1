"""The form for several selected layers: a change goes to all of them that are of one type."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from netbrew.prototxt.bulk import set_in_layers
from netbrew.prototxt.definition import LayerDefinition
from netbrew_app.editor.forms.fields import Fields, value_in
from netbrew_app.editor.forms.item import FormItem, heading
from netbrew_app.editor.forms.layer_items import LayerItems

MIXED = "(differs)"


@dataclass(frozen=True)
class SharedFields(Fields):
    layers: Sequence[LayerDefinition] = ()

    def set(self, path: str, value: object) -> None:
        verb, name = "Clear" if value is None else "Set", path.rpartition(".")[2]
        indexes = [layer.index for layer in self.layers if layer.index is not None]
        with self.workspace.edit(f"{verb} {name} of {len(indexes)} Layers", self.gesture()):
            set_in_layers(self.document, indexes, path, value)

    def item(self, path: str, label: str = "", depth: int = 0) -> FormItem:
        item, own = super().item(path, label, depth), self.get(path)
        if all(value_in(layer.param, path) == own for layer in self.layers):
            return item
        item = replace(item, is_changed=True, reset=partial(self.set, path, None))
        if item.kind == "text":
            return replace(item, value="", default=MIXED)
        choices = {MIXED: "", **(item.choices or {"true": "", "false": ""})}
        return replace(item, kind="choice", value=MIXED, choices=choices)

    def _commit(self, path: str, text: str) -> None:
        if text != MIXED:
            super()._commit(path, text)


class SharedItems(LayerItems):
    """Without the name and the wires, which are each layer's own."""

    def main(self) -> list[FormItem]:
        items = self.fields.all_items([*self._common, *self._promoted])
        if rates := list(self._specs("lr_mult", "decay_mult")):
            items += [heading("Learning"), *rates]
        return items

    def folded(self) -> Iterator[FormItem]:
        yield from self.fields.all_items(self._folded)
        yield from self.fields.rare_filler_items([*self._common, *self._promoted, *self._folded])


def type_item(
    layers: Sequence[LayerDefinition], current: str, choose: Callable[[str], None]
) -> list[FormItem]:
    """The row that says which of the selection's types is edited, if there are several."""
    counts = Counter(layer.param.type for layer in layers)
    types = {f"{kind} ({count})": kind for kind, count in counts.most_common()}
    if len(types) < 2:
        return []
    return [
        FormItem(
            "edited type",
            "choice",
            "edit the",
            f"{current} ({counts[current]})",
            lambda label: choose(types[label]),
            choices=dict.fromkeys(types, ""),
            tip="Which of the selected layers the settings below apply to.",
        )
    ]
