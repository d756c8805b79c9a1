import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netbrew.data import leveldb_file
from netbrew.data.dataset import open_dataset
from netbrew.data.importing.importer import import_dataset
from netbrew.data.leveldb_file import LevelDbFile
from netbrew.errors import NetbrewError
from netbrew.project.use_dataset import use_dataset
from netbrew.prototxt.document import Document
from tests.engine.data.helpers import build, layer_text, noise, save_image
from tests.peers import caffe_python, run_script

# Written by LevelDB 1.18 through WRITER below: compressed and plain blocks in several tables,
# keys that were replaced or deleted, and a log whose batch spans two blocks.
STORED = Path(__file__).with_name("train_leveldb")
WRITER = """
import sys, leveldb, numpy, caffe
def datum(n):
    values = numpy.random.RandomState(n).randint(0, 256 if n < 20 else 1, (3, 12, 12)) + n
    return caffe.io.array_to_datum(values.astype('u1'), n % 3).SerializeToString()
for written, deleted in [(range(0, 120, 2), ()), (range(1, 60, 2), (2, 4)), (range(41, 140), (7,))]:
    database, batch = leveldb.LevelDB(sys.argv[1]), leveldb.WriteBatch()
    for n in written:
        batch.Put(b'%04d' % n, datum(n if n < 41 or len(written) > 90 else 0))
    for n in deleted:
        batch.Delete(b'%04d' % n)
    database.Write(batch, sync=True)
    del database
"""
KEPT = [n for n in range(140) if n not in (2, 4, 7)]


def expected(n):
    values = np.random.RandomState(n).randint(0, 256 if n < 20 else 1, (3, 12, 12)) + n
    return values.astype(np.uint8)


def feed(source, batch=4):
    return layer_text("Data", f'data_param {{ source: "{source}" batch_size: {batch} }}')


def test_tables_and_log_give_the_latest_records_in_key_order():
    before = sorted(STORED.iterdir())
    source = open_dataset(STORED / "CURRENT").train
    order = np.random.default_rng(0).permutation(len(KEPT))
    images, labels = source.read(order)
    assert source.count == len(KEPT) and labels.tolist() == [KEPT[n] % 3 for n in order]
    assert np.array_equal(images, [expected(KEPT[n]) for n in order])
    assert sorted(STORED.iterdir()) == before


def test_it_serves_wherever_an_lmdb_does(tmp_path):
    assert build(tmp_path, feed(STORED.as_posix())).forward()["label"].tolist() == [0, 1, 0, 2]
    copy = import_dataset(STORED, tmp_path / "copy").dataset
    assert copy.train.count + copy.test.count == len(KEPT)
    net = Document(feed("other").replace("batch", "backend: LMDB batch"), "net")
    use_dataset(net, open_dataset(STORED))
    assert "LMDB" not in net.text and build(tmp_path, net.text).forward()["data"].any()


@pytest.mark.parametrize("pattern", ["*.ldb", "*.log", "MANIFEST-*"])
@pytest.mark.parametrize("harm", ["remove", "cut", "flip"])
def test_a_damaged_copy_is_refused(tmp_path, pattern, harm):
    file = next(shutil.copytree(STORED, tmp_path / "db").glob(pattern))
    content = bytearray(file.read_bytes())
    content[30] ^= harm == "flip"
    file.unlink() if harm == "remove" else file.write_bytes(
        content[: -9 if harm == "cut" else None]
    )
    with pytest.raises(NetbrewError, match=r"LevelDB.*(corrupt|cannot be read)"):
        LevelDbFile(tmp_path / "db")


def test_one_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(leveldb_file, "LARGEST", 1000)
    with pytest.raises(NetbrewError, match="the limit is 1 kB"):
        LevelDbFile(STORED)


@given(st.integers(0, 9), st.integers(-200, 200), st.binary(min_size=1, max_size=6))
def test_a_mutated_database_gives_the_same_values_or_a_message(tmp_path_factory, which, at, patch):
    folder = shutil.copytree(STORED, tmp_path_factory.mktemp("mutated") / "db")
    files = sorted(folder.iterdir())
    content = bytearray((file := files[which % len(files)]).read_bytes())
    content[at % len(content) : at % len(content) + len(patch)] = patch
    file.write_bytes(content)
    try:
        assert LevelDbFile(folder).spread(200) == LevelDbFile(STORED).spread(200)
    except NetbrewError as error:
        assert error.problems[0].file == folder


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--encoded", "--encode_type=png"]])
def test_what_caffe_writes_reads_as_in_caffe_before_and_after_it_has_opened_it(tmp_path, flags):
    for index in range(30):
        save_image(tmp_path / f"{index}.png", noise(40, 40, 3, seed=index) // (1 + index % 2 * 127))
    (tmp_path / "list.txt").write_text("".join(f"{n % 30}.png {n}\n" for n in range(1100)))
    tool = caffe_python().with_name("convert_imageset")
    arguments = [tool, "--backend=leveldb", *flags, "./", "list.txt", "db"]
    subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True)
    (net := tmp_path / "caffe.prototxt").write_text(text := feed(tmp_path / "db", 1100))
    from_log = build(tmp_path, text).forward()
    script = "import caffe, numpy, sys; n = caffe.Net(sys.argv[1], 1)\n"
    script += "numpy.savez(sys.argv[2], **n.forward())"
    run_script(caffe_python(), script, net, tmp_path / "out.npz")
    assert list((tmp_path / "db").glob("*.ldb"))
    with np.load(tmp_path / "out.npz") as theirs:
        for ours in (from_log, build(tmp_path, text).forward()):
            assert all(np.array_equal(ours[name], theirs[name]) for name in ("data", "label"))
