import json
import shutil

import numpy as np
import pytest
from PIL import Image

from netbrew.data.importing.importer import import_dataset
from netbrew.data.importing.reader import ImportOptions
from netbrew.data.writing import write_mean, write_samples
from netbrew.errors import NetbrewError
from netbrew.evaluation.evaluate import evaluate_net
from netbrew.model.model import Model
from netbrew.proto.caffe_pb2 import TEST
from netbrew_app.cli import main
from tests.engine.data.helpers import (
    build,
    everything,
    layer_text,
    make_lmdb,
    noise,
    save_image,
    tinted,
)
from tests.engine.evaluation.helpers import colour_model, head, lmdb


def voting_net(folder, votes, labels, **options):
    """Its scores are its inputs."""
    rows = np.array(votes, np.float32)[:, :, None, None]
    write_samples(folder / "db", zip(rows, labels, strict=True))
    net = build(folder, lmdb() + head(len(votes[0]), **options), TEST)
    net.params["fc"][0].data = np.eye(len(votes[0]))
    return net


def test_each_sample_counts_once_whatever_the_batch(tmp_path):
    votes = [[5, 0, 0], [0, 1, 0], [0, 9, 0], [0, 2, 0], [1, 1, 0], [3, 0, 0]]
    (tmp_path / "labels.txt").write_text("ant\nbee\n")
    result = evaluate_net(voting_net(tmp_path, votes, [0, 0, 0, 1, 0, 1]))
    assert result.class_names == ["ant", "bee", "2"]
    assert result.confusion.tolist() == [[1, 3, 0], [1, 1, 0], [0, 0, 0]]  # a tie is a mistake
    assert np.allclose(result.recall, [1 / 4, 1 / 2, np.nan], equal_nan=True)
    assert np.allclose(result.precision, [1 / 2, 1 / 4, np.nan], equal_nan=True)
    assert result.mistakes().tolist() == [2, 5, 1, 4] and result.cell(0, 1).tolist() == [2, 1, 4]
    assert result.losses[1] == pytest.approx(np.log(2 + np.e))


def test_an_ignored_label_is_left_out(tmp_path):
    net = voting_net(tmp_path, [[1, 0]] * 3, [0, 255, 1], more="loss_param { ignore_label: 255 }")
    assert evaluate_net(net).confusion.tolist() == [[1, 0], [1, 0]]


def test_one_sigmoid_score_is_two_classes(tmp_path):
    net = voting_net(tmp_path, [[2], [-1], [3]], [1, 0, 0], loss="SigmoidCrossEntropyLoss")
    assert evaluate_net(net).confusion.tolist() == [[1, 1], [0, 1]]


def test_a_regression_is_reported_in_the_tables_units(tmp_path):
    (tmp_path / "t.csv").write_text(
        "x,price\n" + "".join(f"{n},{500 + 7 * n}\n" for n in range(30))
    )
    dataset = import_dataset(
        tmp_path / "t.csv", tmp_path / "set", ImportOptions(standardize=True)
    ).dataset
    feed = layer_text("HDF5Data", 'hdf5_data_param { source: "set/test.txt" batch_size: 4 }')
    net = build(tmp_path, feed + head(1, "EuclideanLoss"), TEST)
    net.params["fc"][0].data = 1
    result = evaluate_net(net)
    record = dataset.import_record
    x = everything(dataset.test)[0] * record.column_deviations + record.column_means
    assert result.names == ["price"] and np.allclose(result.predictions, 500 + 7 * x, atol=1e-3)
    assert result.error(0) < 1e-3 and result.explained(0) == pytest.approx(1)


def test_an_autoencoder_gives_pairs_of_pictures(tmp_path):
    images = make_lmdb(tmp_path / "db", 5, (1, 2, 3))
    net = build(tmp_path, lmdb() + head(6, "EuclideanLoss", "data"), TEST)
    net.params["fc"][0].data = np.eye(6) / 2
    result = evaluate_net(net)
    assert np.array_equal(result.pictures[4], [images[4], images[4] / 2])
    assert np.allclose(result.losses, ((images / 2) ** 2).mean((1, 2, 3)))


def test_each_task_is_found_in_its_net_and_gives_its_metrics(tmp_path):
    images = make_lmdb(tmp_path / "db", 5, (1, 2, 3))
    net = build(tmp_path, lmdb() + head(6, "EuclideanLoss", "data"), TEST)
    net.params["fc"][0].data = np.eye(6) / 2
    errors, peak = ((images / 2) ** 2).mean((1, 2, 3)), float(np.ptp(images))
    psnr = np.mean(10 * np.log10(peak**2 / errors))
    assert evaluate_net(net).metrics() == {"psnr": pytest.approx(psnr)}
    for text, task in [
        (head(6, "EuclideanLoss", "data"), "picture-to-picture"),
        (head(1, "EuclideanLoss"), "regression"),
        (head(1, "SigmoidCrossEntropyLoss"), "classification"),
        (head(9, "HingeLoss"), "classification"),
    ]:
        assert Model(build(tmp_path, lmdb() + text, TEST).definition).task.name == task


def test_a_model_runs_any_batch_and_its_results_are_the_callers(tmp_path):
    voting_net(tmp_path, [[1, 0]], [0]).save(tmp_path / "w.caffemodel")
    (tmp_path / "net.prototxt").write_text(lmdb() + head(2))
    model = Model(tmp_path / "net.prototxt", weights=tmp_path / "w.caffemodel")
    three = model.forward(data=np.log([[1, 3], [1, 1], [4, 1]]).reshape(3, 2, 1, 1))
    assert model.predict([0, 0]).top(1) == [("0", 0.5)]
    assert np.allclose(three["prob"], [[0.25, 0.75], [0.5, 0.5], [0.8, 0.2]])
    with pytest.raises(NetbrewError, match="the net takes data"):
        model.forward(image=np.zeros((1, 2, 1, 1)))


def test_a_net_with_nothing_to_compare_is_refused(tmp_path):
    make_lmdb(tmp_path / "db")
    with pytest.raises(NetbrewError, match="nothing to evaluate"):
        evaluate_net(build(tmp_path, lmdb(), TEST))


def image_list(fields):
    return layer_text("ImageData", f'image_data_param {{ source: "list.txt" {fields}')


@pytest.mark.parametrize(
    "feed",
    [
        lmdb("set/train_lmdb", 'mean_file: "set/mean.binaryproto" crop_size: 7 scale: 0.01', 3),
        lmdb("set/train_lmdb", "mean_value: [10, 20, 30] scale: 0.01", 3),
        image_list("batch_size: 3 new_height: 9 new_width: 5 is_color: false }"),
        image_list("batch_size: 3 } transform_param { crop_size: 8 }"),
    ],
)
def test_a_picture_reaches_the_net_as_it_does_in_a_test_pass(tmp_path, feed):
    sizes = [(300, 200), (20, 31), (12, 12)]
    files = [
        save_image(tmp_path / "in" / f"{n}" / "a.jpg", noise(*size, 3))
        for n, size in enumerate(sizes)
    ]
    (tmp_path / "list.txt").write_text("".join(f"in/{n}/a.jpg {n}\n" for n in range(3)))
    options = ImportOptions(size=(10, 9), fit="pad", test_share=0)
    import_dataset(tmp_path / "in", tmp_path / "set", options)
    net = build(tmp_path, feed + head(3), TEST)
    net.params["fc"][0].data /= 100
    tops = net.forward(blobs=["data", "label", "fc"])
    net.save(tmp_path / "w.caffemodel")
    model = Model(net.definition, tmp_path / "w.caffemodel")
    for values, label, scores in zip(tops["data"], tops["label"], tops["fc"], strict=True):
        prediction = model.predict(files[int(label)])
        assert np.array_equal(prediction.received, values)
        assert np.allclose(prediction.output, np.exp(scores) / np.exp(scores).sum(), atol=1e-6)


@pytest.fixture
def model(tmp_path):
    return ["predict", *colour_model(tmp_path)]


def test_the_command_goes_on_past_a_bad_file(tmp_path, model, capsys):
    assert main([*model, "--top=1", str(tmp_path / "gone.png"), str(tmp_path / "photos")]) == 1
    out, err = capsys.readouterr()
    assert [line.split()[-2] for line in out.splitlines()] == ["blue"] * 2 + ["green"] * 2 + [
        "red"
    ] * 2
    assert "gone.png" in err


def test_a_foreign_model_takes_its_preprocessing_from_options(tmp_path, model, capsys):
    shape = "input_param { shape { dim: 10 dim: 3 dim: 16 dim: 16 } }"
    deploy = layer_text("Input", shape, ["data"]) + head(3).rpartition("layer")[0]
    (tmp_path / "net.prototxt").write_text(deploy)
    Image.new("RGB", (5, 5), (200, 100, 50)).save(picture := tmp_path / "a.png")
    write_mean(tmp_path, np.full((3, 20, 20), 50))
    for options, expected in [
        ([], [50, 100, 200]),
        (["--channels=rgb", "--mean=100,0,10", "--scale=1/2"], [50, 50, 20]),
        ([f"--mean={tmp_path}/mean.binaryproto"], [0, 50, 150]),
    ]:
        assert main([*model, "--json", *options, str(picture)]) == 0
        out, err = capsys.readouterr()
        assert np.allclose(json.loads(out)["output"], np.multiply(expected, 256 / 50), rtol=1e-4)
        assert ("does not say" in err) == (not options)


def test_a_training_net_predicts_after_its_data_is_gone(tmp_path, model, capsys):
    shutil.rmtree(tmp_path / "set")
    large = save_image(tmp_path / "large.png", tinted("red", (50, 70)))
    for arguments in ([tmp_path / "photos" / "red" / "0.png"], ["--shape=3x16x16", large]):
        assert main([*model, *map(str, arguments)]) == 0
        assert ".png: 2 (" in capsys.readouterr().out


def test_weights_of_another_net_are_refused(tmp_path, model, capsys):
    path = tmp_path / "net.prototxt"
    path.write_text(path.read_text().replace('name: "fc"', 'name: "other"'))
    assert main([*model, str(tmp_path / "photos")]) == 1
    assert "other" in capsys.readouterr().err
