"""Detection: a box and a class for each object."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netbrew.analysis.heads import Head
from netbrew.analysis.report import NetAnalysis
from netbrew.blob import Floats
from netbrew.data import boxes
from netbrew.data.dataset import DataSet
from netbrew.data.importing.box_readers import BoxReader
from netbrew.data.importing.reader import ImportOptions, Progress, Reader
from netbrew.data.overlay import Box, Overlay, boxes_of
from netbrew.data.source import Array, Indexes
from netbrew.errors import Problem
from netbrew.layers.data.base import DataLayer
from netbrew.layers.forks.detection_evaluate import (
    LABEL_COLUMNS,
    average_precision,
    mark_detections,
    precision_and_recall,
)
from netbrew.layers.forks.detection_output import DETECTION_COLUMNS
from netbrew.layers.registry import is_a
from netbrew.starters import detector
from netbrew.starters.base import Feed, Schedule, Starter, Wishes
from netbrew.starters.sizing import proportionate_options
from netbrew.tasks.base import Batch, Evaluation, Output, Prediction, names_for
from netbrew.tasks.drawing import DrawingTask, shown_sample
from netbrew.util.tables import Rows

LEAST_SCORE = 0.5  # of the boxes that are shown and counted, unless the user asks for others
_LEAST_OVERLAP = 0.5


class Matches(NamedTuple):
    """One picture's detections beside its true boxes."""

    found: Floats  # rows of class, score and corners, from the best score down
    marks: Floats  # for each, whether it is a hit and whether a false alarm
    objects: Floats  # with the columns of `boxes`
    found_at: Floats  # for each object, the score of its hit, or -1

    def misses(self, least: float) -> Array:
        return np.asarray((self.found_at < least) & (self.objects[:, boxes.DIFFICULT] == 0))

    def false_alarms(self, least: float) -> Array:
        return np.asarray((self.found[:, 1] >= least) & (self.marks[:, 1] > 0))


@dataclass(frozen=True, eq=False)
class Detections(Evaluation):
    """`losses` count each picture's misses and false alarms at the usual score."""

    class_names: list[str]
    matches: list[Matches]

    @cached_property
    def curves(self) -> dict[int, tuple[Floats, Floats]]:
        """Precision and recall going down the scores, for each class that has true boxes."""
        found, marks, objects, _ = map(np.concatenate, zip(*self.matches, strict=True))
        counted = objects[objects[:, boxes.DIFFICULT] == 0, boxes.CLASS]
        curves = {}
        for label, count in zip(*np.unique(counted, return_counts=True), strict=True):
            own = (found[:, 0] == label) & marks.any(axis=1)
            curves[int(label)] = precision_and_recall(found[own, 1], marks[own, 0], int(count))
        return curves

    @cached_property
    def precisions(self) -> dict[int, float]:
        """Each class's average precision."""
        return {n: average_precision(*c, detector.AP_VERSION) for n, c in self.curves.items()}

    def metrics(self) -> dict[str, float]:
        return {"map": float(np.mean(list(self.precisions.values()) or [0]))}

    def errors(self, least: float = LEAST_SCORE) -> Indexes:
        """A row of misses and false alarms for each picture."""
        counts = [(m.misses(least).sum(), m.false_alarms(least).sum()) for m in self.matches]
        return np.array(counts, np.int64)

    def problems(self) -> list[Problem]:
        if not self.curves:
            return [Problem("warning", "No picture has a true box, so mAP says nothing.")]
        if any(each.marks[:, 0].any() for each in self.matches):
            return []
        message = (
            "The net finds none of the objects. Either it has learned nothing, or its inputs "
            "are not prepared as they were in training."
        )
        return [Problem("warning", message)]

    def sample_columns(self) -> Mapping[str, Iterable[object]]:
        misses, false_alarms = self.errors().T
        objects = [len(each.objects) for each in self.matches]
        return {"objects": objects, "misses": misses, "false_alarms": false_alarms}

    def tables(self) -> dict[str, Callable[[], Rows]]:
        return {**super().tables(), "classes": self._class_rows}

    def _class_rows(self) -> Rows:
        yield "class", "average_precision"
        yield from ((self.class_names[n], each) for n, each in self.precisions.items())

    def mistakes(self) -> Indexes:
        return self.by_loss(self.losses > 0)

    def overlays(self, index: int, least: float = LEAST_SCORE) -> tuple[Array, dict[str, Overlay]]:
        own = self.matches[index]
        answer = [
            box._replace(note="false" if is_false else "")
            for box, is_false in zip(_scored(own.found), own.false_alarms(least), strict=True)
            if (box.score or 0) >= least
        ]
        truth = [
            box._replace(note="missed" if is_missed else "")
            for box, is_missed in zip(boxes_of(own.objects), own.misses(least), strict=True)
        ]
        both = {"Answer": answer, "Truth": truth}
        overlays = {title: Overlay(self.class_names, boxes=each) for title, each in both.items()}
        return shown_sample(self.data, index)[0], overlays


@dataclass(frozen=True, eq=False)
class Detected(Prediction):
    def boxes(self, least: float = LEAST_SCORE) -> list[Box]:
        """In fractions of the picture as it was given, from the best score down."""
        found = _detections_of(self.output, 0)
        found = found[found[:, 1] >= least]
        found[:, 2:] = self.placement.inverse().corners(found[:, 2:]).clip(0, 1)
        return _scored(found)

    def overlay(self, least: float = LEAST_SCORE) -> Overlay:
        return Overlay(self.names, boxes=self.boxes(least))

    def summary(self, top: int = 5) -> str:
        found = [f"{each['class']} ({each['score']:.2f})" for each in self._listed()]
        more = f" and {len(found) - top} more" if len(found) > top else ""
        return ", ".join(found[:top]) + more or f"nothing with a score of {LEAST_SCORE:g} or more"

    def as_json(self, top: int = 5) -> dict[str, object]:
        return {"boxes": self._listed(), **super().as_json(top)}

    def cells(self) -> dict[str, object]:
        return {"boxes": len(self.boxes()), "prediction": self.summary()}

    def files(self) -> dict[str, bytes]:
        return self._with_others({".json": json.dumps(self._listed(), indent=1).encode()})

    def _listed(self) -> list[dict[str, object]]:
        height, width = (self.received if self.picture is None else self.picture).shape[1:]
        overlay = self.overlay()
        return [
            {
                "class": overlay.name(box.label),
                "score": round(box.score or 0, 4),
                "box": np.multiply(box.corners, [width, height] * 2).round(1).tolist(),
            }
            for box in overlay.boxes
        ]


class DetectionTask(DrawingTask):
    name = "detection"
    loss_type = "MultiBoxLoss"
    reader = BoxReader
    takes_own_size = False  # its priors are made for one scale
    needs_deploy_net = True

    def matches_head(self, head: Head) -> bool:
        return head.report.traits.takes_boxes

    def matches_output(self, output: Output) -> bool:
        return is_a(output.last_step, "DetectionOutput")

    def matches_data(self, dataset: DataSet) -> bool:
        return dataset.has_boxes

    def evaluate(self, data: DataLayer, head: Head | None, batches: Iterable[Batch]) -> Detections:
        matches = []
        for indexes, _, detections, labels in batches:
            for place in range(len(indexes)):
                objects = _objects_of(labels, place)
                matches.append(_matched(_detections_of(detections, place), objects))
        highest = max(int(rows[:, 0].max(initial=0)) for m in matches for rows in m[::2])
        names = names_for(data.class_names, max(highest + 1, len(data.class_names or ())))
        errors = [m.misses(LEAST_SCORE).sum() + m.false_alarms(LEAST_SCORE).sum() for m in matches]
        return Detections(data, np.array(errors, np.float64), names, matches)

    def describe(self, output: Output, received: Floats, outputs: dict[str, Floats]) -> Prediction:
        return Detected(received, outputs, outputs[output.name], output.class_names or [])

    def stored_overlay(self, parts: Sequence[Array], names: Sequence[str]) -> Overlay:
        return Overlay(names, boxes=boxes_of(parts[1]))

    def truth_overlay(self, truths: Array, sample: int, output: Output) -> Overlay:
        return Overlay(output.class_names or (), boxes=boxes_of(_objects_of(truths, sample)))

    def renumbered(self, truth: Array, numbers: Array) -> Array:
        objects = truth.copy()
        objects[:, boxes.CLASS] = numbers[truth[:, boxes.CLASS].astype(np.intp)]
        return objects

    def as_top(self, truth: Array) -> Array:
        return np.pad(truth, ((0, 0), (1, 0)))[None, None]

    def import_options(self, reader: Reader, given: ImportOptions, wishes: Wishes) -> ImportOptions:
        return proportionate_options(reader, given, detector.MOST_PIXELS)

    def feed(self, dataset: DataSet, wishes: Wishes) -> Feed:
        return detector.box_feed(dataset, wishes)

    def schedule(self, net: NetAnalysis, dataset: DataSet, feed: Feed) -> Schedule:
        return detector.box_schedule(net, dataset, feed)

    def starter(self, dataset: DataSet, wishes: Wishes, progress: Progress) -> Starter:
        return detector.ssd_starter(dataset, wishes, self.feed(dataset, wishes))


def _detections_of(top: Array, place: int) -> Floats:
    rows = top.reshape(-1, DETECTION_COLUMNS)
    rows = rows[(rows[:, 0] == place) & (rows[:, 1] >= 0), 1:]
    return np.asarray(rows[np.argsort(-rows[:, 1], kind="stable")])


def _objects_of(top: Array, place: int) -> Floats:
    rows = top.reshape(-1, LABEL_COLUMNS)
    return np.asarray(rows[rows[:, 0] == place, 1:])


def _scored(found: Floats) -> list[Box]:
    return [Box(corners, int(label), score) for label, score, *corners in found.tolist()]


def _matched(found: Floats, objects: Floats) -> Matches:
    overlaps = boxes.overlaps(found[:, 2:].clip(0, 1), objects[:, boxes.CORNERS])
    overlaps[found[:, 0, None] != objects[:, boxes.CLASS]] = 0
    marks = mark_detections(overlaps, _LEAST_OVERLAP, objects[:, boxes.DIFFICULT] == 0).marks
    found_at, hits = np.full(len(objects), -1, np.float32), marks[:, 0] > 0
    if hits.any():
        found_at[overlaps[hits].argmax(axis=1)] = found[hits, 1]
    return Matches(found, marks, objects, found_at)
