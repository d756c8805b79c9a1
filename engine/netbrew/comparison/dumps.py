"""Reads the blobs that another tool has written out, a file for each."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netbrew.blob import Shape
from netbrew.data.importing.folders import files_under
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.export.naming import file_stem
from netbrew.model.samples import read_tensor
from netbrew.util import files
from netbrew.util.text import decode, read_text

QUANTIZATION_FILE = "quantization.json"
_TEXT, _RAW = (".txt", ".csv", ".tsv"), (".bin", ".raw", ".dat", ".tensor")
_LARGEST = 1 << 30
_RAW_TYPES = {1: ("u1", "i1"), 2: ("<f2", "<i2"), 4: ("<f4",), 8: ("<f8",)}


class Quantization(NamedTuple):
    """A value is (stored - zero_point) × scale."""

    scale: float
    zero_point: float = 0


class Reading(NamedTuple):
    """One way to understand a dump."""

    values: Array  # in Caffe's order
    step: float = 0  # between two values that it could hold
    precision: str = "single"  # or "half" or "whole"
    note: str = ""
    origin: object = None  # equal for readings of one dump or blob


@dataclass(frozen=True)
class Dump:
    path: Path
    quantization: Quantization | None

    def readings(self, ours: Array) -> Iterator[Reading]:
        """Channels first and last, in each type that its size allows. At least one."""
        found = list(self._stored(ours.size))
        fitting = [each for each in found if each.values.size == ours.size]
        if not fitting:
            yield found[0]
        for stored in fitting:
            for values, note in _layouts(stored.values, ours.shape):
                yield self._dequantized(stored._replace(values=values, note=note), ours)

    def _stored(self, size: int) -> Iterator[Reading]:
        suffix = self.path.suffix.lower()
        if suffix == ".npy":
            yield _typed(np.array(read_tensor(self.path)))
        elif suffix in _TEXT:
            yield _read_text(self.path, size)
        else:
            content = files.read_bytes(self.path, _LARGEST)
            width, rest = divmod(len(content), max(size, 1))
            for kind in _RAW_TYPES.get(
                0 if rest else width, ("u1" if len(content) % 4 else "<f4",)
            ):
                yield _typed(np.frombuffer(content, kind))

    def _dequantized(self, stored: Reading, ours: Array) -> Reading:
        with np.errstate(invalid="ignore"):
            values = stored.values.astype(np.float64)
        if stored.precision != "whole" or np.array_equal(values, ours):
            return stored._replace(values=values)
        given, note = self.quantization, stored.note
        if given is None:
            scale = np.mean((values - values.mean()) * ours) / (values.var() or 1)
            scale = abs(float(scale)) or 1
            given = Quantization(scale, float(values.mean() - ours.mean() / scale))
            fitted = f"taken to have the scale {scale:.4g} and zero point {given.zero_point:.0f}"
            note = ", ".join(filter(None, (note, fitted)))
        return Reading((values - given.zero_point) * given.scale, given.scale, "whole", note)


def find_dumps(folder: Path, quantization: Quantization | None = None) -> dict[str, Dump]:
    """By the `dump_key` of their names. `quantization` is for those that have none noted."""
    if not folder.is_dir():
        raise NetbrewError("This is not a folder. Give the one that holds the dumps.", file=folder)
    own, found = _read_quantization(folder / QUANTIZATION_FILE), {}
    for path in map(Path, files_under(folder)):
        if path.suffix.lower() in (".npy", *_TEXT, *_RAW):
            key = dump_key(path.relative_to(folder).with_suffix("").as_posix())
            found[key] = Dump(path, own.get(key, quantization))
    for key, dump in list(found.items()):  # as in 003_conv1_out
        bare = re.sub(r"^\d+_|_(out|output|\d+(x\d+)+)$", "", key)
        found.setdefault(bare, Dump(dump.path, own.get(bare, dump.quantization)))
    return found


def dump_key(name: str) -> str:
    return re.sub(r"[-.]", "_", file_stem(name)).casefold()


def _read_quantization(path: Path) -> dict[str, Quantization]:
    if not path.exists():
        return {}
    try:
        return {
            dump_key(name): Quantization(float(each["scale"]), float(each.get("zero_point", 0)))
            for name, each in json.loads(read_text(path)[0]).items()
        }
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        message = 'This cannot be read. Write {"conv1": {"scale": 0.02, "zero_point": 128}, …}.'
        raise NetbrewError(message, file=path) from error


def _typed(values: Array) -> Reading:
    precision = "whole" if values.dtype.kind != "f" else "half" if values.itemsize < 4 else "single"
    return Reading(values, precision=precision)


def _read_text(path: Path, size: int) -> Reading:
    text = (decode(files.read_bytes(path, _LARGEST)) or ("\0",))[0]
    text = re.sub(r"(?m)#.*$|[\[\]()\"]", " ", text)
    words = re.findall(r"[^\s,;]+", text)
    if len(words) != size == len(spaced := re.findall(r"[^\s;]+", text)):  # decimal commas
        words = [word.replace(",", ".") for word in spaced]
    try:
        values = np.array(words, np.float64)
    except ValueError as error:
        message = f"This holds more than numbers ({error}). Write only the blob's values."
        raise NetbrewError(message, file=path) from error
    if all(word.lstrip("+-").isdecimal() for word in words) and np.ptp(np.append(values, 0)) > 1:
        return Reading(values, precision="whole")
    decimals = max((len(word.partition(".")[2]) for word in words[:1000]), default=0)
    return Reading(values, 0 if "e" in text.lower() else 10.0**-decimals)


def _layouts(values: Array, shape: Shape) -> Iterator[tuple[Array, str]]:
    """A shape that a .npy file states rules out those that it is not."""
    last = (shape[0], *shape[2:], shape[1]) if len(shape) > 2 else shape
    stated = _squeezed(values.shape) if len(_squeezed(values.shape)) > 1 else None
    is_first, is_last = (stated == _squeezed(each) for each in (shape, last))
    if is_first or not is_last:
        yield values.reshape(shape), ""
    if len(shape) > 2 and shape[1] > 1 < math.prod(shape[2:]) and (is_last or not is_first):
        yield np.moveaxis(values.reshape(last), -1, 1), "channels last"


def _squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)
