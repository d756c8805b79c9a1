"""Data layers: batch sizes, normalisation and augmentation, from the samples themselves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netbrew.data.dataset import DataSet
from netbrew.data.importing.reader import Progress
from netbrew.data.source import Array, Source, spread_indexes
from netbrew.starters.base import DATA_FOLDER, Feed, Wishes
from netbrew.starters.copies import VARIED_LMDB, copies_of, remove_copies, write_copies
from netbrew.starters.invariance import Probe
from netbrew.starters.text import Fields, NetText, Word
from netbrew.util.wording import listed

_VALUES_MEASURED = 1 << 23
_BATCH_VALUES = 1 << 21  # large pictures get smaller batches
_SMALLEST_CROPPED = 20
_CHANGES = {"shift": 0.06, "turn": 15.0, "zoom": 0.2, "colour": 0.25}
_WORDS = {"shift": "shifted", "turn": "turned", "zoom": "zoomed", "colour": "recoloured"}


def has_pictures(dataset: DataSet) -> bool:
    """With any number of channels."""
    return len(dataset.shape) == 3 and min(dataset.shape[1:]) >= 4


def some_inputs(source: Source, most: int = 1000) -> Array:
    """From all over the source, and of the first one's shape."""
    shape = source.shapes[0]
    inputs = source.read(
        spread_indexes(source.count, min(most, _VALUES_MEASURED // math.prod(shape)))
    )
    return np.stack([each for each in inputs[0] if each.shape == shape])


def batch_sizes(dataset: DataSet, usual: int, count: int | None = None) -> tuple[int, int]:
    """For training and for tests. `count` stands in for that of the training samples."""
    count, tested = count or dataset.train.count, (dataset.test or dataset.train).count
    room = max(_BATCH_VALUES // math.prod(dataset.shape), 4)
    size = min(usual if count >= 4 * usual else usual // 2, room, count)
    # A Data layer never shuffles, so a size that divides the set would give the same few batches.
    if not dataset.hdf5_names:
        near = (size, size - 1, size - 2, size + 1)
        size = next((n for n in near if 2 < n < count and math.gcd(n, count) <= n / 8), size)
    return size, dividing_batch(tested, min(2 * usual, room))


def dividing_batch(count: int, most: int) -> int:
    """The largest that reads each sample exactly once in a test, so that its score is exact."""
    return next(size for size in range(min(count, most), 0, -1) if count % size == 0)


def table_feed(dataset: DataSet) -> Feed:
    if dataset.train.sample(0)[0].dtype.kind == "u":  # pictures too small to convolve
        return plain_feed(dataset, 64)
    record = dataset.import_record
    said = "Each column is brought to mean 0 and deviation 1."
    sizes = batch_sizes(dataset, 64 if dataset.train.count < 20_000 else 256)
    return Feed(*sizes, normalisation=said if record and record.column_means else "")


def picture_feed(
    dataset: DataSet, wishes: Wishes, usual_batch: int = 32, transform: Fields | None = None
) -> Feed:
    """`transform` is the mean and the scale, where trained weights expect certain ones."""
    feed = plain_feed(dataset, usual_batch, transform)
    if dataset.hdf5_names or not dataset.class_names:
        return feed
    if wishes.augmentation == "none":
        return replace(feed, augmentation="None.")
    probe, (height, width) = Probe(dataset), dataset.shape[1:]
    is_live = wishes.augmentation == "live"
    copies = copies_of(dataset) if wishes.may_copy and not is_live else None
    changes = harmless_changes(probe) if is_live or copies is not None else {}
    crop, mirror = None, probe.may_mirror()
    if height == width >= _SMALLEST_CROPPED:
        is_slight = changes or probe.blurs_classes("shift", 0.07)
        crop = height - height // (16 if is_slight else 8)
    spared = [] if mirror else ["mirrored"]
    if is_live or copies is not None:
        spared += [word for name, word in _WORDS.items() if name not in changes]
    copies = copies if changes else None
    sentences = []
    done = [_WORDS[name] for name in changes]
    if copies is not None:
        sentences.append(f"Training reads {len(copies):,} stored copies, {listed(done)}.")
        feed = replace(feed, batch_size=batch_sizes(dataset, usual_batch, len(copies))[0])
        feed, done = replace(feed, copies=copies, copy_changes=changes), []
    done += [*([f"cropped to {crop}×{crop}"] if crop else []), *(["mirrored"] if mirror else [])]
    if done:
        sentences.append(f"Each picture is {listed(done, 9)} at random.")
    if spared:
        sentences.append(f"None is {listed(spared, last='or')}, as that might change its class.")
    return replace(
        feed,
        transform={**feed.transform, "crop_size": crop},
        variation={"mirror": mirror or None, "augment": changes if is_live and changes else None},
        augmentation=" ".join(sentences),
    )


def plain_feed(dataset: DataSet, usual_batch: int, transform: Fields | None = None) -> Feed:
    """Normalised, and not augmented."""
    sizes = batch_sizes(dataset, usual_batch)
    if dataset.hdf5_names:  # whose layer has no transform_param
        return Feed(*sizes)
    if transform is not None:
        return Feed(*sizes, transform, {}, "Pixels get the mean and scale that the weights expect.")
    said = "Pixels are brought to mean 0 and deviation 1."
    return Feed(*sizes, _standardising(some_inputs(dataset.train)), {}, said)


def harmless_changes(probe: Probe) -> dict[str, float]:
    """Fields for `augment`, without those that would confuse the classes."""
    return {name: most for name, most in _CHANGES.items() if not probe.blurs_classes(name, most)}


def _standardising(pictures: Array) -> Fields:
    means = pictures.mean(axis=(0, 2, 3), dtype=np.float64)
    deviation = math.sqrt(pictures.var(axis=(0, 2, 3), dtype=np.float64).mean())
    # Enough digits for the mean's error to be small beside the deviation.
    decimals = max(1 - math.floor(math.log10(deviation or 1)), 0)
    return {
        "mean_value": [round(float(mean), decimals) for mean in means],
        "scale": float(f"{1 / (deviation or 1):.3g}"),
    }


def add_data_layers(
    net: NetText, dataset: DataSet, feed: Feed, progress: Progress
) -> Sequence[str]:
    """One for each phase. Stores the copies that the feed has. Gives the tops."""
    tops, is_hdf5 = dataset.hdf5_names[:2] or ("data", "label"), bool(dataset.hdf5_names)
    trained = dataset.train.path.name
    about = [
        "The training samples.",
        feed.normalisation,
        feed.augmentation if feed.variation else "",
    ]
    if feed.copies is None:
        remove_copies(dataset)
    else:
        write_copies(dataset, feed.copies, feed.copy_changes, progress)
        about.append(f"The originals are in {DATA_FOLDER}/{trained}.")
        trained = VARIED_LMDB
    net.comment(" ".join(filter(None, about)))
    add_data_layer(net, "data", trained, tops, "TRAIN", feed, is_hdf5)
    if dataset.test:
        net.comment("The test samples, which the net never learns from.")
    else:
        net.comment("There is no test part, so tests read the training samples.")
    tested = (dataset.test or dataset.train).path.name
    add_data_layer(net, "data", tested, tops, "TEST", feed, is_hdf5)
    return tops


def add_data_layer(
    net: NetText,
    name: str,
    source: str,
    tops: Sequence[str],
    phase: str,
    feed: Feed,
    is_hdf5: bool = False,
) -> None:
    """`source` is a name in the project's data folder."""
    is_training = phase == "TRAIN"
    settings = {
        "source": f"{DATA_FOLDER}/{source}",
        "batch_size": feed.batch_size if is_training else feed.test_batch_size,
    }
    if is_hdf5:
        shuffled = settings | {"shuffle": is_training or None}
        net.layer(name, "HDF5Data", [], tops, phase, hdf5_data_param=shuffled)
        return
    transform = {**feed.transform, **(feed.variation if is_training else {})}
    stored = settings | {"backend": Word("LMDB")}
    net.layer(name, "Data", [], tops, phase, transform_param=transform, data_param=stored)
