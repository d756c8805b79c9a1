"""Follows what a loss takes as its target back to the data layer that reads it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from netbrew.analysis.report import LayerReport, NetAnalysis, ReportTop
from netbrew.data.source import Array
from netbrew.layers.data.base import DataLayer
from netbrew.layers.data.images import ImageLayer

_KEEP_VALUES = ("Split", "Reshape", "Flatten", "Permute", "Crop", "Tile")


@dataclass(frozen=True)
class Target:
    loss: LayerReport
    bottom: int
    reader: LayerReport
    data: DataLayer
    top: int
    is_intact: bool  # whether the loss gets the values just as the data layer gave them

    @property
    def field(self) -> str:
        return f"bottom[{self.bottom}]"

    @property
    def is_map(self) -> bool:
        shape = self.reader.top_shapes[self.top] or ()
        return len(shape) >= 3 and min(shape[-2:]) > 1

    @property
    def is_transformed(self) -> bool:
        """Whether it is read as the layer's picture, which transform_param applies to."""
        return self.top == 0 and isinstance(self.data, ImageLayer)

    def stored(self) -> tuple[Array, bool]:
        """Some of its values, and whether they are those of every sample. Empty if not known."""
        survey, glance = self.data.survey(), self.data.glance()
        if survey is None or glance is None or not survey.finite:
            return np.zeros(0), False
        if self.top == 1 and survey.labels is not None:
            return survey.labels, survey.complete
        return glance.distinct(self.top), False

    def arriving(self, stored: Array) -> Array:
        if not self.is_transformed:
            return stored
        param = self.reader.param.transform_param
        mean = np.float32(param.mean_value[0] if param.mean_value else 0)
        return np.asarray((stored.astype(np.float32) - mean) * np.float32(param.scale))


def targets_of(analysis: NetAnalysis) -> Iterator[Target]:
    for loss in analysis.layers:
        bottom = 2 if loss.is_a("ContrastiveLoss") else 1
        compares = loss.traits.is_loss or loss.traits.takes_class_labels
        source = loss.sources[bottom] if compares and loss.sources[bottom:] else None
        is_intact = True
        while source is not None:
            report = analysis.layers[source.position]
            if isinstance(report.layer, DataLayer):
                yield Target(loss, bottom, report, report.layer, source.top, is_intact)
            if not report.sources or report.learnables or report.traits.is_linear:
                break
            is_intact &= report.is_a(*_KEEP_VALUES)
            source = report.sources[0]


def feeds_weights(top: ReportTop, analysis: NetAnalysis) -> bool:
    """Whether it is an input of the net, and not only something that answers are compared with."""
    reached = {top}
    for report in analysis.layers[top.position :]:
        if not reached.isdisjoint(report.sources):
            if report.traits.is_linear or report.learnables or report.layer is None:
                return True
            reached.update(ReportTop(report.position, n) for n in range(len(report.param.top)))
    return False
