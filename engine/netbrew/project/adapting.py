"""Makes the rest of a net, and its solver, suit the data set that it was given."""

from __future__ import annotations

import math

from netbrew.analysis.heads import comparisons, origin
from netbrew.analysis.net import analyse
from netbrew.analysis.report import LayerReport, NetAnalysis
from netbrew.data.dataset import DataSet
from netbrew.data.overlay import VOID
from netbrew.errors import NetbrewError
from netbrew.layers.data.base import DataLayer
from netbrew.layers.registry import is_a
from netbrew.project.tuning import tune
from netbrew.project.use_dataset import data_layer, use_dataset
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.document import Document
from netbrew.prototxt.values import quote
from netbrew.starters.base import Feed
from netbrew.util.wording import plural, unique_name


def adapt(
    net: Document,
    solver: Document,
    dataset: DataSet,
    feed: Feed | None = None,
    *,
    afresh: bool = False,
) -> list[str]:
    """Sets the loss, the number of outputs and `test_iter`, and says what it changed.

    With a `feed` it also sets normalisation, augmentation, the batch and the solver.
    `afresh` also renames the classifier, so that it takes nothing from trained weights.
    """
    if dataset.has_boxes:
        changes = _fit_detector(net, dataset.outputs, afresh)
    else:
        changes = [*_fit_loss(net, dataset), *_fit_outputs(net, dataset, afresh)]
    return [
        *changes,
        *(_ignore_void(net) if dataset.has_masks else ()),
        *(tune(net, solver, dataset, feed) if feed else ()),
        *_cover_test_set(net, solver),
    ]


def adaptations(
    net: Document, solver: Document, dataset: DataSet, feed: Feed | None = None
) -> list[str]:
    """What `adapt` would change once the data set is in, found by trying it on copies."""
    copy = Document(net.text, "net")
    copy.path = net.path
    use_dataset(copy, dataset)
    return adapt(copy, Document(solver.text, "solver"), dataset, feed)


def replace_classifier(net: Document, solver: Document, dataset: DataSet) -> list[str]:
    """For fine-tuning: puts the data set in, and gives the net a new last layer for it."""
    use_dataset(net, dataset)
    changes = adapt(net, solver, dataset, afresh=True)
    if not _classifiers(net) and not dataset.has_boxes:
        raise NetbrewError(
            "The net has no InnerProduct or Convolution layer that a loss compares with the "
            "labels, so there is no classifier to replace. Add one."
        )
    return changes


def _labelled(analysis: NetAnalysis) -> list[LayerReport]:
    """The comparisons whose truth is a data layer's second top."""
    truths = ((each, origin(analysis, each.sources[1])) for each in comparisons(analysis))
    return [each for each, source in truths if source is not None and source.top == 1]


def _in_both_phases(net: Document) -> list[NetAnalysis]:
    return [analyse(net.definition(), phase) for phase in (TRAIN, TEST)]


def _classifiers(net: Document) -> dict[int, LayerReport]:
    found = {}
    for analysis in _in_both_phases(net):
        for source in filter(None, (origin(analysis, e.sources[0]) for e in _labelled(analysis))):
            report = analysis.layers[source.position]
            if report.traits.outputs_field and report.definition.index is not None:
                found[report.definition.index] = report
    return found


def _fit_loss(net: Document, dataset: DataSet) -> list[str]:
    analyses = _in_both_phases(net)
    wanted = "SoftmaxWithLoss" if dataset.class_names else "EuclideanLoss"
    if not any(any(report.loss_weights) for report in analyses[0].layers):
        return _add_loss(net, analyses[0], wanted)
    unsuited = ("EuclideanLoss",) if dataset.class_names else ("SoftmaxWithLoss", "Accuracy")
    found = {
        report.definition.index: report.param
        for analysis in analyses
        for report in _labelled(analysis)
        if report.is_a(*unsuited) and report.definition.index is not None
    }
    for index, param in sorted(found.items(), reverse=True):
        if is_a(param.type, "Accuracy"):
            net.remove_layer(index)
            continue
        net.set_field(index, "type", wanted)
        if dataset.class_names:
            _add_accuracy(net, *param.bottom[:2])
    return [f"change the loss to {wanted}"] if found else []


def _add_loss(net: Document, analysis: NetAnalysis, kind: str) -> list[str]:
    """To a deploy net, in place of its final Softmax."""
    data, last = data_layer(net, TRAIN), analysis.layers[-1]
    if data is None or not data.param.top[1:] or not last.sources or not last.param.top:
        return []
    scores, label = last.param.top[0], data.param.top[1]
    if last.is_a("Softmax") and last.definition.index is not None:
        scores = last.param.bottom[0]
        net.remove_layer(last.definition.index)
    _add_comparison(net, "loss", kind, scores, label)
    if kind == "SoftmaxWithLoss":
        _add_accuracy(net, scores, label)
    return [f"add a {kind} layer"]


def _add_accuracy(net: Document, scores: str, label: str) -> None:
    if all(not is_a(layer.param.type, "Accuracy") for layer in net.definition().layers):
        _add_comparison(net, "accuracy", "Accuracy", scores, label, "include { phase: TEST }")


def _add_comparison(
    net: Document, name: str, kind: str, scores: str, label: str, *more: str
) -> None:
    name = _unused_name(net, name)
    fields = [("name", name), ("type", kind), ("bottom", scores), ("bottom", label), ("top", name)]
    lines = [*(f"{field}: {quote(value)}" for field, value in fields), *more]
    net.insert_layers(net.layer_count, "layer {\n" + "".join(f"  {e}\n" for e in lines) + "}\n")


def _unused_name(net: Document, name: str) -> str:
    taken = {n for layer in net.definition().layers for n in (layer.param.name, *layer.param.top)}
    return unique_name(name, taken, separator="")


def _fit_outputs(net: Document, dataset: DataSet, afresh: bool) -> list[str]:
    outputs, changes = dataset.outputs, []
    if dataset.has_target_pictures:  # whose channels and size the net's last layers fix together
        return []
    applied = {each.traits.applies for each in _labelled(analyse(net.definition(), TRAIN))}
    if dataset.class_names and outputs == 2 and "Sigmoid" in applied:
        outputs = 1
    for index, report in _classifiers(net).items() if outputs else ():
        field = report.traits.outputs_field.removesuffix(".num_output")
        settings = getattr(report.param, field)
        if settings.num_output != outputs:
            net.set_field(index, f"{field}.num_output", outputs)
            changes.append(f'give "{report.name}" {plural(outputs, "output")}')
        if afresh:
            changes.append(_start_afresh(net, index, report))
    for layer in net.definition().layers:
        if is_a(layer.param.type, "Accuracy") and layer.param.accuracy_param.top_k > outputs > 0:
            net.set_field(layer.index, "accuracy_param.top_k", outputs)
            changes.append(f'lower top_k in "{layer.param.name}"')
    return changes


def _start_afresh(net: Document, index: int, report: LayerReport) -> str:
    field = report.traits.outputs_field.removesuffix(".num_output")
    name = _unused_name(net, f"{report.name.removesuffix('_new')}_new")
    net.set_field(index, "name", name)
    if not getattr(report.param, field).HasField("weight_filler"):
        net.set_field(index, f"{field}.weight_filler.type", "xavier")
    if any(spec.lr_mult == 0 or spec.name for spec in report.param.param):
        net.clear_field(index, "param")
    return f'rename "{report.name}" to "{name}"'


def _ignore_void(net: Document) -> list[str]:
    before = net.text
    for analysis in _in_both_phases(net):
        for report in (each for each in _labelled(analysis) if each.traits.takes_class_labels):
            block = "accuracy_param" if report.is_a("Accuracy") else "loss_param"
            net.set_field(report.definition.index, f"{block}.ignore_label", VOID)
    return [f"leave out the pixels marked {VOID}"] if net.text != before else []


def _fit_detector(net: Document, classes: int, afresh: bool) -> list[str]:
    """Its number of classes stands in several layers, and in each layer that gives scores."""
    analysis = analyse(net.definition(), TRAIN)
    loss = next((each for each in analysis.layers if each.is_a("MultiBoxLoss")), None)
    old = loss.param.multibox_loss_param.num_classes if loss else 0
    if loss is None or not old or (old == classes and not afresh):
        return []
    changes, waiting = [f"find {plural(classes - 1, 'class', 'classes')}"], list(loss.sources[1:2])
    while waiting:
        report = analysis.layers[source.position] if (source := waiting.pop()) else None
        if report and report.is_a("Convolution") and report.definition.index is not None:
            outputs = report.param.convolution_param.num_output // old * classes
            net.set_field(report.definition.index, report.traits.outputs_field, outputs)
            changes += [_start_afresh(net, report.definition.index, report)] if afresh else []
        elif report:
            waiting += report.sources
    for layer in net.definition().layers:
        for block in ("multibox_loss_param", "detection_output_param", "detection_evaluate_param"):
            if layer.param.HasField(block):
                net.set_field(layer.index, f"{block}.num_classes", classes)
        if list(layer.param.reshape_param.shape.dim) == [0, -1, old]:
            net.set_field(layer.index, "reshape_param.shape.dim", [0, -1, classes])
    return changes


def _cover_test_set(net: Document, solver: Document) -> list[str]:
    report = data_layer(net, TEST)
    layer = report.layer if report else None
    if not solver.text.strip() or not solver.parses or not isinstance(layer, DataLayer):
        return []
    param, count, size = solver.solver_definition().param, layer.sample_count, layer.batch_size
    if report is None or not count or not size or len(param.test_iter) > 1:
        return []
    # A batch that divides the set counts each sample once, so test passes can be compared.
    sizes = (*range(size, size // 2, -1), *range(size, size * 2))
    even = next((each for each in sizes if count % each == 0), size)
    batches = math.ceil(count / even)
    if even == size and list(param.test_iter) == [batches]:
        return []
    if even != size:
        net.set_field(report.definition.index, f"{layer.param_fields[0]}.batch_size", even)
    solver.set_field(None, "test_iter", [batches])
    if not param.test_interval:
        solver.set_field(None, "test_interval", max(param.max_iter // 20, 1))
    return [f"set test_iter to {batches:,}" + (f" with batches of {even}" if even != size else "")]
