"""Mistakes in the fields that every layer has, whatever its type."""

import math

from netbrew.analysis.report import LayerReport
from netbrew.errors import FieldChange, Fix


def check_layer_settings(report: LayerReport) -> None:
    for index, weight in enumerate(report.param.loss_weight):
        _check_finite(report, f"loss_weight[{index}]", "loss_weight", weight)
    for index, spec in enumerate(report.param.param):
        for name, effect in (("lr_mult", "raise the loss"), ("decay_mult", "grow without end")):
            field, value = f"param[{index}].{name}", getattr(spec, name)
            _check_finite(report, field, name, value)
            if -math.inf < value < 0:
                message = f"{name} is {value:g}, so these weights {effect}. Make it 0 or more."
                report.complain("warning", message, field)
    _check_ignored_blocks(report)


def _check_finite(report: LayerReport, field: str, name: str, value: float) -> None:
    if not math.isfinite(value):
        report.complain("error", f"{name} is {value}. Give a finite number.", field)


def _check_ignored_blocks(report: LayerReport) -> None:
    """Such a block is often left from the layer that this one was copied from."""
    if report.layer is None or report.is_a("Python"):
        return
    read = report.layer.param_fields
    for field, _ in report.param.ListFields():
        name = field.name
        if not name.endswith("_param") or name in read:
            continue
        if any((problem.field or "").startswith(name) for problem in report.problems):
            continue  # the layer itself had more to say about it
        own = f"Its settings go in {' and '.join(read)}." if read else "It has no settings."
        report.complain(
            # Deploy nets are often made by changing just the type of their loss.
            "note" if report.is_a("Softmax") and name == "loss_param" else "warning",
            f"{report.param.type} ignores {name}. {own} Remove the block, or change the type.",
            name,
            Fix(f"Remove {name}", (FieldChange(None, name, None),)),
        )
