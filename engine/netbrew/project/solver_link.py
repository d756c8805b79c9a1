"""How a solver names its net."""

from pathlib import Path

from netbrew.prototxt.document import Document
from netbrew.util import files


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


def point_solver_at(solver: Document, name: str) -> None:
    field = net_field(solver)
    if field is None or not solver.parses:
        return
    param = solver.solver_definition().param
    for index, tested in enumerate(param.test_net):
        if tested == param.train_net:
            solver.set_field(None, f"test_net[{index}]", name)
    solver.set_field(None, field, name)
