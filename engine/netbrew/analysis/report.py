"""What analysis finds out about a net in one phase."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from netbrew.blob import Shape
from netbrew.errors import Fix, Problem, Severity, errors_among
from netbrew.layers import registry
from netbrew.layers.base import Layer, Learnable, Window
from netbrew.proto.caffe_pb2 import LayerParameter, NetState, ParamSpec
from netbrew.prototxt.definition import LayerDefinition, NetDefinition

BYTES_PER_VALUE = 4


class ReportTop(NamedTuple):
    """One version of a blob: in-place layers give the same name a new source."""

    position: int  # in `NetAnalysis.layers`
    top: int


@dataclass(eq=False)
class LayerReport:
    definition: LayerDefinition
    position: int  # among the layers of this phase
    file: Path | None
    layer: Layer | None = None  # None if its type is unknown or its settings were refused
    sources: tuple[ReportTop | None, ...] = ()
    bottom_shapes: tuple[Shape | None, ...] = ()
    top_shapes: tuple[Shape | None, ...] = ()
    loss_weights: tuple[float, ...] = ()  # one for each top, an unnamed loss included
    learnables: tuple[Learnable, ...] = ()
    shared: frozenset[int] = frozenset()  # learnables whose memory is an earlier layer's
    multiply_adds: int = 0
    windows: tuple[Window, ...] | None = None  # how it sees its own bottom
    # What one top cell sees of the net's input. Empty: its own place. None: all, or unknown.
    receptive_field: tuple[Window, ...] | None = None
    problems: list[Problem] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.param: LayerParameter = self.definition.param
        bottoms = self.param.bottom[:]
        self.in_place = [[name] == bottoms[i : i + 1] for i, name in enumerate(self.param.top)]

    @property
    def name(self) -> str:
        return self.param.name

    @property
    def traits(self) -> type[Layer]:
        """Its class, even if its settings were refused. An unknown type has no traits."""
        return type(self.layer) if self.layer else registry.traits(self.param.type)

    @property
    def is_source(self) -> bool:
        return registry.is_source(self.param)

    @property
    def is_frozen(self) -> bool:
        """Whether it has weights or statistics, and training leaves them as they are."""
        if self.layer is not None and self.layer.freeze_field:
            return bool(operator.attrgetter(self.layer.freeze_field)(self.param))
        return bool(self.learnables) and not any(map(self.learns, range(len(self.learnables))))

    @property
    def is_identity(self) -> bool:
        """As the stand-in for a bypassed layer is."""
        return self.param.relu_param.negative_slope == 1 and self.is_a("ReLU")

    def is_a(self, *types: str) -> bool:
        """Whether its type is one of these, or derives from one."""
        kind: type = self.traits
        return _derives(kind, types)

    @property
    def param_count(self) -> int:
        return sum(math.prod(learnable.shape) for learnable in self.learnables)

    @property
    def memory(self) -> int:
        """Bytes of data in its new tops and its own parameters. Diffs take as much again."""
        tops = [shape for top, shape in enumerate(self.top_shapes) if not self.is_in_place(top)]
        own = [each.shape for index, each in enumerate(self.learnables) if index not in self.shared]
        return BYTES_PER_VALUE * sum(math.prod(shape) for shape in tops + own if shape is not None)

    def is_in_place(self, top: int = 0) -> bool:
        return top < len(self.in_place) and self.in_place[top]

    def spec(self, index: int) -> ParamSpec:
        return self.param.param[index] if index < len(self.param.param) else ParamSpec()

    def learns(self, index: int) -> bool:
        return self.learnables[index].learned and self.spec(index).lr_mult != 0

    def complain(
        self, severity: Severity, message: str, field: str | None = None, fix: Fix | None = None
    ) -> None:
        self.problems.append(self.place(Problem(severity, message, field=field, fix=fix)))

    def place(self, problem: Problem) -> Problem:
        return place(problem, self.definition, self.file)


def place(problem: Problem, layer: LayerDefinition, file: Path | None) -> Problem:
    """The problem with this layer's name and line, unless it is about another file."""
    if problem.fix is not None:
        changes = tuple(
            change if change.layer_index is not None else replace(change, layer_index=layer.index)
            for change in problem.fix.changes
        )
        fix = None if layer.index is None else replace(problem.fix, changes=changes)
        problem = replace(problem, fix=fix)
    if problem.file is None:
        problem = problem.located(file=file, line=layer.line_of(problem.field))
    return problem.located(layer=layer.param.name, layer_index=layer.index)


@dataclass(eq=False)
class NetAnalysis:
    net: NetDefinition
    state: NetState
    layers: list[LayerReport]
    seed: int  # each layer's own is derived from it, the phase and the layer's position
    net_problems: list[Problem] = field(default_factory=list)  # those of no layer in this phase

    @property
    def problems(self) -> list[Problem]:
        """In the order of the file."""
        found = self.net_problems + [each for report in self.layers for each in report.problems]
        return sorted(found, key=lambda each: (each.file != self.net.path, each.line or 0))

    @property
    def shapes(self) -> dict[str, Shape]:
        return {
            name: shape
            for report in self.layers
            for name, shape in zip(report.param.top, report.top_shapes, strict=True)
            if shape is not None
        }

    @property
    def param_count(self) -> int:
        return sum(report.param_count for report in self.layers)

    @cached_property
    def readers(self) -> dict[ReportTop, list[LayerReport]]:
        """The layers that take each source as a bottom, once for each time they do."""
        readers: dict[ReportTop, list[LayerReport]] = {}
        for report in self.layers:
            for source in report.sources:
                if source is not None:
                    readers.setdefault(source, []).append(report)
        return readers

    @cached_property
    def under_loss(self) -> set[int]:
        """The positions of the layers that the loss depends on."""
        losses = (report for report in self.layers if any(report.loss_weights))
        return self.ancestors(ReportTop(report.position, 0) for report in losses)

    @cached_property
    def cannot_run(self) -> set[int]:
        """The positions of the layers that have errors, and of those that need them."""
        found: set[int] = set()
        for report in self.layers:
            starved = any(source is None or source.position in found for source in report.sources)
            if starved or errors_among(report.problems):
                found.add(report.position)
        return found

    def drop_hints(self) -> None:
        """Leaves only the errors."""
        for found in (self.net_problems, *(report.problems for report in self.layers)):
            found[:] = [problem for problem in found if problem.severity == "error"]

    def ancestors(self, tops: Iterable[ReportTop]) -> set[int]:
        """The positions of the layers that make these tops, and of all that those need."""
        found = {top.position for top in tops}
        for report in reversed(self.layers):
            if report.position in found:
                found.update(source.position for source in report.sources if source is not None)
        return found

    def producer(self, report: LayerReport, bottom: int = 0) -> LayerReport | None:
        source = report.sources[bottom] if bottom < len(report.sources) else None
        return None if source is None else self.layers[source.position]

    def report_at(self, layer_index: int | None) -> LayerReport | None:
        """By the layer's place in its file; None if it is not in this phase."""
        return self._by_index.get(layer_index)

    @cached_property
    def _by_index(self) -> dict[int | None, LayerReport]:
        return {report.definition.index: report for report in self.layers}


@lru_cache(4096)
def _derives(kind: type, types: tuple[str, ...]) -> bool:
    return registry.inherited(dict.fromkeys(types, True), kind) is not None
