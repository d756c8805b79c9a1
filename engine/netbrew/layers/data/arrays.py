"""MemoryData and DummyData, which need no files."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netbrew.blob import Floats, Shape, format_shape
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes
from netbrew.layers.fillers import check_filler, fill
from netbrew.proto.caffe_pb2 import FillerParameter
from netbrew.util.wording import plural

_SIZES = ("batch_size", "channels", "height", "width")


class MemoryData(Layer):
    """Batches from arrays that a script gives to `net.set_input_arrays`."""

    type = "MemoryData"
    category = Category.DATA
    bottom_ports = Ports()
    top_ports = Ports(("data", "label"))
    param_fields = ("memory_data_param",)
    common_fields = tuple(f"memory_data_param.{name}" for name in _SIZES)
    starter = "memory_data_param { batch_size: 64 channels: 1 height: 28 width: 28 }"
    name_stem = "data"
    is_source = True

    _arrays: tuple[Floats, Floats] | None = None

    @property
    def batch_size(self) -> int:
        return self.layer_param.memory_data_param.batch_size

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        shape = tuple(getattr(self.layer_param.memory_data_param, name) for name in _SIZES)
        if 0 in shape:
            raise NetbrewError(
                "batch_size, channels, height and width must all be given, and above 0.",
                field=self.common_fields[shape.index(0)],
            )
        return [shape, shape[:1]]

    def caption(self) -> str:
        return f"batch {self.batch_size}"

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        if self.layer_param.HasField("transform_param"):
            yield Problem(
                "warning",
                "transform_param is not applied to arrays from set_input_arrays, here or in "
                "Caffe. Scale the arrays themselves.",
                field="transform_param",
            )

    def set_arrays(self, data: ArrayLike, labels: ArrayLike) -> None:
        """Float32 arrays are not copied, so later changes to them are seen, as in Caffe."""
        images, targets = np.asarray(data, np.float32), np.asarray(labels, np.float32)
        sample = self.top_shapes(())[0][1:]
        if images.shape[1:] != sample:
            raise NetbrewError(
                f"The data is {format_shape(images.shape)}, but memory_data_param asks for "
                f"N×{format_shape(sample)}. Make them agree.",
                layer=self.name,
            )
        if targets.size != len(images):
            raise NetbrewError(
                f"There are {targets.size} labels for {len(images)} samples. Give one for each.",
                layer=self.name,
            )
        if not len(images) or len(images) % self.batch_size:
            raise NetbrewError(
                f"There are {len(images)} samples. Give a multiple of the batch size, "
                f"{self.batch_size}.",
                layer=self.name,
            )
        self._arrays = images, targets.reshape(-1, 1, 1, 1)
        self.position[0] = 0

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        if self._arrays is None:
            raise NetbrewError(
                "MemoryData has no arrays yet. Call net.set_input_arrays(data, labels) from a "
                "script first, or use a layer that reads files."
            )
        start = int(self.position[0]) * self.batch_size % len(self._arrays[0])
        for blob, values in zip(top, self._arrays, strict=True):
            blob.reshape(self.batch_size, *values.shape[1:])  # Caffe's label gains its axes here
            blob.data = values[start : start + self.batch_size]
        self.position[0] += 1


class DummyData(Layer):
    """Constant or random blobs, for trying a net without data."""

    type = "DummyData"
    category = Category.DATA
    bottom_ports = Ports()
    top_ports = Ports(("data",), unlimited=True)
    param_fields = ("dummy_data_param",)
    common_fields = ("dummy_data_param.shape", "dummy_data_param.data_filler")
    starter = (
        "dummy_data_param { shape { dim: 64 dim: 1 dim: 28 dim: 28 } "
        'data_filler { type: "gaussian" } }'
    )
    name_stem = "dummy"
    is_source = True

    _is_filled = False

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        param = self.layer_param.dummy_data_param
        legacy = ("num", "channels", "height", "width")
        if any(getattr(param, name) for name in legacy):
            if param.shape:
                raise NetbrewError(
                    "Both shape and num, channels, height or width are given. Keep only shape.",
                    field="dummy_data_param.shape",
                )
            shapes = list(zip(*map(self._for_each_top, legacy), strict=True))
        else:
            shapes = [tuple(shape.dim) for shape in self._for_each_top("shape")]
        for shape, filler in zip(shapes, self._fillers(), strict=True):
            check_filler(filler, shape)
        return shapes

    def caption(self) -> str:
        fillers = self.layer_param.dummy_data_param.data_filler
        return ", ".join(dict.fromkeys(filler.type for filler in fillers)) or "zeros"

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        # As in Caffe, constants are written once, so that scripts can use the tops as inputs.
        if self._is_filled:
            return
        super().reshape(bottom, top)
        self._fill(top, constant=True)
        self._is_filled = True

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self._fill(top, constant=False)
        self.position[0] += 1

    def _fill(self, top: Blobs, constant: bool) -> None:
        for index, (blob, filler) in enumerate(zip(top, self._fillers(), strict=True)):
            if (filler.type == "constant") == constant:
                seed = [self.context.seed, int(self.position[0]), index]
                fill(blob.data, filler, np.random.default_rng(seed))

    def _fillers(self) -> list[FillerParameter]:
        if not self.layer_param.dummy_data_param.data_filler:
            return [FillerParameter()] * (len(self.layer_param.top) or 1)
        return self._for_each_top("data_filler")

    def _for_each_top(self, name: str) -> list[Any]:
        values = list(getattr(self.layer_param.dummy_data_param, name))
        tops = len(self.layer_param.top) or 1
        if len(values) not in (1, tops):
            raise NetbrewError(
                f"{name} is given {len(values)} times for {plural(tops, 'top')}. Give it "
                "once, or once for each top.",
                field=f"dummy_data_param.{name}",
            )
        return values if len(values) == tops else values * tops
