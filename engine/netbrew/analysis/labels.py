"""Whether a data set's labels suit the classifier that they are fed to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netbrew.analysis.report import LayerReport, NetAnalysis
from netbrew.errors import FieldChange, Fix
from netbrew.layers.data.base import DataLayer
from netbrew.layers.data.images import ImageLayer
from netbrew.layers.labels import ignored_by
from netbrew.proto.caffe_pb2 import TRAIN


def check_labels(analysis: NetAnalysis) -> None:
    """Looks at the data if it is at hand. The layers check every label again as they run."""
    checked = set()
    for report in analysis.layers:
        if report.layer is None:
            continue
        if isinstance(report.layer, ImageLayer):
            _check_top_order(report)
        is_yes_or_no = report.layer.takes_targets and report.layer.applies == "Sigmoid"
        if not (report.layer.takes_class_labels or is_yes_or_no):
            continue
        _check_bottom_order(report, analysis)
        scores, source = report.bottom_shapes[0], report.sources[1]
        if scores is None or len(scores) != 2 or source is None or source.top != 1:
            continue
        data = analysis.layers[source.position].layer
        if not isinstance(data, DataLayer) or (report.sources[0], source) in checked:
            continue
        checked.add((report.sources[0], source))
        survey = data.survey()
        if survey is None or survey.labels is None or not survey.finite:
            continue
        labels = survey.labels
        if (ignored := ignored_by(report.layer)) is not None:
            labels = labels[labels != ignored]
        if not labels.size:
            continue
        if is_yes_or_no:
            _check_targets(report, data, labels)
        else:
            _check_classes(report, data, labels, survey.complete and report.layer.phase == TRAIN)
            _compare(report, data, labels, scores[1], analysis.producer(report))


def _check_top_order(report: LayerReport) -> None:
    tops = list(report.param.top)
    if len(tops) == 2 and tops[0].lower() in ("label", "labels"):
        report.complain(
            "warning",
            f'The first top is always the image, whatever its name, so "{tops[0]}" holds images '
            f'and "{tops[1]}" labels. Swap the tops.',
            "top[0]",
            _swap("top", tops),
        )


def _check_bottom_order(report: LayerReport, analysis: NetAnalysis) -> None:
    first, second = analysis.producer(report, 0), analysis.producer(report, 1)
    if first is None or second is None or _follows_weights(first, analysis):
        return
    if first.sources and (first.layer is None or first.is_a("Python")):
        return  # it may have weights of its own
    is_probability = not first.sources and second.is_a("Softmax", "Sigmoid")
    if is_probability or _follows_weights(second, analysis):
        bottoms = list(report.param.bottom)
        # Any shapes that do not fit follow from this.
        misfits = [each for each in report.problems if each.severity == "error"]
        report.problems = [each for each in report.problems if each not in misfits]
        report.complain(
            "error" if misfits else "warning",
            f'The scores come first and the labels second, but "{bottoms[0]}" comes from the data '
            f'and "{bottoms[1]}" from the net. Swap the order of the bottoms.',
            "bottom[0]",
            _swap("bottom", bottoms),
        )


def _follows_weights(report: LayerReport, analysis: NetAnalysis) -> bool:
    """Whether it, or a layer that it depends on, has weights."""
    needed = {report.position}
    for each in reversed(analysis.layers[: report.position + 1]):
        if each.position in needed:
            if each.learnables or each.traits.is_linear:
                return True
            needed.update(source.position for source in each.sources if source is not None)
    return False


def _swap(side: str, names: list[str]) -> Fix:
    changes = FieldChange(None, f"{side}[0]", names[1]), FieldChange(None, f"{side}[1]", names[0])
    return Fix(f"Swap the {side}s", changes)


def _check_targets(report: LayerReport, data: DataLayer, labels: NDArray[Any]) -> None:
    if labels.min() < 0 or labels.max() > 1:
        report.complain(
            "warning",
            f"{data.source_path} has labels from {labels.min():g} to {labels.max():g}, and "
            f"{report.param.type} takes targets from 0 to 1. Write no as 0 and yes as 1, or for "
            "more classes use SoftmaxWithLoss.",
            "bottom[1]",
        )


def _check_classes(
    report: LayerReport, data: DataLayer, labels: NDArray[Any], all_of_training: bool
) -> None:
    if (fractions := labels[labels != np.trunc(labels)]).size:
        message = (
            f"{data.source_path} has the label {fractions[0]:g}, which is cut to a whole class "
            "number. To predict quantities, use EuclideanLoss; for classes, do not scale labels."
        )
    elif all_of_training and labels.size > 1 and labels.min() == labels.max():
        message = (
            f"Every sample in {data.source_path} has the label {labels[0]:g}, so the net learns "
            "only to give that class. Check how the labels were written."
        )
    else:
        return
    report.complain("warning", message, "bottom[1]")


def _compare(
    report: LayerReport,
    data: DataLayer,
    labels: NDArray[Any],
    outputs: int,
    scorer: LayerReport | None,
) -> None:
    low, high, path = int(labels.min()), int(labels.max()), data.source_path
    named = len(data.class_names or ())
    if low < 0 or high >= outputs:
        classes = max(high + 1, named)
        if low < 0:
            cure, classes = "Labels start at 0; to skip some samples, set ignore_label.", 0
        elif low == 1 and high == outputs:
            cure = "Labels start at 0, and these seem to start at 1: subtract 1 from each."
        else:
            cure = f"Labels start at 0, so the last layer needs num_output: {classes}."
        report.complain(
            "error",
            f"{path} has the label {low if low < 0 else high}, but with {outputs} outputs the "
            f"valid range is 0 to {outputs - 1}. {cure}",
            "bottom[1]",
            _set_outputs(scorer, classes),
        )
    elif high < named < outputs:
        report.complain(
            "note",
            f"The net has {outputs} outputs, and the data only {named} classes. It will train, "
            "but the other outputs are wasted.",
            "bottom[0]",
            _set_outputs(scorer, named),
        )


def _set_outputs(scorer: LayerReport | None, count: int) -> Fix | None:
    if not 0 < count < 2**31 or scorer is None or not scorer.traits.outputs_field:
        return None
    change = FieldChange(scorer.definition.index, scorer.traits.outputs_field, count)
    return Fix(f'Give "{scorer.name}" {count} outputs', (change,))
