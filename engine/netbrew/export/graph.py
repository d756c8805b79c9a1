"""What every exporter starts from: a deploy net with its weights, as a list of steps."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from netbrew.analysis.net import analyse
from netbrew.analysis.report import LayerReport, NetAnalysis, ReportTop
from netbrew.blob import Floats, Shape
from netbrew.data.preprocessing import Preprocessing
from netbrew.errors import NetbrewError, Problem, errors_among
from netbrew.layers.base import Layer
from netbrew.layers.recurrent import Recurrent
from netbrew.layers.registry import inherited
from netbrew.layers.rules import with_size
from netbrew.model.deploy_net import DeployNet
from netbrew.model.model import Model, require_finite
from netbrew.model.runner import Runner
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import TEST, FillerParameter, LayerParameter
from netbrew.prototxt.definition import LayerDefinition
from netbrew.util.wording import listed

FREE = -1  # in a shape: a size that follows the batch, or what a pass finds

_L = TypeVar("_L", bound=Layer)
_T = TypeVar("_T")


@dataclass(frozen=True)
class Value:
    """One version of a blob."""

    source: ReportTop
    blob: str
    shape: Shape  # FREE where it follows the batch


@dataclass(frozen=True, eq=False)
class Step:
    report: LayerReport
    bottoms: tuple[Value, ...]
    tops: tuple[Value, ...]

    @property
    def param(self) -> LayerParameter:
        return self.report.param

    @property
    def shapes(self) -> list[Shape]:
        """Of the bottoms, with the net's own batch size."""
        return [shape for shape in self.report.bottom_shapes if shape is not None]

    @property
    def weights(self) -> list[Floats]:
        return [blob.data for blob in self.layer(Layer).blobs]

    def layer(self, kind: type[_L]) -> _L:
        assert isinstance(self.report.layer, kind)
        return self.report.layer

    def translation(self, table: Mapping[str, _T]) -> _T:
        found = inherited(table, self.report.traits)
        assert found is not None, "require_types has refused the others"
        return found

    def refusal(self, message: str) -> NetbrewError:
        return NetbrewError(self.report.place(Problem("error", message)))


class ExportNet:
    """Owns a running net: close it."""

    def __init__(self, deploy: DeployNet, *, allow_python: bool = False) -> None:
        self.deploy = deploy
        self.net = Net.build(
            deploy.definition, TEST, seed=0, allow_python=allow_python, forward_only=True
        )
        self.analysis = self.net.analysis
        self.preprocessing: Preprocessing | None = None
        self.class_names: list[str] | None = None

    def close(self) -> None:
        self.net.close()

    def load(self, model: Model) -> list[Problem]:
        """Gives warnings, and refuses weights that leave a learning layer untrained."""
        if not model.has_weights:
            message = "No weights were given, so the export holds its fillers' untrained values."
            return [Problem("warning", message)] if self.net.params else []
        loaded = model.load_into(self.net)
        require_finite(loaded, model.file)
        missing, weights = loaded.missing, model.file
        untrained = [
            report.name
            for report in self.analysis.layers
            if report.name in missing and any(map(report.learns, range(len(report.learnables))))
        ]
        if untrained:
            raise NetbrewError(
                f"The file has no weights for {listed(untrained, quoted=True)}, which would "
                "be exported untrained. Give this net's weights, or restore the layers' names.",
                file=weights,
            )
        names = listed(missing, quoted=True)
        message = f"The file has no weights for {names}, so their fillers were used."
        return [Problem("warning", message, weights)] if missing else []

    @cached_property
    def steps(self) -> list[Step]:
        others = self._with_larger_batch().layers, self._with_more_found().layers
        values: dict[ReportTop | None, Value] = {}
        steps = []
        for twins in zip(self.analysis.layers, *others, strict=True):
            report = twins[0]
            tops = []
            for top, name in enumerate(report.param.top):
                sizes = zip(*(twin.top_shapes[top] or () for twin in twins), strict=True)
                shape = tuple(each[0] if len(set(each)) == 1 else FREE for each in sizes)
                tops.append(Value(ReportTop(report.position, top), name, shape))
            steps.append(Step(report, tuple(values[each] for each in report.sources), tuple(tops)))
            values.update((value.source, value) for value in tops)
        return steps

    @property
    def inputs(self) -> list[Value]:
        return [top for step in self.steps if step.report.is_a("Input") for top in step.tops]

    @property
    def outputs(self) -> list[Value]:
        latest = {top.blob: top for step in self.steps for top in step.tops}
        return [latest[name] for name in self.deploy.outputs]

    def only_reader(self, step: Step) -> Step | None:
        readers = self.analysis.readers.get(step.tops[0].source, []) if len(step.tops) == 1 else []
        return self.steps[readers[0].position] if len(readers) == 1 else None

    def notes(self) -> Iterator[Problem]:
        """Where a translation of the steps cannot behave as the net does."""
        if self.inputs and not any(FREE in value.shape for value in self.inputs):
            yield Problem(
                "warning",
                "The batch size stays fixed, because a layer such as a Reshape counts on it.",
            )
        for step in self.steps:
            if isinstance(step.report.layer, Recurrent) and not step.report.layer.exposed:
                message = "The export starts each call from a zero state. To carry the state "
                yield step.report.place(Problem("note", message + "over, set expose_hidden."))

    def run(self, inputs: Mapping[str, Floats]) -> list[Floats]:
        return list(Runner(self.net, self.deploy).forward(inputs).values())

    def test_inputs(self) -> dict[str, Floats]:
        """Seeded noise, with the range of pixels where the net takes pictures."""
        random = np.random.default_rng(0)
        indices = self._index_inputs()
        inputs = {
            name: random.integers(0, indices[name], shape).astype(np.float32)
            if name in indices
            else random.standard_normal(shape, np.float32)
            for name, shape in self.deploy.inputs.items()
        }
        preprocessing = self.preprocessing
        for batch in inputs.values():
            if (
                preprocessing
                and preprocessing.takes_pictures
                and batch.shape[1:] == preprocessing.input_shape
            ):
                for sample in batch:
                    sample[...] = preprocessing.values(
                        random.integers(0, 256, preprocessing.shape, np.uint8)
                    )
        pictures = [shape[2:] for shape in self.deploy.inputs.values() if len(shape) == 4]
        for step in self.steps:
            if step.report.is_a("Proposal") and step.bottoms[2] in self.inputs and pictures:
                inputs[step.bottoms[2].blob].flat[:3] = *pictures[0], 1
        return inputs

    def _index_inputs(self) -> dict[str, int]:
        """The inputs that end up as indices or flags, each with the limit of its values."""
        limits: dict[ReportTop | None, int] = {}
        for report in reversed(self.analysis.layers):
            tops = [ReportTop(report.position, top) for top in range(len(report.param.top))]
            if not report.learnables and (later := [limits[t] for t in tops if t in limits]):
                limits.update(dict.fromkeys(report.sources, min(later)))
            if report.is_a("Embed"):
                limits[report.sources[0]] = report.param.embed_param.input_dim
            elif report.is_a("BatchReindex"):
                limits[report.sources[1]] = (report.bottom_shapes[0] or (1,))[0]
            elif report.is_a("Upsample", "ROIPooling", "PSROIPooling") and report.sources[1:]:
                limits[report.sources[1]] = 1
            elif isinstance(report.layer, Recurrent):
                limits[report.sources[1]] = 2
        return {value.blob: limits[value.source] for value in self.inputs if value.source in limits}

    def _with_larger_batch(self) -> NetAnalysis:
        """Sizes that differ in it follow the batch. It is the same net if none is free to."""
        for axes in self._batch_axes():
            definition = self.deploy.definition
            layers = (replace(e, param=_doubled(e.param, axes)) for e in definition.layers)
            analysis = analyse(replace(definition, layers=tuple(layers)))
            if not errors_among(analysis.problems) and _steps(analysis) == _steps(self.analysis):
                return analysis
        return self.analysis

    def _with_more_found(self) -> NetAnalysis:
        """Sizes that differ in it follow the number of boxes or regions that a pass finds."""
        layers = tuple(map(_finding_more, self.analysis.layers))
        analysis = analyse(replace(self.deploy.definition, layers=layers))
        return self.analysis if errors_among(analysis.problems) else analysis

    def _batch_axes(self) -> Iterator[dict[str, int]]:
        """Guesses at the batch axis of each input, the likeliest first."""
        inputs = {name: shape for name, shape in self.deploy.inputs.items() if shape}
        for _, streams in _sequences(self.analysis)[:1]:  # they are a recurrent net's batch
            yield {name: int(shape[1:2] == (streams,)) for name, shape in inputs.items()}
        if inputs:
            first, (batch, *_) = next(iter(inputs.items()))
            yield {name: 0 for name, shape in inputs.items() if shape[0] == batch}
            yield {first: 0}


def require_types(deploy: DeployNet, known: Mapping[str, object], target: str) -> None:
    """Refuses, all at once, each layer that a format has no translation for."""
    problems = [
        report.place(
            Problem(
                "error",
                f"A layer of type {report.param.type} cannot be expressed in {target}. Remove or "
                "replace it, and do its work in the program that uses the export.",
                field="type",
            )
        )
        for report in analyse(deploy.definition).layers
        if inherited(known, report.traits) is None
    ]
    if problems:
        raise NetbrewError(problems)


def constants_of(step: Step) -> list[Floats]:
    """The tops of a DummyData layer."""
    fillers = list(step.param.dummy_data_param.data_filler) or [FillerParameter()]
    if any(filler.type != "constant" for filler in fillers):
        raise step.refusal("Random values cannot be exported. Make this layer an Input.")
    return [
        np.full(top.shape, filler.value, np.float32)
        for top, filler in zip(step.tops, itertools.cycle(fillers))
    ]


def _sequences(analysis: NetAnalysis) -> list[Shape]:
    """The steps and streams of each recurrent layer."""
    recurrent = (each for each in analysis.layers if isinstance(each.layer, Recurrent))
    return [each.bottom_shapes[1] or () for each in recurrent]


def _steps(analysis: NetAnalysis) -> list[int]:
    """These must stay fixed, as ONNX unrolls them."""
    return [shape[0] for shape in _sequences(analysis)]


def _finding_more(report: LayerReport) -> LayerDefinition:
    if (axis := report.traits.varying_axis) is None:
        return report.definition
    param = LayerParameter(name=report.name, type="Input", top=report.param.top)
    for shape in filter(None, report.top_shapes):
        param.input_param.shape.add(dim=with_size(shape, axis, 2 * shape[axis]))
    return replace(report.definition, param=param)


def _doubled(original: LayerParameter, axes: Mapping[str, int]) -> LayerParameter:
    if original.type != "Input":
        return original
    param = LayerParameter()
    param.CopyFrom(original)
    for name, shape in zip(param.top, param.input_param.shape, strict=True):
        if name in axes:
            shape.dim[axes[name]] *= 2
    return param
