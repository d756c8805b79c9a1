"""The values that reach a net once transform_param has had its way with the stored ones."""

import numpy as np

from netbrew.analysis.report import LayerReport, NetAnalysis, ReportTop
from netbrew.analysis.targets import feeds_weights, targets_of
from netbrew.errors import FieldChange, Fix
from netbrew.layers.data.base import DataLayer
from netbrew.layers.data.images import ImageLayer
from netbrew.util.wording import format_number

_SCALE, _MEAN = "transform_param.scale", "transform_param.mean_value"
_LARGEST, _NARROWEST = 300, 0.02  # bytes less their mean stay below the first


def check_input_values(analysis: NetAnalysis) -> None:
    as_targets = {ReportTop(each.reader.position, each.top) for each in targets_of(analysis)}
    for report in analysis.layers:
        data, top = report.layer, ReportTop(report.position, 0)
        if not isinstance(data, DataLayer):
            continue
        if top in as_targets and not feeds_weights(top, analysis):
            report.problems = [each for each in report.problems if each.field != _SCALE]
        elif isinstance(data, ImageLayer) and not _is_unreadable(report, data):
            readers = analysis.readers.get(top, ())
            if readers and not all(each.traits.rescales_input for each in readers):
                _check_range(report, data)


def _is_unreadable(report: LayerReport, data: ImageLayer) -> bool:
    """Says so, if the pictures arrive with nothing to tell them apart."""
    if (glance := data.glance()) is None or None in report.top_shapes:
        return True
    if glance.picture_mode.startswith("I"):
        report.complain(
            "warning",
            "The pictures have 16 bits, of which this layer keeps the top 8, as Caffe does: "
            "values below 256 turn black. Import them with `netbrew dataset`, which scales them.",
            data.source_field,
        )
        return True
    stored = glance.distinct(0)
    if len(stored) == 1 and len(glance.parts[0]) > 1:
        report.complain(
            "warning",
            f"Every value in the samples that were looked at is {stored[0]:g}, so there is nothing "
            "to learn from. If they were floats from 0 to 1, multiply by 255 before storing bytes.",
            data.source_field,
        )
    return len(stored) < 2 or not np.isfinite(stored).all()


def _check_range(report: LayerReport, data: ImageLayer) -> None:
    glance, param, image = data.glance(), report.param.transform_param, data.transformer.mean
    assert glance is not None
    low, high = map(float, glance.distinct(0)[[0, -1]])
    means = list(param.mean_value) or ([] if image is None else [float(image.mean())])
    mean, field = (
        float(np.mean(means or 0)),
        _MEAN if image is None else "transform_param.mean_file",
    )
    ends = sorted((each - mean) * param.scale for each in (low, high))
    stored, arriving = (" to ".join(format_number(v, 3) for v in e) for e in ((low, high), ends))
    seen = f"The stored values run from {stored}, and reach the net as {arriving}."
    if 0 < mean < 1 and high > 30 and np.mean(glance.parts[0][0]) > 10 * mean and ends[1] > 30:
        changes = FieldChange(None, _MEAN, tuple(round(255 * each, 1) for each in means))
        scale = FieldChange(None, _SCALE, float(f"{param.scale / 255:.3g}"))
        report.complain(
            "warning",
            f"{seen} The mean is for values from 0 to 1, but it is taken from the stored ones, "
            "before the scale. Multiply the mean by 255, and divide the scale by 255.",
            field,
            Fix("Convert both to bytes", (changes, scale)) if image is None else None,
        )
    elif means and high <= 1 and mean > 10:
        message = f"{seen} The mean is for values from 0 to 255. Give it in the stored units."
        report.complain("warning", message, field)
    elif param.HasField("scale") and abs(param.scale) > 1 and max(map(abs, ends)) > _LARGEST:
        message = (
            f"{seen} scale multiplies: to divide by {param.scale:g}, write {1 / param.scale:.4g}."
        )
        report.complain("warning", message, _SCALE)
    elif param.scale < 1 and ends[1] - ends[0] < _NARROWEST:
        message = (
            f"{seen} That is too little to learn from. They seem scaled already: remove scale."
        )
        report.complain(
            "warning", message, _SCALE, Fix("Remove scale", (FieldChange(None, _SCALE, None),))
        )
