"""A convolution, or a factor for each channel, with all that follows it folded in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netbrew.blob import Floats, aligned_zeros
from netbrew.inference.operations import PARTS_PER_THREAD, Operation, edges, parts_for_cycles, table
from netbrew.inference.packing import Packed
from netbrew.inference.tensors import Offsets, Tensor, pitch_for
from netbrew.jit import LANES, Scratch, thread_count
from netbrew.kernels.channels_last import convolution as kernel
from netbrew.kernels.channels_last import tile
from netbrew.kernels.products.registers import ceil_div, round_up, tile_heights
from netbrew.kernels.products.transforms import TILES

Doubles = NDArray[np.float64]

# Rough figures for a core of today. They only choose between ways that give the same result.
CACHED = 64_000  # floats that can be counted on to stay in its own cache, beside a panel
_FLOATS_FROM_MEMORY = 3  # in a cycle, for all cores together
_FLOATS_FROM_CACHE = 6  # in a cycle, from the cache that cores share
_TRANSFORM_CYCLES = 4  # for a vector at one of Winograd's points


class Reach(NamedTuple):
    """Along one axis: the outputs, the input at which each is anchored, and the taps from there."""

    outputs: Offsets
    anchors: Offsets
    taps: Offsets


class Activation(NamedTuple):
    kind: int = tile.LINEAR
    first: ArrayLike = 0  # the floor, or the slope of each channel below zero
    ceiling: float = np.inf


@dataclass(eq=False)
class Phase:
    """Outputs that use the same taps: all of a convolution's, or some of a deconvolution's."""

    down: Reach
    across: Reach
    pack: Callable[[Floats], Packed]  # given a factor for each output channel

    @classmethod
    def of_factors(cls, tensor: Tensor) -> Phase:
        down, across = (Reach(np.arange(n), np.arange(n), table([0])) for n in tensor.shape[2:])
        ones = np.ones((tensor.channels, 1, 1), np.float32)
        return cls(down, across, lambda factors: Packed.of(ones, factors, 1, True))


@dataclass(eq=False)
class Filter(Operation):
    """activation(factors · convolution(first input) + bias + second input)"""

    phases: list[Phase]
    bias: Doubles
    factors: Doubles = field(init=False)
    activation: Activation = field(default_factory=Activation)

    def __post_init__(self) -> None:
        self.factors = np.ones_like(self.bias)

    @property
    def takes_sum(self) -> bool:
        """Whether it can still take in a channel map or a shortcut."""
        return len(self.inputs) == 1 and self.takes_activation

    @property
    def takes_activation(self) -> bool:
        return self.activation.kind == tile.LINEAR

    @cached_property
    def packed(self) -> Packed:
        """The weights of its first phase. Ask only once it has taken in all that it will."""
        return self.phases[0].pack(self.factors.astype(np.float32))

    @property
    def is_direct(self) -> bool:
        """Whether one launch makes all its cells, by the definition of a convolution."""
        phase = self.phases[0]
        is_whole = (len(phase.down.outputs), len(phase.across.outputs)) == self.target.shape[2:]
        has_taps = len(phase.down.taps) > 0 and len(phase.across.taps) > 0
        return is_whole and has_taps and not self._suits_winograd(phase, self.packed)

    def fold(self, factors: Doubles | float, shifts: Doubles | float) -> None:
        self.factors, self.bias = self.factors * factors, self.bias * factors + shifts

    def claim_borders(self) -> None:
        for phase in self.phases:
            for axis, (_, anchors, taps) in enumerate((phase.down, phase.across)):
                if len(taps):
                    self.inputs[0].need(axis, anchors[0] + taps.min(), anchors[-1] + taps.max())

    def launch(self) -> None:
        for phase in self.phases:
            packed = phase.pack(self.factors.astype(np.float32))
            if self._suits_winograd(phase, packed):
                self._launch_winograd(phase, packed.for_winograd)
            else:
                self._launch_direct(phase, packed)

    def _launch_direct(self, phase: Phase, packed: Packed) -> None:
        source = self.inputs[0]
        rows = source.rows(phase.down.anchors, phase.across.anchors)
        width = sum(panel.width for panel in packed.panels)
        cycles = len(rows) * width / LANES * (packed.taps * packed.inputs / 2 + 2)
        height = tile_heights(packed.panels[0].vectors)[0]
        shares = _shares(len(rows), source.channels, packed, parts_for_cycles(cycles), height)
        # Few cells at a time where all the weights stay cached, so that memory is read in order.
        is_small = packed.values.size <= CACHED
        block = 24 if is_small else round_up(max(CACHED // source.channels, 96), 24)
        cells = [each.rows(phase.down.outputs, phase.across.outputs) for each in self.written]
        self._launch(packed, shares, block, self.settings(phase, packed), [rows, *cells])

    def settings(self, phase: Phase, packed: Packed, down: Offsets | None = None) -> Offsets:
        """For the direct method. `down` has the offsets of the kernel's rows, if not the usual."""
        _, row, cell = self.inputs[0].steps
        down = phase.down.taps * row if down is None else down
        taps, run = np.add.outer(down, phase.across.taps * cell), packed.inputs
        if not packed.lanewise and taps.size and np.all(np.diff(taps) == run):
            taps, run = taps[:, :1], run * taps.shape[1]
        return self._settings(taps.ravel(), run, packed.lanewise)

    def _suits_winograd(self, phase: Phase, packed: Packed) -> bool:
        side = len(phase.down.taps)
        if side not in kernel.WINOGRAD_KERNELS or packed.lanewise or any(packed.sources):
            return False
        tiles = [_tiles_along(reach, side) for reach in (phase.down, phase.across)]
        if tiles[0] is None or tiles[1] is None:
            return False
        count = self.target.shape[0] * len(tiles[0][0]) * len(tiles[1][0])
        points, threads = (TILES[side] + side - 1) ** 2, thread_count()
        inputs, outputs = packed.inputs, sum(panel.width for panel in packed.panels)

        def cycles(rows: int, taps: int, transformed: int) -> float:
            work = rows * taps * (inputs * outputs / 2 + transformed * _TRANSFORM_CYCLES) / LANES
            waiting = taps * inputs * outputs / _FLOATS_FROM_MEMORY
            return max(work / threads, waiting) + min(work / threads, waiting) / 4

        direct = cycles(self.target.cell_count, packed.taps, 0)
        return cycles(count, points, round_up(inputs, LANES) + outputs) < 0.85 * direct

    def _launch_winograd(self, phase: Phase, packed: Packed) -> None:
        source, side = self.inputs[0], len(phase.down.taps)
        square, points, wide = TILES[side], packed.taps, kernel.WIDEST
        patch, area = square + side - 1, square**2
        along = [_tiles_along(reach, side) for reach in (phase.down, phase.across)]
        assert along[0] is not None and along[1] is not None
        (ys, new_ys), (xs, new_xs) = along[0], along[1]
        corners = source.rows(ys[:, 0] + phase.down.taps[0], xs[:, 0] + phase.across.taps[0])
        batch, count = source.shape[0], len(corners)

        def by_tile(values: NDArray[np.generic]) -> Offsets:
            """From images × tile rows × their cells × tile columns × their cells."""
            split = values.reshape(-1, len(ys), square, len(xs), square)
            return table(split.transpose(0, 1, 3, 2, 4).reshape(-1, area))

        is_new = np.tile(by_tile(np.outer(new_ys, new_xs)), (batch, 1)) > 0
        cells = [by_tile(each.rows(ys.ravel(), xs.ravel()))[is_new] for each in self.written]
        shares, block = _winograd_shares(count, packed)
        pitch = pitch_for(packed.inputs)
        # An odd count of cache lines from point to point spreads a patch over the cache's sets.
        patch_stride, product_stride = (round_up(block * n, 32) + 16 for n in (pitch, wide))
        squares_at = points * (patch_stride + product_stride)
        gaps = (int(reach.taps[1] - reach.taps[0]) for reach in (phase.down, phase.across))
        steps = (gap * step for gap, step in zip(gaps, source.steps[1:], strict=True))
        sizes = [side, points, area, packed.inputs, patch_stride, product_stride]
        tables: list[ArrayLike] = [
            [*steps, patch * patch_stride, patch_stride],
            [patch * product_stride, product_stride, square * wide, wide],
            *(np.arange(block) * step for step in (pitch, wide, area * wide)),
            [1, packed.inputs, False, False, tile.LINEAR, 0],
            corners,
            np.concatenate([[0], np.cumsum(is_new.sum(axis=1))]),
        ]
        starts = kernel.PLAN_SIZE + np.cumsum([0, *(np.size(each) for each in tables[:-1])])
        plan = np.concatenate([sizes, [points * patch_stride, squares_at], starts, *tables])
        rows = table(np.flatnonzero(is_new) * wide)
        settings, room = self._settings([0], 1, True), squares_at + block * area * wide
        self._launch(packed, shares, block, settings, [rows, *cells], table(plan), room)

    @property
    def written(self) -> list[Tensor]:
        """The tensors that have a cell for each output: the result, and any shortcut."""
        return [self.target, *self.inputs[1:]]

    def _settings(self, taps: ArrayLike, run: int, lanewise: bool) -> Offsets:
        head = [np.size(taps), run, lanewise, len(self.inputs) > 1, self.activation.kind]
        return table(np.concatenate([head, taps]))

    def _launch(
        self,
        packed: Packed,
        jobs: list[tuple[int, ...]],
        block: int,
        settings: Offsets,
        rows: list[Offsets],
        plan: Offsets | None = None,
        room: int = 0,
    ) -> None:
        constants, panels = self.constants(packed)
        identity = aligned_zeros(2 * kernel.WIDEST)
        identity[: kernel.WIDEST] = 1
        kernel.convolve[len(jobs)](
            *(table([*jobs, jobs[-1]]), block, panels, settings),  # each job looks at the next
            *(self.inputs[0].values, packed.values, constants),
            *(self.target.values, self.written[-1].values, rows[0], rows[1], rows[-1]),
            np.zeros(kernel.PLAN_SIZE, np.int64) if plan is None else plan,
            *(identity, Scratch(room)),
        )

    def constants(self, packed: Packed) -> tuple[Floats, Offsets]:
        """The biases and the activation's numbers, and the kernel's table of panels."""
        target, (_, first, ceiling) = self.target, self.activation
        by_channel = np.stack(np.broadcast_arrays(self.bias, first, ceiling))
        constants = aligned_zeros(3 * sum(panel.width for panel in packed.panels))
        rows, at = [], 0
        for panel, start, source in zip(packed.panels, packed.starts, packed.sources, strict=False):
            end = panel.first + panel.size
            own = constants[at : at + 3 * panel.width].reshape(3, -1)
            own[:, : panel.size] = by_channel[:, panel.first : end]
            is_free = end == target.channels and panel.first + panel.width <= target.writable
            rows.append((start, at, panel.first, panel.width if is_free else panel.size, source))
            at += own.size
        return constants, table(rows)


def _shares(
    cells: int, channels: int, packed: Packed, parts: int, height: int
) -> list[tuple[int, ...]]:
    """Cut by cells, each thread reads all the weights; cut by panels, all the inputs."""
    panels, weights, threads = len(packed.panels), packed.values.size, thread_count()

    def cost(cut: tuple[int, int]) -> float:
        down, across = cut
        rows = max(ceil_div(cells, down), height // 2)
        work = (rows + 1) * weights * ceil_div(panels, across) / panels / (2 * LANES)
        inputs = cells * channels / (threads if across == 1 else 1)
        fetched = weights / min(across, threads) + 2 * inputs  # another core made those
        turns = ceil_div(down * across, threads) + 0.3  # one thread waits for the other's last
        return work * turns + fetched / _FLOATS_FROM_CACHE

    cuts = ((down, across) for down in range(1, parts + 1) for across in [parts // down])
    down, across = min(((min(d, cells), min(a, panels)) for d, a in cuts), key=cost)
    rows = edges(cells, down, height if cells >= 8 * height * down else 1)
    return [(*some, *columns) for columns in edges(panels, across) for some in rows]


def _winograd_shares(tiles: int, packed: Packed) -> tuple[list[tuple[int, ...]], int]:
    """Jobs, and the tiles in a block. Each block reads all its weights again."""
    threads, weights, panels = thread_count(), packed.values.size, len(packed.panels)
    wanted = 12 if weights <= 2 * CACHED else 30 if weights < 16 * CACHED else 64
    blocks = ceil_div(tiles, wanted)
    is_uneven = panels % threads and weights < 8 * CACHED
    if is_uneven or blocks >= threads or blocks * panels < threads:
        blocks = round_up(blocks, threads)
    down = edges(tiles, min(blocks, threads * PARTS_PER_THREAD))
    across = edges(panels, ceil_div(threads, len(down)))
    longest = max(end - start for start, end in down)
    block = ceil_div(longest, ceil_div(longest, wanted))
    return [(*rows, *columns) for columns in across for rows in down], block


def _tiles_along(reach: Reach, side: int) -> tuple[Offsets, NDArray[np.bool_]] | None:
    """Each tile's outputs, and which of them it is the first to cover. None if there is no way.

    A last tile overlaps the one before, rather than overhang. With dilation, tiles interleave.
    """
    square, size = TILES[side], len(reach.outputs)
    gap = int(reach.taps[1] - reach.taps[0]) if len(reach.taps) == side else 0
    is_dense = all(np.array_equal(each, np.arange(size)) for each in reach[:2])
    if gap < 1 or not is_dense or size < square * gap:
        return None
    outputs, is_new = [], []
    for own in (np.arange(offset, size, gap) for offset in range(gap)):
        for start in range(0, len(own), square):
            places = np.arange(square) + min(start, len(own) - square)
            outputs.append(own[places])
            is_new.append(places >= start)
    return table(outputs), np.array(is_new)
