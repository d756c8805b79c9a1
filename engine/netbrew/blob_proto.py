"""Between arrays and the BlobProto messages of Caffe's binary files."""

import math

import numpy as np
from google.protobuf import wrappers_pb2
from numpy.typing import ArrayLike

from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import BlobProto

_LEGACY_SIZES = ("num", "channels", "height", "width")


def is_legacy(proto: BlobProto) -> bool:
    """Whether it has the four sizes of 2014, padded with leading ones, in place of a shape."""
    return any(field.name in _LEGACY_SIZES for field, _ in proto.ListFields())


def shape_of(proto: BlobProto) -> tuple[int, ...]:
    if is_legacy(proto):
        return proto.num, proto.channels, proto.height, proto.width
    return tuple(proto.shape.dim)


def to_array(proto: BlobProto, diff: bool = False) -> np.typing.NDArray[np.float32]:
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
