"""Finds where a net gives its answer, and what that answer is compared with."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from netbrew.analysis.report import LayerReport, NetAnalysis, ReportTop
from netbrew.blob import Shape
from netbrew.data.source import Array
from netbrew.layers.activations import softmax
from netbrew.layers.labels import ignored_by


@dataclass(frozen=True)
class Head:
    """A loss or Accuracy layer: its first bottom is the answer, and its second the truth."""

    report: LayerReport
    analysis: NetAnalysis

    @property
    def takes_class_labels(self) -> bool:
        return self.report.traits.takes_class_labels

    @property
    def has_one_label(self) -> bool:
        """Whether the truth is one number for each sample."""
        answer, truth = self.report.bottom_shapes[:2]
        return answer is not None and truth is not None and math.prod(truth) == answer[0]

    @property
    def is_binary(self) -> bool:
        """Whether one score stands for two classes."""
        return self.has_one_label and self.report.traits.applies == "Sigmoid"

    @property
    def ignored_label(self) -> int | None:
        return ignored_by(self.report.layer) if self.report.layer else None

    @property
    def truth_picture(self) -> Shape | None:
        """C×H×W, if the truth began as a picture, even one that was flattened since."""
        source = origin(self.analysis, self.report.sources[1])
        stored = self.analysis.layers[source.position].top_shapes[source.top] if source else None
        if stored is None or len(stored) != 4 or min(stored[2:]) <= 1:
            return None
        is_whole = math.prod(stored) == math.prod(self.report.bottom_shapes[1] or ())
        return stored[1:] if is_whole else None

    def answers(self, scores: Array) -> Array:
        """Probabilities for classes and values otherwise, from a row of scores for each sample."""
        if self.report.traits.applies == "Sigmoid":
            chances = 0.5 + 0.5 * np.tanh(scores / 2)
            return np.hstack([1 - chances, chances]) if self.is_binary else chances
        producer = self.analysis.producer(self.report)
        is_normalised = producer is not None and producer.is_a("Softmax")
        return softmax(scores) if self.takes_class_labels and not is_normalised else scores


def comparisons(analysis: NetAnalysis) -> list[LayerReport]:
    """The layers that compare an answer with the truth, whether or not shapes are known."""
    return [
        each
        for each in analysis.layers
        if (each.traits.takes_class_labels or each.traits.takes_targets) and each.sources[1:]
    ]


def origin(analysis: NetAnalysis, source: ReportTop | None) -> ReportTop | None:
    """Follows a blob back to a layer that has parameters or no bottoms."""
    while source is not None:
        report = analysis.layers[source.position]
        if not report.sources or report.traits.is_linear:
            break
        source = report.sources[0]
    return source


def heads(analysis: NetAnalysis) -> list[Head]:
    """Those with known shapes: the heaviest in the loss first, and of equals the last."""
    boxed = (each for each in analysis.layers if each.traits.takes_boxes and each.sources[1:])
    known = [each for each in (*comparisons(analysis), *boxed) if all(each.bottom_shapes[:2])]
    known.sort(key=lambda report: sum(report.loss_weights))
    return [Head(report, analysis) for report in reversed(known)]
