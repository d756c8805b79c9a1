"""HDF5Data and HDF5Output."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from netbrew.blob import Shape, format_shape
from netbrew.data.hdf5_source import open_hdf5
from netbrew.data.source import Source, Survey
from netbrew.data.writing import hdf5_to_write
from netbrew.errors import FieldChange, Fix, NetbrewError, Problem
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes
from netbrew.layers.data.base import DataLayer
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.util.file_kinds import is_hdf5
from netbrew.util.files import replacing


class HDF5Data(DataLayer):
    """Batches of rows from HDF5 files: each top reads the dataset of its name."""

    type = "HDF5Data"
    top_ports = Ports(("data",), ("label",), unlimited=True)
    param_fields = ("hdf5_data_param",)
    common_fields = tuple(f"hdf5_data_param.{name}" for name in ("source", "batch_size", "shuffle"))
    starter = "hdf5_data_param { batch_size: 64 shuffle: true }"
    name_stem = "data"
    source_kind = "list of HDF5 files"

    def _open(self, path: Path) -> Source:
        return open_hdf5(path, self.layer_param.top, self.context.folder)

    def _check_settings(self) -> None:
        super()._check_settings()
        if not self.layer_param.top:
            raise NetbrewError("The layer has no top. Add one, named after a dataset in the file.")
        if self.layer_param.HasField("transform_param"):
            raise NetbrewError(
                "HDF5Data does not transform its data. Remove transform_param, and scale the "
                "values in the file or with a Power layer.",
                field="transform_param",
                fix=Fix("Remove transform_param", (FieldChange(None, "transform_param", None),)),
            )

    def _assumed_shapes(self) -> list[Shape] | None:
        stated = self.context.sample_shape
        return None if stated is None else [stated, *(() for _ in self.layer_param.top[1:])]

    def _sample_advice(self, survey: Survey) -> Iterator[Problem]:
        if is_hdf5(self.source.path):
            yield Problem(
                "note",
                "The source is an HDF5 file itself. That works here, but Caffe needs a text file "
                "that lists it.",
                field=self.source_field,
            )
        if self.phase == TRAIN and len(survey.shapes[0]) == 3 and 200 < survey.largest <= 255:
            yield Problem(
                "warning",
                f'"{self.layer_param.top[0]}" looks like pixels from 0 to 255, which often makes '
                "training diverge. Scale them in the file, or with a Power layer.",
                field=self.source_field,
            )


class HDF5Output(Layer):
    """Writes its bottoms to an HDF5 file as "data" and "label", adding each batch to the last."""

    type = "HDF5Output"
    category = Category.DATA
    bottom_ports = Ports(("data", "label"))
    top_ports = Ports()
    param_fields = ("hdf5_output_param",)
    common_fields = ("hdf5_output_param.file_name",)
    starter = 'hdf5_output_param { file_name: "output.h5" }'
    name_stem = "output"

    _path: Path | None = None  # once the first pass has made the file

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        if not self.layer_param.hdf5_output_param.file_name:
            raise NetbrewError(
                "No file_name is given. Name the file to write.", field=self.common_fields[0]
            )
        if any(not shape or len(shape) > 4 for shape in bottoms) or bottoms[0][0] != bottoms[1][0]:
            raise NetbrewError(
                f"The bottoms are {' and '.join(map(format_shape, bottoms))}, but must have one "
                "to four axes and agree in the first. Give it data and labels of one batch."
            )
        return []

    def differentiable(self, bottom_index: int) -> bool:
        return False

    def caption(self) -> str:
        return Path(self.layer_param.hdf5_output_param.file_name).name

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        if self._path is None:
            path = Path(self.layer_param.hdf5_output_param.file_name).absolute()
            with replacing(path) as scratch:
                _append(scratch, bottom)
            self._path = path
            return
        try:
            _append(self._path, bottom)
        except (OSError, TypeError, ValueError) as error:
            raise NetbrewError(
                "The batch cannot be added to this file. Leave it in place, "
                "check that the disk has room, and keep the samples' shape the same.",
                file=self._path,
            ) from error


def _append(path: Path, blobs: Blobs) -> None:
    """The file is closed after each pass, so that it is always whole and free to be read."""
    with hdf5_to_write(path, "r+" if path.exists() else "w") as file:
        for name, blob in zip(("data", "label"), blobs, strict=True):
            values = blob.data.reshape(blob.num, blob.channels, blob.height, blob.width)
            if name not in file:
                file.create_dataset(name, data=values, maxshape=(None, *values.shape[1:]))
                continue
            dataset = file[name]
            if dataset.shape[1:] != values.shape[1:]:
                raise ValueError("the samples' shape changed")
            dataset.resize(len(dataset) + len(values), axis=0)
            dataset[len(dataset) - len(values) :] = values
