"""Keeps a project's paths true when it is saved under another name or in another folder."""

from pathlib import Path

from netbrew.errors import FieldChange
from netbrew.project.project import net_field
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.document import Document
from netbrew.util import files

_PATH_FIELDS = {"source", "mean_file", "root_folder"}


def point_solver_at(solver: Document, name: str) -> None:
    field = net_field(solver)
    if field is None or not solver.parses:
        return
    param = solver.solver_definition().param
    for index, tested in enumerate(param.test_net):
        if tested == param.train_net:
            solver.set_field(None, f"test_net[{index}]", name)
    solver.set_field(None, field, name)


def paths_left_behind(net: NetDefinition, old_folder: Path) -> tuple[FieldChange, ...]:
    """Full paths for the files that the net could find from its old folder and now cannot."""
    changes = []
    for layer in net.layers:
        for block, message in layer.param.ListFields():
            fields = message.ListFields() if block.message_type and not block.is_repeated else ()
            for field, name in fields:
                is_lost = field.name in _PATH_FIELDS and files.locate(name, net.folder) is None
                if is_lost and (found := files.locate(name, old_folder)) is not None:
                    # Caffe joins root_folder to each name without adding a slash.
                    value = found.as_posix() + ("/" if field.name == "root_folder" else "")
                    changes.append(FieldChange(layer.index, f"{block.name}.{field.name}", value))
    return tuple(changes)
