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

    def _mapped_names(self) -> list[str] | None:
        path = locate(self.layer_param.annotated_data_param.label_map_file, self.context.folder)
        return read_label_map(path) if path else None

    def preprocessing(self) -> Preprocessing:
        own, mode = (
            super().preprocessing(),
            self.layer_param.transform_param.resize_param.resize_mode,
        )
        if self.resize is None:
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
        stored, objects = self.source.read(indexes)
        self._check_fits(stored, indexes)
        pictures, rows = [], []
        for number, sample in enumerate(zip(stored, objects, strict=True)):
            random = (
                None if draws is None else np.random.default_rng([self.context.seed, draws[number]])
            )
            picture, found = self._changed(*sample, random)
            pictures.append(picture)
            rows.append(np.column_stack([np.full(len(found), number, np.float32), found]))
        label = np.concatenate(rows)
        label = label if len(label) else np.full((1, 1 + OBJECT_COLUMNS), -1, np.float32)
        return [np.ascontiguousarray(pictures, np.float32), label[None, None]][
            : len(self.layer_param.top)
        ]

    def _changed(
        self, picture: Array, objects: Floats, random: np.random.Generator | None
    ) -> tuple[Array, Floats]:
        param = self.layer_param.transform_param
        picture, objects = self._augmenter.apply(picture, objects, self._mean_colour, random)
        self.transformer.shape(picture.shape)
        picture = self._shading.apply(picture[None])[0]
        if side := param.crop_size:
            spare = np.subtract(picture.shape[1:], side)
            top, left = random.integers(spare + 1) if random and self.phase == TRAIN else spare // 2
            spans = range(top, top + side), range(left, left + side)
            picture, objects = self._augmenter.cropped(picture, objects, *spans)
        if param.mirror and random and random.random() < 0.5:
            return mirrored(picture, objects)
        return picture, objects

    @cached_property
    def _shading(self) -> Transformer:
        """The mean and the scale alone."""
        own = self.layer_param.transform_param
        param = TransformationParameter(scale=own.scale, mean_value=own.mean_value)
        return Transformer(param, self.transformer.mean, training=False)

    @cached_property
    def _mean_colour(self) -> Array:
        if self.transformer.mean is not None:
            return np.asarray(self.transformer.mean.mean((1, 2), keepdims=True))
        return np.reshape(list(self.layer_param.transform_param.mean_value) or [0], (-1, 1, 1))
