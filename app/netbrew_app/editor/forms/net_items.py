"""The rows for the net's own fields, shown while no layer is selected."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from netbrew.errors import NetbrewError
from netbrew.prototxt import paths
from netbrew_app.editor.forms.fields import MOST_ITEMS, Fields, parse_sizes
from netbrew_app.editor.forms.foreign import foreign_items
from netbrew_app.editor.forms.item import FormItem, heading
from netbrew_app.editor.forms.sample_shape import lacks_data, sample_shape_item
from netbrew_app.shell.workspace import Workspace

RARE_FIELDS = ("state", "debug_info")


def net_items(fields: Fields) -> Iterator[FormItem]:
    workspace = fields.workspace
    yield replace(fields.item("name"), is_changed=False, reset=None)
    yield fields.item("force_backward")
    if any(map(lacks_data, workspace.analysis.layers)):
        yield sample_shape_item(workspace)
    if foreign := list(foreign_items(fields, fields.foreign_at_top())):
        yield from (heading("Not in Caffe"), *foreign)
    inputs = workspace.layer(None)
    if inputs is None:
        return
    yield heading("Inputs")
    shapes = inputs.param.input_param.shape
    for position, name in enumerate(inputs.param.top[:MOST_ITEMS]):
        tip = "The name of a blob that the caller fills."
        rename = partial(_rename, workspace, name)
        yield FormItem(f"input[{position}]", "text", "input", name, rename, tip=tip, is_live=False)
        sizes = " × ".join(map(str, shapes[position].dim)) if position < len(shapes) else ""
        tip = "Its size along each axis. For images: batch, channels, height, width."
        resize = partial(_resize, fields, position)
        yield FormItem(f"shape[{position}]", "text", "shape", sizes, resize, tip=tip, depth=1)


def _rename(workspace: Workspace, old: str, name: str) -> None:
    if name != old:
        with workspace.edit("Rename blob"):
            workspace.net.rename_blob(old, name.strip())


def _resize(fields: Fields, position: int, text: str) -> None:
    sizes, net = parse_sizes(text, "1 × 3 × 224 × 224"), fields.document
    if not paths.has(net.scope(None).node, "input_dim"):
        fields.set(f"input_shape[{position}].dim", sizes)
        return
    if len(sizes) != 4:
        raise NetbrewError("This file uses input_dim, which takes exactly four sizes.")
    with fields.workspace.edit("Set input_dim", fields.gesture()):
        for axis, size in enumerate(sizes):
            net.set_field(None, f"input_dim[{4 * position + axis}]", size)
