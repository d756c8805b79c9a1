"""Turns a pass and its schedule into a program: which part does which boxes of which blocks."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from netbrew.jit import LANES
from netbrew.kernels.products import steps
from netbrew.kernels.products.costs import Schedule
from netbrew.kernels.products.geometry import ConvolutionPass, Span
from netbrew.kernels.products.method import Method
from netbrew.kernels.products.packing import Block, strides_of
from netbrew.kernels.products.program import Assembler, Program, share_out
from netbrew.kernels.products.registers import round_up
from netbrew.kernels.products.steps import Operand, Place, Step, scratch, spaced


class _PlacedBlock(NamedTuple):
    size: Block
    group: int
    target: int


class _PlacedBox(NamedTuple):
    spans: tuple[Span, ...]
    source: int  # offsets in the first channel
    target: int


def plan(conv: ConvolutionPass, schedule: Schedule, parts: int) -> Program:
    return _Planner(conv, schedule, parts).program()


class _Planner:
    """Parts take runs of jobs, block by block, so each packs few weights and packs them once.

    Where parts share a block, each sums the weights' gradient by itself. The first adds its sum
    at once, and a second stage adds the others' in their order.
    """

    def __init__(self, conv: ConvolutionPass, schedule: Schedule, parts: int) -> None:
        self.conv, self.schedule = conv, schedule
        self.assembler = Assembler(parts)
        self.blocks, self.boxes = self._blocks(), self._boxes()
        self.methods: dict[Block, Method] = {
            size: schedule.method(conv, size, schedule.lanewise)
            for size in dict.fromkeys(block.size for block in self.blocks)
        }
        self._routines: dict[Hashable, range] = {}

    def program(self) -> Program:
        jobs = list(itertools.product(self.blocks, self.boxes))
        parts = share_out((self._cost(*job) for job in jobs), self.assembler.parts)
        runs = itertools.groupby(zip(parts, jobs, strict=True), lambda job: (job[0], job[1][0]))
        unfinished, loaded = [], None
        for (part, block), run in runs:
            method, boxes = self.methods[block.size], [box for _, (_, box) in run]
            self._call(part, self._shifts(block), method.start)
            for box in boxes:
                shifts = self._shifts(block, box)
                if loaded != (part, block.group, box):
                    loaded = part, block.group, box
                    self._call(part, shifts, method.load, box.spans)
                self._call(part, shifts, method.compute, box.spans)
            if self.conv.gradient:
                first = boxes[0] is self.boxes[0]
                self._call(part, self._shifts(block), self._finish, block.size, first)
                if not first:
                    unfinished.append((part, block))

        self.assembler.next_stage()
        for owner, block in unfinished:
            for part in range(self.assembler.parts):
                routine = self._routine(self._add_share, block.size, part)
                self.assembler.call(part, routine, self._shifts(block), scratch_of=owner)
        return self.assembler.finish()

    def _routine(self, write: Callable[..., Iterable[Step]], *arguments: Hashable) -> range:
        """Jobs that differ only in where they lie share their steps."""
        key = write, arguments
        if key not in self._routines:
            self._routines[key] = self.assembler.routine(write(*arguments))
        return self._routines[key]

    def _call(
        self,
        part: int,
        shifts: dict[Operand, int],
        write: Callable[..., Iterable[Step]],
        *arguments: Hashable,
    ) -> None:
        self.assembler.call(part, self._routine(write, *arguments), shifts)

    # Jobs

    def _blocks(self) -> list[_PlacedBlock]:
        groups, targets, size = self.conv.geometry.groups, self.conv.targets, self.schedule.block
        return [
            _PlacedBlock(Block(min(size.groups, groups - g), min(size.targets, targets - t)), g, t)
            for g in range(0, groups, size.groups)
            for t in range(0, targets, size.targets)
        ]

    def _boxes(self) -> list[_PlacedBox]:
        conv, geometry = self.conv, self.conv.geometry
        source = strides_of([geometry.groups * conv.sources, *conv.source_shape])
        target = strides_of([geometry.groups * conv.targets, *conv.target_shape])
        samples, *extents = self.schedule.box
        boxes = []
        for start in range(0, geometry.batch, samples):
            count = min(samples, geometry.batch - start)
            offsets = (
                start * geometry.groups * conv.sources * source[0],
                start * geometry.groups * conv.targets * target[0],
            )
            boxes.append(_PlacedBox((Span(count, count, 0, count),), *offsets))
        for k, (axis, size) in enumerate(zip(geometry.axes, conv.target_shape, strict=True)):
            pieces = []
            for start in range(0, size, extents[k]):
                cells = min(extents[k], size - start)
                span, first = conv.span(axis, start, cells, self.schedule.method.unit(conv))
                pieces.append((span, first * source[k + 1], start * target[k + 1]))
            boxes = [
                _PlacedBox((*box.spans, span), box.source + to_source, box.target + to_target)
                for box in boxes
                for span, to_source, to_target in pieces
            ]
        return boxes

    def _cost(self, block: _PlacedBlock, box: _PlacedBox) -> int:
        groups, targets = block.size
        lanes = round_up(groups if self.schedule.lanewise else targets, LANES)
        return lanes * math.prod(span.cells for span in box.spans)

    def _shifts(self, block: _PlacedBlock, box: _PlacedBox | None = None) -> dict[Operand, int]:
        conv = self.conv
        channel = block.group * conv.targets + block.target
        weights = block.group * conv.sources * conv.targets * conv.taps
        weights += block.target * conv.weight_strides[1]
        shifts = {Operand.WEIGHTS: weights, Operand.WEIGHT_DIFF: weights, Operand.BIAS: channel}
        if box is None:
            return shifts
        source = box.source + block.group * conv.sources * math.prod(conv.source_shape)
        target = box.target + channel * math.prod(conv.target_shape)
        cells = {Operand.SOURCE: source, Operand.TARGET: target, Operand.TARGET_DIFF: target}
        return shifts | cells

    # The weights' gradient

    def _runs(self, block: Block) -> tuple[int, int]:
        """How many runs of neighbouring weights a block has, and their length."""
        conv = self.conv
        count = conv.sources if conv.reverse and not self.schedule.lanewise else 1
        return count, block.groups * block.targets * conv.sources * conv.taps // count

    def _finish(self, block: Block, first: bool) -> Iterable[Step]:
        count, length = self._runs(block)
        sums = scratch("gradient", count * length, lasting=not first)
        stride = length if count > 1 else self.conv.weight_strides[0]
        yield from self.methods[block].finish(sums, stride)
        if first:
            yield self._add(sums, block, slice(None), range(length))

    def _add_share(self, block: Block, part: int) -> Iterable[Step]:
        count, length = self._runs(block)
        parts, size = self.assembler.parts, count if count > 1 else length
        start, stop = size * part // parts, size * (part + 1) // parts
        sums = scratch("gradient", count * length, lasting=True)
        if count > 1:
            yield self._add(sums, block, slice(start, stop), range(length))
        else:
            yield self._add(sums, block, slice(None), range(start, stop))

    def _add(self, sums: Place, block: Block, runs: slice, within: range) -> Step:
        count, length = self._runs(block)
        starts = spaced(count, self.conv.weight_strides[0])
        return steps.copy(
            (sums + within.start, spaced(count, length)[runs]),
            (Place(Operand.WEIGHT_DIFF, within.start), starts[runs]),
            len(within),
            add=True,
        )
