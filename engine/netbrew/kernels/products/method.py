"""Method: a way to convolve a box of cells for a block of channels.

Each packs the weights and a window of the source, multiplies panel by panel while the results are
in the cache, and unpacks. `planning` decides which thread does which boxes.
"""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from netbrew.kernels.products import steps
from netbrew.kernels.products.geometry import ConvolutionPass, Span
from netbrew.kernels.products.packing import Block, Packing, TargetPanel
from netbrew.kernels.products.steps import (
    Operand,
    Place,
    Step,
    scratch,
)

Box = Sequence[Span]  # along the batch, then along each axis of a plane


class Method(ABC):
    """The routines for one size of block."""

    def __init__(self, conv: ConvolutionPass, block: Block, lanewise: bool) -> None:
        self.conv, self.block, self.lanewise = conv, block, lanewise
        self.packing = Packing(conv, block, lanewise)
        self.panels = self.packing.target_panels
        self.bias = self._for_each_panel("bias", [panel.width for panel in self.panels])
        sizes = [self.packed_size(panel) for panel in self.panels]
        self.weights = self._for_each_panel("weights", sizes)
        self.sums = self._for_each_panel("sums", sizes)  # the weights' gradient so far

    @staticmethod
    def unit(conv: ConvolutionPass) -> int:
        """How many cells along an axis are computed together."""
        return 1

    def start(self) -> Iterator[Step]:
        """The steps that a thread runs before its first box of a block."""
        for index, panel in enumerate(self.panels):
            if self.conv.bias:
                yield self.packing.gather_bias(panel, self.bias[index])
            if self.conv.values:
                yield from self.pack_weights(panel, self.weights[index])
            if self.conv.gradient:
                yield steps.clear(self.sums[index], self.packed_size(panel))

    def finish(self, out: Place, source_stride: int) -> Iterator[Step]:
        """The steps after its last box, which write the gradient in the weights' own order."""
        for panel, sums in zip(self.panels, self.sums, strict=True):
            yield from self.unpack_gradient(panel, sums, out, source_stride)

    def packed_size(self, panel: TargetPanel) -> int:
        return self.conv.sources * self.conv.taps * panel.width

    def pack_weights(self, panel: TargetPanel, packed: Place) -> Iterator[Step]:
        stride = self.conv.weight_strides[0]
        yield self.packing.move_weights(panel, Place(Operand.WEIGHTS), stride, packed, pack=True)

    def unpack_gradient(
        self, panel: TargetPanel, packed: Place, out: Place, source_stride: int
    ) -> Iterator[Step]:
        yield self.packing.move_weights(panel, out, source_stride, packed, pack=False)

    @abstractmethod
    def load(self, box: Box) -> Iterator[Step]:
        """Packs the source. The result serves every block of the same groups."""

    @abstractmethod
    def compute(self, box: Box) -> Iterator[Step]: ...

    @staticmethod
    def _for_each_panel(name: str, sizes: list[int]) -> list[Place]:
        starts = itertools.accumulate(sizes[:-1], initial=0)
        return [scratch(name, sum(sizes)) + start for start in starts]
