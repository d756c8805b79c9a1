"""Freezes and unfreezes layers of the open net, each time as one undo step."""

from __future__ import annotations

from collections.abc import Iterable

from netbrew.analysis.report import LayerReport
from netbrew.project import freezing
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew_app.shell.workspace import Workspace


class Freezer:
    """Remembers the multipliers that it zeroes, so that unfreezing puts them back."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._multipliers: freezing.Multipliers = {}

    def candidates(self, layers: Iterable[int | None], frozen: bool) -> list[LayerReport]:
        """Those of the layers that have weights and are not yet as `frozen` asks."""
        wanted = set(layers) - {None}
        reports = self._workspace.analysis_of(TRAIN).layers if wanted else []
        return freezing.freezable((r for r in reports if r.definition.index in wanted), frozen)

    def set_frozen(self, layers: Iterable[int | None], frozen: bool) -> None:
        if reports := self.candidates(layers, frozen):
            with self._workspace.attempt("Freeze" if frozen else "Unfreeze"):
                freezing.set_frozen(self._workspace.net, reports, frozen, self._multipliers)

    def set_selection_frozen(self, frozen: bool) -> None:
        self.set_frozen(self._workspace.selection.layers, frozen)
