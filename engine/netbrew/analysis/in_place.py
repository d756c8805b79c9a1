"""Layers that work in place where Caffe would refuse them or compute a wrong gradient."""

from netbrew.analysis.report import LayerReport, NetAnalysis
from netbrew.errors import FieldChange, Fix
from netbrew.util.wording import unique_name

_MOST_FIXES = 10  # each searches the whole net; more are offered as these are applied


def check_in_place(analysis: NetAnalysis) -> None:
    found = 0
    for report in analysis.layers:
        if report.is_in_place() and (fault := _fault(report, analysis)):
            found += 1
            report.complain(
                "warning",
                f"{fault}; Netbrew keeps the two values apart. Give the top a new name.",
                "top[0]",
                _own_top(report, analysis) if found <= _MOST_FIXES else None,
            )


def _fault(report: LayerReport, analysis: NetAnalysis) -> str | None:
    source, producer = report.sources[0], analysis.producer(report)
    if source is None or producer is None or report.layer is None:
        return None
    blob, first = report.param.top[0], analysis.readers[source][0]
    trains = report.position in analysis.under_loss or analysis.net.header.force_backward
    if first is not report:
        return f'It overwrites "{blob}", which "{first.name}" reads first. Caffe refuses this'
    if not report.layer.in_place:
        return f"{report.param.type} is not made to work in place. Caffe may refuse it or go wrong"
    if trains and _caffe_needs_output(producer, report):
        return (
            f'It works in place, overwriting the output that "{producer.name}" needs for its '
            "gradient. Caffe computes a wrong gradient here"
        )
    return None


def _caffe_needs_output(producer: LayerReport, overwriter: LayerReport) -> bool:
    layer = producer.layer
    if layer is None or layer.caffe_keeps_copy or producer.is_identity or overwriter.is_identity:
        return False
    if producer.is_a("ReLU"):  # Caffe's reads its bottom, which is its top only in place
        # These leave its output positive wherever any gradient comes back through them.
        return producer.is_in_place() and not overwriter.is_a("Dropout", "ReLU")
    return layer.backward_reads_top or (producer.is_in_place() and layer.backward_reads_bottom)


def _own_top(report: LayerReport, analysis: NetAnalysis) -> Fix | None:
    """Renames the blob from this layer on, unless another phase would then miss it."""
    if report.param.include or report.param.exclude or report.definition.index is None:
        return None
    old, layers = report.param.top[0], analysis.net.layers
    taken = {name for layer in layers for name in layer.param.top}
    new = report.name or old
    new = unique_name(f"{new}_out", taken) if new in taken else new
    changes = [FieldChange(None, "top[0]", new)]
    for layer in layers[layers.index(report.definition) + 1 :]:
        for side, names in (("bottom", layer.param.bottom), ("top", layer.param.top)):
            places = (index for index, name in enumerate(names) if name == old)
            changes += (FieldChange(layer.index, f"{side}[{index}]", new) for index in places)
    return Fix(f'Name the top "{new}"', tuple(changes))
