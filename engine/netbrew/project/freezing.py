"""Keeping a layer's weights as they are while the rest of the net learns."""

from __future__ import annotations

from collections.abc import Iterable

from netbrew.analysis.report import LayerReport
from netbrew.prototxt.document import Document

# By layer name and blob: the lr_mult that freezing has zeroed.
Multipliers = dict[tuple[str, int], float]


def freezable(reports: Iterable[LayerReport], frozen: bool) -> list[LayerReport]:
    """Those that have weights and are not yet as `frozen` asks."""
    return [report for report in reports if report.learnables and report.is_frozen != frozen]


def set_frozen(
    net: Document, reports: Iterable[LayerReport], frozen: bool, earlier: Multipliers | None = None
) -> None:
    """Unfreezing puts back the multipliers that freezing noted in `earlier`, or else 1."""
    earlier = {} if earlier is None else earlier
    for report in freezable(reports, frozen):
        layer = report.definition.index
        if report.layer is not None and report.layer.freeze_field:
            net.set_field(layer, report.layer.freeze_field, frozen or None)
            continue
        for index in range(len(report.learnables)):
            key = report.name, index
            if frozen:
                earlier[key] = report.spec(index).lr_mult
            value = 0 if frozen else earlier.pop(key, 0) or 1
            net.set_field(layer, f"param[{index}].lr_mult", value)
