import numpy as np
import pytest

from netbrew.data.augmentation import augmented
from netbrew.data.transformer import Transformer, check_transform
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import AugmentationParameter as Augment
from netbrew.proto.caffe_pb2 import TransformationParameter as Transform

DRAWS = np.arange(200)
ALL = Augment(shift=0.1, turn=20, zoom=0.2, colour=0.3)


def spots(**amounts):
    """Where a spot 10 to the right of the centre ends up, as complex numbers."""
    images = np.zeros((len(DRAWS), 1, 41, 61), np.uint8)
    images[:, :, 19:22, 39:42] = 255
    planes = augmented(images, Augment(**amounts), DRAWS, 1)[:, 0]
    rows, columns = np.mgrid[-20:21, -30:31]
    return (planes * (columns + 1j * rows)).sum(axis=(1, 2)) / planes.sum(axis=(1, 2))


def test_each_change_covers_its_range_and_does_nothing_else():
    shifted = spots(shift=0.1) - 10
    assert (np.ptp(shifted.real), np.ptp(shifted.imag)) == pytest.approx((12.2, 8.2), rel=0.05)
    turned = spots(turn=30)
    assert np.abs(turned) == pytest.approx(10, abs=0.1)
    assert np.ptp(np.angle(turned, deg=True)) == pytest.approx(60, rel=0.05)
    zoomed = spots(zoom=0.5)
    assert (zoomed.real.min(), zoomed.real.max()) == pytest.approx((10 / 1.5, 15), rel=0.03)
    assert zoomed.imag == pytest.approx(0, abs=1e-3)
    assert spots(colour=0.01) == pytest.approx(10, abs=1.5)


@pytest.mark.parametrize("shape", [(3, 9, 7), (1, 1, 5), (2, 5, 1)])
def test_a_plain_ground_gets_no_border(shape):
    white = np.full((8, *shape), 250, np.uint8)
    assert np.all(augmented(white, Augment(shift=0.3, turn=90, zoom=1), DRAWS[:8], 0) == 250)


def test_colours_change_within_bytes():
    values = augmented(np.full((200, 3, 2, 2), 200, np.uint8), Augment(colour=0.4), DRAWS, 0)
    assert 200 / 1.4 / 1.2 <= values.min() < 140 and values.max() == 255
    assert np.ptp(values, axis=1).max() > 30


def test_a_sample_depends_on_its_seed_and_draw_alone():
    images = np.random.default_rng(0).integers(0, 256, (40, 3, 40, 40), np.uint8)
    whole = augmented(images, ALL, DRAWS[:40], 7)
    assert np.array_equal(whole[33:35], augmented(images[33:35], ALL, DRAWS[33:35], 7))
    assert not np.array_equal(whole, augmented(images, ALL, DRAWS[:40], 8))


def test_only_training_is_augmented_and_what_is_shown_is_what_is_trained_on():
    images = np.random.default_rng(0).integers(0, 256, (4, 3, 12, 12), np.uint8)
    param = Transform(augment=ALL, crop_size=10, mean_value=[100], scale=0.5)
    tested = Transformer(param, None, False).apply(images, DRAWS[:4], 3)
    assert np.array_equal(tested, (images[:, :, 1:11, 1:11] - 100.0) / 2)
    training = Transformer(param, None, True)
    trained = training.apply(images, DRAWS[:4], 3)
    assert training.varied(images[2], 2, 3) == pytest.approx(trained[2] * 2 + 100, abs=1e-3)


@pytest.mark.parametrize("amounts", [{"shift": 4}, {"turn": -1}, {"zoom": float("nan")}])
def test_amounts_out_of_range_are_refused(amounts):
    with pytest.raises(NetbrewError, match="Use a value from 0 to"):
        check_transform(Transform(augment=Augment(**amounts)))
