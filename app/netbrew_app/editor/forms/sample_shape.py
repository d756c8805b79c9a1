"""Lets the user say what a sample looks like when the net's data is not at hand."""

from functools import partial

from netbrew.analysis.report import LayerReport
from netbrew.layers.data.base import DataLayer
from netbrew.layers.registry import layer_types
from netbrew_app.editor.forms.fields import parse_sizes
from netbrew_app.editor.forms.item import FormItem
from netbrew_app.shell.workspace import Workspace

_EXAMPLE = "3 × 224 × 224"


def lacks_data(report: LayerReport) -> bool:
    if isinstance(report.layer, DataLayer):
        return report.layer.sample_count is None
    is_forks_source = report.param.type not in layer_types() and not report.param.bottom
    return is_forks_source and bool(report.param.top)


def sample_shape_item(workspace: Workspace) -> FormItem:
    shape = workspace.sample_shape
    return FormItem(
        "sample shape",
        "text",
        "sample shape",
        " × ".join(map(str, shape or ())),
        partial(_state, workspace),
        f"such as {_EXAMPLE}",
        tip="The net's data was not found. Give one sample's channels, height and width, and the "
        "shapes and costs are worked out from that. It is not written to the file.",
        is_changed=shape is not None,
        is_live=False,
        reset=None if shape is None else partial(_state, workspace, ""),
    )


def _state(workspace: Workspace, text: str) -> None:
    workspace.sample_shape = parse_sizes(text, _EXAMPLE) if text.strip() else None
