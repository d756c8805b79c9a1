"""DenseImageData: pictures with a class for each pixel."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.data.order import random_numbers
from netbrew.data.pair_list import PairList
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.source import Array, Column, Indexes, Source, cached, column_of
from netbrew.data.transformer import Transformer
from netbrew.errors import NetbrewError
from netbrew.layers.base import LayerContext, Ports, Shapes
from netbrew.layers.data.base import Batch
from netbrew.layers.data.images import ListLayer
from netbrew.layers.rules import positive
from netbrew.proto.caffe_pb2 import TRAIN, LayerParameter, TransformationParameter

_BLOCK = "dense_image_data_param"
_ROW, _COLUMN, _MIRROR = range(5, 8)  # purposes of random numbers, clear of the transformer's
_DECODED_BYTES = 128 * 2**20  # kept, since decoding takes a small net longer than learning


class DenseImageData(ListLayer):
    """Batches of pictures and their label pictures, from a list with two paths on each line."""

    type = "DenseImageData"
    fork = "SegNet"
    top_ports = Ports(("data", "label"))
    param_fields = (_BLOCK, "transform_param")
    common_fields = (
        *(
            f"{_BLOCK}.{name}"
            for name in ("source", "batch_size", "shuffle", "new_height", "new_width", "mirror")
        ),
        "transform_param.scale",
        "transform_param.mean_value",
    )
    starter = f"transform_param {{ scale: 0.00390625 }} {_BLOCK} {{ batch_size: 4 shuffle: true }}"
    name_stem = "images"
    old_fields = ("mean_file",)

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        self.reshapes_each_pass &= not self.settings.crop_height
        self._decoded: dict[int, tuple[Array, Array]] = {}
        self._room = _DECODED_BYTES

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        data = super().top_shapes(bottoms)[0]
        divisor = self.settings.label_divide_factor
        return [data, (data[0], 1, *(size // divisor for size in data[2:]))]

    def preprocessing(self) -> Preprocessing:
        own = self._with_import(super().preprocessing())
        return replace(own, resized=own.resized or self.resize is not None)

    def _check_settings(self) -> None:
        super()._check_settings()
        positive(self.settings.label_divide_factor, f"{_BLOCK}.label_divide_factor", "1 or more")
        if bool(self.settings.crop_height) != bool(self.settings.crop_width):
            message = "Only one of crop_height and crop_width is set. Set both, or neither."
            raise NetbrewError(message, field=f"{_BLOCK}.crop_height")

    def _open(self, path: Path) -> Source:
        own = self.settings
        options = own.root_folder, own.is_color, self.resize, own.label_divide_factor
        return cached([path], PairList, path, self.context.folder, *options)

    def _cropped_shape(self, stored: Shape) -> Shape:
        crop = self.settings.crop_height, self.settings.crop_width
        if any(cut > size for cut, size in zip(crop, stored[1:], strict=False)):
            raise NetbrewError(
                f"A crop of {format_shape(crop)} does not fit in a picture of "
                f"{format_shape(stored[1:])}. Use a smaller crop or larger pictures.",
                field=f"{_BLOCK}.crop_height",
            )
        return (stored[0], *crop) if all(crop) else stored

    def _prepared_shape(self, stored: Shape) -> Shape:
        return self.transformer.shape(self._cropped_shape(stored))

    def _assumed_shapes(self) -> list[Shape] | None:
        crop = self.settings.crop_height, self.settings.crop_width
        if all(crop):
            return [self.transformer.shape((self._assumed_channels(), *crop))]
        return super()._assumed_shapes()

    @cached_property
    def _mover(self) -> Transformer:
        """What `transform_param` does to the places of pixels, and nothing to their values."""
        own = self.layer_param.transform_param
        param = TransformationParameter(mirror=own.mirror, crop_size=own.crop_size)
        if own.HasField("augment"):
            param.augment.CopyFrom(own.augment)
            param.augment.ClearField("colour")
        return Transformer(param, None, self.phase == TRAIN)

    @property
    def is_random(self) -> bool:
        return bool(self.settings.crop_height or self.settings.mirror) or super().is_random

    def varied_sample(self, index: int, seed: int) -> list[Array]:
        draws = np.array([index], np.int64)
        pictures, masks = self.source.read(draws)
        picture = self.transformer.varied(self._cut(pictures, draws, seed)[0], index, seed)
        mask = self._moved(masks, pictures, draws, seed)[0]
        return [picture.round().astype(np.uint8), mask]

    def _prepared(self, indexes: Indexes, draws: Indexes | None) -> Batch:
        (pictures, masks), seed = self._read(indexes), self.context.seed
        self._check_fits(pictures, indexes)
        data = self.transformer.apply(self._cut(pictures, draws, seed), draws, seed)
        parts = data, self._moved(masks, pictures, draws, seed)
        return [np.ascontiguousarray(part, np.float32) for part in parts]

    def _read(self, indexes: Indexes) -> list[Column]:
        pairs = []
        for index in indexes.tolist():
            if (pair := self._decoded.get(index)) is None:
                pictures, masks = self.source.read(np.array([index], np.int64))
                pair = pictures[0], masks[0]
                if self._room > 0:
                    self._decoded[index] = pair
                    self._room -= sum(each.nbytes for each in pair)
            pairs.append(pair)
        return [column_of(list(column)) for column in zip(*pairs, strict=True)]

    def _moved(self, masks: Column, pictures: Column, draws: Indexes | None, seed: int) -> Column:
        """The masks, cut, mirrored and moved as their pictures are."""
        own, mover = self.settings, self._mover
        is_transformed = mover.param.crop_size or mover.is_random
        if own.label_divide_factor == 1 and not is_transformed:
            return self._cut(masks, draws, seed)
        if own.crop_height or own.mirror or is_transformed:
            # Each pixel's row and column go the picture's way, and then say which label to read.
            grids = column_of([np.indices(each.shape[1:], np.float32) for each in pictures])
            places = mover.apply(self._cut(grids, draws, seed), draws, seed)
            step = own.label_divide_factor
            rows, columns = (slice(step // 2, n // step * step, step) for n in places.shape[2:])
            cells = np.rint(places[:, :, rows, columns]).astype(np.intp) // step
            masks = [
                mask[:, np.minimum(y, mask.shape[1] - 1), np.minimum(x, mask.shape[2] - 1)]
                for mask, (y, x) in zip(masks, cells, strict=True)
            ]
        return masks

    def _cut(self, images: Column, draws: Indexes | None, seed: int) -> Column:
        """The layer's own crop and mirror: central and none, without `draws`."""
        if not self.settings.crop_height and not self.settings.mirror:
            return images
        purposes, parts = (_ROW, _COLUMN, _MIRROR), list[Array]()
        chances = draws is not None and [random_numbers(seed, draws, p) for p in purposes]
        for number, image in enumerate(images):
            _, height, width = self._cropped_shape(image.shape)
            spare = np.array(
                [image.shape[1] - height, image.shape[2] - width, self.settings.mirror]
            )
            top, left, flip = (
                [each[number] for each in chances] % (spare + 1) if chances else spare // 2
            )
            part = image[:, top : top + height, left : left + width]
            parts.append(part[:, :, ::-1] if flip else part)
        return column_of(parts)
