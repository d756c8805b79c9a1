"""Sources whose samples are already arrays: IDX, CIFAR-10, .npz, and LMDB or HDF5 to copy."""

from __future__ import annotations

import gzip
import math
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.data.dataset import ImportRecord, open_dataset
from netbrew.data.importing.reader import Item, Label, Labelling, Reader, Skipped
from netbrew.data.origins import origin_of
from netbrew.data.source import Array
from netbrew.data.text_files import class_names_beside
from netbrew.errors import NetbrewError
from netbrew.util.file_kinds import FileKind, kind_of_file, refuse_other_kind

CIFAR_CLASSES = (
    "airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck",
)  # fmt: skip
_CIFAR_RECORD = 1 + 3 * 32 * 32
_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_LARGEST_SAMPLE = 1 << 28
_TEST_NAME = re.compile("test|t10k|val", re.IGNORECASE)


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (
        OSError, EOFError, ValueError, KeyError, NotImplementedError, struct.error, zlib.error,
        tarfile.TarError, zipfile.BadZipFile,
    ) as error:  # fmt: skip
        if kind_of_file(path) not in (FileKind.ARCHIVE, FileKind.NUMPY):
            refuse_other_kind(path, FileKind.ARRAYS)
        raise NetbrewError(
            f"The file cannot be read as {kind}: it is truncated, corrupt or of another kind. "
            "Get a whole copy of it.",
            file=path,
        ) from error


def _rows(file: IO[bytes], count: int, shape: Shape, dtype: np.dtype[Any]) -> Iterator[Array]:
    size = math.prod(shape) * dtype.itemsize
    if not 0 < size <= _LARGEST_SAMPLE:
        raise ValueError("no sample has this size")
    for _ in range(count):
        yield np.frombuffer(file.read(size), dtype).reshape(shape)


def _as_sample(values: Array) -> Array:
    """From the layouts of other tools, with RGB colours, to C×H×W in BGR order."""
    if values.ndim == 2:
        return values[None]
    if values.ndim == 3 and values.shape[2] in (1, 3, 4) and len(values) not in (1, 3):
        values = values.transpose(2, 0, 1)[:3]
    return values[::-1] if values.ndim == 3 and len(values) == 3 else np.atleast_1d(values)


def _check_counts(path: Path, samples: int, labels: int) -> None:
    if samples != labels:
        raise NetbrewError(
            f"There are {samples:,} samples but {labels:,} labels. Give one label for each.",
            file=path,
        )


def _unzipped(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        is_gzip = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if is_gzip else path.open("rb")


def idx_axes(path: Path) -> int:
    """0 if this is not an IDX file."""
    try:
        with _unzipped(path) as file:
            head = file.read(4)
    except (OSError, EOFError, zlib.error):
        return 0
    return head[3] if len(head) == 4 and head[:2] == b"\0\0" and head[2] in _IDX_TYPES else 0


class IdxReader(Reader):
    """MNIST's format: a file of images with one of labels beside it, or a folder of such pairs."""

    kind = "IDX files"

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path)
        pairs = {_idx_key(file): self._pair(file) for file in sorted(files)}
        self._pairs = sorted(pairs.values(), key=lambda pair: self._is_test(pair[0]))
        self.has_test_part = len({self._is_test(images) for images, _ in self._pairs}) > 1
        self.class_names = class_names_beside(files[0])
        for images, labels in self._pairs:
            with self._opened(images) as (_, shape, _), self._opened(labels) as (_, counted, _):
                _check_counts(images, shape[0], counted[0])
            self.count += shape[0]

    def items(self) -> Iterator[Item | Skipped]:
        for images, label_file in self._pairs:
            with self._opened(label_file) as (file, shape, dtype):
                labels = [row.item() for row in _rows(file, shape[0], (), dtype)]
            is_test = self.has_test_part and self._is_test(images)
            with self._opened(images) as (file, shape, dtype):
                for index, row in enumerate(_rows(file, shape[0], shape[1:], dtype)):
                    yield Item(_as_sample(row), labels[index], f"sample {index}", is_test)
                file.read(1)  # gzip checks its sum only at the end

    def _is_test(self, file: Path) -> bool:
        return bool(_TEST_NAME.search(file.name))

    def _pair(self, file: Path) -> tuple[Path, Path]:
        twins = [e for e in sorted(file.parent.iterdir()) if _idx_key(e) == _idx_key(file)]
        images = next((twin for twin in [file, *twins] if idx_axes(twin) > 1), None)
        labels = next((twin for twin in [file, *twins] if idx_axes(twin) == 1), None)
        if images is None or labels is None:
            raise NetbrewError(
                f"The IDX file of {'labels' if images else 'images'} that goes with this one was "
                'not found. Put it in the same folder, with "images" and "labels" in their names.',
                file=file,
            )
        return images, labels

    @contextmanager
    def _opened(self, path: Path) -> Iterator[tuple[IO[bytes], Shape, np.dtype[Any]]]:
        with _reading(path, "IDX"), _unzipped(path) as file:
            _, kind, axes = struct.unpack(">HBB", file.read(4))
            yield file, struct.unpack(f">{axes}I", file.read(4 * axes)), np.dtype(_IDX_TYPES[kind])


def _idx_key(file: Path) -> str:
    return re.sub(r"images?|labels?|idx[0-9]?|ubyte|gz$|[-_.]", "", file.name.lower())


class CifarReader(Reader):
    """CIFAR-10's binary version: batch files, their folder, or the archive as it is downloaded."""

    kind = "CIFAR-10 binary files"

    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path)
        self._files = sorted(files)
        self.class_names = list(CIFAR_CLASSES)
        is_archive = files[0].suffix != ".bin"
        self.count = 60_000 if is_archive else sum(f.stat().st_size for f in files) // _CIFAR_RECORD
        self.has_test_part = is_archive or len({"test" in file.name for file in files}) > 1

    def items(self) -> Iterator[Item | Skipped]:
        for path in self._files:
            with _reading(path, "CIFAR-10's binary version"):
                if path.suffix == ".bin":
                    with path.open("rb") as file:
                        yield from self._batch(file, path.name, path.stat().st_size)
                    continue
                with tarfile.open(path, "r|*") as archive:  # read in passing, never unpacked
                    for member in archive:
                        name = member.name.rpartition("/")[2]
                        if name == "data_batch_1":
                            raise NetbrewError(
                                "This is CIFAR-10's Python version, whose pickles could run code. "
                                "Get the binary version, cifar-10-binary.tar.gz.",
                                file=path,
                            )
                        if member.isfile() and name.endswith(".bin") and name[0] != ".":
                            content = cast(IO[bytes], archive.extractfile(member))
                            yield from self._batch(content, name, member.size)

    def _batch(self, file: IO[bytes], name: str, size: int) -> Iterator[Item]:
        if size % _CIFAR_RECORD:
            raise ValueError("not a whole number of records")
        is_test = self.has_test_part and "test" in name
        records = _rows(file, size // _CIFAR_RECORD, (_CIFAR_RECORD,), np.dtype("u1"))
        for index, record in enumerate(records):
            if record[0] >= len(CIFAR_CLASSES):
                raise ValueError("not one of the ten classes")
            where = f"sample {index} of {name}"
            yield Item(record[1:].reshape(3, 32, 32)[::-1], int(record[0]), where, is_test)


class NpzReader(Reader):
    """NumPy's archive, with samples and labels under the usual names: x and y, x_train..."""

    kind = "a NumPy archive"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with _reading(path, ".npz"), zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
        shapes = {}
        for name in names:
            with self._opened(name) as (_, shape, _, _):
                shapes[name] = shape or (0,)
        self._pairs = self._find_pairs(shapes)
        self.has_test_part = len(self._pairs) > 1
        for samples, labels in self._pairs:
            _check_counts(path, shapes[samples][0], shapes[labels][0])
            self.count += shapes[samples][0]
        for name in names:
            if name.lower().removesuffix(".npy") in ("class_names", "classes", "label_names"):
                self.class_names = [_text(row) for row in self._array_rows(name)]

    def items(self) -> Iterator[Item | Skipped]:
        for part, (samples, labels) in enumerate(self._pairs):
            rows = zip(self._array_rows(samples), self._array_rows(labels), strict=True)
            for index, (values, label) in enumerate(rows):
                where = f"row {index} of {samples.removesuffix('.npy')}"
                if values.dtype.kind not in "fiub":
                    raise NetbrewError(f"The {where} does not hold numbers.", file=self.path)
                if label.dtype.kind in "US":
                    yield Item(_as_sample(values), _text(label), where, part > 0)
                else:
                    number = label.item() if label.size == 1 else label.ravel()
                    yield Item(_as_sample(values), number, where, part > 0)

    def _find_pairs(self, shapes: dict[str, Shape]) -> list[tuple[str, str]]:
        def find(roles: tuple[str, ...], parts: tuple[str, ...]) -> str | None:
            keys = {re.sub(r"[-_]|s?\.npy$|s(?=_)", "", name.lower()): name for name in shapes}
            spellings = (s for p in parts for r in roles for s in (r + p, p + r))
            return next((keys[spelling] for spelling in spellings if spelling in keys), None)

        pairs = []
        for parts in (("train", ""), ("test", "val", "valid")):
            samples = find(("x", "image", "data", "feature", "input"), parts)
            labels = find(("y", "label", "target"), parts)
            if samples and labels:
                pairs.append((samples, labels))
        if not pairs and len(shapes) == 2:
            samples, labels = sorted(shapes, key=lambda name: -math.prod(shapes[name]))
            pairs.append((samples, labels))
        if not pairs:
            held = (f"{n.removesuffix('.npy')} ({format_shape(s)})" for n, s in shapes.items())
            raise NetbrewError(
                "It is not clear which arrays are the samples and which the labels. Name them x "
                "and y, or x_train, y_train, x_test and y_test. "
                f"It has: {', '.join(held) or 'none'}.",
                file=self.path,
            )
        return pairs

    def _array_rows(self, name: str) -> Iterator[Array]:
        with self._opened(name) as (file, shape, is_fortran, dtype):
            if is_fortran:  # its samples are interleaved, so it cannot be streamed
                whole = np.frombuffer(file.read(), dtype).reshape(shape, order="F")
                yield from map(np.asarray, whole)
            else:
                yield from _rows(file, shape[0] if shape else 0, shape[1:], dtype)

    @contextmanager
    def _opened(self, name: str) -> Iterator[tuple[IO[bytes], Shape, bool, np.dtype[Any]]]:
        npy: Any = np.lib.format
        with (
            _reading(self.path, ".npz"),
            zipfile.ZipFile(self.path) as zip_,
            zip_.open(name) as file,
        ):
            is_first = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
            shape, is_fortran, dtype = read_header(file)
            if dtype.kind not in "fiubUS":
                raise NetbrewError(
                    f'"{name.removesuffix(".npy")}" holds {dtype} values; pickled objects could '
                    "run code, and are never loaded. Save plain numbers or strings.",
                    file=self.path,
                )
            yield file, shape, is_fortran, dtype


def _text(value: Array) -> str:
    item = value.ravel()[0].item()
    return item.decode(errors="replace") if isinstance(item, bytes) else str(item)


class StoredReader(Reader):
    """An LMDB or HDF5 data set, to be shuffled, split or resized into a new one."""

    kind = "an existing data set"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        dataset = open_dataset(path)
        self._parts = [part for part in (dataset.train, dataset.test) if part is not None]
        if len(dataset.train.shapes) < 2:
            raise NetbrewError("The data has no labels, so there is nothing to import.", file=path)
        self.count = sum(part.count for part in self._parts)
        self.has_test_part = dataset.test is not None
        self.class_names = dataset.class_names
        self._record = dataset.import_record or ImportRecord()
        self.columns = self._record.columns

    def items(self) -> Iterator[Item | Skipped]:
        for part in self._parts:
            step = max((1 << 20) // max(math.prod(part.shapes[0]), 1), 1) if part.is_quick else 8
            for start in range(0, part.count, step):
                indexes = np.arange(start, min(start + step, part.count))
                inputs, labels = part.read(indexes)[:2]
                for index, values, label in zip(indexes.tolist(), inputs, labels, strict=True):
                    label = self._record.in_own_units(label.ravel())
                    number = label.item() if label.size == 1 else label.ravel()
                    is_test = part is not self._parts[0]
                    yield Item(self._original(values), number, origin_of(part, index), is_test)

    def labelling(self, labels: Sequence[Label]) -> Labelling:
        if not self._record.targets:
            return super().labelling(labels)
        values = np.array(labels, np.float64).reshape(len(labels), -1)
        return Labelling(values, None, self._record.targets)

    def _original(self, values: Array) -> Array:
        """As it was before an import of ours: pixels, or a row in the table's own units."""
        record = self._record
        if record.column_means:
            row = values.ravel() * record.column_deviations + record.column_means
            values = row.reshape(values.shape)
        if record.scale != 1:
            values = np.round(values / record.scale).astype(np.uint8)
        return values.ravel() if record.columns else np.atleast_1d(values)
