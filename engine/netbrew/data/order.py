"""Which sample comes when, and its random choices: functions of a seed and a count alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from netbrew.data.source import Indexes


def random_numbers(seed: int, draws: Indexes, purpose: int) -> Indexes:
    """A number from 0 to 2^62 for each draw, whichever others are asked for with it (SplitMix)."""
    key = np.random.SeedSequence([seed, purpose]).generate_state(1, np.uint64)
    state = draws.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + key
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray((state ^ state >> np.uint64(31)) >> np.uint64(2), np.int64)


class Order:
    """The endless sequence of sample indexes that a layer draws from.

    Shuffling is new for each epoch. Like Caffe's, it mixes the groups and then each group within
    itself, so that only one file is needed at a time.
    """

    def __init__(
        self, group_sizes: Sequence[int], seed: int, shuffle: bool = False, skip_below: int = 0
    ) -> None:
        self._sizes = group_sizes
        self._count = sum(group_sizes)
        self._seed = seed
        self._shuffle = shuffle
        self._skip = int(np.random.default_rng(seed).integers(skip_below)) if skip_below else 0
        self._latest: tuple[int, Indexes] | None = None

    def indexes(self, draws: Indexes) -> Indexes:
        epochs, places = np.divmod(draws + self._skip, self._count)
        if self._shuffle:
            for epoch in np.unique(epochs).tolist():
                within = epochs == epoch
                places[within] = self._permutation(epoch)[places[within]]
        return np.asarray(places)

    def _permutation(self, epoch: int) -> Indexes:
        latest = self._latest  # one read, as the prefetch thread may replace it
        if latest is None or latest[0] != epoch:
            random = np.random.default_rng([self._seed, epoch, 1])
            starts = np.cumsum([0, *self._sizes])
            groups = random.permutation(len(self._sizes))
            parts = [starts[group] + random.permutation(self._sizes[group]) for group in groups]
            self._latest = latest = epoch, np.concatenate(parts)
        return latest[1]
