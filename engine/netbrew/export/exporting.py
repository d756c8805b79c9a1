"""Exports from start to end: read, convert, check, and only then write."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from google.protobuf import text_format

from netbrew.blob import Floats
from netbrew.data.preprocessing import PREPROCESSING_FILE
from netbrew.errors import NetbrewError, Problem
from netbrew.export.folding import folded
from netbrew.export.graph import ExportNet, require_types
from netbrew.export.naming import file_stem
from netbrew.export.torch import layers as torch_layers
from netbrew.export.torch.file import torch_files
from netbrew.export.writing import Content, write_all
from netbrew.model.deploy_net import DeployNet
from netbrew.model.model import Model
from netbrew.model.preparation import model_input, working_preprocessing
from netbrew.model.review import review, unknown_preprocessing
from netbrew.model.samples import received_for
from netbrew.proto.caffe_pb2 import TRAIN, PoolingParameter
from netbrew.tasks.base import npy_bytes
from netbrew.util.wording import plural, unique_name

TOLERANCE = 1e-4  # of an output's range
_ROUNDING = 1e-6  # of a float32, after a few operations
_LABELS_FILE, _TENSORS_FOLDER = "labels.txt", "reference"


@dataclass(frozen=True)
class Request:
    model: Model
    to: str  # "deploy", "onnx" or "torch"
    out: Path
    fold: bool = False
    force: bool = False  # to replace files that are not an earlier export's
    tensors: bool = False  # whether every blob of one pass is written too, for a deploy export
    sample: Path | None = None  # the picture or tensor for that pass, in place of noise


@dataclass(frozen=True)
class Difference:
    """Between the export and our engine, in the output where it is the largest share."""

    largest: float
    share: float  # of that output's range
    size: float = 0  # of that output's largest value

    @property
    def matters(self) -> bool:
        """Where an output hardly varies, rounding alone is a large share of its range."""
        return self.share > TOLERANCE and self.largest > _ROUNDING * self.size

    def __str__(self) -> str:
        return (
            f"On a test input, the largest difference from Netbrew's engine is "
            f"{self.largest:.2g} ({self.share:.2g} of the output's range)."
        )


@dataclass
class Result:
    files: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)  # warnings and notes
    difference: Difference | None = None  # for ONNX and folded exports


def export(request: Request, progress: Callable[[str], None] = lambda stage: None) -> Result:
    """`progress` is told each stage; if it raises, nothing is written."""
    progress("Building the net")
    source, deploy = request.model, request.model.deploy
    _require_translations(deploy, request.to)
    with ExitStack() as stack:
        original = stack.enter_context(closing(ExportNet(deploy, allow_python=source.allow_python)))
        result = Result(
            problems=[*original.load(source), *review(source), *_take_extras(original, source)]
        )
        model = original
        if request.fold:
            progress("Folding")
            model = stack.enter_context(closing(folded(original)))
            gone = len(original.steps) - len(model.steps)
            result.problems.append(Problem("note", f"Folded away {plural(gone, 'layer')}."))
        progress("Converting")
        result.problems += _lost_phases(model) if request.to != "deploy" else ()
        contents, run = _converted(model, request, result)
        progress("Checking the result")
        inputs = original.test_inputs()
        expected = original.run(inputs)
        result.problems += _look_at(expected)
        if request.fold or request.to == "onnx":
            result.difference = difference(expected, run(inputs))
            if result.difference.matters:
                message = (
                    f"The export differs by more than {TOLERANCE:g} of the output's range. "
                    "Compare it on your own data before you rely on it."
                )
                result.problems.append(Problem("warning", message))
        if request.tensors:
            if request.sample is not None:
                name, batch = model_input(source)
                known = source.replace(preprocessing=working_preprocessing(source))
                inputs = {name: np.stack([received_for(known, request.sample)] * batch)}
            contents |= _reference_tensors(model, inputs, request.out / _TENSORS_FOLDER)
        progress("Writing")
        result.files = write_all(
            contents, keep=[source.net.path, source.file], named=request.out, force=request.force
        )
    return result


def require_onnx() -> None:
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        raise NetbrewError(
            "ONNX needs the packages onnx and onnxruntime. Install Netbrew with its "
            '"onnx" extra: pip install ".[onnx]", or uv sync --extra onnx.'
        )


def _reference_tensors(
    model: ExportNet, inputs: Mapping[str, Floats], folder: Path
) -> dict[Path, Content]:
    """Each blob as a pass leaves it."""
    model.run(inputs)
    contents: dict[Path, Content] = {}
    for name in dict.fromkeys(top.blob for step in model.steps for top in step.tops):
        stem = unique_name(file_stem(name), lambda each: folder / f"{each}.npy" in contents, "_")
        contents[folder / f"{stem}.npy"] = npy_bytes(inputs.get(name, model.net.blobs[name].data))
    return contents


def _require_translations(deploy: DeployNet, to: str) -> None:
    if to == "onnx":
        require_onnx()
        from netbrew.export.onnx.layers import TRANSLATIONS

        require_types(deploy, TRANSLATIONS, "ONNX")
    elif to == "torch":
        require_types(deploy, torch_layers.TRANSLATIONS, "PyTorch")


def _converted(
    model: ExportNet, request: Request, result: Result
) -> tuple[dict[Path, Content], Callable[[Mapping[str, Floats]], list[Floats]]]:
    """The files to write, and a way to run what they hold."""
    out = request.out
    contents: dict[Path, Content]
    if request.to == "onnx":
        from netbrew.export.onnx.file import onnx_bytes, run_onnx

        content = onnx_bytes(model)
        result.problems += model.notes()
        path = out / "model.onnx" if out.is_dir() else out
        return {path: content}, lambda inputs: run_onnx(content, inputs)
    if request.to == "torch":
        source = out if out.suffix == ".py" else out / "model.py"
        weights = out.with_suffix(".npz") if out.suffix == ".py" else out / "weights.npz"
        made = torch_files(model, weights.name)
        result.problems += [*model.notes(), *made.problems]
        folder, contents = source.parent, {source: made.source.encode(), weights: made.weights}
    else:
        text = text_format.MessageToString(model.deploy.message(), as_utf8=True)
        if model.deploy.is_as_written(request.model.net):
            text = request.model.net.text  # with its comments
        folder = out
        contents = {
            out / "deploy.prototxt": text.encode(),
            out / "weights.caffemodel": model.net.save,
        }
        result.problems += _caffe_notes(model)
    preprocessing, labels = model.preprocessing, model.class_names
    for name, text in (
        (PREPROCESSING_FILE, preprocessing.to_json() if preprocessing else ""),
        (_LABELS_FILE, "".join(f"{label}\n" for label in labels or ())),
    ):
        if text:
            contents[folder / name] = text.encode()
        elif (folder / name).exists():
            message = "This file was there before, and may not describe this model. Check it."
            result.problems.append(Problem("warning", message, folder / name))
    return contents, model.run


def _take_extras(net: ExportNet, source: Model) -> list[Problem]:
    """Gives the net the model's class names and preprocessing, or says why it has none."""
    net.class_names = source.class_names
    try:
        net.preprocessing = source.preprocessing
        if net.preprocessing is None and source.deploy.data_layer is not None:
            raise NetbrewError(unknown_preprocessing(source))
    except NetbrewError as error:
        return [Problem("warning", f"The preprocessing is left out. {error}")]
    return []


def _look_at(outputs: Sequence[Floats]) -> list[Problem]:
    if any(np.isnan(values).any() for values in outputs):
        return [Problem("warning", "On a test input the net gives NaN. Try it on your own data.")]
    return []


def _lost_phases(model: ExportNet) -> Iterator[Problem]:
    for report in model.analysis.layers:
        is_random = (
            report.is_a("Dropout") or report.param.pooling_param.pool == PoolingParameter.STOCHASTIC
        )
        if is_random and report.layer is not None and report.layer.phase == TRAIN:
            message = "phase: TRAIN keeps this layer random here, and in the export it is not."
            yield report.place(Problem("warning", message, field="phase"))


def _caffe_notes(model: ExportNet) -> Iterator[Problem]:
    forks: set[str] = set()
    for report in model.analysis.layers:
        rounds_down = report.param.pooling_param.round_mode == PoolingParameter.FLOOR
        if fork := report.traits.fork:
            message = (
                f"Caffe itself lacks this layer, so this net needs a fork that has it ({fork})."
            )
            yield from [] if fork in forks else [report.place(Problem("note", message))]
            forks.add(fork)
        elif rounds_down or report.is_a("Clip", "Swish"):
            newer = "round_mode" if rounds_down else report.param.type
            message = f"{newer} came after Caffe 1.0, so this net needs a later build of Caffe."
            yield report.place(Problem("note", message))


def difference(ours: Sequence[Floats], theirs: Sequence[Floats]) -> Difference:
    found = [Difference(0, 0)]
    for expected, got in zip(ours, theirs, strict=True):
        if expected.shape != got.shape:
            return Difference(np.inf, np.inf)
        differing = (expected != got) & ~(np.isnan(expected) & np.isnan(got))
        if differing.any():
            gaps = np.abs(expected[differing].astype(float) - got[differing])
            largest = float(np.nan_to_num(gaps, nan=np.inf, posinf=np.inf).max())
            finite = expected[np.isfinite(expected)].astype(float)
            size = float(np.abs(finite).max(initial=0))
            span = float(np.ptp(finite)) if finite.size else 0
            found.append(Difference(largest, largest / (span or size or 1), size))
    return max(found, key=lambda each: (each.matters, each.share))
