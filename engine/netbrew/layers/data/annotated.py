"""AnnotatedData: pictures with boxes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.data.annotated import open_annotated, read_label_map
from netbrew.data.box_augmentation import BoxAugmenter, check_box_augmentation, mirrored
from netbrew.data.boxes import OBJECT_COLUMNS
from netbrew.data.dataset import ImportRecord
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.source import Array, Indexes, Source
from netbrew.data.transformer import Transformer
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.base import LayerContext, Ports, Shapes
from netbrew.layers.data.base import Batch
from netbrew.layers.data.images import DatabaseLayer
from netbrew.proto.caffe_pb2 import TRAIN, LayerParameter, ResizeParameter, TransformationParameter
from netbrew.util.files import locate

_MAP_FIELD = "annotated_data_param.label_map_file"


class AnnotatedData(DatabaseLayer):
    """Batches of pictures and their boxes from an LMDB, changed together at random.

    The label has a row of image, class, instance, box and difficult for each box of the batch.
    """

    type = "AnnotatedData"
    fork = "SSD"
    top_ports = Ports(("data",), ("label",))
    param_fields = ("data_param", "annotated_data_param", "transform_param")
    common_fields = (
        "data_param.source",
        "data_param.batch_size",
        _MAP_FIELD,
        *(f"transform_param.{name}" for name in ("scale", "mean_value", "mirror", "resize_param")),
    )
    starter = (
        "transform_param { scale: 0.00390625 resize_param { height: 300 width: 300 } } "
        "data_param { batch_size: 16 backend: LMDB }"
    )
    name_stem = "data"
    has_boxes = True
    sizing_advice = "Give transform_param a resize_param with a height and a width."

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        self.reshapes_each_pass = True  # each batch has its own number of boxes
        self._samplers = param.annotated_data_param.batch_sampler
        self._augmenter = BoxAugmenter(param.transform_param, self._samplers)

    @property
    def resize(self) -> tuple[int, int] | None:
        param = self.layer_param.transform_param.resize_param
        return (param.height, param.width) if param.height and param.width else None

    @property
    def class_names(self) -> list[str] | None:
        """The background's included."""
        try:
            return self._mapped_names() or super().class_names
        except NetbrewError:  # which its advice reports
            return None

    @property
    def is_random(self) -> bool:
        """Whether a sample may come out differently each time that it is read."""
        return self.transformer.is_random or self._augmenter.is_random

    def varied(self, index: int, seed: int) -> tuple[Floats, Floats]:
        """A picture and its objects after the random changes, without the mean and the scale."""
        pictures, rows = self._changed(np.array([index]), np.array([index]), seed, None)
        return pictures[0], rows[:, 1:]

    def _mapped_names(self) -> list[str] | None:
        path = locate(self.layer_param.annotated_data_param.label_map_file, self.context.folder)
        return read_label_map(path) if path else None

    def preprocessing(self) -> Preprocessing:
        own, mode = (
            super().preprocessing(),
            self.layer_param.transform_param.resize_param.resize_mode,
        )
        was_imported = (path := self.source_path) and ImportRecord.beside(path)
        if self.resize is None or (was_imported and self.source.shapes[0] == own.shape):
            return own
        return replace(
            own, resize="pad" if mode == ResizeParameter.FIT_LARGE_SIZE_AND_PAD else "opencv"
        )

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        shapes = [super().top_shapes(bottoms)[0], (1, 1, 1, 1 + OBJECT_COLUMNS)]
        return shapes[: len(self.layer_param.top)]

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        yield from super().advice(bottoms)
        try:
            if (
                name := self.layer_param.annotated_data_param.label_map_file
            ) and not self._mapped_names():
                message = f'The label map "{name}" was not found, so classes have no names.'
                yield Problem("warning", f"{message} Correct the path.", field=_MAP_FIELD)
        except NetbrewError as error:
            yield from (replace(problem, severity="warning") for problem in error.problems)

    def _check_settings(self) -> None:
        super()._check_settings()
        param = self.layer_param.transform_param
        check_box_augmentation(param, self._samplers)
        varies = (
            self.resize is None or param.resize_param.resize_mode == ResizeParameter.FIT_SMALL_SIZE
        )
        crops = any(each.sampler.min_scale < 1 for each in self._samplers)
        if (crops or param.HasField("expand_param")) and varies and self.batch_size > 1:
            raise NetbrewError(
                f"Crops and expansions differ in size, but a batch needs one. {self.sizing_advice}",
                field="transform_param.resize_param",
            )

    def _open(self, path: Path) -> Source:
        return open_annotated(path, self.forced_color)

    def _prepared_shape(self, stored: Shape) -> Shape:
        if len(self.layer_param.transform_param.resize_param.pad_value) not in (0, 1, stored[0]):
            message = f"Give one pad_value, or one for each of the {stored[0]} channels."
            raise NetbrewError(message, field="transform_param.resize_param")
        return self.transformer.shape(self._augmenter.resized_shape(stored))

    def _load(self, position: int, batches: int) -> list[Batch]:
        draws = (self._draws(each, 1) for each in range(position, position + batches))
        return [self._prepared(self._sequence().indexes(each), each) for each in draws]

    def _prepared(self, indexes: Indexes, draws: Indexes | None) -> Batch:
        pictures, label = self._changed(indexes, draws, self.context.seed, self._shading)
        label = label if len(label) else np.full((1, 1 + OBJECT_COLUMNS), -1, np.float32)
        return [pictures, label[None, None]][: len(self.layer_param.top)]

    def _changed(
        self, indexes: Indexes, draws: Indexes | None, seed: int, shading: Transformer | None
    ) -> tuple[Floats, Floats]:
        """The pictures, and a label's rows."""
        param, (stored, objects) = self.layer_param.transform_param, self.source.read(indexes)
        self._check_fits(stored, indexes)
        owners = np.repeat(np.arange(len(objects), dtype=np.float32), list(map(len, objects)))
        rows = np.column_stack([owners, np.concatenate(objects)])
        chance = None if draws is None else [np.random.default_rng([seed, n]) for n in draws]
        pictures, rows = self._augmenter.apply(list(stored), rows, self._mean_colour, chance)
        for shape in {picture.shape for picture in pictures}:
            self.transformer.shape(shape)
        if shading is not None:
            pictures = [shading.apply(picture[None])[0] for picture in pictures]
        if side := param.crop_size:
            placing = chance if self.phase == TRAIN else None
            pictures, rows = self._augmenter.cropped(pictures, rows, side, placing)
        if param.mirror and chance:
            pictures, rows = mirrored(pictures, rows, chance)
        return np.ascontiguousarray(pictures, np.float32), rows

    @cached_property
    def _shading(self) -> Transformer:
        """The mean and the scale alone."""
        own = self.layer_param.transform_param
        param = TransformationParameter(scale=own.scale, mean_value=own.mean_value)
        return Transformer(param, self.transformer.mean, training=False)

    @cached_property
    def _mean_colour(self) -> Array:
        if self.transformer.mean is not None:
            return np.asarray(self.transformer.mean.mean((1, 2)))
        return np.array(list(self.layer_param.transform_param.mean_value) or [0])
