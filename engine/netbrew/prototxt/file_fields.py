"""The fields of a net or solver that hold a path, and how a path is written into one."""

from __future__ import annotations

import enum
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netbrew.prototxt.definition import NetDefinition, SolverDefinition

if TYPE_CHECKING:
    from netbrew.prototxt.text_document import TextDocument


class Holds(enum.Enum):
    FILE = enum.auto()
    DATABASE = enum.auto()  # a folder that is read as one thing
    PREFIX = enum.auto()  # a folder that Caffe puts before other names, with no slash added
    OUTPUT = enum.auto()  # written, so it need not exist


LAYER_FIELDS = {
    "annotated_data_param.label_map_file": Holds.FILE,
    "data_param.source": Holds.DATABASE,
    "data_param.mean_file": Holds.FILE,
    "dense_image_data_param.source": Holds.FILE,
    "dense_image_data_param.mean_file": Holds.FILE,
    "dense_image_data_param.root_folder": Holds.PREFIX,
    "detection_evaluate_param.name_size_file": Holds.FILE,
    "detection_output_param.save_file": Holds.OUTPUT,
    "hdf5_data_param.source": Holds.FILE,
    "hdf5_output_param.file_name": Holds.OUTPUT,
    "image_data_param.source": Holds.FILE,
    "image_data_param.mean_file": Holds.FILE,
    "image_data_param.root_folder": Holds.PREFIX,
    "infogain_loss_param.source": Holds.FILE,
    # Netbrew needs none of these, as it does not write SSD's result files.
    "save_output_param.label_map_file": Holds.OUTPUT,
    "save_output_param.name_size_file": Holds.OUTPUT,
    "save_output_param.output_directory": Holds.OUTPUT,
    "transform_param.mean_file": Holds.FILE,
    "window_data_param.source": Holds.FILE,
    "window_data_param.mean_file": Holds.FILE,
    "window_data_param.root_folder": Holds.PREFIX,
}
SOLVER_FIELDS = {
    "net": Holds.FILE,
    "train_net": Holds.FILE,
    "test_net": Holds.FILE,
    "weights": Holds.FILE,
    "snapshot_prefix": Holds.OUTPUT,
}
_INPUTS: dict[str, Any] = {
    field: field.split(".") for field, held in LAYER_FIELDS.items() if held is not Holds.OUTPUT
}
# The last part of each, for where the block around a field is not known.
FIELD_NAMES = frozenset(field.rpartition(".")[2] for field in LAYER_FIELDS | SOLVER_FIELDS)


@dataclass(frozen=True)
class NamedFile:
    """With `layer_index` and `field` as `set_field` takes them."""

    layer_index: int | None
    field: str
    written: str


def holds(field: str) -> Holds | None:
    """What a field such as "data_param.source" or "test_net[1]" names; None if not a path."""
    names = [step.partition("[")[0] for step in field.split(".")]
    return LAYER_FIELDS.get(".".join(names[-2:])) or SOLVER_FIELDS.get(".".join(names))


def files_named(net: NetDefinition) -> list[NamedFile]:
    """The files and folders that the net reads."""
    return [
        NamedFile(layer.index, field, written)
        for layer in net.layers
        for field, (block, name) in _INPUTS.items()
        if layer.param.HasField(block) and (written := getattr(getattr(layer.param, block), name))
    ]


def files_named_by_solver(solver: SolverDefinition) -> list[NamedFile]:
    """Its first weights, its separate test nets, and what the nets written inside it read."""
    param = solver.param
    named = [
        NamedFile(None, f"weights[{index}]", name.strip())
        for index, names in enumerate(param.weights)
        for name in names.split(",")
        if name.strip()
    ]
    named += [
        NamedFile(None, f"test_net[{index}]", name)
        for index, name in enumerate(param.test_net)
        if name != param.train_net
    ]
    return named + [
        replace(each, layer_index=None, field=f"{block}.layer[{each.layer_index}].{each.field}")
        for block, net in solver.inline_nets
        for each in files_named(net)
    ]


def files_in(document: TextDocument) -> list[NamedFile]:
    if not document.parses:
        return []
    if document.kind == "solver":
        return files_named_by_solver(document.solver_definition())
    return files_named(document.definition())


def spelled(path: Path, field: str, folder: Path | None) -> str:
    """What to write in `field` of a file in `folder`: relative if `path` lies within it."""
    path = Path(os.path.normpath(path))
    if folder is not None and path.is_relative_to(folder := Path(os.path.normpath(folder))):
        path = path.relative_to(folder)
    text = path.as_posix()
    return f"{text.rstrip('/')}/" if holds(field) is Holds.PREFIX else text


def respell(document: TextDocument, new_name: Callable[[NamedFile], str]) -> None:
    """Puts `new_name(file)` in the place of each path that the net or solver reads."""
    fields: dict[tuple[int | None, str], list[NamedFile]] = {}
    for named in files_in(document):
        fields.setdefault((named.layer_index, named.field), []).append(named)
    with document.all_or_nothing():
        for (index, field), named_there in fields.items():
            names = [new_name(each) for each in named_there]
            if names != [each.written for each in named_there]:
                document.set_field(index, field, ",".join(names))
