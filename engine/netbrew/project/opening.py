"""From the path of a net or a solver to both."""

from contextlib import suppress
from pathlib import Path

from netbrew.analysis.net import analyse
from netbrew.errors import NetbrewError
from netbrew.project.project import Project, named_net, same_file
from netbrew.project.sidecar import Sidecar, read_sidecar
from netbrew.project.templates import default_solver
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.prototxt.document import Document
from netbrew.prototxt.source import Kind
from netbrew.util import files

_LARGEST_SOLVER = 20_000  # bytes, when looking for one among a net's neighbours


def open_project(path: Path) -> Project:
    opened = Document.open(path.absolute())
    if opened.kind == "net":
        project = Project(_as(opened, "net"), Document("", "solver"))
    else:
        project = Project(Document("", "net"), _as(opened, "solver"))
        if (net := named_net(opened)) is not None and not same_file(net, path):
            try:
                project.net = _as(Document.open(net), "net")
            except NetbrewError as error:
                project.warnings.append(str(error))
    if project.net.path is None:
        return project
    try:
        sidecar = read_sidecar(project.net.path)
    except NetbrewError as error:
        sidecar = Sidecar()
        project.warnings.append(str(error))
    project.positions, project.sample_shape = sidecar.positions, sidecar.sample_shape
    if project.solver.path is None:
        project.solver = _solver_for(project.net, project.net.path, sidecar.solver)
    return project


def open_net(path: Path) -> Document:
    opened = Document.open(path.absolute())
    if opened.kind != "net":
        raise NetbrewError(f'"{path.name}" is a solver. Choose the file that holds the layers.')
    return _as(opened, "net")


def _as(document: Document, kind: Kind) -> Document:
    """Fixes its kind, which would otherwise be guessed again from the text at each edit."""
    fixed = Document("", kind)
    fixed.source, fixed.path, fixed.encoding = document.source, document.path, document.encoding
    return fixed


def _solver_for(net: Document, path: Path, remembered: Path | None) -> Document:
    """One in the same folder that names this net; else a new one, if the net can be trained."""
    candidates = [remembered] if remembered else []
    with suppress(OSError):
        neighbours = [each for each in path.parent.iterdir() if each.suffix == path.suffix]
        # The plainest name first: lenet_solver before lenet_solver_adam.
        candidates += sorted(neighbours, key=lambda each: (len(each.name), each.name))[:200]
    for candidate in candidates:
        with suppress(NetbrewError):
            files.read_bytes(candidate, _LARGEST_SOLVER)
            solver = Document.open(candidate)
            if solver.kind == "solver" and same_file(named_net(solver), path):
                return _as(solver, "solver")
    if net.parses and analyse(net.definition(), TRAIN).under_loss:
        return default_solver(net.definition())
    return Document("", "solver")
