"""Turns a training net into the net that predicts: inputs in place of data, and no losses."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, replace

from netbrew.analysis.net import analyse
from netbrew.analysis.report import LayerReport, NetAnalysis, Source
from netbrew.blob import Shape
from netbrew.data.preprocessing import PREPROCESSING_FILE, Preprocessing
from netbrew.data.text_files import class_names_beside
from netbrew.errors import NetbrewError, errors_among
from netbrew.layers.base import Category
from netbrew.layers.data.base import DataLayer
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import TEST, TRAIN, LayerParameter, NetParameter
from netbrew.prototxt.definition import LayerDefinition, NetDefinition

# What a loss does to its scores before it compares them.
_LAST_STEPS = {
    "SoftmaxWithLoss": "Softmax",
    "InfogainLoss": "Softmax",
    "SigmoidCrossEntropyLoss": "Sigmoid",
}
_SINKS = ("Silence", "HDF5Output")
_TRAINING_FIELDS = ("include", "exclude", "loss_weight", "propagate_down", "blobs", "phase")


@dataclass(frozen=True, eq=False)
class DeployNet:
    definition: NetDefinition  # kept layers have their lines in the original file
    inputs: dict[str, Shape]
    outputs: tuple[str, ...]  # in the order of the file
    data_layer: DataLayer | None  # the one that fed the first input

    def message(self) -> NetParameter:
        layers = [layer.param for layer in self.definition.layers]
        return NetParameter(name=self.definition.header.name or None, layer=layers)

    def preprocessing(self) -> Preprocessing | None:
        """That of the data layer, or the one saved beside a net that had none."""
        if self.data_layer is not None:
            return self.data_layer.preprocessing()
        folder = self.definition.folder
        if folder is not None and (folder / PREPROCESSING_FILE).is_file():
            return Preprocessing.read(folder / PREPROCESSING_FILE)
        return None

    def known_preprocessing(self) -> Preprocessing | None:
        """None also where a file that it needs, such as the mean, cannot be read."""
        try:
            return self.preprocessing()
        except NetbrewError:
            return None

    def class_names(self) -> list[str] | None:
        if self.data_layer is not None:
            return self.data_layer.class_names
        return None if self.definition.path is None else class_names_beside(self.definition.path)


def deploy_net(net: NetDefinition, *, sample_shape: Shape | None = None) -> DeployNet:
    """The TEST net up to what its losses judge, for one sample where its layers allow that.

    A net that already is a deploy net stays as it is.
    """
    if sample_shape is not None:
        net = replace(net, layers=tuple(_readable(each, sample_shape) for each in net.layers))
    analysis = analyse(net, TEST, sample_shape=sample_shape)
    if errors_among(analysis.problems) and not any(map(_is_source, analysis.layers)):
        analysis = analyse(net, TRAIN, sample_shape=sample_shape)  # it has data for training only
    if errors := errors_among(analysis.net_problems):
        raise NetbrewError(errors)
    wanted, endings = _predictions(analysis)
    kept = _ancestors(analysis, wanted)
    _require_sound(analysis, kept)
    single = _assemble(analysis, kept, wanted, endings, batch=1)
    if errors_among(analyse(single.definition).problems):  # a layer counts on the batch size
        return _assemble(analysis, kept, wanted, endings, batch=None)
    return single


def _readable(layer: LayerDefinition, sample_shape: Shape) -> LayerDefinition:
    """An Input in place of a data layer that is written in Python, or comes from a fork."""
    old = layer.param
    if old.bottom or not old.top or (old.type in layer_types() and old.type != "Python"):
        return layer
    param = LayerParameter(
        name=old.name, type="Input", top=old.top[:1], include=old.include, exclude=old.exclude
    )
    param.input_param.shape.add(dim=(1, *sample_shape))
    return replace(layer, param=param, foreign_fields=())


def _is_source(report: LayerReport) -> bool:
    return not report.param.bottom and (
        report.layer is None or report.layer.category is Category.DATA
    )


def _is_judge(report: LayerReport) -> bool:
    return report.layer is not None and report.layer.category is Category.LOSS


def _predictions(analysis: NetAnalysis) -> tuple[set[Source], list[LayerParameter]]:
    """The blobs to keep, and the new layers that turn scores among them into probabilities."""
    judges = [report for report in analysis.layers if _is_judge(report)]
    computed = _computed(analysis, judges)
    wanted: set[Source] = set()
    for report in analysis.layers:
        if report.position in computed and not any(report.loss_weights):
            tops = (Source(report.position, top) for top in range(len(report.param.top)))
            wanted.update(top for top in tops if top not in analysis.readers)
        elif report.param.type == "HDF5Output" or (any(report.loss_weights) and not judges):
            wanted.update(s for s in report.sources if s is not None and s.position in computed)
    names = {name for report in analysis.layers for name in (report.name, *report.param.top)}
    endings: list[LayerParameter] = []
    for judge in _main_judges(judges):
        compared = 2 if judge.param.type in ("EuclideanLoss", "ContrastiveLoss") else 1
        sources = [source for source in judge.sources[:compared] if source is not None]
        if not sources:
            raise NetbrewError(errors_among(judge.problems))
        scores = [source for source in sources if _learns(analysis, source)] or sources[:1]
        wanted.update(scores)
        loss = _loss_behind(judge, analysis.net)
        if step := _LAST_STEPS.get(loss.type):
            present = [each for each in analysis.readers[scores[0]] if each.param.type == step]
            wanted.update(Source(each.position, 0) for each in present)
            if not present:
                endings.append(_ending(loss, step, names))
    return wanted, endings


def _computed(analysis: NetAnalysis, judges: list[LayerReport]) -> set[int]:
    """The layers that work on inputs, not on losses or accuracies."""
    verdicts = {judge.position for judge in judges}
    for report in analysis.layers:
        if any(source is not None and source.position in verdicts for source in report.sources):
            verdicts.add(report.position)
    return {
        report.position
        for report in analysis.layers
        if report.position not in verdicts
        and (report.layer is None or not _is_source(report))
        and report.param.type not in _SINKS
    }


def _main_judges(judges: list[LayerReport]) -> list[LayerReport]:
    """Of losses that share a type and a target, as GoogLeNet's three do, the heaviest or last."""
    losses = [judge for judge in judges if judge.param.type != "Accuracy"]
    targets = {loss.sources[1:] for loss in losses}
    candidates = losses + [each for each in judges if each.sources[1:] not in targets]
    by_weight = sorted(candidates, key=lambda judge: sum(judge.loss_weights))
    main = {(judge.param.type, judge.sources[1:]): judge for judge in by_weight}
    return sorted(main.values(), key=lambda judge: judge.position)


def _learns(analysis: NetAnalysis, source: Source) -> bool:
    """True also where that cannot be told, so that the cause is reported."""
    reports = (analysis.layers[position] for position in _ancestors(analysis, {source}))
    return any(r.learnables or (r.sources and None in r.top_shapes) for r in reports)


def _loss_behind(judge: LayerReport, net: NetDefinition) -> LayerParameter:
    """For an Accuracy, the loss that trains the same scores, if only in the TRAIN phase."""
    scores = judge.param.bottom[:1]
    params = (layer.param for layer in net.layers if judge.param.type == "Accuracy")
    losses = (each for each in params if each.type in _LAST_STEPS and each.bottom[:1] == scores)
    return next(losses, judge.param)


def _ending(loss: LayerParameter, step: str, names: set[str]) -> LayerParameter:
    name = "prob"
    while name in names:
        name = f"{loss.bottom[0]}_{name}"
    names.add(name)
    ending = LayerParameter(name=name, type=step, bottom=loss.bottom[:1], top=[name])
    axis = (loss.infogain_loss_param if loss.type == "InfogainLoss" else loss.softmax_param).axis
    if step == "Softmax" and axis != 1:
        ending.softmax_param.axis = axis
    return ending


def _ancestors(analysis: NetAnalysis, sources: set[Source]) -> set[int]:
    found = {source.position for source in sources}
    for report in reversed(analysis.layers):
        if report.position in found:
            found.update(source.position for source in report.sources if source is not None)
    return found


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
        if report.layer is None or not _is_source(report):
            errors += errors_among(report.problems)
        elif None in report.top_shapes:  # the data cannot be read, so its shape is not known
            errors += [replace(problem, severity="error") for problem in report.problems]
    if errors:
        raise NetbrewError(errors)


def _assemble(
    analysis: NetAnalysis,
    kept: set[int],
    wanted: set[Source],
    endings: list[LayerParameter],
    batch: int | None,
) -> DeployNet:
    reports = [report for report in analysis.layers if report.position in kept]
    used = wanted.union(*(filter(None, report.sources) for report in reports))
    layers: list[LayerDefinition] = []
    inputs: dict[str, Shape] = {}
    unread: dict[str, bool] = {}  # and whether it is wanted
    for report in reports:
        param = _as_input(report, used, batch) if _is_source(report) else _stripped(report.param)
        if param.type == "Input":
            shapes = (tuple(shape.dim) for shape in param.input_param.shape)
            inputs.update(zip(param.top, shapes, strict=True))
        layers.append(replace(report.definition, param=param))
        for name in param.bottom:
            unread.pop(name, None)
        for name in param.top:
            unread[name] = Source(report.position, list(report.param.top).index(name)) in wanted
    for ending in endings:
        layers.append(LayerDefinition(ending))
        unread.pop(ending.bottom[0], None)
        unread[ending.name] = True
    if spare := [name for name, is_wanted in unread.items() if not is_wanted]:
        layers.append(LayerDefinition(LayerParameter(name="unused", type="Silence", bottom=spare)))
    feeder = next((report.layer for report in reports if _is_source(report)), None)
    header = NetParameter(name=analysis.net.header.name or None)
    return DeployNet(
        NetDefinition(header, tuple(layers), analysis.net.path),
        inputs,
        tuple(name for name, is_wanted in unread.items() if is_wanted),
        feeder if isinstance(feeder, DataLayer) else None,
    )


def _as_input(report: LayerReport, used: set[Source], batch: int | None) -> LayerParameter:
    if report.param.type == "DummyData" and report.position:
        return _stripped(report.param)  # constants for the layers that follow, not the net's data
    param = LayerParameter(name=report.name, type="Input")
    for top, (name, shape) in enumerate(zip(report.param.top, report.top_shapes, strict=True)):
        if shape is not None and Source(report.position, top) in used:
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
    return param
