"""DetectionEvaluate, and the average precision that its rows add up to."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netbrew.blob import Floats, Shape
from netbrew.data import boxes, text_files
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes
from netbrew.layers.forks.detection_output import DETECTION_COLUMNS
from netbrew.layers.rules import describe_bottom, positive
from netbrew.util import files

AP_VERSIONS = ("11point", "MaxIntegral", "Integral")
LABEL_COLUMNS = 1 + boxes.OBJECT_COLUMNS
_SIZES_FIELD = "detection_evaluate_param.name_size_file"


class DetectionEvaluate(Layer):
    """Marks each detection right or wrong, which a test reports as mean average precision.

    The top has a row (-1, class, true boxes, -1, -1) for each class but the background, and then
    (image, class, score, true positive, false positive) for each detection.
    """

    type = "DetectionEvaluate"
    fork = "SSD"
    category = Category.LOSS
    bottom_ports = Ports(("detections", "label"))
    top_ports = Ports(("matches",))
    param_fields = ("detection_evaluate_param",)
    common_fields = tuple(
        f"detection_evaluate_param.{name}"
        for name in ("num_classes", "overlap_threshold", "evaluate_difficult_gt")
    )
    starter = "detection_evaluate_param { num_classes: 2 }"
    name_stem = "detection_eval"
    takes_boxes = True
    varying_axis = 2
    reshapes_each_pass = True

    def _classes(self) -> Floats:
        param = self.layer_param.detection_evaluate_param
        classes = np.arange(param.num_classes, dtype=np.float32)
        return np.asarray(classes[classes != param.background_label_id])

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        param, field = self.layer_param.detection_evaluate_param, "detection_evaluate_param"
        positive(param.num_classes, f"{field}.num_classes", "the classes, with the background")
        if not param.overlap_threshold > 0:
            message = "overlap_threshold must be above 0. The usual one is 0.5."
            raise NetbrewError(message, field=f"{field}.overlap_threshold")
        require_rows(self, bottoms, 0, DETECTION_COLUMNS, "the top of a DetectionOutput")
        require_rows(self, bottoms, 1, LABEL_COLUMNS, "the second top of an AnnotatedData")
        counts = param.num_classes - (param.background_label_id < param.num_classes)
        return [(1, 1, counts + math.prod(bottoms[0][:-1]), 5)]

    def windows(self, bottoms: Shapes) -> None:
        return None

    def differentiable(self, bottom_index: int) -> bool:
        return False

    def caption(self) -> str:
        return f"mAP at {self.layer_param.detection_evaluate_param.overlap_threshold:.3g}"

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        name = self.layer_param.detection_evaluate_param.name_size_file
        if name and files.locate(name, self.context.folder) is None:
            message = f'The file of sizes "{name}" was not found. Correct the path, or remove it.'
            yield Problem("warning", message, field=_SIZES_FIELD)

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self._sizes = None
        if name := self.layer_param.detection_evaluate_param.name_size_file:
            path = files.require(name, self.context.folder, "file of sizes", field=_SIZES_FIELD)
            self._sizes = _read_sizes(path)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        param, classes = self.layer_param.detection_evaluate_param, self._classes()
        detections = bottom[0].data.reshape(-1, DETECTION_COLUMNS)
        labels = true_boxes(bottom[1].data, param.num_classes, param.background_label_id)
        batch = 1 + int(
            max(np.nan_to_num(rows[:, 0]).max(initial=0) for rows in (detections, labels))
        )
        found = detections[(detections[:, :2] >= 0).all(1)]
        found = found[np.lexsort((-found[:, 2], found[:, 1], found[:, 0]))]
        counted = np.logical_or(param.evaluate_difficult_gt, labels[:, 1 + boxes.DIFFICULT] == 0)
        totals = np.full((len(classes), 5), -1, np.float32)
        totals[:, 1], totals[:, 2] = classes, (labels[counted, 1, None] == classes).sum(0)
        marks = np.zeros((len(found), 2), np.float32)
        for image in np.unique(found[:, 0]):
            mine, theirs = found[:, 0] == image, labels[:, 0] == image
            marks[mine] = self._marks(int(image), found[mine], labels[theirs], counted[theirs])
        if self._sizes is not None:
            self.position += batch  # here it counts images
        rows = np.concatenate([totals, np.column_stack([found[:, :3], marks])])
        top[0].reshape(1, 1, *rows.shape)
        top[0].data = rows

    def _marks(
        self, image: int, found: Floats, labels: Floats, counted: NDArray[np.bool_]
    ) -> Floats:
        guesses, truths = found[:, 3:], labels[:, 1:][:, boxes.CORNERS]
        if self._sizes is not None:
            size = np.tile(self._sizes[(int(self.position[0]) + image) % len(self._sizes)], 2)
            guesses, truths = guesses.clip(0, 1) * size, truths.clip(0, 1) * size
        overlaps = boxes.overlaps(guesses, truths, extra=int(self._sizes is not None))
        overlaps[found[:, 1, None] != labels[:, 1]] = 0
        threshold = self.layer_param.detection_evaluate_param.overlap_threshold
        return mark_detections(overlaps, threshold, counted).marks


class Marked(NamedTuple):
    marks: Floats  # (detections, 2): true positive and false positive; neither on a difficult box
    taken: NDArray[np.bool_]  # for each true box, whether a detection found it


def mark_detections(overlaps: Floats, threshold: float, counted: NDArray[np.bool_]) -> Marked:
    """For one image. `overlaps` is (detections, true boxes), 0 between different classes, with the
    detections of each class from the best score down."""
    marks, taken = np.zeros((len(overlaps), 2), np.float32), np.zeros(len(counted), np.bool_)
    marks[:, 1] = 1
    if overlaps.size:
        near = np.flatnonzero(overlaps.max(1) >= threshold)
        truths = overlaps[near].argmax(1)
        reached, first = np.unique(truths, return_index=True)
        marks[near[first]], taken[reached] = (1, 0), True
        marks[near[~counted[truths]]] = 0
    return Marked(marks, taken)


def precision_and_recall(scores: Floats, hits: Floats, true_count: int) -> tuple[Floats, Floats]:
    """After each detection of one class, going down the scores."""
    found = np.cumsum(hits[np.argsort(-scores, kind="stable")], dtype=np.float32)
    precision = np.divide(found, np.arange(1, len(found) + 1), dtype=np.float32)
    return precision, np.divide(found, max(true_count, 1), dtype=np.float32)


def average_precision(precision: Floats, recall: Floats, version: str) -> float:
    if version == "11point":  # in SSD's arithmetic, where a recall of 7 in 10 falls short of 0.7
        reached = recall.astype(np.float64) >= np.arange(11)[:, None] / 10
        return float((reached * precision).max(1, initial=0).mean())
    if version == "MaxIntegral":
        precision = np.maximum.accumulate(precision[::-1])[::-1]
    return float((precision * np.diff(recall, prepend=0)).sum())


def average_precisions(rows: Floats, version: str) -> dict[int, float]:
    """By class, from the rows of any number of DetectionEvaluate's tops."""
    totals, marked = rows[rows[:, 0] == -1], rows[(rows[:, 0] != -1) & rows[:, 3:].any(1)]
    results = {}
    for label in np.unique(totals[:, 1]):
        own, count = marked[marked[:, 1] == label], int(totals[totals[:, 1] == label, 2].sum())
        curve = precision_and_recall(own[:, 2], own[:, 3], count)
        results[int(label)] = average_precision(*curve, version)
    return results


def require_rows(layer: Layer, bottoms: Shapes, index: int, columns: int, source: str) -> None:
    if bottoms[index][-1:] != (columns,):
        raise NetbrewError(
            f"{describe_bottom(layer.layer_param, bottoms, index)} must have rows of {columns} "
            f"values, as 1×1×rows×{columns}. Connect {source}.",
            field=f"bottom[{index}]",
        )


def true_boxes(labels: Floats, classes: int | None, background: int, bottom: int = 1) -> Floats:
    """The label rows that hold a box. Refuses a class that the net cannot find."""
    rows = labels.reshape(-1, LABEL_COLUMNS)
    rows = rows[rows[:, 0] >= 0]
    if not rows[:, 1:].any():  # an Input that nothing has filled
        return rows[:0]
    found = rows[:, 1]
    wrong = found[(found == background) | ~((found >= 0) & (found < (classes or np.inf)))]
    if len(wrong) and wrong[0] == background:
        cause = "which is the background's. Number the objects' classes from 1"
    elif len(wrong):
        cause = f"but num_classes is {classes}. It counts the background too: raise it"
    else:
        return rows
    raise NetbrewError(f"A box has the class {wrong[0]:g}, {cause}.", field=f"bottom[{bottom}]")


def _read_sizes(path: Path) -> Floats:
    """The width and height of each picture."""
    sizes = []
    for number, line in enumerate(text_files.lines(path), 1):
        words = line.split()
        if len(words) >= 3 and all(word.isdecimal() and len(word) < 10 for word in words[-2:]):
            sizes.append((int(words[-1]), int(words[-2])))
        elif words:
            message = "Each line needs a picture's name, its height and its width. Correct it."
            raise NetbrewError(message, file=path, line=number)
    if not sizes:
        raise NetbrewError("The file of sizes is empty. List the test pictures in it.", file=path)
    return np.array(sizes, np.float32)
