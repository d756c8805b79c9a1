"""What the canvas says about the thing under the cursor."""

from collections import Counter

from netbrew.analysis.report import LayerReport
from netbrew.blob import format_shape
from netbrew.diagram.graph import GraphNode, Port, Wire, costs_of
from netbrew.diagram.grouping import Frame
from netbrew.util.wording import listed
from netbrew_app.editor.canvas.node_painting import worst_problem
from netbrew_app.editor.canvas.notes import NoteCard
from netbrew_app.editor.canvas.scene import Hit, NodePart


def describe(hit: Hit) -> str:
    if isinstance(hit, NoteCard):
        return "Double-click to edit this note, or drag it."
    if isinstance(hit, Frame):
        return f"{_describe_group(hit.group.name, hit.reports)}\nDouble-click to collapse it."
    if isinstance(hit, NodePart) and hit.node.group:
        return f"{_describe_collapsed(hit.node)}\nDouble-click to open it."
    if isinstance(hit, NodePart):
        return _describe_layer(hit.report)
    if isinstance(hit, Wire):
        return f"{_describe_blob(hit.source)}\n{hit.source.report.name} → {hit.target.report.name}"
    if hit is None:
        return ""
    if hit.is_top:
        return f"Top: {_describe_blob(hit)}\nDrag it to a layer, or to empty canvas for a new one."
    role = f"Bottom ({hit.role})" if hit.role else "Bottom"
    if hit.wires:
        return (
            f"{role}: {_describe_blob(hit.wires[0].source)}\nDrag to reconnect or remove the wire."
        )
    return f"{role}: not connected. Drag a top here."


def _describe_group(name: str, reports: list[LayerReport]) -> str:
    counts = Counter(report.param.type for report in reports).most_common()
    return f"{name}: {listed([f'{count} {kind}' for kind, count in counts])}\n{costs_of(reports)}"


def _describe_collapsed(node: GraphNode) -> str:
    lines = [_describe_group(node.title, node.reports)]
    lines += [
        f"In: {_describe_blob(wire.source)}" for port in node.bottoms[:4] for wire in port.wires
    ]
    lines += [f"Out: {_describe_blob(top)}" for top in node.tops[:4]]
    faults = [(each.name, problem) for each in node.reports if (problem := worst_problem(each))]
    return "\n".join(lines + [f"{name}: {problem.message}" for name, problem in faults[:2]])


def _describe_blob(top: Port) -> str:
    return f"{top.name}  {'shape unknown' if top.shape is None else format_shape(top.shape)}"


def _describe_layer(report: LayerReport) -> str:
    lines = [f"{report.name}: {report.param.type}" + (", in place" if report.is_in_place() else "")]
    if report.layer is not None and report.layer.caption():
        lines.append(report.layer.caption())
    if report.param_count:
        lines.append(
            f"{report.param_count:,} parameters" + (", frozen" if report.is_frozen else "")
        )
    lines += [f"{p.severity.title()}: {p.message}" for p in report.problems[:4]]
    return "\n".join(lines)
