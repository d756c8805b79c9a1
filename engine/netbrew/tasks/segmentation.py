"""Segmentation: a class for each pixel."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netbrew.analysis.heads import Head, origin
from netbrew.analysis.report import NetAnalysis
from netbrew.blob import Floats, Shape
from netbrew.data.dataset import DataSet
from netbrew.data.images import png_bytes
from netbrew.data.importing.masks import MaskReader
from netbrew.data.importing.reader import ImportOptions, Progress, Reader
from netbrew.data.overlay import VOID, Overlay
from netbrew.data.placement import Placement
from netbrew.data.source import Array, Indexes
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.data.base import DataLayer
from netbrew.layers.registry import is_a
from netbrew.starters import segmenter
from netbrew.starters.base import Feed, Schedule, Starter, Wishes
from netbrew.starters.sizing import proportionate_options
from netbrew.tasks.base import Batch, Evaluation, Output, Prediction, names_for
from netbrew.tasks.drawing import DrawingTask, shown_sample
from netbrew.util.tables import Rows

_TINY = np.finfo(np.float32).tiny


@dataclass(frozen=True, eq=False)
class Segmentation(Evaluation):
    class_names: list[str]
    confusion: Indexes  # of pixels: rows are the true classes, and columns the guesses
    picture_ious: Array  # each picture's mean over the classes in it or in its answer
    answers: list[tuple[Shape, bytes]]  # each picture's mask, compressed
    ignored: int | None

    @property
    def ious(self) -> Array:
        """For each class; NaN if it is neither in the truth nor in an answer."""
        return _ious(self.confusion)

    def metrics(self) -> dict[str, float]:
        accuracy = self.confusion.trace() / max(self.confusion.sum(), 1)
        return {"mean_iou": _mean(self.ious), "pixel_accuracy": float(accuracy)}

    def problems(self) -> list[Problem]:
        guessed = np.flatnonzero(self.confusion.sum(axis=0))
        if len(guessed) != 1 or np.count_nonzero(self.confusion.sum(axis=1)) < 2:
            return []
        message = (
            f'The net calls every pixel "{self.class_names[guessed[0]]}". Either it has learned '
            "nothing, or its inputs are not prepared as they were in training."
        )
        return [Problem("warning", message)]

    def sample_columns(self) -> Mapping[str, Iterable[object]]:
        return {"mean_iou": self.picture_ious}

    def tables(self) -> dict[str, Callable[[], Rows]]:
        return {**super().tables(), "classes": self._class_rows}

    def _class_rows(self) -> Rows:
        yield "class", "iou", "pixels"
        yield from zip(self.class_names, self.ious, self.confusion.sum(axis=1), strict=True)

    def mistakes(self) -> Indexes:
        return np.argsort(np.nan_to_num(self.picture_ious, nan=1), kind="stable")

    def overlays(self, index: int) -> tuple[Array, dict[str, Overlay]]:
        (picture, truth), (shape, packed) = shown_sample(self.data, index), self.answers[index]
        answer = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(shape)
        found = {"Answer": Overlay(self.class_names, answer)}
        if truth is not None:
            found["Truth"] = Overlay(self.class_names, _class_map(truth[0], self.ignored))
        return picture, found


@dataclass(frozen=True, eq=False)
class Segmented(Prediction):
    """`output` has a map for each class, or one of class numbers if there are no `names`."""

    numbers: Array | None = None  # the class of each of the output's cells

    @cached_property
    def mask(self) -> Array:
        """At the picture's own size."""
        assert self.numbers is not None
        size = (self.received if self.picture is None else self.picture).shape[1:]
        return self.placement.inverse().mask(self.numbers, size)

    def shares(self) -> list[tuple[str, float]]:
        """Of the picture, for each class in it. The largest first."""
        counts, overlay = np.bincount(self.mask.ravel())[:VOID], self.overlay()
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
        return [(overlay.name(label), counts[label] / self.mask.size) for label in order]

    def summary(self, top: int = 5) -> str:
        return ", ".join(f"{name} ({share:.1%})" for name, share in self.shares()[:top])

    def as_json(self, top: int = 5) -> dict[str, object]:
        return {"shares": dict(self.shares()), **super().as_json(top)}

    def cells(self) -> dict[str, object]:
        found = dict.fromkeys(self.names, 0.0) | dict(self.shares())
        return {f"share of {name}": share for name, share in found.items()}

    def overlay(self) -> Overlay:
        return Overlay(self.names, self.mask)

    def files(self) -> dict[str, bytes]:
        """Its values are the class numbers, and its palette shows them."""
        palette = [*map(self.overlay().colour, range(VOID)), (255, 255, 255)]
        return self._with_others({".png": png_bytes(self.mask[None], palette)})


class SegmentationTask(DrawingTask):
    name = "segmentation"
    loss_type = "SoftmaxWithLoss"
    reader = MaskReader

    def matches_head(self, head: Head) -> bool:
        answer, source = head.report.bottom_shapes[0], origin(head.analysis, head.report.sources[1])
        if answer is None or len(answer) != 4 or min(answer[2:]) <= 1:
            return False
        has_masks = source and head.analysis.layers[source.position].is_a("DenseImageData")
        is_binary = head.report.traits.applies == "Sigmoid" and answer[1] == 1
        return head.takes_class_labels or bool(has_masks and source and source.top and is_binary)

    def matches_output(self, output: Output) -> bool:
        if len(output.shape) != 3 or min(output.shape[1:]) <= 1 or output.shape[0] > VOID:
            return False
        if is_a(output.last_step, "Softmax", "ArgMax"):
            return True
        is_whole_map = output.shape[1:] == output.input_shape[1:]
        is_named = len(output.class_names or ()) == output.shape[0] > 1
        return is_named or (is_whole_map and output.shape[0] not in (1, 3))

    def matches_data(self, dataset: DataSet) -> bool:
        return dataset.has_masks

    def evaluate(
        self, data: DataLayer, head: Head | None, batches: Iterable[Batch]
    ) -> Segmentation:
        ignored = head.ignored_label if head else None
        confusion = np.zeros((VOID, VOID), np.int64)
        losses, ious, answers, classes = [], [], [], 0
        for indexes, _, scores, truths in batches:
            for own, stored in zip(scores[: len(indexes)], truths, strict=False):
                chances = _chances(head.answers(own[None])[0] if head else own)
                if (classes := len(chances)) > VOID:
                    raise NetbrewError(f"A segmentation is scored for at most {VOID} classes.")
                truth = _class_map(stored, ignored, chances.shape[1:])
                guess = Placement().mask(_best(chances), truth.shape)
                counted = truth != VOID
                cells = truth[counted].astype(np.int64) * VOID + guess[counted]
                found = np.bincount(cells, minlength=VOID * VOID).reshape(VOID, VOID)
                confusion += found
                ious.append(_mean(_ious(found)))
                losses.append(_cross_entropy(chances, truth))
                answers.append((guess.shape, zlib.compress(guess.tobytes(), 1)))
        used = np.flatnonzero(confusion.any(axis=0) | confusion.any(axis=1))
        count = max(classes, int(used.max(initial=0)) + 1)
        names, confusion = names_for(data.class_names, count), confusion[:count, :count]
        return Segmentation(
            data, np.array(losses), names, confusion, np.array(ious), answers, ignored
        )

    def describe(self, output: Output, received: Floats, outputs: dict[str, Floats]) -> Prediction:
        scores = outputs[output.name]
        numbers = _best(chances := _chances(scores, is_a(output.last_step, "ArgMax")))
        names = names_for(output.class_names, max(len(chances), len(output.class_names or ())))
        return Segmented(received, outputs, scores, names, numbers=numbers)

    def stored_overlay(self, parts: Sequence[Array], names: Sequence[str]) -> Overlay:
        return Overlay(names, _class_map(parts[1]))

    def truth_overlay(self, truths: Array, sample: int, output: Output) -> Overlay:
        mask = _class_map(truths[sample], size=output.shape[1:])
        return Overlay(output.class_names or (), mask)

    def renumbered(self, truth: Array, numbers: Array) -> Array:
        table = np.full(VOID + 1, VOID, np.uint8)
        table[: len(numbers)] = numbers.clip(0, VOID)
        return np.asarray(table[truth])

    def import_options(self, reader: Reader, given: ImportOptions, wishes: Wishes) -> ImportOptions:
        return proportionate_options(reader, given, segmenter.MOST_PIXELS)

    def feed(self, dataset: DataSet, wishes: Wishes) -> Feed:
        return segmenter.mask_feed(dataset, wishes)

    def schedule(self, net: NetAnalysis, dataset: DataSet, feed: Feed) -> Schedule:
        return segmenter.mask_schedule(net, dataset, feed)

    def starter(self, dataset: DataSet, wishes: Wishes, progress: Progress) -> Starter:
        return segmenter.u_net_starter(dataset, wishes, self.feed(dataset, wishes))


def _chances(scores: Array, are_numbers: bool = False) -> Array:
    """A map for each class, also from one map of the second class, or of class numbers."""
    if len(scores) > 1:
        return scores
    if are_numbers or scores.max() > 1:
        return np.asarray(scores == np.arange(min(int(scores.max()) + 1, VOID))[:, None, None])
    return np.concatenate([1 - scores, scores])


def _best(chances: Array) -> Array:
    return np.asarray(chances.argmax(axis=0), np.uint8)


def _class_map(labels: Array, ignored: int | None = None, size: Shape = ()) -> Array:
    """H×W bytes. `size` serves for labels that were flattened."""
    labels = labels.reshape(labels.shape[-2:] if math.prod(labels.shape[:-1]) > 1 else size)
    is_class = (labels >= 0) & (labels < VOID) & (labels != ignored)
    return np.where(is_class, labels, VOID).astype(np.uint8)


def _cross_entropy(chances: Array, truth: Array) -> float:
    truth = Placement().mask(truth, chances.shape[1:])
    own = np.take_along_axis(chances, np.minimum(truth, len(chances) - 1)[None], axis=0)[0]
    own = np.where(truth < len(chances), own, 0)[truth != VOID]
    return float(-np.log(np.maximum(own, _TINY)).mean()) if own.size else 0.0


def _ious(confusion: Array) -> Array:
    common = confusion.diagonal()
    union = confusion.sum(axis=0) + confusion.sum(axis=1) - common
    return np.where(union > 0, common / np.maximum(union, 1), np.nan)


def _mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else math.nan
