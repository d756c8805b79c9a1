"""The local derivatives of any layer, measured on a copy of it that runs alone.

A backward pass is linear in the top diffs. Given a diff of 1 at one top value and 0 elsewhere, it
yields that value's derivatives exactly, so no layer type needs code of its own here. Forward passes
with one value nudged tell which top values are worth asking about.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from netbrew.blob import Blob
from netbrew.inspection.capture import LayerCapture, Side
from netbrew.inspection.indices import Array, Index, flat_offset, index_at
from netbrew.inspection.pass_record import PassRecord
from netbrew.inspection.stand_ins import lone_layer
from netbrew.net.net import Net

_SMALL_NUDGE = 1e-2  # times the blob's typical value
_LARGE_NUDGE = 1e3  # enough to turn a ReLU on, or to win a pooling window
_NOISE = 1e-4  # of the largest change; Winograd's rounding stays below it


@dataclass(frozen=True)
class Dependent:
    """A top value, and its derivative with respect to the value that was asked about."""

    top: int
    index: Index
    derivative: float


@dataclass(frozen=True)
class Dependents:
    largest: Sequence[Dependent]
    count: int  # of all the top values that it can affect


class LayerProbe:
    """For a layer whose bottoms, tops and parameters were captured."""

    def __init__(
        self, layer: LayerCapture, record: PassRecord, checkpoint: Callable[[], None] = lambda: None
    ) -> None:
        setup = record.setup
        shapes = [copy.shape for copy in layer.bottoms]
        self._net = Net.build(
            lone_layer(layer.param, shapes, len(layer.tops), setup.definition.path),
            layer.phase,
            seed=setup.seed,
            allow_python=setup.allow_python,
            force_backward=True,
        )
        self._layer, self._node, self._checkpoint = layer, self._net.nodes[-1], checkpoint
        self._state = record.states.get(layer.info.key, {})
        self._node.layer.context = layer.context  # with its seed, for the same dropout mask
        self._net.executor.invalidate()
        for side in ("bottom", "param"):
            for blob, copy in zip(self._blobs(side), layer.side(side), strict=True):
                blob.data[...] = copy.data
        self._starts = [0, *accumulate(int(np.prod(copy.shape)) for copy in layer.tops)]

    def close(self) -> None:
        self._net.close()

    def top_diffs(self) -> Array:
        """Those of the captured pass, as one flat array, like every `diffs` below."""
        return np.concatenate(
            [
                np.zeros(top.shape, np.float32).ravel() if top.diff is None else top.diff.ravel()
                for top in self._layer.tops
            ]
        )

    def offset(self, top: int, index: Index) -> int:
        return self._starts[top] + flat_offset(index, self._layer.tops[top].shape)

    def backward(self, diffs: Array) -> None:
        """Forward comes first each time, since a layer may use up what that pass left for it."""
        self._forward()
        self._net.clear_param_diffs()
        for blob in self._node.bottom:
            blob.diff[...] = 0
        for blob, start in zip(self._node.top, self._starts, strict=False):
            blob.diff[...] = diffs[start : start + blob.count].reshape(blob.shape)
        self._net.executor.backward()

    def backward_from(self, offset: int | None) -> None:
        """With a diff of 1 at that offset, if any, and 0 elsewhere."""
        diffs = np.zeros(self._starts[-1], np.float32)
        if offset is not None:
            diffs[offset] = 1
        self.backward(diffs)

    def diff(self, side: Side, number: int) -> Array:
        """Live: the next backward pass overwrites it."""
        return self._blobs(side)[number].diff

    def dependents(
        self, side: Side, number: int, index: Index, most: int, weights: Array | None = None
    ) -> Dependents:
        """The top values with the largest derivatives, times `weights` if given."""
        values = self._blobs(side)[number].data
        typical = float(np.abs(values.reshape(-1)[:100_000]).mean(dtype=np.float64))
        scale = max(abs(float(values[index])), typical) or 1.0
        offsets = self._reach(values, index, _LARGE_NUDGE * scale)
        if not offsets.size and side == "bottom" and values.shape == self._layer.tops[0].shape:
            offsets = np.array([self.offset(0, index)])  # cut off, as by dropout
        count = offsets.size
        if count > most:
            above, below = (
                self._tops(values, index, sign * _SMALL_NUDGE * scale) for sign in (1, -1)
            )
            sizes = (above - below)[offsets] * (1 if weights is None else weights[offsets])
            offsets = offsets[np.argsort(-np.nan_to_num(np.abs(sizes)), kind="stable")[:most]]
        # Not 0 for a Python loss that ignores its top diff.
        self.backward_from(None)
        constant = float(self.diff(side, number)[index])
        found = []
        for offset in offsets.tolist():
            self.backward_from(offset)
            top = int(np.searchsorted(self._starts, offset, side="right")) - 1
            place = index_at(offset - self._starts[top], self._layer.tops[top].shape)
            found.append(Dependent(top, place, float(self.diff(side, number)[index]) - constant))
        return Dependents(found, count)

    def _reach(self, values: Array, index: Index, nudge: float) -> Array:
        """The offsets of the top values that a large nudge changes."""
        middle = self._tops(values, index, 0)
        reached = np.zeros(middle.shape, np.bool_)
        for sign in (1, -1):
            change = np.abs(self._tops(values, index, sign * nudge) - middle)
            finite = np.isfinite(change)
            reached |= change > _NOISE * change[finite].max(initial=0)
            reached |= ~finite & np.isfinite(middle)
        return np.flatnonzero(reached)

    def _tops(self, values: Array, index: Index, nudge: float) -> Array:
        original = values[index].copy()
        values[index] += nudge
        self._forward()
        tops = np.concatenate([blob.data.ravel() for blob in self._node.top])
        values[index] = original
        return tops

    def _forward(self) -> None:
        self._checkpoint()
        for name, live in self._node.layer.carried_state().items():
            live[...] = self._state.get(name, 0)
        self._net.executor.forward()

    def _blobs(self, side: Side) -> Sequence[Blob]:
        return self._node.bottom if side == "bottom" else self._node.layer.blobs
