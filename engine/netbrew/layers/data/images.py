"""Data and ImageData: images from a database or a list of files, through `transform_param`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from netbrew.blob import Floats, Shape, format_shape
from netbrew.data.image_list import ImageList
from netbrew.data.lmdb_source import backend_of, open_lmdb
from netbrew.data.moved import locate_data, name_here
from netbrew.data.preprocessing import Preprocessing, Resize
from netbrew.data.source import Array, Column, Indexes, Source, Survey, cached
from netbrew.data.transformer import Transformer, check_transform, read_mean
from netbrew.errors import FieldChange, Fix, NetbrewError, Problem
from netbrew.layers.base import Blobs, LayerContext, Ports, Shapes
from netbrew.layers.data.base import DataLayer
from netbrew.proto.caffe_pb2 import TRAIN, DataParameter, LayerParameter
from netbrew.util.files import require

_TRANSFORM_FIELDS = tuple(
    f"transform_param.{name}"
    for name in ("scale", "mean_value", "mean_file", "crop_size", "mirror")
)
_MEAN_FIELD = "transform_param.mean_file"


class ImageLayer(DataLayer):
    """A data layer whose samples are images (C×H×W, in BGR order) with one label each."""

    sizing_advice = ""
    has_boxes = False
    old_fields: tuple[str, ...] = ("scale", "mean_file", "crop_size", "mirror")  # of its own block
    reads_files = False  # picture files as they are, rather than what an import made of them

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        # With nothing to stack it on, Caffe lets each image keep its own size.
        self.reshapes_each_pass = (
            self.batch_size == 1 and not param.transform_param.crop_size and not self.resize
        )

    @property
    def resize(self) -> tuple[int, int] | None:
        """The height and width that images are given as they are read."""
        return None

    @cached_property
    def transformer(self) -> Transformer:
        param = self.layer_param.transform_param
        return Transformer(param, self._mean(), self.phase == TRAIN)

    @property
    def is_random(self) -> bool:
        """Whether a sample may come out differently each time that it is read."""
        return self.transformer.is_random

    def varied_sample(self, index: int, seed: int) -> list[Array]:
        """Like `raw_sample`, after one draw of the random changes. The labels follow them."""
        picture, *others = self.raw_sample(index)
        return [self.transformer.varied(picture, index, seed).astype(picture.dtype), *others]

    def preprocessing(self) -> Preprocessing:
        """Works without the data too, where the fields fix the shape, but needs the mean file."""
        param, survey = self.layer_param.transform_param, self.survey()
        self._require_mean()
        mean, shape = self.transformer.mean, self.top_shapes(())[0][1:]
        resize: Resize = "opencv" if self.reads_files else "squash"
        if self.resize:
            shape = (shape[0], *self.resize)
        elif mean is not None:
            shape = mean.shape
        elif survey and len(survey.shapes) > 1 and param.crop_size:
            resize = "centre"
        elif survey:
            shape = self.source.shapes[0]
        means = tuple(param.mean_value)
        own = Preprocessing(shape, resize, "BGR", means, mean, param.crop_size, param.scale)
        return own if self.reads_files else self._with_import(own)

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        yield from super().advice(bottoms)
        yield from self._misplaced_fields()
        if self.layer_param.transform_param.HasField("augment"):
            yield self._augment_note()
        name = self.layer_param.transform_param.mean_file
        if name and self.transformer.mean is None:
            yield Problem(
                "warning",
                f'The mean file "{name}" was not found. Correct the path, or use mean_value.',
                field=_MEAN_FIELD,
            )

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        super().setup(bottom, top)
        self._require_mean()

    def _require_mean(self) -> None:
        if name := self.layer_param.transform_param.mean_file:
            folder = self.context.folder
            require(name_here(name, folder), folder, "mean file", field=_MEAN_FIELD)

    def _mean(self) -> Floats | None:
        path = locate_data(self.layer_param.transform_param.mean_file, self.context.folder)
        return read_mean(path) if path else None

    def _check_settings(self) -> None:
        super()._check_settings()
        check_transform(self.layer_param.transform_param, has_boxes=self.has_boxes)

    def _assumed_channels(self) -> int:
        param = self.layer_param.transform_param
        return 1 if param.force_gray else len(param.mean_value) if param.mean_value[1:] else 3

    def _assumed_shapes(self) -> list[Shape] | None:
        crop, stated = self.layer_param.transform_param.crop_size, self.context.sample_shape
        if stated is not None:
            shape = (stated[0], crop, crop) if crop and len(stated) == 3 else stated
        elif self.resize:
            shape = self._prepared_shape((self._assumed_channels(), *self.resize))
        elif self.transformer.mean is not None:
            shape = self.transformer.shape(self.transformer.mean.shape)
        elif crop:
            shape = (self._assumed_channels(), crop, crop)
        else:
            return None
        return [shape, ()]

    def _prepared_shape(self, stored: Shape) -> Shape:
        return self.transformer.shape(stored)

    def _prepare(self, inputs: Column, indexes: Indexes, draws: Indexes | None) -> Array:
        self._check_fits(inputs, indexes)
        return self.transformer.apply(inputs, draws, self.context.seed)

    def _check_fits(self, inputs: Column, indexes: Indexes) -> None:
        images = inputs if isinstance(inputs, list) else inputs[:1]
        for image, index in zip(images, indexes, strict=False):
            try:
                self._check_fit(image.shape)
            except NetbrewError as error:
                where = self.source.describe(int(index))
                raise NetbrewError(f"At {where}: {error}", field=self.source_field) from error

    @cached_property
    def _first_shape(self) -> Shape:
        return self.source.shapes[0]

    def _check_fit(self, shape: Shape) -> None:
        first = self._first_shape
        differs = self._prepared_shape(shape) != self._prepared_shape(first)
        if differs and {shape[0], first[0]} == {1, 3} and not self.reads_files:
            raise NetbrewError(
                "Grey and colour pictures are mixed, and a batch needs one kind. Set force_color: "
                "true in transform_param, or force_gray, if they are stored as image files.",
                field=self.source_field,
                fix=Fix(
                    "Set force_color", (FieldChange(None, "transform_param.force_color", True),)
                ),
            )
        if differs and not (self.reshapes_each_pass and self.batch_size == 1):
            raise NetbrewError(
                f"The samples differ in size: one is {format_shape(shape)} and the first is "
                f"{format_shape(first)}, but a batch needs one size. {self.sizing_advice}",
                field=self.source_field,
            )

    def _sample_advice(self, survey: Survey) -> Iterator[Problem]:
        try:
            for shape in survey.shapes:
                self._check_fit(shape)
        except NetbrewError as error:
            yield from error.problems
        param = self.layer_param.transform_param
        is_centred = param.mean_file or param.mean_value
        is_raw = not is_centred and not param.HasField("scale")
        if self.phase == TRAIN and is_raw and 100 < survey.largest <= 255:
            yield Problem(
                "warning",
                "Pixels reach the net as they are stored, from 0 to 255, which often makes "
                "training diverge. Set transform_param's scale to 0.00390625 (1/256) in both "
                "phases, or subtract a mean.",
                field="transform_param.scale",
            )

    def _augment_note(self) -> Problem:
        field = "transform_param.augment"
        message = "Only Netbrew has augment, so stock Caffe cannot read this net."
        if self.phase != TRAIN:
            message += " It has no effect in a test."
        fix = Fix("Remove augment", (FieldChange(None, field, None),))
        return Problem("note", message, field=field, fix=fix)

    def _misplaced_fields(self) -> Iterator[Problem]:
        own = self.param_fields[0]
        for name in self.old_fields:
            if self.settings.HasField(name):
                move = (
                    FieldChange(None, f"transform_param.{name}", getattr(self.settings, name)),
                    FieldChange(None, f"{own}.{name}", None),
                )
                yield Problem(
                    "warning",
                    f"{name} has no effect in {own}, here or in Caffe. Move it to transform_param.",
                    field=f"{own}.{name}",
                    fix=Fix(f"Move {name} to transform_param", move),
                )


class DatabaseLayer(ImageLayer):
    """Reads the database that `data_param` names."""

    source_kind = "database"

    @property
    def forced_color(self) -> bool | None:
        param = self.layer_param.transform_param
        return True if param.force_color else False if param.force_gray else None

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        try:
            self._check_backend()
        except NetbrewError as error:
            yield from error.problems
            return
        yield from super().advice(bottoms)
        if self.settings.rand_skip:
            yield Problem(
                "note",
                "rand_skip has no effect in a Data layer, here or in Caffe 1.0.",
                field="data_param.rand_skip",
            )

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self._check_backend()
        super().setup(bottom, top)

    def _check_backend(self) -> None:
        stated = DataParameter.DB.Name(self.settings.backend)
        found = backend_of(path) if (path := self.source_path) else None
        if found not in (None, stated):
            field = "data_param.backend"
            default = "" if self.settings.HasField("backend") else ", the default"
            raise NetbrewError(
                f"The source is {'an LMDB' if found == 'LMDB' else 'a LevelDB'}, but backend is "
                f"{stated}{default}. Set backend: {found}.",
                field=field,
                fix=Fix(f"Set backend: {found}", (FieldChange(None, field, found),)),
            )


class Data(DatabaseLayer):
    """Batches of images and labels from an LMDB or LevelDB database."""

    type = "Data"
    top_ports = Ports(("data",), ("label",))
    param_fields = ("data_param", "transform_param")
    common_fields = ("data_param.source", "data_param.batch_size", *_TRANSFORM_FIELDS)
    starter = "transform_param { scale: 0.00390625 } data_param { batch_size: 64 backend: LMDB }"
    shuffling_advice = "A Data layer cannot shuffle: make a shuffled copy with `netbrew dataset`."
    sizing_advice = "Set crop_size, or import the images at one size with `netbrew dataset`."

    def _open(self, path: Path) -> Source:
        return open_lmdb(path, self.forced_color)


class ListLayer(ImageLayer):
    """Reads the picture files that a list names."""

    source_kind = "list file"
    reads_files = True
    sizing_advice = "Set new_height and new_width, or crop_size."

    @property
    def resize(self) -> tuple[int, int] | None:
        size = (self.settings.new_height, self.settings.new_width)
        return size if all(size) else None

    @property
    def skip_below(self) -> int:
        return int(self.settings.rand_skip)

    def _check_settings(self) -> None:
        super()._check_settings()
        if bool(self.settings.new_height) != bool(self.settings.new_width):
            raise NetbrewError(
                "Only one of new_height and new_width is set. Set both, or neither.",
                field=f"{self.param_fields[0]}.new_height",
            )

    def _assumed_channels(self) -> int:
        return 3 if self.settings.is_color else 1


class ImageData(ListLayer):
    """Batches of image files, from a list with a path and a label on each line."""

    type = "ImageData"
    top_ports = Ports(("data", "label"))
    param_fields = ("image_data_param", "transform_param")
    common_fields = (
        *(
            f"image_data_param.{name}"
            for name in ("source", "batch_size", "shuffle", "new_height", "new_width", "is_color")
        ),
        *_TRANSFORM_FIELDS,
    )
    starter = (
        "transform_param { scale: 0.00390625 } "
        "image_data_param { batch_size: 32 shuffle: true new_height: 64 new_width: 64 }"
    )
    name_stem = "images"

    def _open(self, path: Path) -> Source:
        settings, folder = self.settings, self.context.folder
        options = (path, folder, settings.root_folder, settings.is_color, self.resize)
        return cached([path], ImageList, *options)
