"""A project: a net, its solver, and how the editor shows them."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from netbrew.blob import Shape
from netbrew.prototxt.document import Document
from netbrew.util import files

Positions = dict[str, tuple[float, float]]


@dataclass
class Project:
    net: Document
    solver: Document
    positions: Positions = field(default_factory=dict)
    sample_shape: Shape | None = None
    warnings: list[str] = field(default_factory=list)  # about what could not be opened with it

    @property
    def path(self) -> Path | None:
        """The file to open in order to get this project again."""
        return self.net.path or self.solver.path

    @property
    def is_only_solver(self) -> bool:
        """For a solver whose net is missing or is written inside it."""
        return self.net.path is None and not self.net.text and self.solver.path is not None


def net_field(solver: Document) -> str | None:
    """The field with which the solver names its net's file, or None if the net is inside it."""
    param = solver.solver_definition().param
    if param.HasField("net_param") or param.HasField("train_net_param"):
        return None
    return "train_net" if param.HasField("train_net") else "net"


def named_net(solver: Document) -> Path | None:
    """The net file that the solver means: by its path or, failing that, by its name alone."""
    definition, name = solver.solver_definition(), net_field(solver)
    if name is None:
        return None
    written = getattr(definition.param, name)
    return files.locate(written, definition.folder) or files.namesake(written, definition.folder)


def same_file(one: Path | None, other: Path | None) -> bool:
    return one is not None and other is not None and one.resolve() == other.resolve()


def relative_path(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()
