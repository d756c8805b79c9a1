"""The Data panel: the samples that the net reads, and how many each class has."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QMenu, QPushButton, QStackedWidget, QVBoxLayout, QWidget

from netbrew.data.dataset import DataSet, ImportRecord, describe_shape
from netbrew.data.images import is_picture
from netbrew.data.overlay import Overlay
from netbrew.data.source import Array, Indexes, Source, spread_indexes
from netbrew.errors import NetbrewError
from netbrew.layers.data.base import DataLayer
from netbrew.layers.data.images import ImageLayer
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.starters.copies import reading_originals
from netbrew.tasks.registry import drawing_task
from netbrew_app.data.bar_list import BarList
from netbrew_app.data.sample_view import Samples, SampleView, Tile
from netbrew_app.data.tiles import drawn_samples, stored_samples
from netbrew_app.shell.workspace import Workspace
from netbrew_app.widgets.background import Latest, Task
from netbrew_app.widgets.buttons import Segmented
from netbrew_app.widgets.labels import ElidedLabel, EmptyHint, plain_tooltip
from netbrew_app.widgets.pictures import to_image

# The phase of each part, and whether its samples are shown with their random changes.
_PARTS = {"Training": (TRAIN, False), "Augmented": (TRAIN, True), "Test": (TEST, False)}
_MOST_CLASSES = 5000
_MOST_LOOKED_AT = 3000  # pictures, to count the classes in their masks or boxes
_NO_DATA = (
    "The net reads no data set in this phase. Drop a folder of images or a CSV file on the "
    "window, or choose one with Change Data."
)

_CAN_AUGMENT = (
    "Training sees each picture just as it is stored. A small set goes further if its pictures "
    "are shifted, turned, zoomed and recoloured: choose Augment Live."
)
_CANNOT_AUGMENT = "Only pictures that a Data or ImageData layer reads can be augmented."


@dataclass(frozen=True)
class _Census:
    """Each entry says that a sample has a class. One with a mask or boxes may have several."""

    labels: Array
    samples: Indexes
    seen: int  # all of the samples, or a survey's
    names: list[str]


class DataBrowser(QWidget):
    chosen = Signal(object, int)  # a data layer, and the index of one of its samples

    def __init__(
        self,
        workspace: Workspace,
        menu: QMenu,
        locate: Callable[[], object],
        augment: Callable[[], object],
    ) -> None:
        super().__init__()
        self._workspace = workspace
        self._layer: DataLayer | None = None
        self._source: Source | None = None
        self._varying: ImageLayer | None = None  # what changes the samples on show
        self._census: _Census | None = None
        self._job = Latest(self)
        self.part = Segmented(_PARTS)
        self.summary = ElidedLabel(role="muted")
        self.classes = BarList("Classes", padding=3)
        self.classes.setFixedWidth(190)
        self.samples = SampleView()
        self.hint = EmptyHint("", "Locate…", locate)
        self.augment_button = QPushButton("Augment Live…")
        self.augment_button.clicked.connect(lambda: augment())
        change = QPushButton("Change Data")
        change.setMenu(menu)

        header = QHBoxLayout()
        header.setContentsMargins(8, 5, 8, 5)
        header.setSpacing(10)
        header.addWidget(self.part)
        header.addWidget(self.summary, 1)
        header.addWidget(self.augment_button)
        header.addWidget(change)
        body = QWidget()
        row = QHBoxLayout(body)
        row.setContentsMargins(8, 0, 0, 0)
        row.addWidget(self.classes)
        row.addWidget(self.samples, 1)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.hint)
        self._pages.addWidget(body)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(header)
        layout.addWidget(self._pages, 1)

        self._timer = QTimer(self, singleShot=True, interval=150)
        self._timer.timeout.connect(self.refresh)
        workspace.analysed.connect(self._timer.start)
        self.part.chosen.connect(self.refresh)
        self.classes.currentRowChanged.connect(self._filter)
        self.samples.chosen.connect(lambda index: self.chosen.emit(self._layer, index))
        self._job.failed.connect(self._say)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        phase, is_augmented = self.part.value
        reports = self._workspace.analysis_of(phase).layers
        layer = next((each.layer for each in reports if isinstance(each.layer, DataLayer)), None)
        originals = layer and reading_originals(layer)
        self._layer = layer = layer if is_augmented else originals
        self.augment_button.hide()
        try:
            if layer is None or not layer.settings.source:
                self._say(_NO_DATA)
                return
            varying = None
            has_pictures = is_picture(layer.source.shapes[0], any_channels=True)
            if is_augmented and has_pictures and isinstance(layer, ImageLayer):
                varying = layer if layer.is_random else None
                is_live = layer.has_boxes or layer.transformer.param.HasField("augment")
                self.augment_button.setVisible(not is_live)
            if is_augmented and varying is None and layer is originals:
                self._say(_CAN_AUGMENT if self.augment_button.isVisible() else _CANNOT_AUGMENT)
            elif layer.source is not self._source or _settings(varying) != _settings(self._varying):
                self._varying = varying
                self._show(layer.source, layer.class_names)
        except NetbrewError as error:
            self._say(error)
            self.hint.button.setVisible(layer is not None and layer.source_path is None)

    def _say(self, message: str | NetbrewError) -> None:
        self._job.cancel()
        self._source = None
        self.summary.setText("")
        self.hint.set_text(str(message))
        self.hint.button.hide()
        self._pages.setCurrentWidget(self.hint)

    def _show(self, source: Source, names: list[str] | None) -> None:
        self.samples.show_samples(self._samples(source, names, np.arange(source.count)))
        self._source, self._census = source, None
        place = f"{source.path.parent.name}/{source.path.name}"
        self.summary.setText(
            f"{source.count:,} samples of {describe_shape(source.shapes[0])} in {place}"
        )
        self.summary.setToolTip(plain_tooltip(str(source.path)))
        self.classes.clear()
        self._pages.setCurrentIndex(1)
        self._job.request(lambda task: _count_classes(source, names, task), self._show_classes)

    def _samples(self, source: Source, names: list[str] | None, indexes: Indexes) -> Samples:
        stored, varying = stored_samples(source, names, indexes), self._varying
        if varying is None:
            return stored
        seed = max(self._workspace.solver.solver_definition().param.random_seed, 0)
        varied = partial(varying.varied_sample, seed=seed)
        if task := drawing_task(DataSet(source)):
            return drawn_samples(source, task, names, indexes, varied)

        def tile(index: int) -> Tile:
            return replace(stored.tile(index), content=to_image(varied(index)[0]))

        return replace(stored, tile=tile)

    def _show_classes(self, census: _Census | None) -> None:
        self.classes.setVisible(census is not None)
        if census is None or self._source is None:
            return
        counts = np.bincount(census.labels, minlength=len(census.names))
        is_exact = census.seen == self._source.count
        figures = [f"{n:,}" if is_exact else f"≈ {n / census.seen:.1%}" for n in counts]
        bars = zip(census.names, figures, counts / counts.max(initial=1), strict=True)
        self.classes.set_bars([("All classes", f"{self._source.count:,}", 0), *bars])
        self.classes.setCurrentRow(0)
        self._census = census if is_exact else None

    def _filter(self, row: int) -> None:
        if self._census is not None and self._source is not None and row >= 0:
            having = self._census.samples[self._census.labels == row - 1]
            indexes = having if row else np.arange(self._source.count)
            self.samples.show_samples(self._samples(self._source, self._census.names, indexes))


def _settings(layer: ImageLayer | None) -> object:
    return layer and layer.layer_param


def _count_classes(source: Source, names: list[str] | None, task: Task) -> _Census | None:
    if drawing := drawing_task(DataSet(source)):
        looked_at = spread_indexes(source.count, _MOST_LOOKED_AT)
        found: list[tuple[int, int]] = []
        for index in looked_at.tolist():
            task.report()
            with suppress(NetbrewError):  # its tile says why
                truth = drawing.stored_overlay(source.sample(index), names or ()) or Overlay()
                found += ((label, index) for label in truth.labels())
        classes, samples = np.array(found, np.int64).reshape(-1, 2).T
        return _census(classes, samples, len(looked_at), names)
    survey, record = source.survey, ImportRecord.beside(source.path)
    if survey.labels is None or survey.classes is None or (record and record.targets):
        return None
    labels, size = survey.labels, max(math.prod(source.shapes[0]), 1)
    if not survey.complete and source.is_countable:
        parts = []
        for indexes in np.array_split(
            np.arange(source.count), source.count * size // (1 << 20) + 1
        ):
            task.report()
            parts.append(np.asarray(source.labels(indexes)))
        labels = np.concatenate(parts)
    return _census(labels, np.arange(len(labels)), len(labels), names)


def _census(labels: Array, samples: Indexes, seen: int, names: list[str] | None) -> _Census | None:
    if not labels.size or not np.all((labels >= 0) & (labels < _MOST_CLASSES)):
        return None
    known = names or []
    names = [*known, *map(str, range(len(known), int(labels.max()) + 1))]
    return _Census(labels.astype(np.int64), samples, seen, names)
