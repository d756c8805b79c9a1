"""SSD's databases of pictures with boxes, and its label maps."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from google.protobuf import text_format
from google.protobuf.message import DecodeError

from netbrew.blob import Floats, Shape
from netbrew.data import boxes, text_files
from netbrew.data.datum import datum_values
from netbrew.data.lmdb_source import database_files, open_records
from netbrew.data.source import (
    Array,
    Column,
    Indexes,
    Source,
    Survey,
    cached,
    column_of,
    spread_indexes,
    survey_of,
)
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import AnnotatedDatum, Datum, LabelMap

_MOST_CLASSES = 1_000_000
_SURVEYED, _COUNTED = 8, 2000


def annotated_datum(picture: Datum, objects: Floats) -> AnnotatedDatum:
    """`objects` has the columns of `boxes`. As in SSD's tool, they are grouped by class in order
    of first appearance, and numbered anew within each class."""
    record = AnnotatedDatum(datum=picture, type=AnnotatedDatum.BBOX)
    for label in dict.fromkeys(objects[:, boxes.CLASS].tolist()):
        group = record.annotation_group.add(group_label=int(label))
        for instance, row in enumerate(objects[objects[:, boxes.CLASS] == label].tolist()):
            box = group.annotation.add(instance_id=instance).bbox
            box.xmin, box.ymin, box.xmax, box.ymax = row[boxes.CORNERS]
            box.difficult = bool(row[boxes.DIFFICULT])
    return record


def objects_of(record: AnnotatedDatum) -> Floats:
    rows = [
        (group.group_label, each.instance_id, box.xmin, box.ymin, box.xmax, box.ymax, box.difficult)
        for group in record.annotation_group
        for each in group.annotation
        for box in [each.bbox]
    ]
    return np.array(rows, np.float32).reshape(-1, boxes.OBJECT_COLUMNS)


def is_annotated(path: Path) -> bool:
    """Whether a database holds SSD's records, which start with a message where a Datum has a
    number."""
    with suppress(NetbrewError):
        return any(record[:1] == b"\n" for record in open_records(path).spread(1))
    return False


def open_annotated(path: Path, color: bool | None = None) -> AnnotatedLmdb:
    return cached(database_files(path), AnnotatedLmdb, path, color)


class AnnotatedLmdb(Source):
    """A sample is a picture and its objects, a row each with the columns of `boxes`."""

    is_quick = False

    def __init__(self, path: Path, color: bool | None = None) -> None:
        self.path = path
        self._color = color
        self._file = open_records(path)
        self.count = self._file.count
        first = self._file.spread(1) if self.count else []
        if not first:
            raise NetbrewError("The database holds no records. Make it again.", file=path)
        self._shapes = [part.shape for part in self._decode(first[0], 0)]

    @property
    def shapes(self) -> list[Shape]:
        return self._shapes

    @cached_property
    def survey(self) -> Survey:
        pictures = [self._decode(record, None)[0] for record in self._file.spread(_SURVEYED)]
        return survey_of(pictures, None, self.count)

    def read(self, indexes: Indexes) -> list[Column]:
        samples = list(map(self._decode, self._file.values(indexes), indexes.tolist()))
        return [column_of([picture for picture, _ in samples]), [found for _, found in samples]]

    def objects(self, indexes: Indexes) -> list[Floats]:
        """Without decoding the pictures."""
        records = map(self._parse, self._file.values(indexes), indexes.tolist())
        return list(map(objects_of, records))

    @cached_property
    def class_names(self) -> list[str]:
        """From a label map in or above its folder, or else the classes' numbers."""
        folders = islice(self.path.absolute().parents, 2)
        maps = (path for folder in folders for path in sorted(folder.glob("*.prototxt")))
        maps = (path for path in maps if is_label_map(path))
        names = read_label_map(path) if (path := next(maps, None)) else ["background"]
        found = np.concatenate(self.objects(spread_indexes(self.count, _COUNTED)))
        highest = int(found[:, boxes.CLASS].clip(0, _MOST_CLASSES).max(initial=0))
        return [*names, *map(str, range(len(names), highest + 1))]

    def labels(self, indexes: Indexes) -> None:
        return None

    def describe(self, index: int) -> str:
        return f"record {index:,} of {self.path.name}"

    def _parse(self, content: bytes, index: int | None) -> AnnotatedDatum:
        try:
            record = AnnotatedDatum.FromString(content)
        except DecodeError:
            record = AnnotatedDatum()
        if not record.HasField("datum"):
            raise self._unreadable(
                index, "it is not a picture with boxes. For class labels, use a Data layer"
            )
        return record

    def _decode(self, content: bytes, index: int | None) -> tuple[Array, Floats]:
        record = self._parse(content, index)
        try:
            return datum_values(record.datum, self._color), objects_of(record)
        except NetbrewError as error:
            raise self._unreadable(index, f"{error}. Make the database again") from error

    def _unreadable(self, index: int | None, cause: str) -> NetbrewError:
        which = "A record" if index is None else f"Record {index:,}"
        return NetbrewError(f"{which} cannot be read: {cause}.", file=self.path)


def is_label_map(path: Path) -> bool:
    return bool(re.fullmatch(r"label_?map.*\.prototxt", path.name, re.IGNORECASE))


def read_label_map(path: Path) -> list[str]:
    """The name of each class by its number, the background included."""
    return cached([path], _read_label_map, path)


def _read_label_map(path: Path) -> list[str]:
    form = 'Write item { name: "cat" label: 1 } for each class.'
    try:
        items = text_format.Parse("\n".join(text_files.lines(path)), LabelMap()).item
    except text_format.ParseError as error:
        message = f"This is not a label map. {form}"
        raise NetbrewError(message, file=path, line=error.GetLine()) from error
    names = {item.label: item.display_name or item.name for item in items}
    if not names or not all(0 <= label < _MOST_CLASSES for label in names):
        message = f"The label map needs classes numbered from 0 to {_MOST_CLASSES - 1:,}. {form}"
        raise NetbrewError(message, file=path)
    return [names.get(label) or str(label) for label in range(max(names) + 1)]


def label_map_text(names: Sequence[str]) -> str:
    """`names` starts with the background's."""
    label_map = LabelMap()
    for label, name in enumerate(names):
        label_map.item.add(name=name, label=label, display_name=name)
    return text_format.MessageToString(label_map, as_utf8=True)
