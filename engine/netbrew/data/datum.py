"""Datum, the record of Caffe's databases, to and from arrays."""

from __future__ import annotations

import math

import numpy as np
from google.protobuf.message import DecodeError

from netbrew.blob import format_shape
from netbrew.data.images import decode_image
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import Datum


def parse_datum(record: bytes) -> Datum:
    try:
        return Datum.FromString(record)
    except DecodeError as error:
        raise NetbrewError("it is not a Caffe Datum") from error


def datum_values(datum: Datum, color: bool | None = None) -> Array:
    """C×H×W bytes or floats. `color` forces an encoded image to three channels or to one."""
    if datum.encoded:
        return decode_image(datum.data, color)
    shape = (datum.channels, datum.height, datum.width)
    pixels = datum.data
    values = np.frombuffer(pixels, np.uint8) if pixels else np.array(datum.float_data, np.float32)
    if min(shape) <= 0 or values.size != math.prod(shape):
        size = {4.0: "float32", 8.0: "float64"}.get(len(pixels) / max(math.prod(shape), 1))
        hint = f", as {size} bytes would give. Floats belong in float_data" if size else ""
        raise NetbrewError(
            f"it claims to be {format_shape(shape)} but holds {values.size} values{hint}"
        )
    return values.reshape(shape)


def make_datum(values: Array, label: int | None = None) -> Datum:
    """Bytes stay bytes, and anything else becomes floats."""
    channels, height, width = values.shape
    datum = Datum(channels=channels, height=height, width=width, label=label)
    if values.dtype == np.uint8:
        datum.data = values.tobytes()
    else:
        datum.float_data.extend(values.astype(np.float32).ravel().tolist())
    return datum


def three_axes(values: Array) -> Array:
    """A Datum has exactly three: a row of a table becomes that many channels of 1×1."""
    if values.ndim > 3:
        return values.reshape(-1, *values.shape[-2:])
    return values.reshape((*values.shape, 1, 1)[:3])
