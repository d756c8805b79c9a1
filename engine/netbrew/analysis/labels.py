"""Whether a data set's labels suit the classifier that they are fed to."""

import numpy as np

from netbrew.analysis.report import LayerReport, NetAnalysis
from netbrew.errors import FieldChange, Fix
from netbrew.layers.data.base import DataLayer

_CLASSIFIERS = {
    "SoftmaxWithLoss",
    "MultinomialLogisticLoss",
    "HingeLoss",
    "InfogainLoss",
    "Accuracy",
}


def check_labels(analysis: NetAnalysis) -> None:
    """Looks at the data if it is at hand. The layers check every label again as they run."""
    checked = set()
    for report in analysis.layers:
        if report.layer is None or report.param.type not in _CLASSIFIERS:
            continue
        scores, source = report.bottom_shapes[0], report.sources[1]
        if scores is None or len(scores) != 2 or source is None or source.top != 1:
            continue
        data = analysis.layers[source.position].layer
        if isinstance(data, DataLayer) and (report.sources[0], source) not in checked:
            checked.add((report.sources[0], source))
            _compare(report, data, scores[1], analysis.producer(report))


def _compare(
    report: LayerReport, data: DataLayer, outputs: int, scorer: LayerReport | None
) -> None:
    survey = data.survey()
    if survey is None or survey.classes is None:
        return
    found = np.asarray(survey.classes, np.int64)
    settings = (
        report.param.accuracy_param if report.param.type == "Accuracy" else report.param.loss_param
    )
    if settings.HasField("ignore_label"):
        found = found[found != settings.ignore_label]
    if not found.size:
        return
    low, high, path = int(found.min()), int(found.max()), data.source_path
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
    if not count or scorer is None or scorer.param.type != "InnerProduct":
        return None
    change = FieldChange(scorer.definition.index, "inner_product_param.num_output", count)
    return Fix(f'Give "{scorer.name}" {count} outputs', (change,))
