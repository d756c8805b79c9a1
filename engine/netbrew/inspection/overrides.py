"""Inputs, weights and a top diff that take the place of a net's own in a replay."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from netbrew.inspection.capture import Capture, Side
from netbrew.inspection.indices import Array
from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.pass_record import PassRecord, TopDiff
from netbrew.inspection.replay import Replayer

_FEW = 256  # values, which can be typed all at once


@dataclass(frozen=True, eq=False)
class Overrides:
    inputs: Mapping[str, Array]
    title: str
    class_names: Sequence[str] = ()
    weights: Mapping[tuple[LayerKey, int], Array] = field(default_factory=dict)
    top_diff: TopDiff | None = None

    def applied(self, replayer: Replayer, record: PassRecord) -> PassRecord:
        record = replayer.on_sample(record, self.inputs).with_weights(self.weights)
        names = self.class_names or record.class_names
        return replace(record, class_names=names, top_diff=self.top_diff)


@dataclass(eq=False)
class Typeable:
    """A copy of one array, to be edited whole or a part at a time."""

    title: str
    side: Side  # "bottom" for an input of the net, and "top" for the diff of the layer's output
    number: int
    values: Array
    part_name: str = ""
    hint: str = ""
    edited: bool = False

    @property
    def has_filters(self) -> bool:
        return self.side == "param" and self.values.ndim == 4

    @property
    def _axis(self) -> int:
        return 1 if self.side == "top" else 0

    @property
    def parts(self) -> int:
        return self.values.shape[self._axis] if self.part_name else 1

    def part(self, number: int) -> Array:
        """A view."""
        return np.moveaxis(self.values, self._axis, 0)[number] if self.part_name else self.values


def typeable_arrays(capture: Capture, sample: int) -> list[Typeable]:
    """The net's inputs, for one sample unless they are few, and the captured layer's arrays."""
    record, layer = capture.record, capture.layer
    whole = sum(values.size for values in record.inputs.values()) <= _FEW
    inputs = record.inputs if whole else record.sample(sample)
    arrays = [
        Typeable(f"Input {name}", "bottom", number, values.copy())
        for number, (name, values) in enumerate(inputs.items())
    ]
    if layer is None:
        return arrays
    name = layer.info.key.name
    for number, copy in enumerate(layer.params):
        if copy.data is not None:
            array = Typeable(f"{name} {copy.name}", "param", number, copy.data.copy())
            array.hint = "The run and the model keep their own weights."
            if array.has_filters:
                array.part_name = "filter"
                array.hint = f"One plane will do for all channels. {array.hint}"
            elif copy.data.ndim > 1 and copy.data.size > _FEW:
                array.part_name = "row"
            arrays.append(array)
    for number, copy in enumerate(() if layer.info.is_source else layer.tops):
        per_sample = not whole and copy.shape[:1] == (record.batch_size,)
        values = np.zeros((1, *copy.shape[1:]) if per_sample else copy.shape, np.float32)
        goal = capture.goal
        if isinstance(goal, TopDiff) and (goal.layer, goal.top) == (layer.info.key, number):
            values = goal.values.copy()
        part = "channel" if values.ndim > 2 and values.size > _FEW else ""
        hint = "The backward pass will start from these, in place of the loss."
        arrays.append(Typeable(f"Diff of {copy.name}", "top", number, values, part, hint))
    return arrays


def with_typed(
    capture: Capture, arrays: Sequence[Typeable], earlier: Overrides | None
) -> Overrides:
    """What was typed for other layers stays, but there is only one top diff at a time."""
    values = (array.values for array in arrays if array.side == "bottom")
    inputs = dict(zip(capture.record.inputs, values, strict=True))
    typed = replace(earlier or Overrides({}, ""), inputs=inputs, title="Typed values")
    key = capture.request.layer
    for array in arrays:
        if key is not None and array.edited and array.side == "param":
            typed = replace(typed, weights={**typed.weights, (key, array.number): array.values})
        elif key is not None and array.edited and array.side == "top":
            typed = replace(typed, top_diff=TopDiff(key, array.number, array.values))
    return typed
