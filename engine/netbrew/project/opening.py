"""From the path of a net, a solver, a folder or a run to the net and its solver."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from netbrew.analysis.net import analyse
from netbrew.data.annotated import is_label_map
from netbrew.errors import NetbrewError
from netbrew.project.default_solver import default_solver
from netbrew.project.solver_link import named_net
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.prototxt.document import Document
from netbrew.prototxt.source import Kind
from netbrew.training.copies import NET_FILE, SOLVER_FILE, anchor
from netbrew.util import files
from netbrew.util.files import same_file

_LARGEST_SOLVER = 20_000  # bytes, when looking for one among a net's neighbours


def main_file(folder: Path) -> Path:
    """The solver that a project's folder stands for or, if it has none, the net."""
    candidates = texts_in(folder)
    solvers = [each.path for each in _solvers_among(candidates) if each.path]
    if found := solvers or candidates:
        return found[0]
    raise NetbrewError(
        "This folder is not a project: it holds no .prototxt file and no run.json. Choose the "
        "folder with the net and its solver.",
        file=folder,
    )


def texts_in(folder: Path) -> list[Path]:
    """Those that may be nets or solvers. A data set with boxes has a prototxt too."""
    return [each for each in _by_plainness(folder, ".prototxt") if not is_label_map(each)]


def open_solvers_net(solver: Document) -> Document:
    """An empty one if its file is missing, or if the net is written inside the solver."""
    net = named_net(solver)
    if net is None or same_file(net, solver.path):
        return Document("", "net")
    return with_kind(Document.open(net), "net")


def copies_in(run: Path) -> tuple[Document, Document]:
    """A run's net and solver as unsaved texts, which find their data from anywhere."""
    solver = Document(Document.open(run / SOLVER_FILE).text, "solver")
    net = Document("", "net")
    if (run / NET_FILE).is_file():
        net.text = Document.open(run / NET_FILE).text
    for document in (net, solver):
        anchor(document, run, None)
    return net, solver


def open_net(path: Path) -> Document:
    opened = Document.open(path.absolute())
    if opened.kind != "net":
        raise NetbrewError(f'"{path.name}" is a solver. Choose the file that holds the layers.')
    return with_kind(opened, "net")


def with_kind(document: Document, kind: Kind) -> Document:
    """Fixes its kind, which would otherwise be guessed again from the text at each edit."""
    fixed = Document("", kind)
    fixed.source, fixed.path, fixed.encoding = document.source, document.path, document.encoding
    return fixed


def solver_for(net: Document, path: Path, remembered: Path | None) -> Document:
    """One in the same folder that names this net; else a new one, if the net can be trained."""
    neighbours = _by_plainness(path.parent, path.suffix)
    for solver in _solvers_among([remembered, *neighbours] if remembered else neighbours):
        if same_file(named_net(solver), path):
            return solver
    if net.parses and analyse(net.definition(), TRAIN).under_loss:
        return default_solver(net.definition())
    return Document("", "solver")


def _by_plainness(folder: Path, suffix: str) -> list[Path]:
    """lenet_solver before lenet_solver_adam."""
    with suppress(OSError):
        found = [each for each in folder.iterdir() if each.suffix == suffix]
        return sorted(found, key=lambda each: (len(each.name), each.name))[:200]
    return []


def _solvers_among(candidates: list[Path]) -> Iterator[Document]:
    for candidate in candidates:
        with suppress(NetbrewError):
            files.read_bytes(candidate, _LARGEST_SOLVER)
            if (solver := Document.open(candidate)).kind == "solver":
                yield with_kind(solver, "solver")
