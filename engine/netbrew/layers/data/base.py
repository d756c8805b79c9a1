"""DataLayer: what the layers that read samples from files have in common."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from netbrew.blob import Floats, Shape, format_shape
from netbrew.data.dataset import ImportRecord
from netbrew.data.glance import Glance, glance_at
from netbrew.data.image_list import MissingFileError
from netbrew.data.moved import name_here
from netbrew.data.order import Order
from netbrew.data.prefetch import Prefetcher
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.source import Array, Column, Indexes, Source, Survey
from netbrew.data.text_files import class_names_beside
from netbrew.errors import FieldChange, Fix, NetbrewError, Problem
from netbrew.layers.base import (
    Blobs,
    Category,
    Layer,
    LayerContext,
    Ports,
    Shapes,
    ShapeUnknownError,
)
from netbrew.proto.caffe_pb2 import TRAIN, LayerParameter
from netbrew.util.files import locate, require

Batch = list[Floats]  # one array for each top

_RUN_BYTES = 4 << 20
_LONGEST_RUN = 64


class DataLayer(Layer):
    """Its batch is a function of the seed and `position`, which may be set between passes.

    All but `forward` and `batch_indexes` also work without `setup`, as analysis needs.
    """

    category = Category.DATA
    bottom_ports = Ports()
    source_kind = "data"  # how messages name the source
    shuffling_advice = ""
    is_source = True

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        self._source: Source | None = None
        self._order: Order | None = None
        self._seed = context.seed  # that the order and the prefetched batches were made with
        self._prefetcher: Prefetcher[Batch] | None = None

    # What the data is

    @property
    def settings(self) -> Any:
        """The layer's own parameter message, which has a `source` and a `batch_size`."""
        return getattr(self.layer_param, self.param_fields[0])

    @property
    def source_field(self) -> str:
        return f"{self.param_fields[0]}.source"

    @property
    def batch_size(self) -> int:
        return int(self.settings.batch_size)

    @property
    def source_path(self) -> Path | None:
        """None if it is not found."""
        return self._source.path if self._source else locate(*self._source_name)

    @property
    def source(self) -> Source:
        """Refuses data that is missing or unreadable."""
        if self._source is None:
            path = require(*self._source_name, self.source_kind, field=self.source_field)
            self._source = self._open(path)
        return self._source

    @property
    def sample_count(self) -> int | None:
        """None if the data cannot be read."""
        try:
            return self.source.count
        except NetbrewError:
            return None

    @property
    def class_names(self) -> list[str] | None:
        return class_names_beside(path) if (path := self.source_path) else None

    @property
    def import_record(self) -> ImportRecord:
        """A blank one for data that was not imported."""
        return (ImportRecord.beside(path) if (path := self.source_path) else None) or ImportRecord()

    def survey(self) -> Survey | None:
        """A cached look at a bounded number of samples. None if the data cannot be read."""
        try:
            return self.source.survey
        except NetbrewError:
            return None

    def glance(self) -> Glance | None:
        """None if the data cannot be read."""
        return None if self.survey() is None else glance_at(self.source)

    def raw_sample(self, index: int) -> list[Array]:
        """Each part of a sample as stored, the label included even if no top takes it."""
        return self.source.sample(index)

    def sample(self, index: int) -> list[Floats]:
        """A sample as each top holds it, with a central crop and no mirroring."""
        return [part[0, ...] for part in self.samples(np.array([index], np.int64))]

    def samples(self, indexes: Indexes) -> Batch:
        """Like `sample`, for several, as one batch."""
        return self._prepared(indexes, None)

    def preprocessing(self) -> Preprocessing:
        """What makes a new sample into what this layer would give for it in a test pass."""
        return self._with_import(Preprocessing(self.top_shapes(())[0][1:]))

    def indexes_at(self, position: int) -> Indexes:
        """The samples of the batch that a pass reads when it starts at `position`."""
        return self._sequence().indexes(self._draws(position, 1))

    @property
    def batch_indexes(self) -> Indexes:
        """The samples that the last pass put in the tops."""
        return self.indexes_at(max(int(self.position[0]) - 1, 0))

    # Rules

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        self._check_settings()
        try:
            shapes = self.source.shapes if self.source_path else None
        except MissingFileError:
            shapes = None
        if shapes is None:
            shapes = self._assumed_shapes()
        else:
            shapes = [self._prepared_shape(shapes[0]), *shapes[1:]]
        if shapes is None:
            raise ShapeUnknownError(self._absence(), field=self.source_field)
        return [(self.batch_size, *shape) for shape in shapes[: len(self.layer_param.top) or 1]]

    def caption(self) -> str:
        name = self.settings.source.replace("\\", "/").rstrip("/").rpartition("/")[2]
        return f"{name or 'no source'}, batch {self.batch_size}"

    def shape_formula(self, bottoms: Shapes) -> str:
        shape = self.top_shapes(bottoms)[0]
        sample = format_shape(shape[1:])
        return f"batch_size {self.batch_size} × sample {sample} = {format_shape(shape)}"

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        try:
            survey = self.source.survey if self.source_path else None
        except MissingFileError:
            survey = None
        except NetbrewError as error:
            yield from error.problems
            return
        if survey is None:
            yield Problem("warning", self._absence(), field=self.source_field)
            return
        if not survey.finite:
            yield Problem(
                "warning",
                f'"{self.settings.source}" holds NaN or infinite values, which make the loss NaN. '
                "Remove or replace them.",
                field=self.source_field,
            )
        if self.phase == TRAIN and not self._shuffles:
            yield from self._order_advice(survey)
        yield from self._sample_advice(survey)

    # Running

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self._check_settings()
        size = 4 * self.batch_size * sum(map(math.prod, self.source.shapes))
        run_length = min(max(_RUN_BYTES // max(size, 1), 1), _LONGEST_RUN)
        is_quick = self.source.is_quick and not self.reshapes_each_pass
        self._prefetcher = Prefetcher(self._load, run_length if is_quick else 1)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        if self._seed != self.context.seed:  # a resumed run has brought its own
            self._seed, self._order = self.context.seed, None
            self.close()
        if self.reshapes_each_pass:
            shapes = [part.shape for part in self._batch()]
        else:
            shapes = self.top_shapes(())
        for blob, shape in zip(top, shapes, strict=False):
            blob.reshape(*shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        for blob, part in zip(top, self._batch(), strict=False):
            # A memoryview copies without giving up the GIL, which may take long to win back.
            if part.size:
                blob.data.data.cast("B")[:] = part.data.cast("B")
        self.position[0] += 1

    def close(self) -> None:
        if self._prefetcher is not None:
            self._prefetcher.close()
            self.source.release()

    # What each type fills in

    def _open(self, path: Path) -> Source:
        raise NotImplementedError

    def _assumed_shapes(self) -> list[Shape] | None:
        """A sample's parts as the tops would hold them, as far as is known without the data."""
        raise NotImplementedError

    def _prepared_shape(self, stored: Shape) -> Shape:
        return stored

    def _prepare(self, inputs: Column, indexes: Indexes, draws: Indexes | None) -> Array:
        """The first top's values. Without `draws`, nothing is left to chance."""
        return np.asarray(inputs)

    def _sample_advice(self, survey: Survey) -> Iterable[Problem]:
        return ()

    @property
    def _shuffles(self) -> bool:
        return bool(getattr(self.settings, "shuffle", False))

    @property
    def skip_below(self) -> int:
        return 0

    def _check_settings(self) -> None:
        if self.batch_size < 1:
            field = f"{self.param_fields[0]}.batch_size"
            raise NetbrewError(
                "batch_size is missing or 0. Say how many samples a pass reads.",
                field=field,
                fix=Fix("Set batch_size to 64", (FieldChange(None, field, 64),)),
            )
        if not self.settings.source:
            raise NetbrewError(
                f"No source is given. Set it to the path of the {self.source_kind}.",
                field=self.source_field,
            )

    # Reading

    @property
    def _source_name(self) -> tuple[str, Path | None]:
        return name_here(self.settings.source, self.context.folder), self.context.folder

    def _with_import(self, own: Preprocessing) -> Preprocessing:
        """Adds what an import did before the samples were stored."""
        record = ImportRecord.beside(path) if (path := self.source_path) else None
        if record is None:
            return own
        own = replace(
            own,
            resize=record.fit,
            bits=record.bits,
            resized=record.resized,
            scale=own.scale * record.scale,
            columns=record.columns if len(record.columns) == math.prod(own.shape) else (),
            targets=record.targets,
            target_means=record.target_means,
            target_deviations=record.target_deviations,
        )
        if len(record.column_means) != math.prod(own.shape):
            return own
        mean, deviation = (
            np.array(values, np.float32).reshape(own.shape)
            for values in (record.column_means, record.column_deviations)
        )
        if own.mean_image is not None:
            mean += own.mean_image * deviation
        return replace(own, mean_image=mean, deviation=deviation)

    def _sequence(self) -> Order:
        if self._order is None:
            sizes = self.source.group_sizes
            self._order = Order(sizes, self.context.seed, self._shuffles, self.skip_below)
        return self._order

    def _draws(self, position: int, batches: int) -> Indexes:
        size = self.batch_size
        return np.arange(position * size, (position + batches) * size, dtype=np.int64)

    def _batch(self) -> Batch:
        assert self._prefetcher is not None, "setup comes first"
        return self._prefetcher.batch(int(self.position[0]))

    def _load(self, position: int, batches: int) -> list[Batch]:
        draws, size = self._draws(position, batches), self.batch_size
        parts = self._prepared(self._sequence().indexes(draws), draws)
        return [[part[n * size : (n + 1) * size] for part in parts] for n in range(batches)]

    def _prepared(self, indexes: Indexes, draws: Indexes | None) -> Batch:
        inputs, *others = self.source.read(indexes)[: len(self.layer_param.top) or 1]
        parts = (self._prepare(inputs, indexes, draws), *others)
        return [np.ascontiguousarray(part, np.float32) for part in parts]

    # Advice

    def _absence(self) -> str:
        missing = f'The {self.source_kind} "{self.settings.source}" was not found'
        if self.source_path is not None:
            missing = f'Files that "{self.settings.source}" lists were not found'
        shapes = self._assumed_shapes()
        if shapes is None:
            return f"{missing}, so shapes are unknown. Correct the path, or state a sample's shape."
        return f"{missing}, so a sample is taken to be {format_shape(shapes[0])}. Correct the path."

    def _order_advice(self, survey: Survey) -> Iterator[Problem]:
        classes = survey.classes
        if survey.labels is None or classes is None or len(classes) < 2:
            return
        runs = 1 + np.count_nonzero(np.diff(survey.labels))
        # Shuffled data changes label at most steps, unless one class dwarfs the others.
        _, counts = np.unique(survey.labels, return_counts=True)
        changes_by_chance = len(survey.labels) - (counts**2).sum() / len(survey.labels)
        is_grouped = runs <= 3 * len(classes) and runs - 1 <= changes_by_chance / 3
        count = self.source.count
        if is_grouped and count > self.batch_size and count / runs >= self.batch_size / 4:
            fix = None
            if hasattr(self.settings, "shuffle"):
                change = FieldChange(None, f"{self.param_fields[0]}.shuffle", True)
                fix = Fix("Shuffle the samples", (change,))
            yield Problem(
                "warning",
                f'"{self.settings.source}" is sorted by label, so each batch holds few classes '
                "and the net forgets one while it learns the next. "
                + (self.shuffling_advice or "Set shuffle: true."),
                field=self.source_field,
                fix=fix,
            )
