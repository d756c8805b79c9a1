"""Turns a training net into the net that predicts: inputs in place of data, and no losses."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Literal

from netbrew.analysis.net import analyse
from netbrew.analysis.report import LayerReport, NetAnalysis, ReportTop
from netbrew.blob import Shape
from netbrew.data.preprocessing import PREPROCESSING_FILE, Preprocessing
from netbrew.data.text_files import class_names_beside
from netbrew.errors import NetbrewError, errors_among
from netbrew.layers.base import Category, Ports
from netbrew.layers.data.base import DataLayer
from netbrew.layers.forks.multibox_loss import MultiBoxLoss
from netbrew.layers.registry import is_a, is_source, layer_types, traits
from netbrew.proto.caffe_pb2 import TEST, TRAIN, LayerParameter, NetParameter
from netbrew.prototxt.definition import LayerDefinition, NetDefinition
from netbrew.prototxt.reading import parse_net
from netbrew.util.wording import unique_name

# An Input of one of these names says that the net has its mean and scale baked in, whatever an
# older preprocessing.json beside it says.
RAW_INPUTS: dict[Literal["BGR", "RGB"], str] = {"BGR": "raw_bgr_pixels", "RGB": "raw_rgb_pixels"}
_TRAINING_FIELDS = ("include", "exclude", "loss_weight", "propagate_down", "blobs")


@dataclass(frozen=True, eq=False)
class DeployNet:
    definition: NetDefinition  # kept layers have their lines in the original file
    inputs: dict[str, Shape]
    outputs: tuple[str, ...]  # in the order of the file
    data_layer: DataLayer | None  # the one that fed the first input

    def message(self) -> NetParameter:
        layers = [layer.param for layer in self.definition.layers]
        return NetParameter(name=self.definition.header.name or None, layer=layers)

    def is_as_written(self, net: NetDefinition) -> bool:
        """Whether the text that `net` was read from already is this deploy net."""
        written = parse_net(net.text).layers
        has_rules = any(each.param.include or each.param.exclude for each in written)
        own = [each.param for each in self.definition.layers]
        return not has_rules and [_stripped(each.param) for each in written] == own

    def preprocessing(self) -> Preprocessing | None:
        """That of the data layer, or the one saved beside a net that had none."""
        if self.data_layer is not None:
            return self.data_layer.preprocessing()
        folder, saved = self.definition.folder, None
        if folder is not None and (folder / PREPROCESSING_FILE).is_file():
            saved = Preprocessing.read(folder / PREPROCESSING_FILE)
        for order, name in RAW_INPUTS.items():
            if self.definition.layers[0].param.name == name:
                own = saved or Preprocessing(next(iter(self.inputs.values()))[1:])
                return replace(own.raw(), channel_order=order)
        return saved

    def class_names(self) -> list[str] | None:
        if self.data_layer is not None:
            return self.data_layer.class_names
        return None if self.definition.path is None else class_names_beside(self.definition.path)


def deploy_net(net: NetDefinition, *, sample_shape: Shape | None = None) -> DeployNet:
    """The TEST net up to what its losses compare, for one sample where its layers allow that.

    A net that already is a deploy net stays as it is.
    """
    if sample_shape is not None:
        net = replace(net, layers=tuple(_readable(each, sample_shape) for each in net.layers))
    analysis = analyse(net, TEST, sample_shape=sample_shape)
    if errors_among(analysis.problems) and not any(map(_becomes_input, analysis.layers)):
        analysis = analyse(net, TRAIN, sample_shape=sample_shape)  # it has data for training only
    if errors := errors_among(analysis.net_problems):
        raise NetbrewError(errors)
    wanted, endings = _predictions(analysis)
    kept = analysis.ancestors(wanted)
    _require_sound(analysis, kept)
    single = _assemble(analysis, kept, wanted, endings, batch=1)
    if errors_among(analyse(single.definition).problems):  # a layer counts on the batch size
        return _assemble(analysis, kept, wanted, endings, batch=None)
    return single


def _readable(layer: LayerDefinition, sample_shape: Shape) -> LayerDefinition:
    """An Input in place of a data layer that is written in Python, or comes from a fork."""
    old = layer.param
    if not is_source(old) or (old.type in layer_types() and not is_a(old.type, "Python")):
        return layer
    param = LayerParameter(
        name=old.name, type="Input", top=old.top[:1], include=old.include, exclude=old.exclude
    )
    param.input_param.shape.add(dim=(1, *sample_shape))
    return replace(layer, param=param, foreign_fields=())


def _becomes_input(report: LayerReport) -> bool:
    """A source written in Python stays, since only its code knows its shapes."""
    return report.is_source and not report.is_a("Python")


def _is_loss_layer(report: LayerReport) -> bool:
    return report.layer is not None and report.layer.category is Category.LOSS


def _predictions(analysis: NetAnalysis) -> tuple[set[ReportTop], list[LayerParameter]]:
    """The blobs to keep, and the new layers that turn scores among them into probabilities."""
    loss_layers = [report for report in analysis.layers if _is_loss_layer(report)]
    computed = _computed(analysis, loss_layers)
    wanted: set[ReportTop] = set()
    for report in analysis.layers:
        if report.position in computed and not any(report.loss_weights):
            tops = (ReportTop(report.position, top) for top in range(len(report.param.top)))
            wanted.update(top for top in tops if top not in analysis.readers)
        elif report.is_a("HDF5Output") or (any(report.loss_weights) and not loss_layers):
            wanted.update(s for s in report.sources if s is not None and s.position in computed)
    names = {name for report in analysis.layers for name in (report.name, *report.param.top)}
    endings: list[LayerParameter] = []
    has_detections = any(report.is_a("DetectionOutput") for report in analysis.layers)
    for loss_layer in _main_loss_layers(loss_layers):
        sources = list(filter(None, loss_layer.sources[: loss_layer.traits.predicted_bottoms]))
        if not sources:
            raise NetbrewError(errors_among(loss_layer.problems))
        scores = [source for source in sources if _learns(analysis, source)] or sources[:1]
        wanted.update(scores)
        if isinstance(loss_layer.layer, MultiBoxLoss) and not has_detections:
            wanted.update(sources)
            stems = "class_rows", "class_prob", "class_prob_flat", "detection_out"
            endings += loss_layer.layer.detector([_take_name(stem, names) for stem in stems])
        loss = _loss_behind(loss_layer, analysis.net)
        if step := traits(loss.type).applies:
            present = [each for each in analysis.readers[scores[0]] if each.is_a(step)]
            wanted.update(ReportTop(each.position, 0) for each in present)
            if not present:
                endings.append(_ending(loss, step, names))
    return wanted, endings


def _computed(analysis: NetAnalysis, loss_layers: list[LayerReport]) -> set[int]:
    """The layers that work on inputs, not on losses or accuracies."""
    results = {loss_layer.position for loss_layer in loss_layers}
    for report in analysis.layers:
        if any(source is not None and source.position in results for source in report.sources):
            results.add(report.position)
    return {
        report.position
        for report in analysis.layers
        if report.position not in results
        and (report.layer is None or not _becomes_input(report))
        and report.traits.top_ports != Ports()
    }


def _main_loss_layers(loss_layers: list[LayerReport]) -> list[LayerReport]:
    """Of losses that share a type and a target, as GoogLeNet's three do, the heaviest or last."""
    losses = [loss_layer for loss_layer in loss_layers if loss_layer.traits.is_loss]
    targets = {loss.sources[1:] for loss in losses}
    candidates = losses + [each for each in loss_layers if each.sources[1:] not in targets]
    by_weight = sorted(candidates, key=lambda loss_layer: sum(loss_layer.loss_weights))
    main = {(loss_layer.param.type, loss_layer.sources[1:]): loss_layer for loss_layer in by_weight}
    return sorted(main.values(), key=lambda loss_layer: loss_layer.position)


def _learns(analysis: NetAnalysis, source: ReportTop) -> bool:
    """True also where that cannot be told, so that the cause is reported."""
    reports = (analysis.layers[position] for position in analysis.ancestors({source}))
    return any(r.learnables or (r.sources and None in r.top_shapes) for r in reports)


def _loss_behind(loss_layer: LayerReport, net: NetDefinition) -> LayerParameter:
    """For an Accuracy, the loss that trains the same scores, if only in the TRAIN phase."""
    scores = loss_layer.param.bottom[:1]
    params = (layer.param for layer in net.layers if not loss_layer.traits.is_loss)
    losses = (each for each in params if traits(each.type).applies and each.bottom[:1] == scores)
    return next(losses, loss_layer.param)


def _ending(loss: LayerParameter, step: str, names: set[str]) -> LayerParameter:
    name = unique_name(f"{loss.bottom[0]}_prob", names) if "prob" in names else "prob"
    names.add(name)
    ending = LayerParameter(name=name, type=step, bottom=loss.bottom[:1], top=[name])
    blocks = (getattr(loss, name) for name in traits(loss.type).param_fields)
    axis = next((block.axis for block in blocks if hasattr(block, "axis")), 1)
    if step == "Softmax" and axis != 1:
        ending.softmax_param.axis = axis
    return ending


def _take_name(stem: str, names: set[str]) -> str:
    names.add(name := unique_name(stem, names))
    return name


def _require_sound(analysis: NetAnalysis, kept: Container[int]) -> None:
    reports = [report for report in analysis.layers if report.position in kept]
    if not reports:
        raise NetbrewError(
            errors_among(analysis.problems)
            or "The net has no layer that computes an output. Add one after its data.",
            file=analysis.net.path,
        )
    errors = []
    for report in reports:
        if report.layer is None or not _becomes_input(report):
            errors += errors_among(report.problems)
        elif None in report.top_shapes:  # the data cannot be read, so its shape is not known
            errors += [replace(problem, severity="error") for problem in report.problems]
    if errors:
        raise NetbrewError(errors)


def _assemble(
    analysis: NetAnalysis,
    kept: set[int],
    wanted: set[ReportTop],
    endings: list[LayerParameter],
    batch: int | None,
) -> DeployNet:
    reports = [report for report in analysis.layers if report.position in kept]
    used = wanted.union(*(filter(None, report.sources) for report in reports))
    layers: list[LayerDefinition] = []
    inputs: dict[str, Shape] = {}
    unread: dict[str, bool] = {}  # and whether it is wanted
    for report in reports:
        param = (
            _as_input(report, used, batch) if _becomes_input(report) else _stripped(report.param)
        )
        if param.type == "Input":
            shapes = (tuple(shape.dim) for shape in param.input_param.shape)
            inputs.update(zip(param.top, shapes, strict=True))
        layers.append(replace(report.definition, param=param))
        for name in param.bottom:
            unread.pop(name, None)
        for name in param.top:
            unread[name] = ReportTop(report.position, list(report.param.top).index(name)) in wanted
    for ending in endings:
        layers.append(LayerDefinition(ending))
        for name in ending.bottom:
            unread.pop(name, None)
        unread[ending.name] = True
    if spare := [name for name, is_wanted in unread.items() if not is_wanted]:
        layers.append(LayerDefinition(LayerParameter(name="unused", type="Silence", bottom=spare)))
    data_layer = next((report.layer for report in reports if _becomes_input(report)), None)
    header = NetParameter(name=analysis.net.header.name or None)
    return DeployNet(
        NetDefinition(header, tuple(layers), analysis.net.path),
        inputs,
        tuple(name for name, is_wanted in unread.items() if is_wanted),
        data_layer if isinstance(data_layer, DataLayer) else None,
    )


def _as_input(report: LayerReport, used: set[ReportTop], batch: int | None) -> LayerParameter:
    if report.is_a("DummyData") and report.position:
        return _stripped(report.param)  # constants for the layers that follow, not the net's data
    param = LayerParameter(name=report.name, type="Input")
    for top, (name, shape) in enumerate(zip(report.param.top, report.top_shapes, strict=True)):
        if shape is not None and ReportTop(report.position, top) in used:
            if batch is not None and isinstance(report.layer, DataLayer):
                shape = (batch, *shape[1:])
            param.top.append(name)
            param.input_param.shape.add(dim=shape)
    return param


def _stripped(original: LayerParameter) -> LayerParameter:
    param = LayerParameter()
    param.CopyFrom(original)
    for name in _TRAINING_FIELDS:
        param.ClearField(name)
    if param.phase == TEST:  # TRAIN stays: it keeps Dropout on, for one
        param.ClearField("phase")
    return param
