"""Images with their channels last, and the one block of memory that they take turns in."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netbrew.blob import Floats, Shape, aligned_zeros
from netbrew.jit import LANES
from netbrew.kernels.products.registers import round_up

Offsets = NDArray[np.int64]

_LINE = 16  # floats in a cache line


@dataclass(eq=False)
class Tensor:
    """Either owns its memory, or is some of the channels of a `parent`."""

    shape: Shape  # N, C, H, W
    parent: Tensor | None = None
    channel: int = 0  # its first, among the parent's
    is_tight: bool = False  # cells have no spare lanes, so a row of a kernel is one run of floats
    # Cells of zeros around each image, before and after along the height and then the width.
    border: list[list[int]] = field(default_factory=lambda: [[0, 0], [0, 0]])
    memory: Floats | None = None

    @property
    def channels(self) -> int:
        return self.shape[1]

    @property
    def cell_count(self) -> int:
        return self.shape[0] * self.shape[2] * self.shape[3]

    @property
    def owner(self) -> Tensor:
        return self if self.parent is None else self.parent.owner

    @property
    def writable(self) -> int:
        """The channels that a kernel may store: whole vectors, where the rest are nobody's."""
        is_alone = self.parent is None and not self.is_tight
        return round_up(self.channels, LANES) if is_alone else self.channels

    @property
    def pitch(self) -> int:
        """Floats from one cell to the next."""
        return self.owner.channels if self.owner.is_tight else pitch_for(self.owner.channels)

    @property
    def steps(self) -> tuple[int, int, int]:
        """Floats from one image to the next, one row to the next, and one cell to the next."""
        height, width = self.owner._framed
        return height * width * self.pitch, width * self.pitch, self.pitch

    @property
    def size(self) -> int:
        return round_up(self.shape[0] * self.steps[0], _LINE)

    @property
    def values(self) -> Floats:
        """Flat, from its first channel in the first cell of the border."""
        if self.parent is not None:
            return self.parent.values[self.channel :]
        assert self.memory is not None, "memory is laid out before anything is launched"
        return self.memory

    def need(self, axis: int, first: int, last: int) -> None:
        """Widens the border, so that those rows (axis 0) or columns can be read."""
        before, after = self.owner.border[axis]
        self.owner.border[axis] = [max(before, -first), max(after, last + 1 - self.shape[2 + axis])]

    def rows(
        self,
        ys: ArrayLike | None = None,
        xs: ArrayLike | None = None,
        images: ArrayLike | None = None,
    ) -> Offsets:
        """The offsets in `values` of a grid of cells in some images; by default, of all."""
        (top, _), (left, _) = self.owner.border
        image, down, across = self.steps
        n = np.arange(self.shape[0]) if images is None else np.asarray(images)
        y = np.arange(self.shape[2]) if ys is None else np.asarray(ys)
        x = np.arange(self.shape[3]) if xs is None else np.asarray(xs)
        plane = np.add.outer((y + top) * down, (x + left) * across)
        return np.add.outer(n * image, plane).astype(np.int64).ravel()

    def border_rows(self) -> Offsets:
        (top, _), (left, _) = self.border
        outside = np.ones((self.shape[0], *self._framed), bool)
        outside[:, top : top + self.shape[2], left : left + self.shape[3]] = False
        return np.flatnonzero(outside).astype(np.int64) * self.pitch

    @property
    def _framed(self) -> list[int]:
        return [size + sum(ends) for size, ends in zip(self.shape[2:], self.border, strict=True)]


def pitch_for(channels: int) -> int:
    """Cells a large power of two apart would all fall into the same few sets of the cache."""
    pitch = round_up(channels, LANES)
    return pitch + _LINE if pitch % 256 == 0 else pitch


def lay_out(uses: Sequence[Iterable[Tensor]]) -> None:
    """Gives memory to the tensors that each step uses, as little of it as a first fit takes."""
    last_use = {tensor.owner: step for step, tensors in enumerate(uses) for tensor in tensors}
    starts: dict[Tensor, int] = {}
    living: list[Tensor] = []
    for step, tensors in enumerate(uses):
        living = [tensor for tensor in living if last_use[tensor] >= step]
        for owner in dict.fromkeys(tensor.owner for tensor in tensors):
            if owner not in starts:
                start = 0
                for other in sorted(living, key=starts.__getitem__):
                    if start + owner.size <= starts[other]:
                        break
                    start = starts[other] + other.size
                starts[owner] = start
                living.append(owner)
    memory = aligned_zeros(max((at + each.size for each, at in starts.items()), default=0))
    for owner, start in starts.items():
        owner.memory = memory[start:]
