"""What a file is, going by its content, so that one of the wrong kind can be called by its name."""

from __future__ import annotations

import enum
import re
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from netbrew.errors import NetbrewError
from netbrew.util.files import StrPath

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_HEAD = 4096
_MOST_FIELDS = 50  # of a protobuf message, which shows its kind in the first few
_VARINT, _BYTES = 0, 2  # protobuf's wire types


class FileKind(enum.Enum):
    """Each with its name in a sentence, and what to do with one that is not what was wanted."""

    PROTOTXT = "the text of a net or solver (.prototxt)", ""
    CAFFEMODEL = "a caffemodel", "It holds a net's trained weights."
    SOLVERSTATE = (
        "a solverstate",
        "It resumes a run (--snapshot); the run's weights are in the .caffemodel of the same name.",
    )
    MEAN = "a mean image (.binaryproto)", "It belongs in transform_param's mean_file."
    TEXT = "a table or a list", ""
    ARRAYS = "a file of samples (IDX, CIFAR-10 or .npz)", ""
    PICTURE = "a picture", ""
    LMDB = "an LMDB database", "A Data layer reads it."
    LEVELDB = "a LevelDB database", "A Data layer reads it."
    HDF5 = "HDF5 data", "An HDF5Data layer reads it."
    ONNX = "an ONNX model", ""
    PYTORCH = "a PyTorch file", ""
    KERAS = "a Keras model", ""
    TFLITE = "a TensorFlow Lite model", ""
    SAFETENSORS = "a safetensors file", ""
    PICKLE = "a Python pickle", "Loading one can run code, so Netbrew never does."
    NUMPY = "a NumPy file", ""
    SPREADSHEET = "a spreadsheet", "Save it as CSV."
    DOCUMENT = "a formatted document", "Save it as plain text."
    ARCHIVE = "an archive", "Unpack it."
    LFS_POINTER = (
        "a Git LFS pointer",
        "It only stands in for the real file: install Git LFS and run `git lfs pull`.",
    )
    WEB_PAGE = (
        "a web page",
        "The page was saved in place of the file: download it again by its Raw or Download link.",
    )

    def __init__(self, title: str, advice: str) -> None:
        self.title, self.advice = title, advice


_SIGNATURES = {
    FileKind.LFS_POINTER: rb"version https://git-lfs\.",
    FileKind.WEB_PAGE: rb"(?i)(\xef\xbb\xbf)?\s*(<!--.*?-->\s*)?<(!doctype html|html|head)[\s>]",
    FileKind.PICTURE: rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP",
    FileKind.PYTORCH: rb"\x80\x02\x8a\x0a\x6c\xfc\x9c|PK\x03\x04.{26}[^\0]{0,200}/data\.pkl",
    FileKind.PICKLE: rb"\x80[\x02-\x05][\x95c}\](]",
    FileKind.NUMPY: rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{0,200}\.npy",
    FileKind.TFLITE: rb"....TFL3",
    FileKind.SAFETENSORS: rb'....\0\0\0\0\{"',
    FileKind.DOCUMENT: rb"%PDF-|\{\\rtf",
    FileKind.LMDB: rb"\0{10}(\0{8})?\x08\0{5}\xde\xc0\xef\xbe",
    FileKind.ARCHIVE: rb"PK\x03\x04|\x1f\x8b\x08|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|.{257}ustar[\0 ]",
}
_ZIP_MEMBERS = {
    "xl/workbook.xml": FileKind.SPREADSHEET,
    "word/document.xml": FileKind.DOCUMENT,
    "model.weights.h5": FileKind.KERAS,
}
_PROTOTXT = rb"(?m)^\s*(layers?\s*:?\s*\{|(base_lr|input|net|train_net)\s*:)"


def is_hdf5(path: StrPath) -> bool:
    try:
        with Path(path).open("rb") as file:
            head = file.read(520)
    except (OSError, ValueError):
        return False  # whoever reads it next says why it cannot be read
    return _HDF5_SIGNATURE in (head[:8], head[512:])  # MATLAB puts a block of its own first


def refuse_other_kind(path: StrPath, wanted: FileKind) -> None:
    """Passes a file of the wanted kind or of no known kind, which its reader must then judge."""
    found = kind_of_file(path)
    if found is not None and found is not wanted:
        advice = f" {found.advice}" if found.advice else ""
        raise NetbrewError(
            f"This is {found.title}.{advice} What is needed here is {wanted.title}.",
            file=Path(path),
        )


def kind_of_file(path: StrPath) -> FileKind | None:
    """None if it is of no known kind, or cannot be read. Reads little of even a large file."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():  # reading a pipe would take its content, or wait for ever
            with Path(path).open("rb") as file:
                return _hdf5_kind(path) if is_hdf5(path) else _kind_in(file)
    return None


def _kind_in(file: BinaryIO) -> FileKind | None:
    head = file.read(_HEAD)
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return _zip_kind(file) if kind is FileKind.ARCHIVE else kind
    if not re.search(rb"[\0-\x08\x0e-\x19]", head):
        return FileKind.PROTOTXT if re.search(_PROTOTXT, head) else None
    fields = _protobuf_fields(file)
    if {(100, _BYTES), (2, _BYTES)} & fields and not any(
        wire == _VARINT and number < 5 for number, wire in fields
    ):
        return FileKind.CAFFEMODEL
    if {(1, _VARINT), (7, _BYTES)} <= fields and (5, _BYTES) not in fields:
        return FileKind.ONNX
    if {(1, _VARINT), (3, _BYTES)} <= fields:
        return FileKind.SOLVERSTATE
    if {(5, _BYTES), (8, _BYTES)} & fields and {(4, _VARINT), (7, _BYTES)} & fields:
        return FileKind.MEAN
    return None


def _protobuf_fields(file: BinaryIO) -> set[tuple[int, int]]:
    """The numbers and wire types of a message's first fields. Empty if it is not a message."""
    fields = set()
    file.seek(0)
    for _ in range(_MOST_FIELDS):
        if (tag := _varint(file)) is None:
            break
        number, wire = divmod(tag, 8)
        value = _varint(file)
        if not 0 < number <= 100 or wire not in (_VARINT, _BYTES) or value is None:
            return set()
        fields.add((number, wire))
        if wire == _BYTES:
            file.seek(min(value, 1 << 40), 1)
    return fields


def _varint(file: BinaryIO) -> int | None:
    value = 0
    for shift in range(0, 70, 7):
        if not (byte := file.read(1)):
            break
        value |= (byte[0] & 127) << shift
        if byte[0] < 128:
            return value
    return None


def _zip_kind(file: BinaryIO) -> FileKind:
    import zipfile

    with suppress(zipfile.BadZipFile, NotImplementedError), zipfile.ZipFile(file) as archive:
        names = (name for name in archive.namelist() if name in _ZIP_MEMBERS)
        return next(map(_ZIP_MEMBERS.__getitem__, names), FileKind.ARCHIVE)
    return FileKind.ARCHIVE


def _hdf5_kind(path: StrPath) -> FileKind | None:
    import h5py

    with suppress(KeyError, TypeError, RuntimeError), h5py.File(path, "r") as file:
        if "model_weights" in file or "layer_names" in file.attrs:
            return FileKind.KERAS
        if "history" in file and "iter" in file:
            return FileKind.SOLVERSTATE
        return FileKind.CAFFEMODEL if isinstance(file.get("data"), h5py.Group) else FileKind.HDF5
    return None
