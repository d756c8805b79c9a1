"""Maps the editor's layers, known by their index in the file, to those of a running net."""

from __future__ import annotations

from netbrew.inspection.layer_key import LayerKey, keys_of
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew_app.shell.workspace import Workspace


def running_keys(workspace: Workspace) -> dict[int | None, LayerKey]:
    """Each layer's key in a running net, by its index in the file (None for `input:` fields).

    Unlike the keys of a layout, a TRAIN and a TEST layer of one name get the same key.
    """
    found: dict[int | None, LayerKey] = {}
    for phase in (TEST, TRAIN):
        layers = [report.definition for report in workspace.analysis_of(phase).layers]
        keys = keys_of([layer.param.name for layer in layers])
        found.update(zip((layer.index for layer in layers), keys, strict=True))
    return found


def layer_indexes(workspace: Workspace) -> dict[LayerKey, int]:
    """Each layer's index in the file. Where two share a key, the phase on screen decides."""
    found: dict[LayerKey, int] = {}
    for index, key in running_keys(workspace).items():
        if index is not None and (key not in found or workspace.analysis.report_at(index)):
            found[key] = index
    return found
