"""What the data decides: augmentation that keeps the label, and the size."""

import numpy as np
import pytest

from netbrew.data.dataset import open_part
from netbrew.data.importing.importer import import_dataset
from netbrew.data.importing.reader import ImportOptions, no_progress
from netbrew.project.new_project import suited_options
from netbrew.starters import copies
from netbrew.starters.base import Wishes
from netbrew.starters.feeding import picture_feed
from tests.benchmarks import drawn_sets
from tests.benchmarks.drawn_sets import BAR, SHAPES, folders, picture

ALL = {"shift", "turn", "zoom", "colour"}


def angles(out):
    def draw(random, name):
        return picture(random, (32, 32), 0, BAR * np.exp(1j * np.radians(int(name))), turn=3)

    return folders(out, dict.fromkeys(["0", "15", "30"], 15), draw)


def shades(out):
    def draw(random, name):
        return picture(random, (24, 24), int(name), SHAPES["circle"], radius=(0.1, 0.15))

    return folders(out, dict.fromkeys(["150", "175"], 15), draw)


@pytest.mark.parametrize(
    ("make", "mirrors", "spared"),
    [
        (lambda out: drawn_sets.shapes(out, 2, 20, (32, 32), 250), True, set()),
        (lambda out: drawn_sets.arrows(out, 12, (32, 32)), False, set()),
        (lambda out: drawn_sets.hands(out, 20), False, set()),
        (lambda out: drawn_sets.places(out, 10, (32, 32)), False, set()),
        (lambda out: drawn_sets.sizes(out, 15), True, {"zoom"}),
        (angles, False, {"turn"}),
        (shades, True, {"colour"}),
    ],
)
def test_no_change_is_made_that_would_change_a_class(tmp_path, make, mirrors, spared):
    dataset = import_dataset(make(tmp_path / "in"), tmp_path / "set").dataset
    variation = picture_feed(dataset, Wishes(augmentation="live")).variation
    assert (bool(variation["mirror"]), set(variation["augment"])) == (mirrors, ALL - spared)


def test_copies_even_out_the_classes_and_include_each_original(tmp_path):
    source = drawn_sets.shapes(tmp_path / "in", 2, (10, 2), (8, 8), 0)
    dataset = import_dataset(source, tmp_path / "set", ImportOptions(test_share=0)).dataset
    copies.write_copies(dataset, copies.copies_of(dataset), {"turn": 30}, no_progress)
    varied = open_part(dataset.folder / copies.VARIED_LMDB)
    pictures, labels = varied.read(np.arange(varied.count))
    assert np.bincount(labels.astype(int)).tolist() == [480, 480]
    distinct = {each.tobytes() for each in pictures}
    assert {each.tobytes() for each in dataset.train.read(np.arange(12))[0]} < distinct
    assert len(distinct) > 600


@pytest.mark.parametrize(
    ("size", "points", "expected"),
    [
        ((12, 12), SHAPES["circle"], (12, 12)),
        ((400, 300), SHAPES["circle"], (64, 64)),
        ((400, 300), BAR.real + 0.05j * BAR.imag, (128, 128)),  # a hairline
        ((400, 100), SHAPES["circle"], (32, 128)),
    ],
)
def test_the_size_follows_the_pictures(tmp_path, size, points, expected):
    source = folders(tmp_path, {"a": 2, "b": 2}, lambda random, _: picture(random, size, 0, points))
    assert suited_options(source, ImportOptions(), Wishes()).size == expected
