"""A convolution's weights, in the order in which its tiles read them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netbrew.blob import Floats, aligned_zeros
from netbrew.jit import LANES
from netbrew.kernels.products.registers import Panel, panels_of
from netbrew.kernels.products.transforms import matrices

_LARGEST_PANEL = 150_000  # floats: with its inputs, it should stay in the second-level cache


@dataclass(frozen=True, eq=False)
class Packed:
    """Each panel's weights are taps × inputs × its width."""

    values: Floats
    panels: list[Panel]
    sources: list[int]  # the first input channel of each panel
    taps: int
    inputs: int  # of each output
    lanewise: bool  # each output reads only the input of the same channel

    @classmethod
    def of(cls, weights: Floats, factors: Floats, groups: int, lanewise: bool) -> Packed:
        """From outputs × inputs of a group × taps, each output's multiplied by its factor."""
        outputs, inputs, taps = weights.shape
        if lanewise:
            panels = list(panels_of(outputs))
            sources = [panel.first for panel in panels]
        else:
            share = outputs // groups
            own = _panels(share, inputs * taps)
            panels = [Panel(g * share + p.first, p.size) for g in range(groups) for p in own]
            sources = [g * inputs for g in range(groups) for _ in own]
        packed = cls(_room(panels, taps * inputs), panels, sources, taps, inputs, lanewise)
        for (first, size), block in zip(panels, packed.blocks(), strict=True):
            chosen = slice(first, first + size)
            np.multiply(weights[chosen].T, factors[chosen], out=block[..., :size])
        return packed

    @cached_property
    def starts(self) -> list[int]:
        sizes = [self.taps * self.inputs * panel.width for panel in self.panels]
        return np.cumsum([0, *sizes]).tolist()  # type: ignore[no-any-return]

    def blocks(self) -> list[Floats]:
        return [
            self.values[start:end].reshape(self.taps, self.inputs, panel.width)
            for start, end, panel in zip(self.starts, self.starts[1:], self.panels, strict=False)
        ]

    @cached_property
    def for_winograd(self) -> Packed:
        """With a tap for each point at which a square kernel is evaluated."""
        one_axis = matrices(round(self.taps**0.5))["kernel"]
        both = np.kron(one_axis, one_axis)
        room = _room(self.panels, len(both) * self.inputs)
        packed = Packed(room, self.panels, self.sources, len(both), self.inputs, False)
        for old, new in zip(self.blocks(), packed.blocks(), strict=True):
            new[...] = np.tensordot(both, old, 1)
        return packed


def _panels(outputs: int, depth: int) -> list[Panel]:
    usual = panels_of(outputs)
    if depth * usual[0].width <= _LARGEST_PANEL:
        return list(usual)
    return [Panel(at, min(2 * LANES, outputs - at)) for at in range(0, outputs, 2 * LANES)]


def _room(panels: list[Panel], depth: int) -> Floats:
    return aligned_zeros(depth * sum(panel.width for panel in panels))
