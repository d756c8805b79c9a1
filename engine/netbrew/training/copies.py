"""A run's own copies of its net and solver, which find their data from where they lie."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from netbrew.data.moved import locate_data
from netbrew.prototxt.file_fields import NamedFile, respell, spelled
from netbrew.prototxt.text_document import TextDocument
from netbrew.util.files import require

SOLVER_FILE = "solver.prototxt"
# Paths are tried from the current folder first, so this must not be the name of a user's net.
NET_FILE = "run_net.prototxt"


@dataclass(frozen=True)
class Text:
    content: str
    path: Path | None = None

    @property
    def folder(self) -> Path | None:
        return None if self.path is None else self.path.absolute().parent


@dataclass(frozen=True)
class Sources:
    solver: Text
    net: Text | None = None  # stands in for the file that the solver names
    runs_folder: Path | None = None  # by default beside the solver


def read_text(path: Path) -> Text:
    return Text(TextDocument.open(path).text, path)


def write_copies(sources: Sources, folder: Path, seed: int) -> None:
    solver = TextDocument(sources.solver.content, "solver")
    definition = solver.solver_definition()
    param, origin = definition.param, sources.solver.folder
    named = {
        f"test_net[{i}]": (name, f"run_test_net_{i}.prototxt")
        for i, name in enumerate(param.test_net)
    }
    if param.net or param.train_net or (sources.net and not definition.inline_nets):
        field = "train_net" if param.train_net else "net"
        named[field] = (getattr(param, field), NET_FILE)
    for name, copy_name in named.values():
        given = sources.net if copy_name == NET_FILE else None
        text = given or read_text(require(name, origin, "net"))
        net = TextDocument(text.content, "net")
        if net.is_legacy:
            net.upgrade()
        anchor(net, text.folder, folder)
        net.save(folder / copy_name)
    anchor(solver, origin, folder)
    for field, (_, copy_name) in named.items():
        solver.set_field(None, field, copy_name)
    solver.set_field(None, "random_seed", seed)
    solver.save(folder / SOLVER_FILE)


def anchor(document: TextDocument, origin: Path | None, run: Path | None) -> None:
    """Has a text from `origin` name the same files from the folder `run`, or from anywhere.

    A run's paths are relative to its project, which `locate` reaches as a parent folder.
    """

    def new_name(named: NamedFile) -> str:
        found = locate_data(named.written, origin)
        if found is None:
            return named.written
        if run is None:
            return spelled(found, named.field, None)
        for name in (spelled(found, named.field, project_of(run)), named.written):
            nearest = next((base / name for base in run.parents if (base / name).exists()), None)
            if not Path(name).is_absolute() and nearest is not None and nearest.samefile(found):
                return name
        return spelled(found, named.field, None)

    respell(document, new_name)


def project_of(run: Path) -> Path:
    """The folder that holds the run's `runs`."""
    return run.absolute().parent.parent
