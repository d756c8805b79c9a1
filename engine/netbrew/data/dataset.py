"""DataSet: training and test samples on disk, whether Netbrew made them or not."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.data.annotated import AnnotatedLmdb, is_annotated, open_annotated
from netbrew.data.fitting import FITS, Fit
from netbrew.data.hdf5_source import Hdf5Source, dataset_names, listed_files, open_hdf5
from netbrew.data.images import is_picture
from netbrew.data.leveldb_file import OWN_FILES, is_leveldb
from netbrew.data.lmdb_source import open_lmdb
from netbrew.data.moved import is_imported
from netbrew.data.overlay import VOID
from netbrew.data.pair_list import PairList, is_pair_list
from netbrew.data.source import Array, Source, cached, spread_indexes
from netbrew.data.text_files import class_names_beside, lines
from netbrew.data.writing import IMPORT_RECORD_FILE, MEAN_FILE, TRAIN_LMDB
from netbrew.errors import NetbrewError
from netbrew.util.file_kinds import FileKind, is_hdf5, refuse_other_kind
from netbrew.util.records import read_record, write_record
from netbrew.util.wording import plural

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
TEST_WORDS = ("test", "val", "valid", "validation")
_VERSION = 1
_MOST_CLASSES = 100_000
_MASKS_SEEN, _MOST_MASK_VALUES = 16, 40


@dataclass(frozen=True)
class ImportRecord:
    """What an import did to its samples, so that new ones can be given the same treatment."""

    fit: Fit = "squash"
    scale: float = 1.0  # already applied to the stored values
    columns: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()  # the names of a regression's outputs
    # A stored value is (original - mean) / deviation; empty where nothing was standardised.
    column_means: tuple[float, ...] = ()
    column_deviations: tuple[float, ...] = ()
    target_means: tuple[float, ...] = ()
    target_deviations: tuple[float, ...] = ()
    bits: int = 16  # how many of them the pictures of more than 8 bits filled
    resized: bool = False  # whether pictures with masks were stored at another scale

    def in_own_units(self, targets: Array) -> Array:
        """Rows of targets or predictions as the table had them."""
        if not self.target_means:
            return targets
        return np.asarray(targets * self.target_deviations + self.target_means)

    def write(self, folder: Path) -> None:
        write_record(folder / IMPORT_RECORD_FILE, "dataset", _VERSION, asdict(self))

    @classmethod
    def beside(cls, data: Path) -> ImportRecord | None:
        """None for data that was not imported, even if another tool left a file of this name."""
        if not is_imported(data):
            return None
        return read_record(data.parent / IMPORT_RECORD_FILE, "dataset", _VERSION, cls._from_fields)

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> ImportRecord:
        columns, targets = (tuple(map(str, fields[key])) for key in ("columns", "targets"))
        numbers = [
            tuple(map(float, fields[f"{part}_{statistic}"]))
            for part in ("column", "target")
            for statistic in ("means", "deviations")
        ]
        fit, scale = FITS[FITS.index(fields["fit"])], float(fields["scale"])
        depths = range(8, 33)
        bits = depths[depths.index(fields.get("bits", 16))]
        record = cls(fit, scale, columns, targets, numbers[0], numbers[1], numbers[2], numbers[3])
        return replace(record, bits=bits, resized=bool(fields.get("resized")))


@dataclass(frozen=True, eq=False)
class DataSet:
    train: Source
    test: Source | None = None

    @property
    def folder(self) -> Path:
        return self.train.path.parent

    @property
    def title(self) -> str:
        is_ours = self.train.path.name in (TRAIN_LMDB, "train.txt")
        return self.folder.name if is_ours else self.train.path.name

    @property
    def shape(self) -> Shape:
        return self.train.shapes[0]

    @property
    def hdf5_names(self) -> tuple[str, ...]:
        """Its datasets, the input first; none for an LMDB."""
        return self.train.names if isinstance(self.train, Hdf5Source) else ()

    @property
    def mean_file(self) -> Path | None:
        return path if (path := self.folder / MEAN_FILE).is_file() else None

    @cached_property
    def import_record(self) -> ImportRecord | None:
        return ImportRecord.beside(self.train.path)

    @property
    def has_boxes(self) -> bool:
        return isinstance(self.train, AnnotatedLmdb)

    @property
    def has_masks(self) -> bool:
        return isinstance(self.train, PairList) or self._mask_values is not None

    @property
    def has_target_pictures(self) -> bool:
        labels = self.train.shapes[1:2] if self.hdf5_names else ()
        return any(is_picture(each, any_channels=True) for each in labels) and not self.has_masks

    @cached_property
    def _mask_values(self) -> Array | None:
        """Those in some of the labels, if these are maps of class numbers."""
        shape = self.train.shapes[1] if self.train.shapes[1:] else ()
        if self.has_boxes or len(self.shape) != 3 or not is_picture((1, *shape[-2:])):
            return None
        if math.prod(shape[:-2]) != 1:
            return None
        masks = self.train.read(spread_indexes(self.train.count, _MASKS_SEEN))[1]
        values = np.unique(np.concatenate([np.unique(mask) for mask in masks]))
        is_whole = np.array_equal(values, values.round().clip(0, VOID))
        is_few = len(values) <= _MOST_MASK_VALUES or isinstance(self.train, PairList)
        return values[values != VOID] if is_whole and is_few else None

    @cached_property
    def class_names(self) -> list[str] | None:
        """One for each label from 0 up to the highest; None if the labels are not classes."""
        if isinstance(self.train, AnnotatedLmdb):
            return self.train.class_names
        if self._mask_values is not None:
            names = class_names_beside(self.train.path) or []
            return [*names, *map(str, range(len(names), int(self._mask_values.max(initial=0)) + 1))]
        survey, record = self.train.survey, self.import_record
        if (record and record.targets) or (classes := survey.classes) is None:
            return None
        names = class_names_beside(self.train.path) or []
        if classes[0] < 0 or classes[-1] >= _MOST_CLASSES:
            return None
        highest = int(classes[-1])
        if not names and self.hdf5_names and highest > 3 * len(classes) + 20:
            return None
        if not names and not survey.complete and self.train.is_countable:
            for start in range(0, self.train.count, 1024):  # the survey may miss a rare class
                labels = self.train.labels(np.arange(start, min(start + 1024, self.train.count)))
                if labels is not None:
                    highest = int(np.clip(np.nan_to_num(labels.max()), highest, _MOST_CLASSES))
        return [*names, *map(str, range(len(names), highest + 1))]

    @property
    def outputs(self) -> int:
        """How many a net's last layer needs: one for each class or target. 0 if unlabelled."""
        if self.class_names is not None:
            return len(self.class_names)
        return math.prod(self.train.shapes[1]) if self.train.shapes[1:] else 0

    def summary(self) -> str:
        counts = f"{self.train.count:,} training"
        counts += f" and {self.test.count:,} test samples" if self.test else " samples"
        noun = ("class", "classes") if self.class_names else ("target", "targets")
        labels = f", {plural(self.outputs, *noun)}" if self.outputs else ""
        if self.has_boxes:
            labels = f", with boxes of {plural(self.outputs - 1, *noun)}"
        elif self.has_masks:
            labels = f", with masks of {plural(self.outputs, *noun)}"
        elif self.has_target_pictures:
            labels = f", with targets of {format_shape(self.train.shapes[1])}"
        return f"{counts} of {describe_shape(self.shape)}{labels}"


def describe_shape(shape: Shape) -> str:
    """A sample's, in words that suit a table's row too."""
    if math.prod(shape[1:]) > 1:
        return format_shape(shape)
    return plural(math.prod(shape), "number")


def is_dataset(path: Path) -> bool:
    """Whether `path` can be read in place, and so needs no import. Looks at names and headers."""
    return _training_part(path) is not None


def open_dataset(path: Path) -> DataSet:
    """From a data set's folder, an LMDB, an HDF5 file or a list. Finds its test data too."""
    train = _training_part(path.absolute())
    if train is None:
        raise NetbrewError(
            "There is no LMDB, LevelDB or HDF5 data here. Import it first, with `netbrew dataset`.",
            file=path,
        )
    twins = (train.with_name(re.sub("(?i)train(ing)?", word, train.name)) for word in TEST_WORDS)
    test = next((twin for twin in twins if twin != train and _is_part(twin)), None)
    return DataSet(open_part(train), open_part(test) if test else None)


def open_part(path: Path) -> Source:
    if path.is_dir() or path.suffix == ".mdb":
        return open_annotated(path) if is_annotated(path) else open_lmdb(path)
    if is_imported(path) and is_pair_list(path):
        return cached([path], PairList, path, None, "", None)
    first = path if path.suffix in HDF5_SUFFIXES else listed_files(path)[0]
    names = dataset_names(first)
    if not names:
        refuse_other_kind(first, FileKind.HDF5)
        raise NetbrewError("The file holds no dataset of numbers. Choose another.", file=first)
    return open_hdf5(path, names)


def _training_part(path: Path) -> Path | None:
    if path.name in ("data.mdb", "lock.mdb", IMPORT_RECORD_FILE) or (
        OWN_FILES.fullmatch(path.name) and is_leveldb(path.parent)
    ):
        path = path.parent
    if _is_part(path):
        return path
    with suppress(OSError):
        named = [entry for entry in path.iterdir() if "train" in entry.name.lower()]
        # Lists come first, as Caffe needs one and it may name several files.
        named.sort(key=lambda entry: (entry.suffix in HDF5_SUFFIXES, entry.name))
        return next((e for e in named[:20] if _is_part(e) and not e.name.startswith(".")), None)
    return None


def _is_part(path: Path) -> bool:
    with suppress(OSError, NetbrewError):
        if path.is_dir():
            return (path / "data.mdb").is_file() or is_leveldb(path)
        if not path.is_file():
            return False
        if path.suffix in (".mdb", *HDF5_SUFFIXES) or is_hdf5(path):
            return True
        first = next((line.strip() for line in lines(path) if line.strip()), "")
        return first.lower().endswith(HDF5_SUFFIXES) or (is_imported(path) and is_pair_list(path))
    return False
