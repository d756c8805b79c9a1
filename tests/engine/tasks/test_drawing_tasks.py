"""Masks, boxes and pictures, from the import to the prediction."""

import json
import shutil

import numpy as np
import pytest

from netbrew import Model, NetbrewError
from netbrew.data.dataset import open_dataset
from netbrew.data.drawn import SHAPES
from netbrew.data.fitting import picture_shape
from netbrew.data.importing.importer import import_dataset
from netbrew.data.preprocessing import Preprocessing
from netbrew.evaluation.evaluate import evaluate, evaluate_on
from netbrew.net.weight_files import StoredLayer
from netbrew.project.adapting import adapt
from netbrew.project.project import Project
from netbrew.project.templates import from_template
from netbrew.project.use_dataset import use_dataset
from netbrew.prototxt.reading import parse_net
from netbrew.tasks.base import Batch
from netbrew.tasks.detection import DetectionTask
from tests.engine import labelled_pictures as made
from tests.engine.nets import inputs, layer
from tests.situations import netbrew_says


def clean(root, scenes):
    for number, scene in enumerate(scenes):
        made.save(root / f"{number}.png", scene.picture)
    return root


@pytest.mark.parametrize(
    ("make", "options", "task", "metrics", "result"),
    [
        (made.with_masks, (), "segmentation", ["mean_iou", "pixel_accuracy"], (45, 37)),
        (made.as_voc, (), "detection", ["map"], None),
        (clean, ("--noise", 20), "picture-to-picture", ["psnr"], (45, 37)),
        (clean, ("--shrink", 2), "picture-to-picture", ["psnr"], (90, 74)),
    ],
)
def test_from_a_folder_to_a_prediction(tmp_path, make, options, task, metrics, result):
    source, folder = make(tmp_path / "set", made.drawn(20)), tmp_path / "moved"
    assert netbrew_says("new", source, "--out", tmp_path / "made", *options)[0] == 0
    shutil.move(tmp_path / "made", folder)
    assert "No problems" in netbrew_says("check", folder / "solver.prototxt")[1]
    project = Project.open(folder)
    for field in ("max_iter", "test_interval"):
        project.solver.set_field(None, field, 5)
    weights = project.train().best_weights().weights
    scored = json.loads(netbrew_says("evaluate", folder, "--json")[1].splitlines()[-1])
    assert (scored["task"], list(scored["metrics"]), scored["samples"]) == (task, metrics, 4)
    made.save(tmp_path / "photo.jpg", made.drawn(1, (37, 45))[0].picture)
    model = "--model", folder / "net.prototxt", "--weights", weights
    assert (
        netbrew_says("predict", *model, tmp_path / "photo.jpg", "--out", tmp_path / "out")[0] == 0
    )
    if result:
        assert picture_shape(tmp_path / "out/photo.png")[:0:-1] == result
    else:
        assert isinstance(json.loads((tmp_path / "out/photo.json").read_text()), list)
    assert netbrew_says("export", folder, "--to", "report", "--out", tmp_path / "r.html")[0] == 0


def thresholding(fit="squash", **more):
    """Calls each pixel by its brightest channel, and background if that is dark."""
    text = inputs(data=(1, 3, 16, 16)) + layer(
        "scores",
        "Convolution",
        "data",
        "scores",
        "convolution_param { num_output: 4 kernel_size: 1 }",
    )
    weights = np.vstack([np.zeros(3), np.eye(3)[::-1]]).reshape(4, 3, 1, 1), [100, 0, 0, 0]
    net, steps = (
        parse_net(text + layer("prob", "Softmax", "scores")),
        Preprocessing((3, 16, 16), fit, **more),
    )
    return Model(
        net, [StoredLayer.of("scores", weights)], preprocessing=steps, class_names=list(SHAPES)
    )


def painted(scenes):
    for scene in scenes:
        scene.picture[:] = made.COLOURS[scene.mask[0]].transpose(2, 0, 1)[::-1]
    return scenes


def test_a_photo_is_segmented_at_its_own_size(tmp_path):
    (scene,) = painted(made.drawn(1, (51, 70)))
    made.save(tmp_path / "a.png", scene.picture)
    np.testing.assert_array_equal(thresholding().predict(tmp_path / "a.png").mask, scene.mask[0])


@pytest.mark.parametrize("fit", ["squash", "pad", "crop"])
def test_the_mask_of_a_resized_photo_goes_back_over_it(tmp_path, fit):
    (scene,) = painted(made.drawn(1, (40, 60)))
    made.save(tmp_path / "a.png", scene.picture)
    mask = thresholding(fit, resized=True).predict(tmp_path / "a.png").mask
    seen = mask != 255
    assert seen.mean() == pytest.approx(2 / 3 if fit == "crop" else 1, abs=0.01)
    assert np.mean(mask[seen] == scene.mask[0][seen]) > 0.88


def test_iou_leaves_out_void_and_matches_classes_by_name(tmp_path):
    scenes = painted(made.drawn(6))
    truths = np.stack([scene.mask for scene in scenes])
    for scene in scenes:
        scene.mask[:, :8] = 255
        scene.mask[:, 24:] = 0  # so the shapes down there are false
        scene.mask[:] = np.array([0, 3, 2, 1, *[255] * 252], np.uint8)[scene.mask]
    made.write(
        made.with_masks(tmp_path, scenes) / "labels.txt", "background\ntriangle\nsquare\ndisc"
    )
    result, problems = evaluate_on(thresholding(), tmp_path)
    right, wrong = (
        np.bincount(part.ravel(), minlength=4) for part in (truths[:, :, 8:24], truths[:, :, 24:])
    )
    ious = [(right[0] + wrong[0]) / (right[0] + wrong.sum()), *(right / (right + wrong))[1:]]
    np.testing.assert_allclose(result.ious, ious)
    assert (result.metrics()["mean_iou"], problems) == (pytest.approx(np.mean(ious)), [])


def test_map_counts_misses_duplicates_and_difficult_boxes():
    a, b, c = [0, 0, 0.3, 0.3], [0.5, 0.5, 0.9, 0.9], [0, 0.6, 0.3, 0.9]
    labels = np.array(
        [[0, 1, 0, *a, 0], [0, 1, 1, *b, 0], [0, 1, 2, *c, 1], [1, 2, 0, *a, 0]], np.float32
    )
    found = [(0.9, a), (0.8, a), (0.7, c), (0.4, b)]  # a hit, its double, a difficult one, a hit
    detections = np.array([[0, 1, score, *box] for score, box in found], np.float32)
    data = type("Data", (), {"class_names": list(SHAPES)})()
    result = DetectionTask().evaluate(data, None, [Batch(np.arange(2), 2, detections, labels)])
    assert result.precisions == pytest.approx({1: (1 + 2 / 3) / 2, 2: 0})
    assert result.errors(0.5).tolist() == [[1, 1], [1, 0]]
    assert result.errors(0.3).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(("key", "make"), [("unet", made.with_masks), ("ssd", made.as_yolo)])
def test_a_template_takes_data_with_other_classes(tmp_path, key, make):
    scenes = made.drawn(12, (48, 48))
    for scene in scenes:
        scene.mask[:], scene.objects[:, 0] = scene.mask.clip(0, 2), scene.objects[:, 0].clip(1, 2)
    source = make(tmp_path / "set", scenes)
    (source / "data.yaml").unlink(missing_ok=True)
    project, dataset = from_template(key), import_dataset(source, tmp_path / "data").dataset
    use_dataset(project.net, dataset)
    adapt(project.net, project.solver, open_dataset(tmp_path / "data"))
    project.solver.set_field(None, "max_iter", 2)
    project.train()
    assert len(evaluate(project.best_model()).class_names) == 3
    with pytest.raises(NetbrewError, match="Make a new project"):
        use_dataset(from_template("lenet").net, dataset)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "least"), [("segnet", 0.9), ("unet", 0.9), ("ssd", 0.9), ("denoiser", 28)]
)
def test_the_templates_learn(key, least):
    project = from_template(key)
    project.train()
    assert next(iter(evaluate(project.best_model()).metrics().values())) > least
