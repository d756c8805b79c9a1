"""`transform_param`: mean, crop, mirror and scale, in Caffe's order and arithmetic."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from netbrew.blob import Floats, Shape, format_shape, to_array
from netbrew.data.augmentation import augmented, check_augmentation
from netbrew.data.order import random_numbers
from netbrew.data.source import Array, Column, Indexes, cached
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import BlobProto, TransformationParameter
from netbrew.util.file_kinds import FileKind, refuse_other_kind
from netbrew.util.files import read_bytes

_BOX_FIELDS = ("resize_param", "emit_constraint", "distort_param", "expand_param")
_MEAN_FILE_LIMIT = 1 << 30
_ROW, _COLUMN, _MIRROR = range(3)


def read_mean(path: Path) -> Floats:
    """The C×H×W image in a .binaryproto file."""
    return cached([path], _read_mean, path)


def _read_mean(path: Path) -> Floats:
    refuse_other_kind(path, FileKind.MEAN)
    content = read_bytes(path, _MEAN_FILE_LIMIT)
    refusal = NetbrewError(
        "This is not a mean image in Caffe's .binaryproto format, or it is damaged. Compute the "
        "mean again, or use mean_value.",
        file=path,
    )
    try:
        mean = to_array(BlobProto.FromString(content))
    except (DecodeError, NetbrewError) as error:
        raise refusal from error
    shape = (1, 1, 1, *mean.shape)[-3:]
    if mean.size == 0 or mean.size != math.prod(shape) or not np.isfinite(mean).all():
        raise refusal
    return mean.reshape(shape)


def check_transform(param: TransformationParameter, *, has_boxes: bool = False) -> None:
    for name in ("augment",) if has_boxes else _BOX_FIELDS:
        if param.HasField(name):
            cause = "does not move boxes" if has_boxes else "works only in an AnnotatedData layer"
            raise NetbrewError(f"{name} {cause}. Remove it.", field=f"transform_param.{name}")
    if param.HasField("mean_file") and param.mean_value:
        raise NetbrewError(
            "Both mean_file and mean_value are set. Keep one of them.",
            field="transform_param.mean_value",
        )
    if param.force_color and param.force_gray:
        raise NetbrewError(
            "Both force_color and force_gray are set. Keep one of them.",
            field="transform_param.force_gray",
        )
    if not all(map(math.isfinite, (param.scale, *param.mean_value))):
        raise NetbrewError(
            "scale and mean_value must be finite numbers.", field="transform_param.scale"
        )
    check_augmentation(param.augment)


class Transformer:
    def __init__(self, param: TransformationParameter, mean: Floats | None, training: bool) -> None:
        """`mean` is the image in the mean file, if there is one."""
        self.param = param
        self.mean = mean
        self._channel_means = np.array(param.mean_value, np.float32).reshape(-1, 1, 1)
        self._training = training

    @property
    def is_random(self) -> bool:
        """Whether a sample may come out differently each time that it is read."""
        param = self.param
        changes = param.crop_size or any(amount for _, amount in param.augment.ListFields())
        return param.mirror or (self._training and bool(changes))

    def varied(self, image: Array, draw: int, seed: int) -> Floats:
        """One picture after the random changes alone, without the mean and the scale."""
        param = TransformationParameter()
        param.CopyFrom(self.param)
        param.ClearField("mean_value")
        param.ClearField("scale")
        plain = Transformer(param, None, self._training)
        return np.asarray(plain.apply(image[None], np.array([draw], np.int64), seed)[0])

    def shape(self, sample: Shape) -> Shape:
        """What a sample of this shape becomes. Refuses one that the settings do not fit."""
        if len(sample) != 3:
            raise NetbrewError(
                f"A sample has channels, height and width, which {format_shape(sample)} is not."
            )
        channels, height, width = sample
        if self.mean is not None and self.mean.shape != sample:
            raise NetbrewError(
                f'The mean file "{self.param.mean_file}" holds an image of '
                f"{format_shape(self.mean.shape)}, but the samples are {format_shape(sample)}. "
                "Recompute the mean from this data, or use mean_value instead.",
                field="transform_param.mean_file",
            )
        if len(self._channel_means) not in (0, 1, channels):
            raise NetbrewError(
                f"There are {len(self._channel_means)} mean values for samples of "
                f"{format_shape(sample)}. Give one, or one for each channel.",
                field="transform_param.mean_value",
            )
        crop = self.param.crop_size
        if crop > min(height, width):
            raise NetbrewError(
                f"crop_size {crop} does not fit in a sample of {height}×{width}. Use a smaller "
                "crop or larger images.",
                field="transform_param.crop_size",
            )
        return (channels, crop, crop) if crop else sample

    def apply(self, images: Column, draws: Indexes | None = None, seed: int = 0) -> Floats:
        """Images that come to one shape. Without `draws`, the crop is central and none mirrored."""
        if isinstance(images, list):
            each = [None] * len(images) if draws is None else list(draws[:, None])
            pairs = zip(images, each, strict=True)
            return np.concatenate([self.apply(image[None], draw, seed) for image, draw in pairs])
        self.shape(images.shape[1:])
        with np.errstate(all="ignore"):  # a run reports non-finite values, with their place
            if self._training and draws is not None and self.param.HasField("augment"):
                images = augmented(images, self.param.augment, draws, seed)
            if self.mean is not None:
                images = np.subtract(images, self.mean, dtype=np.float32)
            values = self._cropped(images, draws, seed).astype(np.float32)
            if len(self._channel_means):
                values -= self._channel_means
            if self.param.scale != 1:
                values *= np.float32(self.param.scale)
        if self.param.mirror and draws is not None:
            mirrored = random_numbers(seed, draws, _MIRROR) % 2 == 1
            values[mirrored] = values[mirrored, :, :, ::-1]
        return values

    def _cropped(self, images: Array, draws: Indexes | None, seed: int) -> Array:
        crop = self.param.crop_size
        if not crop:
            return images
        spare_rows, spare_columns = images.shape[2] - crop, images.shape[3] - crop
        if not self._training or draws is None:
            row, column = spare_rows // 2, spare_columns // 2
            return images[:, :, row : row + crop, column : column + crop]
        rows = random_numbers(seed, draws, _ROW) % (spare_rows + 1)
        columns = random_numbers(seed, draws, _COLUMN) % (spare_columns + 1)
        windows = np.lib.stride_tricks.sliding_window_view(images, (crop, crop), axis=(2, 3))
        return np.asarray(windows[np.arange(len(images)), :, rows, columns])
