"""A layered layout for any acyclic graph: rows, few crossings, and long edges kept straight."""

from __future__ import annotations

import bisect
import functools
import graphlib
import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from netbrew.diagram.ranking import Edge, dead_ends

Point = tuple[float, float]

ROW_GAP = 24.0
_BOX_GAP = 26.0
_LANE_GAP = 14.0
_SWEEPS = 4


class Layout(NamedTuple):
    corners: list[Point]  # of each box, top left
    lanes: list[list[Point]]  # for each edge, where it enters and leaves the rows that it passes


@functools.lru_cache(maxsize=4)  # most edits leave the graph's shape alone
def lay_out(sizes: tuple[Point, ...], rows: tuple[int, ...], edges: tuple[Edge, ...]) -> Layout:
    """Section by section, so that an edit lays out only its own, and like blocks only once."""
    corners: list[Point] = [(0.0, 0.0)] * len(sizes)
    lanes: list[list[Point]] = [[] for _ in edges]
    turnings, joint = _turnings(len(sizes), edges), None
    for boxes, own_edges in _sections(rows, edges):
        numbers, top = {box: n for n, box in enumerate(boxes)}, min(rows[box] for box in boxes)
        local = [edges[each] for each in own_edges]
        inner = tuple((numbers[a], numbers[b], start, end) for a, b, start, end in local)
        section = _lay_out_section(
            tuple(sizes[box] for box in boxes),
            tuple(rows[box] - top for box in boxes),
            inner,
            frozenset((numbers[a], numbers[b]) for a, b, _, _ in local if (a, b) in turnings),
        )
        dx = dy = 0.0
        if joint is not None:
            (x, y), (own_x, own_y) = corners[joint], section.corners[numbers[joint]]
            dx, dy = x - own_x, y - own_y
        for box, (x, y) in zip(boxes, section.corners, strict=True):
            corners[box] = x + dx, y + dy
        for each, lane in zip(own_edges, section.lanes, strict=True):
            lanes[each] = [(x + dx, y + dy) for x, y in lane]
        joint = max(boxes, key=rows.__getitem__)
    return Layout(corners, lanes)


def _turnings(count: int, edges: Sequence[Edge]) -> set[tuple[int, int]]:
    """Where a short branch leaves the trunk. It is the trunk that goes straight on."""
    dead = dead_ends(count, edges)
    trunks = {edge.source for edge in edges if edge.target not in dead}
    return {(e.source, e.target) for e in edges if e.source in trunks and e.target in dead}


def _sections(rows: Sequence[int], edges: Sequence[Edge]) -> Iterator[tuple[list[int], list[int]]]:
    """The boxes and edges of each. Two sections share a box that is alone in its row."""
    boxes_in: list[list[int]] = [[] for _ in range(max(rows, default=-1) + 1)]
    edges_from: list[list[int]] = [[] for _ in boxes_in]
    for box, row in enumerate(rows):
        boxes_in[row].append(box)
    for number, edge in enumerate(edges):
        edges_from[rows[edge.source]].append(number)
    boxes, inner, reached = list[int](), list[int](), 0
    for row, own in enumerate(boxes_in):
        boxes += own
        is_joint = len(own) == 1 and reached <= row and len(boxes) > 1
        if is_joint or row == len(boxes_in) - 1:
            yield sorted(boxes), sorted(inner)
            boxes, inner = list(own), []
        inner += edges_from[row]
        for each in edges_from[row]:
            reached = max(reached, rows[edges[each].target])


@functools.lru_cache(maxsize=512)
def _lay_out_section(
    sizes: tuple[Point, ...],
    rows: tuple[int, ...],
    edges: tuple[tuple[int, int, float, float], ...],
    turnings: frozenset[tuple[int, int]],
) -> Layout:
    grid = _CellGrid([width for width, _ in sizes], rows, [Edge(*each) for each in edges], turnings)
    grid.untangle()
    middles = grid.place()
    heights = [0.0] * len(grid.rows)
    for row, (_, height) in zip(rows, sizes, strict=True):
        heights[row] = max(heights[row], height)
    tops = [0.0]
    for height, cells in zip(heights, grid.rows, strict=True):
        slants = [abs(middles[a] - middles[b]) for a in cells for b, _ in grid.below[a]]
        steep = sum(slant > 1 for slant in slants)
        # Wires that run far sideways, or many of them, need height to stay apart.
        extra = 6 + min(max(slants) / 10 + steep * 2, 110) if steep else 0
        tops.append(tops[-1] + height + ROW_GAP + extra)
    corners = [(middles[box] - sizes[box][0] / 2, tops[row]) for box, row in enumerate(rows)]
    lanes = [
        [
            (middles[cell], tops[grid.row_of[cell]] + down)
            for cell in cells
            for down in (0, heights[grid.row_of[cell]])
        ]
        for cells in grid.lanes
    ]
    return Layout(corners, lanes)


class _CellGrid:
    """Cells in rows: the boxes, and a narrow cell wherever an edge passes through a row."""

    def __init__(
        self,
        widths: list[float],
        rows: Sequence[int],
        edges: Sequence[Edge],
        turnings: Collection[tuple[int, int]],
    ) -> None:
        self.box_count = len(widths)
        self.widths, self.row_of = widths, list(rows)
        # Each cell's neighbours, with how far off the neighbour's middle the edge ends.
        self.above: list[list[tuple[int, float]]] = [[] for _ in widths]
        self.below: list[list[tuple[int, float]]] = [[] for _ in widths]
        self.lanes = [self._thread(edge) for edge in edges]
        self.rows: list[list[int]] = [[] for _ in range(max(rows, default=-1) + 1)]
        self.place_of = [0] * len(self.widths)
        self.turnings = turnings
        seen: set[int] = set()
        waiting = list(reversed(range(self.box_count)))
        while waiting:  # depth first, which keeps a branch together
            if (cell := waiting.pop()) not in seen:
                seen.add(cell)
                self.place_of[cell] = len(self.rows[self.row_of[cell]])
                self.rows[self.row_of[cell]].append(cell)
                waiting += (child for child, _ in reversed(self.below[cell]))

    def _thread(self, edge: Edge) -> list[int]:
        cells = []
        for row in range(self.row_of[edge.source] + 1, self.row_of[edge.target]):
            cells.append(len(self.widths))
            self.widths.append(0)
            self.row_of.append(row)
            self.above.append([])
            self.below.append([])
        for upper, lower in itertools.pairwise([edge.source, *cells, edge.target]):
            self.above[lower].append((upper, edge.source_offset if upper == edge.source else 0))
            self.below[upper].append((lower, edge.target_offset if lower == edge.target else 0))
        return cells

    def untangle(self) -> None:
        """Sorts each row by where its cells' neighbours are, and keeps the best sweep."""
        fewest, best = self._crossings(), [list(row) for row in self.rows]
        for sweep in range(_SWEEPS):
            if not fewest:
                break
            neighbours = self.above if sweep % 2 else self.below
            for row in self.rows if sweep % 2 else reversed(self.rows):
                linked = [cell for cell in row if neighbours[cell]]
                places = [self.place_of[cell] for cell in linked]
                linked.sort(key=lambda c: sum(map(self._spot, neighbours[c])) / len(neighbours[c]))
                for place, cell in zip(places, linked, strict=True):
                    row[place], self.place_of[cell] = cell, place
            if (crossings := self._crossings()) < fewest:
                fewest, best = crossings, [list(row) for row in self.rows]
        self.rows = best
        for row in best:
            for place, cell in enumerate(row):
                self.place_of[cell] = place

    def _spot(self, end: tuple[int, float]) -> float:
        cell, offset = end
        return self.place_of[cell] + offset / (self.widths[cell] + 1)

    def _crossings(self) -> int:
        count = 0
        for row in self.rows:
            seen: list[float] = []
            for cell in row:
                spots = [self._spot(end) for end in self.below[cell]]
                count += sum(len(seen) - bisect.bisect_right(seen, spot) for spot in spots)
                for spot in spots:
                    bisect.insort(seen, spot)
        return count

    def place(self) -> list[float]:
        """Each cell's middle, after Brandes and Köpf: the median of four leaning placements."""
        if not self.widths:
            return []
        leanings = [
            (sign, self._pack(self._align(downward, sign), sign))
            for downward in (True, False)
            for sign in (1, -1)
        ]
        narrowest = min((xs for _, xs in leanings), key=lambda xs: max(xs) - min(xs))
        shifted = []
        for sign, xs in leanings:
            shift = min(narrowest) - min(xs) if sign > 0 else max(narrowest) - max(xs)
            shifted.append([x + shift for x in xs])
        return [sum(sorted(four)[1:3]) / 2 for four in zip(*shifted, strict=True)]

    def _align(self, downward: bool, sign: int) -> list[int]:
        """Stacks each cell on a median neighbour where it can. Gives each cell's column."""
        columns = list(range(len(self.widths)))
        neighbours = self.above if downward else self.below
        for row in self.rows if downward else reversed(self.rows):
            cells = row[::sign]
            # A lane must stay straight, so nothing may be stacked across one.
            limits, limit = [], float("inf")
            for cell in reversed(cells):
                limits.append(limit)
                if cell >= self.box_count and neighbours[cell][0][0] >= self.box_count:
                    limit = sign * self.place_of[neighbours[cell][0][0]]
            reached = float("-inf")
            for cell, limit in zip(cells, reversed(limits), strict=True):
                near = sorted(
                    {sign * self.place_of[n]: n for n in self._in_line(cell, downward)}.items()
                )
                for place, other in near[(len(near) - 1) // 2 : len(near) // 2 + 1]:
                    if reached < place < limit:
                        columns[cell], reached = columns[other], place
                        break
        return columns

    def _in_line(self, cell: int, downward: bool) -> list[int]:
        if downward:
            return [upper for upper, _ in self.above[cell] if (upper, cell) not in self.turnings]
        return [lower for lower, _ in self.below[cell] if (cell, lower) not in self.turnings]

    def _pack(self, columns: list[int], sign: int) -> list[float]:
        """Pushes the columns to one side, then pulls stragglers back to their neighbours."""
        after: dict[int, dict[int, float]] = {column: {} for column in columns}
        sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
        for row in self.rows:
            for first, second in itertools.pairwise(row[::sign]):
                gap = _BOX_GAP if min(first, second) < self.box_count else _LANE_GAP
                gap += (self.widths[first] + self.widths[second]) / 2
                gaps = after[columns[first]]
                gaps[columns[second]] = max(gap, gaps.get(columns[second], 0))
                sorter.add(columns[second], columns[first])
        order = list(sorter.static_order())
        xs = dict.fromkeys(columns, 0.0)
        for column in order:
            for other, gap in after[column].items():
                xs[other] = max(xs[other], xs[column] + gap)
        for column in reversed(order):
            if after[column]:
                xs[column] = min(xs[other] - gap for other, gap in after[column].items())
        return [sign * xs[column] for column in columns]
