"""Files as version 1 wrote them. They must always open, so never write v1/ again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from netbrew.data.dataset import ImportRecord
from netbrew.data.preprocessing import Preprocessing
from netbrew.training.folder import RunFolder
from tests.engine.training.helpers import record

STORED = Path(__file__).parent / "v1"


def test_a_stopped_run_opens_and_resumes_with_its_rate_and_random_numbers(tmp_path):
    folder = RunFolder.open(shutil.copytree(STORED / "kept-1", tmp_path / "kept-1"))
    assert (folder.record.status, folder.record.iteration) == ("stopped", 4)
    losses = record(folder)[0].curves()["train", "loss"].values
    stored = [1.5287229, 0.3979121, 0.2603933, 1.4647853]
    assert list(losses) == pytest.approx(
        [*stored, 0.1476569, 0.1306299, 0.2125926, 0.2978389], rel=1e-4
    )


def test_dataset_json():
    record = ImportRecord.beside(STORED / "train_lmdb")
    assert record == ImportRecord("pad", 0.5, ("a", "b"), ("price",), (1, 2), (3, 4), (10,), (2,))


def test_preprocessing_json():
    read = Preprocessing.read(STORED / "preprocessing.json")
    assert (read.resize, read.channel_order, read.crop_size, read.scale) == ("crop", "RGB", 1, 0.5)
    np.testing.assert_array_equal(read.mean_image, [[[0, 1], [2, 3]]])
