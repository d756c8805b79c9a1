"""Pictures and their boxes change together."""

import numpy as np
import pytest
from google.protobuf import text_format

from netbrew.data.box_augmentation import BoxAugmenter, mirrored
from netbrew.data.images import resize_bilinear
from netbrew.kernels.cutouts import cut_out
from netbrew.proto.caffe_pb2 import AnnotatedDataParameter, TransformationParameter

SAMPLERS = """
batch_sampler { max_sample: 1 max_trials: 1 }
batch_sampler {
  sampler { min_scale: 0.4 max_scale: 1 min_aspect_ratio: 0.5 max_aspect_ratio: 2 }
  sample_constraint { min_object_coverage: 0.6 } max_sample: 2 max_trials: 20
}"""
CHANGES = "expand_param { prob: 0.5 max_expand_ratio: 2 } emit_constraint { emit_type: CENTER } "


def augmenter(transform, samplers=SAMPLERS):
    param = text_format.Parse(transform, TransformationParameter())
    return BoxAugmenter(param, text_format.Parse(samplers, AnnotatedDataParameter()).batch_sampler)


def white_boxes(count):
    random, pictures, rows = np.random.default_rng(0), [], []
    for number in range(count):
        width, height = random.integers(50, 70, 2)
        (left, top), (across, down) = random.integers(0, 25, 2), random.integers(12, 25, 2)
        pictures.append(np.zeros((3, height, width), np.uint8))
        pictures[-1][:, top : top + down, left : left + across] = 255
        corners = np.array([left, top, left + across, top + down]) / ([width, height] * 2)
        rows.append([number, 1, 0, *corners, 0])
    return pictures, np.array(rows, np.float32)


def chance(seeds):
    return [np.random.default_rng(seed) for seed in seeds]


@pytest.mark.parametrize(
    "resizing",
    [
        "resize_param { height: 48 width: 64 }",
        "resize_param { height: 48 width: 64 interp_mode: [AREA, CUBIC, NEAREST] }",
        "resize_param { height: 48 width: 64 resize_mode: FIT_LARGE_SIZE_AND_PAD }",
        "",
    ],
)
def test_a_box_stays_on_its_object(resizing):
    changer, random = augmenter(CHANGES + resizing), chance(range(40))
    pictures, rows = changer.apply(*white_boxes(40), np.zeros(1), random)
    pictures, rows = mirrored(pictures, rows, random)
    assert rows[:, 0].tolist() == list(range(40))
    assert len(np.unique(rows[:, 3])) > 25
    for picture, row in zip(pictures, rows, strict=True):
        down, across = np.nonzero(picture[0] > 127)
        seen = across.min(), down.min(), across.max() + 1, down.max() + 1
        assert np.abs(row[3:7] * np.tile(picture.shape[:0:-1], 2) - seen).max() < 1.6


def test_a_sample_does_not_depend_on_the_rest_of_its_batch():
    colours = "distort_param { brightness_prob: 1 brightness_delta: 30 hue_prob: 1 hue_delta: 9 }"
    changer = augmenter(f"{CHANGES} {colours} resize_param {{ height: 20 width: 20 }}")
    pictures, rows = white_boxes(6)
    together = changer.apply(pictures, rows, np.ones(1), chance(range(6)))
    rows[5, 0] = 0
    alone = changer.apply(pictures[5:], rows[5:], np.ones(1), chance([5]))
    assert np.array_equal(together[0][5], alone[0][0])
    assert np.array_equal(together[1][5, 1:], alone[1][0, 1:])


def test_a_picture_without_boxes_meets_no_constraint_and_stays_whole():
    pictures, rows = white_boxes(3)
    changer = augmenter("", SAMPLERS.split("\n", 2)[2])
    changed, left = changer.apply(pictures, rows[:0], np.zeros(1), chance(range(3)))
    assert all(map(np.array_equal, changed, pictures))
    assert left.shape == (0, 8)


def test_the_kernel_gives_the_pixels_of_a_plain_resize():
    random, fill = np.random.default_rng(1), np.array([9, 120, 250], np.uint8)
    for _ in range(200):
        picture = random.integers(0, 256, (3, *random.integers(1, 30, 2)), np.uint8)
        canvas = np.tile(fill[:, None, None], (1, 120, 120))
        canvas[:, 20:, 20:][:, : picture.shape[1], : picture.shape[2]] = picture
        left, top = random.integers(-20, 20, 2)
        right, bottom = random.integers(1, 50, 2) + np.array([left, top])
        size = random.integers(1, 60, 2).tolist()
        expected = resize_bilinear(canvas[:, top + 20 : bottom + 20, left + 20 : right + 20], *size)
        assert np.array_equal(cut_out(picture, (left, top, right, bottom), fill, size), expected)
