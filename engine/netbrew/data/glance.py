"""A few samples of a source, for checks that run at every edit. Results last as long as it does."""

from __future__ import annotations

import math
import re
from functools import cached_property
from pathlib import PureWindowsPath
from weakref import WeakKeyDictionary, proxy

import numpy as np

from netbrew.data.source import Array, Source, spread_indexes
from netbrew.errors import NetbrewError

_MOST_VALUES = 1 << 20
_MOST_NAMES = 20_000
_TOOL_PREFIX = re.compile(r"^\d{8}_")  # convert_imageset puts each record's place before its name


class Glance:
    def __init__(self, source: Source) -> None:
        self._source: Source = proxy(source)
        self._distinct: dict[int, Array] = {}

    @cached_property
    def parts(self) -> list[list[Array]]:
        """For each part of a sample, that of some samples as stored. Empty if unreadable."""
        try:
            room = _MOST_VALUES // max(sum(map(math.prod, self._source.shapes)), 1)
            count = min(room, 256 if self._source.is_quick else 8)
            indexes = spread_indexes(self._source.count, count)
            return [list(each) for each in self._source.read(indexes)] if room else []
        except NetbrewError:
            return []

    def distinct(self, part: int) -> Array:
        """The values that occur, in order."""
        if part not in self._distinct:
            samples = self.parts[part] if part < len(self.parts) else [np.zeros(0)]
            self._distinct[part] = np.unique(np.concatenate([np.ravel(each) for each in samples]))
        return self._distinct[part]

    @cached_property
    def names(self) -> list[str]:
        """Of the first samples: their keys or their files. Empty where they have none."""
        try:
            return self._source.sample_names(_MOST_NAMES)
        except NetbrewError:
            return []

    @cached_property
    def numbers(self) -> list[tuple[str, ...]]:
        """Those in each name, which a picture and its mask have in common."""
        stems = (PureWindowsPath(_TOOL_PREFIX.sub("", name)).stem for name in self.names)
        return [tuple(re.findall("0*([0-9]+)", stem)) for stem in stems]

    @cached_property
    def is_misnumbered(self) -> bool:
        """Whether the names differ only in a number, and those do not count up."""
        patterns = {re.sub("[0-9]+", "#", name) for name in self.names}
        if len(patterns) != 1 or any(len(each) != 1 for each in self.numbers):
            return False
        counted = [(len(number), number) for (number,) in self.numbers]
        return self.names == sorted(self.names) and counted != sorted(counted)

    @cached_property
    def picture_mode(self) -> str:
        return self._source.picture_mode()


_glances: WeakKeyDictionary[Source, Glance] = WeakKeyDictionary()


def glance_at(source: Source) -> Glance:
    return _glances.get(source) or _glances.setdefault(source, Glance(source))
