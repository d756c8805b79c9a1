"""Makes a data set from a source, in two passes that each hold one sample at a time.

The first decodes every sample into a scratch file. Only then is it known which are readable, so
the second splits and shuffles those and writes them out.
"""

from __future__ import annotations

import math
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.data import writing
from netbrew.data.dataset import DataSet, ImportRecord, open_dataset
from netbrew.data.datum import three_axes
from netbrew.data.fitting import fitted, picture_shape, used_bits
from netbrew.data.images import is_picture
from netbrew.data.importing.formats import open_reader
from netbrew.data.importing.overlay_reader import OverlayReader
from netbrew.data.importing.picture_pairs import TargetReader, patch_options
from netbrew.data.importing.reader import (
    ImportOptions,
    Item,
    Label,
    Labelling,
    Progress,
    Reader,
    Skipped,
    no_progress,
)
from netbrew.data.importing.splitting import split
from netbrew.data.origins import write_origins
from netbrew.data.source import Array, Indexes
from netbrew.data.writing import PIXEL_SCALE
from netbrew.errors import NetbrewError
from netbrew.util.wording import listed

LARGEST_SIDE = 4096
_PHOTO_SIDE, _REDUCED_SIDE = 256, 128  # a longer side above the first is brought to the second
PREVIEWED = 400
PATCH_SIDE = 48
SKIPPED_FILE = "skipped.txt"


@dataclass(frozen=True)
class SampleFormat:
    """What every sample of the data set is made into."""

    shape: Shape
    is_picture: bool  # bytes that can be resized; otherwise floats, which must fit as they are
    bits: int | None = None  # how many the pictures of more than 8 fill, if there are any


@dataclass(frozen=True)
class Imported:
    dataset: DataSet
    skipped: list[Skipped]
    notes: list[str]  # choices that were made for the user
    remarks: list[str]  # things about the result that may be mistakes


def choose_format(items: list[Item], options: ImportOptions) -> SampleFormat | None:
    """The commonest size, reduced if it is a photo's. None if no item is readable."""
    shapes = []
    for content, *_ in items:
        with suppress(NetbrewError):  # it is listed when its turn comes
            shapes.append(picture_shape(content) if isinstance(content, Path) else content.shape)
    if not shapes:
        return None
    first = items[0].content
    is_file = isinstance(first, Path)
    if not isinstance(first, Path) and not (first.dtype == np.uint8 and is_picture(first.shape)):
        if options.size or options.color is not None:
            raise NetbrewError(
                f"The samples are {format_shape(first.shape)} numbers, not 8-bit pictures, so "
                "they cannot be resized or recoloured. Leave those options out."
            )
        return SampleFormat(first.shape, False)
    height, width = Counter(shape[1:] for shape in shapes).most_common(1)[0][0]
    if is_file and (longer := max(height, width)) > _PHOTO_SIDE:
        height, width = (max(round(side * _REDUCED_SIDE / longer), 1) for side in (height, width))
    color = any(shape[0] > 1 for shape in shapes) if options.color is None else options.color
    shape = (3 if color else 1, *(options.size or (height, width)))
    return SampleFormat(shape, True, used_bits(_files(items)))


def import_dataset(
    source: Path,
    out: Path,
    options: ImportOptions | None = None,
    progress: Progress = no_progress,
) -> Imported:
    """Writes the folder `out`. Leaves nothing behind if it fails or `progress` raises."""
    options = options or ImportOptions()
    check_destination(out)
    _check(options)
    progress("Looking at the source", 0, 0)
    reader = open_reader(source, options, progress)
    if isinstance(reader, TargetReader):
        options = patch_options(reader, options, PATCH_SIDE // min(reader.factor, 2))
    form = choose_format(reader.preview(PREVIEWED), options)
    if form and form.bits:
        form = replace(form, bits=_measure_depth(reader, progress))
    if isinstance(reader, OverlayReader):
        shape, bits = (form.shape, form.bits or 16) if form else ((1, 1, 1), 16)
        with writing.new_folder(out) as folder:
            skipped = reader.write(folder, out.resolve(), shape, bits, options, progress)
            _list_skipped(folder, skipped)
        return Imported(open_dataset(out), skipped, reader.notes, reader.warnings)
    with writing.new_folder(out) as folder, tempfile.TemporaryFile(dir=folder) as scratch:
        decoded = _DecodedSamples(scratch, form, options)
        for done, item in enumerate(reader.items()):
            progress("Reading", min(done, reader.count), reader.count)
            decoded.add(item)
        if not decoded.labels:
            causes = "; ".join(map(str, decoded.skipped[:3])) or "it is empty"
            raise NetbrewError(f"No sample could be read ({causes}).", file=source)
        labelling = reader.labelling(decoded.labels)
        is_test = np.array(decoded.test_marks, bool)
        classes = labelling.values if labelling.class_names else np.zeros(len(is_test), np.int64)
        parts = split(reader, classes, is_test, options)
        _Writer(decoded, labelling, parts, progress).write(folder, out.resolve(), reader, options)
        train, test = ([decoded.places[index] for index in part] for part in parts)
        write_origins(folder, source, {"train": train, "test": test})
        _list_skipped(folder, decoded.skipped)
    remarks = [*reader.warnings, *_remarks(labelling, parts)]
    return Imported(open_dataset(out), decoded.skipped, reader.notes, remarks)


def _list_skipped(folder: Path, skipped: list[Skipped]) -> None:
    if skipped:
        report = "".join(f"{each}\n" for each in skipped)
        (folder / SKIPPED_FILE).write_bytes(report.encode(errors="backslashreplace"))


def _files(items: Iterable[Item | Skipped]) -> Iterator[Path]:
    contents = (item.content for item in items if isinstance(item, Item))
    return (content for content in contents if isinstance(content, Path))


def _measure_depth(reader: Reader, progress: Progress) -> int:
    """Over all the pictures, so that a dark one stays darker than a bright one."""

    def pictures() -> Iterator[Path]:
        for done, file in enumerate(_files(reader.items())):
            progress("Measuring the 16-bit pictures", min(done, reader.count), reader.count)
            yield file

    bits = used_bits(pictures()) or 16
    reader.notes.append(
        f"The 16-bit pictures hold values of up to {bits} bits, so 0 to {2**bits - 1:,} was "
        "scaled to 0 to 255."
    )
    return bits


def check_destination(out: Path) -> None:
    with suppress(OSError):  # writing will say what is wrong
        if out.exists() and (
            not out.is_dir() or any(not e.name.startswith(".") for e in out.iterdir())
        ):
            raise NetbrewError(
                "This exists, and an import never overwrites. Choose a new or empty folder.",
                file=out,
            )


def _check(options: ImportOptions) -> None:
    if options.size and not all(1 <= side <= LARGEST_SIDE for side in options.size):
        raise NetbrewError(f"A height or width must be from 1 to {LARGEST_SIDE}.")
    if options.test_share is not None and not 0 <= options.test_share < 1:
        raise NetbrewError("The test share must be at least 0 and less than 1.")


@dataclass
class _DecodedSamples:
    """The decoded samples, one after another in a file."""

    file: IO[bytes]
    form: SampleFormat | None
    options: ImportOptions
    labels: list[Label] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    test_marks: bytearray = field(default_factory=bytearray)
    skipped: list[Skipped] = field(default_factory=list)

    def add(self, item: Item | Skipped) -> None:
        if isinstance(item, Skipped):
            self.skipped.append(item)
            return
        try:
            values = self._values(item)
        except NetbrewError as error:
            self.skipped.append(Skipped(item.where, str(error)))
            return
        self.file.write(values.tobytes())
        self.labels.append(item.label)
        self.places.append(item.where)
        self.test_marks.append(item.is_test)

    def sample(self, index: int) -> Array:
        assert self.form is not None
        dtype = np.dtype(np.uint8 if self.form.is_picture else np.float32)
        size = math.prod(self.form.shape) * dtype.itemsize
        self.file.seek(index * size)
        return np.frombuffer(self.file.read(size), dtype).reshape(self.form.shape)

    def _values(self, item: Item) -> Array:
        content = item.content
        self.form = self.form or choose_format([item], self.options)
        if not isinstance(item.label, str | int) and not np.all(np.abs(item.label) < 3e38):
            raise NetbrewError("its label is not a finite number")
        if isinstance(content, Path):
            form = self.form or SampleFormat((1, 1, 1), True)  # to learn why it cannot be read
            return fitted(content, form.shape, self.options.fit, form.bits or 16)
        assert self.form is not None
        if self.form.is_picture and content.dtype == np.uint8 and content.ndim == 3:
            return fitted(content, self.form.shape, self.options.fit)
        if content.shape != self.form.shape or self.form.is_picture:
            raise NetbrewError(f"it is {format_shape(content.shape)} numbers, unlike the others")
        with np.errstate(over="ignore"):
            values = content.astype(np.float32)
        if not np.isfinite(values).all():
            raise NetbrewError("it holds a value that is not finite")
        return values


def _remarks(labelling: Labelling, parts: tuple[Indexes, Indexes]) -> list[str]:
    names = labelling.class_names or []
    remarks = [] if len(parts[1]) else ["There are no test samples."]
    seen: dict[str, str] = {}
    for name in names:
        twin = seen.setdefault(name.casefold().strip(" .,;:!*'\""), name)
        if twin != name and len(remarks) < 5:
            remarks.append(f'"{twin}" and "{name}" look alike, but were kept as two classes.')
    if len(names) == 1:
        remarks.append("There is only one class, so a classifier has nothing to learn.")
    if names:
        counts = np.bincount(labelling.values[parts[0]], minlength=len(names))
        for size, words in ((0, "No training sample"), (1, "Only one training sample")):
            if rare := [names[number] for number in np.flatnonzero(counts == size)]:
                remarks.append(f"{words} has the label {listed(rare, quoted=True, last='or')}.")
    return remarks


@dataclass
class _Writer:
    decoded: _DecodedSamples
    labelling: Labelling
    parts: tuple[Indexes, Indexes]
    progress: Progress
    _written: int = 0

    def write(self, folder: Path, final: Path, reader: Reader, options: ImportOptions) -> None:
        assert self.decoded.form is not None
        record = ImportRecord(
            options.fit, columns=reader.columns, targets=self.labelling.target_names
        )
        record = replace(record, bits=self.decoded.form.bits or 16)
        if record.targets and self.decoded.form.is_picture:
            record = replace(record, scale=PIXEL_SCALE)  # an HDF5Data layer cannot scale
        if options.standardize:
            record = self._with_statistics(record)
        for name, indexes in zip(("train", "test"), self.parts, strict=True):
            if not len(indexes):
                continue
            samples = self._samples(indexes, record)
            if self.labelling.class_names is None:
                writing.write_hdf5(folder, name, samples, final)
                continue
            records = ((three_axes(values), int(label)) for values, label in samples)
            mean = writing.write_samples(folder / f"{name}_lmdb", records)
            if name == "train":
                writing.write_mean(folder, mean)
                writing.write_class_names(folder, self.labelling.class_names)
        record.write(folder)

    def _with_statistics(self, record: ImportRecord) -> ImportRecord:
        """From the training part alone, so that nothing of the test part leaks into it."""
        train = self.parts[0]
        assert self.decoded.form is not None
        shape = self.decoded.form.shape
        if not (self.decoded.form.is_picture or is_picture(shape, any_channels=True)):
            mean, squares = np.zeros((2, math.prod(shape)))
            for count, index in enumerate(train, 1):  # Welford's method
                self.progress("Measuring the columns", count, len(train))
                step = (values := self.decoded.sample(index).ravel()) - mean
                mean += step / count
                squares += step * (values - mean)
            deviations = _usable(np.sqrt(squares / len(train)))
            record = replace(record, column_means=tuple(mean), column_deviations=deviations)
        if record.targets:
            targets = self.labelling.values[train]
            deviations = _usable(targets.std(axis=0))
            record = replace(
                record, target_means=tuple(targets.mean(axis=0)), target_deviations=deviations
            )
        return record

    def _samples(self, indexes: Indexes, record: ImportRecord) -> Iterator[tuple[Array, Array]]:
        for index in indexes:
            self.progress("Writing", self._written, len(self.decoded.labels))
            self._written += 1
            values, label = self.decoded.sample(index), self.labelling.values[index]
            if record.column_means:
                row = (values.ravel() - record.column_means) / record.column_deviations
                values = row.reshape(values.shape)
            if record.target_means:
                label = (label - record.target_means) / record.target_deviations
            yield (values if record.scale == 1 else values * record.scale), label


def _usable(deviations: Array) -> tuple[float, ...]:
    return tuple(np.where(deviations > 0, deviations, 1))
