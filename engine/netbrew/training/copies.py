"""A run's own copies of its net and solver, which find their data from where they lie."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.text_document import TextDocument
from netbrew.util.files import locate, require

SOLVER_FILE = "solver.prototxt"
# Paths are tried from the current folder first, so this must not be the name of a user's net.
NET_FILE = "run_net.prototxt"

_PATH_FIELDS = (
    "data_param.source",
    "data_param.mean_file",
    "image_data_param.source",
    "image_data_param.mean_file",
    "image_data_param.root_folder",
    "hdf5_data_param.source",
    "infogain_loss_param.source",
    "transform_param.mean_file",
)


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
    for field, (name, copy_name) in named.items():
        given = sources.net if copy_name == NET_FILE else None
        text = given or read_text(require(name, origin, "net"))
        net = TextDocument(text.content, "net")
        if net.is_legacy:
            net.upgrade()
        for index, path_field, path in _lost_paths(net.definition(), text.folder, folder):
            net.set_field(index, path_field, path)
        net.save(folder / copy_name)
        solver.set_field(None, field, copy_name)
    _anchor_solver(solver, origin, folder)
    solver.set_field(None, "random_seed", seed)
    solver.save(folder / SOLVER_FILE)


def paths_made_absolute(net: TextDocument, solver: TextDocument, origin: Path) -> None:
    """For texts that leave a run's folder to become an unsaved project."""
    for index, field, path in _lost_paths(net.definition(), origin, None):
        net.set_field(index, field, path)
    _anchor_solver(solver, origin, None)
    for index, name in enumerate(solver.solver_definition().param.test_net):
        solver.set_field(None, f"test_net[{index}]", _anchored(name, origin, None))


def _anchor_solver(solver: TextDocument, origin: Path | None, folder: Path | None) -> None:
    definition = solver.solver_definition()
    for field, inline in definition.inline_nets:
        for index, path_field, path in _lost_paths(inline, origin, folder):
            solver.set_field(None, f"{field}.layer[{index}].{path_field}", path)
    for index, names in enumerate(definition.param.weights):
        paths = [_anchored(name.strip(), origin, folder) for name in names.split(",")]
        solver.set_field(None, f"weights[{index}]", ",".join(paths))


def _lost_paths(
    net: NetDefinition, origin: Path | None, folder: Path | None
) -> Iterable[tuple[int | None, str, str]]:
    """The layer, field and new value of each path that would be lost from `folder`."""
    for layer in net.layers:
        for field in _PATH_FIELDS:
            name = str(reduce(getattr, field.split("."), layer.param))
            if name and (path := _anchored(name, origin, folder)) != name:
                yield layer.index, field, path


def _anchored(name: str, origin: Path | None, folder: Path | None) -> str:
    """`name` itself if it means the same from the run's folder, so that a project can be moved."""
    found = locate(name, origin)
    if found is None or Path(name).is_absolute():
        return name
    bases = folder.parents if folder else ()
    nearest = next((base / name for base in bases if (base / name).exists()), None)
    if nearest is not None and nearest.samefile(found):
        return name
    return found.as_posix() + ("/" if name.endswith(("/", "\\")) else "")
