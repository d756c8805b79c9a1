"""Databases made as by Caffe's convert_imageset and extract_features, and compute_image_mean."""

from __future__ import annotations

import io
import logging
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from netbrew.blob import format_shape
from netbrew.data import writing
from netbrew.data.datum import make_datum, three_axes
from netbrew.data.image_list import Finder, ListEntry, entries, label_of
from netbrew.data.images import Pixels, decode_image, resize_bilinear
from netbrew.data.leveldb_writing import write_leveldb
from netbrew.data.lmdb_source import open_lmdb
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import Datum
from netbrew.util import files
from netbrew.util.seeding import next_seed
from netbrew.util.wording import plural

log = logging.getLogger(__name__)

BACKENDS = {"lmdb": writing.write_keyed_lmdb, "leveldb": write_leveldb}
_LONGEST_KEY = 511  # LMDB's


@dataclass(frozen=True)
class Conversion:
    gray: bool = False
    shuffle: bool = False
    size: tuple[int, int] | None = None  # height and width
    check_size: bool = False
    encoded: bool = False
    encode_type: str = ""  # a suffix; by default each file's own


def convert_imageset(root: str, list_file: Path, out: Path, backend: str, how: Conversion) -> None:
    """As in Caffe, a file that cannot be read is left out with a warning."""
    listed = [(entry, label_of(entry, list_file)) for entry in entries(list_file)]
    if how.shuffle:
        np.random.default_rng(next_seed()).shuffle(listed)
    log.info("A total of %d images.", len(listed))
    is_folder = root and os.path.isdir(root)  # noqa: PTH112 (it never raises)
    finder = Finder(list_file, None, os.path.join(root, "") if is_folder else root)  # noqa: PTH118

    def records() -> Iterator[tuple[bytes, bytes]]:
        done, first = 0, None
        for number, (entry, label) in enumerate(listed):
            try:
                datum, shape = _image_datum(finder, entry, how)
            except NetbrewError as error:
                log.warning(
                    '%s:%d: "%s" is left out: %s.', list_file, entry.line, entry.name, error
                )
                continue
            first = first or shape
            if how.check_size and shape != first:
                raise NetbrewError(
                    f'"{entry.name}" is {format_shape(shape)}, and the first image is '
                    f"{format_shape(first)}. Give --resize_height and --resize_width.",
                    file=list_file,
                    line=entry.line,
                )
            datum.label, done = label, done + 1
            key = b"%08d_%s" % (number, os.fsencode(entry.name))
            yield key[:_LONGEST_KEY], datum.SerializeToString()
            if done % 1000 == 0:
                log.info("Processed %d files.", done)
        if not done:
            raise NetbrewError("No image could be read. Check the root folder.", file=list_file)
        log.info("Processed %d files.", done)

    _write(out, backend, records())


def _image_datum(
    finder: Finder, entry: ListEntry, how: Conversion
) -> tuple[Datum, tuple[int, ...]]:
    if (file := finder.find(entry.name)) is None:
        raise NetbrewError("there is no such file")
    pixels = decode_image(file, not how.gray)
    pixels = resize_bilinear(pixels, *how.size) if how.size else pixels
    if not how.encoded and not how.encode_type:
        datum = make_datum(pixels)
        datum.encoded = False
        return datum, pixels.shape
    formats = Image.registered_extensions()
    wanted = formats.get(f".{(how.encode_type or file.suffix).lstrip('.').lower()}")
    if wanted not in Image.SAVE:
        raise NetbrewError(f'it cannot be encoded as "{how.encode_type or file.suffix}"')
    is_unchanged = not how.size and not how.gray and wanted == formats.get(file.suffix.lower())
    content = files.read_bytes(file, 2**31 - 1) if is_unchanged else _encoded(pixels, wanted)
    return Datum(data=content, encoded=True), pixels.shape


def _encoded(pixels: Pixels, kind: str) -> bytes:
    content = io.BytesIO()
    rows = pixels[0] if len(pixels) == 1 else pixels[::-1].transpose(1, 2, 0)
    Image.fromarray(rows).save(content, kind, quality=95)  # OpenCV's
    return content.getvalue()


def image_mean(database: Path) -> Array:
    source = open_lmdb(database)
    total = np.zeros(source.shapes[0])
    for start in range(0, source.count, 256):
        indexes = np.arange(start, min(start + 256, source.count))
        for index, values in zip(indexes.tolist(), source.read(indexes)[0], strict=True):
            if values.shape != total.shape:
                raise NetbrewError(
                    f"Record {index:,} is {format_shape(values.shape)}, and the first is "
                    f"{format_shape(total.shape)}. A mean image needs records of one size.",
                    file=database,
                )
            total += values
    return total / source.count


def extract_features(net: Net, outs: Mapping[str, Path], batches: int, backend: str) -> None:
    """Each blob that `outs` names goes into its database, a record for each sample."""
    for name, out in outs.items():
        _refuse_existing(out)
        if name not in net.blobs or not net.blobs[name].shape:
            raise NetbrewError(
                f'The net has no blob "{name}" with a value for each sample. `netbrew check` '
                "lists its blobs.",
                file=net.definition.path,
            )
    with ExitStack() as stack:
        spools = {name: stack.enter_context(tempfile.TemporaryFile()) for name in outs}
        for _ in range(batches):
            for name, values in net.forward(list(outs)).items():
                if name in spools:
                    np.save(spools[name], values)
        for name, spool in spools.items():
            spool.seek(0)
            samples = (sample for _ in range(batches) for sample in np.load(spool))
            data = (make_datum(three_axes(each)).SerializeToString() for each in samples)
            _write(outs[name], backend, writing.counted(data))
            log.info(
                "Extracted %s of %s into %s", plural(batches, "batch", "batches"), name, outs[name]
            )


def _write(out: Path, backend: str, records: Iterable[tuple[bytes, bytes]]) -> None:
    _refuse_existing(out)
    with writing.new_folder(out) as folder:
        BACKENDS[backend](folder, records)


def _refuse_existing(out: Path) -> None:
    if os.path.lexists(out):
        raise NetbrewError("This exists. Remove it, or choose another name.", file=out)
