"""Which rows a layer's form has, and in what order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

from netbrew.analysis.report import LayerReport
from netbrew.errors import NetbrewError
from netbrew.layers.registry import layer_types, summary
from netbrew.proto.caffe_pb2 import Phase
from netbrew.prototxt import legacy
from netbrew.prototxt.definition import LayerDefinition
from netbrew_app.editor.forms.fields import MOST_ITEMS, Fields
from netbrew_app.editor.forms.foreign import foreign_items, new_field_item
from netbrew_app.editor.forms.form import FieldForm
from netbrew_app.editor.forms.item import FormItem, heading
from netbrew_app.editor.forms.sample_shape import lacks_data, sample_shape_item

_BOTH = "both"
_UNWIRED = "(not connected)"
_RARE = ("loss_weight", "propagate_down", "phase")


class LayerItems:
    def __init__(
        self, form: FieldForm, fields: Fields, layer: LayerDefinition, report: LayerReport | None
    ) -> None:
        self.fields, self.layer, self.report = fields, layer, report
        self.param, self.workspace = layer.param, fields.workspace
        self.kind = layer_types().get(self.param.type)
        self._common = list(self.kind.common_fields) if self.kind else []
        given = [spec.name for spec, _ in self.param.ListFields() if spec.name.endswith("_param")]
        blocks = dict.fromkeys([*(self.kind.param_fields if self.kind else ()), *given])
        others = [
            path
            for block in blocks
            for spec in getattr(self.param, block).DESCRIPTOR.fields
            if (path := f"{block}.{spec.name}") not in self._common
            and (fields.get(path) is not None or not _is_obsolete(path))
        ]
        others += _RARE
        self._promoted = form.promote(others, lambda path: fields.get(path) is not None)
        self._folded = [path for path in others if path not in self._promoted]
        self._rules = form.promote(["rules"], lambda _: self._phase_choice() is None)

    def main(self) -> list[FormItem]:
        fields = self.fields
        name = replace(fields.item("name"), commit=self._rename, is_live=False)
        items = [replace(name, is_changed=False, reset=None)]
        if self.kind is None:
            items.append(self._type())
        items += fields.all_items([*self._common, *self._promoted])
        if self.report is not None and lacks_data(self.report):
            items.insert(2, sample_shape_item(self.workspace))
        if foreign := list(foreign_items(fields, self.layer.foreign_fields)):
            items += [heading("Not in Caffe"), *foreign]
        items += [heading("Connections"), *self._connections()]
        items += self._rule_items() if self._rules else self._phase()
        if rates := list(self._specs("lr_mult", "decay_mult")):
            items += [heading("Learning"), *rates]
        return items

    def folded(self) -> Iterator[FormItem]:
        yield from self.fields.all_items(self._folded)
        yield from self.fields.rare_filler_items([*self._common, *self._promoted, *self._folded])
        yield from self._spare_ports()
        yield from self._specs("name", "share_mode")
        if not self._rules:
            yield from self._rule_items()
        if self.kind is not None:
            yield self._type()
        yield new_field_item(self.fields)

    def _type(self) -> FormItem:
        item = replace(self.fields.item("type"), is_changed=False, reset=None)
        choices = {name: summary(kind) for name, kind in layer_types().items()}
        return replace(item, kind="choice", choices=choices) if self.kind else item

    def _specs(self, *names: str) -> Iterator[FormItem]:
        learnables = self.report.learnables if self.report else ()
        for position in range(min(max(len(learnables), len(self.param.param)), MOST_ITEMS)):
            known = learnables[position] if position < len(learnables) else None
            if known is None or known.learned:
                role = known.role if known else f"param[{position}]"
                for name in names:
                    label = f"{role} {'shared as' if name == 'name' else name}"
                    yield self.fields.item(f"param[{position}].{name}", label)

    # Connections

    def _connections(self) -> Iterator[FormItem]:
        kind, bottoms, tops = self.kind, self.param.bottom, self.param.top
        yield from map(self._bottom, range(min(len(bottoms), MOST_ITEMS)))
        if kind and len(bottoms) < len(kind.bottom_ports.required):
            yield self._bottom(len(bottoms))
        least = 0 if kind and not kind.top_ports.allows(1) else 1
        yield from map(self._top, range(min(max(len(tops), least), MOST_ITEMS)))
        if kind and kind.in_place and bottoms and tops:
            state = str(bottoms[0] == tops[0]).lower()
            tip = "Overwrite the bottom instead of making a new blob, which saves its memory."
            yield FormItem("in place", "check", "in place", state, self._set_in_place, tip=tip)

    def _spare_ports(self) -> Iterator[FormItem]:
        kind, bottoms, tops = self.kind, len(self.param.bottom), len(self.param.top)
        if not kind or (
            kind.bottom_ports.allows(bottoms) and kind.bottom_ports.allows(bottoms + 1)
        ):
            yield replace(self._bottom(bottoms), label="another bottom")
        if tops and (not kind or kind.top_ports.allows(tops + 1)):
            yield replace(self._top(tops), label="another top")

    def _bottom(self, position: int) -> FormItem:
        role = self.kind.bottom_ports.role(position) if self.kind else ""
        item = self.fields.item(f"bottom[{position}]", _port("bottom", role))
        return replace(
            item,
            kind="choice",
            value=item.value or _UNWIRED,
            commit=partial(self._connect, position),
            choices=dict.fromkeys([_UNWIRED, *self._blobs], ""),
            is_changed=False,
            reset=None,
        )

    def _top(self, position: int) -> FormItem:
        role = self.kind.top_ports.role(position) if self.kind else ""
        item = self.fields.item(f"top[{position}]", _port("top", role))
        item = replace(item, is_changed=False, is_live=False)
        if position == len(self.param.top):
            return replace(item, commit=self._add_top, default=f"name of a new {role or 'top'}")
        item = replace(item, commit=partial(self._rename_blob, item.value), removes=True)
        return item if 0 < position == len(self.param.top) - 1 else replace(item, reset=None)

    @cached_property
    def _blobs(self) -> dict[str, tuple[int | str, int]]:
        """Each blob made above this layer, the nearest first, with its last producer and top."""
        layers = self.workspace.definition.layers
        found: dict[str, tuple[int | str, int]] = {}
        for layer in reversed(layers[: layers.index(self.layer)]):
            for top, name in enumerate(layer.param.top[:]):
                if name and name not in found:
                    found[name] = name if layer.index is None else layer.index, top
        return found

    @property
    def _index(self) -> int:
        assert self.layer.index is not None
        return self.layer.index

    def _rename(self, name: str) -> None:
        if name != self.param.name:
            with self.workspace.edit("Rename layer"):
                self.workspace.net.rename_layer(self._index, name.strip())

    def _rename_blob(self, old: str, name: str) -> None:
        if name != old:
            with self.workspace.edit("Rename blob"):
                self.workspace.net.rename_blob(old, name.strip())

    def _add_top(self, name: str) -> None:
        if any(name.strip() in layer.param.top for layer in self.workspace.definition.layers):
            raise NetbrewError(f'There is a blob named "{name}" already. Choose another name.')
        if name.strip():
            self.fields.set(f"top[{len(self.param.top)}]", name.strip())

    def _connect(self, position: int, blob: str) -> None:
        net = self.workspace.net
        with self.workspace.edit("Disconnect" if blob == _UNWIRED else "Connect"):
            if blob == _UNWIRED:
                net.disconnect(self._index, position)
            else:
                source, top = self._blobs[blob]
                net.connect(source, self._index, top=top, bottom=position)

    def _set_in_place(self, state: str) -> None:
        with self.workspace.edit("Switch in-place"):
            self.workspace.net.set_in_place(self._index, state == "true")

    # Phases

    def _phase_choice(self) -> str | None:
        """None if the rules say more than one phase can."""
        rules = self.param.include
        if self.param.exclude or len(rules) > 1:
            return None
        if not rules:
            return _BOTH
        is_plain = [spec.name for spec, _ in rules[0].ListFields()] == ["phase"]
        return Phase.Name(rules[0].phase) if is_plain else None

    def _phase(self) -> list[FormItem]:
        choice = self._phase_choice()
        if choice is None:
            return []
        item = FormItem(
            "runs in",
            "choice",
            "runs in",
            choice,
            self._set_phase,
            choices=dict.fromkeys([_BOTH, "TRAIN", "TEST"], ""),
            tip="include.phase\nThe phases in which this layer is part of the net.",
            is_changed=choice != _BOTH,
            reset=None if choice == _BOTH else partial(self._set_phase, _BOTH),
        )
        return [item]

    def _set_phase(self, choice: str) -> None:
        if choice == _BOTH:
            self.fields.set("include", None)
        else:
            self.fields.set("include[0].phase", choice)

    def _rule_items(self) -> list[FormItem]:
        return self.fields.all_items(["include", "exclude"])


def _port(side: str, role: str) -> str:
    return side if role in ("", "input", "output") else f"{side} ({role})"


def _is_obsolete(path: str) -> bool:
    """Whether Caffe ignores the field, in favour of its namesake in transform_param."""
    block, _, name = path.partition(".")
    return block in legacy.TRANSFORM_HOMES.values() and name in legacy.TRANSFORM_FIELDS
