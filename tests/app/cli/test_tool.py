import numpy as np
import pytest
from PIL import Image

from netbrew.data.leveldb_writing import write_leveldb
from netbrew.data.lmdb_source import open_lmdb, open_records
from tests.situations import netbrew_says


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, side in (("a", 4), ("b", 6)):
        Image.new("RGB", (side, side), (10, 20, 10 * side)).save(f"{name}.png")
    (tmp_path / "list.txt").write_text("a.png 0\nlost.png 0\nb.png 7\n")


@pytest.mark.parametrize("backend", ["lmdb", "leveldb"])
def test_a_database_and_its_mean_with_glogs_flags(tmp_path, backend):
    words = (
        "-resize_height=2 --resize_width 3 -gray=false -log_dir=logs --logtostderr . list.txt db"
    )
    status, said = netbrew_says("tool", "convert_imageset", f"-backend={backend}", *words.split())
    assert status == 0
    assert 'list.txt:2: "lost.png" is left out' in said
    assert "Processed 2 files" in next((tmp_path / "logs").iterdir()).read_text()
    assert open_lmdb(tmp_path / "db").labels(np.arange(2)).tolist() == [0, 7]
    assert "mean_value channel [0]: 50" in netbrew_says("tool", "compute_image_mean", "db")[1]
    status, said = netbrew_says("tool", "convert_imageset", ".", "list.txt", "db")
    assert status == 1
    assert "This exists" in said


def test_a_refused_conversion_leaves_nothing(tmp_path):
    status, said = netbrew_says("tool", "convert_imageset", "-check_size", ".", "list.txt", "db")
    assert status == 1
    assert "list.txt:3" in said
    assert not (tmp_path / "db").exists()


@pytest.mark.parametrize("size", range(32_735, 32_746))
def test_leveldb_records_that_end_near_a_blocks_end(tmp_path, size):
    values = [bytes([1]) * size, bytes([2]) * 70_000, b"last"]
    write_leveldb(tmp_path / "db", [(b"%d" % n, value) for n, value in enumerate(values)])
    assert list(open_records(tmp_path / "db").values(np.arange(3))) == values
