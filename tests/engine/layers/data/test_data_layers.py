import io

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from netbrew.data.writing import write_lmdb, write_mean, write_samples
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import TEST, Datum
from tests.engine.data.helpers import build, check, layer_text, make_lmdb, noise, save_image


def data(transform="", batch=4, backend="backend: LMDB"):
    fields = f'data_param {{ source: "db" {backend} batch_size: {batch} }}'
    return layer_text("Data", f"{fields} transform_param {{ {transform} }}")


def image_data(fields="", transform="scale: 1", batch=4):
    own = f'image_data_param {{ source: "list.txt" batch_size: {batch} {fields} }}'
    return layer_text("ImageData", f"{own} transform_param {{ {transform} }}")


def hdf5_data(fields="", tops=("data", "label"), source="files.txt"):
    own = f'hdf5_data_param {{ source: "{source}" batch_size: 4 {fields} }}'
    return layer_text("HDF5Data", own, tops)


def make_list(folder, labels=range(10), shapes=None):
    lines = []
    for index, label in enumerate(labels):
        save_image(
            folder / f"{index}.png", noise(*(shapes[index] if shapes else (6, 5)), 3, seed=index)
        )
        lines.append(f"{index}.png {label}\n")
    (folder / "list.txt").write_text("".join(lines))


def make_hdf5(folder, labels=range(10), values=None):
    labels = np.array(labels, np.float32)
    values = np.random.default_rng(0).random((len(labels), 3)) if values is None else values
    for name, rows in (("a.h5", slice(0, 3)), ("b.h5", slice(3, None))):
        with h5py.File(folder / name, "w") as file:
            file["data"], file["label"] = values[rows], labels[rows]
    (folder / "files.txt").write_text("a.h5\nb.h5\n")


def batches(net, count):
    return [{name: top.copy() for name, top in net.forward().items()} for _ in range(count)]


def messages(analysis, severity="warning"):
    return " ".join(str(each) for each in analysis.problems if each.severity == severity)


RANDOM = "crop_size: 3 mirror: true scale: 0.5"


@pytest.mark.parametrize(
    "text",
    [
        data(RANDOM),
        image_data("shuffle: true rand_skip: 7", RANDOM),
        hdf5_data("shuffle: true"),
        layer_text(
            "DummyData",
            'dummy_data_param { shape { dim: 3 } data_filler { type: "gaussian" } }',
        ),
    ],
    ids=["Data", "ImageData", "HDF5Data", "DummyData"],
)
def test_a_batch_depends_only_on_the_seed_and_the_position(tmp_path, text):
    make_lmdb(tmp_path / "db"), make_list(tmp_path), make_hdf5(tmp_path)
    straight = batches(build(tmp_path, text), 70)
    jumping = build(tmp_path, text, seed=2)
    assert not np.array_equal(batches(jumping, 3)[2]["data"], straight[2]["data"])
    jumping.layers[0].context = build(tmp_path, text).layers[0].context  # as a resume does
    jumping.reshape()
    for position in (3, 69, 5, 6, 7, 7, 0, 1, 66):
        jumping.layers[0].position[0] = position
        for name, values in jumping.forward().items():
            assert np.array_equal(values, straight[position][name])


@pytest.mark.parametrize("text", [image_data("shuffle: true"), hdf5_data("shuffle: true")])
def test_each_epoch_has_every_sample_once_in_a_new_order(tmp_path, text):
    make_list(tmp_path), make_hdf5(tmp_path)
    net = build(tmp_path, text)
    first, second = np.concatenate([each["label"] for each in batches(net, 5)]).reshape(2, 10)
    assert sorted(first) == sorted(second) == list(range(10))
    assert first.tolist() != second.tolist()
    assert net.layers[0].batch_indexes.tolist() == second[-4:].tolist()


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_shuffled_rows_stay_with_their_labels(tmp_path, compression):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset(
            "data", data=np.arange(500).repeat(3).reshape(-1, 3), compression=compression
        )
        file["label"] = np.arange(500)
    net = build(tmp_path, hdf5_data("shuffle: true", source="a.h5"))
    assert all((each["label"] == each["data"].T).all() for each in batches(net, 140))


def test_training_sees_every_crop_and_its_mirror_with_the_mean_taken_off_first(tmp_path):
    image = make_lmdb(tmp_path / "db", 1, (2, 4, 5))[0]
    write_mean(tmp_path, mean := noise(2, 4, 5, seed=1))
    net = build(tmp_path, data(f'{RANDOM} mean_file: "mean.binaryproto"', batch=300))
    whole = (image.astype(np.float32) - mean) * 0.5
    crops = [whole[:, row : row + 3, column : column + 3] for row in (0, 1) for column in (0, 1, 2)]
    expected = {each.tobytes() for crop in crops for each in (crop, crop[:, :, ::-1])}
    assert {sample.tobytes() for sample in net.forward()["data"]} == expected
    assert np.array_equal(net.layers[0].sample(0)[0], crops[1])
    assert np.array_equal(net.layers[0].raw_sample(0)[0], image)


def test_mixed_sizes_need_a_crop_a_resize_or_a_batch_of_one(tmp_path):
    shapes = [(6, 5)] * 10
    shapes[4] = (8, 9)
    make_list(tmp_path, shapes=shapes)
    net = build(tmp_path, image_data())
    net.forward()  # the odd image is prefetched, but is not in this batch
    with pytest.raises(NetbrewError, match=r"4.png \(line 5.*3×8×9.*3×6×5.*new_height"):
        net.forward()
    for text in (image_data(transform="crop_size: 4"), image_data("new_height: 4 new_width: 4")):
        assert batches(build(tmp_path, text), 2)[1]["data"].shape == (4, 3, 4, 4)
    singles = batches(build(tmp_path, image_data(batch=1)), 10)
    assert [each["data"].shape[2:] for each in singles] == shapes


def test_encoded_records_may_be_forced_grey(tmp_path):
    Image.new("RGB", (3, 2), (255, 0, 0)).save(content := io.BytesIO(), "PNG")
    write_lmdb(tmp_path / "db", [Datum(data=content.getvalue(), encoded=True).SerializeToString()])
    assert build(tmp_path, data(batch=1)).forward()["data"][0, :, 0, 0].tolist() == [0, 0, 255]
    assert build(tmp_path, data("force_gray: true", 1)).forward()["data"].tolist() == [
        [[[76] * 3] * 2]
    ]


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        (data(), None),
        (data("crop_size: 9"), (4, 3, 9, 9)),
        (data('mean_file: "mean.binaryproto"'), (4, 2, 4, 5)),
        (image_data("new_height: 7 new_width: 8 is_color: false"), (4, 1, 7, 8)),
        (hdf5_data(), None),
    ],
)
def test_missing_data_warns_in_analysis_and_is_refused_in_a_net(tmp_path, text, shape):
    write_mean(tmp_path, noise(2, 4, 5))
    analysis = check(tmp_path, text)
    assert analysis.shapes.get("data") == shape
    assert "not found" in messages(analysis) and not messages(analysis, "error")
    assert check(tmp_path, text, sample_shape=(1, 9, 9)).shapes["data"] == (4, 1, 9, 9)
    with pytest.raises(NetbrewError, match="not found"):
        build(tmp_path, text)


def test_analysis_notices_data_that_was_replaced(tmp_path):
    make_list(tmp_path)
    assert check(tmp_path, image_data()).layers[0].layer.sample_count == 10
    make_list(tmp_path, range(12))
    assert check(tmp_path, image_data()).layers[0].layer.sample_count == 12
    save_image(tmp_path / "0.png", noise(9, 9))
    assert check(tmp_path, image_data()).shapes["data"] == (4, 3, 9, 9)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (data('mean_file: "mean.binaryproto"'), "mean.binaryproto.*3×14×14.*3×6×5.*mean_value"),
        (data('mean_file: "list.txt"'), "list.txt.*not a mean image"),
        (data('mean_file: "gone"'), '"gone" was not found'),
        (data('mean_file: "mean.binaryproto" mean_value: 1'), "Keep one"),
        (data("mean_value: [1, 2]"), "2 mean values"),
        (data("crop_size: 6"), "crop_size 6 does not fit"),
        (data("scale: nan"), "finite"),
        (data(batch=0), "batch_size"),
        (data(backend=""), "Set backend: LMDB"),
        (data(backend="").replace('"db"', '"level"'), "LevelDB.*names no manifest"),
        (data().replace('"db"', '"level"'), "Set backend: LEVELDB|names no manifest"),
        (image_data("new_height: 4"), "Set both"),
        (image_data("new_height: 900000 new_width: 900000"), "limit"),
        (hdf5_data(tops=["data", "target"]), '"target".*the file has: data, label'),
        (hdf5_data(source="list.txt"), "not found"),
        (hdf5_data(source="cut.h5"), "cut.h5.*truncated"),
        (layer_text("MemoryData", "memory_data_param { batch_size: 2 }"), "must all be given"),
        (layer_text("DummyData", ""), "shape is given 0 times"),
    ],
)
def test_refusals(tmp_path, text, words):
    make_lmdb(tmp_path / "db"), make_list(tmp_path), make_hdf5(tmp_path)
    write_mean(tmp_path, noise(3, 14, 14))
    (tmp_path / "level").mkdir()
    (tmp_path / "level" / "CURRENT").touch()
    (tmp_path / "cut.h5").write_bytes((tmp_path / "b.h5").read_bytes()[:900])
    with pytest.raises(NetbrewError, match=words):
        build(tmp_path, text)


@pytest.mark.parametrize("text", [data("scale: 0.1"), image_data(), hdf5_data()])
@pytest.mark.parametrize(
    ("labels", "is_sorted"),
    [
        ([2] * 10 + [0] * 10 + [1] * 10, True),
        ([0, 1, 2] * 10, False),
        ([0] * 15 + [1] + [0] * 14, False),
    ],
)
def test_samples_grouped_by_label_get_a_warning(tmp_path, text, labels, is_sorted):
    make_lmdb(tmp_path / "db", 30, labels=labels), make_list(tmp_path, labels)
    make_hdf5(tmp_path, labels)
    assert ("shuffle" in messages(check(tmp_path, text))) == is_sorted
    assert not messages(check(tmp_path, text, TEST))
    if "image_data" in text or "hdf5" in text:
        assert not messages(check(tmp_path, text.replace("batch_size", "shuffle: true batch_size")))


def test_advice_on_values(tmp_path):
    make_lmdb(tmp_path / "db")
    assert "0 to 255" in messages(check(tmp_path, data()))
    assert not messages(check(tmp_path, data("mean_value: 128")))
    misplaced = data("scale: 0.1").replace("batch_size", "mirror: true batch_size")
    assert "Move it to transform_param" in messages(check(tmp_path, misplaced))
    make_hdf5(tmp_path, values=np.where(np.arange(10) == 7, np.nan, 0)[:, None])
    assert "NaN" in messages(check(tmp_path, hdf5_data()))


def test_float_records_with_infinities_get_a_warning(tmp_path):
    write_samples(tmp_path / "db", [(np.full((2, 1, 1), np.inf, np.float32), 0)])
    assert "infinite" in messages(check(tmp_path, data()))


@pytest.mark.parametrize(
    "content",
    [
        "é a/0.png 3 \r\né a/1.png 4 \r\n".encode(),
        "\ufeffé a/0.png\t3\n\n\né a/1.png\t4".encode(),
        "file,label\né a/0.png,3\né a/1.png,4\n".encode("utf-16"),
        '# my list\n"é a/0.png";3.0\né a\\1.png   4\r'.encode("cp1252"),
    ],
)
def test_lists_as_people_save_them(tmp_path, content):
    images = [noise(2, 2, seed=seed) for seed in (0, 1)]
    for index, image in enumerate(images):
        save_image(tmp_path / "é a" / f"{index}.png", image)
    (tmp_path / "list.txt").write_bytes(content)
    out = build(tmp_path, image_data("is_color: false", batch=2)).forward()
    assert out["label"].tolist() == [3, 4] and np.array_equal(out["data"][:, 0], images)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1.png", "no label"),
        ("1.png cat", '"cat"'),
        ("1.png 0.5", "whole number"),
        ("1.png 1 0 1", "one whole number"),
        ("gone.png 1", "gone.png.*not found"),
        ("list.txt 1", "not an image"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, words):
    make_list(tmp_path)
    (tmp_path / "list.txt").write_text(f"0.png 0\n{line}\n")
    with pytest.raises(NetbrewError, match=f"list.txt:2: .*{words}"):
        build(tmp_path, image_data()).forward()


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    make_list(folder := tmp_path_factory.mktemp("listed"), range(4))
    return folder, (folder / "list.txt").read_bytes()


PATCHES = st.binary(max_size=4) | st.sampled_from([b" ", b"\n", b'"', b",", b"-", b"9" * 30, b"/"])


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 32), st.integers(0, 3), PATCHES), max_size=4))
def test_a_mutated_list_gives_a_batch_or_a_message(listed, changes):
    folder, content = listed
    for start, removed, patch in changes:
        content = content[:start] + patch + content[start + removed :]
    (folder / (name := f"{hash(content):x}.txt")).write_bytes(content)
    try:
        out = build(folder, image_data().replace("list.txt", name)).forward()
        assert out["data"].shape == (4, 3, 6, 5)
    except NetbrewError as error:
        assert name in str(error)


def test_hdf5_output_gathers_the_batches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = make_lmdb(tmp_path / "db")
    output = 'bottom: "data" bottom: "label" hdf5_output_param { file_name: "out.h5" }'
    batches(build(tmp_path, data() + layer_text("HDF5Output", output, ())), 2)
    with h5py.File(tmp_path / "out.h5") as file:
        assert np.array_equal(file["data"], images[:8])
        assert file["label"][:, 0, 0, 0].tolist() == list(range(8))


def test_memory_data_checks_its_arrays(tmp_path):
    sizes = "memory_data_param { batch_size: 2 channels: 1 height: 1 width: 3 }"
    net = build(tmp_path, layer_text("MemoryData", sizes))
    with pytest.raises(NetbrewError, match="set_input_arrays"):
        net.forward()
    for shape, labels, words in [((4, 3), 4, "N×1×1×3"), ((3, 1, 1, 3), 3, "multiple")]:
        with pytest.raises(NetbrewError, match=words):
            net.set_input_arrays(np.zeros(shape), np.zeros(labels))
    net.set_input_arrays(values := np.zeros((2, 1, 1, 3), np.float32), np.zeros(2))
    values += 5
    assert net.forward()["data"].sum() == 30
