"""Which top each bottom reads, in every phase at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from netbrew.proto.caffe_pb2 import LayerParameter
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.phases import is_included, states_of

INPUTS = -1  # the index of the layer that a net's `input:` fields stand for
OPEN = ""  # a bottom that is not connected, and only keeps the place of later ones


class LayerSlot(NamedTuple):
    """One top or one bottom, by the index of its layer in the file."""

    layer: int
    slot: int


class _Facts(NamedTuple):
    param: LayerParameter  # held, so that its id stays its own
    bottoms: list[str]
    tops: list[str]
    has_rules: bool

    @classmethod
    def of(cls, param: LayerParameter) -> _Facts:
        return cls(param, list(param.bottom), list(param.top), bool(param.include or param.exclude))


class Links:
    """A bottom may have several sources, one for each phase; most data layers come in pairs."""

    def __init__(self, net: NetDefinition, earlier: Links | None = None) -> None:
        """One edit makes many of these, so what an `earlier` one read of a layer is reused."""
        self.params = {
            INPUTS if layer.index is None else layer.index: layer.param for layer in net.layers
        }
        known = earlier._facts if earlier else {}
        self._facts: dict[int, _Facts] = {
            id(param): known.get(id(param)) or _Facts.of(param) for param in self.params.values()
        }
        facts = {index: self._facts[id(param)] for index, param in self.params.items()}
        self.bottoms = {index: each.bottoms for index, each in facts.items()}
        self.tops = {index: each.tops for index, each in facts.items()}
        ruled = {index: each.param for index, each in facts.items() if each.has_rules}
        states = dict(enumerate(states_of(net.header.state, ruled.values())))
        # By the numbers of the states that a layer is in: TRAIN, TEST, then any stages and levels.
        self.states = dict.fromkeys(facts, frozenset(states)) | {
            index: frozenset(n for n, state in states.items() if is_included(param, state))
            for index, param in ruled.items()
        }

    @cached_property
    def sources(self) -> defaultdict[LayerSlot, set[LayerSlot]]:
        """The tops that each bottom reads."""
        sources = defaultdict(set)
        kinds = set(self.states.values())
        numbers = {frozenset(k for k in kinds if n in k): n for kind in kinds for n in kind}
        for number in numbers.values():  # one for each different choice of layers
            latest: dict[str, LayerSlot] = {}
            for index, states in self.states.items():
                if number in states:
                    for slot, name in enumerate(self.bottoms[index]):
                        if name != OPEN and name in latest:
                            sources[LayerSlot(index, slot)].add(latest[name])
                    for slot, name in enumerate(self.tops[index]):
                        latest[name] = LayerSlot(index, slot)
        return sources

    @cached_property
    def readers(self) -> defaultdict[LayerSlot, set[LayerSlot]]:
        """The bottoms that read each top."""
        readers = defaultdict(set)
        for bottom, tops in self.sources.items():
            for top in tops:
                readers[top].add(bottom)
        return readers

    def is_in_place(self, end: LayerSlot) -> bool:
        bottoms, tops = self.bottoms[end.layer], self.tops[end.layer]
        return end.slot < min(len(bottoms), len(tops)) and bottoms[end.slot] == tops[end.slot]

    def meet(self, first: int, second: int) -> bool:
        """Whether the two layers are ever in one net."""
        return not self.states[first].isdisjoint(self.states[second])

    def names(self) -> set[str]:
        """Of all layers and blobs."""
        blobs = (
            name for ends in (self.tops, self.bottoms) for each in ends.values() for name in each
        )
        return {param.name for param in self.params.values()}.union(blobs)

    def stand_ins(self, top: LayerSlot) -> set[LayerSlot]:
        """The top itself, and those that give its blob in the phases that its layer is not in."""
        name = self.tops[top.layer][top.slot]
        return {top} | {
            LayerSlot(index, tops.index(name))
            for index, tops in self.tops.items()
            if name in tops and not self.meet(index, top.layer)
        }

    def overwriters(self, top: LayerSlot) -> list[LayerSlot]:
        """The bottoms that read this top, to work on it in place."""
        name = self.tops[top.layer][top.slot]
        if not any(name in tops for index, tops in self.tops.items() if index > top.layer):
            return []  # known without tracing every wire of the net
        return sorted(filter(self.is_in_place, self.readers[top]))

    def namesakes(self, top: LayerSlot) -> tuple[set[LayerSlot], set[LayerSlot]]:
        """The tops and the bottoms that must change their name together with this top."""
        tops, bottoms, waiting = {top}, set[LayerSlot](), [top]
        while waiting:
            for reader in self.readers[waiting.pop()] - bottoms:
                bottoms.add(reader)
                found = self.sources[reader] | ({reader} if self.is_in_place(reader) else set())
                waiting += found - tops
                tops |= found
        return tops, bottoms

    def upstream(self, layers: Iterable[int]) -> set[int]:
        """These layers and all that they depend on."""
        found = set(layers)
        for index in reversed(self.params):
            if index in found:
                for slot in range(len(self.bottoms[index])):
                    found.update(source.layer for source in self.sources[LayerSlot(index, slot)])
        return found

    def downstream(self, layer: int) -> set[int]:
        """This layer and all that depend on it."""
        found = {layer}
        for index, tops in self.tops.items():
            if index in found:
                for slot in range(len(tops)):
                    found.update(reader.layer for reader in self.readers[LayerSlot(index, slot)])
        return found
