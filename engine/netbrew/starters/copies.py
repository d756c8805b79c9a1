"""Stores varied copies of a small set's pictures, which gives stock Caffe the same variety."""

from __future__ import annotations

import copy
import math
import shutil
from collections.abc import Iterator, Mapping

import numpy as np

from netbrew.data import writing
from netbrew.data.augmentation import augmented
from netbrew.data.dataset import DataSet
from netbrew.data.importing.reader import Progress
from netbrew.data.source import Array, Indexes
from netbrew.layers.data.base import DataLayer
from netbrew.proto.caffe_pb2 import AugmentationParameter

VARIED_LMDB = "varied_lmdb"
_MOST_COPIES, _MOST_BYTES = 4000, 40_000_000
_MOST_OF_ONE = 80  # more add little
# Moving a picture blurs it a little, so the net must also see pictures as sharp as the test's.
_UNCHANGED_EVERY = 4
_AT_ONCE = 64


def copies_of(dataset: DataSet) -> Indexes | None:
    """The original of each copy, with rare classes copied most. None for a set that needs none."""
    source = dataset.train
    room = min(_MOST_COPIES, _MOST_BYTES // source.sample(0)[0].nbytes)
    if 2 * source.count > room:
        return None
    labels = np.ravel(np.asarray(source.labels(np.arange(source.count))))
    classes = [np.flatnonzero(labels == each) for each in np.unique(labels)]
    share = min(room, _MOST_OF_ONE * source.count) // len(classes)
    return np.concatenate([np.resize(each, max(share, len(each))) for each in classes])


def write_copies(
    dataset: DataSet, originals: Indexes, amounts: Mapping[str, float], progress: Progress
) -> None:
    """Shuffled, beside the data set's other files."""
    param = AugmentationParameter(**amounts)
    by_original = np.argsort(originals, kind="stable")
    ranks = np.empty(len(originals), np.int64)  # which copy of its original each one is
    grouped = originals[by_original]
    ranks[by_original] = np.arange(len(grouped)) - np.searchsorted(grouped, grouped)
    order = np.random.default_rng(0).permutation(len(originals))

    def samples() -> Iterator[tuple[Array, int]]:
        for done, draws in enumerate(np.array_split(order, math.ceil(len(order) / _AT_ONCE))):
            progress("Varying the pictures", done * _AT_ONCE, len(order))
            pictures, labels = map(np.array, dataset.train.read(originals[draws]))
            changed = ranks[draws] % _UNCHANGED_EVERY != 0
            if changed.any():
                values = augmented(pictures[changed], param, draws[changed], 0)
                pictures[changed] = values.round() if pictures.dtype.kind == "u" else values
            yield from zip(pictures, map(int, labels), strict=True)

    remove_copies(dataset)
    with writing.new_folder(dataset.folder / VARIED_LMDB) as folder:
        writing.write_samples(folder, samples())


def remove_copies(dataset: DataSet) -> None:
    shutil.rmtree(dataset.folder / VARIED_LMDB, ignore_errors=True)


def reading_originals(layer: DataLayer) -> DataLayer:
    """A layer like this one on the pictures that its copies were made from, or else itself."""
    path, written = layer.source_path, layer.settings.source.rstrip("/")
    if path is None or not written.endswith(VARIED_LMDB):
        return layer
    if not path.with_name(writing.TRAIN_LMDB).exists():
        return layer
    param = copy.copy(layer.layer_param)
    param.data_param.source = written.removesuffix(VARIED_LMDB) + writing.TRAIN_LMDB
    return type(layer)(param, layer.context)
