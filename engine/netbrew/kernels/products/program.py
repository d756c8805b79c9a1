"""Program: steps gathered into routines, and the calls of them that each thread makes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from netbrew.kernels.products.steps import (
    PRIMITIVES,
    Offsets,
    Operand,
    Place,
    Region,
    Step,
    staggered,
)

SCRATCH, LASTING = len(Operand), len(Operand) + 1  # the arrays after the caller's

# The columns of `Program.steps`. Those from ARRAYS to TABLES are four wide, one for each place.
PRIMITIVE, REPEATS, OFFSETS, ARRAYS, BASES, TABLES, NUMBERS, STEP_SIZE = 0, 1, 2, 3, 7, 11, 15, 18
# The columns of `Program.calls`: a range of steps, then how far each array is shifted for them.
FIRST, STOP, SHIFTS, CALL_SIZE = 0, 1, 2, LASTING + 3

_PRIMITIVE_NUMBERS = {primitive: number for number, primitive in enumerate(PRIMITIVES)}


@dataclass(frozen=True)
class Program:
    """Stages run one after another. Part p of a stage makes `calls[stage[p]:stage[p + 1]]`."""

    steps: Offsets
    tables: Offsets
    calls: Offsets
    stages: tuple[Offsets, ...]
    scratch_size: int  # for each thread
    lasting_size: int


class Tables:
    """Many tables in one array. Equal ones are stored once, so that they stay in the cache."""

    def __init__(self) -> None:
        self._starts: dict[bytes, int] = {}
        self._size = 0

    def add(self, offsets: Offsets) -> int:
        """Gives where the table starts."""
        key = offsets.astype(np.int64, copy=False).tobytes()
        if key not in self._starts:
            self._starts[key] = self._size
            self._size += offsets.size
        return self._starts[key]

    def array(self) -> Offsets:
        return np.frombuffer(bytearray().join(self._starts), np.int64)


class Assembler:
    """Builds a program in `parts`, which can run side by side."""

    def __init__(self, parts: int) -> None:
        self.parts = parts
        self._steps: list[list[int]] = []
        self._tables = Tables()
        self._regions: dict[tuple[str, bool], int] = {}
        self._region_uses: list[tuple[list[int], int, tuple[str, bool]]] = []
        self._stages: list[list[list[list[int]]]] = []
        self.next_stage()

    def next_stage(self) -> None:
        """Calls made from now on wait for all that were made before."""
        self._stages.append([[] for _ in range(self.parts)])

    def routine(self, steps: Iterable[Step]) -> range:
        first = len(self._steps)
        self._steps.extend(map(self._encode, steps))
        return range(first, len(self._steps))

    def call(
        self,
        part: int,
        routine: range,
        shifts: Mapping[Operand, int] | None = None,
        *,
        scratch_of: int | None = None,
    ) -> None:
        """`scratch_of` names another part, to read what it left in an earlier stage."""
        call = [routine.start, routine.stop] + [0] * LASTING
        for operand, shift in (shifts or {}).items():
            call[SHIFTS + operand] = shift
        self._stages[-1][part].append([*call, part if scratch_of is None else scratch_of])

    def finish(self) -> Program:
        starts, sizes = {}, [0, 0]
        for (name, lasting), size in self._regions.items():
            starts[name, lasting] = sizes[lasting]
            sizes[lasting] += staggered(size)
        for row, column, region in self._region_uses:
            row[column] += starts[region]

        rows: list[list[int]] = []
        stages = []
        for stage in filter(any, self._stages):
            stages.append(np.cumsum([len(rows), *(len(calls) for calls in stage if calls)]))
            rows.extend(call for calls in stage for call in calls)
        calls = np.array(rows, np.int64).reshape(-1, CALL_SIZE)
        calls[:, SHIFTS + LASTING] *= sizes[True]
        return Program(
            steps=np.array(self._steps, np.int64).reshape(-1, STEP_SIZE),
            tables=self._tables.array(),
            calls=calls,
            stages=tuple(stages),
            scratch_size=sizes[False],
            lasting_size=sizes[True] * self.parts,
        )

    def _encode(self, step: Step) -> list[int]:
        row = [0] * STEP_SIZE
        row[PRIMITIVE] = _PRIMITIVE_NUMBERS[step.primitive]
        row[TABLES:] = *map(self._tables.add, step.tables), *step.numbers
        repeats = np.broadcast(*(place.offset for place in step.places)).size
        offsets = np.zeros((repeats, 4), np.int64)
        for k, place in enumerate(step.places):
            self._locate(place, row, k)
            if isinstance(place.offset, np.ndarray):
                offsets[:, k] = place.offset
            else:
                row[BASES + k] = place.offset
        row[REPEATS], row[OFFSETS] = repeats, self._tables.add(offsets)
        return row

    def _locate(self, place: Place, row: list[int], k: int) -> None:
        if isinstance(place.memory, Region):
            name, size, lasting = place.memory
            self._regions[name, lasting] = max(size, self._regions.get((name, lasting), 0))
            self._region_uses.append((row, BASES + k, (name, lasting)))
            row[ARRAYS + k] = LASTING if lasting else SCRATCH
        else:
            row[ARRAYS + k] = place.memory


def share_out(costs: Iterable[float], parts: int) -> list[int]:
    """The part for each job, such that parts take neighbouring jobs and about equal time."""
    sizes = np.array(list(costs), float)
    middles = np.cumsum(sizes) - sizes / 2
    return [int(part) for part in middles * parts / max(sizes.sum(), 1)]
