"""Finds where a net gives its answer, and what that answer is compared with."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass

import numpy as np

from netbrew.analysis.report import LayerReport, NetAnalysis, Source
from netbrew.data.source import Array

_CLASSIFYING = (
    "SoftmaxWithLoss", "MultinomialLogisticLoss", "InfogainLoss", "HingeLoss", "Accuracy",
)  # fmt: skip
_FITTING = ("EuclideanLoss", "SigmoidCrossEntropyLoss")


class Goal(enum.Enum):
    CLASSES = enum.auto()
    VALUES = enum.auto()
    PICTURES = enum.auto()  # values that form an image, as an autoencoder's do


@dataclass(frozen=True)
class Head:
    """A loss or Accuracy layer: its first bottom is the answer, and its second the truth."""

    report: LayerReport
    goal: Goal
    analysis: NetAnalysis

    @property
    def is_binary(self) -> bool:
        """Whether one score stands for two classes."""
        return self.goal is Goal.CLASSES and self.report.param.type == "SigmoidCrossEntropyLoss"

    def answers(self, scores: Array) -> Array:
        """Probabilities for classes and values otherwise, from a row of scores for each sample."""
        if self.report.param.type == "SigmoidCrossEntropyLoss":
            chances = 0.5 + 0.5 * np.tanh(scores / 2)
            return np.hstack([1 - chances, chances]) if self.is_binary else chances
        producer = self.analysis.producer(self.report)
        is_normalised = producer is not None and producer.param.type == "Softmax"
        return softmax(scores) if self.goal is Goal.CLASSES and not is_normalised else scores


def softmax(scores: Array) -> Array:
    with np.errstate(invalid="ignore"):
        powers = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def comparisons(analysis: NetAnalysis) -> list[LayerReport]:
    """The layers that compare an answer with the truth, whether or not shapes are known."""
    kinds = (*_CLASSIFYING, *_FITTING)
    return [each for each in analysis.layers if each.param.type in kinds and each.sources[1:]]


def origin(analysis: NetAnalysis, source: Source | None) -> Source | None:
    """Follows a blob back to a layer that has parameters or no bottoms."""
    while source is not None:
        report = analysis.layers[source.position]
        if not report.sources or report.param.type in ("InnerProduct", "Convolution"):
            break
        source = report.sources[0]
    return source


def main_head(analysis: NetAnalysis) -> Head | None:
    """The comparison that weighs most in the loss, and of equals the last."""
    heads = [head for each in comparisons(analysis) if (head := _head(analysis, each))]
    return max(reversed(heads), key=lambda head: sum(head.report.loss_weights), default=None)


def _head(analysis: NetAnalysis, report: LayerReport) -> Head | None:
    answer, truth = report.bottom_shapes[:2]
    if not answer or not truth:
        return None
    has_one_label = math.prod(truth) == answer[0]
    if report.param.type in _CLASSIFYING:
        return Head(report, Goal.CLASSES, analysis) if has_one_label else None
    if has_one_label and report.param.type == "SigmoidCrossEntropyLoss":
        return Head(report, Goal.CLASSES, analysis)
    source = origin(analysis, report.sources[1])
    stored = analysis.layers[source.position].top_shapes[source.top] if source else None
    is_image = stored is not None and len(stored) == 4 and min(stored[2:]) > 1
    is_whole = stored is not None and math.prod(stored) == math.prod(truth)
    return Head(report, Goal.PICTURES if is_image and is_whole else Goal.VALUES, analysis)
