"""WindowData: windows cut from images and warped to one size, as R-CNN is trained."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from netbrew.blob import Floats, Shape, format_shape
from netbrew.data.order import Order, random_numbers
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.source import Indexes, Source, Survey, cached
from netbrew.data.transformer import check_transform, read_mean
from netbrew.data.windows import Warp, WindowList, WindowOrder
from netbrew.errors import FieldChange, Fix, NetbrewError, Problem
from netbrew.layers.base import Blobs, Ports
from netbrew.layers.data.base import Batch, DataLayer
from netbrew.util.files import require

_MIRROR = 101  # the purpose of its random numbers


class WindowData(DataLayer):
    """Batches of windows cut from images: background, and then a set share of objects."""

    type = "WindowData"
    top_ports = Ports(("data", "label"))
    param_fields = ("window_data_param", "transform_param")
    common_fields = (
        *(
            f"window_data_param.{name}"
            for name in (
                "source",
                "batch_size",
                "fg_threshold",
                "bg_threshold",
                "fg_fraction",
                "context_pad",
            )
        ),
        "transform_param.crop_size",
        "transform_param.mirror",
    )
    starter = "transform_param { crop_size: 64 } window_data_param { batch_size: 32 }"
    name_stem = "windows"
    source_kind = "window file"

    def preprocessing(self) -> Preprocessing:
        shape = (3, self._side, self._side)
        return Preprocessing(shape, "opencv", mean_image=self._mean, scale=self.settings.scale)

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        super().setup(bottom, top)
        self._check_data()

    @property
    def _side(self) -> int:
        return int(self.layer_param.transform_param.crop_size)

    @property
    def _windows(self) -> WindowList:
        return cast(WindowList, self.source)

    @property
    def _objects_in_batch(self) -> int:
        return int(np.float32(self.batch_size) * np.float32(self.settings.fg_fraction))

    @property
    def _shuffles(self) -> bool:
        return True

    @cached_property
    def _mean(self) -> Floats:
        """Of a sample's shape: the middle of a mean image, or the mean values all over."""
        param, side, field = (
            self.layer_param.transform_param,
            self._side,
            "transform_param.mean_file",
        )
        if not param.mean_file:
            values = np.array(param.mean_value or [0], np.float32).reshape(-1, 1, 1)
            return np.broadcast_to(values, (3, side, side))
        mean = read_mean(require(param.mean_file, self.context.folder, "mean file", field=field))
        start = (mean.shape[2] - side) // 2  # Caffe uses the width's margin for the rows too
        if len(mean) != 3 or start < 0 or start + side > mean.shape[1]:
            raise NetbrewError(
                f"The mean image is {format_shape(mean.shape)}, which does not cover a sample of "
                f"3×{side}×{side}. Use another, or mean_value.",
                field=field,
            )
        return mean[:, start : start + side, start : start + side]

    def _check_settings(self) -> None:
        super()._check_settings()
        check_transform(param := self.layer_param.transform_param)
        if self._side <= 2 * self.settings.context_pad:
            raise NetbrewError(
                "crop_size is the side that windows are warped to. Set it, to more than twice "
                "context_pad.",
                field="transform_param.crop_size",
            )
        if len(param.mean_value) not in (0, 1, 3):
            raise NetbrewError(
                "Give one mean_value, or one for each of the three colours.",
                field="transform_param.mean_value",
            )
        if not 0 <= self.settings.fg_fraction <= 1:
            raise NetbrewError(
                "fg_fraction is a share of the batch. Make it from 0 to 1.",
                field="window_data_param.fg_fraction",
            )

    def _check_data(self) -> None:
        _ = self._mean
        objects = self._objects_in_batch
        for wanted, pool, kind, field in (
            (objects, self._windows.objects, "an object", "fg_threshold"),
            (self.batch_size - objects, self._windows.background, "background", "bg_threshold"),
        ):
            if wanted and not len(pool):
                raise NetbrewError(
                    f"No window's overlap makes it {kind}, which each batch needs. Change {field} "
                    "or fg_fraction.",
                    field=f"window_data_param.{field}",
                )

    def _open(self, path: Path) -> Source:
        settings = self.settings
        warp = Warp(self._side, settings.context_pad, settings.crop_mode == "square")
        thresholds = settings.bg_threshold, settings.fg_threshold
        options = path, self.context.folder, settings.root_folder, thresholds, warp
        return cached([path], WindowList, *options)

    def _assumed_shapes(self) -> list[Shape] | None:
        return [(3, self._side, self._side), ()]

    def _sequence(self) -> Order:
        if self._order is None:
            seed, objects = self.context.seed, self._objects_in_batch
            self._order = WindowOrder(self._windows, seed, self.batch_size, objects)
        return self._order

    def _prepared(self, indexes: Indexes, draws: Indexes | None) -> Batch:
        mirrored = np.zeros(len(indexes), bool)
        if draws is not None and self.layer_param.transform_param.mirror:
            mirrored = random_numbers(self.context.seed, draws, _MIRROR) % 2 == 1
        pixels, inside = self._windows.warped(indexes, mirrored)
        with np.errstate(all="ignore"):  # a run reports non-finite values, with their place
            values = np.where(inside, (pixels - self._mean) * np.float32(self.settings.scale), 0)
        return [values.astype(np.float32), self._windows.labels(indexes).astype(np.float32)]

    def _sample_advice(self, survey: Survey) -> Iterator[Problem]:
        try:
            self._check_data()
        except NetbrewError as error:
            yield from error.problems
        if (scale := self.layer_param.transform_param.scale) != 1:
            changes = (
                FieldChange(None, "window_data_param.scale", scale),
                FieldChange(None, "transform_param.scale", None),
            )
            yield Problem(
                "warning",
                "WindowData takes its scale from window_data_param, here and in Caffe, so this one "
                "has no effect. Move it there.",
                field="transform_param.scale",
                fix=Fix("Move scale to window_data_param", changes),
            )
        if self.settings.crop_mode not in ("warp", "square"):
            yield Problem(
                "warning",
                f'There is no crop_mode "{self.settings.crop_mode}", so windows are warped. Use '
                '"warp" or "square".',
                field="window_data_param.crop_mode",
            )
