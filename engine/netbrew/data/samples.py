"""The small data sets that come with Netbrew, which are unpacked or drawn on first use."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np

from netbrew.data import writing
from netbrew.data.drawn import SHAPES
from netbrew.errors import NetbrewError
from netbrew.util import home
from netbrew.util.locks import when_unlocked

DIGITS = tuple("0123456789")
CLOTHES = (
    "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag",
    "Ankle boot",
)  # fmt: skip

_LMDB_FILES = (
    f"{writing.TRAIN_LMDB}/data.mdb",
    f"{writing.TEST_LMDB}/data.mdb",
    writing.MEAN_FILE,
    writing.LABELS_FILE,
)


@dataclass(frozen=True)
class BundledSample:
    title: str
    class_names: tuple[str, ...]
    is_table: bool = False  # shipped as a CSV file, and otherwise as NumPy's archive
    draw: str = ""  # the function of `drawn_samples` that makes it, if it is not shipped
    files: tuple[str, ...] = _LMDB_FILES


SAMPLES = {
    "fashion_mnist": BundledSample("Fashion-MNIST sample", CLOTHES),
    "mnist_digits": BundledSample("MNIST digits sample", DIGITS),
    "spirals": BundledSample("Spirals (two inputs)", tuple("ABC"), is_table=True),
    "shape_masks": BundledSample(
        "Drawn shapes with masks",
        SHAPES,
        draw="draw_masks",
        files=("train.txt", "test.txt", writing.LABELS_FILE, writing.IMPORT_RECORD_FILE),
    ),
    "shape_boxes": BundledSample(
        "Drawn shapes with boxes",
        SHAPES,
        draw="draw_boxes",
        files=(*_LMDB_FILES[:2], writing.LABEL_MAP_FILE, writing.LABELS_FILE),
    ),
    "noisy_shapes": BundledSample(
        "Drawn shapes with noise",
        (),
        draw="draw_noisy",
        files=("train.txt", "test.txt", "train.h5", "test.h5", writing.IMPORT_RECORD_FILE),
    ),
}


def sample_folder(name: str) -> Path:
    """Where the sample is, or will be."""
    if name not in SAMPLES:
        raise NetbrewError(f'There is no bundled sample "{name}". Use {" or ".join(SAMPLES)}.')
    return home.data_folder() / name


def ensure_sample(name: str) -> Path:
    """The folder with the sample's files.

    Threads and processes may race here: each builds its own copy, and the first to finish wins.
    """
    folder = sample_folder(name)
    if _is_whole(folder):
        return folder
    try:
        with writing.new_folder(folder) as scratch:
            _unpack(name, scratch)
            if folder.exists():
                _restore_missing(folder, scratch)
    except NetbrewError:
        if not _is_whole(folder):
            raise
    return folder


def _is_whole(folder: Path) -> bool:
    return all((folder / name).is_file() for name in SAMPLES[folder.name].files)


def _restore_missing(folder: Path, fresh: Path) -> None:
    """File by file, since the user may have put files of their own in the folder."""
    for name in SAMPLES[folder.name].files:
        if not (folder / name).is_file():
            (folder / name).parent.mkdir(exist_ok=True)
            when_unlocked((fresh / name).replace, folder / name)


def _unpack(name: str, folder: Path) -> None:
    if draw := SAMPLES[name].draw:
        from netbrew.data import drawn_samples  # which needs this module

        getattr(drawn_samples, draw)(folder, sample_folder(name))
        return
    bundled = resources.files("netbrew_resources") / "samples"
    if SAMPLES[name].is_table:
        from netbrew.data.importing.importer import import_dataset  # slow to load at launch

        with resources.as_file(bundled / f"{name}.csv") as table:
            import_dataset(table, folder)
            shutil.copyfile(table, folder / table.name)
        return
    with (bundled / f"{name}.npz").open("rb") as file, np.load(file) as arrays:
        train, test = (
            zip(arrays[f"x_{part}"], arrays[f"y_{part}"].tolist(), strict=True)
            for part in ("train", "test")
        )
    writing.write_mean(folder, writing.write_samples(folder / writing.TRAIN_LMDB, train))
    writing.write_samples(folder / writing.TEST_LMDB, test)
    writing.write_class_names(folder, SAMPLES[name].class_names)
    with (bundled / "CREDITS.md").open("rb") as credit, (folder / "CREDITS.md").open("wb") as copy:
        shutil.copyfileobj(credit, copy)
