import gzip
import io
import tarfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netbrew.data.dataset import open_dataset
from netbrew.data.importing.importer import import_dataset
from netbrew.data.importing.reader import ImportOptions
from netbrew.data.importing.splitting import choose_test
from netbrew.data.transformer import read_mean
from netbrew.errors import NetbrewError
from tests.engine.data.helpers import (
    COLOURS,
    colour_folders,
    everything,
    idx,
    make_lmdb,
    noise,
    save_image,
)


def imported(source, name="out", **options):
    return import_dataset(source, source.parent / name, ImportOptions(**options))


def pairs(*sources):
    """Each sample's bytes with its label, whatever the order."""
    samples = (zip(*everything(source), strict=True) for source in sources if source)
    return sorted((x.tobytes(), y.item()) for part in samples for x, y in part)


def expected(images, labels):
    return sorted((x.tobytes(), int(y)) for x, y in zip(images, labels, strict=True))


def test_a_folder_becomes_a_shuffled_stratified_set(tmp_path):
    dataset = imported(colour_folders(tmp_path / "photos")).dataset
    images, labels = everything(dataset.train)
    assert dataset.class_names == list(COLOURS) and images.shape == (24, 3, 16, 16)
    assert np.bincount(everything(dataset.test)[1]).tolist() == [2, 2, 2]
    assert np.count_nonzero(np.diff(labels)) > 8
    assert images.mean((2, 3)).argmax(1).tolist() == labels.tolist()  # blue, green, red
    assert np.allclose(read_mean(dataset.mean_file), images.mean(0))
    assert len(set(pairs(dataset.train, dataset.test))) == 30
    again, other = (imported(tmp_path / "photos", f"{seed}", seed=seed).dataset for seed in (0, 1))
    assert np.array_equal(everything(again.train)[0], images)
    assert pairs(other.test) != pairs(dataset.test)


def test_whatever_is_left_out_is_listed(tmp_path):
    folder = colour_folders(tmp_path / "photos", 5)
    (folder / "red" / "cut.png").write_bytes((folder / "red" / "0.png").read_bytes()[:80])
    (folder / "empty").mkdir()
    for name in ("red/notes.txt", "red/empty.jpg", "readme.md", "red/.DS_Store", "red/Thumbs.db"):
        (folder / name).touch()
    result = imported(folder)
    where = {each.where.replace("\\", "/") for each in result.skipped}
    assert where == {"red/cut.png", "red/notes.txt", "red/empty.jpg", "readme.md", "empty"}
    assert (result.dataset.train.count, result.dataset.test.count) == (12, 3)


@pytest.mark.parametrize(
    ("sizes", "options", "shape"),
    [
        ([(9, 9), (12, 10), (12, 10)], {}, (1, 12, 10)),
        ([(600, 800)] * 2, {}, (1, 96, 128)),
        ([(9, 9)] * 2, {"size": (4, 6), "color": True, "fit": "pad"}, (3, 4, 6)),
    ],
)
def test_the_size_of_samples(tmp_path, sizes, options, shape):
    for index, size in enumerate(sizes):
        save_image(tmp_path / "in" / "a" / f"{index}.jpg", np.zeros(size, np.uint8))
    assert imported(tmp_path / "in", **options).dataset.shape == shape


def test_train_and_test_folders_keep_their_split_unless_a_share_is_given(tmp_path):
    colour_folders(tmp_path / "in" / "train", 7), colour_folders(tmp_path / "in" / "val", 3)
    assert imported(tmp_path / "in").dataset.test.count == 9
    assert imported(tmp_path / "in", "half", test_share=0.5).dataset.test.count == 15


def test_a_cancelled_import_leaves_nothing_and_none_overwrites(tmp_path):
    folder = colour_folders(tmp_path / "photos", 3)

    def cancel(stage, done, _total):
        if stage == "Writing" and done == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_dataset(folder, tmp_path / "out", progress=cancel)
    assert list(tmp_path.iterdir()) == [folder]
    with pytest.raises(NetbrewError, match="never overwrites"):
        import_dataset(folder, folder / "red")


@pytest.mark.parametrize(
    ("labels", "names", "outputs"),
    [
        (["0", "2", "2"], ["0", "1", "2"], 3),
        (["polar bear", "cat", "cat"], ["cat", "polar bear"], 2),
        (["-1", "1", "1"], ["-1", "1"], 2),
        (["0.5 1", "2 0.25", "1 1"], None, 2),
    ],
)
def test_labels_of_a_list(tmp_path, labels, names, outputs):
    colour_folders(tmp_path, 3)
    lines = [f"red/{index}.png {label}" for index, label in enumerate(labels)]
    (tmp_path / "list.txt").write_text("\n".join([*lines, f"gone.png {labels[0]}"]))
    result = imported(tmp_path / "list.txt")
    assert (result.dataset.class_names, result.dataset.outputs) == (names, outputs)
    assert list(map(str, result.skipped)) == ["gone.png (line 4): the file was not found"]


def test_a_list_without_labels_is_refused_as_such(tmp_path):
    (tmp_path / "list.txt").write_text("a.png\nb.png\n")
    with pytest.raises(NetbrewError, match="no label"):
        imported(tmp_path / "list.txt")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_idx(tmp_path, pack):
    (folder := tmp_path / "in").mkdir()
    images, labels = noise(14, 5, 4), noise(14) % 3
    for part, rows in (("train", slice(10)), ("t10k", slice(10, None))):
        (folder / f"{part}-images-idx3-ubyte").write_bytes(pack(idx(images[rows])))
        (folder / f"{part}-labels-idx1-ubyte").write_bytes(pack(idx(labels[rows])))
    assert pairs(imported(folder).dataset.test) == expected(images[10:], labels[10:])
    alone = imported(file := folder / "train-images-idx3-ubyte").dataset
    assert pairs(alone.train, alone.test) == expected(images[:10], labels[:10])
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(NetbrewError, match="truncated"):
        imported(file, "cut")
    (folder / "train-labels-idx1-ubyte").unlink()
    with pytest.raises(NetbrewError, match="labels that goes with"):
        imported(file, "alone")


def test_cifar_files_and_archive(tmp_path):
    records = noise(8, 3073)
    records[:, 0] %= 10
    (folder := tmp_path / "batches").mkdir()
    (folder / "data_batch_1.bin").write_bytes(records[:5].tobytes())
    (folder / "test_batch.bin").write_bytes(records[5:].tobytes())
    with tarfile.open(tmp_path / "cifar.tar.gz", "w:gz") as archive:
        archive.add(folder, "cifar-10-batches-bin")
    bgr = records[:, 1:].reshape(-1, 3, 32, 32)[:, ::-1]
    for name in ("batches", "cifar.tar.gz"):
        dataset = imported(tmp_path / name, f"from {name}").dataset
        assert pairs(dataset.train) == expected(bgr[:5], records[:5, 0])
        assert dataset.class_names[9] == "truck" and dataset.test.count == 3


def test_cifars_python_version_is_named(tmp_path):
    with tarfile.open(tmp_path / "cifar-10-python.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("cifar-10-batches-py/data_batch_1"))
    with pytest.raises(NetbrewError, match="Python version"):
        imported(tmp_path / "cifar-10-python.tar.gz")


RGB, LABELS = noise(10, 3, 5, 6), np.arange(10) % 2


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": RGB, "y": LABELS},
        {"images": RGB.transpose(0, 2, 3, 1), "labels": LABELS[:, None].astype(float)},
        {"arr_0": np.asfortranarray(RGB), "arr_1": np.eye(2)[LABELS]},
        {"X": RGB, "y": np.array(["a", "b"])[LABELS]},
        {"x_train": RGB[:7], "y_train": LABELS[:7], "x_test": RGB[7:], "y_test": LABELS[7:]},
        {"train_images": RGB, "train_labels": LABELS, "other": LABELS},
    ],
)
def test_npz_layouts(tmp_path, arrays):
    np.savez_compressed(tmp_path / "in.npz", **arrays)
    dataset = imported(tmp_path / "in.npz").dataset
    assert pairs(dataset.train, dataset.test) == expected(RGB[:, ::-1], LABELS)


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"x": RGB, "y": LABELS[:4]}, "10 samples but 4 labels"),
        ({"x": np.array([{}] * 10), "y": LABELS}, "pickled"),
        ({"only": RGB}, r"only \(10×3×5×6\)"),
    ],
)
def test_npz_refusals(tmp_path, arrays, words):
    np.savez(tmp_path / "in.npz", **arrays)
    with pytest.raises(NetbrewError, match=words):
        imported(tmp_path / "in.npz")


def test_a_regression_becomes_hdf5_that_still_opens_once_moved(tmp_path):
    values = np.random.default_rng(0).random((11, 4), np.float32)
    values[10, 0] = np.nan
    np.savez(tmp_path / "in.npz", x=values, y=values[:, 1] * 2)
    assert "not finite" in imported(tmp_path / "in.npz").skipped[0].cause
    dataset = open_dataset((tmp_path / "out").rename(tmp_path / "moved"))
    inputs, targets = everything(dataset.train)
    assert inputs.shape == (8, 4) and np.array_equal(targets[:, 0], inputs[:, 1] * 2)
    assert dataset.class_names is None and dataset.test.count == 2


def test_an_existing_lmdb_is_paired_in_place_or_copied_shuffled(tmp_path):
    images = make_lmdb(tmp_path / "my_train_lmdb", 20, labels=sorted(list(range(4)) * 5))
    copy = imported(tmp_path / "my_train_lmdb", test_share=0).dataset
    assert pairs(copy.train) == expected(images, np.arange(20) // 5) and copy.test is None
    make_lmdb(tmp_path / "my_val_lmdb", 3)
    assert open_dataset(tmp_path).summary() == "20 training and 3 test samples of 3×6×5, 4 classes"


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), st.floats(0, 0.95))
def test_a_split_is_stratified_and_leaves_each_class_in_training(counts, share):
    classes = np.repeat(np.arange(len(counts)), counts)
    is_test = choose_test(classes, share, np.random.default_rng(0))
    tested = np.bincount(classes[is_test], minlength=len(counts))
    assert np.all(np.abs(tested - np.multiply(counts, share)) <= 1) and np.all(tested < counts)


def npz_bytes():
    np.savez(content := io.BytesIO(), x=RGB[:4, :, :2, :2], y=LABELS[:4])
    return content.getvalue()


@given(st.lists(st.tuples(st.integers(0, 600), st.binary(max_size=3)), max_size=3))
def test_a_mutated_archive_gives_a_set_or_a_message(tmp_path_factory, changes):
    content, folder = bytearray(npz_bytes()), tmp_path_factory.mktemp("mutated")
    for start, patch in changes:
        content[start : start + len(patch)] = patch
    (folder / "in.npz").write_bytes(content)
    try:
        assert imported(folder / "in.npz").dataset.train.count
    except NetbrewError:
        assert not (folder / "out").exists()
