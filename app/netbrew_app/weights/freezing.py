"""Keeping a layer's weights as they are while the rest of the net learns."""

from __future__ import annotations

from collections.abc import Iterable

from netbrew.analysis.report import LayerReport
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew_app.shell.workspace import Workspace


class Freezer:
    """Remembers the multipliers that it zeroes, so that unfreezing puts them back."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._multipliers: dict[tuple[str, int], float] = {}

    def candidates(self, layers: Iterable[int | None], frozen: bool) -> list[LayerReport]:
        """Those of the layers that have weights and are not yet as `frozen` asks."""
        wanted = set(layers) - {None}
        reports = self._workspace.analysis_of(TRAIN).layers if wanted else []
        with_weights = (r for r in reports if r.definition.index in wanted and r.learnables)
        return [report for report in with_weights if report.is_frozen != frozen]

    def set_frozen(self, layers: Iterable[int | None], frozen: bool) -> None:
        reports = self.candidates(layers, frozen)
        if reports:
            with self._workspace.attempt("Freeze" if frozen else "Unfreeze"):
                for report in reports:
                    self._change(report, frozen)

    def set_selection_frozen(self, frozen: bool) -> None:
        self.set_frozen(self._workspace.selection.layers, frozen)

    def _change(self, report: LayerReport, frozen: bool) -> None:
        net, layer = self._workspace.net, report.definition.index
        if report.layer is not None and report.layer.freeze_field:
            net.set_field(layer, report.layer.freeze_field, frozen or None)
            return
        for index in range(len(report.learnables)):
            key = report.name, index
            if frozen:
                self._multipliers[key] = report.spec(index).lr_mult
            value = 0 if frozen else self._multipliers.pop(key, 0) or 1
            net.set_field(layer, f"param[{index}].lr_mult", value)
