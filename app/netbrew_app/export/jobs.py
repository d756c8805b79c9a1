"""The formats that the dialog offers, and the work of each, which runs in a task."""

from dataclasses import dataclass
from pathlib import Path

from netbrew.analysis.report import NetAnalysis
from netbrew.diagram.layered import Point
from netbrew.export.exporting import Request, Result, export
from netbrew.export.svg import svg_text
from netbrew.export.writing import write_all
from netbrew_app.export.pictures import pdf_bytes, png_bytes
from netbrew_app.widgets.background import Task


@dataclass(frozen=True)
class Format:
    key: str
    title: str
    description: str
    ending: str  # of the suggested name; one with no dot names a folder
    is_diagram: bool = False

    @property
    def is_folder(self) -> bool:
        return not self.ending.startswith(".")


FORMATS = (
    Format(
        "deploy",
        "Caffe deploy folder",
        "The net without its data and loss layers, with its weights, labels and preprocessing. "
        "For Caffe, and for netbrew predict.",
        "_deploy",
    ),
    Format(
        "onnx",
        "ONNX",
        "One file for ONNX Runtime, OpenCV and most other tools, with a free batch size. It is "
        "run and compared with Netbrew's engine before it is saved.",
        ".onnx",
    ),
    Format(
        "torch",
        "PyTorch",
        "A readable nn.Module and its weights, to go on training on a GPU. PyTorch need not be "
        "installed here.",
        "_torch",
    ),
    Format("svg", "SVG diagram", "The graph as you arranged it, to edit or publish.", ".svg", True),
    Format("png", "PNG diagram", "The graph as you arranged it, as an image.", ".png", True),
    Format("pdf", "PDF diagram", "The graph as you arranged it, on one page.", ".pdf", True),
)


def export_model(request: Request, task: Task) -> Result:
    return export(request, lambda stage: task.report(text=stage))


def export_diagram(
    analysis: NetAnalysis, pinned: dict[int | None, Point], key: str, path: Path, task: Task
) -> Result:
    task.report(text="Drawing")
    svg = svg_text(analysis, pinned)
    content = svg.encode() if key == "svg" else {"png": png_bytes, "pdf": pdf_bytes}[key](svg)
    task.report(text="Writing")
    return Result(write_all({path: content}, keep=[analysis.net.path], named=path))
