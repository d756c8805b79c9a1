"""What the tasks share whose answers are drawn: masks, boxes and pictures."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from typing import ClassVar

import numpy as np

from netbrew.analysis.heads import Head
from netbrew.data.images import Pixels
from netbrew.data.importing.overlay_reader import OverlayReader
from netbrew.data.importing.reader import Reader
from netbrew.data.source import Array
from netbrew.layers.data.base import DataLayer
from netbrew.tasks.base import Batch, Evaluation, Task


class DrawingTask(Task):
    draws = True
    reader: ClassVar[type[OverlayReader]]
    takes_own_size: ClassVar[bool] = True  # where the net allows it
    # Whether its loss sees no answer, so that only the deploy net can be scored.
    needs_deploy_net: ClassVar[bool] = False

    def matches_source(self, reader: Reader) -> bool:
        return isinstance(reader, self.reader)

    @abstractmethod
    def evaluate(self, data: DataLayer, head: Head | None, batches: Iterable[Batch]) -> Evaluation:
        """Without a `head`, the batches hold a deploy net's answers."""

    def renumbered(self, truth: Array, numbers: Array) -> Array:
        """A stored truth with `numbers[n]` in place of each class n."""
        return truth

    def as_top(self, truth: Array) -> Array:
        """One stored truth, as a data layer's second top would hold it."""
        return truth[None]


def shown_sample(data: DataLayer, index: int) -> tuple[Pixels, Array | None]:
    """The picture as the net received it, and the second top for it alone."""
    received, *others = data.samples(np.array([index], np.int64))
    return data.preprocessing().restored(received[0]), others[0] if others else None
