"""Imports of pictures with masks, boxes and target pictures."""

import numpy as np
import pytest

from netbrew.data.drawn import SHAPES
from netbrew.data.importing.importer import import_dataset
from netbrew.data.importing.reader import ImportOptions
from netbrew.data.origins import short_origin
from netbrew.data.placement import Placement
from netbrew.errors import NetbrewError
from tests.engine import labelled_pictures as made
from tests.engine.labelled_pictures import as_coco, as_voc, as_yolo, save, with_masks, write

SCENES = made.drawn()


def imported(source, **options):
    return import_dataset(source, source.with_name("out"), ImportOptions(**options))


def stored(dataset):
    """Each sample's parts, by the number in its picture's name."""
    return {
        int(short_origin(part, index).partition(".")[0]): part.sample(index)
        for part in (dataset.train, dataset.test)
        for index in range(part.count)
    }


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"image": made.with_palette},
        {"image": made.coloured},
        {"image": lambda mask: made.coloured(mask).convert("RGBA")},
        {"image": lambda mask: made.coloured(mask).quantize(8)},  # each with its own palette
        {"image": lambda mask: made.grey(mask).convert("RGB")},
        {"image": lambda mask: made.grey(mask * 60)},
        {"image": lambda mask: made.grey(mask * 85)},
        {"image": lambda mask: made.grey(mask.astype(np.uint16))},
        {"name": "{}_mask.PNG"},
        {"name": "{}.png.bmp"},
        {"folders": ("JPEGImages", "SegmentationClass")},
        {"folders": ("img", "gt")},
    ],
)
def test_masks_come_in_alike_however_they_are_saved(tmp_path, how):
    result = imported(with_masks(tmp_path / "set", SCENES, **how))
    assert (result.skipped, result.remarks) == ([], [])
    assert result.dataset.has_masks
    assert len(result.dataset.class_names) == 4
    for number, (picture, mask) in stored(result.dataset).items():
        np.testing.assert_array_equal(picture, SCENES[number].picture)
        np.testing.assert_array_equal(mask, SCENES[number].mask)


def test_255_is_void_unless_it_is_all_that_is_marked(tmp_path):
    void = with_masks(tmp_path / "a/set", SCENES, lambda m: made.grey(np.where(m == 3, 255, m)))
    dataset = imported(void).dataset
    assert len(dataset.class_names) == 3
    assert {int(mask.max()) for _, mask in stored(dataset).values()} >= {255}
    for kind in ("png", "jpg"):
        binary = tmp_path / kind / "set"
        with_masks(binary, SCENES, lambda m: made.grey(np.uint8(255) * (m > 0)), name="{}." + kind)
        dataset = imported(binary).dataset
        assert dataset.class_names == ["background", "foreground"]
        for number, (_, mask) in stored(dataset).items():
            np.testing.assert_array_equal(mask, SCENES[number].mask > 0)


@pytest.mark.parametrize(
    ("name", "text", "image"),
    [
        ("labels.txt", "\n".join(SHAPES), made.grey),
        ("classes.txt", "\r\n".join(SHAPES[1:]), made.with_palette),
        (
            "_classes.csv",
            "Pixel Value, Class\n0, background\n1, disc\n2, square\n3, triangle",
            made.grey,
        ),
        (
            "class_dict.csv",
            "name,r,g,b\nbackground,0,0,0\ndisc,255,0,0\nsquare,0,200,0\ntriangle,0,0,255",
            made.coloured,
        ),
    ],
)
def test_classes_of_masks_take_their_names(tmp_path, name, text, image):
    write(with_masks(tmp_path / "set", SCENES, image) / name, text)
    assert imported(tmp_path / "set").dataset.class_names == list(SHAPES)


def test_a_list_of_pairs(tmp_path):
    root = with_masks(tmp_path / "set", SCENES, made.coloured)
    write(root / "pairs.txt", "".join(f"images/{n}.png masks/{n}.png\n" for n in range(11)))
    result = imported(root / "pairs.txt")
    assert [each.where for each in result.skipped] == ["images/10.png (line 11)"]
    assert len(stored(result.dataset)) == 10


def test_faulty_pairs_are_named_one_by_one(tmp_path):
    root = with_masks(tmp_path / "set", SCENES)
    (root / "masks/1.png").unlink()
    (root / "images/2.png").unlink()
    save(root / "masks/3.png", SCENES[3].mask[:, :20])
    write(root / "masks/4.png", "no picture")
    causes = dict(imported(root).skipped)
    assert causes == {
        "images/1.png": "it has no mask",
        "masks/2.png": "it has no picture",
        "images/3.png": "it is 32×40, but its mask 3.png is 20×40",
        "images/4.png": "its mask 4.png cannot be read: it is not an image of a known kind",
    }


@pytest.mark.parametrize("fit", ["squash", "crop", "pad"])
def test_masks_and_boxes_follow_their_picture(tmp_path, fit):
    scenes = made.drawn(4, (60, 90))
    for scene in scenes:
        scene.picture[:] = np.where(scene.mask, 250, 0)
    options = {"size": (48, 48), "fit": fit}
    masked = stored(imported(with_masks(tmp_path / "a/set", scenes), **options).dataset)
    boxed = stored(imported(as_yolo(tmp_path / "b/set", scenes), **options).dataset)
    for number, (picture, mask) in masked.items():
        assert np.mean((picture[0] > 125) == np.isin(mask[0], (1, 2, 3))) > 0.98
        assert (255 in mask) == (fit == "pad")
        for label, _, *corners, _ in boxed[number][1]:
            left, top, right, bottom = (np.array(corners) * 48).round().astype(int)
            assert np.mean(mask[0, top:bottom, left:right] == label) > 0.3


def test_a_placement_can_be_undone():
    placement, corners = Placement.fitted((30, 90), (40, 40), "pad"), np.array([0.1, 0.2, 0.7, 1])
    np.testing.assert_allclose(placement, (0, 1 / 3, 1, 2 / 3))
    np.testing.assert_allclose(placement.inverse().corners(placement.corners(corners)), corners)


def split_yolo(root):
    as_yolo(root, SCENES, ("images/train", "labels/train"))
    for kind, suffix in (("images", "png"), ("labels", "txt")):
        (root / kind / "val").mkdir()
        (root / kind / f"train/0.{suffix}").rename(root / kind / f"val/0.{suffix}")
    return root


@pytest.mark.parametrize(
    "make",
    [
        lambda root: as_voc(root, SCENES),
        lambda root: as_voc(root, SCENES, encoding="utf-16"),
        lambda root: as_voc(root, SCENES, (".", ".")),
        lambda root: as_yolo(root, SCENES),
        lambda root: as_yolo(root, SCENES, mark=","),
        lambda root: as_yolo(root, SCENES, (".", ".")),
        lambda root: as_yolo(root, SCENES) / "data.yaml",
        split_yolo,
        lambda root: as_coco(root, SCENES),
        lambda root: as_coco(root, SCENES, "_annotations.coco.json"),
        lambda root: as_coco(root, SCENES) / "annotations/instances.json",
        lambda root: imported(as_voc(root / "first", SCENES)).dataset.folder,
    ],
)
def test_boxes_come_in_alike_from_every_format(tmp_path, make):
    result = import_dataset(make(tmp_path / "set"), tmp_path / "out")
    assert (result.skipped, result.remarks) == ([], [])
    assert result.dataset.class_names == list(SHAPES)
    samples = [
        part.sample(n)
        for part in (result.dataset.train, result.dataset.test)
        for n in range(part.count)
    ]
    got, wanted = (
        sorted(map(tuple, np.concatenate(each)[:, [0, 2, 3, 4, 5]].round(4).tolist()))
        for each in ([objects for _, objects in samples], [scene.objects for scene in SCENES])
    )
    np.testing.assert_allclose(got, wanted, atol=2e-4)


def test_faulty_boxes_are_named_one_by_one(tmp_path):
    root = as_yolo(tmp_path / "set", SCENES)
    write(root / "labels/1.txt", "0 0.9 0.5 0.5 0.2\n1 1.5 0.5 0.2 0.2\n")
    write(root / "labels/2.txt", "0 20 16 10 10\n")
    write(root / "labels/3.txt", "cat 0.5 0.5 0.2 0.2\n")
    (root / "labels/4.txt").unlink()
    result = imported(root)
    assert sorted(result.remarks) == [
        "images/1.png: the box on line 1 reaches outside it, and was cut at the edge.",
        "images/1.png: the box on line 2 is empty or outside it, and was left out.",
        "images/4.png: it has no annotation file, so it has no objects.",
    ]
    assert [(where, "line 1" in cause) for where, cause in result.skipped] == [
        ("labels/2.txt", True),
        ("labels/3.txt", True),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [("<annotation><object>", "not whole XML"), ('<!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities")],
)
def test_a_broken_voc_file_costs_only_its_picture(tmp_path, text, words):
    write(as_voc(tmp_path / "set", SCENES) / "Annotations/5.xml", text)
    ((where, cause),) = imported(tmp_path / "set").skipped
    assert where == "Annotations/5.xml"
    assert words in cause


@pytest.mark.parametrize("text", ['{"images": [', "[1, 2]", '{"images": []}'])
def test_other_json_is_refused(tmp_path, text):
    write(tmp_path / "set/list.json", text)
    with pytest.raises(NetbrewError, match=r"list\.json.*(JSON|COCO)"):
        imported(tmp_path / "set/list.json")


@pytest.mark.parametrize("folders", [("input", "target"), ("noisy", "clean")])
def test_paired_folders(tmp_path, folders):
    for number, scene in enumerate(SCENES):
        save(tmp_path / "set" / folders[0] / f"{number}.png", scene.picture // 2)
        save(tmp_path / "set" / folders[1] / f"{number}.png", scene.picture)
    dataset = imported(tmp_path / "set").dataset
    assert dataset.has_target_pictures
    for number, (picture, target) in stored(dataset).items():
        np.testing.assert_array_equal(picture * 256, SCENES[number].picture // 2)
        np.testing.assert_array_equal(target * 256, SCENES[number].picture)


def test_classes_called_clean_and_noisy_stay_classes(tmp_path):
    for name, seed in (("clean", 1), ("noisy", 2)):
        for number, scene in enumerate(made.drawn(seed=seed)):
            save(tmp_path / "set" / name / f"{number}.png", scene.picture)
    assert imported(tmp_path / "set").dataset.class_names == ["clean", "noisy"]


def test_clean_pictures_are_cut_into_patches_and_spoiled(tmp_path):
    for number, scene in enumerate(made.drawn(5, (100, 150))):
        save(tmp_path / "set" / f"{number}.png", scene.picture)
    noisy = import_dataset(tmp_path / "set", tmp_path / "a", ImportOptions(noise=10)).dataset
    picture, target = noisy.train.sample(0)
    assert picture.shape == target.shape == (3, 48, 48)
    assert 9 < 256 * (picture - target).std() < 11
    small = import_dataset(tmp_path / "set", tmp_path / "b", ImportOptions(shrink=2)).dataset
    picture, target = small.train.sample(0)
    assert np.abs(target.reshape(3, 24, 2, 24, 2).mean((2, 4)) - picture).mean() < 0.01
    names = [{short_origin(p, n) for n in range(p.count)} for p in (small.train, small.test)]
    assert not names[0] & names[1]
