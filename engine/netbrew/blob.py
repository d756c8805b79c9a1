"""Blob: a value and its gradient, both float32 in row-major (N, C, H, W) order."""

from __future__ import annotations

import math
import operator
from typing import Any, SupportsIndex

import numpy as np
from google.protobuf import wrappers_pb2
from numpy.typing import ArrayLike, NDArray

from netbrew.errors import BadTypeError, NetbrewError
from netbrew.proto.caffe_pb2 import BlobProto

Shape = tuple[int, ...]
Floats = NDArray[np.float32]

_LEGACY_SIZES = ("num", "channels", "height", "width")
MAX_AXES = 32
MAX_COUNT = 2**31 - 1  # Caffe's limit too: it counts with an int
_ALIGNMENT = 64  # bytes: a cache line, and the widest vector
_SLACK = 64  # floats either side, so that a kernel's vector load may overhang an array


def format_shape(shape: Shape) -> str:
    return "×".join(map(str, shape)) if shape else "scalar"


def check_shape(shape: Shape) -> None:
    """Refuse a shape that no blob can have."""
    if len(shape) > MAX_AXES:
        raise NetbrewError(f"A blob has at most {MAX_AXES} axes, not {len(shape)}. Remove some.")
    if any(size < 0 for size in shape):
        raise NetbrewError(f"The shape {format_shape(shape)} has a negative size. Correct it.")
    if math.prod(size or 1 for size in shape) > MAX_COUNT:
        raise NetbrewError(
            f"A blob of {format_shape(shape)} has more values than the limit of {MAX_COUNT:,}. "
            "Use a smaller batch, image or layer."
        )


def aligned_zeros(count: int) -> Floats:
    """A flat array that starts on a cache line and has readable zeros before and after it."""
    raw = np.zeros(count + 2 * _SLACK + _ALIGNMENT // 4, np.float32)
    start = _SLACK + -raw.ctypes.data % _ALIGNMENT // 4
    return raw[start : start + count]


class _Storage:
    """Memory that blobs can share. Like Caffe's, it comes at first use and never shrinks."""

    __slots__ = ("_values", "generation")

    def __init__(self) -> None:
        self._values: Floats | None = None
        self.generation = 0

    def view(self, count: int, shape: Shape) -> Floats:
        if self._values is None or self._values.size < count:
            self.generation += self._values is not None
            self._values = aligned_zeros(count)
        return self._values[:count].reshape(shape)

    @property
    def nbytes(self) -> int:
        return 0 if self._values is None else self._values.nbytes


class Blob:
    """`data` and `diff` are live arrays: write into them, as in `blob.data[...] = x`."""

    __slots__ = ("__weakref__", "_changes", "_count", "_data", "_diff", "_shape")

    def __init__(self, shape: Shape = ()) -> None:
        self._data, self._diff = _Storage(), _Storage()
        self._shape: Shape = ()
        self._count = 1
        self._changes = 0
        self.reshape(*shape)

    def __repr__(self) -> str:
        return f"<Blob {format_shape(self._shape)}>"

    @property
    def data(self) -> Floats:
        return self._data.view(self._count, self._shape)

    @data.setter
    def data(self, values: ArrayLike) -> None:
        self.data[...] = values

    @property
    def diff(self) -> Floats:
        return self._diff.view(self._count, self._shape)

    @diff.setter
    def diff(self, values: ArrayLike) -> None:
        self.diff[...] = values

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def count(self) -> int:
        return self._count

    @property
    def num(self) -> int:
        return self._legacy_size(0)

    @property
    def channels(self) -> int:
        return self._legacy_size(1)

    @property
    def height(self) -> int:
        return self._legacy_size(2)

    @property
    def width(self) -> int:
        return self._legacy_size(3)

    @property
    def nbytes(self) -> int:
        """Memory taken so far, whether shared or not."""
        return self._data.nbytes + self._diff.nbytes

    @property
    def layout(self) -> int:
        """Rises whenever the shape or the memory changes, so arrays taken earlier are stale."""
        return self._changes + self._data.generation + self._diff.generation

    def reshape(self, *dims: SupportsIndex) -> None:
        """Values survive unless the blob outgrows its memory."""
        shape = tuple(map(operator.index, dims))
        if shape != self._shape:
            check_shape(shape)
            self._shape, self._count = shape, math.prod(shape)
            self._changes += 1

    def share_data(self, other: Blob) -> None:
        if self._data is not other._data:
            self._changes += self._data.generation + 1
            self._data = other._data

    def share_diff(self, other: Blob) -> None:
        if self._diff is not other._diff:
            self._changes += self._diff.generation + 1
            self._diff = other._diff

    def become(self, other: Blob) -> None:
        """Takes the other's shape and memory, which is how a script replaces a net's blob."""
        if not isinstance(other, Blob):
            raise BadTypeError(
                f"A {type(other).__name__} cannot take a blob's place. Write the values into "
                "the blob: blob.data[...] = values."
            )
        self.reshape(*other.shape)
        self.share_data(other)
        self.share_diff(other)

    def _legacy_size(self, axis: int) -> int:
        if len(self._shape) > 4:
            raise NetbrewError(
                f"num, channels, height and width describe at most 4 axes, and this blob is "
                f"{format_shape(self._shape)}. Use its shape."
            )
        return self._shape[axis] if axis < len(self._shape) else 1


class BlobList(list[Blob]):
    """A layer's learnable blobs. Python layers grow it with pycaffe's `add_blob`."""

    def add_blob(self, *dims: int) -> None:
        self.append(Blob(dims))

    def __setitem__(self, place: Any, given: Any) -> None:
        """The net has hold of the blobs themselves, so they stay and take the new memory."""
        if not isinstance(place, slice):
            self[place].become(given)
        elif len(given := list(given)) != len(self[place]):
            super().__setitem__(place, given)
        else:
            for own, blob in zip(self[place], given, strict=True):
                own.become(blob)


# Between arrays and the BlobProto messages of Caffe's binary files


def is_legacy(proto: BlobProto) -> bool:
    """Whether it has the four sizes of 2014, padded with leading ones, in place of a shape."""
    return any(field.name in _LEGACY_SIZES for field, _ in proto.ListFields())


def shape_of(proto: BlobProto) -> tuple[int, ...]:
    if is_legacy(proto):
        return proto.num, proto.channels, proto.height, proto.width
    return tuple(proto.shape.dim)


def to_array(proto: BlobProto, diff: bool = False) -> Floats:
    shape = shape_of(proto)
    stored = (proto.double_diff or proto.diff) if diff else (proto.double_data or proto.data)
    if min(shape, default=0) < 0 or len(shape) > 32 or len(stored) != math.prod(shape):
        raise NetbrewError(
            f"A blob says its shape is {'×'.join(map(str, shape[:32])) or 'scalar'} but holds "
            f"{len(stored):,} values, so the file is damaged. Get a whole copy of it."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        return np.array(stored, np.float32).reshape(shape)


def from_array(data: ArrayLike, diff: ArrayLike | None = None) -> BlobProto:
    proto = BlobProto()
    proto.shape.SetInParent()
    proto.shape.dim.extend(np.shape(data))
    for number, values in (
        (BlobProto.DATA_FIELD_NUMBER, data),
        (BlobProto.DIFF_FIELD_NUMBER, diff),
    ):
        if values is not None:
            # Packed floats are bytes on the wire, and parsing those is far quicker than `extend`.
            packed = wrappers_pb2.BytesValue(value=np.asarray(values, "<f4").tobytes())
            if wire := packed.SerializeToString():
                proto.MergeFromString(bytes([number << 3 | 2]) + wire[1:])
    return proto
