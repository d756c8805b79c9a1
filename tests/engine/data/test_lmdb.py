import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import lmdb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netbrew.data.lmdb_file import LmdbFile
from netbrew.data.lmdb_source import LmdbSource, open_lmdb
from netbrew.data.samples import SAMPLES, ensure_sample
from netbrew.data.writing import write_lmdb, write_samples
from netbrew.errors import NetbrewError
from tests.engine.data.helpers import everything, make_lmdb, noise


@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize(("count", "longest"), [(1, 10), (3000, 300), (200, 20_000)])
def test_reads_what_liblmdb_does_after_random_changes(tmp_path, count, longest, version):
    random = np.random.default_rng(count)
    with lmdb.open(str(tmp_path), map_size=1 << 26, sync=False, lib_version=version) as database:
        keys = [random.bytes(int(random.integers(1, 200))) for _ in range(count)]
        for group in (keys[::2], keys[1::2], keys[::5]):
            with database.begin(write=True) as transaction:
                for key in group:
                    transaction.put(key, random.bytes(int(random.integers(longest))))
        with database.begin(write=True) as transaction:
            for key in keys[1::7]:
                transaction.delete(key)
        with database.begin() as transaction:
            expected = [value for _, value in transaction.cursor()]
        file = LmdbFile(tmp_path)  # while liblmdb has it open too
        order = random.permutation(len(expected))
        assert file.count == len(expected)
        assert file.values(order) == [expected[index] for index in order]
        assert file.spread(1) == expected[:1]
        assert file.spread(10**4) == expected


def test_the_format_written_is_caffes_whatever_the_default(tmp_path):
    script = "import pathlib, netbrew.data.writing as w; w.write_lmdb(pathlib.Path('db'), [b'a'])"
    environment = {**os.environ, "LMDB_DEFAULT_LIB_VERSION": "1"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "db" / "data.mdb").read_bytes()[16:24] == b"\xde\xc0\xef\xbe\1\0\0\0"


def test_writing_as_on_windows(tmp_path, monkeypatch):
    """There py-lmdb cannot make a folder of this name, and the file grows to the map's size."""
    real_open = lmdb.open

    def windows_open(path, create=True, **options):
        assert not create
        return real_open(path, create=False, writemap=True, **options)

    monkeypatch.setattr(lmdb, "open", windows_open)
    images = make_lmdb(tmp_path / "Jürgen 王")
    assert np.array_equal(everything(open_lmdb(tmp_path / "Jürgen 王"))[0], images)
    assert (tmp_path / "Jürgen 王" / "data.mdb").stat().st_size <= 1 << 16


def test_leaves_the_folder_untouched(tmp_path):
    images = make_lmdb(tmp_path / "db")
    assert np.array_equal(everything(open_lmdb(tmp_path / "db"))[0], images)
    assert [file.name for file in (tmp_path / "db").iterdir()] == ["data.mdb"]


@pytest.mark.parametrize("label", [0, 127, 128, 70_000, -1])
def test_labels_of_every_length(tmp_path, label):
    make_lmdb(tmp_path / "db", 4, labels=[1, label, 300, 2])
    assert everything(open_lmdb(tmp_path / "db"))[1].tolist() == [1, label, 300, 2]


def test_shapes_with_the_same_count_are_told_apart(tmp_path):
    write_samples(tmp_path / "db", [(noise(1, 4, 4), 0)])
    records = LmdbFile(tmp_path / "db").values(np.array([0]))
    write_lmdb(
        tmp_path / "two", [*records, records[0].replace(b"\x10\x04\x18\x04", b"\x10\x02\x18\x08")]
    )
    images, _ = everything(open_lmdb(tmp_path / "two"))
    assert [image.shape for image in images] == [(1, 4, 4), (1, 2, 8)]


@pytest.mark.parametrize("share", [0, 0.001, 0.02, 0.5, 0.99])
def test_a_truncated_database_is_refused_when_opened(tmp_path, share):
    make_lmdb(tmp_path / "db", 60, (3, 40, 40))
    file = tmp_path / "db" / "data.mdb"
    os.truncate(file, int(file.stat().st_size * share))
    with pytest.raises(NetbrewError, match=r"truncated|not an LMDB"):
        open_lmdb(tmp_path / "db")


def test_a_database_that_is_cut_while_in_use_is_refused(tmp_path):
    make_lmdb(tmp_path / "db", 60, (3, 20, 20))
    source = open_lmdb(tmp_path / "db")
    everything(source)
    os.truncate(tmp_path / "db" / "data.mdb", 12_000)
    with pytest.raises(NetbrewError, match="truncated"):
        everything(source)


@pytest.mark.parametrize(
    ("records", "words"), [([], "no records"), ([b"\xff\xff"], "Record 0.*not a Caffe Datum")]
)
def test_other_contents_are_named(tmp_path, records, words):
    write_lmdb(tmp_path / "db", records)
    with pytest.raises(NetbrewError, match=words):
        open_lmdb(tmp_path / "db")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    make_lmdb(folder / "db", 300, (1, 4, 4))
    return folder, (folder / "db" / "data.mdb").read_bytes()


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(-80, 160), st.binary(max_size=8))))
def test_a_mutated_database_gives_samples_or_a_message(sound, changes):
    folder, original = sound
    content = bytearray(original)
    for page, offset, patch in changes[:4]:  # near the ends of pages, where the structure is
        start = (page * 4096 + offset) % (len(content) - 8)
        content[start : start + len(patch)] = patch
    (folder / "data.mdb").write_bytes(content)
    try:
        source = LmdbSource(folder)
        assert source.survey.shapes
        assert len(everything(source)[1]) == source.count
    except NetbrewError as error:
        assert error.problems[0].file == folder


@pytest.mark.parametrize(
    ("name", "counts"), [("fashion_mnist", [10_000, 2000]), ("mnist_digits", [4000, 1000])]
)
def test_bundled_samples(name, counts):
    folder = ensure_sample(name)
    parts = [open_lmdb(folder / part) for part in ("train_lmdb", "test_lmdb")]
    assert [part.count for part in parts] == counts
    assert parts[0].shapes == [(1, 28, 28), ()]
    assert len(set(parts[1].labels(np.arange(100)))) == 10
    assert (folder / "labels.txt").read_text().splitlines() == list(SAMPLES[name].class_names)


def test_racing_processes_get_one_whole_sample(tmp_path, monkeypatch):
    monkeypatch.setenv("NETBREW_HOME", str(tmp_path))
    script = "from netbrew.data.samples import ensure_sample; ensure_sample('mnist_digits')"
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(subprocess.run, [sys.executable, "-c", script]) for _ in range(3)]
    assert [call.result().returncode for call in calls] == [0, 0, 0]
    assert [entry.name for entry in (tmp_path / "data").iterdir()] == ["mnist_digits"]


def test_a_deleted_part_of_a_sample_comes_back_beside_the_users_files(tmp_path, monkeypatch):
    monkeypatch.setenv("NETBREW_HOME", str(tmp_path))
    folder = ensure_sample("mnist_digits")
    (folder / "test_lmdb" / "data.mdb").unlink()
    (folder / "mine.txt").touch()
    assert open_lmdb(ensure_sample("mnist_digits") / "test_lmdb").count == 1000
    assert (folder / "mine.txt").exists()
