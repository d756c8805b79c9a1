"""The Caffe net that is being built, and an ONNX node as its translation sees it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netbrew.blob import Shape
from netbrew.data.source import Array
from netbrew.net.weight_files import StoredLayer
from netbrew.starters.text import Fields, NetText
from netbrew.util.wording import unique_name

FROZEN: Fields = {"lr_mult": 0, "decay_mult": 0}
_STEMS = {"Convolution": "conv", "Deconvolution": "deconv", "InnerProduct": "fc", "Pooling": "pool"}


class InexpressibleError(Exception):
    """Its text follows the operator's name, as in "with dilated windows"."""


@dataclass(frozen=True)
class Node:
    operator: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    attributes: Mapping[str, Any]
    values: Mapping[str, Array]  # of every tensor, in one pass on a test input
    blobs: Mapping[str, str]  # the blob of each tensor that is not a constant
    opset: int

    @property
    def bottom(self) -> str:
        if self.inputs[0] not in self.blobs:
            raise InexpressibleError("on a constant")
        return self.blobs[self.inputs[0]]

    @property
    def shape(self) -> Shape:
        """Of its first input."""
        return self.values[self.inputs[0]].shape

    @property
    def top_shape(self) -> Shape:
        return self.values[self.outputs[0]].shape

    def constant(self, place: int) -> Array | None:
        """None for an input that is left out."""
        name = self.inputs[place] if place < len(self.inputs) else ""
        if name in self.blobs:
            raise InexpressibleError("whose weights or settings are computed from the input")
        return self.values[name] if name else None

    def weights(self, place: int) -> Array:
        found = self.constant(place)
        assert found is not None, "ONNX Runtime has checked the node"
        return found

    def setting(self, name: str, place: int, default: Any = None) -> Any:
        """An attribute in older versions of an operator, and an input in newer ones."""
        given = self.constant(place)
        return self.attributes.get(name, default) if given is None else given.tolist()


@dataclass
class _Layer:
    name: str
    kind: str
    bottoms: list[str]
    tops: list[str]
    settings: Mapping[str, object]


@dataclass
class Builder:
    taken: set[str]  # names that layers and blobs must avoid
    layers: list[_Layer] = field(default_factory=list)
    weights: list[StoredLayer] = field(default_factory=list)
    # Blobs that only the node in hand reads, so that its activation may work in place.
    spent: set[str] = field(default_factory=set)
    _counts: Counter[str] = field(default_factory=Counter)

    def add(
        self, kind: str, *bottoms: str, weights: Sequence[ArrayLike] = (), **settings: object
    ) -> str:
        name = self._new_name(_STEMS.get(kind, kind.lower()))
        may_share = kind == "ReLU" or (kind == "Scale" and self.layers[-1].kind == "BatchNorm")
        top = bottoms[0] if may_share and self._may_overwrite(bottoms[0]) else name
        self.layers.append(_Layer(name, kind, list(bottoms), [top], settings))
        if weights:
            self.weights.append(StoredLayer.of(name, weights))
        return top

    def power(self, bottom: str, scale: float = 1, shift: float = 0, power: float = 1) -> str:
        if (scale, shift, power) == (1, 0, 1):
            return bottom
        given = {"power": (power, 1), "scale": (scale, 1), "shift": (shift, 0)}
        settings = {name: float(value) for name, (value, usual) in given.items() if value != usual}
        return self.add("Power", bottom, power_param=settings)

    def times_map(self, bottom: str, factors: Array) -> str:
        """Multiplies each place of every channel by a fixed factor."""
        if np.allclose(factors, 1, 1e-7, 0):
            return bottom
        settings = {"axis": 2, "num_axes": factors.ndim}
        return self.add("Scale", bottom, weights=[factors], param=FROZEN, scale_param=settings)

    def split(self, bottom: str, axis: int, points: Sequence[int]) -> list[str]:
        name = self._new_name("slice")
        tops = [self._free(f"{name}_{number}") for number in range(len(points) + 1)]
        settings = {"slice_param": {"axis": axis, "slice_point": list(points)}}
        self.layers.append(_Layer(name, "Slice", [bottom], tops, settings))
        return tops

    def trim(self, bottom: str, axis: int, size: int, start: int, end: int) -> str:
        """Keeps `start` to `end` of an axis of that size."""
        points = [point for point in (start, end) if 0 < point < size]
        if not points:
            return bottom
        return self.split(bottom, axis, points)[int(start > 0)]

    def declare_input(self, name: str, shape: Shape) -> None:
        settings = {"input_param": {"shape": {"dim": list(shape)}}}
        self.layers.append(_Layer(name, "Input", [], [name], settings))

    def publish(self, blob: str, name: str, *, copy: bool) -> None:
        """Makes it an output of that name."""
        is_read = any(blob in each.bottoms and blob not in each.tops for each in self.layers)
        if is_read or copy:
            self.layers.append(_Layer(self._new_name("output"), "Split", [blob], [name], {}))
            return
        for layer in self.layers:
            for names in (layer.bottoms, layer.tops):
                names[:] = [name if each == blob else each for each in names]

    def text(self, title: str, about: str, outputs: Sequence[str]) -> str:
        net = NetText(title, about)
        read = {
            *outputs,
            *(name for each in self.layers for name in each.bottoms if name not in each.tops),
        }
        unread = [name for each in self.layers for name in each.tops if name not in read]
        for layer in self.layers:
            net.layer(layer.name, layer.kind, layer.bottoms, layer.tops, None, **layer.settings)
        if unread:
            net.comment("What was sliced off, which would otherwise count as outputs.")
            net.ending(self._free("unused"), "Silence", list(dict.fromkeys(unread)))
        return str(net)

    def _may_overwrite(self, blob: str) -> bool:
        """Only after layers whose backward pass does not need their top."""
        maker = next(each for each in reversed(self.layers) if blob in each.tops)
        is_sum = maker.kind == "Eltwise" and not maker.settings
        is_linear = maker.kind in (
            "Convolution",
            "Deconvolution",
            "InnerProduct",
            "BatchNorm",
            "Scale",
        )
        return blob in self.spent and (is_sum or is_linear)

    def _new_name(self, stem: str) -> str:
        self._counts[stem] += 1
        return self._free(f"{stem}{self._counts[stem]}")

    def _free(self, name: str) -> str:
        self.taken.add(name := unique_name(name, self.taken))
        return name
