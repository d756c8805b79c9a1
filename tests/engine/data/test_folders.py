import numpy as np
import pytest

from netbrew.data.importing.importer import import_dataset
from netbrew.data.importing.pairs import find_pairs
from netbrew.errors import NetbrewError
from tests.engine.data.helpers import noise, save_image


def fill(root, counts, pixels=None):
    for folder, count in counts.items():
        for index in range(count):
            save_image(root / folder / f"{index}.png", noise(16, 16) if pixels is None else pixels)
    return root


@pytest.mark.parametrize(
    ("train", "test", "others"),
    [
        ("training_set/{}", "test_set/{}", {}),
        ("Übung/{}", "Prüfung/{}", {}),
        ("b/{}", "a/{}", {}),
        ("data/Train/{}", "data/Valid/{}", {"data/test": 2}),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}", {"seg_pred/seg_pred": 9}),
        ("train/{}", "test/{}", {"val/cats": 1, "val/dogs": 1}),
        ("{}/train", "{}/test", {}),
    ],
)
def test_parts_are_recognised_by_their_structure(tmp_path, train, test, others):
    parts = {train: 3, test: 2}
    counts = {part.format(name): n for part, n in parts.items() for name in ("cats", "dogs")}
    dataset = import_dataset(fill(tmp_path / "in", counts | others), tmp_path / "out").dataset
    assert (dataset.class_names, dataset.train.count, dataset.test.count) == (
        ["cats", "dogs"],
        6,
        4,
    )


@pytest.mark.parametrize(
    ("folders", "names"),
    [
        (["car", "plane", "train"], ["car", "plane", "train"]),
        (["mask", "no_mask"], ["mask", "no_mask"]),
        (["cats/tabby", "cats/manx", "dogs/pug", "dogs/collie"], ["cats", "dogs"]),
        (["cats/images", "dogs/images"], ["cats", "dogs"]),
        ([f"{name}/{view}" for name in "abcd" for view in ("front", "side")], list("abcd")),
        (["unpacked/cats", "unpacked/dogs"], ["cats", "dogs"]),
        (["train/Cats", "train/dogs", "test/cats", "train/cats/more"], ["cats", "dogs"]),
    ],
)
def test_what_only_looks_like_parts_or_pairs_is_classes(tmp_path, folders, names):
    source = fill(tmp_path / "in", dict.fromkeys(folders, 2))
    assert import_dataset(source, tmp_path / "out").dataset.class_names == names


def test_parts_without_classes_are_refused(tmp_path):
    with pytest.raises(NetbrewError, match="hold images but no classes"):
        import_dataset(fill(tmp_path / "in", {"train": 2, "test": 2}), tmp_path / "out")


@pytest.mark.parametrize(
    ("pictures", "masks", "roles"),
    [
        (["images"], ["masks"], [None]),
        (["JPEGImages"], ["SegmentationClass"], [None]),
        (["Bilder"], ["Masken"], [None]),
        (["test/img", "train/img"], ["test/gt", "train/gt"], ["test", "train"]),
        (["images/train", "images/val"], ["labels/train", "labels/val"], ["train", "val"]),
        (["test_images", "train_images"], ["test_masks", "train_masks"], ["test", "train"]),
    ],
)
def test_pictures_with_masks_are_pairs_and_never_classes(tmp_path, pictures, masks, roles):
    fill(tmp_path, dict.fromkeys(pictures, 2))
    fill(tmp_path, dict.fromkeys(masks, 2), np.eye(16, dtype=np.uint8))
    (tmp_path / masks[0] / "1.png").rename(tmp_path / masks[0] / "1_mask.png")
    pairs = find_pairs(tmp_path)
    assert pairs == [
        (tmp_path / p, tmp_path / m, r) for p, m, r in zip(pictures, masks, roles, strict=True)
    ]
    assert [mask.name for _, mask in pairs[0].files()[0]] == ["0.png", "1_mask.png"]
    assert import_dataset(tmp_path, tmp_path / "out").dataset.has_masks
