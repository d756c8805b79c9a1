"""What a net or solver file says, in today's syntax and with the lines that say it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from netbrew.errors import Problem
from netbrew.proto.caffe_pb2 import LayerParameter, NetParameter, SolverParameter

# From a field path, or None for the whole, to its line or that of the nearest thing around it.
LineFinder = Callable[[str | None], int | None]


def no_lines(_field: str | None) -> None:
    """For definitions that never were text."""


@dataclass(frozen=True, eq=False)
class LayerDefinition:
    param: LayerParameter  # shared with caches: copy it before changing it
    index: int | None = None  # among the file's layer blocks; None if made from `input:` fields
    line_of: LineFinder = no_lines
    foreign_fields: tuple[str, ...] = ()  # paths of fields from forks, left out of `param`


@dataclass(frozen=True, eq=False)
class NetDefinition:
    header: NetParameter  # name, force_backward, state and debug_info; no layers, no inputs
    layers: tuple[LayerDefinition, ...]
    path: Path | None = None
    problems: tuple[Problem, ...] = ()  # found while reading: syntax, foreign fields, upgrades
    text: str = ""  # that it was read from, which a changed copy no longer matches

    @property
    def folder(self) -> Path | None:
        return None if self.path is None else self.path.absolute().parent


@dataclass(frozen=True, eq=False)
class SolverDefinition:
    param: SolverParameter
    path: Path | None = None
    problems: tuple[Problem, ...] = ()
    line_of: LineFinder = no_lines
    # The nets written inside the solver, by field: "net_param", "test_net_param[0]" and so on.
    inline_nets: tuple[tuple[str, NetDefinition], ...] = ()

    @property
    def folder(self) -> Path | None:
        return None if self.path is None else self.path.absolute().parent
