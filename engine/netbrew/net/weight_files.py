"""Reading and writing .caffemodel files, binary and HDF5."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from google.protobuf.message import DecodeError, Message
from numpy.typing import ArrayLike

from netbrew.blob import MAX_COUNT, Floats, Shape, from_array, is_legacy, to_array
from netbrew.errors import NetbrewError
from netbrew.layers.base import Layer
from netbrew.proto.caffe_pb2 import BlobProto, NetParameter, WeightFile
from netbrew.util import files
from netbrew.util.file_kinds import FileKind, is_hdf5, refuse_other_kind

_LARGEST_MESSAGE = 2**31 - 1  # protobuf's limit
_M = TypeVar("_M", bound=Message)


@dataclass(frozen=True)
class StoredBlob:
    values: Floats
    padded: bool = False  # whether leading ones in its shape may be only padding

    @classmethod
    def of(cls, proto: BlobProto) -> StoredBlob:
        return cls(to_array(proto), is_legacy(proto))

    def fits(self, shape: Shape) -> bool:
        padding = (1,) * (self.values.ndim - len(shape)) if self.padded else ()
        return self.values.shape == padding + shape


@dataclass(frozen=True)
class StoredLayer:
    name: str
    blobs: dict[int, StoredBlob]  # by index: Caffe's HDF5 files leave out shared blobs

    @classmethod
    def of(cls, name: str, values: Iterable[ArrayLike]) -> StoredLayer:
        return cls(name, {n: StoredBlob(np.array(e, np.float32)) for n, e in enumerate(values)})


def read_weights(path: files.StrPath) -> list[StoredLayer]:
    """The layers of the file that have blobs, in order."""
    refuse_other_kind(path, FileKind.CAFFEMODEL)
    if is_hdf5(path):
        with reading_hdf5(path, "caffemodel") as file:
            return _hdf5_layers(file["data"])
    net = read_model(path)
    found = [(layer.name, layer.blobs) for layer in net.layer]
    for old in net.layers:
        found.append((old.name or old.layer.name, old.blobs or old.layer.blobs))
    try:
        return [
            StoredLayer(str(name), dict(enumerate(map(StoredBlob.of, blobs))))
            for name, blobs in found
            if blobs
        ]
    except NetbrewError as error:
        raise NetbrewError(error.problems, file=Path(path)) from error


def read_model(path: files.StrPath) -> WeightFile:
    """A binary caffemodel. Its layers' settings stay unread, as each fork numbers its own."""
    refuse_other_kind(path, FileKind.CAFFEMODEL)
    net = read_message(path, WeightFile(), "caffemodel")
    if not net.layer and not net.layers:
        raise damaged(path, "caffemodel")
    return net


def write_weights(
    path: files.StrPath, net_name: str, layers: Sequence[Layer], *, diffs: bool = False
) -> None:
    """Also stores the layers' definitions, as Caffe does, so that the file describes its net."""
    net = NetParameter(name=net_name)
    for layer in layers:
        stored = net.layer.add()
        stored.CopyFrom(layer.layer_param)
        del stored.blobs[:]
        for blob in layer.blobs:
            stored.blobs.append(from_array(blob.data, blob.diff if diffs else None))
    write_message(path, net)


def write_weights_hdf5(
    path: files.StrPath, layers: Sequence[Layer], *, diffs: bool = False
) -> None:
    with writing_hdf5(path) as file:
        for part in ("data", "diff") if diffs else ("data",):
            root = file.create_group(part)
            for layer in layers:
                for index, blob in enumerate(layer.blobs):
                    key = f"{layer.name}/{index}"
                    if key in root or not layer.name or layer.name.startswith("/"):
                        raise NetbrewError(
                            "HDF5 files need a distinct name, with no leading slash, for each "
                            "layer with weights. Rename the layer or use the binary format.",
                            layer=layer.name,
                        )
                    root[key] = getattr(blob, part)


def read_message(path: files.StrPath, message: _M, kind: str) -> _M:
    try:
        message.ParseFromString(files.read_bytes(path, _LARGEST_MESSAGE))
    except DecodeError as error:
        raise damaged(path, kind) from error
    return message


def write_message(path: files.StrPath, message: Message) -> None:
    try:
        content = message.SerializePartialToString()
    except Exception as error:  # protobuf's backends differ in what they raise for this
        raise NetbrewError(
            "Caffe's binary format holds at most 2 GB. Use snapshot_format: HDF5 or save_hdf5.",
            file=Path(path),
        ) from error
    files.write_bytes(path, content)


def damaged(path: files.StrPath, kind: str) -> NetbrewError:
    return NetbrewError(
        f"This is not a whole {kind} file: it is cut short, damaged or of another kind. "
        "Check the path, or copy the file again.",
        file=Path(path),
    )


@contextmanager
def reading_hdf5(path: files.StrPath, kind: str) -> Iterator[Any]:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            yield file
    except NetbrewError:
        raise
    except (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise damaged(path, kind) from error


@contextmanager
def writing_hdf5(path: files.StrPath) -> Iterator[Any]:
    import h5py

    # Built in memory, because HDF5 cannot close a file cleanly once the disk is full.
    with h5py.File.in_memory() as file:
        yield file
        file.flush()
        files.write_bytes(path, file.id.get_file_image())


def hdf5_floats(dataset: Any) -> Floats:
    if dataset.size > MAX_COUNT or dataset.external or dataset.is_virtual:
        raise ValueError("not a blob")
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(dataset[()], np.float32)


def _hdf5_layers(root: Any) -> list[StoredLayer]:
    layers: dict[str, dict[int, StoredBlob]] = {}

    def visit(key: str, item: Any) -> None:
        name, _, index = key.rpartition("/")  # a slash in a layer's name nests its group
        if hasattr(item, "dtype"):
            layers.setdefault(name, {})[int(index)] = StoredBlob(hdf5_floats(item))

    root.visititems(visit)
    return [StoredLayer(name, blobs) for name, blobs in layers.items()]
