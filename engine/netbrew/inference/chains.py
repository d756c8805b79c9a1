"""Convolutions that take a few rows at a time from first to last, so that the wide images between
them, such as those on either side of a depthwise layer, never leave a core's cache.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netbrew.blob import aligned_zeros
from netbrew.inference.filters import CACHED, Filter
from netbrew.inference.operations import PARTS_PER_THREAD, Operation, edges, table
from netbrew.inference.tensors import Offsets, Tensor
from netbrew.jit import Scratch, thread_count
from netbrew.kernels.channels_last import chain as kernel
from netbrew.kernels.products.program import Tables
from netbrew.kernels.products.registers import ceil_div

_CELLS = 48  # that the last filter makes in a step: its weights are fetched once for so many
_LEAST_BETWEEN = CACHED // 2  # floats for each thread: a smaller image stays cached anyway
_MOST_WEIGHTS = 2 * CACHED
_MOST_WASTE = 0.05  # neighbouring parts both make the rows at their edge, and may be uneven


class _Band(NamedTuple):
    """Rows of one image."""

    image: int
    rows: range


def join_chains(operations: dict[Operation, int]) -> dict[Operation, int]:
    """The same operations and stages, with each chain in the place of its last filter."""
    readers = Counter(tensor.owner for each in operations for tensor in each.inputs)
    ending_in: dict[Tensor, list[Filter]] = {}
    for each in operations:
        if isinstance(each, Filter) and each.is_direct:
            source = each.inputs[0]
            before = ending_in.get(source, [])
            is_private = source.parent is None and readers[source] == 1
            if before and is_private and _pays([*before, each]):
                ending_in[each.target] = [*ending_in.pop(source), each]
            else:
                ending_in[each.target] = [each]
    chains = {filters[-1]: filters for filters in ending_in.values() if filters[1:]}
    inner = {each for filters in chains.values() for each in filters[:-1]}
    return {
        Chain.of(chains[each]) if each in chains else each: stage
        for each, stage in operations.items()
        if each not in inner
    }


def _pays(filters: list[Filter]) -> bool:
    *_, before, last = filters
    between = before.target
    return (
        len(before.inputs) == 1
        and between.cell_count * between.channels > _LEAST_BETWEEN * thread_count()
        and (last.packed.lanewise or last.packed.taps == 1)
        and sum(each.packed.values.size for each in filters) <= _MOST_WEIGHTS
        and _waste(filters, thread_count()) <= _MOST_WASTE
    )


def _parts(target: Tensor, count: int) -> list[list[_Band]]:
    batch, _, height, _ = target.shape
    return [
        [
            _Band(image, range(max(start - image * height, 0), min(end - image * height, height)))
            for image in range(start // height, ceil_div(end, height))
        ]
        for start, end in edges(batch * height, count)
    ]


def _needed(filters: Sequence[Filter], rows: range) -> list[range]:
    """The rows of each filter's output that lead to these of the last."""
    needed = [rows]
    for each in filters[:0:-1]:
        _, anchors, taps = each.phases[0].down
        if rows:
            first, last = anchors[rows[0]] + taps.min(), anchors[rows[-1]] + taps.max()
            rows = range(max(first, 0), min(last + 1, each.inputs[0].shape[2]))
        needed.insert(0, rows)
    return needed


def _waste(filters: Sequence[Filter], count: int) -> float:
    """The share by which so many parts take longer than the work that is needed."""
    by_row = [each.target.shape[3] * each.packed.values.size for each in filters]
    parts, threads = _parts(filters[-1].target, count), thread_count()
    work = [
        sum(np.dot(by_row, [*map(len, _needed(filters, band.rows))]) for band in bands)
        for bands in parts
    ]
    least = np.dot(by_row, [each.target.shape[0] * each.target.shape[2] for each in filters])
    return float(max(sum(work[a:b]) for a, b in edges(len(work), threads)) * threads / least - 1)


def _steps(filters: Sequence[Filter], band: _Band) -> Iterator[list[tuple[range, range]]]:
    """For each filter: the rows that a step needs of it, and those among them that are new."""
    done = [0] * len(filters)
    count = ceil_div(len(band.rows), ceil_div(_CELLS, filters[-1].target.shape[3]))
    for start, end in edges(len(band.rows), count):
        rows, step = band.rows[start:end], []
        for index in reversed(range(len(filters))):
            new = range(max(rows.start, done[index]), rows.stop)
            done[index] = max(done[index], rows.stop)
            step.append((rows, new))
            rows = _needed(filters[max(index - 1, 0) : index + 1], new)[0]
        yield step[::-1]


@dataclass
class _Ring:
    """The latest `length` rows of a tensor in scratch memory, followed by a row of zeros."""

    tensor: Tensor
    start: int
    length: int

    @property
    def end(self) -> int:
        return self.start + (self.length + 1) * self.tensor.steps[1]

    def rows(self, ys: Offsets) -> Offsets:
        """Where the first cell of each is."""
        _, down, across = self.tensor.steps
        slots = np.where((ys >= 0) & (ys < self.tensor.shape[2]), ys % self.length, self.length)
        return table(self.start + slots * down + self.tensor.border[1][0] * across)

    def cells(self, ys: Offsets, xs: Offsets) -> Offsets:
        return table(np.add.outer(self.rows(ys), xs * self.tensor.pitch).ravel())

    def padding(self) -> Iterator[tuple[int, int]]:
        if any(map(any, self.tensor.border)):
            starts = self.rows(np.arange(self.length))
            ends = starts + self.tensor.shape[3] * self.tensor.pitch
            yield from zip([self.start, *ends], [*starts, self.end], strict=True)


@dataclass(eq=False)
class Chain(Operation):
    filters: list[Filter]

    @classmethod
    def of(cls, filters: list[Filter]) -> Chain:
        return cls([filters[0].inputs[0], *filters[-1].inputs[1:]], filters[-1].output, filters)

    def claim_borders(self) -> None:
        for each in self.filters:
            each.claim_borders()

    def launch(self) -> None:
        counts = range(PARTS_PER_THREAD * thread_count(), 0, -thread_count())
        count = next((n for n in counts if _waste(self.filters, n) <= _MOST_WASTE), counts[-1])
        parts = [
            [(band.image, step) for band in bands for step in _steps(self.filters, band)]
            for bands in _parts(self.target, count)
        ]
        rings: list[_Ring] = []
        for index, each in enumerate(self.filters[:-1]):
            length = max(len(step[index][0]) for steps in parts for _, step in steps)
            rings.append(_Ring(each.target, rings[-1].end if rings else 0, max(length, 1)))
        planner = _Planner(self.filters, rings)
        calls = [[call for step in steps for call in planner.calls(*step)] for steps in parts]
        padding = table([run for ring in rings for run in ring.padding()])
        kernel.convolve_chain[len(parts)](
            table(np.cumsum([0, *map(len, calls)])),
            table([*(call for some in calls for call in some), calls[0][0]]),  # each looks ahead
            *(planner.tables.array(), padding, len(padding)),
            *(self.inputs[0].values, planner.weights, planner.constants),
            *(self.target.values, self.inputs[-1].values, Scratch(rings[-1].end)),
        )


class _Planner:
    """Writes the rows of the kernel's `calls`."""

    def __init__(self, filters: list[Filter], rings: list[_Ring]) -> None:
        self._filters, self._rings, self.tables = filters, [None, *rings, None], Tables()
        weights = [each.packed.values for each in filters]
        constants, self._panels = zip(*(f.constants(f.packed) for f in filters), strict=True)
        for index, panels in enumerate(self._panels):
            panels[:, :2] += [sum(map(len, arrays[:index])) for arrays in (weights, constants)]
        self.weights, self.constants = (
            np.concatenate(arrays, out=aligned_zeros(sum(map(len, arrays))))
            for arrays in (weights, constants)
        )

    def calls(self, image: int, step: list[tuple[range, range]]) -> list[list[int]]:
        """A depthwise filter takes each panel as soon as it is made, from the nearest cache."""
        groups: list[list[list[list[int]]]] = []
        for index, (each, (_, rows)) in enumerate(zip(self._filters, step, strict=True)):
            heads = list(self._heads(index, image, np.array(rows, np.int64))) if rows else []
            by_panel = [[head + panel for head in heads] for panel in self._panels[index].tolist()]
            before = self._filters[index - 1].packed.panels if index else None
            if each.packed.lanewise and each.packed.panels == before:
                groups[-1] = [old + new for old, new in zip(groups[-1], by_panel, strict=True)]
            else:
                groups.append(by_panel)
        return [call for group in groups for calls in group for call in calls]

    def _heads(self, index: int, image: int, ys: Offsets) -> Iterator[list[int]]:
        """What the calls for all panels have in common."""
        each, ring, next_ring = self._filters[index], *self._rings[index : index + 2]
        (_, anchors, taps), (xs, columns, _) = each.phases[0].down, each.phases[0].across

        def cells(tensor: Tensor, ys: Offsets, xs: Offsets) -> Offsets:
            return tensor.rows(ys, xs, [image])

        # Where a ring wraps round, each row has taps of its own.
        for own in np.split(ys, len(ys) if ring and len(taps) > 1 else 1):
            if ring is None:
                rows, down = cells(each.inputs[0], anchors[own], columns), None
            else:
                rows = ring.cells(anchors[own] + taps[0], columns)
                starts = ring.rows(anchors[own[0]] + taps)
                down = starts - starts[0]
            written = [cells(tensor, own, xs) for tensor in each.written if not next_ring]
            written = [next_ring.cells(own, xs)] if next_ring else written
            tables = each.settings(each.phases[0], each.packed, down), rows, written[0], written[-1]
            yield [bool(ring), bool(next_ring), *map(self.tables.add, tables), len(rows)]
